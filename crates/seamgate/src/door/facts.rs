//! A record's answers, played back.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::base::mask::MASK;
use crate::commit::record::Basis;
use crate::judge::machine::Machine;
use crate::judge::recorder::{mark, position};
use crate::vocabulary::question::Question;

/// A record holds marks in place of questions, so unlike `Playback` this looks answers up by those.
pub(super) struct Recorded<'a> {
    basis: &'a Basis,
    facts: Vec<Value>,
    /// What the first question without an answer was about.
    pub lacks: Cell<Option<&'static str>>,
}

impl<'a> Recorded<'a> {
    pub(super) fn new(basis: &'a Basis, facts: Vec<Value>) -> Self {
        Self { basis, facts, lacks: Cell::new(None) }
    }

    /// The keys that `vouched()` found.
    pub(super) fn vouching(&self) -> BTreeSet<String> {
        let vouched = self.facts.iter().filter(|fact| fact[0] == "vouched");
        let keys = vouched.filter_map(|fact| fact[1].as_array()).flatten();
        keys.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// Notes each of these that found nothing now, and was not asked then.
    pub(super) fn confirm(&self, vouchings: &[(Vec<String>, bool)]) {
        let was_asked = |keys| position(&self.basis.nothing, mark(keys)).is_some();
        if vouchings.iter().any(|(keys, is_vouched)| !is_vouched && !was_asked(keys)) {
            self.lack("whether a value was vouched for");
        }
    }

    fn lack(&self, what: &'static str) {
        self.lacks.set(self.lacks.get().or(Some(what)));
    }
}

fn is_masked(answer: &Value) -> bool {
    match answer {
        Value::String(text) => text.contains(MASK),
        Value::Array(items) => items.iter().any(is_masked),
        Value::Object(fields) => fields.contains_key("excerpt") || fields.values().any(is_masked),
        _ => false,
    }
}

impl Machine for Recorded<'_> {
    fn answer(&self, question: Question) -> Option<Value> {
        let mark = mark(&question);
        let fact = position(&self.basis.found, mark).and_then(|at| self.facts.get(at));
        let answer = fact.and_then(|fact| fact.as_array()?.last()).filter(|own| !is_masked(own));
        match (question, answer) {
            (Question::Text(_), Some(digest)) if digest.get("Ok").is_some() => {
                self.lack("the text of a file that the command reads or runs");
            }
            (_, Some(answer)) => return Some(answer.clone()),
            (question, None) if position(&self.basis.nothing, mark).is_some() => {
                return if let Question::RealPath(path) = question {
                    Some(json!(path))
                } else {
                    None
                };
            }
            (Question::Swept(..), None) => self.lack("which files lay beneath a folder"),
            (Question::Loss(_), None) => self.lack("what would have been lost"),
            _ => self.lack("how the files stood"),
        }
        None
    }
}
