//! One lexer for all the languages: enough to tell code from strings, comments and patterns.
//!
//! It accepts anything. A string with holes becomes a bracket around its pieces, and every
//! opening bracket knows where it closes.

mod quoted;

use std::rc::Rc;

use seamgate_effects::UNKNOWN;

use crate::Language::{self, JavaScript, Perl, Php, Python, Ruby};
use crate::MAX_DEPTH;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or keyword, with its sigil.
    Name,
    Number,
    /// A string, with its escapes resolved.
    Text,
    /// A regular expression.
    Pattern,
    Symbol,
    /// `(`, `[` or `{`; also `"` for a string with holes and a backtick for a command.
    Open,
    Close,
    /// The end of a statement's line.
    Newline,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    /// How many tokens later its bracket closes; 0 for all but [`Kind::Open`].
    pub span: usize,
    /// The indentation of its line; for a newline, that of the next line.
    pub indent: usize,
}

impl Token {
    /// The text of a keyword, name, symbol or opening bracket; empty for data.
    pub fn code(&self) -> &str {
        match self.kind {
            Kind::Name | Kind::Symbol | Kind::Open | Kind::Newline => &self.text,
            _ => "",
        }
    }
}

/// The tokens of `code`; `None` if its strings nest deeper than [`MAX_DEPTH`].
pub fn tokens(language: Language, code: &str) -> Option<Vec<Token>> {
    let mut lexer = Lexer {
        language,
        rest: code,
        tokens: Vec::with_capacity(code.len() / 4),
        open: Vec::new(),
        indent: 0,
        holes: 0,
        too_deep: false,
        after_heredoc: None,
        patterns_resume: usize::MAX,
    };
    lexer.newline();
    lexer.code(None);
    lexer.close_to(0);
    (!lexer.too_deep).then_some(lexer.tokens)
}

struct Lexer<'a> {
    language: Language,
    rest: &'a str,
    tokens: Vec<Token>,
    /// The positions of the brackets that are still open.
    open: Vec<usize>,
    indent: usize,
    /// How many holes of strings surround this point.
    holes: usize,
    too_deep: bool,
    /// Where to go on at the end of this line, which a heredoc's body follows.
    after_heredoc: Option<&'a str>,
    /// No `/` starts a pattern while more than this is left: a search has failed already.
    patterns_resume: usize,
}

impl<'a> Lexer<'a> {
    /// Reads code to the end, or to the `}` that ends the hole whose bracket depth is `hole`.
    fn code(&mut self, hole: Option<usize>) {
        while let Some(first) = self.rest.chars().next() {
            if hole == Some(self.open.len()) && self.end_of_hole(first) {
                return;
            }
            match first {
                '\n' => self.newline(),
                '\\' if self.eat("\\\n") => {}
                _ if first.is_whitespace() => self.skip(first.len_utf8()),
                _ if self.comment() => {}
                '(' | '[' | '{' => {
                    let bracket = self.take(1);
                    self.open(bracket);
                }
                ')' | ']' | '}' => {
                    self.skip(1);
                    self.close_to(self.open.len().saturating_sub(1).max(hole.unwrap_or(0)));
                }
                '0'..='9' => {
                    let digits = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
                    self.push(Kind::Number, digits);
                }
                _ if self.quoted(first) => {}
                _ if is_name(first) || self.is_sigil(first) => self.name(first),
                _ => self.symbol(first),
            }
        }
    }

    /// Passes over the end of a hole, with Python's conversion and format, if it is here.
    fn end_of_hole(&mut self, first: char) -> bool {
        let format = self.language == Python
            && (first == ':' || first == '!' && !self.rest.starts_with("!="));
        if !format {
            return self.eat("}");
        }
        let mut depth = 1;
        self.take_while(|c| {
            depth += i64::from(c == '{') - i64::from(c == '}');
            depth > 0 && c != '\n'
        });
        self.eat("}");
        true
    }

    fn newline(&mut self) {
        self.eat("\n");
        self.rest = self.after_heredoc.take().unwrap_or(self.rest);
        let indent = self.take_while(|c| c == ' ' || c == '\t').len();
        let bracket = self.open.last().map(|&at| &*self.tokens[at].text);
        let last = self.tokens.last();
        let ends_statement = match self.language {
            Python => bracket.is_none(),
            JavaScript | Ruby => {
                let continued = last.is_some_and(|last| {
                    last.kind == Kind::Symbol && !matches!(last.code(), ";" | "++" | "--" | "|")
                });
                matches!(bracket, None | Some("{"))
                    && !continued
                    && !self.rest.starts_with(['.', '?', ':', '+'])
            }
            Perl | Php => false,
        };
        if ends_statement {
            self.tokens.pop_if(|last| last.kind == Kind::Newline);
            self.indent = indent;
            self.push(Kind::Newline, "\n");
        }
    }

    fn comment(&mut self) -> bool {
        let slashes = matches!(self.language, JavaScript | Php);
        if slashes && self.eat("/*") {
            self.rest = self.rest.split_once("*/").map_or("", |(_, after)| after);
        } else if slashes && self.rest.starts_with("//")
            || self.rest.starts_with(if self.language == JavaScript { "#!" } else { "#" })
        {
            self.take_while(|c| c != '\n');
        } else {
            return false;
        }
        true
    }

    fn is_sigil(&self, first: char) -> bool {
        match first {
            '$' => true,
            '@' => matches!(self.language, Perl | Ruby),
            '%' => self.language == Perl && self.expects_operand(),
            _ => false,
        }
    }

    fn name(&mut self, first: char) {
        let start = self.rest;
        self.skip(first.len_utf8());
        let bare = self.take_while(is_name).is_empty();
        // `$'` and `$#` are variables, and `exist?` is one name.
        let last = match self.language {
            Perl | Ruby if bare && first == '$' => {
                self.rest.starts_with(['\'', '"', '`', '#', '/'])
            }
            Ruby => self.rest.starts_with(['?', '!']) && !self.rest.starts_with("!="),
            _ => false,
        };
        self.skip(usize::from(last));
        let name = &start[..start.len() - self.rest.len()];
        if !self.prefixed_quote(name) {
            self.push(Kind::Name, name);
        }
    }

    fn symbol(&mut self, first: char) {
        let length = match self.rest.as_bytes() {
            [b'=' | b'!', b'=', b'=', ..] | [b'.', b'.', b'.', ..] => 3,
            [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'.' | b':', b'=', ..]
            | [b'=' | b'-', b'>', ..]
            | [b'=' | b'!', b'~', ..]
            | [b'?' | b'&', b'.', ..] => 2,
            [a @ (b'&' | b'|' | b':' | b'?' | b'+' | b'-' | b'*' | b'/' | b'<' | b'.'), b, ..]
                if a == b =>
            {
                2
            }
            _ => first.len_utf8(),
        };
        let symbol = self.take(length);
        self.push(Kind::Symbol, symbol);
    }

    /// Whether a value comes next, so that `/` starts a pattern and does not divide.
    fn expects_operand(&self) -> bool {
        self.tokens.last().is_none_or(|last| match last.kind {
            Kind::Open | Kind::Newline => true,
            Kind::Symbol => !matches!(last.code(), "++" | "--"),
            Kind::Name => matches!(
                last.code(),
                "return"
                    | "if"
                    | "unless"
                    | "while"
                    | "until"
                    | "when"
                    | "and"
                    | "or"
                    | "not"
                    | "in"
                    | "split"
                    | "grep"
                    | "unlink"
                    | "for"
                    | "foreach"
                    | "keys"
                    | "my"
            ),
            _ => false,
        })
    }

    fn push(&mut self, kind: Kind, text: &str) {
        self.tokens.push(Token { kind, text: text.into(), span: 0, indent: self.indent });
    }

    fn open(&mut self, bracket: &str) {
        self.open.push(self.tokens.len());
        self.push(Kind::Open, bracket);
    }

    /// Closes brackets until `depth` are left open.
    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(at) = self.open.pop()
        {
            self.tokens[at].span = self.tokens.len() - at;
            self.push(Kind::Close, "");
        }
    }

    /// Reads the code in a string's hole, up to and with its `}`.
    fn hole(&mut self) {
        if self.holes == MAX_DEPTH {
            self.too_deep = true;
            self.rest = "";
            return;
        }
        let depth = self.open.len();
        self.holes += 1;
        self.open("(");
        self.code(Some(depth + 1));
        self.close_to(depth);
        self.holes -= 1;
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn skip(&mut self, length: usize) {
        self.take(length);
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest.starts_with(text);
        self.skip(if found { text.len() } else { 0 });
        found
    }
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == UNKNOWN
}
