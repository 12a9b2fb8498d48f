//! Runs an agent in a sandbox drawn from the policy.
//!
//! [`run`] is the supervisor. It has bubblewrap make the namespaces, and meanwhile searches the
//! disk for what the policy protects (`survey`). The `plan` of what to cover with what is mounted
//! from outside, so nothing inside ever has a privilege. Only then does the first process inside,
//! [`init`], start the command. [`report`] says what such a sandbox would hold.

mod error;
mod report;

#[cfg(target_os = "linux")]
mod examine;
#[cfg(target_os = "linux")]
mod homes;
#[cfg(target_os = "linux")]
mod memo;
#[cfg(target_os = "linux")]
mod plan;
#[cfg(target_os = "linux")]
mod reserve;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod services;
#[cfg(target_os = "linux")]
mod site;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod survey;
#[cfg(target_os = "linux")]
mod variables;

#[cfg(target_os = "linux")]
pub use self::{examine::report, sandbox::init::init, supervisor::run};
pub use error::Error;
pub use report::{Holds, Report, RuleReport};

/// The first argument with which the program is started inside, to call [`init`].
pub const INIT: &str = "contain-init";

/// The exit code of a sandbox that could not be built or kept, as `env` and `timeout` use it.
pub const REFUSED: u8 = 125;

/// What to run, and as whom.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// The program and its arguments.
    pub command: Vec<std::ffi::OsString>,
    /// The hosts that it starts, besides any that `command` names.
    pub hosts: Vec<seamgate_hosts::Agent>,
    /// The actor of every event from inside, whatever the event says.
    pub actor: Option<String>,
}

#[cfg(not(target_os = "linux"))]
pub use elsewhere::{init, report, run};

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use crate::{Error, Job, Report};

    /// Refuses.
    pub fn run(_: seamgate::Options, _: &Job, _: &dyn Fn(&str)) -> Result<u8, Error> {
        Err(needs_linux())
    }

    /// Refuses.
    pub fn init(_: &[std::ffi::OsString]) -> Result<(), Error> {
        Err(needs_linux())
    }

    /// Refuses.
    pub fn report(_: seamgate::Options) -> Result<Report, Error> {
        Err(needs_linux())
    }

    fn needs_linux() -> Error {
        Error::new("the sandbox needs Linux; use a Linux virtual machine or container")
    }
}
