//! The machine on which an action happens, where that is not the one that judges it.
//!
//! Each call of [`Facts`] becomes a [`Question`], so that answers can travel and be played back.

mod blind;
mod here;
mod source;

use std::cell::RefCell;
use std::collections::BTreeSet;

use seamgate_effects::{Entry, FactError, Facts, GitQuestion, Loss, Stake, Stat, Sweep, Walk};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::blind::{Blind, assume_the_worst};
pub(crate) use self::here::{Witness, script};
pub(crate) use self::source::FactSource;
use crate::vocabulary::question::{Answers, Question};

pub(crate) trait Machine {
    /// `None` reads as "nothing there".
    fn answer(&self, question: Question) -> Option<Value>;
}

/// Plays answers back, and notes the questions that it has none for. A verdict that met such a
/// question is worth nothing.
pub(crate) struct Playback<'a> {
    answers: &'a Answers,
    lacking: RefCell<BTreeSet<Question>>,
    doubts_loss: bool,
}

impl<'a> Playback<'a> {
    pub(crate) fn new(answers: &'a Answers) -> Self {
        Self { answers, lacking: RefCell::default(), doubts_loss: false }
    }

    /// With `doubts_loss`, answers about loss count as lacking.
    pub(crate) fn doubting_loss(self, doubts_loss: bool) -> Self {
        Self { doubts_loss, ..self }
    }

    pub(crate) fn lacking(&self) -> Vec<Question> {
        self.lacking.take().into_iter().collect()
    }
}

impl Machine for Playback<'_> {
    fn answer(&self, question: Question) -> Option<Value> {
        let is_doubted = self.doubts_loss && question.is_about_loss();
        let answer = self.answers.get(&question).filter(|_| !is_doubted).cloned();
        if answer.is_none() {
            self.lacking.borrow_mut().insert(question);
        }
        answer
    }
}

/// A machine's answers as [`Facts`].
#[derive(Clone, Copy)]
pub(crate) struct Asking<'a>(pub &'a dyn Machine);

impl Asking<'_> {
    pub(crate) fn maybe<T: DeserializeOwned>(self, question: Question) -> Option<T> {
        serde_json::from_value(self.0.answer(question)?).ok()
    }

    fn fallible<T: DeserializeOwned + Default>(self, question: Question) -> Result<T, FactError> {
        let Some(answer) = self.0.answer(question) else { return Ok(T::default()) };
        serde_json::from_value(answer)
            .map_err(|error| FactError::Unavailable(format!("a fact is malformed: {error}")))?
    }
}

impl Facts for Asking<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        self.maybe(Question::Variable(name.into()))
    }

    fn stat(&self, path: &str) -> Option<Stat> {
        self.maybe(Question::Stat(path.into()))
    }

    fn real_path(&self, path: &str) -> String {
        let as_written = || seamgate_effects::path::join("/", path);
        self.maybe(Question::RealPath(path.into())).unwrap_or_else(as_written)
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>, FactError> {
        self.fallible(Question::List(folder.into()))
    }

    fn walk(&self, walk: &Walk) -> Result<Vec<Entry>, FactError> {
        self.fallible(Question::Walk(walk.clone()))
    }

    fn text(&self, path: &str) -> Result<Option<String>, FactError> {
        self.fallible(Question::Text(path.into()))
    }

    fn swept(
        &self,
        folder: &str,
        sweep: &Sweep,
        globs: &[String],
        except: &[String],
    ) -> Result<Option<String>, FactError> {
        self.fallible(Question::Swept(folder.into(), sweep.clone(), globs.into(), except.into()))
    }

    fn git(&self, dir: &str, question: &GitQuestion) -> Result<Vec<String>, FactError> {
        self.fallible(Question::Git(dir.into(), question.clone()))
    }

    fn loss(&self, stake: &Stake) -> Result<Loss, FactError> {
        self.fallible(Question::Loss(stake.clone()))
    }
}
