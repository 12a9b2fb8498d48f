//! Connects coding agents' hooks to the gate. It translates, and holds no rule.
//!
//! [`Agent::event`] turns a host's payload into an event, and [`Agent::reply`] turns the verdict
//! into what that host obeys. A [`Plan`] puts the hook into a host's settings or takes it out, and
//! [`examine`] proves that it is on.

mod adapter;
mod agent;
mod config;
mod doctor;
mod machine;
mod running;
mod servers;
mod switches;
mod wiring;

pub use adapter::Reply;
pub use agent::{Agent, UnknownAgent};
pub use config::FileError;
pub use doctor::{Finding, Status, examine, examine_gate};
pub use machine::{Machine, Scope};
pub use running::Caller;
pub use wiring::{Change, Plan};
