//! What the Python and TypeScript packages share, so that each only converts values.
//!
//! A package opens a [`Gate`], declares each [`Tool`] once, and makes a [`Run`] whenever its user
//! enters one. Around a tool it calls [`Gate::before`] and [`Gate::after`]. Every method may wait
//! for the store or the file system, up to the policy's `timeout`.

mod at_once;
mod call;
mod error;
mod gate;
mod operator;
mod run;
mod turn;

pub use at_once::Unrecorded;
pub use call::{Admission, OpenCall, Outcome, Proposal, Tool};
pub use error::Error;
pub use gate::{Gate, Settings};
pub use operator::{Command, Operator};
pub use run::Run;
pub use seamgate::{Code, Decision, Fault, FaultKind, Ticket, TicketStatus, Verdict, json, lock};
pub use turn::Report;
