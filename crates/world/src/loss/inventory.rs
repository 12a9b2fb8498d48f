//! All that some stakes put at risk, so that it can be copied first.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix_hash::ObjectId;
use gix_index::Entry;
use gix_index::entry::{Mode, Stage};
use seamgate_effects::{FactError, Stake};
use serde::{Deserialize, Serialize};

use super::Search;
use super::files::metadata;
use crate::World;
use crate::files::children;
use crate::git::{MAX_COUNTED, Repo, content_id};
use crate::limits::{MAX_DEPTH, Result, unavailable, unreadable};

/// How much may be listed.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    /// Files, folders, links and git objects.
    pub entries: usize,
    /// Their content.
    pub bytes: u64,
}

/// What to copy.
#[derive(Debug, Default)]
pub struct Inventory {
    /// The real paths of what nothing else brings back.
    pub lost: BTreeSet<PathBuf>,
    /// Those and all else that goes with them but build output, if that is within the allowance.
    pub whole: Option<BTreeSet<PathBuf>>,
    /// For a tracked file, the ids of the contents that git would put in its place.
    pub versions: BTreeMap<PathBuf, Vec<String>>,
    /// What repositories would forget.
    pub histories: Vec<History>,
    /// Something that could not be examined, and so is not listed.
    pub gap: Option<String>,
}

/// What one repository would forget.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The git folder of its work tree.
    pub git: String,
    /// The git folder that its work trees share.
    pub common: String,
    /// The top of its work tree.
    pub top: Option<String>,
    /// The full name and id of each ref that would be moved or deleted.
    pub refs: Vec<(String, String)>,
    /// The id and message of each stash, latest first.
    pub stashes: Vec<(String, String)>,
    /// The path, mode and id of each staged version.
    pub staged: Vec<(OsString, u32, String)>,
    /// The type and content of each object that only those lead to.
    pub objects: Vec<(String, Vec<u8>)>,
}

/// What a search notes when it is to find everything.
pub(super) struct Gathering {
    allowance: Allowance,
    inventory: Inventory,
    lost: BTreeSet<PathBuf>,
    /// What goes, with all beneath it.
    roots: BTreeSet<PathBuf>,
    /// Folders that go if they are left empty.
    folders: BTreeSet<PathBuf>,
    objects: HashSet<ObjectId>,
}

impl Allowance {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        let left = self.entries.checked_sub(1).zip(self.bytes.checked_sub(bytes));
        (self.entries, self.bytes) = left.ok_or_else(too_much)?;
        Ok(())
    }
}

fn too_much() -> FactError {
    unavailable(TOO_MUCH)
}

/// The cause when an inventory would pass its allowance.
pub const TOO_MUCH: &str = "there is too much to copy";

pub fn inventory<'a>(
    world: &'a World<'a>,
    stakes: &[&Stake],
    most: Allowance,
) -> Result<Inventory> {
    let mut search = Search::new(world);
    search.gathering = Some(Gathering {
        allowance: most,
        inventory: Inventory::default(),
        lost: BTreeSet::new(),
        roots: BTreeSet::new(),
        folders: BTreeSet::new(),
        objects: HashSet::new(),
    });
    for stake in stakes {
        search.spared.clear();
        search.stake(stake)?;
    }
    let gathered = search.gathering.take().filter(|_| !search.loss.more);
    let Gathering { mut allowance, mut inventory, lost, roots, folders, .. } =
        gathered.ok_or_else(too_much)?;
    search.list(lost, false, &mut inventory.lost, &mut allowance)?;
    let mut whole = inventory.lost.clone();
    let is_listed = search.list(roots, true, &mut whole, &mut allowance).is_ok();
    whole.extend(folders.into_iter().take(allowance.entries));
    inventory.whole = is_listed.then_some(whole);
    Ok(inventory)
}

/// Whether the file at `path` holds the content that git knows by one of `ids`.
pub fn holds_version(path: &Path, ids: &[String]) -> bool {
    let ids: Vec<_> = ids.iter().flat_map(|id| ObjectId::from_hex(id.as_bytes())).collect();
    ids.first().and_then(|id| content_id(id.kind(), path)).is_some_and(|id| ids.contains(&id))
}

impl Search<'_> {
    /// Adds `roots` and all beneath them to `listed`.
    fn list(
        &mut self,
        roots: BTreeSet<PathBuf>,
        skips_remade: bool,
        listed: &mut BTreeSet<PathBuf>,
        allowance: &mut Allowance,
    ) -> Result<()> {
        let mut pending = Vec::from_iter(roots);
        while let Some(path) = pending.pop() {
            self.world.deadline.check()?;
            let Some(found) = metadata(&path)?.filter(|_| !listed.contains(&path)) else {
                continue;
            };
            if found.is_dir() {
                if skips_remade && self.site(&path)?.is_remade() {
                    continue;
                }
                let inner = children(&path).map_err(|error| unreadable(path.display(), error))?;
                pending.extend(inner.into_iter().map(|child| path.join(child.name)));
            } else if !found.is_file() && !found.is_symlink() {
                continue;
            }
            allowance.spend(if found.is_file() { found.len() } else { 0 })?;
            listed.insert(path);
        }
        Ok(())
    }
}

impl Gathering {
    /// Notes a loss, and says whether there are too many.
    pub(super) fn lose(&mut self, path: &Path) -> bool {
        self.lost.insert(path.into());
        self.lost.len() > self.allowance.entries
    }

    pub(super) fn miss(&mut self, what: String) {
        self.inventory.gap.get_or_insert(what);
    }

    pub(super) fn root(&mut self, path: &Path) {
        self.roots.insert(path.into());
    }

    pub(super) fn folder(&mut self, path: &Path) {
        self.folders.insert(path.into());
    }

    /// Notes a tracked file that differs from what git would put there.
    pub(super) fn tracked(&mut self, repo: &Repo, relative: &[u8], path: &Path) -> Result<()> {
        if self.roots.len() <= self.allowance.entries
            && !metadata(path)?.is_some_and(|own| own.is_dir())
        {
            let indexed = repo.index()?.at(relative).iter().map(|entry| entry.id);
            let saved = repo.saved_versions(relative).unwrap_or_default();
            let ids = indexed.chain(saved).map(|id| id.to_string()).collect();
            self.inventory.versions.insert(path.into(), ids);
            self.root(path);
        }
        Ok(())
    }

    pub(super) fn staged(&mut self, repo: &Repo, relative: &[u8], entry: &Entry) -> Result<()> {
        if entry.stage() == Stage::Unconflicted && entry.mode != Mode::COMMIT {
            self.object(repo, entry.id)?;
            let version =
                (OsStr::from_bytes(relative).into(), entry.mode.bits(), entry.id.to_string());
            self.history(repo).staged.push(version);
        }
        Ok(())
    }

    pub(super) fn stash(&mut self, repo: &Repo, id: ObjectId, message: &str) -> Result<()> {
        let others = repo.refs()?.into_iter().filter(|own| own.name != super::history::STASH);
        self.commits(repo, id, &others.map(|own| own.id).collect::<Vec<_>>())?;
        self.history(repo).stashes.push((id.to_string(), message.to_owned()));
        Ok(())
    }

    /// Notes a ref that moves, while those that are `kept` stay.
    pub(super) fn moved(
        &mut self,
        repo: &Repo,
        name: &str,
        id: ObjectId,
        kept: &[ObjectId],
    ) -> Result<()> {
        if repo.objects()?.peel(id)? != Some(id) {
            self.object(repo, id)?;
        }
        self.commits(repo, id, kept)?;
        self.history(repo).refs.push((name.to_owned(), id.to_string()));
        Ok(())
    }

    fn commits(&mut self, repo: &Repo, tip: ObjectId, kept: &[ObjectId]) -> Result<()> {
        let (objects, commits) = (repo.objects()?, repo.only_on(&[tip], kept)?);
        if commits.len() >= MAX_COUNTED {
            return Err(unavailable(format!("there are {MAX_COUNTED} commits or more to copy")));
        }
        for id in commits {
            self.object(repo, id)?;
            let commit = objects.commit(id)?;
            let earlier = commit.parents.iter().map(|parent| Ok(objects.commit(*parent)?.tree));
            self.tree(repo, commit.tree, &earlier.collect::<Result<Vec<_>>>()?, 0)?;
        }
        Ok(())
    }

    /// Notes what the tree `id` holds and the `earlier` trees at its path do not.
    fn tree(
        &mut self,
        repo: &Repo,
        id: ObjectId,
        earlier: &[ObjectId],
        depth: usize,
    ) -> Result<()> {
        if earlier.contains(&id) || !self.object(repo, id)? {
            return Ok(());
        } else if depth > MAX_DEPTH {
            return Err(unavailable("a commit's tree is too deep"));
        }
        let objects = repo.objects()?;
        let earlier = earlier.iter().map(|id| objects.tree(*id)).collect::<Result<Vec<_>>>()?;
        for (name, entry) in objects.tree(id)?.iter() {
            let alike = earlier.iter().filter_map(|tree| tree.get(name));
            let alike = alike.filter(|own| own.is_tree == entry.is_tree).map(|own| own.id);
            let alike: Vec<_> = alike.collect();
            if entry.is_tree {
                self.tree(repo, entry.id, &alike, depth + 1)?;
            } else if !alike.contains(&entry.id) {
                self.object(repo, entry.id)?;
            }
        }
        Ok(())
    }

    /// Reads an object, unless it is read already or is another repository's, as a submodule's is.
    fn object(&mut self, repo: &Repo, id: ObjectId) -> Result<bool> {
        repo.deadline.check()?;
        let objects = repo.objects()?;
        if !self.objects.insert(id) || !objects.contains(id)? {
            return Ok(false);
        }
        let (kind, content) = objects.object(id)?;
        self.allowance.spend(content.len() as u64)?;
        self.history(repo).objects.push((kind.to_string(), content));
        Ok(true)
    }

    fn history(&mut self, repo: &Repo) -> &mut History {
        let (histories, layout) = (&mut self.inventory.histories, &repo.layout);
        let position =
            histories.iter().position(|own| own.git == layout.git).unwrap_or_else(|| {
                let (git, common, top) =
                    (layout.git.clone(), layout.common.clone(), layout.top.clone());
                histories.push(History { git, common, top, ..History::default() });
                histories.len() - 1
            });
        &mut histories[position]
    }
}
