//! Parses policies and decides actions.

mod outcome;

pub use outcome::{Code, Decision, Fault, FaultKind, Seam};
