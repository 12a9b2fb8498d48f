//! Shell arithmetic. `None` is a number that cannot be told.

use seamgate_effects::{Opacity, Stream, UNKNOWN, is_known};

use crate::shell::Shell;
use crate::state::State;
use crate::syntax::tree::Part;

/// Operators between two values with how tightly they bind, longest first.
const BINARY: [(&str, u8); 21] = [
    ("**", 14),
    ("<<", 11),
    (">>", 11),
    ("<=", 10),
    (">=", 10),
    ("==", 9),
    ("!=", 9),
    ("&&", 5),
    ("||", 4),
    ("*", 13),
    ("/", 13),
    ("%", 13),
    ("+", 12),
    ("-", 12),
    ("<", 10),
    (">", 10),
    ("&", 8),
    ("^", 7),
    ("|", 6),
    ("?", 3),
    (",", 1),
];
const ASSIGNMENT: u8 = 2;
const UNARY: u8 = 15;

pub fn number_text(number: Option<i64>) -> String {
    number.map_or(UNKNOWN.into(), |number| number.to_string())
}

fn literal(text: &str) -> Option<i64> {
    let (radix, digits) = match text.split_once('#') {
        Some((radix, digits)) => {
            (radix.parse().ok().filter(|radix| (2..=36).contains(radix))?, digits)
        }
        None if let Some(digits) = text.strip_prefix("0x") => (16, digits),
        None => (if text.starts_with('0') { 8 } else { 10 }, text),
    };
    i64::from_str_radix(digits, radix).ok()
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "**" => left.wrapping_pow(right.try_into().ok()?),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "<<" => left.wrapping_shl(right as u32),
        ">>" => left.wrapping_shr(right as u32),
        "&" => left & right,
        "^" => left ^ right,
        "|" => left | right,
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "&&" => (left != 0 && right != 0).into(),
        "||" => (left != 0 || right != 0).into(),
        _ => return None,
    })
}

struct Calculator<'a, 's> {
    shell: &'a mut Shell<'s>,
    state: &'a mut State,
    rest: &'a str,
    /// An operator that may skip its right side has been passed.
    is_conditional: bool,
}

impl Shell<'_> {
    pub fn calculate(&mut self, word: &[Part], state: &mut State) -> Option<i64> {
        let _level = self.budget.nest()?;
        let text = self.text(word, state).text;
        self.arithmetic(&text, state)
    }

    pub fn arithmetic(&mut self, text: &str, state: &mut State) -> Option<i64> {
        let _level = self.budget.nest()?;
        if text.trim().is_empty() || !self.budget.spend(text.len() * 32 + 256) {
            return Some(0);
        }
        // Bash runs a substitution that it finds in a subscript, even in a variable's value.
        if text.contains("$(") || text.contains('`') {
            if !is_known(&self.reexpand(text, state).text) && !text.contains('[') {
                self.opaque(Opacity::Code, "an arithmetic expression holds a command");
            }
            return None;
        }
        let mut calculator = Calculator { shell: self, state, rest: text, is_conditional: false };
        calculator.expression(0).filter(|_| calculator.rest.trim().is_empty())
    }
}

impl Calculator<'_, '_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expression(&mut self, tightest: u8) -> Option<i64> {
        let _level = self.shell.budget.nest()?;
        let mut left = self.operand();
        while let Some((operator, binding)) = BINARY
            .into_iter()
            .find(|(operator, _)| self.rest.trim_start().starts_with(operator))
            .filter(|(_, binding)| *binding >= tightest)
        {
            self.eat(operator);
            self.is_conditional |= matches!(operator, "?" | "&&" | "||");
            left = match operator {
                "," => self.expression(ASSIGNMENT),
                "?" => {
                    let yes = self.expression(0);
                    self.eat(":");
                    let no = self.expression(binding);
                    left.and_then(|test| if test != 0 { yes } else { no })
                }
                _ => {
                    let right = self.expression(binding + u8::from(operator != "**"));
                    left.zip(right).and_then(|(left, right)| apply(operator, left, right))
                }
            };
        }
        left
    }

    fn operand(&mut self) -> Option<i64> {
        if let Some(step) = self.step() {
            let name = self.token();
            let value = self.load(&name).map(|value| value.wrapping_add(step));
            return self.store(&name, value);
        }
        if let Some(sign) = ["-", "+", "!", "~"].into_iter().find(|sign| self.eat(sign)) {
            return self.expression(UNARY).map(|value| match sign {
                "-" => value.wrapping_neg(),
                "!" => (value == 0).into(),
                "~" => !value,
                _ => value,
            });
        }
        if self.eat("(") {
            let value = self.expression(0);
            return self.eat(")").then_some(value).flatten();
        }
        let name = self.token();
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            return literal(&name);
        }
        if let Some(step) = self.step() {
            let value = self.load(&name);
            self.store(&name, value.map(|value| value.wrapping_add(step)));
            return value;
        }
        if !self.rest.starts_with("==") && self.eat("=") {
            let value = self.expression(ASSIGNMENT);
            return self.store(&name, value);
        }
        let old = self.load(&name);
        let updates = ["*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|="];
        let Some(update) = updates.into_iter().find(|update| self.eat(update)) else { return old };
        let both = old.zip(self.expression(ASSIGNMENT));
        self.store(&name, both.and_then(|(old, by)| apply(update.trim_end_matches('='), old, by)))
    }

    fn step(&mut self) -> Option<i64> {
        if self.eat("++") { Some(1) } else { self.eat("--").then_some(-1) }
    }

    /// A number, or a name with its subscript.
    fn token(&mut self) -> String {
        let rest = self.rest.trim_start();
        let is_inside = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '#' | UNKNOWN);
        let mut end = rest.find(|c| !is_inside(c)).unwrap_or(rest.len());
        if rest[end..].starts_with('[') {
            end = rest.find(']').map_or(rest.len(), |close| close + 1);
        }
        self.rest = &rest[end..];
        rest[..end].into()
    }

    fn load(&mut self, token: &str) -> Option<i64> {
        let (name, index) = token.trim_end_matches(']').split_once('[').unwrap_or((token, ""));
        if !crate::syntax::is_name(name) {
            return None;
        }
        let key =
            if index.is_empty() { "0".into() } else { self.shell.key(name, index, self.state) };
        let value = self.shell.variable(name, self.state).get(&key).unwrap_or_default();
        if value.text == name { None } else { self.shell.arithmetic(&value.text, self.state) }
    }

    fn store(&mut self, name: &str, value: Option<i64>) -> Option<i64> {
        let stored = number_text(value.filter(|_| !self.is_conditional));
        self.shell.set(name, Stream::literal(stored), self.state);
        value
    }
}
