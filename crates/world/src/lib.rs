//! Answers the gate's questions from the file system and git.
//!
//! Everything happens in process. Nothing is written, and nothing that a repository's
//! configuration names is run.

mod files;
mod git;
mod limits;
mod loss;
mod names;
mod own;
mod parallel;
mod project;
mod sweep;
mod variable;

use std::cell::OnceCell;
use std::time::Instant;

use seamgate_effects::{Entry, Facts, GitQuestion, Loss, Place, Stake, Stat, Sweep, Walk};

pub use files::stat;
use git::Repos;
pub use git::{Checkout, Tracked};
use limits::{Deadline, Result};
use loss::Zones;
pub use loss::{Allowance, History, Inventory, TOO_MUCH, holds_version};
pub use own::{NoOwnWork, OwnWork, Touched};
pub use project::{Project, project};

/// The machine as one verdict sees it. What it reads is remembered, so make one per verdict.
pub struct World<'a> {
    deadline: Deadline,
    place: Place,
    own: &'a dyn OwnWork,
    repos: Repos,
    zones: OnceCell<Zones>,
    trees: sweep::Trees,
}

impl<'a> World<'a> {
    /// Reads nothing yet. Work that would outlast `deadline` ends in an error.
    pub fn new(place: &Place, deadline: Instant, own: &'a dyn OwnWork) -> Self {
        let deadline = Deadline(deadline);
        Self {
            deadline,
            place: place.clone(),
            own,
            repos: Repos::new(&place.home, deadline),
            zones: OnceCell::new(),
            trees: sweep::Trees::default(),
        }
    }

    /// Every thing that `stakes` would lose. `more` is set if time ran out, or they are too many.
    pub fn whole_loss(&self, stakes: &[Stake]) -> Loss {
        loss::whole_loss(self, stakes)
    }

    /// The same machine, with half of the time that is left.
    pub fn hurried(&self) -> Self {
        let now = Instant::now();
        Self::new(&self.place, now + self.deadline.0.saturating_duration_since(now) / 2, self.own)
    }

    /// All that `stakes` put at risk, where `loss` names only the first few things.
    pub fn inventory(&self, stakes: &[&Stake], most: Allowance) -> Result<Inventory> {
        loss::inventory(self, stakes, most)
    }

    fn zones(&self) -> &Zones {
        self.zones.get_or_init(|| Zones::new(&self.place, &self.repos))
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

    fn swept(
        &self,
        folder: &str,
        sweep: &Sweep,
        globs: &[String],
        except: &[String],
    ) -> Result<Option<String>> {
        sweep::swept(self, folder, sweep, globs, except)
    }

    fn git(&self, dir: &str, question: &GitQuestion) -> Result<Vec<String>> {
        self.deadline.check()?;
        git::answer(&self.repos, dir, question)
    }

    fn loss(&self, stake: &Stake) -> Result<Loss> {
        loss::loss(self, stake)
    }
}
