//! One JSON-RPC message: the text that is relayed, and the one reading that it can have.

use std::collections::BTreeMap;
use std::fmt;

use seamgate::json;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::protocol::{self, INVALID_REQUEST, PARSE_ERROR, VERSION_KEY};

/// The most that one message may weigh.
pub(crate) const MAX_BYTES: usize = 32 << 20;
/// The longest that an id or a method may be.
const MAX_NAME_BYTES: usize = 1024;
const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
/// The keys in `params` and `result` on which a verdict rests.
const VITAL_KEYS: [&str; 8] =
    ["name", "arguments", "uri", "task", "requestState", "resultType", "inputRequests", "tools"];

#[derive(Debug, Clone)]
pub(crate) struct Message {
    /// On one line.
    pub text: String,
    pub value: Value,
}

/// Why some bytes are not a message.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub code: i64,
    pub cause: String,
    /// The id, if it stood before the damage.
    pub id: Value,
    /// Whether a method did.
    pub is_request: bool,
}

impl Flaw {
    pub fn new(code: i64, cause: impl Into<String>, bytes: &[u8]) -> Self {
        let mut flaw = Self { code, cause: cause.into(), id: Value::Null, is_request: false };
        // Reading stops at the damage; what was found until then stays.
        drop(Salvage(&mut flaw).deserialize(&mut serde_json::Deserializer::from_slice(bytes)));
        flaw
    }

    pub fn oversized(start: &[u8]) -> Self {
        let cause = format!("the message is larger than {} MiB", MAX_BYTES >> 20);
        Self::new(INVALID_REQUEST, cause, start)
    }
}

impl Message {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Flaw> {
        let value =
            json::parse(&bytes).map_err(|fault| Flaw::new(PARSE_ERROR, fault.message, &bytes))?;
        check(&value).map_err(|cause| Flaw::new(INVALID_REQUEST, cause, &bytes))?;
        let text = String::from_utf8(bytes).map_err(|error| {
            Flaw::new(PARSE_ERROR, "the message is not UTF-8", error.as_bytes())
        })?;
        Ok(Self { text: one_line(text), value })
    }

    pub fn new(value: Value) -> Self {
        Self { text: value.to_string(), value }
    }

    pub fn request(id: &Value, method: &str, params: Value) -> Self {
        Self::new(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    }

    pub fn result(id: &Value, result: Value) -> Self {
        Self::new(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }

    /// An error of the gateway's own.
    pub fn error(id: &Value, code: i64, cause: &str) -> Self {
        let error = json!({"code": code, "message": format!("seamgate: {cause}")});
        Self::new(json!({"jsonrpc": "2.0", "id": id, "error": error}))
    }

    pub fn cancellation(id: &Value, reason: &str) -> Self {
        let params = json!({"requestId": id, "reason": reason});
        Self::new(json!({"jsonrpc": "2.0", "method": protocol::CANCELLED, "params": params}))
    }

    pub fn id(&self) -> &Value {
        &self.value["id"]
    }

    /// Empty for a response.
    pub fn method(&self) -> &str {
        self.value["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        &self.value["params"]
    }

    pub fn is_request(&self) -> bool {
        !self.method().is_empty() && !self.id().is_null()
    }

    /// Whether it is a request of the era in which each one states its version.
    pub fn is_modern(&self) -> bool {
        self.params()["_meta"].get(VERSION_KEY).is_some()
    }

    /// Puts `new` at `path`, or removes what is there. Every other value keeps its spelling.
    pub fn set(&mut self, path: &[&str], new: Option<Value>) {
        let text = new.as_ref().map(Value::to_string);
        self.set_spelt(path, new, text.as_deref());
    }

    /// Keeps the items of the list at `path` that `keep` marks.
    pub fn retain(&mut self, path: &[&str], keep: &[bool]) {
        fn marked<T>(items: Vec<T>, keep: &[bool]) -> Vec<T> {
            items.into_iter().zip(keep).filter(|own| *own.1).map(|own| own.0).collect()
        }
        let list = path.iter().try_fold(&mut self.value, |value, key| value.get_mut(key));
        let Some(Value::Array(items)) = list.map(Value::take) else { return };
        let items = Value::from(marked(items, keep));
        let spelt = path.iter().try_fold(self.text.as_str(), |text, key| {
            fields(text).and_then(|all| all.get(*key).copied()).map(RawValue::get)
        });
        let spelt = spelt.and_then(|text| serde_json::from_str::<Vec<&RawValue>>(text).ok());
        let text = spelt.and_then(|all| serde_json::to_string(&marked(all, keep)).ok());
        let text = text.unwrap_or_else(|| items.to_string());
        self.set_spelt(path, Some(items), Some(&text));
    }

    fn set_spelt(&mut self, path: &[&str], new: Option<Value>, text: Option<&str>) {
        let Some((last, above)) = path.split_last() else { return };
        let holder = above.iter().try_fold(&mut self.value, |value, key| value.get_mut(key));
        let Some(holder) = holder.and_then(Value::as_object_mut) else { return };
        match new {
            Some(new) => holder.insert((*last).to_owned(), new),
            None => holder.remove(*last),
        };
        self.text = edited(&self.text, path, text).unwrap_or_else(|| self.value.to_string());
    }

    /// Makes the text say exactly what the value does, so that what is forwarded is what is judged.
    pub fn make_exact(&mut self) -> Result<(), String> {
        json::check_numbers(self.text.as_bytes()).map_err(|fault| fault.message)?;
        let may_hold_half_a_character = self.text.contains("\\ud") || self.text.contains("\\uD");
        if may_hold_half_a_character && serde_json::from_str::<Value>(&self.text).is_err() {
            self.text = self.value.to_string();
        }
        Ok(())
    }
}

fn fields(text: &str) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(text).ok()
}

fn edited(text: &str, path: &[&str], new: Option<&str>) -> Option<String> {
    let (key, below) = path.split_first()?;
    let mut all = fields(text)?;
    let inner = match below {
        [] => new.map(str::to_owned),
        _ => Some(edited(all.get(*key)?.get(), below, new)?),
    };
    match &inner {
        Some(inner) => all.insert((*key).to_owned(), serde_json::from_str(inner).ok()?),
        None => all.remove(*key),
    };
    serde_json::to_string(&all).ok()
}

/// In valid JSON a line break is only spacing, but a peer that reads lines would take what follows
/// it for a message of its own.
fn one_line(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text.truncate(text.trim_end_matches(['\r', '\n']).len());
    match memchr::memchr2(b'\r', b'\n', text.as_bytes()) {
        Some(_) => text.replace(['\r', '\n'], " "),
        None => text,
    }
}

fn check(value: &Value) -> Result<(), String> {
    let envelope = match value {
        Value::Object(envelope) => envelope,
        Value::Array(_) => return Err("a batch is not accepted; send each message alone".into()),
        _ => return Err("a message is a JSON object".into()),
    };
    let parts = [("params", &VITAL_KEYS[..]), ("result", &VITAL_KEYS[..])];
    let parts = parts.map(|(part, vital)| (value[part].as_object(), vital));
    for (keys, vital) in parts.into_iter().chain([(Some(envelope), &ENVELOPE_KEYS[..])]) {
        for key in keys.into_iter().flat_map(|all| all.keys()) {
            refuse_lookalike(key, vital)?;
        }
    }
    let says = ["method", "result", "error"].map(|key| envelope.contains_key(key));
    let (id, method) = (&value["id"], value["method"].as_str());
    let is_name = |text: &str| !text.is_empty() && text.len() <= MAX_NAME_BYTES;
    let is_id =
        id.is_i64() || id.is_u64() || id.as_str().is_some_and(|id| id.len() <= MAX_NAME_BYTES);
    Err(if value["jsonrpc"] != "2.0" {
        "`jsonrpc` must be \"2.0\"".into()
    } else if says.iter().filter(|said| **said).count() != 1 {
        "a message has exactly one of `method`, `result` and `error`".into()
    } else if !is_id && envelope.contains_key("id") && !(says[2] && id.is_null()) {
        "`id` must be a short string or a whole number".into()
    } else if says[0] && !method.is_some_and(is_name) {
        "`method` must be a short string".into()
    } else if !value["params"].is_object() && !value["params"].is_null() {
        "`params` must be an object".into()
    } else if let Some(method) = method.filter(|own| !is_id && protocol::JUDGED.contains(own)) {
        format!("{method} needs an `id`")
    } else {
        return refuse_lookalike(method.unwrap_or_default(), &protocol::JUDGED);
    })
}

/// Some JSON readers match names whatever their case, and would see what the gate did not.
fn refuse_lookalike(name: &str, vital: &[&str]) -> Result<(), String> {
    let folded = |c: char| match c {
        '\u{17f}' => 's',
        '\u{212a}' => 'k',
        c => c.to_ascii_lowercase(),
    };
    let trimmed = name.trim_matches(|c: char| c.is_whitespace() || c.is_control());
    let resembles = |own: &&&str| trimmed.chars().map(folded).eq(own.chars().map(folded));
    match vital.iter().find(resembles).filter(|meant| **meant != name) {
        Some(meant) => Err(format!("{name:?} could be read as `{meant}`")),
        None => Ok(()),
    }
}

struct Salvage<'a>(&'a mut Flaw);

impl<'de> DeserializeSeed<'de> for Salvage<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Salvage<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            self.0.is_request |= key == "method";
            if key == "id" {
                let text = entries.next_value::<&RawValue>()?.get();
                let id = (text.len() <= MAX_NAME_BYTES).then(|| text.parse::<Value>().ok());
                self.0.id = id.flatten().filter(|id| id.is_string() || id.is_number()).into();
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(rest: &str) -> Result<Message, Flaw> {
        Message::parse(format!(r#"{{"jsonrpc":"2.0",{rest}}}"#).into())
    }

    #[test]
    fn what_could_be_read_two_ways_is_refused() {
        for (rest, cause) in [
            (r#""id":1,"method":"ping","method":"tools/call""#, "duplicate key `method`"),
            (r#""id":1,"method":"ping","Method":"tools/call""#, "read as `method`"),
            (r#""id":1,"method":"Tools/Call""#, "read as `tools/call`"),
            (r#""id":1,"method":"tools/call","params":{"argumentſ":{}}"#, "read as `arguments`"),
            (r#""id":1,"method":"tools/call","params":["a",{}]"#, "must be an object"),
            (r#""id":1,"method":"tools/call","result":{}"#, "exactly one"),
            (r#""id":1,"method":["tools/call"]"#, "`method` must be"),
        ] {
            let flaw = parse(rest).unwrap_err();
            assert!(flaw.cause.contains(cause) && flaw.id == 1, "{rest}: {flaw:?}");
        }
    }

    #[test]
    fn a_line_break_cannot_start_a_second_message() {
        let message = parse("\"id\":1,\"method\":\"ping\",\"params\":{\"a\":\r{}\n}").unwrap();
        assert!(message.text.ends_with(r#"{"a": {} }}"#), "{}", message.text);
    }

    #[test]
    fn a_double_is_relayed_as_it_was_printed() {
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..5000 {
            let (single, double) =
                (f64::from(random.f32() * 2000.0), f64::from_bits(random.u64(..)));
            for x in [single, double].into_iter().filter(|x| x.is_finite()) {
                let numbers = format!("[{},{x:e},{x:.16e}]", json!(x));
                let rest = format!(r#""id":1,"method":"tools/call","params":{{"x":{numbers}}}"#);
                let mut message = parse(&rest).unwrap();
                assert_eq!(message.make_exact(), Ok(()));
                assert!(message.text.contains(&numbers));
            }
        }
    }

    #[test]
    fn an_edit_keeps_the_spelling_of_the_rest() {
        let message = parse(r#""id":1,"result":{"tools":[2,{"b":1.50, "a":"\u0041"}]}"#);
        let mut message = message.unwrap();
        message.retain(&["result", "tools"], &[false, true]);
        message.set(&["id"], Some("x".into()));
        assert!(message.text.contains(r#"[{"b":1.50, "a":"\u0041"}]"#), "{}", message.text);
        assert_eq!(message.text.parse::<Value>().unwrap(), message.value);
    }

    #[test]
    fn whatever_is_accepted_is_relayed_with_the_same_meaning() {
        let seed = r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"a\ud83d\ude00","arguments":{"n":[1.5,null]}}}"#;
        let mut random = fastrand::Rng::with_seed(5);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let mut bytes = seed.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                match random.bool() {
                    true => drop(bytes.remove(at)),
                    false => bytes.insert(at, *random.choice(b"\r\n\\\"{}[],:0ed \xff").unwrap()),
                }
            }
            let Ok(mut message) = Message::parse(bytes) else { continue };
            if message.make_exact().is_ok() {
                accepted += 1;
                assert!(!message.text.contains(['\r', '\n']));
                assert_eq!(message.text.parse::<Value>().unwrap(), message.value);
            }
        }
        assert!(accepted > 500, "{accepted}");
    }
}
