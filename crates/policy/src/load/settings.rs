//! Claude Code's `permissions`, taken as they are: one bad rule never fails the load.

use serde_json::Value;

use super::Source;
use super::problem::Problem;
use crate::layer::{List, Rule, Selector};
use crate::pattern::{Pattern, Reach};

/// Whether the file is a host's settings, and not a policy that happens to be written as JSON.
pub(super) fn are_settings(source: &Source) -> bool {
    let is_json = source.path.to_lowercase().ends_with(".json");
    match serde_json::from_str::<Value>(&source.text) {
        Ok(json) if !field(&json, "permissions").is_null() => true,
        Ok(json) => {
            is_json && ["version", "allow", "ask", "deny"].iter().all(|k| json[k].is_null())
        }
        Err(_) => is_json,
    }
}

pub(super) fn rules(
    source: &Source,
    home: &str,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Rule>, Problem> {
    if source.text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let settings: Value = serde_json::from_str(&source.text)
        .map_err(|error| source.problem((error.line(), error.column()), error))?;
    // In the user's own settings a leading slash stands for the folder that holds them.
    let user_folder = format!("{home}/.claude");
    let slash = seamgate_effects::path::parent(&source.path).filter(|own| *own == user_folder);
    let mut rules: Vec<Rule> = Vec::new();
    for (name, list) in [("allow", List::Allow), ("ask", List::Ask), ("deny", List::Deny)] {
        let entries = match field(field(&settings, "permissions"), name) {
            Value::Null => &[],
            Value::Array(entries) => entries.as_slice(),
            lone => std::slice::from_ref(lone),
        };
        for entry in entries {
            let mut warn = |message: String| {
                warnings.push(source.problem(position_of(entry, &source.text), message));
            };
            let Some(text) = entry.as_str() else {
                warn(format!("{entry} is not a rule, and is skipped"));
                continue;
            };
            if let Some((tool, path)) = text.split_once("(!") {
                let exempt = pattern(&format!("{tool}({path}"), List::Allow, slash, &mut warn);
                let earlier =
                    rules.iter_mut().filter(|own| own.list == list && is_relative(own, tool));
                earlier.for_each(|rule| rule.selector.except.extend(exempt.clone()));
            } else if let Some(pattern) = pattern(text, list, slash, &mut warn) {
                let reach = Reach::of(list);
                let selector =
                    Selector { patterns: vec![pattern], except: vec![], when: None, reach };
                rules.push(Rule {
                    binds: source.binds,
                    ..Rule::new(text.to_owned(), list, selector)
                });
            }
        }
    }
    Ok(rules)
}

/// The field of that name, in whatever letter case it was typed.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    let typed = || fields.find(|(own, _)| own.trim().eq_ignore_ascii_case(name)).map(|own| own.1);
    object.get(name).or_else(typed).unwrap_or(&Value::Null)
}

fn pattern(
    text: &str,
    list: List,
    slash: Option<&str>,
    warn: &mut impl FnMut(String),
) -> Option<Pattern> {
    let parse = |text: &str| Pattern::parse(text, Reach::of(list), slash);
    let pattern = match parse(text) {
        Ok(Pattern::Tool(name)) if list == List::Allow && is_open_glob(&name) => {
            warn(format!("`{text}` is skipped: an allow takes `*` only after `mcp__SERVER__`"));
            return None;
        }
        Ok(pattern) => pattern,
        Err(flaw) => {
            let meant = flaw.meant.filter(|_| list != List::Allow);
            let Some((pattern, meant)) = meant.and_then(|meant| Some((parse(&meant).ok()?, meant)))
            else {
                warn(format!("`{text}` can never match, and is skipped: {}", flaw.message));
                return None;
            };
            warn(format!("`{text}` is enforced as `{meant}`: {}", flaw.message));
            pattern
        }
    };
    Some(if list == List::Deny { pattern.denying() } else { pattern })
}

fn is_open_glob(name: &str) -> bool {
    let before_star = name.split_once('*').map(|(head, _)| head.strip_prefix("mcp__"));
    before_star.is_some_and(|server| !server.is_some_and(|server| server.contains("__")))
}

fn is_relative(rule: &Rule, tool: &str) -> bool {
    let path = rule.id.strip_prefix(tool).and_then(|rest| rest.strip_prefix('('));
    path.is_some_and(|path| !path.starts_with(['/', '~']))
}

fn position_of(entry: &Value, text: &str) -> (usize, usize) {
    let before = &text[..text.find(&entry.to_string()).unwrap_or(0)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() + 1, line.chars().count() + 1)
}
