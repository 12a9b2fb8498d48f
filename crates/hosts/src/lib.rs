//! Connects coding agents' hooks to the gate. It translates, and holds no rule.
//!
//! [`Agent::event`] turns a host's payload into an event, and [`Agent::reply`] turns the verdict
//! into what that host obeys.

mod adapter;
mod agent;

pub use adapter::Reply;
pub use agent::{Agent, UnknownAgent};
