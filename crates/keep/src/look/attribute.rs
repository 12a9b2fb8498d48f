//! Gives a look's differences to the actions that may have made them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use seamgate_world::World;

use super::{Difference, Differences, Scope};
use crate::loss::{Assessor, Fate};
use crate::project::Project;
use crate::roster::{Action, How, Open, Roster, Stage};
use crate::vault::{Intake, Step, Vault};
use crate::version::{Maker, Version, git_folder, is_trivial};
use crate::{Result, SECOND, fresh_id, now};

/// A file that an action makes is no older than the action, give or take the file system's clock.
const CLOCK_SLACK: i64 = SECOND / 50;

/// Whose a difference may be.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// The running actions that could have made it, by their places in the roster; the likeliest last.
    Running(Vec<usize>),
    /// An action that may still be at work, or for which the path is watched by a guess. It gets
    /// what happened there only if that lost something, since others write there too.
    Doubtful(usize),
    /// No action explains it. It too is kept only for a loss.
    Between,
}

/// For each action that has got changes, whether they lost something and were only shared.
#[derive(Default)]
pub(super) struct Outcome(BTreeMap<usize, Option<bool>>);

impl Outcome {
    pub fn note_in(self, roster: &mut Roster) {
        for (position, untold) in self.0 {
            let open = &mut roster.open[position];
            open.has_changes = true;
            open.untold = open.untold.into_iter().chain(untold).min();
        }
    }
}

fn claim(project: &Project, path: &Path) -> Option<Claim> {
    let (all, is_inside) = (&project.roster.open, project.holds(path));
    let is_under = |roots: &[String]| roots.iter().any(|root| path.starts_with(root));
    let reaches = |own: &Open| is_under(&own.outside) || is_inside && !own.intent.is_exact;
    let at = |stage| (0..all.len()).filter(move |own| all[*own].stage == stage);
    let mut running: Vec<_> = at(Stage::Running).filter(|own| reaches(&all[*own])).collect();
    if let Some(&last) = running.last() {
        if all[last].names(path).is_some() || !all[last].intent.action.undoes.is_empty() {
            running = vec![last];
        }
        return Some(Claim::Running(running));
    }
    let guessed = at(Stage::Running).rfind(|own| is_under(&all[*own].nearby));
    let lingering = || at(Stage::Lingering).rfind(|own| reaches(&all[*own]));
    guessed.or_else(lingering).map(Claim::Doubtful).or(is_inside.then_some(Claim::Between))
}

/// Tells the vault of `differences`, and of what each action has to do with them.
pub(super) fn settle(
    project: &Project,
    world: &World<'_>,
    intake: &mut Intake<'_>,
    differences: &mut Differences,
    scope: &Scope,
    is_afresh: bool,
) -> Result<Outcome> {
    let (vault, all) = (project.vault()?, &project.roster.open);
    let assessor = Assessor::new(project, vault, world, differences);
    let mut histories = assessor.histories(intake, is_afresh)?;
    let (mut claimed, mut makers) = (BTreeMap::<Claim, Vec<Step>>::new(), Vec::new());
    let mut is_rescue = false;
    for (path, own) in differences.iter().filter(|own| !own.1.is_quiet) {
        let Some(claim) = claim(project, path) else { continue };
        let [before, after] = own.versions().map(Option::<&Version>::cloned);
        if before.is_none() && claim == Claim::Between && !histories.contains_key(path) {
            continue;
        }
        let actor =
            if let Claim::Running(own) = &claim { own.last().map(|own| &all[*own]) } else { None };
        let how = actor.and_then(|own| own.names(path));
        let is_vetted = actor.is_some_and(|own| {
            own.intent.is_exact && !own.intent.foresees_loss || !own.intent.action.undoes.is_empty()
        });
        let mut step = histories.remove(path).unwrap_or_default();
        if git_folder(path, &project.roster.git).is_none() {
            let fate = match Fate::of_vetted(own) {
                _ if !is_vetted => assessor.fate(path, own, how)?,
                Fate::Lives if how == Some(How::Replace) && assessor.is_abridged(own) => {
                    Fate::Damaged
                }
                vetted => vetted,
            };
            step.is_lost = fate.is_loss();
            let was_persons = own.before.as_ref().is_some_and(|own| own.maker == Maker::Person);
            is_rescue |= after.is_none() && fate != Fate::Saved && was_persons;
            let actor = actor.filter(|own| scope.is_report && own.intent.action.has_run);
            makers.extend(actor.map(|actor| (path.clone(), maker(own, fate, how, actor))));
        }
        // Nobody has said when it ended, and it made nothing where it only deletes.
        let is_newer = !scope.is_report && actor.is_some_and(|own| own.only_deletes(path));
        let after = after.filter(|_| !is_newer);
        if before.is_none() && after.is_none() && step.history.is_none() {
            continue;
        }
        claimed.entry(claim).or_default().push(Step { path: path.clone(), before, after, ..step });
    }
    for (path, maker) in makers {
        if !is_rescue && !is_persons_copy(vault, &path, differences)? {
            differences
                .get_mut(&path)
                .and_then(|own| own.after.as_mut())
                .into_iter()
                .for_each(|own| own.maker = maker);
        }
    }
    for (path, own) in differences.iter() {
        vault.put_entry(path, own.after.as_ref())?;
    }
    record(project, claimed)
}

/// Whose work is unsaved in a file once `actor` has changed it.
fn maker(own: &Difference, fate: Fate, how: Option<How>, actor: &Open) -> Maker {
    let own_work = if how.is_some() { Maker::Agent } else { Maker::Program };
    let is_fresh =
        |own: &Version| own.content().is_some() && own.modified >= actor.since - CLOCK_SLACK;
    match own.before.as_ref().filter(|own| own.version.is_some()).map(|own| own.maker) {
        _ if !own.versions()[1].is_some_and(is_fresh) => Maker::Person,
        Some(Maker::Agent) => Maker::Agent,
        None | Some(Maker::Program) => own_work,
        Some(Maker::Person) if fate == Fate::Saved || fate == Fate::Gone && how.is_none() => {
            own_work
        }
        Some(Maker::Person) => Maker::Person,
    }
}

/// Whether the file now at `path` holds the same as one of a person's.
fn is_persons_copy(vault: &Vault, path: &PathBuf, differences: &Differences) -> Result<bool> {
    let id = differences
        .get(path)
        .and_then(|own| own.versions()[1].filter(|own| own.size() > 0)?.kept());
    let holders = id.map(|id| vault.holders(&id)).transpose()?.unwrap_or_default();
    Ok(holders.iter().any(|(other, own)| other != path && own.maker == Maker::Person))
}

fn record(project: &Project, claimed: BTreeMap<Claim, Vec<Step>>) -> Result<Outcome> {
    let (vault, all, mut outcome) = (project.vault()?, &project.roster.open, Outcome::default());
    let until =
        now().saturating_add(project.settings().period.millis().saturating_mul(SECOND / 1000));
    let mut latest = BTreeSet::new();
    for (claim, steps) in claimed {
        let is_lost = steps.iter().any(|own| own.is_lost);
        let matters = |own: &Step| {
            own.history.is_some()
                || !git_folder(&own.path, &project.roster.git)
                    .is_some_and(|git| is_trivial(&own.path, git))
        };
        let owners = match claim {
            Claim::Running(owners) if is_lost || steps.iter().any(matters) => owners,
            Claim::Doubtful(owner) if is_lost => vec![owner],
            Claim::Between if is_lost => {
                let (id, time) = (fresh_id("x_", 16)?, Timestamp::now());
                let between = Action { id, time, has_run: true, ..Action::default() };
                vault.put_action(&between, until)?;
                steps.iter().try_for_each(|step| vault.put_step(&between.id, step, false))?;
                continue;
            }
            _ => continue,
        };
        for &owner in &owners {
            let is_shared = Some(&owner) != owners.last();
            steps.iter().try_for_each(|step| {
                vault.put_step(&all[owner].intent.action.id, step, is_shared)
            })?;
            let untold = outcome.0.entry(owner).or_default();
            *untold = untold.iter().copied().chain(is_lost.then_some(is_shared)).min();
            latest.extend((!is_shared || !all[owner].has_changes).then_some((!is_shared, owner)));
        }
    }
    latest
        .into_iter()
        .try_for_each(|(_, owner)| vault.put_action(&all[owner].intent.action, until))?;
    Ok(outcome)
}
