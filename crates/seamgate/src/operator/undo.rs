//! Taking an action back: by its tool's compensation, and from the copies of the files that it changed.

use std::time::Instant;

use seamgate_keep::{Action, Project, Restored};
use seamgate_store::{CallStatus, Topic};
use serde_json::json;

use super::changes::{FILES_PATIENCE, failed};
use crate::commit::record::Logged;
use crate::commit::undo::{Note, Undoable, Undone};
use crate::gate::keeping::undoing;
use crate::operator::Operator;
use crate::vocabulary::{Filter, OperatorError, Order, Outcome, Selection, Timestamp, UndoRequest};

/// Notes hold whole arguments and results, so few are read at a time.
const PRUNED_AT_ONCE: usize = 64;
/// How many paths of each kind an undo's record lists.
const RECORDED_PATHS: usize = 100;

fn about(action: &Action, has_loss: bool) -> Undoable {
    let Action { id, run, tool, input, time, has_run, undone, .. } = action.clone();
    Undoable { execution_id: id, run, tool, input, time, has_copy: true, has_loss, has_run, undone }
}

fn already(id: &str, (by, at): &(String, Timestamp)) -> OperatorError {
    OperatorError::Settled(format!("{id} was undone by {by} at {at:.0}"))
}

impl Operator {
    /// The `latest` executions that can still be undone, oldest first.
    pub fn undoable(&self, latest: usize) -> Outcome<Vec<Undoable>> {
        let keeper = self.keeper();
        keeper.expire();
        drop(self.project_of(&Selection::Last)?);
        let notes: Vec<Note> = self.here().read(|tables| tables.notes("", Topic::Undo))?;
        let is_open = |note: &Note| {
            note.about.undone.is_none()
                && note.status != CallStatus::Released
                && (note.compensable.is_some()
                    || keeper.has_released_copy(&note.about.execution_id))
        };
        let mut open: Vec<_> =
            keeper.undoable(latest).iter().map(|own| about(&own.0, own.1)).collect();
        let is_listed =
            |own: &Note| open.iter().any(|listed| listed.execution_id == own.about.execution_id);
        let others: Vec<_> =
            notes.into_iter().filter(|own| is_open(own) && !is_listed(own)).collect();
        open.extend(others.into_iter().map(|own| own.about));
        open.sort_by_key(|about| about.time);
        Ok(open.split_off(open.len().saturating_sub(latest)))
    }

    /// Runs the execution's compensation, and takes back its changes to files. With `force`, newer
    /// work is moved aside, and a compensation runs although the call or an earlier attempt did not end well.
    pub fn undo(&self, execution: &str, by: &str, force: bool) -> Outcome<Undone> {
        let selection = Selection::Action(execution.to_owned());
        self.take_back(&UndoRequest { selection, paths: Vec::new(), is_dry_run: false, force }, by)
    }

    /// Like [`Self::undo`], for a whole run or only some paths, which may be relative. Only one
    /// whole action has its compensation run. An agent's process may undo its own run's changes to files.
    pub fn take_back(&self, request: &UndoRequest, by: &str) -> Outcome<Undone> {
        let cwd = self.options.absolute(".");
        let paths = request.paths.iter().map(|own| undoing::located(&cwd, own)).collect();
        let request = &UndoRequest { paths, ..request.clone() };
        if let Some(answer) = self.ask_supervisor("undo", request) {
            return answer;
        }
        let Selection::Action(id) = &request.selection else {
            return self.undo_files(request, by)?.ok_or_else(|| self.nothing(&request.selection));
        };
        let note = self.here().read(|tables| Note::read(tables, id))?;
        if let Some(note) =
            note.as_ref().filter(|_| self.keeper().has_released_copy(id) && !self.is_for_sandbox)
        {
            let Undoable { run, tool, input, time, has_run, .. } = note.about.clone();
            let action =
                Action { id: id.clone(), run, tool, input, time, has_run, ..Action::default() };
            let home = self.options.real(&self.options.home);
            self.keeper()
                .adopt_released_copy(&action, &home, Instant::now() + FILES_PATIENCE)
                .map_err(failed)?;
        }
        let is_whole = request.paths.is_empty() && !request.is_dry_run && !self.is_for_sandbox;
        let due = note
            .as_ref()
            .filter(|own| is_whole && own.compensable.as_ref().is_some_and(|own| !own.is_done()));
        let compensation = due
            .map(|note| {
                self.refuse_agent().and_then(|()| self.here().compensate(note, by, request.force))
            })
            .transpose()?;
        match (self.undo_files(request, by), compensation, note) {
            (Ok(Some(undone)), compensation, _) => Ok(Undone { compensation, ..undone }),
            // The compensation may have left nothing to do.
            (Ok(None) | Err(OperatorError::Settled(_)), compensation @ Some(_), _) => {
                Ok(Undone { execution_id: id.clone(), compensation, ..Undone::default() })
            }
            (Ok(None), _, Some(Note { about: Undoable { undone: Some(undone), .. }, .. })) => {
                Err(already(id, &undone))
            }
            (Ok(None), _, Some(Note { compensable: Some(_), .. })) => {
                Err(OperatorError::Settled(format!(
                    "{id} changed no files; without options, a person's undo runs its compensation"
                )))
            }
            (Ok(None), ..) => Err(self.nothing(&request.selection)),
            (Err(error), ..) => Err(error),
        }
    }

    /// `None` if no changes to files are kept for what is selected.
    fn undo_files(&self, request: &UndoRequest, by: &str) -> Outcome<Option<Undone>> {
        let Some(mut project) = self.project_of(&request.selection)? else { return Ok(None) };
        let actions = project.actions(&request.selection).map_err(failed)?;
        let Some(latest) = actions.first() else { return Ok(None) };
        let mut person = Some(by);
        if !request.is_dry_run && (self.is_for_sandbox || self.refuse_agent().is_err()) {
            let forbidden = |own: seamgate_keep::Error| {
                OperatorError::Forbidden(format!("only a person may do this: {own}"))
            };
            let (run, (in_force, place)) =
                (project.permitted_run().map_err(forbidden)?, self.policy_of(&project)?);
            undoing::objection(&project, &actions, request, &run, (&in_force.policy, &place))
                .map_or(Ok(()), |why| Err(OperatorError::Forbidden(why)))?;
            person = None;
        }
        let done = project.undo(&actions, request, person, self.is_for_sandbox).map_err(failed)?;
        drop(project);
        if done.is_empty() {
            let unchanged = || {
                OperatorError::Settled("all that was changed is as it was before already".into())
            };
            return Err(latest
                .undone
                .as_ref()
                .map_or_else(unchanged, |undone| already(&latest.id, undone)));
        }
        let Restored { restored, removed, moved_aside, left, redo } = done;
        if !request.is_dry_run {
            let few = |all: &[String]| all[..all.len().min(RECORDED_PATHS)].to_vec();
            let result = json!({
                "restored": few(&restored), "removed": few(&removed), "moved_aside": few(&moved_aside),
                "left": few(&left), "redo": redo,
            });
            let record = |tables: &_, now| {
                about(latest, false)
                    .record(
                        tables,
                        now,
                        ("undo", person.unwrap_or(Project::AGENT)),
                        Ok(Some(result.clone())),
                    )
                    .map(Ok)
            };
            self.here().desk.local()?.derive(record)?;
        }
        let execution_id = latest.id.clone();
        Ok(Some(Undone {
            execution_id,
            compensation: None,
            restored,
            removed,
            moved_aside,
            left,
            redo,
        }))
    }

    /// Forgets how to undo the executions from `before` that time, but for those whose copy is kept.
    pub(crate) fn prune_undoable(&self, before: Timestamp) -> Outcome<()> {
        self.keeper().expire();
        let (mut after, mut turn) = (String::new(), Instant::now());
        loop {
            let mut notes: Vec<(String, Note)> =
                self.read(|tables| tables.keyed_notes("", Topic::Undo, &after, PRUNED_AT_ONCE))?;
            let Some((last, _)) = notes.last() else { return Ok(()) };
            after.clone_from(last);
            notes.retain(|(id, note)| {
                note.about.time < before && !self.keeper().has_released_copy(id)
            });
            self.prune_step(&mut turn, |tables| {
                let remove = |(id, _): &(String, _)| tables.remove_note("", Topic::Undo, id);
                notes.iter().try_for_each(|note| remove(note).map(drop))
            })?;
        }
    }

    /// Why there is nothing to undo or to show for `selection`.
    pub(super) fn nothing(&self, selection: &Selection) -> OperatorError {
        let execution = match selection {
            Selection::Action(id) => id,
            Selection::Last => {
                return OperatorError::Settled("no action that changed this project's files is left to undo; `seamgate undo` lists all that is kept".into());
            }
            Selection::Run(id) => {
                return OperatorError::Settled(format!(
                    "no changes to files are kept for the run {id}"
                ));
            }
        };
        let fields = vec![("execution_id", execution.to_owned())];
        let last = self.first(&Filter { fields, ..Filter::default() }, Order::Descending);
        let why = "no changes to files are kept on this machine for it";
        match last.as_ref().map(|own| own.as_ref().and_then(Logged::read)) {
            Ok(None) => OperatorError::Unknown(format!("execution {execution}")),
            Ok(Some(logged)) => OperatorError::Settled(format!(
                "there is no inverse of {execution}: {} has no `undo` in its contract, and {why}",
                logged.tool()
            )),
            Err(_) => OperatorError::Settled(format!("there is no inverse of {execution}: {why}")),
        }
    }
}
