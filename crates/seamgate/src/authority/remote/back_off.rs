//! Remembers that a server has hung, for the hooks that follow too.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::base::digest;
use crate::base::files::replace;

/// For so long after a server has hung, it must show at once that it is back.
const BACK_OFF: Duration = Duration::from_secs(60);
/// What counts as at once.
const PROBE_TIME: Duration = Duration::from_millis(200);

pub(super) struct BackOff {
    /// Its age is the time since the server hung.
    mark: PathBuf,
}

impl BackOff {
    pub fn new(state: &Path, address: &str) -> Self {
        Self { mark: state.join(format!("hung-{}", digest::short(address))) }
    }

    /// A failure that came quickly costs nothing to meet again.
    pub fn note_failure(&self, deadline: Instant) {
        if Instant::now() + PROBE_TIME / 4 >= deadline {
            // Without the mark, the next event only waits as long as this one did.
            drop(replace(&self.mark, b"", false));
        }
    }

    /// `answers` asks the server for something trivial, by the deadline that it is given.
    pub fn is_still_hung(&self, answers: impl FnOnce(Instant) -> bool) -> bool {
        let Ok(since) = fs::metadata(&self.mark).and_then(|mark| mark.modified()) else {
            return false;
        };
        let is_hung = since.elapsed().is_ok_and(|age| age < BACK_OFF)
            && !answers(Instant::now() + PROBE_TIME);
        if !is_hung {
            drop(fs::remove_file(&self.mark));
        }
        is_hung
    }
}
