//! Operations on strings, paths and lists.

use seamgate_effects::{UNKNOWN, path};

use crate::value::{Arguments, Value};

/// The most placeholders that are filled in one format; with more, the result is unknown.
const MAX_PLACEHOLDERS: usize = 32;

pub fn or_here(path: &str) -> String {
    if path.is_empty() { "." } else { path }.to_owned()
}

/// The folder above. The path may have been made absolute, so `.` has one too.
pub fn parent(text: &str) -> String {
    match path::name(text) {
        "." | ".." => format!("{text}/.."),
        _ if text.ends_with(UNKNOWN) => text.to_owned(),
        _ => or_here(path::parent(text).unwrap_or(if text == "/" { "/" } else { "" })),
    }
}

/// The result of a comparison or a bitwise operator. `O_WRONLY | O_TRUNC` keeps its letters.
pub fn compare(left: &Value, right: &Value) -> Value {
    let is_flag =
        |value: &&Value| value.texts().iter().all(|text| matches!(*text, "w" | "a" | "+"));
    Value::any([left, right].into_iter().filter(is_flag).cloned())
}

/// A list without its first `start` items.
pub fn slice(list: &Value, start: usize) -> Value {
    Value::list(list.items().iter().skip(start).cloned())
}

pub fn join(list: &Value, separator: &str) -> Value {
    if list.items().len() > MAX_PLACEHOLDERS {
        return Value::unknown(list.origin);
    }
    let mut items = list.items().iter().map(|item| item.map_text(str::to_owned));
    let first = items.next().unwrap_or_default();
    items.fold(first, |joined, item| joined.combine(&item, |a, b| [a, separator, b].concat()))
}

/// Splits at spaces outside quotes.
pub fn words(command: &Value) -> Value {
    command.map(|command| {
        let mut quote = None;
        let words = command.as_text().split(|c: char| {
            if matches!(c, '\'' | '"') && quote.is_none_or(|open| open == c) {
                quote = quote.xor(Some(c));
            }
            quote.is_none() && c.is_whitespace()
        });
        let words = words.filter(|word| !word.is_empty());
        Value::list(words.map(|word| Value::text(word.trim_matches(['\'', '"']))))
    })
}

/// `"%s" % values`.
pub fn percent_format(format: &Value, values: &[Value]) -> Value {
    let mut values = values.iter().cloned();
    fill(
        format,
        '%',
        |c| c.is_ascii_alphabetic() || c == '%',
        |inside| match inside {
            "%" => Value::text("%"),
            _ => values.next().unwrap_or_default(),
        },
    )
}

/// `"{}".format(arguments)`.
pub fn brace_format(format: &Value, arguments: &Arguments) -> Value {
    let mut positions = 0..;
    fill(
        format,
        '{',
        |c| c == '}',
        |inside| {
            let key = inside.split([':', '!', '}']).next().unwrap_or("");
            let position = if key.is_empty() { positions.next() } else { key.parse().ok() };
            arguments.get(position.unwrap_or(usize::MAX), key).unwrap_or_default()
        },
    )
}

/// Replaces each placeholder, which runs from `start` to a character that `ends` it.
fn fill(
    format: &Value,
    start: char,
    ends: impl Fn(char) -> bool,
    mut value: impl FnMut(&str) -> Value,
) -> Value {
    let mut rest = format.as_text();
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once(start)
        && let Some(last) = after.find(&ends)
    {
        pieces.extend([Value::text(before), value(&after[..=last])]);
        rest = &after[last + 1..];
    }
    pieces.push(Value::text(rest));
    join(&Value::list(pieces), "").with(format.origin)
}
