//! Works out what each path is to hold once some actions are taken back, the latest first.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use seamgate_world::History;

use crate::Result;
use crate::project::Project;
use crate::vault::{Step, Vault};
use crate::version::{Version, git_folder, is_object, is_trivial};

const NEWER: &str = "something newer is there";

/// A path that is to change.
pub(super) struct Target {
    /// What the last look found there, and its stamp.
    pub present: Option<Version>,
    pub stamp: Option<u64>,
    pub wanted: Option<Version>,
    /// What is there is newer work.
    pub is_forced: bool,
}

pub(super) struct Plan<'a> {
    pub project: &'a Project,
    pub vault: &'a Vault,
    pub force: bool,
    pub is_confined: bool,
    pub targets: BTreeMap<PathBuf, Target>,
    /// Each with its action, and whether git must put it back since the repository has moved on.
    pub histories: Vec<(History, &'a str, bool)>,
    /// What cannot be taken back, and why.
    pub left: BTreeMap<PathBuf, String>,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project, force: bool, is_confined: bool) -> Result<Self> {
        let (targets, histories, left) = <_>::default();
        Ok(Self { project, vault: project.vault()?, force, is_confined, targets, histories, left })
    }

    pub fn take_back(&mut self, action: &'a str, steps: &[Step]) -> Result<()> {
        let mut in_git: BTreeMap<&Path, Vec<&Step>> = BTreeMap::new();
        let mut files = Vec::new();
        for step in steps {
            let git = git_folder(&step.path, &self.project.roster.git);
            if self.is_confined && !self.project.holds(&step.path) {
                self.left.insert(step.path.clone(), "it is outside the sandbox's project".into());
            } else if let Some(git) = git.or(step.history.map(|_| &*step.path)) {
                in_git.entry(git).or_default().push(step);
            } else {
                files.push(step);
            }
        }
        in_git.iter().try_for_each(|(git, steps)| self.repository(action, git, steps))?;
        // Files that went with a checkout would be out of place on the branch that stays.
        let stay: Vec<&Path> = in_git
            .into_keys()
            .filter(|git| self.left.contains_key(*git))
            .filter_map(Path::parent)
            .collect();
        for step in files
            .into_iter()
            .filter(|own| own.is_lost || !stay.iter().any(|top| own.path.starts_with(top)))
        {
            if !self.revert(step, self.force)? {
                self.left.insert(step.path.clone(), NEWER.into());
            }
        }
        Ok(())
    }

    fn target(&mut self, path: &Path) -> Result<&mut Target> {
        let entry = if self.targets.contains_key(path) { None } else { self.vault.entry(path)? };
        Ok(self.targets.entry(path.to_owned()).or_insert_with(|| {
            let (stamp, present) = entry.map(|own| (own.stamp, own.version)).unzip();
            let present = present.flatten();
            Target { wanted: present.clone(), present, stamp, is_forced: false }
        }))
    }

    /// Whether nothing has happened at the step's path since, but for a later step that is taken back.
    fn stands(&mut self, step: &Step) -> Result<bool> {
        let (vault, now) = (self.vault, self.target(&step.path)?.wanted.as_ref());
        Ok([&step.after, &step.before].iter().any(|own| vault.is_same(now, own.as_ref())))
    }

    /// Says whether the step can be taken back.
    fn revert(&mut self, step: &Step, force: bool) -> Result<bool> {
        let stands = self.stands(step)?;
        let target = self.target(&step.path)?;
        // Where nothing is, nothing is overwritten.
        let is_free = stands || target.wanted.is_none();
        if is_free || force {
            (target.wanted, target.is_forced) = (step.before.clone(), target.is_forced || !is_free);
        }
        Ok(is_free || force)
    }

    /// A git folder's files make sense only together, so all go back or none does.
    fn repository(&mut self, action: &'a str, git: &Path, steps: &[&Step]) -> Result<()> {
        let is_made_here =
            steps.iter().any(|own| own.path == git && own.before.is_none() && own.after.is_some());
        let is_folder = |own: &Step| {
            [&own.before, &own.after].iter().all(|own| own.as_ref().is_none_or(Version::is_folder))
        };
        // What was fetched or pushed stays so, and an object too many does no harm.
        let only_grows = |own: &&Step| {
            let is_remote = ["refs/remotes", "logs/refs/remotes"]
                .iter()
                .any(|name| own.path.starts_with(git.join(name)));
            !is_made_here && (is_object(&own.path, git) || is_remote)
        };
        let (growing, state): (Vec<&Step>, Vec<&Step>) =
            steps.iter().copied().partition(only_grows);
        for step in growing.into_iter().filter(|own| own.before.is_some()) {
            if is_object(&step.path, git) || step.after.is_none() {
                self.revert(step, false)?;
            }
        }
        let mut stands = true;
        for step in state.iter().filter(|own| !is_folder(own)) {
            let is_litter = seamgate_world::is_git_litter(
                &step.path.file_name().unwrap_or_default().to_string_lossy(),
            );
            stands &= is_litter || self.stands(step)?;
        }
        let matters = state.iter().any(|own| !is_folder(own) && !is_trivial(&own.path, git));
        let histories: Vec<_> = steps.iter().filter_map(|own| own.history).collect();
        // git can bring history back beside newer work, which force would put out of its reach.
        let goes_back =
            (stands || self.force && histories.is_empty()) && (matters || histories.is_empty());
        if goes_back {
            state.iter().try_for_each(|step| self.revert(step, self.force).map(drop))?;
        } else if matters && histories.is_empty() || self.is_confined && !histories.is_empty() {
            self.left.insert(git.to_owned(), "the repository has moved on since".into());
        }
        for id in histories.iter().filter(|_| !self.is_confined) {
            self.histories.push((postcard::from_bytes(&self.vault.read(id)?)?, action, !goes_back));
        }
        Ok(())
    }
}
