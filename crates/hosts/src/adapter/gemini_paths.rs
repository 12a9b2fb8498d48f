//! Gemini mends a model's paths after its hooks have seen them. The gate must judge the mended one.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use seamgate::{Event, Fault, Seam};
use serde_json::{Value, json};

use super::bad_input;

/// Gemini's own search stops at 50 folders, but does not count those that git ignores.
const MAX_FOLDERS: usize = 2_000;

/// Replaces a file or search tool's path with the one that Gemini will open.
pub fn mend(event: &mut Event) -> Result<(), Fault> {
    let tool = event.tool.as_deref().unwrap_or_default();
    let key = match tool {
        "Read" | "Write" | "Edit" => "file_path",
        "Grep" | "Glob" => "path",
        _ => return Ok(()),
    };
    let Some(given) = event.args[key].as_str() else { return Ok(()) };
    let cwd = Path::new(event.cwd.as_deref().unwrap_or("."));

    let path = without_mention(cwd, &given.replace('\0', ""));
    let path = unescaped(&path).unwrap_or(path);
    // How often Gemini unescapes depends on the tool.
    if event.event == Seam::BeforeAction && unescaped(&path).is_some() {
        return Err(bad_input(format!(
            "`{given}` is escaped twice; give the path as it is on disk"
        )));
    }

    let searches = tool == "Read" || (tool == "Edit" && event.args["old_string"] != "");
    let lost = searches && Path::new(&path).is_relative() && !cwd.join(&path).exists();
    let found = if lost { search(cwd, &path) } else { Vec::new() };
    event.args[key] = found.first().unwrap_or(&path).as_str().into();
    match (tool, found.len()) {
        (_, 0 | 1) => {}
        ("Read", _) => event.args["paths"] = found.into(),
        _ => {
            let update = |file| json!({"op": "update", "file_path": file});
            event.args["changes"] = found.iter().map(update).collect::<Value>();
        }
    }
    Ok(())
}

/// Users mention a file as `@path`, and models copy that.
fn without_mention(cwd: &Path, path: &str) -> String {
    let first = path.split('/').next().unwrap_or_default();
    let meant = path.strip_prefix('@').filter(|_| !cwd.join(first).exists());
    meant.map_or(path, |rest| rest.trim_start_matches(['/', '\\'])).into()
}

/// The path with its `%XX` decoded, if it has some and all are well formed.
fn unescaped(path: &str) -> Option<String> {
    let (plain, escaped) = path.split_once('%')?;
    let mut bytes = plain.as_bytes().to_vec();
    for part in escaped.split('%') {
        let (hex, rest) = part.split_at_checked(2).filter(|(hex, _)| !hex.starts_with('+'))?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The files beneath `root` that Gemini may take for a path that is not there, nearest first.
fn search(root: &Path, path: &str) -> Vec<String> {
    let (name, suffix) = (Path::new(path).file_name(), path.replace('\\', "/"));
    let mut found = Vec::new();
    let mut folders = VecDeque::from([PathBuf::from(root)]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let own = entry.file_name();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.extend((own != ".git").then(|| entry.path()));
            } else if Some(own.as_os_str()) == name {
                let file = entry.path().to_string_lossy().into_owned();
                found.extend(file.ends_with(&suffix).then_some(file));
            }
        }
    }
    found
}
