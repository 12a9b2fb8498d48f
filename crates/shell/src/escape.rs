//! Backslash escapes, and the quoting that undoes the need for them.

/// Whose escapes they are. They differ on octal numbers and on `\c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// `$'…'`.
    Quote,
    /// The format of `printf`.
    Format,
    /// `echo -e` and `%b`.
    Echo,
}

/// `text` with its escapes decoded, and whether a `\c` cut the output short.
pub fn decode(text: &str, style: Style) -> (String, bool) {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    let mut cut = false;
    while let [first, tail @ ..] = rest {
        rest = tail;
        let (b'\\', [letter, after @ ..]) = (first, tail) else {
            bytes.push(*first);
            continue;
        };
        rest = after;
        if let Some(at) = b"abeEfnrtv\\".iter().position(|known| known == letter) {
            bytes.push(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\"[at]);
            continue;
        }
        match letter {
            b'\'' | b'"' | b'?' if style != Style::Echo => bytes.push(*letter),
            b'c' if style == Style::Echo => {
                cut = true;
                break;
            }
            b'c' if style == Style::Quote && !after.is_empty() => {
                bytes.push(after[0] & 0x1f);
                rest = &after[1..];
            }
            b'0'..=b'7' => {
                if style != Style::Echo || *letter != b'0' {
                    rest = tail;
                }
                bytes.push(number(&mut rest, 8, 3).unwrap_or(0) as u8);
            }
            b'x' if let Some(value) = number(&mut rest, 16, 2) => bytes.push(value as u8),
            b'u' | b'U'
                if let Some(value) = number(&mut rest, 16, if *letter == b'u' { 4 } else { 8 }) =>
            {
                let decoded = char::from_u32(value).unwrap_or(seamgate_effects::UNKNOWN);
                bytes.extend(decoded.encode_utf8(&mut [0; 4]).bytes());
            }
            _ => bytes.extend([b'\\', *letter]),
        }
    }
    (String::from_utf8_lossy(&bytes).into_owned(), cut)
}

fn number(rest: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let mut value = None;
    for _ in 0..most {
        let Some(digit) = rest.first().and_then(|byte| char::from(*byte).to_digit(radix)) else {
            break;
        };
        value = Some(value.unwrap_or(0) * radix + digit);
        *rest = &rest[1..];
    }
    value
}

/// `text` as one shell word.
pub fn quote(text: &str) -> String {
    let is_plain = |c: char| !c.is_ascii() || c.is_alphanumeric() || "%+,-./:=@^_~".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// `words` as a command line.
pub fn line(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}
