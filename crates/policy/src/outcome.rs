//! The words in which a decision is given.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the runtime must do, from mildest to strictest.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// No objection; the host's own permissions decide.
    #[default]
    Defer,
    /// Go ahead.
    Allow,
    /// A person must agree first.
    Ask,
    /// Do not go ahead.
    Deny,
}

/// The check that spoke. Among equally strict checks, the earlier is named.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The run is suspended, halted or cancelled.
    Suspended,
    /// The actor lacks a scope that the tool needs.
    Scope,
    /// The actor is unknown, or may not use the tool.
    Allowlist,
    /// The call does not fit the tool's contract.
    Contract,
    /// The tool's definition is not the one that was pinned.
    Drift,
    /// A limit is used up.
    Limit,
    /// A rule matched.
    Rule,
    /// The action runs code, or deletes files, that cannot be seen.
    Opaque,
    /// An outside check objects.
    Check,
    /// The tool's tier decided.
    Tier,
    /// The gate could not evaluate.
    Fault,
    /// It is a dry run, and the action is no read.
    DryRun,
    /// Nothing else spoke.
    #[default]
    Default,
    /// A person approved this action.
    Approved,
    /// A person rejected this action.
    Rejected,
    /// The action has already happened.
    Duplicate,
    /// The action was let through before, and nobody knows whether it happened.
    UnknownOutcome,
    /// What ran is not what was judged.
    Mismatch,
}

/// Why the gate could not evaluate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
#[error("{message}")]
pub struct Fault {
    /// What failed.
    pub kind: FaultKind,
    /// The cause, and what a person must mend.
    pub message: String,
}

impl Fault {
    /// A fault of this kind.
    pub fn new(kind: FaultKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }
}

impl From<seamgate_effects::FactError> for Fault {
    fn from(error: seamgate_effects::FactError) -> Self {
        match error {
            seamgate_effects::FactError::Deadline => Self::new(FaultKind::Deadline, error),
            seamgate_effects::FactError::Unavailable(_) => Self::new(FaultKind::Input, error),
        }
    }
}

/// What failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The policy is missing or does not load.
    Policy,
    /// The event is malformed or past a limit.
    Input,
    /// The store cannot be read or written.
    Store,
    /// The server cannot be reached, or fails.
    Server,
    /// The token is not accepted, or the run is not the caller's.
    Identity,
    /// A condition could not be evaluated.
    Condition,
    /// An outside check did not answer.
    Check,
    /// The verdict was not ready in time.
    Deadline,
    /// A defect in the gate.
    Panic,
}

/// A moment at which the runtime calls the gate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Seam {
    /// A run begins.
    RunStart,
    /// The user speaks.
    Prompt,
    /// The agent proposes an action.
    #[default]
    BeforeAction,
    /// An action has run.
    AfterAction,
    /// A batch of actions, or a turn, is over.
    StepEnd,
    /// A sub-agent has finished.
    SubagentEnd,
    /// The transcript is about to be shortened.
    BeforeCompact,
    /// The runtime tells the user something.
    Notification,
    /// The agent saves its state.
    Checkpoint,
    /// The run is over.
    RunEnd,
}

/// Prints a unit variant under the name that it has in JSON.
#[macro_export]
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}

display_as_serialized!(Decision, Code, FaultKind, Seam);
