//! Keeps the answers on which a verdict rested, for its record.

use std::cell::RefCell;

use seamgate_effects::{Entry, FactError, Facts, GitQuestion, Loss, Stake, Stat, Sweep, Walk};
use serde_json::{Value, json};

use crate::digest;

/// How many answers one record holds; `["more"]` stands for the rest.
const MAX_ANSWERS: usize = 100;

/// Answers of "nothing there" are left out: they are most of all, and their questions hold any
/// word of the command that might have been a path, passwords included.
pub(crate) struct Recorder<'a> {
    world: &'a dyn Facts,
    answers: RefCell<Vec<Value>>,
    /// The digest of each file whose text was read.
    texts: RefCell<Vec<(String, String)>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(world: &'a dyn Facts) -> Self {
        Self { world, answers: RefCell::default(), texts: RefCell::default() }
    }

    pub(crate) fn answers(&self) -> Vec<Value> {
        self.answers.take()
    }

    pub(crate) fn texts(&self) -> Vec<(String, String)> {
        self.texts.borrow().clone()
    }

    fn keep(&self, is_something: bool, entry: impl FnOnce() -> Value) {
        let mut answers = self.answers.borrow_mut();
        if is_something && answers.len() <= MAX_ANSWERS {
            let entry = if answers.len() < MAX_ANSWERS { entry() } else { json!(["more"]) };
            if !answers.contains(&entry) {
                answers.push(entry);
            }
        }
    }
}

fn is_some<T>(answer: &Result<Vec<T>, FactError>) -> bool {
    !answer.as_ref().is_ok_and(Vec::is_empty)
}

impl Facts for Recorder<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        let answer = self.world.variable(name);
        self.keep(answer.is_some(), || json!(["variable", name, answer]));
        answer
    }

    fn stat(&self, path: &str) -> Option<Stat> {
        let answer = self.world.stat(path);
        self.keep(answer.is_some(), || json!(["stat", path, answer]));
        answer
    }

    fn real_path(&self, path: &str) -> String {
        let answer = self.world.real_path(path);
        self.keep(answer != path, || json!(["real_path", path, answer]));
        answer
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>, FactError> {
        let answer = self.world.list(folder);
        self.keep(is_some(&answer), || json!(["list", folder, answer]));
        answer
    }

    fn walk(&self, walk: &Walk) -> Result<Vec<Entry>, FactError> {
        let answer = self.world.walk(walk);
        self.keep(is_some(&answer), || json!(["walk", walk, answer]));
        answer
    }

    /// Only a digest is kept, since the file may hold anything.
    fn text(&self, path: &str) -> Result<Option<String>, FactError> {
        let answer = self.world.text(path);
        let digest = answer.as_ref().map(|text| text.as_ref().map(digest::short));
        self.keep(digest != Ok(None), || json!(["text", path, digest]));
        self.texts.borrow_mut().extend(digest.ok().flatten().map(|own| (path.to_owned(), own)));
        answer
    }

    fn swept(
        &self,
        folder: &str,
        sweep: &Sweep,
        globs: &[String],
        except: &[String],
    ) -> Result<Option<String>, FactError> {
        let answer = self.world.swept(folder, sweep, globs, except);
        self.keep(answer != Ok(None), || json!(["swept", folder, answer]));
        answer
    }

    fn git(&self, dir: &str, question: &GitQuestion) -> Result<Vec<String>, FactError> {
        let answer = self.world.git(dir, question);
        self.keep(is_some(&answer), || json!(["git", dir, question, answer]));
        answer
    }

    fn loss(&self, stake: &Stake) -> Result<Loss, FactError> {
        let answer = self.world.loss(stake);
        self.keep(true, || json!(["loss", stake, answer]));
        answer
    }
}
