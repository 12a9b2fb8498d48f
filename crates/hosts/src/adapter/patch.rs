//! Reads which files an `apply_patch` text changes.

use seamgate::Event;
use serde_json::{Value, json};

const HEADERS: [(&str, &str); 3] =
    [("*** Add File:", "add"), ("*** Update File:", "update"), ("*** Delete File:", "delete")];
const MOVE: &str = "*** Move to:";

/// Makes the event an `Edit` of every file in the patch: the arguments, or the one at `keys`.
pub fn edit(event: &mut Event, keys: &[&str]) {
    let args = event.args.take();
    let patch = args.as_str().or_else(|| keys.iter().find_map(|key| args[key].as_str()));
    event.tool = Some("Edit".into());
    event.args = json!({"patch": patch, "changes": changes(patch.unwrap_or_default())});
}

/// Hosts differ in how strictly they read a header, so a line that any might take for one counts:
/// an indented one too, though within an update it may be mere context.
fn changes(patch: &str) -> Vec<Value> {
    let mut changes: Vec<Value> = Vec::new();
    for line in patch.lines().map(trim) {
        let header = HEADERS.iter().find_map(|(mark, op)| Some((op, line.strip_prefix(mark)?)));
        if let Some((op, path)) = header {
            changes.push(json!({"op": op, "file_path": trim(path)}));
        } else if let (Some(path), Some(last)) = (line.strip_prefix(MOVE), changes.last_mut()) {
            // A second destination must not hide the first.
            if last["op"] == "update" && last.get("move_to").is_none() {
                last["move_to"] = trim(path).into();
            } else {
                changes.push(json!({"op": "add", "file_path": trim(path)}));
            }
        }
    }
    changes
}

/// JavaScript hosts also trim the byte order mark.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}
