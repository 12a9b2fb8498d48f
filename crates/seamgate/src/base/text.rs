//! An agent's text, made safe to show.

use std::borrow::Cow;

use serde_json::Value;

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
pub fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.len() > bytes {
        true => Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(bytes)])),
        false => Cow::Borrowed(text),
    }
}

/// A call's arguments in a few words.
pub fn gist(args: &Value) -> String {
    const WIDTH: usize = 100;
    let main =
        ["command", "file_path", "url"].iter().map(|name| &args[*name]).find(|own| !own.is_null());
    let main = main.unwrap_or(args);
    let text = match main.as_str().or(main["excerpt"].as_str()) {
        Some(text) => text.to_owned(),
        None if main.is_null() => String::new(),
        None => main.to_string(),
    };
    match text.char_indices().nth(WIDTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// `text` in quotes, as YAML on one line.
pub fn yaml_text(text: &str) -> String {
    match text.contains(is_hidden) {
        true => yaml_value(&text.into()),
        false => format!("'{}'", text.replace('\'', "''")),
    }
}

/// `value` as YAML on one line, with nothing hidden in it.
pub fn yaml_value(value: &Value) -> String {
    let escaped = |own: char| match is_hidden(own) {
        true => format!("\\U{:08x}", u32::from(own)),
        false => own.to_string(),
    };
    value.to_string().chars().map(escaped).collect()
}
