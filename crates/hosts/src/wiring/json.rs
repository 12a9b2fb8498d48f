//! Edits the hooks in a JSON settings file, and leaves every other byte alone.

use std::path::Path;

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::entry::{self, Fields, Launch};
use super::keeping_encoding;
use crate::config::{self, FileError};
use crate::{Agent, Machine};

/// The file's text with the gate's hooks as `launch` has them, or without any. `None` is no file.
pub fn edit(
    machine: &Machine,
    agent: Agent,
    path: &Path,
    text: Option<&str>,
    launch: Option<&Launch>,
) -> Result<Option<String>, FileError> {
    let settings = config::json(agent, path, text.unwrap_or_default())?;
    let is_ours = |entry: &Value| entry::is_ours(machine, agent, entry);
    if launch.is_none() && !entry::listed(&settings).iter().any(|hook| is_ours(hook.entry)) {
        return Ok(text.map(String::from));
    }

    // The mark goes if it would keep the host from reading the hook.
    let unreadable = |c| c == config::BOM && !config::reads_bom(agent);
    let text = text.unwrap_or_default().trim_start_matches(unreadable);
    let edited = keeping_encoding(text, |body| {
        let body = if body.trim().is_empty() { "{}\n" } else { body };
        let root = CstRootNode::parse(body, &config::dialect(agent, path))
            .map_err(|error| FileError::new(path, error))?;
        let settings = root.object_value_or_set();
        if launch.is_some() && !entry::grouped(agent) && settings.get("version").is_none() {
            settings.insert(0, "version", input(&1.into()));
        }
        rewire(&settings, launch, &is_ours);
        Ok(root.to_string())
    })?;

    // A file that is only for hooks goes with the last of them.
    let rest = config::json(agent, path, &edited)?;
    let hollow = (rest == json!({}) || rest == json!({"version": 1})) && !edited.contains('/');
    let goes = hollow && !path.ends_with("settings.json") && !path.is_symlink();
    Ok((!goes).then_some(edited))
}

fn rewire(settings: &CstObject, launch: Option<&Launch>, is_ours: &dyn Fn(&Value) -> bool) {
    let hooks = settings.object_value_or_set("hooks");
    let wanted = launch.map(|launch| launch.agent.hooks()).unwrap_or_default();
    for (event, _) in wanted {
        hooks.array_value_or_set(event);
    }
    for event in hooks.properties() {
        let (Some(name), Some(list)) = (event.decoded_name(), event.array_value()) else {
            continue;
        };
        let new = launch.and_then(|launch| Some(element(launch, launch.agent.seam_of(&name)?)));
        let had_any = !list.elements().is_empty();
        settle(&list, new, is_ours);
        if had_any && list.elements().is_empty() {
            event.remove();
        }
    }
    if let Some(emptied) = settings.get("hooks").filter(|_| hooks.properties().is_empty()) {
        emptied.remove();
    }
}

/// What goes into an event's list, as text to write and as a value to compare.
fn element(launch: &Launch, seam: seamgate::Seam) -> (CstInputValue, Value) {
    let fields: Fields = launch.entry(seam);
    let text = object(fields.iter().map(|(key, value)| (*key, input(value))));
    let value: Value = fields.into_iter().collect();
    if !entry::grouped(launch.agent) {
        return (text, value);
    }
    let hooks = ("hooks", CstInputValue::Array(vec![text]));
    match entry::matcher(launch.agent, seam) {
        Some(only) => {
            let text = object([("matcher", input(&only.into())), hooks]);
            (text, json!({"matcher": only, "hooks": [value]}))
        }
        None => (object([hooks]), json!({"hooks": [value]})),
    }
}

/// Leaves `new` as the list's only call of the gate, in the place of an older one if it can.
fn settle(
    list: &CstArray,
    mut new: Option<(CstInputValue, Value)>,
    is_ours: &dyn Fn(&Value) -> bool,
) {
    let ours = |node: &CstNode| node.to_serde_value().is_some_and(|entry| is_ours(&entry));
    for element in list.elements() {
        let group = element.as_object().and_then(|group| group.array_value("hooks"));
        let entries = group.map_or_else(|| vec![element.clone()], |group| group.elements());
        if entries.is_empty() || !entries.iter().all(ours) {
            entries.into_iter().filter(ours).for_each(CstNode::remove);
            continue;
        }
        match (new.take(), element.as_object()) {
            (Some((_, value)), _) if element.to_serde_value().as_ref() == Some(&value) => {}
            (Some((text, _)), Some(old)) => drop(old.replace_with(text)),
            _ => element.remove(),
        }
    }
    if let Some((text, _)) = new {
        list.append(text);
    }
}

fn object<'a>(fields: impl IntoIterator<Item = (&'a str, CstInputValue)>) -> CstInputValue {
    CstInputValue::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => object(fields.iter().map(|(key, value)| (&**key, input(value)))),
    }
}
