//! Takes actions back. It touches only the paths that they changed, and never newer work.

mod apply;
mod history;
mod plan;
mod released;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::plan::Plan;
use crate::changes::Selection;
use crate::look::Scope;
use crate::project::Project;
use crate::roster::{Action, Intent, Open, Stage};
use crate::vault::Step;
use crate::version::{Version, git_folder};
use crate::{Error, Result, fresh_id, now};

/// The name under which a file is made beside its place. One that a kill leaves is used again.
pub(crate) const DRAFT: &str = ".seamgate-restoring";

/// What is to be undone.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// The actions.
    pub selection: Selection,
    /// Only what is at or beneath these real paths; all, if there are none.
    pub paths: Vec<String>,
    /// Only say what would be done.
    pub is_dry_run: bool,
    /// Move newer work aside.
    pub force: bool,
}

/// What an undo did to files. Paths are absolute.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Restored {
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

impl Restored {
    /// Whether there was nothing to do.
    pub fn is_empty(&self) -> bool {
        [&self.restored, &self.removed, &self.moved_aside, &self.left]
            .iter()
            .all(|own| own.is_empty())
    }
}

impl Request {
    /// Whether it is about `path`.
    pub fn covers(&self, path: &Path) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|own| path.starts_with(own))
    }
}

impl Project {
    /// Who has undone an action, if no person has.
    pub const AGENT: &str = "its agent";

    /// Takes back `actions`, the latest first, for a `person` or else for their agent. If the undo is
    /// `confined`, as for a sandbox, it stays inside the project and starts no program.
    pub fn undo(
        &mut self,
        actions: &[Action],
        request: &Request,
        person: Option<&str>,
        is_confined: bool,
    ) -> Result<Restored> {
        self.saving(|project| {
            let mut all = Vec::new();
            for action in actions {
                let mut steps = project.vault()?.steps(&action.id)?;
                let is_above = |own: &Step| {
                    own.after.is_none()
                        && request.paths.iter().any(|path| Path::new(path).starts_with(&own.path))
                };
                steps.retain(|own| request.covers(&own.path) || is_above(own));
                all.push((action.id.as_str(), steps));
            }
            let is_changed = |path: &Path| {
                all.iter().flat_map(|own| &own.1).any(|own| own.path.starts_with(path))
            };
            let root = Path::new(&project.roster.root);
            if let Some(path) = request.paths.iter().find(|own| !is_changed(own.as_ref())) {
                return Err(Error::Refused(format!("nothing was changed at {path}")));
            } else if !root.exists()
                && !all.iter().flat_map(|own| &own.1).any(|own| own.path == root)
            {
                return Err(Error::Refused(format!(
                    "the project is no longer at {}; move it back there first",
                    root.display()
                )));
            }
            let scope = project.scope_of(all.iter().flat_map(|own| &own.1));
            project.look(&scope)?;
            let mut plan = Plan::new(project, request.force, is_confined)?;
            all.iter().try_for_each(|(id, steps)| plan.take_back(id, steps))?;
            let mut restored = plan.carry_out(request.is_dry_run)?;
            if !request.is_dry_run && !restored.is_empty() {
                restored.redo = project.note_undo(actions, scope, person.is_none())?;
                if restored.left.is_empty() && request.paths.is_empty() {
                    project.mark_undone(actions, person.unwrap_or(Self::AGENT))?;
                }
            }
            Ok(restored)
        })
    }

    fn scope_of<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Scope {
        let is_whole = self.roster.given_up.is_none();
        let (mut outside, mut forced) = (BTreeSet::new(), BTreeSet::new());
        for step in steps {
            let is_folder = [&step.before, &step.after]
                .iter()
                .any(|own| own.as_ref().is_some_and(Version::is_folder));
            if !is_whole || !is_folder && git_folder(&step.path, &self.roster.git).is_none() {
                forced.insert(step.path.clone());
            }
            if !self.holds(&step.path) && !step.path.ancestors().any(|own| outside.contains(own)) {
                outside.insert(step.path.clone());
            }
        }
        let outside =
            outside.iter().map(|own: &PathBuf| own.to_string_lossy().into_owned()).collect();
        Scope { is_whole, outside, forced: forced.into_iter().collect(), is_report: false }
    }

    /// Makes an action of the undo, and gives its id if it has changed anything.
    fn note_undo(
        &mut self,
        undone: &[Action],
        scope: Scope,
        is_agents: bool,
    ) -> Result<Option<String>> {
        let Some(oldest) = undone.last() else { return Ok(None) };
        let action = Action {
            id: fresh_id("x_", 16)?,
            // A person's undo is in no run, so that no agent can take it back.
            run: if is_agents { oldest.run.clone() } else { String::new() },
            parent: oldest.parent.clone().filter(|_| is_agents),
            tool: "undo".into(),
            input: Some(if undone.len() == 1 {
                format!("undo {}", oldest.id)
            } else {
                format!("undo --run {}", oldest.run)
            }),
            time: Timestamp::now(),
            has_run: true,
            undoes: undone.iter().map(|own| own.id.clone()).collect(),
            ..Action::default()
        };
        let (intent, outside) = (Intent { action, ..Intent::default() }, scope.outside.clone());
        let open = Open {
            intent,
            stage: Stage::Running,
            since: now(),
            outside,
            nearby: Vec::new(),
            has_changes: false,
            untold: None,
        };
        self.roster.used = now();
        self.roster.open.push(open);
        let looked = self.look(&scope);
        let open = self.roster.open.pop().filter(|own| own.has_changes);
        looked.map(|()| open.map(|own| own.intent.action.id))
    }

    fn mark_undone(&self, actions: &[Action], by: &str) -> Result<()> {
        let vault = self.vault()?;
        for action in actions {
            vault.update_action(&Action {
                undone: Some((by.to_owned(), Timestamp::now())),
                ..action.clone()
            })?;
        }
        // What an undo took back stands again once that is undone.
        for id in actions
            .iter()
            .flat_map(|own| &own.undoes)
            .filter(|id| actions.iter().all(|own| own.id != **id))
        {
            vault
                .action(id)?
                .map_or(Ok(()), |own| vault.update_action(&Action { undone: None, ..own }))?;
        }
        Ok(())
    }
}
