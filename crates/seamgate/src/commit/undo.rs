//! What the store holds so that an action can be taken back by its tool's compensation.

use std::path::PathBuf;

use seamgate_store::{CallStatus, Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::commit::record::{log, said};
use crate::vocabulary::{Code, Decision, Event, Timestamp, Verdict};

/// An execution for which something is kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Undoable {
    /// Its id.
    pub execution_id: String,
    /// Its run.
    pub run: String,
    /// Its tool.
    pub tool: String,
    /// What it was mainly about.
    pub input: Option<String>,
    /// When it was let through.
    pub time: Timestamp,
    /// Whether its changes to files can be taken back.
    pub has_copy: bool,
    /// Whether those lost content that existed nowhere else.
    #[serde(default)]
    pub has_loss: bool,
    /// Whether it was reported to have run.
    pub has_run: bool,
    /// Who undid it, and when.
    pub undone: Option<(String, Timestamp)>,
}

/// What the store holds for an [`Undoable`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Note {
    pub about: Undoable,
    pub status: CallStatus,
    pub compensable: Option<Compensable>,
}

/// What an undo did.
#[derive(Debug, Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Undone {
    /// The execution; of a run, the latest.
    pub execution_id: String,
    /// What its compensation answered, if that ran now.
    pub compensation: Option<Value>,
    /// The files, folders, links, refs and stashes that are back.
    pub restored: Vec<String>,
    /// What the action had made, and is gone again.
    pub removed: Vec<String>,
    /// What was in the way, and where it is now.
    pub moved_aside: Vec<String>,
    /// What is not back, and why. Unless this is empty, the undo can be asked for again.
    pub left: Vec<String>,
    /// The id under which this undo can itself be undone.
    pub redo: Option<String>,
}

impl Note {
    pub(crate) fn read(tables: &Tables, id: &str) -> seamgate_store::Result<Option<Self>> {
        tables.note("", Topic::Undo, id)
    }

    pub(crate) fn write(&self, tables: &Tables) -> seamgate_store::Result<()> {
        tables.put_note("", Topic::Undo, &self.about.execution_id, self)
    }

    /// Saves it, and records that `by` got this far with undoing it.
    pub(crate) fn record(
        &self,
        tables: &Tables,
        now: Timestamp,
        (name, by): (&str, &str),
        outcome: Result<Option<Value>, Value>,
    ) -> seamgate_store::Result<()> {
        self.write(tables)?;
        self.about.record(tables, now, (name, by), outcome)
    }
}

impl Undoable {
    pub(crate) fn record(
        &self,
        tables: &Tables,
        now: Timestamp,
        (name, by): (&str, &str),
        outcome: Result<Option<Value>, Value>,
    ) -> seamgate_store::Result<()> {
        let Self { execution_id, run, tool, .. } = self;
        let (result, error) = outcome.map_or_else(|error| (None, Some(error)), |own| (own, None));
        let event = Event { tool: Some(tool.clone()), result, error, ..said(run, by, None) };
        let verdict = Verdict {
            decision: Decision::Allow,
            code: Code::Approved,
            execution_id: Some(execution_id.clone()),
            ..Verdict::default()
        };
        log(tables, now, name, &event, &verdict)
    }
}

/// What a compensation is told, and where its policy is found.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Compensable {
    pub actor: Option<String>,
    pub environment: Option<String>,
    pub args: Value,
    pub result: Option<Value>,
    pub error: Option<Value>,
    /// The project's root, unless that is on a client's machine.
    pub root: Option<String>,
    /// The file that stood in the place of the project's policy.
    pub policy: Option<PathBuf>,
    pub attempt: Attempt,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Attempt {
    #[default]
    None,
    /// By this time it has ended, whether or not that was recorded.
    Started(Timestamp),
    Failed(String),
    Done,
}

impl Compensable {
    pub(crate) fn is_done(&self) -> bool {
        self.attempt == Attempt::Done
    }
}
