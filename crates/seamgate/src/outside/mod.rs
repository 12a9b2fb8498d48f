//! Runs the programs and calls the URLs that a policy names, within bounds of time and size.

mod family;
mod program;
pub(crate) mod scripts;
mod web;

pub(crate) use self::family::{MARK_PREFIX, is_within};
pub(crate) use self::program::{Ended, Job};
pub(crate) use self::web::{post, reveal};

/// The most that a program may print on each stream, and that a URL may answer.
const MAX_OUTPUT_BYTES: usize = 1 << 20;
