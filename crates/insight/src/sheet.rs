//! Records as the cells of a spreadsheet, in which an agent's text stays text.

use std::collections::BTreeMap;

use seamgate::{Record, visible};
use serde_json::value::RawValue;

/// The fields of a record that are exported.
pub const COLUMNS: [&str; 21] = [
    "seq",
    "time",
    "event",
    "run",
    "call",
    "actor",
    "tool",
    "args",
    "decision",
    "code",
    "rule",
    "input",
    "reason",
    "execution_id",
    "ticket",
    "result",
    "error",
    "text",
    "cost",
    "policy",
    "hash",
];
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_MARKS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The record's cell in each of [`COLUMNS`].
pub fn cells(record: &Record) -> [String; COLUMNS.len()] {
    let json = record.to_json();
    let fields: BTreeMap<&str, &RawValue> = serde_json::from_str(&json).unwrap_or_default();
    COLUMNS.map(|column| match fields.get(column).map(|own| own.get()) {
        None | Some("null") => String::new(),
        Some(number) if number.parse::<f64>().is_ok() => number.to_owned(),
        Some(json) => inert(&serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())),
    })
}

/// Where lists are set off by `;`, a spreadsheet begins a cell after one, even inside quotes.
fn inert(text: &str) -> String {
    let is_formula = |part: &str| {
        part.trim_start_matches(|own: char| own.is_whitespace() || own == '"')
            .starts_with(FORMULA_MARKS)
    };
    let shown = visible(text);
    let parts = shown.split_inclusive(';');
    parts.flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect()
}
