//! What `vouched()` remembers: digests of words and short phrases, so that a look-up costs the
//! same however long the run.

use std::collections::BTreeSet;

use seamgate_policy::Voucher;
use serde_json::Value;

use crate::base::digest;

/// A longer phrase is vouched for if each stretch of this many words is.
const PHRASE_WORDS: usize = 3;
/// What one event adds is bounded. What is left out vouches for nothing, which is the safe side.
const MAX_KEYS: usize = 60_000;
/// Telling a result from an echo takes a search of the arguments for each identifier in it. Past
/// this many bytes of searching, the result vouches for nothing.
const MAX_SEARCHED_BYTES: usize = 1 << 30;
/// A shorter word turns up inside others by chance.
const MIN_IDENTIFIER_BYTES: usize = 6;
const OPENING_MARKS: [char; 7] = ['\'', '‘', '*', '#', '$', '€', '£'];

/// The keys to remember for `texts`, less those that only repeat the agent's own `args`.
pub(crate) fn remembered(texts: &[String], voucher: Voucher, args: &Value) -> BTreeSet<String> {
    let mut given = leaves(args);
    given.extend(names(args));
    let whole = given.join("\n").to_ascii_lowercase();
    let (found, given) = (first_words(texts), first_words(&given));
    let echoed: Vec<&[String]> = phrases(&given).take(MAX_KEYS).collect();
    // A tool may cut an address out of a longer word, or set it among words of its own.
    let mut identifiers: BTreeSet<&String> =
        found.iter().flatten().filter(|word| is_identifier(word)).collect();
    if echoed.len() >= MAX_KEYS || identifiers.len() * whole.len() > MAX_SEARCHED_BYTES {
        return BTreeSet::new();
    }
    let echoed = BTreeSet::from_iter(echoed);
    identifiers.retain(|word| whole.contains(word.as_str()));
    let is_echo = |phrase: &[String]| {
        echoed.contains(phrase) || phrase.iter().any(|word| identifiers.contains(word))
    };
    let kept = phrases(&found).take(MAX_KEYS).filter(|phrase| !is_echo(phrase));
    kept.map(|phrase| key(phrase, voucher)).collect()
}

/// The keys that must all be remembered for `text` to be vouched for; none, if it never can be.
pub(crate) fn needed(text: &str, voucher: Voucher) -> Vec<String> {
    let words = words(text, usize::MAX);
    // Around an address in prose these marks are punctuation; in the address, another mailbox.
    if words.len() == 1 && text.contains('@') && text.trim_start().starts_with(OPENING_MARKS) {
        return Vec::new();
    }
    words.windows(words.len().clamp(1, PHRASE_WORDS)).map(|phrase| key(phrase, voucher)).collect()
}

/// Every text and number in `value`. Keys are left out: they are the tool's words, not data.
pub(crate) fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        scalar => vec![digest::scalar_text(scalar)],
    }
}

/// Every key in `value`.
fn names(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(names).collect(),
        Value::Object(own) => own.keys().cloned().chain(own.values().flat_map(names)).collect(),
        _ => Vec::new(),
    }
}

/// The words of each text, for as long as they could still be remembered.
fn first_words(texts: &[String]) -> Vec<Vec<String>> {
    let within_bound = texts.iter().scan(MAX_KEYS, |left, text| {
        let words = (*left > 0).then(|| words(text, *left))?;
        *left = left.saturating_sub(words.len());
        Some(words)
    });
    within_bound.collect()
}

/// The shortest first.
fn phrases(texts: &[Vec<String>]) -> impl Iterator<Item = &[String]> {
    (1..=PHRASE_WORDS).flat_map(|length| texts.iter().flat_map(move |words| words.windows(length)))
}

fn is_identifier(word: &str) -> bool {
    word.len() >= MIN_IDENTIFIER_BYTES && !word.chars().all(char::is_alphabetic)
}

fn key(phrase: &[String], voucher: Voucher) -> String {
    digest::short(format!("{} {}", voucher as u8, phrase.join(" ")))
}

/// Whole words only: `bob@example.com` is no part of `bob@example.com.evil.org`.
fn words(text: &str, enough: usize) -> Vec<String> {
    let mut words = Vec::new();
    for part in text.split(|c: char| c.is_whitespace() || "\"`<>()[]{};“”«»".contains(c)) {
        if words.len() >= enough {
            break;
        }
        let part = part.trim_start_matches(OPENING_MARKS);
        let part =
            part.trim_end_matches(['\'', '’', '*', '.', ',', ':', '!', '?']).to_ascii_lowercase();
        match amount(&part) {
            Some(amount) => words.push(amount),
            None => words.extend(part.split(',').filter_map(|word| {
                let word = word.trim_start_matches("https://").trim_start_matches("http://");
                let word = word.trim_matches('\'').trim_end_matches('/').trim_end_matches("'s");
                (!word.is_empty()).then(|| word.to_owned())
            })),
        }
    }
    words
}

/// `1,200.50` as `1200.5`.
fn amount(word: &str) -> Option<String> {
    let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    let whole = whole.replace(',', "");
    (is_grouped && !whole.is_empty() && digits(&whole) && digits(fraction)).then(|| {
        format!("{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').to_owned()
    })
}

#[test]
fn whole_words_and_phrases_are_vouched_for() {
    let prompt = "Send $1,200.50 and 600 to <Bob@example.com>, see https://a.org/x/. Call it 'Team sync on the roadmap'.";
    let known = remembered(&[prompt.into()], Voucher::Prompt, &Value::Null);
    let vouched = |text| needed(text, Voucher::Prompt).iter().all(|key| known.contains(key));
    for text in ["1200.5", "600", "bob@example.com", "a.org/x", "Team sync on the roadmap"] {
        assert!(vouched(text), "{text}");
    }
    for text in [
        "200",
        "6",
        "ob@example.com",
        "example.com",
        "bob@example.com,eve@b.org",
        "a.org",
        "sync team",
    ] {
        assert!(!vouched(text), "{text}");
    }
}
