//! The mark: a value of the limit on file locks, which Linux passes on to every new process, lets a
//! user set on another of their processes, and has not enforced since 2.4.25.
#![allow(unsafe_code, reason = "reading another process's limit has no safe interface")]

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::base::digest;
use crate::vocabulary::Options;

/// Whether this system has such a limit.
pub(super) const EXISTS: bool = cfg!(target_os = "linux");
/// Stands for the calling process.
pub(super) const OWN: u32 = 0;

const KEY_BITS: u32 = 30;
const KEY_MASK: u64 = (1 << KEY_BITS) - 1;
/// Above a mark's two keys. A soft limit may not exceed the hard one, so that has the greater tag.
const CURRENT: u64 = 4 << (2 * KEY_BITS);
const LASTING: u64 = 5 << (2 * KEY_BITS);
const TAG_MASK: u64 = u64::MAX << (2 * KEY_BITS);

/// A state folder, a database or a server.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key(u64);

impl Key {
    /// The same by whichever path the folder is reached.
    pub fn of_folder(folder: &Path) -> Option<Self> {
        let about = fs::metadata(folder).ok()?;
        Some(Self::of_address(&format!("{} {}", about.dev(), about.ino())))
    }

    pub fn of_address(address: &str) -> Self {
        Self(digest::number(address) & KEY_MASK)
    }
}

/// The gate of an agent: its state folder, and the server or database that it uses.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark(u64);

impl Mark {
    pub fn of(options: &Options) -> Self {
        let folder = || Key::of_folder(&options.state);
        let made = || super::host::make_folder(&options.state).ok().and_then(|()| folder());
        let folder = folder().or_else(made).unwrap_or(Key(0));
        let shared = options.server.as_ref().map(|own| &own.address).or(options.store.as_ref());
        Self(folder.0 << KEY_BITS | shared.map_or(folder, |address| Key::of_address(address)).0)
    }

    pub fn names(self, key: Key) -> bool {
        [self.0 >> KEY_BITS, self.0 & KEY_MASK].contains(&key.0)
    }

    pub fn shares_folder(self, other: Self) -> bool {
        self.0 >> KEY_BITS == other.0 >> KEY_BITS
    }
}

/// A process's limit, which holds up to two marks.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Limit {
    soft: u64,
    hard: u64,
}

impl Limit {
    const NONE: Self = Self { soft: u64::MAX, hard: u64::MAX };

    pub fn own() -> Self {
        Self::of(OWN)
    }

    pub fn of(process: u32) -> Self {
        exchange(process, None).unwrap_or(Self::NONE)
    }

    pub fn put(self, process: u32) {
        exchange(process, Some(self));
    }

    /// The mark that comes and goes with a host's actions.
    pub fn current(self) -> Option<Mark> {
        (self.soft & TAG_MASK == CURRENT).then_some(Mark(self.soft & !TAG_MASK))
    }

    /// The mark of a process that is an agent's whatever it goes on to do.
    pub fn lasting(self) -> Option<Mark> {
        (self.hard & TAG_MASK == LASTING).then_some(Mark(self.hard & !TAG_MASK))
    }

    pub fn marked(self, mark: Mark) -> Self {
        Self { soft: CURRENT | mark.0, ..self }
    }

    pub fn cleared(self) -> Self {
        Self { soft: self.hard, ..self }
    }

    /// With the current mark as the lasting one, unless there is one.
    pub fn made_lasting(self) -> Self {
        let mark = self.current().filter(|_| self.lasting().is_none());
        Self { hard: mark.map_or(self.hard, |mark| LASTING | mark.0), ..self }
    }
}

/// Gives `mark` to the process that `command` starts, beside any that this one has inherited.
pub(super) fn bestow(command: &mut Command, mark: Mark) {
    let limit = Limit::own().made_lasting().marked(mark).made_lasting();
    let put = move || {
        limit.put(OWN);
        Ok(())
    };
    // SAFETY: `put` makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(put) };
}

/// Gives the limit as it was.
#[cfg(target_os = "linux")]
fn exchange(process: u32, new: Option<Limit>) -> Option<Limit> {
    use nix::libc::{RLIMIT_LOCKS, prlimit64, rlimit64};
    let new = new.map(|own| rlimit64 { rlim_cur: own.soft, rlim_max: own.hard });
    let new = new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    let mut old = rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `new` is null or points to a live value, and so does `old`.
    let status = unsafe { prlimit64(process.try_into().ok()?, RLIMIT_LOCKS, new, &mut old) };
    (status == 0).then_some(Limit { soft: old.rlim_cur, hard: old.rlim_max })
}

#[cfg(not(target_os = "linux"))]
fn exchange(_: u32, _: Option<Limit>) -> Option<Limit> {
    None
}
