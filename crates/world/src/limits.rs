//! The bounds on every piece of work. Past one, the answer is an error and never a "no".

use std::time::Instant;

use seamgate_effects::FactError;

pub type Result<T> = std::result::Result<T, FactError>;

/// The largest file whose text is handed out.
pub const MAX_TEXT_BYTES: u64 = 1 << 20;
/// The most entries that a listing or a walk returns.
pub const MAX_LISTED: usize = 100_000;
/// The most entries that one traversal looks at.
pub const MAX_VISITED: usize = 1_000_000;
/// How many folders deep a traversal goes.
pub const MAX_DEPTH: usize = 128;
/// The largest file that is compared with what git holds. A larger one differs.
pub const MAX_HASHED_BYTES: u64 = 32 << 20;
/// The largest file that only names a path or a ref.
pub const MAX_POINTER_BYTES: u64 = 1 << 20;
/// The largest configuration or ignore file.
pub const MAX_SETTINGS_BYTES: u64 = 4 << 20;
/// The most configuration files, with those that they include.
pub const MAX_CONFIG_FILES: usize = 64;
/// The largest list of packed refs, and the largest log of a ref.
pub const MAX_REFS_BYTES: u64 = 64 << 20;
/// The largest index: some two million files.
pub const MAX_INDEX_BYTES: u64 = 256 << 20;
/// The largest commit or tree.
pub const MAX_OBJECT_BYTES: usize = 64 << 20;
/// The most commits that one search of history reads.
pub const MAX_COMMITS: usize = 200_000;

/// When the verdict is due.
#[derive(Debug, Clone, Copy)]
pub struct Deadline(pub Instant);

impl Deadline {
    /// Fails once it has passed.
    pub fn check(self) -> Result<()> {
        if Instant::now() < self.0 { Ok(()) } else { Err(FactError::Deadline) }
    }
}

/// Counts the entries of one traversal.
pub struct Budget {
    deadline: Deadline,
    visited: usize,
}

impl Budget {
    pub fn new(deadline: Deadline) -> Self {
        Self { deadline, visited: 0 }
    }

    /// Accounts for the `entries` of a folder that lies `depth` below the start.
    pub fn spend(&mut self, entries: usize, depth: usize) -> Result<()> {
        self.visited += entries;
        if self.visited > MAX_VISITED {
            return Err(unavailable(format!("the tree holds more than {MAX_VISITED} entries")));
        }
        if depth > MAX_DEPTH {
            return Err(unavailable(format!("the tree is more than {MAX_DEPTH} folders deep")));
        }
        self.deadline.check()
    }
}

pub fn unavailable(why: impl Into<String>) -> FactError {
    FactError::Unavailable(why.into())
}

pub fn unreadable(what: impl std::fmt::Display, cause: impl std::fmt::Display) -> FactError {
    unavailable(format!("cannot read {what}: {cause}"))
}
