//! What the run itself wrote.

use seamgate_effects::Stat;

/// The run's record of its own writes.
pub trait OwnWork {
    /// How the run changed this real path, if it wrote it.
    fn touched(&self, path: &str) -> Option<Touched>;
}

/// A path that the run wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Touched {
    /// What was there ahead of the first write; `None` if the run created it.
    pub before: Option<Stat>,
    /// How the last write left it; `None` if that was not reported.
    pub after: Option<Stat>,
}

/// A run that has written nothing.
#[derive(Debug, Clone, Copy)]
pub struct NoOwnWork;

impl OwnWork for NoOwnWork {
    fn touched(&self, _: &str) -> Option<Touched> {
        None
    }
}
