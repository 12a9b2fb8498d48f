//! The `seamgate` command, run as people and runtimes run it.
#![cfg(test)]

mod approvals;
mod bad_input;
mod calibrate;
mod checks;
#[cfg(target_os = "linux")]
mod contain;
mod generated;
mod layers;
mod log;
mod loss;
mod modes;
mod outages;
mod reactions;
mod receiver;
mod remote;
mod rules;
mod scan;
mod support;
mod team;
mod terminal;
mod twice;
mod typed;
mod undo;
