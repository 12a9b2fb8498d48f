//! Statements and blocks.

use std::ops::Range;

use super::Reader;
use crate::Language::{JavaScript, Perl, Php, Python, Ruby};
use crate::lexer::{Kind, Token};
use crate::value::{Shape, Value};

pub(super) fn ends_statement(token: &Token) -> bool {
    matches!(token.code(), ";" | "\n")
}

impl Reader<'_> {
    pub(super) fn statements(&mut self) {
        while self.kind().is_some() {
            self.statement();
        }
    }

    /// Reads one statement, or at least one token.
    pub(super) fn statement(&mut self) {
        let start = self.at;
        let read: fn(&mut Self) = match (self.peek(), self.language) {
            (";" | "\n" | ",", _) => return self.skip(),
            ("{", JavaScript | Perl | Php) => return self.inside(Self::statements),
            ("import", Python) => |reader| reader.import_names(None),
            ("import", JavaScript) if self.code_at(start + 1) != "(" => Self::import_module,
            ("from", Python) => Self::import_from,
            ("include", Ruby) => Self::include_module,
            ("use", Perl) | ("class", Python) => |reader| {
                reader.until(|token| ends_statement(token) || token.code() == ":");
            },
            ("def", Python) => |reader| drop(reader.define()),
            ("for" | "foreach", _) => Self::for_clause,
            ("if" | "elif" | "elsif" | "elseif", Python | JavaScript | Php) => Self::if_statement,
            ("else" | "except" | "case", Python) | ("else", JavaScript | Php) => |reader| {
                let body = reader.block();
                reader.branch(|_| false, |reader| reader.within(body, Self::statements));
            },
            ("return" | "yield", _) => |reader| {
                let value = reader.tuple();
                reader.returned.push(value);
            },
            _ => {
                self.simple_statement();
                if self.at == start {
                    self.skip();
                }
                return;
            }
        };
        self.skip();
        read(self);
    }

    fn simple_statement(&mut self) {
        let starts_statement = self.at == 0 || ends_statement(&self.tokens[self.at - 1]);
        if self.language == Perl && (starts_statement || self.tokens[self.at - 1].code() == "{") {
            // In `unlink for @files` the loop comes last, and must be read first.
            let keyword = self.find(|token| matches!(token.code(), ";" | "for" | "foreach"));
            if self.code_at(keyword).starts_with("for") {
                let element = self.within(keyword + 1..self.end, Self::tuple).element();
                self.set(&"$_".into(), element);
            }
        }
        if matches!(self.language, Python | Ruby) && self.assign_several() {
            return;
        }
        self.expression();
    }

    /// Reads `a, b = …` or `a: T = …`, if that is what comes.
    fn assign_several(&mut self) -> bool {
        let is_keyword = matches!(self.peek(), "try" | "finally");
        if is_keyword || !matches!(self.code_at(self.at + 1), "," | ":") {
            return false;
        }
        let sign = self.find(|token| ends_statement(token) || token.code() == "=");
        if self.code_at(sign) != "=" {
            return false;
        }
        let targets = self.at..sign;
        self.at = sign + 1;
        let value = self.tuple();
        self.bind(targets, &value);
        true
    }

    /// Reads what follows `for`, and leaves the body to be read next.
    pub(super) fn for_clause(&mut self) {
        self.eat("await");
        match self.language {
            Python | Ruby => self.loop_variables(),
            JavaScript if self.peek() == "(" => self.inside(Self::loop_variables),
            Php if self.peek() == "(" => self.inside(|reader| {
                let element = reader.sum().element();
                if reader.eat("as") {
                    let arrow = reader.find(|token| token.code() == "=>");
                    let start = if arrow < reader.end { arrow + 1 } else { reader.at };
                    reader.bind(start..reader.end, &element);
                }
                reader.statements();
            }),
            Perl => {
                self.eat("my");
                let named = self.peek().starts_with('$') && self.code_at(self.at + 1) == "(";
                let name = if named { self.take(Kind::Name) } else { None };
                let element = self.operand().element();
                self.set(&name.unwrap_or("$_".into()), element);
            }
            JavaScript | Php => {}
        }
    }

    fn loop_variables(&mut self) {
        let keyword = self.find(|t| ends_statement(t) || matches!(t.code(), "in" | "of"));
        if matches!(self.code_at(keyword), "in" | "of") {
            let targets = self.at..keyword;
            self.at = keyword + 1;
            let mut sources = vec![self.sum()];
            while self.eat(",") {
                sources.push(self.sum());
            }
            let source = if sources.len() > 1 { Value::list(sources) } else { sources.remove(0) };
            self.bind(targets, &source.element());
        }
        if self.language == JavaScript {
            self.statements();
        }
    }

    fn if_statement(&mut self) {
        let bracketed = self.language != Python && self.peek() == "(";
        let condition = if bracketed { self.inside(Self::tuple) } else { self.expression() };
        let body = self.block();
        let first = body.clone().map(|at| self.code_at(at)).find(|code| *code != "\n");
        let leaves = matches!(first, Some("continue" | "return"));
        let test = match &condition.shape {
            Shape::Test(test) => Some(test),
            _ => None,
        };
        let inside = test.filter(|test| test.holds);
        self.branch(
            |name| inside.is_some_and(|test| *test.variable == *name),
            |reader| {
                if let Some(test) = inside {
                    reader.set(&test.variable, test.narrowed.clone());
                }
                reader.within(body, Self::statements);
            },
        );
        if let Some(test) = test.filter(|test| !test.holds && leaves) {
            self.set(&test.variable, test.narrowed.clone());
        }
    }

    /// Passes over the body of a compound statement, and gives its range.
    pub(super) fn block(&mut self) -> Range<usize> {
        if self.language != Python {
            self.eat("\n");
            return match self.peek() {
                "{" => self.bracket(),
                "if" => self.at..self.at,
                _ => self.until(|token| ends_statement(token) || token.code() == "else"),
            };
        }
        let indent = self.token(self.at).map_or(0, |token| token.indent);
        self.until(|token| matches!(token.code(), ":" | "\n"));
        self.eat(":");
        self.until(|token| token.kind == Kind::Newline && token.indent <= indent)
    }
}
