//! Walks the tokens of a program, and keeps track of what its names stand for.
//!
//! Every branch is taken and every loop runs once, with its variable standing for any element.
//! A function is read at each call, or at the end if nothing is seen to call it.

mod binding;
mod expression;
mod function;
mod operand;
mod statement;

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use seamgate_effects::{Opacity, Step};

use crate::calls::Trace;
use crate::lexer::{self, Kind, Token};
use crate::value::Value;
use crate::{Language, MAX_DEPTH, opaque};

/// The work, in visits to a token, that any code may take.
const BASE_FUEL: usize = 200_000;
/// The further work allowed for each byte of code.
const FUEL_PER_BYTE: usize = 4;
/// How many bytes of a value cost as much to handle as a token.
const BYTES_PER_FUEL: usize = 32;

pub struct Reader<'a> {
    pub language: Language,
    pub arguments: &'a [String],
    pub home: &'a str,
    pub trace: Trace,
    tokens: Vec<Token>,
    /// The next token, and the end of the stretch that is being read.
    at: usize,
    end: usize,
    variables: BTreeMap<Rc<str>, Value>,
    /// The earlier values of the variables that were set, oldest first.
    journal: Vec<(Rc<str>, Option<Value>)>,
    /// Modules whose names were all imported.
    open_modules: Vec<Rc<str>>,
    functions: Vec<function::Function>,
    /// What the function that is being read may return.
    returned: Vec<Value>,
    depth: usize,
    fuel: usize,
}

impl<'a> Reader<'a> {
    pub fn new(language: Language, arguments: &'a [String], home: &'a str) -> Self {
        Self {
            language,
            arguments,
            home,
            trace: Trace::default(),
            tokens: Vec::new(),
            at: 0,
            end: 0,
            variables: BTreeMap::new(),
            journal: Vec::new(),
            open_modules: Vec::new(),
            functions: Vec::new(),
            returned: Vec::new(),
            depth: 0,
            fuel: BASE_FUEL,
        }
    }

    pub fn read(mut self, code: &str) -> Vec<Step> {
        self.fuel += code.len() * FUEL_PER_BYTE;
        self.evaluate(code);
        self.call_the_uncalled();
        self.finish_rewrites();
        let mut steps = self.trace.finish();
        if self.fuel == 0 {
            steps.push(opaque(Opacity::Code, "the inline code is too intricate to follow"));
        }
        steps
    }

    /// Reads `code` as part of the program, as `eval` would run it.
    pub fn evaluate(&mut self, code: &str) {
        self.spend(code.len());
        match lexer::tokens(self.language, code) {
            Some(tokens) if self.fuel > 0 => {
                let start = self.tokens.len();
                self.tokens.extend(tokens);
                self.within(start..self.tokens.len(), Self::statements);
            }
            _ => self.fuel = 0,
        }
    }

    fn spend(&mut self, fuel: usize) {
        self.fuel = self.fuel.saturating_sub(fuel);
    }

    /// Pays for handling `value`.
    fn weigh(&mut self, value: Value) -> Value {
        self.spend(value.weight / BYTES_PER_FUEL);
        value
    }

    /// Runs `read` one level deeper; past the limit, all reading stops.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        if self.depth > MAX_DEPTH * 2 {
            self.fuel = 0;
        }
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read` on other tokens, and comes back.
    fn within<T>(&mut self, range: Range<usize>, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.at, self.end);
        (self.at, self.end) = (range.start, range.end);
        let result = self.nested(read);
        (self.at, self.end) = outer;
        result
    }

    /// Passes over the bracket that opens here, and gives the range of its contents.
    fn bracket(&mut self) -> Range<usize> {
        let inside = self.at + 1..self.after(self.at) - 1;
        self.skip();
        inside
    }

    /// Runs `read` on the contents of the bracket that opens here.
    fn inside<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let range = self.bracket();
        self.within(range, read)
    }

    fn token(&self, at: usize) -> Option<&Token> {
        self.tokens.get(at).filter(|_| at < self.end && self.fuel > 0)
    }

    fn code_at(&self, at: usize) -> &str {
        self.token(at).map_or("", Token::code)
    }

    fn peek(&self) -> &str {
        self.code_at(self.at)
    }

    fn kind(&self) -> Option<Kind> {
        self.token(self.at).map(|token| token.kind)
    }

    /// The position after the token at `at`, or after its whole bracket.
    fn after(&self, at: usize) -> usize {
        at + 1 + self.token(at).map_or(0, |token| token.span)
    }

    fn skip(&mut self) {
        self.at = self.after(self.at);
        self.spend(1);
    }

    fn eat(&mut self, code: &str) -> bool {
        let found = self.peek() == code;
        if found {
            self.skip();
        }
        found
    }

    /// Takes the next token's text, if it is of this kind.
    fn take(&mut self, kind: Kind) -> Option<Rc<str>> {
        let text = self.token(self.at).filter(|token| token.kind == kind)?.text.clone();
        self.skip();
        Some(text)
    }

    /// The position of the next wanted token outside brackets, or else the end.
    fn find(&mut self, wanted: impl Fn(&Token) -> bool) -> usize {
        let mut at = self.at;
        while self.token(at).is_some_and(|token| !wanted(token)) {
            at = self.after(at);
            self.spend(1);
        }
        at.min(self.end).max(self.at)
    }

    /// Passes over everything before the next wanted token, and gives its range.
    fn until(&mut self, wanted: impl Fn(&Token) -> bool) -> Range<usize> {
        let range = self.at..self.find(wanted);
        self.at = range.end;
        range
    }
}
