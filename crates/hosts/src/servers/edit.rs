//! Rewrites servers' commands, and leaves every other byte alone.

use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::Value;
use toml_edit::{Array, Item};

use super::{ServerFile, command, in_tool_names, start_gateway};
use crate::config::{self, FileError};
use crate::wiring::keeping_encoding;

/// A new start for a server's command: the program, and what replaces its first arguments.
struct Rewrite {
    keys: Vec<String>,
    program: String,
    removed: usize,
    added: Vec<String>,
}

/// `text` with its servers started through the gateway in `gate`, or `directly`, and the
/// names of those that this changes.
pub(crate) fn edit(
    file: &ServerFile,
    text: &str,
    gate: &str,
    directly: bool,
) -> Result<(String, Vec<String>), FileError> {
    let servers = file.servers(text)?.into_iter();
    let rewrites: Vec<_> =
        servers.filter_map(|(keys, entry)| rewrite(file, keys, &entry, gate, directly)).collect();
    if rewrites.is_empty() {
        return Ok((text.into(), Vec::new()));
    }
    let edited = keeping_encoding(text, |body| {
        if file.is_toml() {
            let mut document = config::toml(&file.path, body)?;
            rewrites.iter().for_each(|own| own.in_toml(document.as_item_mut()).unwrap_or_default());
            return Ok(document.to_string());
        }
        let root = CstRootNode::parse(body, &config::dialect(file.dialect(), &file.path));
        let root = root.map_err(|error| FileError::new(&file.path, error))?;
        rewrites.iter().for_each(|own| own.in_json(&root).unwrap_or_default());
        Ok(root.to_string())
    })?;
    Ok((edited, rewrites.into_iter().filter_map(|mut own| own.keys.pop()).collect()))
}

fn rewrite(
    file: &ServerFile,
    keys: Vec<String>,
    entry: &Value,
    gate: &str,
    directly: bool,
) -> Option<Rewrite> {
    let (name, (program, args)) = (keys.last()?, command(entry)?);
    let is_gate = Path::new(program).ends_with("seamgate") || program == gate;
    if directly {
        let end = args
            .iter()
            .position(|word| *word == "--")
            .filter(|_| is_gate && start_gateway(&args, name))?;
        return Some(Rewrite {
            program: (*args.get(end + 1)?).into(),
            removed: end + 2,
            added: vec![],
            keys,
        });
    }
    // Under any other name, the gateway and the hook would call a tool two things.
    let is_plain = !name.is_empty()
        && *name == in_tool_names(name)
        && !name.contains("__")
        && !name.ends_with('_');
    let actor = file.agent.into_iter().flat_map(|agent| ["--actor", agent.name()]);
    let added = ["mcp", "--name", name].into_iter().chain(actor).chain(["--", program]);
    let added = added.map(String::from).collect();
    (is_plain && !is_gate).then(|| Rewrite { program: gate.into(), removed: 0, added, keys })
}

impl Rewrite {
    fn in_json(&self, root: &CstRootNode) -> Option<()> {
        let entry =
            self.keys.iter().try_fold(root.object_value()?, |own, key| own.object_value(key))?;
        entry.get("command")?.set_value(CstInputValue::String(self.program.clone()));
        let args = entry.array_value_or_set("args");
        args.elements().into_iter().take(self.removed).for_each(CstNode::remove);
        for (at, word) in self.added.iter().enumerate() {
            args.insert(at, CstInputValue::String(word.clone()));
        }
        if args.elements().is_empty() {
            entry.get("args")?.remove();
        }
        Some(())
    }

    fn in_toml(&self, root: &mut Item) -> Option<()> {
        let entry =
            self.keys.iter().try_fold(root, |own, key| own.get_mut(key))?.as_table_like_mut()?;
        let program = entry.get_mut("command")?.as_value_mut()?;
        let decor = program.decor().clone();
        *program = self.program.as_str().into();
        *program.decor_mut() = decor;
        let args = entry.entry("args").or_insert(toml_edit::value(Array::new())).as_array_mut()?;
        // The first argument's spacing stays with the first place.
        let lead = args.get(0).map(|first| first.decor().clone());
        args.iter_mut().take(1).for_each(|first| first.decor_mut().clear());
        (0..self.removed).for_each(|_| drop(args.remove(0)));
        self.added.iter().enumerate().for_each(|(at, word)| args.insert_formatted(at, word.into()));
        match args.get_mut(0) {
            Some(first) => *first.decor_mut() = lead.unwrap_or_default(),
            None => drop(entry.remove("args")),
        }
        Some(())
    }
}
