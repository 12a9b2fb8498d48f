//! Taking an action back: by its tool's compensation, or from a copy of the work that it destroyed.

mod archive;
mod compensation;
mod folder;
mod history;
mod keep;
mod restore;

use std::time::Instant;

use seamgate_store::{CallStatus, Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::compensation::Compensable;
pub(crate) use self::keep::{Keeping, conclude};
use crate::operator::{Outcome, log, said};
use crate::{Code, Decision, Event, Filter, Operator, OperatorError, Timestamp, Verdict};

/// Notes hold whole arguments and results, so few are read at a time.
const PRUNED_AT_ONCE: usize = 64;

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
    /// Whether a copy of the work at risk is kept, and not yet restored.
    pub has_copy: bool,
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
#[derive(Debug, Clone, Default, Serialize)]
pub struct Undone {
    /// The execution.
    pub execution_id: String,
    /// What its compensation answered, if that ran now.
    pub compensation: Option<Value>,
    /// The files, folders, links, refs and stashes that are back.
    pub restored: Vec<String>,
    /// What was in the way, and where it is now.
    pub moved_aside: Vec<String>,
    /// What is not back, and why. Unless this is empty, the undo can be asked for again.
    pub left: Vec<String>,
}

impl Note {
    pub(crate) fn read(tables: &Tables, id: &str) -> seamgate_store::Result<Option<Self>> {
        tables.note("", Topic::Undo, id)
    }

    pub(crate) fn write(&self, tables: &Tables) -> seamgate_store::Result<()> {
        tables.put_note("", Topic::Undo, &self.about.execution_id, self)
    }

    /// Saves it, and records that `by` got this far with undoing it.
    fn record(
        &self,
        tables: &Tables,
        now: Timestamp,
        (name, by): (&str, &str),
        outcome: Result<Option<Value>, Value>,
    ) -> seamgate_store::Result<()> {
        let Undoable { execution_id, run, tool, .. } = &self.about;
        let (result, error) = outcome.map_or_else(|error| (None, Some(error)), |own| (own, None));
        let event = Event { tool: Some(tool.clone()), result, error, ..said(run, by, None) };
        let verdict = Verdict {
            decision: Decision::Allow,
            code: Code::Approved,
            execution_id: Some(execution_id.clone()),
            ..Verdict::default()
        };
        self.write(tables)?;
        log(tables, now, name, &event, &verdict)
    }
}

impl Operator {
    /// The `latest` executions that can still be undone, oldest first.
    pub fn undoable(&self, latest: usize) -> Outcome<Vec<Undoable>> {
        keep::sweep(&self.options);
        let notes: Vec<Note> = self.read(|tables| tables.notes("", Topic::Undo))?;
        let is_open = |note: &Note| {
            let is_kept = || keep::file(&self.options, &note.about.execution_id).exists();
            note.about.undone.is_none()
                && note.status != CallStatus::Released
                && (note.compensable.is_some() || is_kept())
        };
        let mut open: Vec<_> = notes.into_iter().filter(is_open).map(|note| note.about).collect();
        open.sort_by_key(|about| about.time);
        Ok(open.split_off(open.len().saturating_sub(latest)))
    }

    /// Runs the execution's compensation, and restores its copy. With `force`, newer work is moved
    /// aside, and a compensation runs although the call or an earlier attempt did not end well.
    pub fn undo(&self, execution: &str, by: &str, force: bool) -> Outcome<Undone> {
        self.refuse_agent()?;
        keep::sweep(&self.options);
        let find = || match self.read(|tables| Note::read(tables, execution))? {
            Some(Note { about: Undoable { undone: Some((by, at)), .. }, .. }) => {
                Err(OperatorError::Settled(format!("{execution} was undone by {by} at {at:.0}")))
            }
            Some(note) => Ok(note),
            None => Err(self.without_inverse(execution)?),
        };
        let note = find()?;
        let mut undone = Undone { execution_id: execution.to_owned(), ..Undone::default() };
        if note.compensable.as_ref().is_some_and(|own| !own.is_done()) {
            undone.compensation = Some(self.compensate(&note, by, force)?);
        }
        if note.about.has_copy {
            let copy = keep::open(&self.options, execution).map_err(OperatorError::Settled)?;
            // Another undo may have ended while this one waited for the copy.
            let mut note = find()?;
            restore::restore(&copy, &self.options, force, &mut undone);
            // The action may be yet to come, so the copy stays.
            if undone.restored.is_empty() && undone.left.is_empty() && note.compensable.is_none() {
                let cause = format!("all that {execution} put at risk is still in place");
                return Err(OperatorError::Settled(cause));
            }
            self.change(|tables, now| {
                let is_whole = undone.left.is_empty();
                note.about.has_copy = !is_whole;
                note.about.undone = is_whole.then(|| (by.to_owned(), now));
                let Undone { restored, moved_aside, left, .. } = &undone;
                let result =
                    json!({"restored": restored, "moved_aside": moved_aside, "left": left});
                note.record(tables, now, ("undo", by), Ok(Some(result))).map(Ok)
            })?;
            if undone.left.is_empty() {
                keep::discard(&self.options, execution);
            }
        }
        Ok(undone)
    }

    /// Forgets how to undo the executions from `before` that time, but for those whose copy is kept.
    pub(crate) fn prune_undoable(&self, before: Timestamp) -> Outcome<()> {
        keep::sweep(&self.options);
        let (mut after, mut turn) = (String::new(), Instant::now());
        loop {
            let mut notes: Vec<(String, Note)> =
                self.read(|tables| tables.keyed_notes("", Topic::Undo, &after, PRUNED_AT_ONCE))?;
            let Some((last, _)) = notes.last() else { return Ok(()) };
            after.clone_from(last);
            notes.retain(|(id, note)| {
                note.about.time < before && !keep::file(&self.options, id).exists()
            });
            self.prune_step(&mut turn, |tables| {
                let remove = |(id, _): &(String, _)| tables.remove_note("", Topic::Undo, id);
                notes.iter().try_for_each(|note| remove(note).map(drop))
            })?;
        }
    }

    fn without_inverse(&self, execution: &str) -> Outcome<OperatorError> {
        let fields = vec![("execution_id", execution.to_owned())];
        let mut tool = None;
        self.records(&Filter { fields, latest: Some(1), ..Filter::default() }, |record| {
            let body: Value = serde_json::from_str(&record.body).unwrap_or_default();
            tool = Some(body["tool"].as_str().unwrap_or_default().to_owned());
            std::ops::ControlFlow::Break(())
        })?;
        Ok(match tool {
            None => OperatorError::Unknown(format!("execution {execution}")),
            Some(tool) => OperatorError::Settled(format!(
                "there is no inverse of {execution}: {tool} was not a reversible tool with an \
                `undo` in its contract, and no copy was kept"
            )),
        })
    }
}
