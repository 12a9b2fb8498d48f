//! Literals and names, with the members, indexes and calls that follow them.

use std::rc::Rc;

use super::Reader;
use crate::Language::{JavaScript, Perl, Php, Python, Ruby};
use crate::calls;
use crate::lexer::Kind;
use crate::value::{Arguments, Shape, Value};

impl Reader<'_> {
    pub(super) fn operand(&mut self) -> Value {
        if let Some(function) = self.function_literal() {
            return function;
        }
        let mut variable = None;
        let mut value = match self.kind() {
            Some(Kind::Name) if !self.is_keyword() => {
                let name = self.take(Kind::Name).unwrap_or_default();
                let value = self.lookup(&name);
                variable = Some(name);
                self.call_without_brackets(value)
            }
            Some(Kind::Text) => {
                let mut text = String::new();
                while let Some(piece) = self.take(Kind::Text) {
                    text.push_str(&piece);
                }
                Value::text(&text)
            }
            Some(Kind::Number) => Shape::Number(self.take(Kind::Number).unwrap_or_default()).into(),
            Some(Kind::Pattern) => {
                self.skip();
                Value::default()
            }
            Some(Kind::Open) => self.bracketed(),
            _ => return Value::default(),
        };
        loop {
            if let Some(test) = variable.as_ref().and_then(|name| self.suffix_test(name)) {
                return test;
            }
            // `entry.name.endswith(…)` still tests `entry`.
            let is_name = value.is_text() && matches!(self.code_at(self.at + 1), "name" | "path");
            let Some(next) = self.suffix(&value, variable.clone()) else { return value };
            variable = variable.filter(|_| is_name);
            value = self.weigh(next);
        }
    }

    /// Reads `.suffix == ".txt"` or `.suffix in (…)` after `variable`, if that is what comes.
    fn suffix_test(&mut self, variable: &Rc<str>) -> Option<Value> {
        let next = [0, 1, 2].map(|ahead| self.code_at(self.at + ahead));
        if !matches!(next, [".", "suffix", "==" | "in"]) {
            return None;
        }
        self.at += 3;
        let endings = self.nested(Self::sum);
        Some(self.ends_with(variable, &endings).unwrap_or_default())
    }

    /// Whether the next name belongs to the statement around an expression.
    fn is_keyword(&self) -> bool {
        match self.peek() {
            "if" | "else" | "for" | "in" | "as" | "or" | "and" | "return" => true,
            "do" | "end" | "unless" | "while" | "until" | "then" | "foreach" => {
                matches!(self.language, Perl | Ruby)
            }
            _ => false,
        }
    }

    fn bracketed(&mut self) -> Value {
        match self.peek() {
            "\"" => self.inside(Self::template),
            "`" => {
                let command = self.inside(Self::template);
                self.perform(calls::LibraryFunction::System, &Arguments::of([command]))
            }
            "{" if matches!(self.language, Perl | Ruby) && !self.holds_keys() => {
                self.inside(Self::statements);
                Value::default()
            }
            bracket => {
                let is_round = bracket == "(";
                let ends_in_comma = self.code_at(self.after(self.at).saturating_sub(2)) == ",";
                let (is_generator, items) = self.inside(|reader| {
                    (reader.find(|token| token.code() == "for") < reader.end, reader.items(false))
                });
                let is_list = is_generator || ends_in_comma || self.language == Perl;
                match &items.positional[..] {
                    _ if !items.named.is_empty() => {
                        Value::from(Shape::Map(items.named.clone().into())).with(items.origin())
                    }
                    [only] if is_round && !is_list => only.clone(),
                    _ => Value::list(items.positional),
                }
            }
        }
    }

    fn holds_keys(&self) -> bool {
        matches!(self.code_at(self.at + 2), ":" | "=>")
    }

    /// Joins the pieces of a string with holes.
    fn template(&mut self) -> Value {
        let mut text = Value::text("");
        while self.kind().is_some() {
            let piece = match self.take(Kind::Text) {
                Some(piece) => Value::text(&piece),
                None => self.inside(|reader| reader.items(false).at(0)),
            };
            text = self.weigh(text.combine(&piece, |a, b| [a, b].concat()));
        }
        text
    }

    /// Applies the member, index or call that comes next. `variable` is the name of `value`.
    fn suffix(&mut self, value: &Value, variable: Option<Rc<str>>) -> Option<Value> {
        match (self.peek(), self.language) {
            (".", Python | JavaScript | Ruby) | ("?." | "&." | "::", _) | ("->", Perl | Php) => {
                self.skip();
                Some(match self.take(Kind::Name) {
                    Some(name) => self.member_or_method(value, &name, variable.as_ref()),
                    None => value.clone(),
                })
            }
            ("(", _) => {
                let arguments = self.inside(|reader| reader.items(true));
                Some(self.call(value, &arguments))
            }
            ("[", _) => Some(self.inside(|reader| reader.index(value))),
            ("{", Perl) if variable.is_some_and(|name| name.starts_with('$')) => {
                Some(self.inside(|reader| reader.index(value)))
            }
            ("\"", JavaScript) if matches!(&value.shape, Shape::Name(name) if name.ends_with('$')) =>
            {
                let command = self.inside(Self::template);
                Some(self.perform(calls::LibraryFunction::System, &Arguments::of([command])))
            }
            // Adjacent strings are one.
            (code, Python)
                if value.is_text() && (code == "\"" || self.kind() == Some(Kind::Text)) =>
            {
                let next = self.take(Kind::Text).map(|text| Value::text(&text));
                Some(value.concat(&next.unwrap_or_else(|| self.inside(Self::template))))
            }
            _ => None,
        }
    }

    fn member_or_method(&mut self, owner: &Value, name: &str, variable: Option<&Rc<str>>) -> Value {
        if matches!(&owner.shape, Shape::Name(full) if !calls::is_environment(full)) {
            let member = self.member(owner, name);
            let is_known = match &member.shape {
                Shape::Name(full) => calls::function(self.language, full).is_some(),
                _ => true,
            };
            if is_known || self.peek() != "(" {
                return self.call_without_brackets(member);
            }
        }
        let arguments = if self.peek() == "(" {
            self.inside(|reader| reader.items(true))
        } else if self.language == Ruby {
            self.bare_arguments()
        } else {
            return self.member(owner, name);
        };
        let result = match owner.entry(name).cloned().or_else(|| self.own_method(owner, name)) {
            Some(function) => self.call(&function, &arguments),
            None => self.method(owner, name, variable, &arguments),
        };
        self.block_parameters(&if owner.is_list() { owner.element() } else { result.clone() });
        result
    }

    /// Perl and Ruby call a function just by naming it, and so does PHP's `echo`.
    fn call_without_brackets(&mut self, value: Value) -> Value {
        let Shape::Name(name) = &value.shape else { return value };
        let calls = matches!(self.language, Perl | Ruby) || matches!(&**name, "echo" | "print");
        // `URI` is a function, and also the module in `URI.open`.
        let is_module = name.starts_with(char::is_uppercase) && !name.contains('.');
        if !calls
            || is_module
            || self.peek() == "("
            || calls::function(self.language, name).is_none()
        {
            return value;
        }
        let mut arguments = self.bare_arguments();
        if self.language == Perl && arguments.positional.is_empty() && &**name == "unlink" {
            arguments.positional.push(self.lookup("$_"));
        }
        self.call(&value, &arguments)
    }

    fn bare_arguments(&mut self) -> Arguments {
        let mut arguments = Arguments::default();
        let has_some = match self.kind() {
            Some(Kind::Name) => !self.is_keyword(),
            Some(Kind::Open) => self.peek() != "{",
            kind => matches!(kind, Some(Kind::Text | Kind::Number | Kind::Pattern)),
        };
        if has_some {
            // `unlink $file or die` ends its arguments at `or`.
            let range = self.at..self.find(|token| {
                matches!(token.code(), ";" | "\n" | "or" | "and" | "if" | "for" | "do")
            });
            self.at = self.within(range, |reader| {
                reader.item(true, &mut arguments);
                while reader.eat(",") {
                    reader.item(true, &mut arguments);
                }
                reader.at
            });
        }
        arguments
    }

    /// Gives `value` to the parameters of the Ruby block that comes next, if one does.
    pub(super) fn block_parameters(&mut self, value: &Value) {
        if self.language != Ruby || !matches!(self.peek(), "{" | "do") {
            return;
        }
        let bind = |reader: &mut Self| {
            reader.set(&"_1".into(), value.clone());
            if reader.eat("|") {
                let parameters = reader.until(|token| token.code() == "|");
                reader.bind(parameters, value);
                reader.skip();
            }
        };
        if self.eat("do") {
            bind(self);
        } else {
            self.inside(|reader| {
                bind(reader);
                reader.statements();
            });
        }
    }

    /// Reads the contents of `owner[…]`.
    fn index(&mut self, owner: &Value) -> Value {
        let is_bare_word = self.language == Perl && self.kind() == Some(Kind::Name);
        let key = match self.peek() {
            word if is_bare_word && !word.starts_with('$') => Value::text(word),
            _ => self.expression(),
        };
        let is_slice = self.peek() == ":";
        self.statements();
        let position = key.as_text().parse::<usize>().ok();
        match (&owner.shape, position) {
            (Shape::Name(name), _) if &**name == "Dir" => {
                self.perform(calls::LibraryFunction::Glob, &Arguments::of([key]))
            }
            (Shape::List(_), _) if is_slice => calls::slice(owner, position.unwrap_or(0)),
            (Shape::Name(_) | Shape::Map(_), None) if key.is_text() => {
                key.map(|key| self.member(owner, key.as_text()))
            }
            (_, Some(position)) if !is_slice => owner.item(position),
            (Shape::List(_), _) => owner.element(),
            _ => Value::unknown(owner.origin.inherited()),
        }
    }
}
