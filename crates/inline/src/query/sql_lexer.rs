//! Splits SQL into statements and tokens.

/// How a server reads quotes and comments. The same text can hide a statement from one reading
/// and not from the other, so both are made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// PostgreSQL and SQLite: dollar quotes, and a backslash is an ordinary character.
    Standard,
    /// MySQL: backslash escapes, `#` comments, and `/*! … */` is code.
    MySql,
}

/// What a token is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, number or bare name.
    Word,
    /// A name in double quotes or backticks.
    Quoted,
    /// Text in single quotes or dollar quotes.
    Text,
    /// Any other character.
    Symbol,
    /// A line for the client itself, such as `.shell ls` or `\dt`.
    Command,
}

/// A piece of a statement.
#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    /// What it is.
    pub kind: Kind,
    /// Without its quotes.
    pub text: &'a str,
}

impl Token<'_> {
    /// Whether it is one of the space-separated keywords or symbols.
    pub fn is(&self, words: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol)
            && words.split(' ').any(|word| word.eq_ignore_ascii_case(self.text))
    }
}

/// The tokens of `text`, and whether every quote was closed.
pub fn tokens(text: &str, reading: Reading) -> (Vec<Token<'_>>, bool) {
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = text.trim_start();
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | seamgate_effects::UNKNOWN);
    while let Some(first) = rest.chars().next() {
        let line = || rest.split_once('\n').unwrap_or((rest, ""));
        let last = tokens.last();
        let starts_statement = last.is_none_or(|last| last.is(";") || last.kind == Kind::Command);
        let (kind, (text, after)) = match first {
            '-' if rest.starts_with("--") => (None, line()),
            '#' if reading == Reading::MySql => (None, line()),
            '/' if rest.starts_with("/*!") && reading == Reading::MySql => {
                (None, ("", rest[3..].trim_start_matches(|c: char| c.is_ascii_digit())))
            }
            '/' if rest.starts_with("/*") => (None, rest[2..].split_once("*/").unwrap_or_default()),
            '.' if starts_statement => (Some(Kind::Command), line()),
            '\\' if starts_statement => (Some(Kind::Command), line()),
            // `\g` ends a statement.
            '\\' => (Some(Kind::Symbol), (";", rest[1..].trim_start_matches(['g', 'G']))),
            '\'' | '"' | '`' => {
                let escapes = reading == Reading::MySql || last.is_some_and(|last| last.is("e"));
                let Some(parts) = quoted(&rest[1..], first, escapes) else {
                    return (tokens, false);
                };
                (Some(if first == '\'' { Kind::Text } else { Kind::Quoted }), parts)
            }
            '$' if reading == Reading::Standard
                && let Some(after) = rest[1..].trim_start_matches(is_word).strip_prefix('$') =>
            {
                let tag = &rest[..rest.len() - after.len()];
                let Some(parts) = after.split_once(tag) else { return (tokens, false) };
                (Some(Kind::Text), parts)
            }
            _ if is_word(first) => {
                (Some(Kind::Word), rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len())))
            }
            _ => (Some(Kind::Symbol), rest.split_at(first.len_utf8())),
        };
        tokens.extend(kind.map(|kind| Token { kind, text }));
        rest = after.trim_start();
    }
    (tokens, true)
}

/// The text up to the closing `quote`, and what follows it.
fn quoted(text: &str, quote: char, escapes: bool) -> Option<(&str, &str)> {
    let mut characters = text.char_indices().peekable();
    while let Some((at, c)) = characters.next() {
        if c == '\\' && escapes {
            characters.next();
        } else if c == quote && characters.next_if(|(_, next)| *next == quote).is_none() {
            return Some((&text[..at], &text[at + 1..]));
        }
    }
    None
}
