//! The limits that keep reading quick, whatever the command.

use std::cell::{Cell, OnceCell};

use seamgate_effects::FactError;

use crate::Error;

/// The longest command that is read.
pub const MAX_COMMAND_BYTES: usize = 4 << 20;
/// How many commands are followed, counting each turn of a loop.
const MAX_COMMANDS: usize = 50_000;
/// Past this many commands, loops are summarised and branches are joined at once.
const HURRY_COMMANDS: usize = 5_000;
/// Roughly how many bytes may be copied or compared.
const MAX_WORK: usize = 192 << 20;
/// How deep commands, calls, expansions and pipes may nest while they are followed.
const MAX_DEPTH: usize = 80;

/// What is left to spend. The first failure sticks, and everything winds down after it.
#[derive(Default)]
pub struct Budget {
    commands: Cell<usize>,
    work: Cell<usize>,
    depth: Cell<usize>,
    failure: OnceCell<Error>,
}

/// One level of nesting, given back when dropped.
pub struct Level<'a>(&'a Budget);

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.depth.set(self.0.depth.get() - 1);
    }
}

impl Budget {
    pub fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }

    pub fn is_spent(&self) -> bool {
        self.failure().is_some()
    }

    pub fn is_short(&self) -> bool {
        self.commands.get() > HURRY_COMMANDS || self.work.get() > MAX_WORK / 2
    }

    /// Whether little room for nesting is left.
    pub fn is_deep(&self) -> bool {
        self.depth.get() > MAX_DEPTH / 2
    }

    pub fn exceed(&self, cause: String) {
        self.failure.get_or_init(|| Error::Limit(cause));
    }

    pub fn exceed_nesting(&self) {
        self.exceed("the command nests too deeply to follow".into());
    }

    /// Passes an answer on, remembering a missed deadline.
    pub fn watch<T>(&self, answer: Result<T, FactError>) -> Result<T, FactError> {
        if matches!(answer, Err(FactError::Deadline)) {
            self.failure.get_or_init(|| Error::Deadline);
        }
        answer
    }

    /// Whether there is room for this much work.
    pub fn spend(&self, bytes: usize) -> bool {
        self.work.set(self.work.get().saturating_add(bytes));
        if self.work.get() > MAX_WORK && !self.is_spent() {
            self.exceed("the command expands to too much text to follow".into());
        }
        !self.is_spent()
    }

    /// Counts one command, and nests.
    pub fn command(&self) -> Option<Level<'_>> {
        self.commands.set(self.commands.get() + 1);
        if self.commands.get() == MAX_COMMANDS {
            self.exceed(format!("following the command takes over {MAX_COMMANDS} steps"));
        }
        self.nest()
    }

    pub fn nest(&self) -> Option<Level<'_>> {
        if self.depth.get() >= MAX_DEPTH {
            self.exceed_nesting();
        }
        if self.is_spent() {
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        Some(Level(self))
    }
}
