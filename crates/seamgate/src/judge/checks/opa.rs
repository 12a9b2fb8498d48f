//! Reads what OPA's Data API answers.

use seamgate_policy::Answer;
use serde_json::Value;

use super::hook::{named, printed, stricter};
use crate::base::digest::scalar_text;

/// The names of rules that object by being true, or by having members.
const OBJECTING: [&str; 7] =
    ["deny", "denied", "denials", "block", "violation", "violations", "ask"];
const ALLOWING: [&str; 2] = ["allow", "allowed"];
const REASONS: [&str; 4] = ["reason", "reasons", "msg", "message"];

/// What `reply` means as the document at `url`.
pub(super) fn answer(reply: &str, url: &str) -> Result<Answer, String> {
    let parsed: Value =
        serde_json::from_str(reply).map_err(|error| format!("its answer is not JSON: {error}"))?;
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    match parsed.get("result") {
        Some(result) => document(name, result),
        // Other services answer without OPA's wrapping.
        None if parsed.get("hookSpecificOutput").is_some() => printed(reply, &Value::Null),
        None => package(&parsed).unwrap_or_else(|| {
            Err("its result is undefined; see to the URL's path, and give the rule a `default`"
                .into())
        }),
    }
}

fn document(name: &str, result: &Value) -> Result<Answer, String> {
    match result {
        _ if OBJECTING.contains(&name) => objection(name, result, None),
        Value::Bool(true) => Ok(Answer::Pass),
        Value::Bool(false) => Ok(Answer::Deny(None)),
        Value::String(_) => named(result, None),
        Value::Array(_) if !ALLOWING.contains(&name) => objection(name, result, None),
        _ => package(result).unwrap_or_else(|| {
            Err("its result has no `allow`, `ask`, `deny` or `decision`".into())
        }),
    }
}

/// The strictest that an object's fields say; `None` if none of them says anything.
fn package(result: &Value) -> Option<Result<Answer, String>> {
    let reason = || REASONS.iter().find_map(|name| words(result.get(name)?));
    let field = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        ("decision", Value::Object(_)) => package(value),
        ("decision", _) => Some(named(value, reason())),
        (name, _) if OBJECTING.contains(&name) => Some(objection(name, value, reason())),
        (name, _) if !ALLOWING.contains(&name) => None,
        (_, Value::Bool(true)) => Some(Ok(Answer::Pass)),
        (_, Value::Bool(false)) => Some(Ok(Answer::Deny(reason()))),
        _ => Some(Err(format!("its `{name}` is not true or false"))),
    };
    let mut said: Vec<_> = result.as_object()?.iter().filter_map(field).collect();
    // A refusal that says why comes first.
    said.sort_by_key(|own| !matches!(own, Ok(Answer::Deny(Some(_)))));
    said.into_iter().reduce(|one, other| match (one, other) {
        (Ok(one), Ok(other)) => Ok(stricter(one, other)),
        (Ok(denial @ Answer::Deny(_)), _) | (_, Ok(denial @ Answer::Deny(_))) => Ok(denial),
        (Err(cause), _) | (_, Err(cause)) => Err(cause),
    })
}

fn objection(name: &str, value: &Value, reason: Option<String>) -> Result<Answer, String> {
    let objects = match value {
        Value::Bool(objects) => *objects,
        Value::String(message) => !message.is_empty(),
        Value::Array(members) => !members.is_empty(),
        Value::Object(members) => !members.is_empty(),
        _ => return Err(format!("its `{name}` is not true, false or a set")),
    };
    let reason = words(value).or(reason);
    Ok(match name {
        _ if !objects => Answer::Pass,
        "ask" => Answer::Ask(reason),
        _ => Answer::Deny(reason),
    })
}

/// A message, or a set of them, as text.
fn words(value: &Value) -> Option<String> {
    let messages: Vec<String> = match value {
        Value::Null | Value::Bool(_) => return None,
        Value::Array(members) => members.iter().filter_map(words).collect(),
        Value::Object(fields) => match REASONS.iter().find_map(|name| fields.get(*name)) {
            Some(message) => return words(message),
            // Rego's `deny[msg] if …` gives an object of messages.
            None => fields.keys().cloned().collect(),
        },
        scalar => vec![scalar_text(scalar)],
    };
    Some(messages.join("; ")).filter(|own| !own.is_empty())
}
