//! The commits, stashes and staged versions that a repository once had, and has no longer.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix_hash::ObjectId;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::git::{MAX_COUNTED, Pathspecs, Repo, STASH, Staged};
use crate::limits::{MAX_DEPTH, Result, unavailable};

const REMOTE: &str = "refs/remotes/";
/// The most that the objects of one [`History`] weigh.
const MAX_HISTORY_BYTES: usize = 64 << 20;
/// How many files of one commit or stash are looked at.
const MAX_WORKS: usize = 200;

/// All that leads to a repository's own work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tips {
    /// The full name and id of each ref, and of `HEAD` if it is detached.
    refs: Vec<(String, String)>,
    stashes: Vec<(String, String)>,
    staged: Vec<(OsString, u32, String)>,
    /// Whether any of that is on no remote.
    pub has_own_work: bool,
}

/// What git itself needs to take some of them back. Released copies hold it in this form.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The git folder of its work tree.
    pub git: String,
    /// The git folder that its work trees share.
    pub common: String,
    /// The top of its work tree.
    pub top: Option<String>,
    /// The full name and id of each ref that was moved or deleted.
    pub refs: Vec<(String, String)>,
    /// The id and message of each stash, latest first.
    pub stashes: Vec<(String, String)>,
    /// The path, mode and id of each staged version.
    pub staged: Vec<(OsString, u32, String)>,
    /// The type and content of each object that only those lead to.
    pub objects: Vec<(String, Vec<u8>)>,
}

/// What a repository no longer leads to.
#[derive(Default)]
pub struct Dropped {
    /// The way back to it.
    pub history: History,
    /// The versions of files in it.
    pub works: Vec<Work>,
}

/// A file as a commit, a stash or the index held it.
pub struct Work {
    /// What held it, for a person.
    pub holder: String,
    /// The file.
    pub path: PathBuf,
    /// Its content.
    pub version: String,
    /// The content that this was made from.
    pub base: Option<String>,
    /// What the same ref holds there now.
    pub successor: Option<String>,
}

fn parsed(id: &str) -> Result<ObjectId> {
    ObjectId::from_hex(id.as_bytes()).map_err(|_| unavailable("an object's name is damaged"))
}

impl Tips {
    fn ids(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<ObjectId> {
        let wanted = self.refs.iter().filter(|own| is_wanted(&own.0));
        wanted.flat_map(|own| parsed(&own.1)).collect()
    }

    /// Only what a new clone would have.
    pub fn fetched(&self) -> Self {
        let refs = self.refs.iter().filter(|own| own.0.starts_with(REMOTE)).cloned().collect();
        Self { refs, ..Self::default() }
    }
}

impl Repository {
    /// Its tips as they are.
    pub fn tips(&self) -> Result<Tips> {
        let repo = &*self.0;
        let refs = repo.refs()?.into_iter().filter(|own| own.name != STASH);
        let mut refs: Vec<_> = refs.map(|own| (own.name, own.id.to_string())).collect();
        if repo.branch()?.is_none() {
            refs.extend(repo.resolve("HEAD")?.map(|id| ("HEAD".into(), id.to_string())));
        }
        let stashes = repo.stashes()?.into_iter().map(|own| (own.id.to_string(), own.message));
        let (index, mut staged) = (repo.index()?, Vec::new());
        for change in repo.staged(&Pathspecs::beneath(""))? {
            if let Staged::Content(entry) = change {
                let path = OsStr::from_bytes(index.path(entry)).into();
                staged.push((path, entry.mode.bits(), entry.id.to_string()));
            }
        }
        let mut tips = Tips { refs, stashes: stashes.collect(), staged, has_own_work: true };
        let own = tips.ids(|name| name == "HEAD" || name.starts_with("refs/heads/"));
        let unpushed = repo.count_only_on(&own, &tips.ids(|name| name.starts_with(REMOTE)));
        tips.has_own_work = unpushed != Ok(0) || !tips.stashes.is_empty();
        Ok(tips)
    }

    /// What it led to `before`, and does not `now`. It fails if that can no longer be read.
    pub fn dropped(&self, before: &Tips, now: &Tips) -> Result<Dropped> {
        let layout = self.0.layout.clone();
        let history =
            History { git: layout.git, common: layout.common, top: layout.top, ..<_>::default() };
        let dropped = Dropped { history, works: Vec::new() };
        let mut search = Search { repo: &self.0, dropped, seen: HashSet::new(), bytes: 0 };
        let (kept, objects) = (now.ids(|_| true), self.0.objects()?);
        let refs: std::collections::HashMap<_, _> = now.refs.iter().cloned().collect();
        for (name, id) in before.refs.iter().filter(|own| !own.0.starts_with(REMOTE)) {
            let successor = refs.get(name);
            if successor == Some(id) {
                continue;
            }
            let tip = parsed(id)?;
            let commits = search.commits(tip, &kept)?;
            if !commits.is_empty() || successor.is_none() && name != "HEAD" {
                search.object(tip)?;
                search.dropped.history.refs.push((name.clone(), id.clone()));
            }
            let Some(tip) = objects.peel(tip)?.filter(|_| !commits.is_empty()) else { continue };
            let mut fork = Some(tip);
            while let Some(id) = fork.filter(|own| commits.contains(own)) {
                fork = objects.commit(id)?.parents.first().copied();
            }
            let plural = if commits.len() == 1 { "" } else { "s" };
            let short = name.splitn(3, '/').nth(2).unwrap_or(name);
            let holder = format!("{} commit{plural} on {short}", commits.len());
            search.works(&holder, tip, fork, successor.map(|own| parsed(own)).transpose()?)?;
        }
        for (id, message) in &before.stashes {
            let tip = parsed(id)?;
            if now.stashes.iter().all(|own| own.0 != *id) && !search.commits(tip, &kept)?.is_empty()
            {
                search.dropped.history.stashes.push((id.clone(), message.clone()));
                let (holder, parents) =
                    (format!("the stash \"{message}\""), objects.commit(tip)?.parents);
                search.works(&holder, tip, parents.first().copied(), None)?;
                // The third parent holds the untracked files.
                parents
                    .iter()
                    .skip(2)
                    .try_for_each(|own| search.works(&holder, *own, None, None))?;
            }
        }
        let restaged: HashSet<_> = now.staged.iter().map(|own| &own.0).collect();
        for version in before.staged.iter().filter(|own| !restaged.contains(&own.0)) {
            let (path, id) = (Path::new(self.top()).join(&version.0), &version.2);
            if !self.saved(&path).contains(id) && !self.recent(&path).contains(id) {
                search.object(parsed(id)?)?;
                search.dropped.history.staged.push(version.clone());
                let holder = format!("the staged version of {}", version.0.display());
                let (version, base) = (id.clone(), self.head_version(&path));
                search.dropped.works.push(Work { holder, path, version, base, successor: None });
            }
        }
        Ok(search.dropped)
    }
}

struct Search<'a> {
    repo: &'a Repo,
    dropped: Dropped,
    seen: HashSet<ObjectId>,
    bytes: usize,
}

impl Search<'_> {
    /// Reads the commits that `tip` leads to and `kept` do not, with all that they added.
    fn commits(&mut self, tip: ObjectId, kept: &[ObjectId]) -> Result<HashSet<ObjectId>> {
        let (objects, commits) = (self.repo.objects()?, self.repo.only_on(&[tip], kept)?);
        if commits.len() >= MAX_COUNTED {
            return Err(unavailable(format!("there are {MAX_COUNTED} commits or more")));
        }
        for &id in &commits {
            self.object(id)?;
            let commit = objects.commit(id)?;
            let earlier = commit.parents.first().map(|own| objects.commit(*own)).transpose()?;
            let mut added = Vec::new();
            self.differences(commit.tree, earlier.map(|own| own.tree), b"", &mut added)?;
            let ids = added.into_iter().map(|own| own.1).chain([commit.tree]);
            ids.into_iter().try_for_each(|id| self.object(id))?;
        }
        Ok(commits.into_iter().collect())
    }

    /// Notes the files in which `commit` differs from `base`.
    fn works(
        &mut self,
        holder: &str,
        commit: ObjectId,
        base: Option<ObjectId>,
        successor: Option<ObjectId>,
    ) -> Result<()> {
        let objects = self.repo.objects()?;
        let tree = |id: Option<ObjectId>| id.and_then(|id| Some(objects.commit(id).ok()?.tree));
        let (base, successor, mut found) = (tree(base), tree(successor), Vec::new());
        self.differences(objects.commit(commit)?.tree, base, b"", &mut found)?;
        for (path, id) in found.into_iter().filter(|own| !own.0.ends_with(b"/")).take(MAX_WORKS) {
            let version = |tree: Option<_>| Some(objects.file_in(tree?, &path).ok()??.to_string());
            let top = self.repo.layout.top.as_deref().unwrap_or_default();
            self.dropped.works.push(Work {
                holder: holder.to_owned(),
                path: Path::new(top).join(OsStr::from_bytes(&path)),
                version: id.to_string(),
                base: version(base),
                successor: version(successor),
            });
        }
        Ok(())
    }

    /// Adds the path and id of all in `tree` that `earlier` does not have there. A folder's path ends in a slash.
    fn differences(
        &self,
        tree: ObjectId,
        earlier: Option<ObjectId>,
        prefix: &[u8],
        found: &mut Vec<(Vec<u8>, ObjectId)>,
    ) -> Result<()> {
        self.repo.deadline.check()?;
        if prefix.iter().filter(|byte| **byte == b'/').count() > MAX_DEPTH {
            return Err(unavailable("a commit's tree is too deep"));
        }
        let objects = self.repo.objects()?;
        let earlier = earlier.map(|id| objects.tree(id)).transpose()?.unwrap_or_default();
        for (name, entry) in objects.tree(tree)?.iter() {
            let alike = earlier.get(name).filter(|own| own.is_tree == entry.is_tree);
            if alike.is_none_or(|own| own.id != entry.id) {
                let path = [prefix, name, if entry.is_tree { b"/" } else { b"" }].concat();
                if entry.is_tree {
                    self.differences(entry.id, alike.map(|own| own.id), &path, found)?;
                }
                found.push((path, entry.id));
            }
        }
        Ok(())
    }

    /// Reads an object, unless it is read already or is another repository's, as a submodule's is.
    fn object(&mut self, id: ObjectId) -> Result<()> {
        let objects = self.repo.objects()?;
        if self.seen.insert(id) && objects.contains(id)? {
            let (kind, content) = objects.object(id)?;
            self.bytes += content.len();
            if self.bytes > MAX_HISTORY_BYTES {
                return Err(unavailable("there is too much history to copy"));
            }
            self.dropped.history.objects.push((kind.to_string(), content));
        }
        Ok(())
    }
}
