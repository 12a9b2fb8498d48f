//! A deterministic gate for the actions of AI agents.

mod event;
mod verdict;

pub use event::{Event, Host, Seam};
pub use verdict::{Code, Decision, Fault, FaultKind, Verdict};
