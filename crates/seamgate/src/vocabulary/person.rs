//! What a person's requests give, and why one can fail.

use std::process::Command;

use schemars::JsonSchema;
use seamgate_effects::text::is_same;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::vocabulary::{Fault, Refusal, Run, Timestamp};

/// The name of the operating system's user. The environment has no say in it.
pub fn local_user() -> String {
    let id = nix::unistd::Uid::current().to_string();
    // The static program cannot load a directory service's module, so `id` asks on its behalf.
    let from_directory = || {
        let answer = Command::new("/usr/bin/id").arg("-un").env_clear().output().ok()?;
        answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).trim().to_owned())
    };
    let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&id));
    let name = account.and_then(|line| line.split(':').next()).map(str::to_owned);
    name.or_else(from_directory).unwrap_or_else(|| format!("uid:{id}"))
}

/// Why a person's request was not carried out.
#[derive(Debug, thiserror::Error)]
pub enum OperatorError {
    /// No ticket, run or halt goes by that name.
    #[error("there is no {0}")]
    Unknown(String),
    /// It is no longer in a state that allows this.
    #[error("{0}")]
    Settled(String),
    /// This person may not do this.
    #[error("{0}")]
    Forbidden(String),
    /// A rejection must say why, and a review what was found.
    #[error(
        "this needs a note: why it is rejected, which the agent will read, or what a review found"
    )]
    NoNote,
    /// The store or the policy failed.
    #[error(transparent)]
    Fault(#[from] Fault),
}

pub(crate) type Outcome<T> = Result<T, OperatorError>;

/// A stop to all work, or to one actor's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Halt {
    /// Whose work; everyone's, if `None`.
    pub actor: Option<String>,
    /// Who called it.
    pub by: String,
    /// When.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
}

impl Halt {
    /// Whether it stops `actor`. Whoever calls a halt is in a hurry, so letter case does not matter.
    pub fn covers(&self, actor: Option<&str>) -> bool {
        let folded = |name: &str| name.trim().to_lowercase();
        self.actor
            .as_deref()
            .is_none_or(|own| actor.is_some_and(|actor| is_same(&folded(own), &folded(actor))))
    }
}

/// A run, with what it saved and what it was refused.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunDetails {
    /// The run.
    #[serde(flatten)]
    pub run: Run,
    /// The state in its last checkpoint.
    pub checkpoint: Option<Value>,
    /// Its actions that did not go ahead.
    pub refusals: Vec<Refusal>,
}
