//! What the run itself wrote.

use std::fs::Metadata;
use std::path::Path;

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
    /// How the last write left it; `None` if that was not reported, and so may never have happened.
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

/// What is known from looking at this machine's files around earlier actions.
pub trait Recall {
    /// Whether all that is unsaved in the file is an agent's work, of which there is a copy.
    fn is_agents(&self, _path: &Path, _found: &Metadata) -> bool {
        false
    }

    /// Whether the run has read or written a line with this key.
    fn has_seen(&self, _line: u32) -> bool {
        false
    }
}

impl Recall for NoOwnWork {}
