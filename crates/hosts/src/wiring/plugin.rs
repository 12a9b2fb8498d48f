//! The plugin through which OpenCode, which has no command hooks, calls the gate.

use std::path::Path;

use super::entry::Launch;
use crate::config::FileError;

const TEMPLATE: &str = include_str!("plugin.js");

/// How every version of the plugin starts.
const MARK: &str = "// Written by `seamgate init`";

const PROGRAM_LINE: &str = "const program = ";

/// The plugin that calls `program`.
pub fn text(program: &str) -> String {
    TEMPLATE.replacen("\"seamgate\"", &serde_json::Value::from(program).to_string(), 1)
}

/// The program that a plugin calls.
pub fn program(text: &str) -> Option<String> {
    let literal = text.lines().find_map(|line| line.strip_prefix(PROGRAM_LINE))?;
    serde_json::from_str(literal.trim_end_matches(';')).ok()
}

/// The file's text with the plugin, or without it. `None` is no file.
pub fn edit(
    path: &Path,
    old: Option<&str>,
    launch: Option<&Launch>,
) -> Result<Option<String>, FileError> {
    let foreign = old.is_some_and(|old| !old.contains(MARK) && !old.trim().is_empty());
    match launch {
        Some(_) if foreign => {
            Err(FileError::new(path, "seamgate did not write this; move it away"))
        }
        None if foreign => Ok(old.map(String::from)),
        _ => Ok(launch.map(|launch| text(&launch.program))),
    }
}
