//! Steering runs: resuming and cancelling one, and halting all.

use schemars::JsonSchema;
use seamgate_effects::text::is_same;
use seamgate_store::{Renewal, Suspension, Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Operator, OperatorError, Outcome, log, said, unknown};
use crate::settle::refresh;
use crate::settle::tickets::retire;
use crate::{
    Code, Decision, Event, Page, Refusal, Run, RunState, TicketStatus, Timestamp, Verdict,
};

/// How much of a generated id tells its run from others. That takes in the time in a UUID of version 7.
const SHORT_ID: usize = 13;
/// The least of an id that can stand for it, and how many of the runs that it fits are named.
const LEAST_ID: usize = 8;
const RUNS_NAMED: usize = 5;

/// The start of an id that a host has generated. One that a person may have chosen stays whole.
pub fn short_run_id(id: &str) -> &str {
    let digits = id.strip_prefix("r_").unwrap_or(id);
    let is_generated =
        digits.len() >= 24 && digits.bytes().all(|own| own.is_ascii_hexdigit() || own == b'-');
    if is_generated { &id[..SHORT_ID] } else { id }
}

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

impl Operator {
    /// The `latest` runs, oldest first.
    pub fn runs(&self, latest: usize) -> Outcome<Vec<Run>> {
        if let Some(remote) = &self.remote {
            let mut runs: Vec<Run> = remote.list("runs", &vec![], latest)?;
            runs.sort_by_key(|run| run.updated);
            return Ok(runs);
        }
        let now = (self.options.clock)();
        self.read(|tables| {
            let mut runs = tables.runs(latest)?;
            runs.iter_mut().try_for_each(|run| refresh(tables, run, now)).map(|()| runs)
        })
    }

    /// The first few runs whose ids start with `prefix`.
    pub fn runs_starting_with(&self, prefix: &str) -> Outcome<Vec<Run>> {
        if let Some(remote) = &self.remote {
            return remote.list("runs", &vec![("prefix", Some(prefix.to_owned()))], RUNS_NAMED);
        }
        let now = (self.options.clock)();
        self.read(|tables| {
            let mut runs = tables.runs_starting_with(prefix, RUNS_NAMED as i64)?;
            runs.iter_mut().try_for_each(|run| refresh(tables, run, now)).map(|()| runs)
        })
    }

    /// The id of the one run that `short` is the start of; or else `short` itself.
    pub fn whole_run_id(&self, short: &str) -> Outcome<String> {
        let runs =
            if short.len() < LEAST_ID { Vec::new() } else { self.runs_starting_with(short)? };
        let ids: Vec<_> = runs.iter().map(|run| run.id.as_str()).collect();
        match ids[..] {
            [only] => Ok(only.to_owned()),
            [_, _, ..] if !ids.contains(&short) => Err(OperatorError::Settled(format!(
                "{short} is the start of several runs' ids: {}",
                ids.join(", ")
            ))),
            _ => Ok(short.to_owned()),
        }
    }

    /// One run.
    pub fn run(&self, id: &str) -> Outcome<RunDetails> {
        if let Some(remote) = &self.remote {
            return remote.get(&["runs", id], &vec![]);
        }
        self.read(|tables| details(tables, id, (self.options.clock)()))?
            .ok_or_else(|| unknown("run", id))
    }

    /// Lets a suspended run go on, with a fresh allowance under each ceiling, and under the limit that
    /// suspended it.
    pub fn resume(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Run> {
        if let Some(remote) = &self.remote {
            return remote.post(&["runs", id, "resume"], &json!({ "note": note }));
        }
        self.steer(id, by, note, "run_resumed", |_, run| {
            let Some(Suspension { rule, .. }) = run.suspended.take() else {
                return Ok(Err(OperatorError::Settled(format!("run {id} is not suspended"))));
            };
            if !rule.starts_with("runs.") {
                run.renewals.insert(rule, Renewal { at: (self.options.clock)(), step: run.step });
            }
            (run.retries, run.resumed_at, run.state) = (0, Some(run.used), RunState::Waiting);
            Ok(Ok(()))
        })
    }

    /// Ends a run for good, and closes its tickets.
    pub fn cancel(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Run> {
        if let Some(remote) = &self.remote {
            return remote.post(&["runs", id, "cancel"], &json!({ "note": note }));
        }
        self.steer(id, by, note, "run_cancelled", |tables, run| {
            if run.state == RunState::Succeeded {
                return Ok(Err(OperatorError::Settled(format!("run {id} has already succeeded"))));
            }
            let reason =
                format!("{by} cancelled the run. {}", note.unwrap_or_default()).trim().to_owned();
            run.suspended = Some(Suspension { rule: "cancel".into(), reason, cancelled: true });
            for mut ticket in tables.tickets(false)? {
                let parent = tables.parent_of(&ticket.run)?;
                let is_own = ticket.run == run.id || parent.as_ref() == Some(&run.id);
                if is_own && ticket.status != TicketStatus::Rejected {
                    retire(tables, &mut ticket, TicketStatus::Closed)?;
                }
            }
            Ok(Ok(()))
        })
    }

    fn steer(
        &self,
        id: &str,
        by: &str,
        note: Option<&str>,
        name: &str,
        steer: impl Fn(&Tables, &mut Run) -> seamgate_store::Result<Outcome<()>>,
    ) -> Outcome<Run> {
        self.change(|tables, now| {
            let Some(mut run) = tables.run(id)? else { return Ok(Err(unknown("run", id))) };
            if run.suspended.as_ref().is_some_and(|own| own.cancelled) {
                return Ok(Err(OperatorError::Settled(format!("run {id} was cancelled"))));
            } else if let Err(refusal) = steer(tables, &mut run)? {
                return Ok(Err(refusal));
            }
            refresh(tables, &mut run, now)?;
            tables.put_run(&run)?;
            log(tables, now, name, &said(id, by, note), &Verdict::default())?;
            Ok(Ok(run))
        })
    }

    /// Refuses every action of `actor`, or of everyone, until the halt is lifted.
    pub fn halt(&self, actor: Option<&str>, by: &str, note: Option<&str>) -> Outcome<Halt> {
        if let Some(remote) = &self.remote {
            return remote.post(&["halts"], &json!({ "actor": actor, "note": note }));
        }
        if actor.is_some_and(|actor| actor.trim().is_empty()) {
            let cause = "the actor's name is empty; leave it out to halt everyone";
            return Err(crate::Fault::new(crate::FaultKind::Input, cause).into());
        }
        self.change(|tables, now| {
            let halt = Halt { actor: actor.map(str::to_owned), by: by.to_owned(), at: now };
            tables.put_note("", Topic::Halt, actor.unwrap_or_default(), &halt)?;
            let event = Event { args: json!({ "actor": actor }), ..said("", by, note) };
            let verdict =
                Verdict { decision: Decision::Deny, code: Code::Suspended, ..Verdict::default() };
            log(tables, now, "halt", &event, &verdict).map(|()| Ok(halt))
        })
    }

    /// Lifts the halt on `actor`, or every halt, and gives those lifted.
    pub fn lift_halt(
        &self,
        actor: Option<&str>,
        by: &str,
        note: Option<&str>,
    ) -> Outcome<Vec<Halt>> {
        if let Some(remote) = &self.remote {
            let lifted = remote.post(&["halts", "lift"], &json!({ "actor": actor, "note": note }));
            return lifted.map(|page: Page<Halt>| page.items);
        }
        self.change(|tables, now| {
            let mut halts: Vec<Halt> = tables.notes("", Topic::Halt)?;
            halts.retain(|halt| actor.is_none() || halt.actor.is_some() && halt.covers(actor));
            for halt in &halts {
                tables.remove_note("", Topic::Halt, halt.actor.as_deref().unwrap_or_default())?;
                let event = Event { args: json!({ "actor": halt.actor }), ..said("", by, note) };
                log(tables, now, "halt_lifted", &event, &Verdict::default())?;
            }
            Ok(Ok(halts))
        })
    }

    /// The halts in force.
    pub fn halts(&self) -> Outcome<Vec<Halt>> {
        if let Some(remote) = &self.remote {
            return remote.get(&["halts"], &vec![]).map(|page: Page<Halt>| page.items);
        }
        self.read(|tables| tables.notes("", Topic::Halt))
    }
}

pub(crate) fn details(
    tables: &Tables,
    id: &str,
    now: Timestamp,
) -> seamgate_store::Result<Option<RunDetails>> {
    let Some(mut run) = tables.run(id)? else { return Ok(None) };
    refresh(tables, &mut run, now)?;
    let mut refusals: Vec<Refusal> = tables.notes(id, Topic::Refusal)?;
    refusals.sort_by_key(|refusal| refusal.step);
    Ok(Some(RunDetails { run, checkpoint: tables.note(id, Topic::Checkpoint, "")?, refusals }))
}
