//! `test`, `[` and `[[`. `None` means that it may go either way.

use seamgate_effects::{EntryKind, Stream, UNKNOWN, is_known};

use crate::shell::Shell;
use crate::state::State;
use crate::syntax::tree::Condition;

const COMPARISONS: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

fn compare(left: i64, operator: &str, right: i64) -> Option<bool> {
    let answers =
        [left == right, left != right, left < right, left <= right, left > right, left >= right];
    COMPARISONS.iter().position(|known| *known == operator).map(|at| answers[at])
}

impl Shell<'_> {
    pub(super) fn test(&mut self, words: &[String], state: &mut State) -> Option<bool> {
        let words: Vec<&str> = words.iter().take(5).map(String::as_str).collect();
        let (is_negated, words) = match words.as_slice() {
            ["!", rest @ ..] if rest.len() != 2 || rest[0].starts_with('-') => {
                (!rest.is_empty(), rest)
            }
            all => (false, all),
        };
        let truth = match *words {
            [only] => self.unary("-n", only, state),
            [operator, operand] => self.unary(operator, operand, state),
            [left, _, right] if self.guessed || !is_known(left) || !is_known(right) => None,
            [left, "=" | "==", right] => Some(left == right),
            [left, "!=", right] => Some(left != right),
            [left, operator, right] => {
                compare(left.trim().parse().ok()?, operator, right.trim().parse().ok()?)
            }
            _ => None,
        };
        truth.map(|truth| truth != is_negated)
    }

    fn unary(&mut self, operator: &str, operand: &str, state: &mut State) -> Option<bool> {
        if operator == "-v" && operand.contains('[') {
            self.arithmetic(operand, state);
        }
        if self.guessed {
            return None;
        }
        match operator {
            "-n" | "-z" if operand.is_empty() || operand.chars().any(|next| next != UNKNOWN) => {
                Some(operand.is_empty() == (operator == "-z"))
            }
            "-e" | "-f" | "-d" if !operand.is_empty() => {
                let real = self.locate(operand, true, state).real;
                if !is_known(&real)
                    || !state.disk.is_sure(&real)
                    || real.starts_with("/proc/")
                    || real.starts_with("/dev/")
                {
                    return None;
                }
                // What is there is taken to stay, but an unseen step may have made what is not.
                match (self.view(state).kind(&real), operator) {
                    (None, _) => (!self.disturbed).then_some(false),
                    (Some(kind), "-f") => Some(kind == EntryKind::File),
                    (Some(kind), "-d") => Some(kind == EntryKind::Folder),
                    _ => Some(true),
                }
            }
            _ => None,
        }
    }

    pub fn condition(&mut self, condition: &Condition, state: &mut State) -> Option<bool> {
        match condition {
            Condition::Not(inner) => self.condition(inner, state).map(|truth| !truth),
            Condition::All(terms) | Condition::Any(terms) => {
                let decisive = matches!(condition, Condition::Any(_));
                let truths: Vec<_> = terms.iter().map(|term| self.condition(term, state)).collect();
                if truths.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    (!truths.contains(&None)).then_some(!decisive)
                }
            }
            Condition::Unary(operator, word) => {
                let operand = self.text(word, state).text;
                self.unary(operator, &operand, state)
            }
            Condition::Binary(left, operator, right)
                if COMPARISONS.contains(&operator.as_str()) =>
            {
                let (left, right) = (self.calculate(left, state), self.calculate(right, state));
                compare(left?, operator, right?).filter(|_| !self.guessed)
            }
            Condition::Binary(left, operator, right) => {
                let (left, right) = (self.text(left, state), self.pattern_text(right, state));
                match operator.as_str() {
                    "=" | "==" | "!=" => {
                        self.fits(&left.text, &right).map(|fits| fits != (operator == "!="))
                    }
                    _ => {
                        let groups = Stream::unknown(left.taint);
                        self.set_array("BASH_REMATCH", vec![groups], state);
                        None
                    }
                }
            }
        }
    }
}
