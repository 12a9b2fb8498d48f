//! Prepares a contract's JSON Schema: no misspelt keyword, and no property that it does not name.

use serde_json::{Map, Value};

use super::problem::closest;

/// How many references deep the search for named properties goes.
const MAX_REFERENCES: usize = 16;

/// Keywords whose schemas describe the same value as their holder.
const PARTS: [&str; 5] = ["allOf", "anyOf", "oneOf", "then", "else"];
/// Keywords whose schemas describe a value inside.
const ITEMS: [&str; 3] = ["items", "prefixItems", "additionalProperties"];
const OTHER_KEYWORDS: &str = "$schema $id $ref $defs $comment $anchor definitions title \
    description default examples deprecated readOnly writeOnly type enum const format pattern \
    minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf properties \
    patternProperties propertyNames required dependentRequired dependentSchemas dependencies \
    minProperties maxProperties unevaluatedProperties unevaluatedItems additionalItems contains \
    minContains maxContains minItems maxItems uniqueItems if not contentEncoding contentMediaType";

/// `schema`, closed wherever it names properties and does not say that others may appear.
/// Also gives a complaint about the first word in it that is no keyword.
pub(crate) fn close(schema: &Value) -> (Value, Option<String>) {
    let mut closed = schema.clone();
    let mut stray = None;
    close_in(&mut closed, true, schema, &mut stray);
    if let Some(top) = closed.as_object_mut()
        && !is_composed(top)
        && !top.contains_key("unevaluatedProperties")
    {
        top.entry("additionalProperties").or_insert(false.into());
    }
    (closed, stray)
}

/// `whole` is false for a schema that is only one part of a value's description.
fn close_in(schema: &mut Value, whole: bool, root: &Value, stray: &mut Option<String>) {
    let closes = whole && names_properties(schema, root, MAX_REFERENCES);
    let keywords = match schema {
        Value::Array(each) => {
            return each.iter_mut().for_each(|own| close_in(own, whole, root, stray));
        }
        Value::Object(keywords) => keywords,
        _ => return,
    };
    for (keyword, inner) in keywords.iter_mut() {
        let known = || OTHER_KEYWORDS.split_whitespace().chain(PARTS).chain(ITEMS);
        match keyword.as_str() {
            "properties" | "patternProperties" | "$defs" | "definitions" => {
                let each = inner.as_object_mut().into_iter().flatten();
                each.for_each(|(_, own)| {
                    close_in(own, keyword.ends_with("roperties"), root, stray)
                });
            }
            name if ITEMS.contains(&name) => close_in(inner, true, root, stray),
            name if PARTS.contains(&name) => close_in(inner, false, root, stray),
            name if known().any(|own| own == name) || name.starts_with("x-") => {}
            name => {
                let help = match closest(name, known()) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "name arguments under `properties`, and start notes with `x-`".into(),
                };
                stray.get_or_insert(format!("`{name}` is not a JSON Schema keyword; {help}"));
            }
        }
    }
    let says = |keyword| keywords.contains_key(keyword);
    if closes && !says("additionalProperties") && !says("unevaluatedProperties") {
        let closer = if is_composed(keywords) { "unevaluated" } else { "additional" };
        keywords.insert(format!("{closer}Properties"), false.into());
    }
}

fn is_composed(keywords: &Map<String, Value>) -> bool {
    PARTS.iter().chain(&["$ref"]).any(|keyword| keywords.contains_key(*keyword))
}

fn names_properties(schema: &Value, root: &Value, references: usize) -> bool {
    let names = |inner| names_properties(inner, root, references);
    let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    schema.as_array().is_some_and(|each| each.iter().any(names))
        || schema.get("properties").is_some()
        || PARTS.iter().filter_map(|keyword| schema.get(keyword)).any(names)
        || references > 0 && referred.is_some_and(|to| names_properties(to, root, references - 1))
}
