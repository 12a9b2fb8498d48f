//! Text as people save and type it.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A file's bytes as text, or why they are not UTF-8.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if is_utf16(&bytes) {
        return Err("it is saved as UTF-16; save it as UTF-8".into());
    }
    String::from_utf8(bytes).map_err(|error| {
        let sound = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = sound.split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file as UTF-8")
    })
}

/// Whether `bytes` start as UTF-16 does: with its byte order mark, or with ASCII beside zeros.
pub fn is_utf16(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xFF, 0xFE, ..]
            | [0xFE, 0xFF, ..]
            | [1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, ..]
    )
}

/// `text` with each accent joined to its letter. Keyboards type `é` as one character, some file
/// systems store it as two, and both look the same.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { Cow::Borrowed(text) } else { text.nfc().collect() }
}

/// Whether two texts differ at most in how their accents are encoded.
pub fn is_same(one: &str, other: &str) -> bool {
    one == other || !one.is_ascii() && !other.is_ascii() && one.nfc().eq(other.nfc())
}

/// Whether `character` is a quotation mark that a word processor puts for `"` or `'`.
pub fn is_curly_quote(character: char) -> bool {
    matches!(character, '\u{2018}'..='\u{201f}')
}

/// The likely cause, if a `line` that does not parse holds something that pasting leaves behind.
pub fn pasting_hint(line: &str) -> Option<&'static str> {
    Some(if line.starts_with("```") {
        "remove the Markdown fence"
    } else if line.starts_with("<<<<<<<") || line.starts_with("=======") {
        "the file has an unresolved merge conflict"
    } else if line.contains(is_curly_quote) {
        "the line has curly quotes, and only straight ones quote"
    } else if line.contains('\u{a0}') {
        "the line has a no-break space"
    } else if line.contains(['\u{200b}', '\u{2060}', '\u{feff}']) {
        "the line has an invisible character"
    } else {
        return None;
    })
}

#[test]
fn other_encodings_are_named() {
    for bytes in [&b"\xff\xfea\0"[..], b"\xfe\xff\0a", b"a\0b\0", b"\0a\0b"] {
        assert!(decode(bytes.into()).unwrap_err().contains("UTF-16"), "{bytes:?}");
    }
    assert!(decode(b"a\ncaf\xe9".into()).unwrap_err().starts_with("line 2 is not UTF-8"));
    assert_eq!(decode("café".into()).unwrap(), "café");
}

/// For each line that says anything, a number that stays the same when a formatter changes its
/// spaces, quotes or letter case, or a viewer puts its number before it.
pub fn line_keys(text: &[u8]) -> impl Iterator<Item = u32> {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.split(|byte| *byte == b'\n').filter_map(move |line| {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
        let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let line = line[digits..].strip_prefix(b"\t").filter(|_| digits > 0).unwrap_or(line);
        let mut letters = line.iter().filter(is_word).map(u8::to_ascii_lowercase).peekable();
        letters.peek()?;
        // FNV-1a.
        Some(
            letters.fold(0x811c_9dc5, |sum: u32, byte| {
                (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193)
            }),
        )
    })
}
