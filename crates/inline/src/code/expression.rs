//! Assignments, operators and comma-separated lists.

use std::rc::Rc;

use super::Reader;
use crate::Language::{JavaScript, Perl, Php, Python, Ruby};
use crate::calls;
use crate::lexer::Kind;
use crate::value::{Arguments, Shape, Test, Value};

impl Reader<'_> {
    /// An expression, or a list of several without brackets.
    pub(super) fn tuple(&mut self) -> Value {
        let first = self.expression();
        if self.peek() != "," {
            return first;
        }
        let mut items = vec![first];
        while self.eat(",") && self.kind().is_some() {
            items.push(self.expression());
        }
        Value::list(items)
    }

    pub(super) fn expression(&mut self) -> Value {
        self.nested(|reader| reader.assignment().unwrap_or_else(|| reader.operation()))
    }

    fn assignment(&mut self) -> Option<Value> {
        let declares = matches!(self.peek(), "const" | "let" | "var" | "my" | "our" | "local");
        let target = self.at + usize::from(declares && self.language != Python);
        self.token(target).filter(|token| matches!(token.kind, Kind::Name | Kind::Open))?;
        let mut sign = self.after(target);
        while self.code_at(sign) == "." && !matches!(self.language, Perl | Php) {
            sign += 2;
        }
        if declares && self.code_at(sign) == ":" {
            sign = self.find(|token| matches!(token.code(), "=" | ";" | "\n"));
        }
        let extends = match self.code_at(sign) {
            "=" | ":=" => false,
            "+=" | ".=" | "/=" => true,
            _ => return None,
        };
        let earlier = extends.then(|| self.within(target..sign, Self::operand));
        self.at = sign + 1;
        let several = matches!(self.language, Python | Ruby) && self.is_statement_start(target);
        let value = if several { self.tuple() } else { self.expression() };
        let value = match earlier {
            Some(earlier) if self.code_at(sign) == "/=" => earlier.join_path(&value),
            Some(earlier) => earlier.concat(&value),
            None => value,
        };
        self.bind(target..sign, &value);
        Some(value)
    }

    fn is_statement_start(&self, at: usize) -> bool {
        at == 0 || super::statement::ends_statement(&self.tokens[at - 1])
    }

    /// The operators that bind less tightly than `+`. A choice may give either side.
    fn operation(&mut self) -> Value {
        let mut value = self.sum();
        loop {
            let combine: fn(&mut Self, Value) -> Value = match (self.peek(), self.language) {
                ("or" | "||" | "??", _) => |reader, left| Value::any([left, reader.sum()]),
                ("and" | "&&", _) => |reader, left| match (&left.shape, reader.sum()) {
                    (Shape::Test(test), _) if test.holds => left,
                    (_, right) if matches!(&right.shape, Shape::Test(test) if !test.holds) => {
                        Value::default()
                    }
                    (_, right) => right,
                },
                ("if", Python) => |reader, left| {
                    reader.nested(Self::operation);
                    reader.eat("else");
                    Value::any([left, reader.expression()])
                },
                ("?", _) => |reader, _| {
                    let first = reader.expression();
                    reader.eat(":");
                    Value::any([first, reader.expression()])
                },
                ("as", Python) => |reader, left| {
                    reader.bind(reader.at..reader.after(reader.at), &left);
                    reader.skip();
                    left
                },
                (
                    "==" | "===" | "!=" | "!==" | "<" | ">" | "<=" | ">=" | "=~" | "!~" | "in"
                    | "is" | "not" | "eq" | "ne" | "&" | "|" | "^" | "<<" | "..",
                    _,
                ) => |reader, left| calls::compare(&left, &reader.sum()),
                _ => return value,
            };
            self.skip();
            value = combine(self, value);
            value = self.weigh(value);
        }
    }

    /// Concatenation, path joins, formatting and arithmetic, from left to right.
    pub(super) fn sum(&mut self) -> Value {
        let mut value = self.unary();
        loop {
            let combine: fn(&Value, &Value) -> Value = match (self.peek(), self.language) {
                ("+", _) | (".", Perl | Php) => Value::concat,
                ("/", Python | Ruby) => |left, right| match left.is_text() || right.is_text() {
                    true => left.join_path(right),
                    false => Value::default(),
                },
                ("%", Python | Ruby) => |left, right| calls::percent_format(left, right.items()),
                ("-" | "*" | "/" | "%" | "**" | "//", _) => {
                    |left, right| Value::unknown((left.origin | right.origin).inherited())
                }
                _ => return value,
            };
            self.skip();
            let right = self.unary();
            value = self.weigh(combine(&value, &right));
        }
    }

    fn unary(&mut self) -> Value {
        match (self.peek(), self.language) {
            ("not" | "!", _) => {
                self.skip();
                match &self.nested(Self::unary).shape {
                    Shape::Test(test) => {
                        Shape::Test(Rc::new(Test { holds: !test.holds, ..Test::clone(test) }))
                            .into()
                    }
                    _ => Value::default(),
                }
            }
            ("-" | "~", _) => {
                self.skip();
                self.nested(Self::unary);
                Value::default()
            }
            ("await" | "async" | "\\", _)
            | ("with" | "while" | "assert" | "raise", Python)
            | ("new" | "void", JavaScript | Php)
            | ("@", Php)
            | ("my", Perl) => {
                self.skip();
                self.nested(Self::unary)
            }
            _ => self.operand(),
        }
    }

    /// Reads a bracket's contents. `is_call` tells Python's `f(a=1)` from `(a := 1)`.
    pub(super) fn items(&mut self, is_call: bool) -> Arguments {
        let mut items = Arguments::default();
        if let Some(element) = self.comprehension() {
            return Arguments::of([if is_call { Value::list([element]) } else { element }]);
        }
        while self.kind().is_some() {
            let start = self.at;
            self.item(is_call, &mut items);
            while self.kind().is_some() && !self.eat(",") {
                self.statement();
            }
            self.at = self.at.max(start + 1);
        }
        items
    }

    pub(super) fn item(&mut self, is_call: bool, items: &mut Arguments) {
        while self.eat("\n") {}
        let has_key = match self.code_at(self.at + 1) {
            "=" => is_call && self.language == Python,
            "=>" => self.language != JavaScript,
            code => code == ":",
        };
        match self.token(self.at) {
            None => {}
            Some(token) if has_key && token.span == 0 && token.code() != "lambda" => {
                let key = token.text.clone();
                self.at += 2;
                items.named.push((key, self.expression()));
            }
            Some(token) => {
                let is_array = self.language == Perl && token.code() != "\\";
                let spread = self.eat("*") || self.eat("**") || self.eat("...") || is_array;
                let value = self.expression();
                match &value.shape {
                    Shape::List(values) if spread => items.positional.extend_from_slice(values),
                    _ => items.positional.push(value),
                }
            }
        }
    }

    /// The element of `x for x in …`, if the bracket holds that. Its clauses are read first.
    fn comprehension(&mut self) -> Option<Value> {
        if self.language != Python {
            return None;
        }
        let head = self.at..self.find(|token| token.code() == "for");
        if head.end >= self.end {
            return None;
        }
        self.at = head.end;
        let element = self.branch(
            |_| true,
            |reader| {
                while reader.kind().is_some() {
                    if reader.eat("for") {
                        reader.for_clause();
                    } else if !reader.eat("if") {
                        reader.statement();
                    } else if let Shape::Test(test) = &reader.operation().shape
                        && test.holds
                    {
                        reader.set(&test.variable, test.narrowed.clone());
                    }
                }
                reader.within(head, |reader| reader.items(false).at(0))
            },
        );
        Some(element)
    }
}
