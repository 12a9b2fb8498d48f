//! The headers that repeat parts of a message's body.

use base64::prelude::{BASE64_STANDARD, Engine};
use seamgate_http::{Headers, is_field_name};
use serde_json::Value;

use crate::message::Message;
use crate::protocol::{CALL_TOOL, GET_PROMPT, READ_RESOURCE, VERSION_KEY};

pub(crate) const VERSION: &str = "mcp-protocol-version";
const METHOD: &str = "mcp-method";
const NAME: &str = "mcp-name";

/// A header, and the part of the body that it must repeat.
pub(crate) type Echo<'a> = (String, &'a Value);

pub(crate) fn of_envelope(message: &Message) -> Vec<Echo<'_>> {
    let params = message.params();
    let name = match message.method() {
        CALL_TOOL | GET_PROMPT => params.get("name"),
        READ_RESOURCE => params.get("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => params.get("taskId"),
        _ => None,
    };
    let parts = [
        (VERSION, params["_meta"].get(VERSION_KEY)),
        (METHOD, message.value.get("method")),
        (NAME, name),
    ];
    parts.into_iter().filter_map(|(header, part)| Some((header.to_owned(), part?))).collect()
}

/// The arguments that `schema` marks with `x-mcp-header`.
pub(crate) fn of_arguments<'a>(schema: &Value, arguments: &'a Value) -> Vec<Echo<'a>> {
    let mut echoes = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let header = property["x-mcp-header"].as_str().filter(|own| is_field_name(own));
        let header = header.map(|own| format!("mcp-param-{}", own.to_ascii_lowercase()));
        echoes.extend(header.map(|header| (header, &arguments[name])));
        echoes.extend(of_arguments(property, &arguments[name]));
    }
    echoes
}

pub(crate) fn add(headers: &mut Headers, echoes: &[Echo<'_>]) {
    for (header, text) in echoes.iter().filter_map(|own| Some((&own.0, scalar(own.1)?))) {
        let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
            && text.trim() == text
            && encoded(&text).is_none();
        let text =
            if is_plain { text } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) };
        headers.set(header, text);
    }
}

/// Says how `headers` disagree with the body. The modern era also `requires` each one.
pub(crate) fn check(headers: &Headers, echoes: &[Echo<'_>], requires: bool) -> Result<(), String> {
    for (header, part) in echoes {
        match headers.get(header) {
            None if requires && scalar(part).is_some() => {
                return Err(format!("the header {header} is missing"));
            }
            Some(given) if !repeats(given, part) => {
                return Err(format!("the header {header} disagrees with the body"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn repeats(given: &str, part: &Value) -> bool {
    let decoded = |text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
    let given = encoded(given).map_or(Some(given.to_owned()), decoded);
    let whole = |text: String| match text.split_once('.') {
        Some((whole, rest)) if part.is_number() && rest.bytes().all(|own| own == b'0') => {
            whole.into()
        }
        _ => text,
    };
    given.is_some() && given.map(whole) == scalar(part).map(whole)
}

fn encoded(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

fn scalar(part: &Value) -> Option<String> {
    match part {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(part.to_string()),
        _ => None,
    }
}

#[test]
fn a_generated_header_agrees_with_its_own_value_alone() {
    use serde_json::json;
    let values =
        [json!("a"), json!(" é\r\n"), json!("=?base64?YQ==?="), json!(7), json!(true), json!(null)];
    for value in &values {
        let mut headers = Headers::default();
        add(&mut headers, &[("h".into(), value)]);
        assert!(headers.get("h").is_none_or(|own| own.is_ascii() && !own.contains('\n')));
        for other in &values {
            assert_eq!(check(&headers, &[("h".into(), other)], true).is_ok(), other == value);
        }
    }
}
