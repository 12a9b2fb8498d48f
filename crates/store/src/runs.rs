//! Runs: one agent's work on one task.

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Result, Tables};

/// Where a run stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// It has not been given work, or has finished its turn.
    #[default]
    Waiting,
    /// The agent is choosing its next action.
    Planning,
    /// An action was let through, and has not been reported.
    Executing,
    /// A ticket is open, or the run is suspended.
    WaitingOnHuman,
    /// It ended.
    Succeeded,
    /// It ended on an error or a refusal, or was cancelled.
    Failed,
}

/// One agent's work on one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// Its id.
    pub id: String,
    /// Where it stands.
    pub state: RunState,
    /// Who acts, unless an event says otherwise.
    pub actor: Option<String>,
    /// Where the actor is deployed, unless an event says otherwise.
    pub environment: Option<String>,
    /// The topmost run above it, which holds its labels and limits.
    pub parent: Option<String>,
    /// The project's root.
    pub root: String,
    /// What the project is known by, in all its worktrees.
    pub project: String,
    /// When it began.
    pub started: Timestamp,
    /// When its last event came.
    pub updated: Timestamp,
    /// How many actions it has proposed.
    pub step: u64,
    /// The labels of the results that it has seen.
    pub labels: Vec<String>,
    /// What it has used, with its sub-agents.
    pub used: Usage,
    /// What it had used when a person last resumed it. Ceilings count from there.
    pub resumed_at: Option<Usage>,
    /// Its denials and failures since the last success.
    pub retries: u64,
    /// How many of its actions were refused.
    pub refused: u64,
    /// The step up to which its person has been told of those.
    pub reported: u64,
    /// Whether nothing has gone ahead since the last refusal.
    pub blocked: bool,
    /// A ticket that it waits on, if there is any.
    pub open_ticket: Option<String>,
    /// Whether the time until its next event is spent waiting for a person.
    pub idle: bool,
    /// Why every action is refused, if so.
    pub suspended: Option<Suspension>,
    /// A digest of the last notice that its person was given.
    pub noticed: Option<u32>,
}

/// What ceilings count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Actions let through.
    pub actions: u64,
    /// Cost reported.
    pub cost: Decimal,
    /// Milliseconds not spent waiting for a person.
    pub active_ms: i64,
}

/// Why a run's actions are refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Suspension {
    /// The ceiling, limit or rule.
    pub rule: String,
    /// What happened.
    pub reason: String,
    /// Whether it was cancelled, and so can never go on.
    pub cancelled: bool,
}

/// An action that did not go ahead.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// Its number in the run.
    pub step: u64,
    /// The tool.
    pub tool: String,
    /// The rule, or else the check that spoke.
    pub rule: String,
    /// Its ticket, if it was asked about.
    pub ticket: Option<String>,
}

impl Tables {
    /// The run with this id.
    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        if let Some(run) =
            self.memo().and_then(|memo| memo.run.as_ref().filter(|run| run.id == id).cloned())
        {
            return Ok(Some(run));
        }
        Ok(self.documents("SELECT body FROM runs WHERE id = $1", [id])?.pop())
    }

    /// The `latest` runs to have had an event, oldest first.
    pub fn runs(&self, latest: usize) -> Result<Vec<Run>> {
        self.write_kept_run()?;
        let sql = "SELECT body FROM runs ORDER BY body ->> 'updated' DESC LIMIT $1";
        let mut runs: Vec<Run> =
            self.documents(sql, [i64::try_from(latest).unwrap_or(i64::MAX)])?;
        runs.sort_by_key(|run| run.updated);
        Ok(runs)
    }

    /// Saves `run`.
    pub fn put_run(&self, run: &Run) -> Result<()> {
        let Some(mut memo) = self.memo_to_change() else { return self.write_run(run) };
        let displaced = memo.run.replace(run.clone()).filter(|own| own.id != run.id);
        let was_unwritten = std::mem::replace(&mut memo.is_run_unwritten, true);
        displaced.filter(|_| was_unwritten).map_or(Ok(()), |own| self.write_run(&own))
    }

    /// A run that is saved many times in a transaction is written once.
    pub(crate) fn write_kept_run(&self) -> Result<()> {
        let Some(mut memo) = self.memo() else { return Ok(()) };
        let is_due = std::mem::take(&mut memo.is_run_unwritten);
        memo.run.as_ref().filter(|_| is_due).map_or(Ok(()), |run| self.write_run(run))
    }

    fn write_run(&self, run: &Run) -> Result<()> {
        self.execute("REPLACE INTO runs VALUES ($1, $2)", [&run.id, &serde_json::to_string(run)?])
            .map(drop)
    }
}
