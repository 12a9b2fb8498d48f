//! An agent's text, made safe to show.

use std::borrow::Cow;

/// `text` with every character that a terminal would act on, or that is invisible or changes the
/// direction of writing, spelt out as an escape. Line breaks and tabs are spelt out too.
pub fn visible(text: &str) -> Cow<'_, str> {
    // With no early exit, this looks at many bytes at a time.
    let is_plain = text.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte));
    if is_plain || !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for character in text.chars() {
        match is_hidden(character) {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}'
            | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
            | '\u{feff}' | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

/// At most about `bytes` of `text`, with `…` for the rest.
pub(crate) fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.len() > bytes {
        true => Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(bytes)])),
        false => Cow::Borrowed(text),
    }
}
