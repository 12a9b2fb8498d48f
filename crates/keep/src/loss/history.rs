//! Whether a repository has lost commits, stashes or staged work, and the way back to them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use seamgate_world::{Dropped, History, Repository, Work};

use super::words::Survival;
use super::{Assessor, MAX_COMPARED_BYTES};
use crate::Result;
use crate::look::Difference;
use crate::vault::{Intake, Step, Tracked};
use crate::version::{Id, Version, is_object, is_trivial};

impl Assessor<'_> {
    /// Notes each repository as it is now. For those that have forgotten something, it gives what
    /// to say of that, under one of the paths that changed in their git folder.
    pub fn histories(
        &self,
        intake: &mut Intake<'_>,
        is_afresh: bool,
    ) -> Result<HashMap<PathBuf, Step>> {
        let mut steps: HashMap<PathBuf, Step> = HashMap::new();
        let elsewhere = &self.project.roster.git;
        let in_git = |path: &&PathBuf| crate::version::git_folder(path, elsewhere).is_some();
        if !is_afresh && !self.differences.keys().any(|own| in_git(&own)) {
            return Ok(steps);
        }
        let mut known: HashMap<_, _> =
            self.vault.repositories()?.into_iter().map(|own| (own.top.clone(), own)).collect();
        let marked = self
            .differences
            .keys()
            .filter(|own| own.ends_with(".git"))
            .filter_map(|own| own.parent());
        let mut tops: BTreeSet<String> =
            marked.map(|own| own.to_string_lossy().into_owned()).collect();
        let root = Path::new(&self.project.roster.root);
        let around =
            self.world.repository(&root.join("file")).filter(|_| self.project.roster.is_project());
        tops.extend(around.map(|own| own.top().to_owned()).filter(|top| !known.contains_key(top)));
        let is_stirred = |own: &&Tracked| self.changed_in(&own.common).next().is_some();
        tops.extend(known.values().filter(is_stirred).map(|own| own.top.clone()));
        for top in tops {
            let repository =
                self.world.repository(&Path::new(&top).join("file")).filter(|own| own.top() == top);
            let now = repository.as_ref().map(|own| self.track(own, intake)).transpose()?.flatten();
            self.vault.put_repository(&top, now.as_ref())?;
            let Some(before) = known.remove(&top) else { continue };
            let dropped = repository
                .as_ref()
                .zip(now)
                .and_then(|(own, now)| own.dropped(&before.tips, &now.tips).ok());
            let (lost_history, history) = match repository.zip(dropped) {
                Some((repository, dropped)) => {
                    (self.lost_in(&repository, &dropped), keep(intake, &dropped.history)?)
                }
                None if (before.tips.has_own_work || root.starts_with(&top))
                    && self.has_lost_files(&before.common)? =>
                {
                    (vec!["the repository's history".to_owned()], before.unpushed)
                }
                None => continue,
            };
            let git = Path::new(&before.common);
            let changed = || self.changed_in(&before.common).map(|own| own.0);
            let anchor = changed().find(|own| !is_trivial(own, git)).or_else(|| changed().next());
            if let Some(step) = anchor.map(|path| steps.entry(path.clone()).or_default()) {
                step.history = step.history.or(history);
                step.lost_history.extend(lost_history);
                step.lost_history.dedup();
                step.is_lost = !step.lost_history.is_empty();
            }
        }
        Ok(steps)
    }

    fn changed_in(&self, git: &str) -> impl Iterator<Item = (&PathBuf, &Difference)> {
        let git = PathBuf::from(git);
        let inside =
            self.differences.range(git.clone()..).take_while(move |own| own.0.starts_with(&git));
        inside.filter(|own| !own.1.is_quiet)
    }

    /// `None` if it cannot be read.
    fn track(&self, repository: &Repository, intake: &mut Intake<'_>) -> Result<Option<Tracked>> {
        let Ok(tips) = repository.tips() else { return Ok(None) };
        let (top, common) = (repository.top().to_owned(), repository.common().to_owned());
        let packs = Path::new(&common).join("objects/pack");
        let is_gap = |own: Option<&Version>| own.and_then(Version::gap).is_some();
        let lacks_a_pack =
            self.changed_in(&packs.to_string_lossy()).any(|own| is_gap(own.1.versions()[1]))
                || self.vault.entries_in(&packs)?.values().any(|own| is_gap(own.version.as_ref()));
        let unpushed =
            lacks_a_pack.then(|| repository.dropped(&tips, &tips.fetched()).ok()).flatten();
        let unpushed = unpushed.map(|own| keep(intake, &own.history)).transpose()?.flatten();
        Ok(Some(Tracked { top, common, tips, unpushed }))
    }

    /// Whether files are gone from the git folder `git`, and have not only moved.
    fn has_lost_files(&self, git: &str) -> Result<bool> {
        let is_broken = !Path::new(git).join("HEAD").exists()
            || self.world.repository(Path::new(git)).is_none_or(|own| own.tips().is_err());
        for (path, own) in self.changed_in(git) {
            let is_vital =
                is_object(path, Path::new(git)) || is_broken && !is_trivial(path, Path::new(git));
            if let Some(was) = own.versions()[0].filter(|own| own.size() > 0 && is_vital)
                && !self.is_elsewhere(path, was)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those of the holders that were dropped whose work is not to be found anywhere. A rebase, an
    /// amended commit and a stash that was popped leave theirs.
    fn lost_in(&self, repository: &Repository, dropped: &Dropped) -> Vec<String> {
        let is_lost = |work: &&Work| {
            let content = |id: Option<&String>| id.and_then(|id| repository.content(id));
            let Some(old) = content(Some(&work.version)).filter(|own| !own.is_empty()) else {
                return false;
            };
            let base = content(work.base.as_ref()).unwrap_or_default();
            let is_small = work
                .path
                .symlink_metadata()
                .is_ok_and(|own| own.is_file() && own.len() <= MAX_COMPARED_BYTES);
            let present = is_small.then(|| std::fs::read(&work.path).ok()).flatten();
            let saved = repository.saved(&work.path);
            let in_git = work.successor.iter().chain(&saved).map(|id| content(Some(id)));
            let lives_in = |new: Vec<u8>| {
                new == old || !old.contains(&0) && !Survival::of(&old, &base, &new).fate().is_loss()
            };
            !std::iter::once(present).chain(in_git).flatten().any(lives_in)
                && !self.has_moved(&old, [&base, &[]])
        };
        let mut holders: Vec<String> = Vec::new();
        for work in &dropped.works {
            if holders.last() != Some(&work.holder) && is_lost(&work) {
                holders.push(work.holder.clone());
            }
        }
        holders
    }
}

fn keep(intake: &mut Intake<'_>, history: &History) -> Result<Option<Id>> {
    if history.refs.is_empty() && history.stashes.is_empty() && history.staged.is_empty() {
        return Ok(None);
    }
    Ok(intake.put(&postcard::to_stdvec(history)?[..])?.ok().map(|own| own.0))
}
