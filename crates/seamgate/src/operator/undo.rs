//! Taking an action back: by its tool's compensation, or from a copy of the work that it destroyed.

use std::time::Instant;

use seamgate_store::{CallStatus, Topic};
use serde_json::json;

use crate::commit::record::Logged;
use crate::commit::undo::{Note, Undoable, Undone, keep, restore};
use crate::operator::Operator;
use crate::vocabulary::{Filter, OperatorError, Order, Outcome, Timestamp};

/// Notes hold whole arguments and results, so few are read at a time.
const PRUNED_AT_ONCE: usize = 64;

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
        let last = self.first(&Filter { fields, ..Filter::default() }, Order::Descending)?;
        Ok(match last.as_ref().and_then(Logged::read).as_ref().map(Logged::tool) {
            None => OperatorError::Unknown(format!("execution {execution}")),
            Some(tool) => OperatorError::Settled(format!(
                "there is no inverse of {execution}: {tool} was not a reversible tool with an \
                `undo` in its contract, and no copy was kept"
            )),
        })
    }
}
