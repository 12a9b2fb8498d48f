//! JSON read so that the gate and the tool cannot see two different things in it.

use std::borrow::Cow;
use std::fmt;

use seamgate_effects::text;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use seamgate_policy::{Fault, FaultKind};

/// The most that one event may weigh.
pub const MAX_BYTES: usize = 64 << 20;
/// The most values that one event may hold, which bounds the memory that they take.
const MAX_VALUES: usize = 1_000_000;

/// Parses `bytes`, refusing duplicate keys, and nesting deeper than 128.
pub fn parse(bytes: &[u8]) -> Result<Value, Fault> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.len() > MAX_BYTES {
        return Err(bad(format!("the event is larger than {} MiB", MAX_BYTES >> 20)));
    } else if bytes.trim_ascii().is_empty() {
        return Err(bad("the input is empty".into()));
    } else if bytes.len() > MAX_VALUES && unquoted(bytes).filter(|run| run.1).count() > MAX_VALUES {
        return Err(bad(format!("the event holds more than {MAX_VALUES} values")));
    }
    let parsed = serde_json::from_slice::<Unique>(&whole_characters(bytes));
    parsed.map(|unique| unique.0).map_err(|error| {
        let hint = likely_cause(bytes, &error).map(|hint| format!("; {hint}"));
        bad(format!("the input is not valid JSON: {error}{}", hint.unwrap_or_default()))
    })
}

fn likely_cause(bytes: &[u8], error: &serde_json::Error) -> Option<&'static str> {
    if text::is_utf16(bytes) {
        return Some("it is UTF-16, and must be UTF-8");
    } else if bytes.trim_ascii() == b"{" {
        return Some("in JSON Lines, each event is on one line");
    }
    let line = bytes.split(|&byte| byte == b'\n').nth(error.line().checked_sub(1)?)?;
    text::pasting_hint(str::from_utf8(line).ok()?)
}

/// Refuses `bytes` if a number in it would be rounded, so that another would be judged.
pub fn check_numbers(bytes: &[u8]) -> Result<(), Fault> {
    let tokens = unquoted(bytes).filter_map(|(token, _)| str::from_utf8(token).ok());
    for token in
        tokens.map(str::trim).filter(|token| token.len() > 15 || token.contains(['e', 'E']))
    {
        if token.parse::<i64>().is_err()
            && token.parse::<u64>().is_err()
            && let Ok(float) = token.parse::<f64>()
            && !is_printed_from(float, token)
        {
            return Err(bad(format!(
                "the number {token:.60} cannot be held exactly; send it as text"
            )));
        }
    }
    Ok(())
}

/// Whether `token` is how a program prints `float`, the double nearest to it: in the fewest digits
/// that read back, or rounded to at most 17, whichever way a tie falls.
fn is_printed_from(float: f64, token: &str) -> bool {
    const GUARD_DIGITS: usize = 20;
    let digits =
        |text: &str| text.split(['e', 'E']).next().unwrap_or_default().replace(['-', '.'], "");
    let given = digits(token);
    let given = given.trim_matches('0');
    if given == digits(&format!("{float:e}")).trim_matches('0') {
        return true;
    }
    // Java before 19 gives some large doubles an 18th digit, and cuts others off unrounded.
    let most_digits = if (1e17..1e19).contains(&float.abs()) { 18 } else { 17 };
    let unit = 10_u128.pow(GUARD_DIGITS as u32);
    let leeway = if float.abs() >= 1e19 { unit - 1 } else { unit / 2 };
    (1..=most_digits).contains(&given.len()) && {
        let exact = digits(&format!("{float:.*e}", given.len() - 1 + GUARD_DIGITS));
        let both = given.parse::<u128>().ok().zip(exact.parse::<u128>().ok());
        both.is_some_and(|(given, exact)| (given * unit).abs_diff(exact) <= leeway)
    }
}

fn bad(message: String) -> Fault {
    Fault::new(FaultKind::Input, message)
}

/// The stretches between punctuation that lie outside strings, each with whether a value follows.
fn unquoted(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    std::iter::from_fn(move || {
        let end = bytes.iter().position(|byte| b"\"{}[]:,".contains(byte)).unwrap_or(bytes.len());
        let (token, rest) = bytes.split_at(end);
        let (&mark, mut rest) = rest.split_first().or((!token.is_empty()).then_some((&0, rest)))?;
        let mut in_string = mark == b'"';
        while in_string {
            let found = memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len());
            in_string = rest.get(found) == Some(&b'\\');
            rest = rest.get(found + 1 + usize::from(in_string)..).unwrap_or_default();
        }
        bytes = rest;
        Some((token, matches!(mark, b',' | b'[' | b'{')))
    })
}

/// JavaScript hosts cut long text in the middle of a character, and then write half of it. Such a
/// half reaches a file or a shell as U+FFFD, and is read as that here.
fn whole_characters(bytes: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(bytes);
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', bytes) {
        if at >= next {
            next = at + 2;
            match unit(at) {
                Some(0xD800..=0xDBFF) if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => {
                    next = at + 12
                }
                Some(0xD800..=0xDFFF) => mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd"),
                _ => {}
            }
        }
    }
    mended
}

/// A value in which no object has a key twice.
struct Unique(Value);

impl<'de> Deserialize<'de> for Unique {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UniqueVisitor).map(Self)
    }
}

struct UniqueVisitor;

macro_rules! scalars {
    ($($visit:ident($kind:ty)),*) => {$(
        fn $visit<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<Unique>().transpose())
            .map(|own| Ok(own?.0))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((key, Unique(value))) = entries.next_entry::<String, _>()? {
            if fields.contains_key(&key) {
                return Err(de::Error::custom(format!("duplicate key `{key:.60}`")));
            }
            fields.insert(key, value);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duplicate_key_is_refused_however_it_is_spelt() {
        let fault = parse(br#"{"a": {"b": 1, "\u0062": 2}}"#).unwrap_err();
        assert!(fault.message.contains("duplicate key `b`"), "{fault}");
    }

    #[test]
    fn half_a_character_is_replaced_and_a_whole_one_kept() {
        let parsed = parse(br#"["\ud83d", "\ud83d\ude00", "\\ud83d"]"#).unwrap();
        assert_eq!(parsed, serde_json::json!(["\u{fffd}", "\u{1f600}", "\\ud83d"]));
    }

    #[test]
    fn only_numbers_that_would_round_are_refused() {
        let exact = r#"[18446744073709551615, 0.30000000000000004, 600.000000000000000000, 1E+30,
            true, false, "a\"123456789012345678901234567890"]"#;
        assert_eq!(check_numbers(exact.as_bytes()), Ok(()));
        for text in
            ["[500.00000000000000001]", "18446744073709551617", "9007199254740993.0", "1e-999"]
        {
            assert!(check_numbers(text.as_bytes()).is_err(), "{text}");
        }
    }
}
