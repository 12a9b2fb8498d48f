//! Codex skips a hook, in silence, unless `config.toml` holds its hash under its position.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toml_edit::{Item, Table, TableLike};

use super::entry::{self, Listed};
use super::keeping_encoding;
use crate::config::{self, FileError};
use crate::{Agent, Machine};

/// The timeout that Codex assumes, and hashes, for a hook without one.
const DEFAULT_SECONDS: u32 = 600;

/// The hook's key under `hooks.state`.
pub fn key(file: &Path, hook: &Listed) -> String {
    format!("{}:{}:{}:{}", file.display(), snake_case(hook.event), hook.place.0, hook.place.1)
}

/// The hook's `trusted_hash`: of compact JSON with sorted keys and the defaults filled in.
pub fn hash(hook: &Listed) -> String {
    let mut entry = json!({"async": false, "timeout": DEFAULT_SECONDS});
    for (key, value) in hook.entry.as_object().into_iter().flatten() {
        entry[key] = value.clone();
    }
    let mut identity = json!({"event_name": snake_case(hook.event), "hooks": [entry]});
    if let Some(matcher) = hook.matcher {
        identity["matcher"] = matcher.into();
    }
    identity.sort_all_objects();
    let digest = Sha256::digest(identity.to_string());
    digest.iter().fold("sha256:".into(), |hex, byte| format!("{hex}{byte:02x}"))
}

/// The text of `config.toml` for a hooks file that changes from `before` to `after`: the gate's
/// hooks are approved, and the approvals of the others follow them to their new positions.
pub fn edit(
    machine: &Machine,
    path: &Path,
    text: Option<&str>,
    hooks_file: &Path,
    [before, after]: [&str; 2],
) -> Result<Option<String>, FileError> {
    let parse = |text| config::json(Agent::Codex, hooks_file, text);
    let (before, after) = (parse(before)?, parse(after)?);
    let split = |settings| -> (Vec<_>, Vec<_>) {
        let hooks = entry::listed(settings).into_iter();
        hooks.partition(|hook| entry::is_ours(machine, Agent::Codex, hook.entry))
    };
    let ((old, others_before), (new, others_after)) = (split(&before), split(&after));
    if new.is_empty() && (old.is_empty() || text.is_none()) {
        return Ok(text.map(String::from));
    }

    let key = |hook: &Listed| key(hooks_file, hook);
    let edited = keeping_encoding(text.unwrap_or_default(), |body| {
        let mut document = config::toml(path, body)?;
        let hooks = table(path, document.as_table_mut(), "hooks")?;
        let state = table(path, hooks, "state")?;

        for stale in old.iter().map(key).filter(|old| new.iter().all(|hook| key(hook) != *old)) {
            state.remove(&stale);
        }
        let moves = others_before.iter().map(key).zip(others_after.iter().map(key));
        let moved = moves.filter(|(from, to)| from != to);
        let moved: Vec<_> =
            moved.filter_map(|(from, to)| Some((to, state.remove(&from)?))).collect();
        for (to, approval) in moved {
            state.insert(&to, approval);
        }
        for hook in &new {
            let approval = table(path, state, &key(hook))?;
            approval.remove("enabled");
            let hash = hash(hook);
            if approval.get("trusted_hash").and_then(Item::as_str) != Some(&hash) {
                approval.insert("trusted_hash", toml_edit::value(hash));
            }
        }
        Ok(document.to_string())
    })?;
    Ok(Some(edited).filter(|text| !text.is_empty() || path.is_symlink()))
}

/// The table under `name`. A new one has no header of its own until it has a value.
fn table<'a>(
    path: &Path,
    parent: &'a mut dyn TableLike,
    name: &str,
) -> Result<&'a mut dyn TableLike, FileError> {
    if !parent.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(name, table.into());
    }
    let table = parent.get_mut(name).and_then(Item::as_table_like_mut);
    table.ok_or_else(|| FileError::new(path, format!("`{name}` must be a table")))
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for c in event.chars() {
        if c.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(c.to_ascii_lowercase());
    }
    name
}

/// Whether Codex would run the hook, going by the user's `config.toml`.
pub fn approved(config: &Value, file: &Path, hook: &Listed) -> bool {
    let state = &config["hooks"]["state"][key(file, hook)];
    state["enabled"] != false && state["trusted_hash"] == hash(hook)
}
