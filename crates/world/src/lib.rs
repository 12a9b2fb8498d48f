//! Answers the gate's questions from the file system and git.
//!
//! Everything happens in process. Nothing is written, and nothing that a repository's
//! configuration names is run.

mod files;
mod git;
mod limits;
mod own;
mod project;
mod variable;

use std::time::Instant;

use seamgate_effects::{Entry, Facts, GitQuestion, Loss, Place, Stake, Stat, Sweep, Walk};

pub use files::stat;
use limits::{Deadline, Result, unavailable};
pub use own::{NoOwnWork, OwnWork, Touched};
pub use project::{Project, project};

/// The machine as one verdict sees it. What it reads is remembered, so make one per verdict.
pub struct World<'a> {
    deadline: Deadline,
    _own: &'a dyn OwnWork,
}

impl<'a> World<'a> {
    /// Reads nothing yet. Work that would outlast `deadline` ends in an error.
    pub fn new(_place: &Place, deadline: Instant, own: &'a dyn OwnWork) -> Self {
        Self { deadline: Deadline(deadline), _own: own }
    }
}

impl Facts for World<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        variable::variable(name)
    }

    fn stat(&self, path: &str) -> Option<Stat> {
        stat(path)
    }

    fn real_path(&self, path: &str) -> String {
        files::real_path(path)
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        self.deadline.check()?;
        files::list(folder)
    }

    fn walk(&self, walk: &Walk) -> Result<Vec<Entry>> {
        files::walk(walk, self.deadline)
    }

    fn text(&self, path: &str) -> Result<Option<String>> {
        self.deadline.check()?;
        files::text(path)
    }

    fn swept(&self, _: &str, _: &Sweep, _: &[String], _: &[String]) -> Result<Option<String>> {
        Err(unavailable("sweeps cannot be examined yet"))
    }

    fn git(&self, _: &str, _: &GitQuestion) -> Result<Vec<String>> {
        Err(unavailable("repositories cannot be examined yet"))
    }

    fn loss(&self, _: &Stake) -> Result<Loss> {
        Err(unavailable("loss cannot be examined yet"))
    }
}
