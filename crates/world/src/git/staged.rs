//! How the index differs from `HEAD`, and where else git holds a file's content.

use gix_hash::ObjectId;
use gix_index::Entry;
use gix_index::entry::{Flags, Mode, Stage};
use gix_index::extension::Tree as CachedTree;
use gix_object::bstr::ByteSlice;

use super::layout::holds;
use super::{Pathspecs, Repo};
use crate::limits::{Budget, Result};

/// How many stash entries are searched for a copy of a file.
const MAX_STASHES_SEARCHED: usize = 16;
/// What a git folder holds while a merge of some sort waits for its conflicts to be resolved.
const MERGE_MARKS: [&str; 4] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge"];

/// A difference between the index and `HEAD`.
pub enum Staged<'a> {
    /// Content that `HEAD` does not have at this path.
    Content(&'a Entry),
    /// A path that only `HEAD` has.
    Removal(Vec<u8>),
}

impl Repo {
    /// The staged changes that `pathspecs` select.
    pub fn staged(&self, pathspecs: &Pathspecs) -> Result<Vec<Staged<'_>>> {
        let state = &self.index()?.state;
        let mut comparison = Comparison {
            repo: self,
            pathspecs,
            budget: Budget::new(self.deadline),
            found: Vec::new(),
        };
        comparison.folder(b"", self.head_tree()?, state.entries(), state.tree())?;
        Ok(comparison.found)
    }

    /// The versions of the file at `path` that `HEAD`, a stash or redoing a merge brings back.
    pub fn saved_versions(&self, path: &[u8]) -> Result<Vec<ObjectId>> {
        let trees = self.loaded.saved_trees.get(|| self.saved_trees())?;
        let version = |&tree| self.objects().and_then(|o| o.file_in(tree, path)).transpose();
        trees.iter().filter_map(version).collect()
    }

    pub fn head_tree(&self) -> Result<Option<ObjectId>> {
        self.resolve("HEAD")?.map(|head| Ok(self.objects()?.commit(head)?.tree)).transpose()
    }

    fn saved_trees(&self) -> Result<Vec<ObjectId>> {
        let mut trees = Vec::from_iter(self.head_tree()?);
        for stash in self.stashes()?.iter().take(MAX_STASHES_SEARCHED) {
            let stash = self.objects()?.commit(stash.id)?;
            trees.push(stash.tree);
            // The later parents hold the index and the untracked files.
            for &parent in stash.parents.iter().skip(1) {
                trees.push(self.objects()?.commit(parent)?.tree);
            }
        }
        // `git stash pop` leaves this ref behind too, and what it merged is gone.
        if MERGE_MARKS.iter().any(|mark| holds(&self.layout.git, mark)) {
            trees.extend(self.resolve("AUTO_MERGE")?);
        }
        Ok(trees)
    }
}

struct Comparison<'a, 'p> {
    repo: &'a Repo,
    pathspecs: &'p Pathspecs,
    budget: Budget,
    found: Vec<Staged<'a>>,
}

impl<'a> Comparison<'a, '_> {
    /// Compares `tree` with `entries`, which are all that start with `prefix`.
    fn folder(
        &mut self,
        prefix: &[u8],
        tree: Option<ObjectId>,
        entries: &'a [Entry],
        cached: Option<&CachedTree>,
    ) -> Result<()> {
        let index = self.repo.index()?;
        let known = match entries {
            [sparse] if sparse.mode == Mode::DIR && index.path(sparse) == prefix => Some(sparse.id),
            _ => cached.filter(|cached| cached.num_entries.is_some()).map(|cached| cached.id),
        };
        if (known.is_some() && known == tree) || !self.pathspecs.may_select_in(prefix) {
            return Ok(());
        }
        let tree = tree.map(|id| self.repo.objects()?.tree(id)).transpose()?.unwrap_or_default();
        self.budget.spend(tree.len(), prefix.find_iter("/").count())?;
        let mut rest = entries;
        while let Some(entry) = rest.first() {
            let path = index.path(entry);
            let tail = path.get(prefix.len()..).unwrap_or_default();
            let mut taken = 1;
            if let Some((name, _)) = tail.split_once_str("/") {
                let inner = &path[..prefix.len() + name.len() + 1];
                taken = index.narrow(rest, inner).len().max(1);
                let subtree = tree.get(name).filter(|old| old.is_tree).map(|old| old.id);
                let cached = cached.and_then(|c| c.children.iter().find(|c| c.name[..] == *name));
                self.folder(inner, subtree, &rest[..taken], cached)?;
            } else if tree.get(tail).is_none_or(|old| old.id != entry.id)
                && holds_content(entry)
                && self.pathspecs.selects(path)
            {
                self.found.push(Staged::Content(entry));
            }
            rest = &rest[taken..];
        }
        for (name, old) in tree.iter() {
            let path = [prefix, name, if old.is_tree { b"/" } else { b"" }].concat();
            if old.is_tree && index.narrow(entries, &path).is_empty() {
                self.folder(&path, Some(old.id), &[], None)?;
            } else if !old.is_tree && index.at(&path).is_empty() && self.pathspecs.selects(&path) {
                self.found.push(Staged::Removal(path));
            }
        }
        Ok(())
    }
}

/// The sides of a conflict come from commits, and links and submodules only point elsewhere.
fn holds_content(entry: &Entry) -> bool {
    entry.stage() == Stage::Unconflicted
        && !entry.flags.contains(Flags::INTENT_TO_ADD)
        && !entry.id.is_empty_blob()
        && entry.mode != Mode::COMMIT
        && entry.mode != Mode::SYMLINK
}
