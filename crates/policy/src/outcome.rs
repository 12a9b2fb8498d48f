//! The words in which a decision is given.

use serde::{Deserialize, Serialize};

/// What the runtime must do, from mildest to strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// The check that spoke.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// Nothing else spoke.
    #[default]
    Default,
    /// A rule matched.
    Rule,
    /// The gate could not evaluate.
    Fault,
}

/// Why the gate could not evaluate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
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

/// What failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The policy is missing or does not load.
    Policy,
    /// The event is malformed or past a limit.
    Input,
    /// The store cannot be read or written.
    Store,
    /// A condition could not be evaluated.
    Condition,
    /// The verdict was not ready in time.
    Deadline,
    /// A defect in the gate.
    Panic,
}

/// A moment at which the runtime calls the gate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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
