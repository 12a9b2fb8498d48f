//! Bounds how deep a file's syntax tree can be, before a recursive parser meets it.
//!
//! A tree is no deeper than the tokens that are open at one place: those since the last separator,
//! in each bracket that has not closed. That needs only a rough lexer.

use super::SyntaxError;
use crate::model::Language;

const MAX_BRACKETS: usize = 2_000;
const MAX_OPEN_TOKENS: usize = 250_000;
/// What one token may cost a parser and its visitor, in an unoptimised build.
const STACK_PER_TOKEN: usize = 4 << 10;
/// A bracket takes a parser through all its levels of precedence.
const TOKENS_PER_BRACKET: usize = 8;
/// For what the count passes over, such as indented blocks.
const SPARE_STACK: usize = 48 << 20;

/// Enough stack to parse and lower `source`.
pub(super) fn stack_needed(source: &[u8], language: Language) -> Result<usize, SyntaxError> {
    let mut lexer = Lexer { source, at: 0, open: 0, peak: 0, lasting: 0, brackets: Vec::new() };
    let python = language == Language::Python;
    let mut after_operand = false;
    while let Some(&byte) = source.get(lexer.at) {
        let start = lexer.at;
        lexer.at += 1;
        match byte {
            b'\n' | b'\r' if python && lexer.brackets.is_empty() => lexer.separate(),
            b' ' | b'\t' | b'\n' | b'\r' => {}
            b'#' if python => lexer.skip_line(),
            b'/' if !python && lexer.takes(b"/") => lexer.skip_line(),
            b'/' if !python && lexer.takes(b"*") => lexer.skip_past(b"*/"),
            _ => {
                after_operand = lexer.token(byte, python, after_operand);
                lexer.peak = lexer.peak.max(lexer.open);
                if lexer.brackets.len() > MAX_BRACKETS
                    || lexer.peak + lexer.lasting > MAX_OPEN_TOKENS
                {
                    let message = format!(
                        "it nests over {MAX_BRACKETS} brackets or {MAX_OPEN_TOKENS} tokens deep"
                    );
                    return Err(SyntaxError { offset: start, message });
                }
            }
        }
    }
    Ok(SPARE_STACK + (lexer.peak + lexer.lasting) * STACK_PER_TOKEN)
}

struct Lexer<'s> {
    source: &'s [u8],
    at: usize,
    open: usize,
    peak: usize,
    /// Tokens that nest across separators: `else`, `lambda`, `yield`, and the `<` of types and elements.
    lasting: usize,
    /// For each open bracket, the tokens open before it, and whether it is a template's `${`.
    brackets: Vec<(usize, bool)>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl Lexer<'_> {
    /// Reads the token that starts with `byte`, and says whether it ends an operand.
    fn token(&mut self, byte: u8, python: bool, after_operand: bool) -> bool {
        let start = self.at - 1;
        self.open += 1;
        match byte {
            b',' | b';' => self.separate(),
            b'(' | b'[' | b'{' => self.open_bracket(false),
            b')' | b']' | b'}' => {
                let (open, in_template) = self.brackets.pop().unwrap_or((self.open, false));
                self.open = open;
                return if in_template { self.template() } else { true };
            }
            b'"' | b'\'' => {
                self.string(byte, python);
                return true;
            }
            b'`' if !python => return self.template(),
            b'/' if !python && !after_operand && !self.source[..start].ends_with(b"<") => {
                self.regular_expression();
                return true;
            }
            b'<' if !python => self.lasting += 1,
            b'\\' => _ = self.takes(b"\r\n") || self.takes(b"\n") || self.takes(b"\r"),
            _ if is_word(byte) => {
                self.at += self.rest().iter().take_while(|&&own| is_word(own)).count();
                let word = &self.source[start..self.at];
                self.lasting += usize::from(match word {
                    b"lambda" | b"yield" => python,
                    _ => !python && word == b"else",
                });
                return !matches!(word, b"return" | b"typeof" | b"case" | b"else" | b"in" | b"of");
            }
            _ => {}
        }
        false
    }

    fn rest(&self) -> &[u8] {
        self.source.get(self.at..).unwrap_or_default()
    }

    fn takes(&mut self, text: &[u8]) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn separate(&mut self) {
        self.open = self.brackets.last().map_or(0, |(open, _)| open + TOKENS_PER_BRACKET);
    }

    fn open_bracket(&mut self, in_template: bool) {
        self.brackets.push((self.open, in_template));
        self.open += TOKENS_PER_BRACKET;
    }

    fn skip_line(&mut self) {
        self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
    }

    fn skip_past(&mut self, end: &[u8]) {
        self.at +=
            memchr::memmem::find(self.rest(), end).map_or(self.rest().len(), |at| at + end.len());
    }

    /// Moves past the next `one` or `other` that is not escaped, and returns it.
    fn next_of(&mut self, one: u8, other: u8) -> Option<u8> {
        while let Some(distance) = memchr::memchr3(one, other, b'\\', self.rest()) {
            let found = self.source[self.at + distance];
            self.at += distance + 1;
            if found != b'\\' {
                return Some(found);
            }
            self.at += usize::from(!self.takes(b"\r\n"));
        }
        self.at = self.source.len();
        None
    }

    fn string(&mut self, quote: u8, python: bool) {
        let start = self.at - 1;
        if python && self.takes(&[quote; 2]) {
            while self.next_of(quote, quote).is_some() && !self.takes(&[quote; 2]) {}
        } else {
            self.next_of(quote, b'\n');
        }
        let prefix = self.source[..start].iter().rev().take(2).take_while(|&&own| is_word(own));
        if python && prefix.into_iter().any(|own| b"fFtT".contains(own)) {
            // Any of a formatted string may be code.
            let weigh = |own: &u8| match own {
                b'(' | b'[' | b'{' => TOKENS_PER_BRACKET,
                _ => usize::from(!is_word(*own)),
            };
            let inside: usize = self.source[start..self.at].iter().map(weigh).sum();
            self.peak = self.peak.max(self.open + inside);
        }
    }

    /// Reads up to a template's end, which makes an operand, or to its next `${`.
    fn template(&mut self) -> bool {
        while self.next_of(b'`', b'$') == Some(b'$') {
            if self.takes(b"{") {
                self.open_bracket(true);
                return false;
            }
        }
        true
    }

    fn regular_expression(&mut self) {
        let mut in_class = false;
        while let Some(&byte) = self.source.get(self.at) {
            self.at += 1;
            match byte {
                b'\\' => self.at += 1,
                b'[' | b']' => in_class = byte == b'[',
                b'/' if !in_class => return,
                b'\n' => return,
                _ => {}
            }
        }
    }
}
