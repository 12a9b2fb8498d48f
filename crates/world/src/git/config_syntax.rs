//! The syntax of git's configuration files.

use std::iter::Peekable;
use std::str::Chars;

type Input<'a> = Peekable<Chars<'a>>;

/// The keys and values of `text` in order, or `None` if git would reject it.
///
/// Sections and names are in lower case, and a name with no value is `true`.
pub fn parse(text: &str) -> Option<Vec<(String, String)>> {
    let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
    let input = &mut text.chars().peekable();
    let mut section = String::new();
    let mut settings = Vec::new();
    while let Some(&next) = input.peek() {
        match next {
            '#' | ';' => skip_line(input),
            '[' => section = header(input)?,
            _ if next.is_ascii_whitespace() => drop(input.next()),
            _ if next.is_ascii_alphabetic() => {
                let key = [&section, ".", &word(input, &['-'])].concat();
                skip_blanks(input);
                match input.next() {
                    Some('=') => settings.push((key, value(input)?)),
                    Some('\n') | None => settings.push((key, "true".into())),
                    Some(_) => return None,
                }
            }
            _ => return None,
        }
    }
    Some(settings)
}

/// `key` as [`parse`] would give it: only a subsection keeps its case.
pub fn normal_key(key: &str) -> String {
    match (key.find('.'), key.rfind('.')) {
        (Some(first), Some(last)) => {
            let (section, name) = (&key[..first], &key[last..]);
            [&section.to_ascii_lowercase(), &key[first..last], &name.to_ascii_lowercase()].concat()
        }
        _ => key.to_ascii_lowercase(),
    }
}

fn skip_line(input: &mut Input) {
    input.find(|&next| next == '\n');
}

fn skip_blanks(input: &mut Input) {
    while input.next_if(|next| matches!(next, ' ' | '\t')).is_some() {}
}

fn word(input: &mut Input, marks: &[char]) -> String {
    std::iter::from_fn(|| input.next_if(|c| c.is_ascii_alphanumeric() || marks.contains(c)))
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

fn header(input: &mut Input) -> Option<String> {
    input.next();
    let mut section = word(input, &['-', '.']);
    skip_blanks(input);
    if input.next_if_eq(&'"').is_some() {
        section.push('.');
        loop {
            match input.next()? {
                '"' => break,
                '\n' => return None,
                '\\' => section.push(input.next()?),
                other => section.push(other),
            }
        }
    }
    input.next_if_eq(&']').map(|_| section)
}

fn value(input: &mut Input) -> Option<String> {
    let mut value = String::new();
    let mut quoted = false;
    // The length without trailing, unquoted space.
    let mut kept = 0;
    while let Some(next) = input.next().filter(|&next| next != '\n') {
        match next {
            '#' | ';' if !quoted => {
                skip_line(input);
                break;
            }
            _ if next.is_ascii_whitespace() && !quoted => {
                if !value.is_empty() {
                    value.push(next);
                }
                continue;
            }
            '"' => quoted = !quoted,
            '\\' => match input.next() {
                Some('\n') | None => {}
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some('b') => value.push('\u{8}'),
                Some(literal @ ('\\' | '"')) => value.push(literal),
                Some(_) => return None,
            },
            other => value.push(other),
        }
        kept = value.len();
    }
    value.truncate(kept);
    (!quoted).then_some(value)
}
