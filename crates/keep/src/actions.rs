//! An action's way through the roster: proposed, let through, and reported or given up.

use std::collections::BTreeSet;
use std::path::Path;

use crate::changes::Change;
use crate::look::Scope;
use crate::nearby::Surroundings;
use crate::project::Project;
use crate::roster::{Intent, Open, Stage, Untold};
use crate::{Error, HOUR, Result, SECOND, now};

/// How many actions a roster holds. Past that, the oldest is taken to be over.
const MAX_OPEN: usize = 32;
const MAX_UNTOLD: usize = 16;
/// How long one stays that has no verdict yet, or has ended.
const MOMENT: i64 = 60 * SECOND;
/// How long one that is not reported may still be running.
const MAX_RUNNING: i64 = 2 * HOUR;

/// What an action really changed.
#[derive(Debug, Default)]
pub struct Observed {
    /// Its execution's id.
    pub id: String,
    /// The event that stands in for its report.
    pub stand_in: String,
    /// What is lost comes first.
    pub changes: Vec<Change>,
}

impl Project {
    /// Keeps all that the action could lose. It gives what [`Self::admit`] knows the action by.
    pub fn propose(&mut self, intent: Intent) -> Result<i64> {
        self.saving(|project| {
            project.roster.used = now();
            project.expire()?;
            project.drop_stale();
            let roster = &mut project.roster;
            // A prompt that was declined is never reported, and its person may be editing by now.
            let is_doubtful = |own: &Open| {
                own.intent.encloses || own.intent.is_prompted && own.stage == Stage::Running
            };
            for own in roster.open.iter_mut().filter(|own| is_doubtful(own)) {
                own.stage = Stage::Lingering;
            }
            let (outside, mut nearby) = Surroundings::of(project).watched_for(&intent);
            let mut open = Open {
                stage: Stage::Proposed,
                since: now(),
                outside,
                nearby: Vec::new(),
                has_changes: false,
                untold: None,
                intent,
            };
            // The look may find code that names more, which then needs one too.
            for _ in 0..2 {
                let known = (project.roster.git.clone(), project.roster.nearby.clone());
                if !open.intent.is_exact {
                    nearby.extend(known.1.iter().cloned());
                    open.nearby = Vec::from_iter(BTreeSet::from_iter(nearby.clone()));
                }
                project.look(&Scope::of(&open))?;
                let roster = &project.roster;
                if open.intent.is_exact || (&known.0, &known.1) == (&roster.git, &roster.nearby) {
                    break;
                }
            }
            let since = open.since;
            project.roster.open.push(open);
            Ok(since)
        })
    }

    /// Says that the action that was `proposed` goes ahead under `id`, or without one that it does not.
    pub fn admit(&mut self, proposed: i64, id: Option<&str>, is_prompted: bool) -> Result<()> {
        self.saving(|project| {
            let all = &mut project.roster.open;
            let position =
                all.iter().position(|own| (own.stage, own.since) == (Stage::Proposed, proposed));
            let open = position.map(|position| all.remove(position));
            // A host with two hooks proposes each action twice.
            let is_new = |id: &&str| all.iter().all(|own| own.intent.action.id != *id);
            if let Some((mut open, id)) = open.zip(id.filter(is_new)) {
                (open.intent.action.id, open.intent.is_prompted) = (id.to_owned(), is_prompted);
                all.retain(|own| own.stage != Stage::Ended || !own.is_like(&open.intent));
                all.push(Open { stage: Stage::Running, ..open });
            }
            Ok(())
        })
    }

    /// Looks at what the action of `run` that is known by `key` has changed. `None` if there is none.
    pub fn observe(&mut self, run: &str, key: &str, has_run: bool) -> Result<Option<Observed>> {
        self.saving(|project| {
            let all = &project.roster.open;
            // An id may come again, and a twin that was never reported is older than this.
            let find = |is_running: bool| {
                all.iter().rposition(|own| {
                    (own.intent.action.run == run && own.intent.key == key)
                        && own.stage != Stage::Proposed
                        && own.intent.action.has_run != is_running
                })
            };
            let Some(position) = find(true).or_else(|| find(false)) else { return Ok(None) };
            let open = &mut project.roster.open[position];
            if !has_run {
                project.roster.open.remove(position);
                return Ok(None);
            } else if !std::mem::replace(&mut open.intent.action.has_run, true) {
                open.stage = if open.intent.encloses { open.stage } else { Stage::Running };
                let scope = Scope { is_report: true, ..Scope::of(open) };
                project.look(&scope)?;
                let open = &mut project.roster.open[position];
                let stage = if open.intent.lingers { Stage::Lingering } else { Stage::Ended };
                (open.stage, open.since, open.untold) = (stage, now(), open.untold.map(|_| false));
            }
            project.observed(position).map(Some)
        })
    }

    /// At the end of a turn or of a run: gives the actions in it that were never reported, and changed something.
    pub fn close(&mut self, run: &str, is_over: bool) -> Result<Vec<Observed>> {
        self.saving(|project| {
            let is_own = |own: &Open| own.intent.action.is_in(run) && own.stage != Stage::Proposed;
            // Such a host would have reported it, so what has changed since is its person's doing.
            let all = &mut project.roster.open;
            all.retain(|own| !is_own(own) || !own.intent.is_prompted || own.intent.action.has_run);
            let awaited = all.iter().filter(|own| is_own(own) && own.stage != Stage::Ended);
            let scope = awaited.map(Scope::of).reduce(Scope::join);
            let mut looked = scope.map_or(Ok(()), |scope| project.look(&scope));
            let mut unreported = Vec::new();
            for (position, open) in project.roster.open.iter().enumerate() {
                if is_own(open) && open.stage == Stage::Running && open.has_changes {
                    unreported.push(project.observed(position)?);
                }
            }
            looked = looked.and_then(|()| project.gather_untold(run));
            let goes_on = |own: &Open| !is_over && own.stage != Stage::Ended && own.intent.lingers;
            project.roster.open.retain(|own| !is_own(own) || goes_on(own));
            project
                .roster
                .open
                .iter_mut()
                .filter(|own| is_own(own))
                .for_each(|own| own.stage = Stage::Lingering);
            unreported.retain(|own| !own.changes.is_empty());
            looked.map(|()| unreported)
        })
    }

    /// The losses in `run` that are news to its person, or to its agent if that `listens` now.
    pub fn tell(&mut self, run: &str, listens: bool) -> Result<Vec<Untold>> {
        let has_any = self.roster.untold.iter().any(|own| own.run == run);
        if !has_any && self.roster.open.iter().all(|own| own.untold != Some(false)) {
            return Ok(Vec::new());
        }
        self.saving(|project| {
            project.gather_untold(run)?;
            let all = &mut project.roster.untold;
            let told = all.iter().filter(|own| own.run == run).cloned().collect();
            all.retain(|own| own.run != run || !listens);
            all.iter_mut().for_each(|own| own.is_known_to_person |= own.run == run);
            Ok(told)
        })
    }

    fn gather_untold(&mut self, run: &str) -> Result<()> {
        for position in 0..self.roster.open.len() {
            let open = &mut self.roster.open[position];
            let is_due = |is_shared: &mut bool| !*is_shared && open.intent.action.is_in(run);
            if open.untold.take_if(is_due).is_some() {
                let action = open.intent.action.clone();
                let untold = |lost| Untold { run: run.to_owned(), lost, is_known_to_person: false };
                let lost = self.lost_work(&action)?;
                let all = &mut self.roster.untold;
                all.retain(|own| own.lost.id != action.id);
                all.extend(lost.map(untold));
                all.drain(..all.len().saturating_sub(MAX_UNTOLD));
            }
        }
        Ok(())
    }

    fn observed(&self, position: usize) -> Result<Observed> {
        let Open { intent, has_changes, .. } = &self.roster.open[position];
        let (id, stand_in) = (intent.action.id.clone(), intent.stand_in.clone());
        if !has_changes {
            return Ok(Observed { id, stand_in, changes: Vec::new() });
        }
        let vault = self.vault()?;
        if vault.action(&id)?.is_some_and(|own| own.has_run != intent.action.has_run) {
            vault.update_action(&intent.action)?;
        }
        Ok(Observed { changes: self.changes(&vault.steps(&id)?), id, stand_in })
    }

    fn drop_stale(&mut self) {
        let all = &mut self.roster.open;
        all.retain(|own| match own.stage {
            Stage::Proposed | Stage::Ended => now() - own.since < MOMENT,
            _ if own.intent.encloses => now() - own.since < 24 * HOUR,
            Stage::Running | Stage::Lingering => now() - own.since < MAX_RUNNING,
        });
        while all.len() >= MAX_OPEN {
            let rank = |own: &Open| (own.stage != Stage::Ended, own.intent.encloses, own.since);
            let least = (0..all.len()).min_by_key(|position| rank(&all[*position]));
            all.remove(least.unwrap_or_default());
        }
    }

    /// The run of the action under way that has been let run an undo.
    pub fn permitted_run(&self) -> Result<String> {
        let mut running = self.roster.open.iter().rev().filter(|own| own.stage == Stage::Running);
        let open = running.find(|own| own.intent.may_undo).map(|own| &own.intent.action);
        open.map(|own| own.parent.as_ref().unwrap_or(&own.run).clone()).ok_or_else(|| {
            let why = "an agent can undo only by a command of its own that says `seamgate undo`";
            Error::Refused(format!("{why}; a person can run this in a terminal of their own"))
        })
    }

    /// Whether `path` is the project's, or its repository's.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        self.roster.is_project()
            && std::iter::once(&self.roster.root)
                .chain(&self.roster.git)
                .any(|own| path.starts_with(own))
    }
}

impl Open {
    fn is_like(&self, other: &Intent) -> bool {
        (&self.intent.action.run, &self.intent.key) == (&other.action.run, &other.key)
    }
}
