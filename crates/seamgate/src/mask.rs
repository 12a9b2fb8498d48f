//! Keeps credentials and bulk out of the log.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Value, json};

use crate::digest;
use crate::text::clipped;

pub(crate) const MASK: &str = "[masked]";
/// Longer text is logged as an excerpt with a digest.
const MAX_TEXT_BYTES: usize = 4096;
/// So is a list or map that is still heavier than this.
const MAX_VALUE_BYTES: usize = 16 * 1024;
const EXCERPT_BYTES: usize = 1024;

/// A name that ends in one of these, whatever its case and separators, is a credential's.
const SECRET_ENDINGS: &str = "password passwd passphrase secret token apikey accesskey privatekey \
    secretkey signingkey encryptionkey masterkey accountkey sshkey licensekey keybase \
    authorization credential credentials cookie signature keydata";
/// These count only as a whole word of the name, being the ends of ordinary words too.
const SECRET_WORDS: [&str; 6] = ["pass", "pwd", "auth", "sig", "pat", "dsn"];
/// How issuers begin their tokens.
const TOKEN_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk- sk_live_ sk_test_ \
    rk_live_ whsec_ xoxa- xoxb- xoxp- xoxs- xapp- AKIA ASIA AIza ya29. npm_ pypi- hf_ dop_v1_ \
    shpat_ SG. hvs. dckr_pat_ AGE-SECRET-KEY- eyJ";
const MIN_TOKEN_BYTES: usize = 16;

/// `value` as the log may hold it.
pub(crate) fn loggable(value: &Value) -> Value {
    let mut budget = MAX_VALUE_BYTES;
    let masked = masked(value, &mut budget);
    if budget > 0 {
        return masked;
    }
    // A map's fields are shortened one by one, so that the small ones stay readable.
    match value.as_object().filter(|fields| fields.len() <= 32) {
        Some(fields) => (fields.iter())
            .map(|(name, own)| {
                let mut budget = MAX_TEXT_BYTES * 2;
                let shown = masked_field(name, own, &mut budget);
                let shown =
                    if budget > 0 { shown } else { excerpt(&shown.to_string(), &own.to_string()) };
                (text(name).into_owned(), shown)
            })
            .collect(),
        None => excerpt(&masked.to_string(), &value.to_string()),
    }
}

/// `whole` as the log may hold it.
pub(crate) fn loggable_text(whole: &str) -> Value {
    if whole.len() <= MAX_TEXT_BYTES {
        return text(whole).into();
    }
    // Masked before it is cut, so that the cut cannot leave a credential unrecognised.
    excerpt(&text(&whole[..whole.floor_char_boundary(MAX_TEXT_BYTES)]), whole)
}

fn excerpt(shown: &str, whole: &str) -> Value {
    json!({"excerpt": clipped(shown, EXCERPT_BYTES), "bytes": whole.len(), "sha256": digest::of_bytes(whole)})
}

/// Stops early once `budget` is spent.
fn masked(value: &Value, budget: &mut usize) -> Value {
    let weight = value.as_str().map_or(0, |own| own.len().min(MAX_TEXT_BYTES));
    *budget = budget.saturating_sub(weight + 8);
    match value {
        Value::String(own) => loggable_text(own),
        Value::Array(items) => {
            let mut name = "";
            let shown = items.iter().map_while(|item| {
                // In a list of words, a flag names the one after it.
                let shown = (*budget > 0).then(|| masked_field(name, item, budget));
                name = item.as_str().filter(|word| word.starts_with('-')).unwrap_or_default();
                shown
            });
            shown.collect()
        }
        Value::Object(fields) => {
            let label = ["name", "key"].iter().find_map(|own| fields.get(*own)?.as_str());
            let shown = fields.iter().map_while(|(name, own)| {
                *budget = budget.saturating_sub(name.len());
                let called = label.filter(|_| name == "value").unwrap_or(name);
                (*budget > 0).then(|| (text(name).into_owned(), masked_field(called, own, budget)))
            });
            shown.collect()
        }
        scalar => scalar.clone(),
    }
}

fn masked_field(name: &str, value: &Value, budget: &mut usize) -> Value {
    let is_empty = value.is_null() || value.is_boolean() || value == "";
    if !is_empty && is_secret_name(name) { MASK.into() } else { masked(value, budget) }
}

fn is_secret_name(name: &str) -> bool {
    if name.len() < 3 || name.len() > 100 {
        return false;
    }
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or(name);
    let mut letters = name.to_ascii_lowercase();
    letters.retain(|letter| letter.is_ascii_alphabetic());
    // One search for the last few letters clears most names.
    SECRET_ENDINGS.contains(&letters[letters.len().saturating_sub(3)..])
        && SECRET_ENDINGS.split(' ').any(|ending| letters.ends_with(ending))
        || SECRET_WORDS.iter().any(|word| word.eq_ignore_ascii_case(last)) && name != "PWD"
        || name.ends_with("_KEY")
}

/// `text` with whatever looks like a credential masked.
pub(crate) fn text(text: &str) -> Cow<'_, str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let (mut shown, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(skipped) = text.as_bytes()[at..].iter().position(is_word) {
        let start = at + skipped;
        at = start + text.as_bytes()[start..].iter().take_while(|byte| is_word(byte)).count();
        if let Some(secret) = secret_at(text, start..at).filter(|secret| !secret.is_empty()) {
            shown.extend([&text[copied..secret.start], MASK]);
            (copied, at) = (secret.end, secret.end);
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(shown + &text[copied..]) }
}

/// The credential that this word is, or introduces.
fn secret_at(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let (name, rest) = (&text[word.clone()], &text[word.end..]);
    let command = || text[..word.start].rsplit(['\n', ';', '|', '&']).next().unwrap_or_default();
    let runs = |programs: &[&str]| programs.iter().any(|program| command().contains(program));
    if name.len() >= MIN_TOKEN_BYTES
        && TOKEN_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        && name.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase() || name.len() > 32)
    {
        return Some(word);
    }
    if name == "-----BEGIN" && clipped(rest, 40).contains("PRIVATE KEY") {
        return Some(word.end..rest.find("-----END").map_or(text.len(), |end| word.end + end));
    }
    if let Some(address) = rest.strip_prefix("://") {
        let authority = address.split(|c: char| c.is_whitespace() || "/\"'".contains(c)).next()?;
        let (user, _) = authority.rsplit_once('@')?;
        let skipped = user.find(':').map(|colon| colon + 1).or((user.len() > 20).then_some(0))?;
        return Some(word.end + 3 + skipped..word.end + 3 + user.len());
    }
    if name.len() > 2 && name.starts_with("-p") && runs(&["mysql", "mariadb"]) {
        return Some(word.start + 2..value_at(text, word.start + 2)?.end);
    }
    let after_space = || value_at(text, text.len() - rest.strip_prefix(' ')?.trim_start().len());
    match name {
        "-u" | "--user" if runs(&["curl"]) => {
            let value = after_space()?;
            return Some(value.start + text[value.clone()].find(':')? + 1..value.end);
        }
        "-p" if runs(&["sshpass", " login"]) => return after_space(),
        "-a" if runs(&["redis-cli"]) => return after_space(),
        "Bearer" | "bearer" => return after_space().filter(|value| value.len() >= 8),
        _ if text[..word.start].ends_with('$') => return None,
        _ if rest.starts_with([':', '=', ' ', '"', '\'', '\\']) && is_secret_name(name) => {}
        _ => return None,
    }
    let unquoted = rest.trim_start_matches(['\\', '"', '\'']).trim_start_matches(' ');
    let Some(assigned) = unquoted.strip_prefix([':', '=']) else {
        // Prose has "the password is", so a space alone counts only after a flag or a setting.
        let is_setting =
            name.starts_with("--") || name.contains('_') || runs(&["machine ", "login "]);
        return after_space().filter(|value| is_setting && !text[value.clone()].starts_with('-'));
    };
    let start = text.len() - assigned.trim_start_matches([' ', '>']).len();
    if name.to_ascii_lowercase().ends_with("authorization") || name.eq_ignore_ascii_case("cookie") {
        let start =
            start + text[start..].len() - text[start..].trim_start_matches(['\\', '"', '\'']).len();
        return Some(
            start..text[start..].find(['"', '\'', '\n']).map_or(text.len(), |end| start + end),
        );
    }
    value_at(text, start)
}

/// The value that starts at `start`, inside its quotes if it has any. A variable is no secret.
fn value_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches('\\');
    let quote = rest.chars().next().filter(|first| matches!(first, '"' | '\''));
    let start = text.len() - rest.len() + usize::from(quote.is_some());
    let ends = |c: char| quote.map_or(c.is_whitespace() || "\"'&;".contains(c), |quote| c == quote);
    let value = text[start..].split(ends).next().unwrap_or_default();
    let is_variable = quote != Some('\'')
        && value.strip_prefix('$').is_some_and(|name| {
            name.starts_with(['(', '{'])
                || name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_')
        });
    (!is_variable && value != MASK).then_some(start..start + value.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        for given in [
            "API_KEY=hunter2 make",
            "export AWS_SECRET_ACCESS_KEY='a hunter2'",
            "STRIPE_KEY = \"hunter2\"",
            r#"{"clientSecret": "hunter2"}"#,
            r#"{\"password\":\"hunter2\"}"#,
            "db_pass: hunter2",
            "curl -H 'Authorization: Basic hunter2' x",
            "curl -H 'X-Api-Key: hunter2' x",
            "curl -u me:hunter2 x",
            "curl https://x.org/?a=1&access_token=hunter2",
            "psql postgres://me:hunter2@db/x",
            "mysql -u root -phunter2",
            "docker login -p hunter2",
            "tool --password hunter2",
            "aws configure set aws_secret_access_key hunter2",
            "machine x.org login me password hunter2",
            "echo ghp_hunter2aaaaaaaaaaaaaaaaaaaaa",
            "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n",
        ] {
            let shown = text(given);
            assert!(!shown.contains("hunter2") && shown.contains(MASK), "{shown}");
        }
    }

    #[test]
    fn ordinary_text_is_kept() {
        for given in [
            "git commit -m 'Refresh the token before it expires'",
            "mkdir -p src && sort --key=2 -u a:b",
            "TOKEN=$GITHUB_TOKEN max_tokens=5 bypass=1 PWD=/x",
            "git clone ssh://git@x.org/é.git sk-learn-experiments",
        ] {
            assert_eq!(text(given), given);
        }
    }

    #[test]
    fn fields_are_masked_by_name() {
        let given = json!({"apiKey": 12, "env": [{"name": "TOKEN", "value": "x"}], "argv": ["--token", "x"]});
        let masked = json!({"apiKey": MASK, "env": [{"name": "TOKEN", "value": MASK}], "argv": ["--token", MASK]});
        assert_eq!(loggable(&given), masked);
    }

    #[test]
    fn bulk_becomes_an_excerpt_with_a_digest() {
        let content = "é".repeat(50_000);
        let logged = loggable(&json!({"path": "a", "content": content, "rows": vec![1; 50_000]}));
        assert_eq!(logged["path"], "a");
        assert_eq!(logged["content"]["sha256"], digest::of_bytes(&content));
        assert!(logged["rows"]["excerpt"].is_string());
        assert!(logged.to_string().len() < 3000);
    }

    #[test]
    fn no_text_panics() {
        let parts = [
            "token", "=", ":", " ", "\"", "'", "\\", "é", "://", "@", "-p", "mysql ", "-u",
            "curl ", "$",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let given: String = (0..8).map(|_| parts[random.usize(..parts.len())]).collect();
            assert!(!text(&given).is_empty());
        }
    }
}
