//! The calls that a change lets through: those that were approved, and no others.

use seamgate::value_digest;
use seamgate_effects::path;
use seamgate_policy::{Decimal, decimal, is_shell_tool};
use seamgate_store::TicketAction;
use serde_json::{Map, Value};

use crate::tally::subject;

const WRITERS: [&str; 3] = ["Write", "Edit", "MultiEdit"];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Scope {
    /// One command line, to the letter.
    Line(String),
    /// A file tool's `read` or `write` of one file.
    File { kind: &'static str, file: String },
    /// These arguments and no others, but for an amount.
    Arguments(Map<String, Value>, Option<Amounts>),
}

/// The least and the most that was approved of one argument.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Amounts {
    pub name: String,
    pub least: Decimal,
    pub most: Decimal,
}

/// The same for tools that can do one thing alike.
pub(super) fn family(tool: &str) -> &str {
    match tool {
        _ if is_shell_tool(tool) => "Bash",
        _ if WRITERS.contains(&tool) => "Edit",
        _ => tool,
    }
}

impl Scope {
    /// Whether it covers this call of a tool of its family, whoever makes it and wherever.
    pub(super) fn covers(&self, call: &TicketAction) -> bool {
        let mut given = subject(&call.tool, &call.args);
        match self {
            Self::Line(line) => given["command"] == **line,
            Self::File { file, .. } => given["file_path"].as_str().is_some_and(|own| {
                path::join(call.cwd.as_deref().unwrap_or("/"), own.trim()) == *file
            }),
            Self::Arguments(fixed, amounts) => {
                let is_within = amounts.as_ref().is_none_or(|Amounts { name, least, most }| {
                    let amount = given.as_object_mut().and_then(|own| own.remove(name));
                    let amount = amount.and_then(|own| decimal(own.as_number()?).ok());
                    amount.is_some_and(|own| (*least..=*most).contains(&own))
                });
                is_within && value_digest(&given) == value_digest(&fixed.clone().into())
            }
        }
    }

    /// In CEL. No call makes it a fault, which `on_error` might let through.
    pub(super) fn condition(&self, tool: &str) -> String {
        let mut clauses = vec![format!("tool == {}", text(tool))];
        match self {
            Self::Line(line) => clauses.push(format!("args.command.trim() == {}", text(line))),
            Self::File { kind, file } => clauses.push(format!(
                "size(effects) == 1 && effects.all(e, e.kind == \"{kind}\" && e.path == {} && !has(e.real))",
                text(file)
            )),
            Self::Arguments(fixed, amounts) => {
                let count = fixed.len() + usize::from(amounts.is_some());
                clauses.push(match tool {
                    "WebFetch" => format!("size(args.filter(name, name != \"prompt\")) == {count}"),
                    _ => format!("size(args) == {count}"),
                });
                pin_fields("args", fixed, &mut clauses);
                if let Some(Amounts { name, least, most }) = amounts {
                    let own = field("args", name, &mut clauses);
                    clauses.push(format!("type({own}) == double && {own} >= {least} && {own} <= {most}"));
                }
            }
        }
        clauses.join(" && ")
    }
}

pub(super) fn text(own: &str) -> String {
    Value::from(own).to_string()
}

/// Requires the field, and gives its path. Any name can stand in brackets, a reserved word too.
fn field(parent: &str, name: &str, clauses: &mut Vec<String>) -> String {
    clauses.push(format!("{} in {parent}", text(name)));
    format!("{parent}[{}]", text(name))
}

fn pin_fields(parent: &str, fields: &Map<String, Value>, clauses: &mut Vec<String>) {
    for (name, value) in fields {
        pin(&field(parent, name, clauses), value, clauses);
    }
}

/// Values of different types cannot be compared, so the type is tested too.
fn pin(own: &str, value: &Value, clauses: &mut Vec<String>) {
    clauses.push(match value {
        Value::Null => format!("{own} == null"),
        Value::Bool(_) => format!("type({own}) == bool && {own} == {value}"),
        Value::Number(_) => format!("type({own}) == double && {own} == {value}"),
        Value::String(_) => format!("type({own}) == string && {own} == {value}"),
        Value::Array(items) => format!("type({own}) == list && size({own}) == {}", items.len()),
        Value::Object(fields) => format!("type({own}) == map && size({own}) == {}", fields.len()),
    });
    for (position, item) in value.as_array().into_iter().flatten().enumerate() {
        pin(&format!("{own}[{position}]"), item, clauses);
    }
    value.as_object().into_iter().for_each(|fields| pin_fields(own, fields, clauses));
}
