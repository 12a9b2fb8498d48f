//! Answers the gate's questions from the file system and git.
