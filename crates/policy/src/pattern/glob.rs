//! A path pattern as something to search for.

/// One way for a path to match a pattern.
#[derive(Debug, Clone, PartialEq)]
pub struct Glob {
    /// The folder at which it starts. It is `/` for one that can match anywhere.
    pub base: String,
    /// One glob for each step from there, without braces. `**` is any number of folders.
    pub parts: Vec<String>,
    /// Whether letter case is ignored.
    pub any_case: bool,
    /// Whether it is about what is in a folder.
    pub names_folder: bool,
}
