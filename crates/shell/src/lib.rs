//! Turns shell command text into effects.
