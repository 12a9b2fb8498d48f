//! The code's own functions, and calls of any kind.

use std::ops::Range;
use std::rc::Rc;

use super::Reader;
use super::statement::ends_statement;
use crate::Language::{JavaScript, Perl, Php, Python};
use crate::calls;
use crate::lexer::Kind;
use crate::value::{Arguments, Shape, Value};

#[derive(Debug, Clone)]
pub struct Function {
    parameters: Range<usize>,
    body: Range<usize>,
    /// Whether the body is one expression, which is also the result.
    is_expression: bool,
    called: bool,
    running: bool,
}

impl Reader<'_> {
    /// Reads a lambda, an arrow function or a definition in braces, if one is here.
    pub(super) fn function_literal(&mut self) -> Option<Value> {
        let parameters = match (self.peek(), self.language) {
            ("function", JavaScript | Php) | ("sub", Perl) => {
                self.skip();
                return Some(self.define());
            }
            ("lambda", Python) => {
                self.skip();
                self.until(|token| token.code() == ":")
            }
            (code, JavaScript) if self.code_at(self.after(self.at)) == "=>" => match code {
                "(" => self.bracket(),
                _ => self.until(|token| token.code() == "=>"),
            },
            _ => return None,
        };
        self.skip();
        let is_expression = self.language == Python || self.peek() != "{";
        let body = match is_expression {
            true => self.until(|token| ends_statement(token) || token.code() == ","),
            false => self.bracket(),
        };
        Some(self.add_function(parameters, body, is_expression))
    }

    /// Reads what follows `def`, `function` or `sub`.
    pub(super) fn define(&mut self) -> Value {
        self.eat("*");
        let name = self.take(Kind::Name);
        let parameters = if self.peek() == "(" { self.bracket() } else { 0..0 };
        if self.language != Python {
            self.until(|token| matches!(token.code(), "{" | ";"));
        }
        let body = self.block();
        let function = self.add_function(parameters, body, false);
        if let Some(name) = name {
            self.set(&name, function.clone());
        }
        function
    }

    fn add_function(
        &mut self,
        parameters: Range<usize>,
        body: Range<usize>,
        is_expression: bool,
    ) -> Value {
        let function = Function { parameters, body, is_expression, called: false, running: false };
        self.functions.push(function);
        Shape::Function(self.functions.len() - 1).into()
    }

    /// The code's own Python method of this name, if `owner` could have it.
    pub(super) fn own_method(&self, owner: &Value, name: &str) -> Option<Value> {
        let value = self.variables.get(name)?;
        let Shape::Function(index) = value.shape else { return None };
        let first = self.tokens.get(self.functions[index].parameters.start)?;
        let is_object = matches!(&owner.shape, Shape::Name(name) if &**name == "self")
            || owner.shape == Shape::Unknown;
        (is_object && first.code() == "self").then(|| value.clone())
    }

    pub fn call(&mut self, callee: &Value, arguments: &Arguments) -> Value {
        let result = callee.map(|callee| match &callee.shape {
            Shape::Function(index) => self.call_own(*index, arguments),
            Shape::Name(name) if let Some(call) = calls::function(self.language, name) => {
                self.nested(|reader| reader.perform(call, arguments))
            }
            _ => self.call_unknown(callee, arguments),
        });
        let origin = result.origin;
        self.block_parameters(&if result.is_list() { result.element() } else { result.clone() });
        result.with(origin)
    }

    /// A call of which nothing is known but that it may call back.
    pub fn call_unknown(&mut self, owner: &Value, arguments: &Arguments) -> Value {
        let result = Value::unknown((owner.origin | arguments.origin()).inherited());
        self.note_reads(arguments.all().chain([owner]));
        self.call_back(arguments, &result);
        result
    }

    /// Calls the code's own functions among `arguments` with `value`.
    pub fn call_back(&mut self, arguments: &Arguments, value: &Value) {
        for argument in arguments.all() {
            if let Shape::Function(index) = argument.shape {
                self.call_own(index, &Arguments::of([value.clone(), value.clone()]));
            }
        }
    }

    fn call_own(&mut self, index: usize, arguments: &Arguments) -> Value {
        let function = self.functions[index].clone();
        if function.running {
            return Value::default();
        }
        self.functions[index] = Function { called: true, running: true, ..function.clone() };
        let outer = std::mem::take(&mut self.returned);
        // Python assigns to new local names, and the others to the names outside.
        let all_local = self.language == Python;
        let parameters: Vec<Rc<str>> =
            self.tokens[function.parameters.clone()].iter().map(|t| t.text.clone()).collect();
        self.spend(parameters.len());
        self.branch(
            |name| all_local && !name.contains('.') || parameters.iter().any(|p| **p == *name),
            |reader| {
                reader.within(function.parameters, |reader| reader.take_arguments(arguments));
                if reader.language == Perl {
                    reader.set(&"@_".into(), Value::list(arguments.positional.clone()));
                }
                reader.within(function.body, |reader| {
                    if function.is_expression {
                        let result = reader.expression();
                        reader.returned.push(result);
                    }
                    reader.statements();
                });
            },
        );
        self.functions[index].running = false;
        Value::any(std::mem::replace(&mut self.returned, outer))
    }

    /// Reads a list of parameters, and gives each its argument or its default.
    fn take_arguments(&mut self, arguments: &Arguments) {
        let mut given = arguments.positional.iter().cloned();
        if self.language == Python && self.eat("self") {
            self.eat(",");
        }
        while self.kind().is_some() {
            let takes_rest = self.eat("*") || self.eat("...");
            let takes_named = self.eat("**");
            let name = self.peek().to_owned();
            let target = self.at..self.after(self.at).min(self.end);
            self.until(|token| matches!(token.code(), "=" | ","));
            let default = self.eat("=").then(|| self.expression());
            self.spend(arguments.named.len());
            let value = if takes_rest {
                Value::list(given.by_ref())
            } else if takes_named {
                Shape::Map(arguments.named.clone().into()).into()
            } else {
                given.next().or(arguments.option(&name).cloned()).or(default).unwrap_or_default()
            };
            self.bind(target, &value);
            self.skip();
        }
    }

    /// A function that nothing was seen to call may still run, as a method or a test.
    pub(super) fn call_the_uncalled(&mut self) {
        let mut index = 0;
        while index < self.functions.len() {
            if !self.functions[index].called {
                self.call_own(index, &Arguments::default());
            }
            index += 1;
        }
    }
}
