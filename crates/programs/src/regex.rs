//! Searches as grep and sed write them, in `regex-lite` syntax.

use regex_lite::Regex;
use seamgate_effects::is_known;

use crate::text::split_class;

/// A longer search counts as matching anything.
const MAX_SEARCH_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Fixed,
    Basic,
    Extended,
    Perl,
}

/// `None` if the search cannot be told, or has no equal in `regex-lite`.
pub fn compile(search: &str, syntax: Syntax, ignore_case: bool) -> Option<Regex> {
    if !is_known(search) || search.len() > MAX_SEARCH_BYTES {
        return None;
    }
    let translated = match syntax {
        Syntax::Fixed => regex_lite::escape(search),
        Syntax::Perl => search.to_owned(),
        Syntax::Basic | Syntax::Extended => from_posix(search, syntax == Syntax::Basic)?,
    };
    Regex::new(&format!("{}{translated}", if ignore_case { "(?i)" } else { "" })).ok()
}

fn from_posix(search: &str, basic: bool) -> Option<String> {
    let is_swapped = |c: char| basic && "(){}|+?".contains(c);
    let (mut out, mut chars) = (String::new(), search.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next()? {
                c if is_swapped(c) => out.push(c),
                '<' | '>' => out.push_str(r"\b"),
                c if "wWsSbBnt".contains(c) => out.extend(['\\', c]),
                c if c.is_alphanumeric() || "`'".contains(c) => return None,
                c => out.push_str(&regex_lite::escape(&c.to_string())),
            },
            '[' => {
                let (class, rest) = split_class(chars.as_str())?;
                out.push_str(&format!("[{}]", class.replace('\\', r"\\")));
                chars = rest.chars();
            }
            c if is_swapped(c) || (c == '*' && out.is_empty()) => out.extend(['\\', c]),
            c => out.push(c),
        }
    }
    Some(out)
}
