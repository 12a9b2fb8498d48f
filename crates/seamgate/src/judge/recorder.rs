//! Keeps the answers on which a verdict rested, for its record.

use std::cell::RefCell;

use seamgate_effects::{Entry, FactError, Facts, GitQuestion, Loss, Stake, Stat, Sweep, Walk};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::digest;
use crate::vocabulary::question::Question;

/// How many answers one record holds; `["more"]` stands for the rest.
const MAX_ANSWERS: usize = 100;
/// How many questions it marks as answered with "nothing there".
const MAX_NOTHINGS: usize = 200;
/// A mark has this many letters, of six bits each.
const MARK_LETTERS: usize = 4;

/// Tells a question from the others of its verdict, and is too short to tell what it was.
pub(crate) fn mark(question: &impl Serialize) -> [u8; MARK_LETTERS] {
    const LETTERS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let sum = crc32fast::hash(&postcard::to_stdvec(question).unwrap_or_default());
    std::array::from_fn(|position| LETTERS[(sum >> (6 * position)) as usize % LETTERS.len()])
}

/// Where `mark` stands among `marks`.
pub(crate) fn position(marks: &str, mark: [u8; MARK_LETTERS]) -> Option<usize> {
    marks.as_bytes().as_chunks().0.iter().position(|own| *own == mark)
}

/// The questions of one verdict. Answers of "nothing there" are most of all, and their questions
/// hold any word of the command that might have been a path, so only their marks are kept.
#[derive(Debug, Default)]
pub(crate) struct Recording {
    /// Each ends in its answer.
    pub facts: Vec<Value>,
    /// The marks of the first of `facts`, in their order.
    pub found: String,
    pub nothing: String,
    /// Not all can be played back.
    pub is_partial: bool,
}

impl Recording {
    fn keep(&mut self, mark: [u8; MARK_LETTERS], entry: Option<impl FnOnce() -> Value>) {
        let (marks, most) = match entry {
            Some(_) => (&mut self.found, MAX_ANSWERS),
            None => (&mut self.nothing, MAX_NOTHINGS),
        };
        if position(marks, mark).is_some() {
        } else if marks.len() < most * MARK_LETTERS {
            marks.extend(mark.map(char::from));
            self.facts.extend(entry.map(|entry| entry()));
        } else {
            self.is_partial = true;
            let is_first_lost = entry.is_some() && self.facts.len() == MAX_ANSWERS;
            self.facts.extend(is_first_lost.then(|| json!(["more"])));
        }
    }
}

pub(crate) struct Recorder<'a> {
    world: &'a dyn Facts,
    recording: RefCell<Recording>,
    /// The digest of each file whose text was read.
    texts: RefCell<Vec<(String, String)>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(world: &'a dyn Facts) -> Self {
        Self { world, recording: RefCell::default(), texts: RefCell::default() }
    }

    /// `vouchings` are what `vouched()` asked of the run's past, with the answers.
    pub(crate) fn finish(&self, vouchings: Vec<(Vec<String>, bool)>) -> Recording {
        let mut recording = self.recording.take();
        for (keys, is_vouched) in vouchings {
            recording.keep(mark(&keys), is_vouched.then_some(|| json!(["vouched", keys])));
        }
        recording.is_partial |= !self.texts.borrow().is_empty();
        recording
    }

    pub(crate) fn texts(&self) -> Vec<(String, String)> {
        self.texts.borrow().clone()
    }

    fn keep(&self, question: Question, is_something: bool, entry: impl FnOnce() -> Value) {
        self.recording.borrow_mut().keep(mark(&question), is_something.then_some(entry));
    }
}

fn is_some<T>(answer: &Result<Vec<T>, FactError>) -> bool {
    !answer.as_ref().is_ok_and(Vec::is_empty)
}

impl Facts for Recorder<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        let answer = self.world.variable(name);
        let entry = || json!(["variable", name, answer]);
        self.keep(Question::Variable(name.into()), answer.is_some(), entry);
        answer
    }

    fn stat(&self, path: &str) -> Option<Stat> {
        let answer = self.world.stat(path);
        self.keep(Question::Stat(path.into()), answer.is_some(), || json!(["stat", path, answer]));
        answer
    }

    fn real_path(&self, path: &str) -> String {
        let answer = self.world.real_path(path);
        let entry = || json!(["real_path", path, answer]);
        self.keep(Question::RealPath(path.into()), answer != path, entry);
        answer
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>, FactError> {
        let answer = self.world.list(folder);
        let entry = || json!(["list", folder, answer]);
        self.keep(Question::List(folder.into()), is_some(&answer), entry);
        answer
    }

    fn walk(&self, walk: &Walk) -> Result<Vec<Entry>, FactError> {
        let answer = self.world.walk(walk);
        self.keep(Question::Walk(walk.clone()), is_some(&answer), || json!(["walk", walk, answer]));
        answer
    }

    /// Only a digest is kept, since the file may hold anything.
    fn text(&self, path: &str) -> Result<Option<String>, FactError> {
        let answer = self.world.text(path);
        let digest = answer.as_ref().map(|text| text.as_ref().map(digest::short));
        self.keep(Question::Text(path.into()), digest != Ok(None), || {
            json!(["text", path, digest])
        });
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
        let question = Question::Swept(folder.into(), sweep.clone(), globs.into(), except.into());
        self.keep(question, answer != Ok(None), || json!(["swept", folder, answer]));
        answer
    }

    fn git(&self, dir: &str, question: &GitQuestion) -> Result<Vec<String>, FactError> {
        let answer = self.world.git(dir, question);
        let entry = || json!(["git", dir, question, answer]);
        self.keep(Question::Git(dir.into(), question.clone()), is_some(&answer), entry);
        answer
    }

    fn loss(&self, stake: &Stake) -> Result<Loss, FactError> {
        let answer = self.world.loss(stake);
        let shown = match stake {
            Stake::Lines { path, .. } => &Stake::Lines { path: path.clone(), kept: Vec::new() },
            _ => stake,
        };
        self.keep(Question::Loss(stake.clone()), true, || json!(["loss", shown, answer]));
        answer
    }
}
