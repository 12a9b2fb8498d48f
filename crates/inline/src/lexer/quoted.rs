//! Strings, commands in backticks, word lists, patterns and heredocs.

use super::{Kind, Lexer, is_name};
use crate::Language::{JavaScript, Perl, Php, Python, Ruby};

/// How the text between quotes is read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// A backslash only protects the quote.
    Raw,
    /// Escapes are resolved.
    Plain,
    /// Escapes are resolved and holes are code.
    Template,
    /// A template that a shell then runs.
    Command,
    /// A list of words.
    Words,
    /// A regular expression.
    Pattern,
}

impl Lexer<'_> {
    /// Reads the literal that starts with `first`, if one does.
    pub(super) fn quoted(&mut self, first: char) -> bool {
        let style = match (first, self.language) {
            ('\'' | '"', Python | JavaScript) => Style::Plain,
            ('\'', _) => Style::Raw,
            ('"', _) | ('`', JavaScript) => Style::Template,
            ('`', Perl | Ruby | Php) => Style::Command,
            ('/', JavaScript | Perl | Ruby) => return self.pattern(),
            ('%', Ruby) => return self.percent_literal(),
            ('<', Perl | Ruby | Php) => return self.heredoc() || self.angle_brackets(),
            _ => return false,
        };
        self.delimited(style);
        true
    }

    /// Reads the literal that `prefix` introduces, such as `f"…"` or `qw(…)`, if it is one.
    pub(super) fn prefixed_quote(&mut self, prefix: &str) -> bool {
        let style = match self.language {
            Python if prefix.len() <= 2 && self.rest.starts_with(['\'', '"']) => {
                match prefix.to_ascii_lowercase().as_str() {
                    "r" | "rb" | "br" => Style::Raw,
                    "b" | "u" => Style::Plain,
                    "f" | "fr" | "rf" => Style::Template,
                    _ => return false,
                }
            }
            Perl if self.tokens.last().is_none_or(|last| !matches!(last.code(), "-" | "->")) => {
                let next = self.rest.trim_start_matches(' ');
                let style = match prefix {
                    _ if !next.starts_with(is_delimiter) => return false,
                    "q" => Style::Raw,
                    "qq" => Style::Template,
                    "qx" => Style::Command,
                    "qw" => Style::Words,
                    "m" | "qr" | "s" | "y" | "tr" => Style::Pattern,
                    _ => return false,
                };
                self.rest = next;
                style
            }
            _ => return false,
        };
        let opening = self.rest.chars().next().unwrap_or(' ');
        self.delimited(style);
        if matches!(prefix, "s" | "y" | "tr") {
            if closing(opening) == opening {
                self.body(opening, opening, false, Style::Pattern);
            } else {
                self.take_while(char::is_whitespace);
                self.delimited(Style::Pattern);
            }
        }
        if style == Style::Pattern {
            self.take_while(|c| c.is_ascii_lowercase());
        }
        true
    }

    fn percent_literal(&mut self) -> bool {
        let (style, length) = match self.rest.as_bytes() {
            [_, _, next, ..]
                if !is_delimiter(char::from(*next)) && !self.rest.starts_with("%(") =>
            {
                return false;
            }
            [_, b'w' | b'W' | b'i', ..] => (Style::Words, 2),
            [_, b'q', ..] => (Style::Raw, 2),
            [_, b'Q', ..] => (Style::Template, 2),
            [_, b'x', ..] => (Style::Command, 2),
            [_, b'r', ..] => (Style::Pattern, 2),
            [_, b'(', ..] if self.expects_operand() => (Style::Template, 1),
            _ => return false,
        };
        self.skip(length);
        self.delimited(style);
        true
    }

    fn pattern(&mut self) -> bool {
        if !self.expects_operand() || self.rest.len() > self.patterns_resume {
            return false;
        }
        let start = self.rest;
        let (mut escaped, mut class) = (false, false);
        self.skip(1);
        self.take_while(|c| {
            let plain = !escaped;
            escaped = plain && c == '\\';
            class = if class { !(plain && c == ']') } else { plain && c == '[' };
            c != '\n' && !(plain && !class && c == '/')
        });
        if !self.eat("/") {
            self.patterns_resume = self.rest.len();
            self.rest = start;
            return false;
        }
        self.take_while(|c| c.is_ascii_lowercase());
        self.push(Kind::Pattern, "");
        true
    }

    /// Perl's `<*.log>`, which is a call of `glob`, and `<FILE>`, which reads a line.
    fn angle_brackets(&mut self) -> bool {
        if self.language != Perl || !self.expects_operand() {
            return false;
        }
        let depth = self.open.len();
        self.skip(1);
        let inside = self.take_while(|c| !matches!(c, '>' | '\n' | ';'));
        self.eat(">");
        let is_handle = inside.trim_start_matches('$').chars().all(is_name);
        self.push(Kind::Name, if is_handle { "readline" } else { "glob" });
        self.open("(");
        self.push(if is_handle { Kind::Name } else { Kind::Text }, inside);
        self.close_to(depth);
        true
    }

    fn heredoc(&mut self) -> bool {
        let Some(marker) = self.rest.strip_prefix("<<") else { return false };
        let marker = marker.strip_prefix(['<', '~', '-']).unwrap_or(marker);
        let quote = usize::from(marker.starts_with(['\'', '"']));
        let marker = &marker[quote..];
        if !marker.starts_with(|c: char| c.is_ascii_uppercase()) {
            return false;
        }
        self.rest = marker;
        let name = self.take_while(is_name);
        self.skip(quote);
        let next_line = || self.rest.split_once('\n').map_or("", |(_, after)| after);
        let body = self.after_heredoc.unwrap_or_else(next_line);
        let ends = |line: &str| {
            line.trim_start().strip_prefix(name).is_some_and(|after| !after.starts_with(is_name))
        };
        let length = body.split_inclusive('\n').take_while(|line| !ends(line)).map(str::len).sum();
        let (text, after) = body.split_at(length);
        self.push(Kind::Text, text);
        self.after_heredoc = Some(after.trim_start().strip_prefix(name).unwrap_or(after));
        true
    }

    /// Reads a literal from its opening delimiter.
    fn delimited(&mut self, style: Style) {
        let Some(opening) = self.rest.chars().next() else { return };
        let triple = self.language == Python && (self.eat("'''") || self.eat("\"\"\""));
        self.skip(if triple { 0 } else { opening.len_utf8() });
        self.body(opening, closing(opening), triple, style);
    }

    fn body(&mut self, opening: char, closing: char, triple: bool, style: Style) {
        let depth = self.open.len();
        let has_holes = matches!(style, Style::Template | Style::Command);
        let one_line = matches!(self.language, Python | JavaScript) && !triple && opening != '`';
        if has_holes {
            self.open(if style == Style::Command { "`" } else { "\"" });
        }
        let mut text = String::new();
        let mut nested = 0_usize;
        while let Some(c) = self.rest.chars().next() {
            if c == '\n' && one_line {
                break;
            }
            if has_holes && self.piece(&mut text) {
                continue;
            }
            self.skip(c.len_utf8());
            match c {
                '\\' => self.escape(closing, style, &mut text),
                _ if c == closing && nested == 0 => {
                    if !triple || self.eat(if c == '"' { "\"\"" } else { "''" }) {
                        break;
                    }
                    text.push(c);
                }
                _ => {
                    nested = nested + usize::from(c == opening) - usize::from(c == closing);
                    text.push(c);
                }
            }
        }
        match style {
            Style::Pattern => self.push(Kind::Pattern, ""),
            Style::Words => {
                self.open("[");
                for word in text.split_whitespace() {
                    self.push(Kind::Text, word);
                    self.push(Kind::Symbol, ",");
                }
            }
            _ => self.push(Kind::Text, &text),
        }
        self.close_to(depth);
    }

    /// Reads a hole or a doubled brace, if one is here. `text` is what came before it.
    fn piece(&mut self, text: &mut String) -> bool {
        if self.language == Python && (self.rest.starts_with("{{") || self.rest.starts_with("}}")) {
            text.push_str(&self.take(2)[1..]);
            return true;
        }
        let opening = match (self.language, self.rest.as_bytes()) {
            (Python, [b'{', ..]) | (Php, [b'{', b'$', ..]) => Some(1),
            (JavaScript, [b'$', b'{', ..]) | (Ruby, [b'#', b'{', ..]) => Some(2),
            (Perl | Php, [b'$', b'{' | b'_' | b'a'..=b'z' | b'A'..=b'Z', ..]) => None,
            _ => return false,
        };
        self.push(Kind::Text, &std::mem::take(text));
        match opening {
            Some(length) => {
                self.skip(length);
                self.hole();
            }
            None => self.variable(),
        }
        true
    }

    /// `$name`, `${name}`, `$name[0]` or `$name{key}` in a string.
    fn variable(&mut self) {
        let depth = self.open.len();
        self.skip(1);
        let braced = self.eat("{");
        let name = self.take_while(is_name);
        self.open("(");
        self.push(Kind::Name, &format!("${name}"));
        if braced {
            self.eat("}");
        } else if self.eat("[") || self.eat("{") {
            let key = self.take_while(|c| is_name(c) || c == '\'').trim_matches('\'');
            self.open("[");
            self.push(Kind::Text, key);
            self.skip(usize::from(self.rest.starts_with([']', '}'])));
        }
        self.close_to(depth);
    }

    /// Resolves what follows a backslash.
    fn escape(&mut self, closing: char, style: Style, text: &mut String) {
        let Some(c) = self.rest.chars().next() else { return };
        let resolves = !matches!(style, Style::Raw | Style::Words | Style::Pattern);
        if resolves && c.is_digit(8) {
            return text.extend(self.code_point(8, 3));
        }
        if self.language == Python && matches!(c, '{' | '}') {
            return text.push('\\');
        }
        self.skip(c.len_utf8());
        match c {
            _ if c == closing || c == '\\' => text.push(c),
            _ if !resolves => text.extend(['\\', c]),
            'n' => text.push('\n'),
            't' => text.push('\t'),
            'r' => text.push('\r'),
            'x' => text.extend(self.code_point(16, 2)),
            'u' => text.extend(self.code_point(16, 4)),
            '\n' => {}
            _ if matches!(self.language, Python | Php) && !matches!(c, '\'' | '"' | '$') => {
                text.extend(['\\', c]);
            }
            _ => text.push(c),
        }
    }

    fn code_point(&mut self, radix: u32, most: usize) -> Option<char> {
        let length = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        char::from_u32(u32::from_str_radix(self.take(length), radix).ok()?)
    }
}

fn is_delimiter(c: char) -> bool {
    c.is_ascii_punctuation() && !matches!(c, '=' | ';' | ')' | ']' | '}' | '_' | '$' | '.')
}

fn closing(opening: char) -> char {
    match opening {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        _ => opening,
    }
}
