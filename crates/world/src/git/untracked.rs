//! The files that git does not track, as `git clean` selects them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use gix_glob::pattern::Case;
use gix_index::entry::Mode;
use seamgate_effects::{EntryKind, FactError, Ignored};

use super::{Folder, Index, Pathspecs, Patterns, holds};
use crate::files::{Child, children_where};
use crate::limits::{Budget, Result, unreadable};
use crate::parallel::map_chunks;

/// From how many tracked files it pays to list their folders ahead, on several threads.
const MIN_PREFETCHED_FILES: usize = 4096;
/// How many folders a thread takes at a time.
const CHUNK: usize = 32;

/// Lists the folders of one work tree, leaving out its tracked files.
#[derive(Default)]
pub struct Listings(HashMap<Vec<u8>, Vec<Child>>);

impl Listings {
    /// Lists ahead the tracked folders whose paths start with `prefix`, if that is a large job.
    pub fn prefetch(folder: &Folder, prefix: &[u8]) -> Result<Self> {
        let (repo, index) = (&folder.repo, folder.repo.index()?);
        let entries = index.starting_with(prefix);
        let Some(top) =
            repo.layout.top.as_deref().filter(|_| entries.len() >= MIN_PREFETCHED_FILES)
        else {
            return Ok(Self::default());
        };
        let mut folders: Vec<_> = Vec::new();
        for folder in entries.iter().map(|entry| index.split(entry).0) {
            if folders.last() != Some(&folder) {
                folders.push(folder);
            }
        }
        folders.sort_unstable();
        folders.dedup();
        let listed = map_chunks(&folders, CHUNK, repo.deadline, |folders| {
            // A folder that fails here fails again, and is reported, when its turn comes.
            let list = |&prefix: &&[u8]| {
                let path = Path::new(top).join(OsStr::from_bytes(prefix));
                Some((prefix.to_vec(), strangers(index, &path, prefix).ok()?))
            };
            Ok(folders.iter().filter_map(list).collect())
        })?;
        Ok(Self(listed.into_iter().collect()))
    }

    /// The folders and untracked files in `folder`.
    pub fn take(&mut self, folder: &Folder) -> Result<Vec<Child>> {
        match self.0.remove(&folder.prefix) {
            Some(listed) => Ok(listed),
            None => strangers(folder.repo.index()?, &folder.path, &folder.prefix),
        }
    }
}

fn strangers(index: &Index, path: &Path, prefix: &[u8]) -> Result<Vec<Child>> {
    let tracked = index.names_in(prefix);
    let is_tracked = |name: &OsStr| tracked.binary_search(&name.as_bytes()).is_ok();
    children_where(path, |child| child.kind == EntryKind::Folder || !is_tracked(&child.name))
        .map_err(|error| unreadable(path.display(), error))
}

/// Receives what a [`Clean`] selects.
pub trait Visitor {
    /// Whether the folder at `path` is worth looking into.
    fn wants(&mut self, path: &Path) -> Result<bool>;
    /// A file, or a whole nested repository.
    fn selected(&mut self, path: &Path) -> Result<()>;
    /// A folder that could not be examined. The walk goes on unless this fails too.
    fn failed(&mut self, path: &Path, error: FactError) -> Result<()>;
}

/// The options of `git clean`.
pub struct Clean<'a> {
    pub pathspecs: &'a Pathspecs,
    pub folders: bool,
    pub ignored: Ignored,
    pub exclude: Patterns,
    pub repositories: bool,
}

impl Clean<'_> {
    pub fn run(&self, top: &Rc<Folder>, visitor: &mut dyn Visitor) -> Result<()> {
        let listings = &mut Listings::prefetch(top, self.pathspecs.common_prefix())?;
        let budget = &mut Budget::new(top.repo.deadline);
        CleanWalk { clean: self, pathspecs: self.pathspecs, visitor, listings, budget }
            .folder(top, false, 0)
    }

    /// Whether the rules in force for this command ignore `path`.
    fn ignores(&self, folder: &Folder, path: &[u8], is_folder: bool) -> Result<bool> {
        match self.exclude.verdict(path, is_folder, Case::Sensitive) {
            Some(verdict) => Ok(verdict),
            None if self.ignored == Ignored::Also => Ok(false),
            None => folder.has_pattern_for(path, is_folder),
        }
    }
}

struct CleanWalk<'a> {
    clean: &'a Clean<'a>,
    /// The command's own, or all inside a folder that goes whole.
    pathspecs: &'a Pathspecs,
    visitor: &'a mut dyn Visitor,
    listings: &'a mut Listings,
    budget: &'a mut Budget,
}

impl CleanWalk<'_> {
    fn folder(&mut self, folder: &Rc<Folder>, is_ignored: bool, depth: usize) -> Result<()> {
        let ignored = self.clean.ignored;
        let children = match self.listings.take(folder) {
            Ok(children) => children,
            Err(error) => return self.visitor.failed(&folder.path, error),
        };
        self.budget.spend(children.len(), depth)?;
        for child in children.iter().filter(|child| child.name != ".git") {
            let relative = folder.relative(&child.name);
            let is_folder = child.kind == EntryKind::Folder;
            let is_ignored = is_ignored || self.clean.ignores(folder, &relative, is_folder)?;
            let is_removed = is_ignored == (ignored == Ignored::Only);
            if is_folder && (is_removed || !is_ignored) {
                self.subfolder(&folder.enter(&child.name), is_ignored, depth + 1)?;
            } else if is_removed && self.selects(&relative) {
                self.visitor.selected(&folder.path.join(&child.name))?;
            }
        }
        Ok(())
    }

    fn subfolder(&mut self, folder: &Rc<Folder>, is_ignored: bool, depth: usize) -> Result<()> {
        let Clean { folders, ignored, repositories, .. } = *self.clean;
        let pathspecs = self.pathspecs;
        if !pathspecs.may_select_in(&folder.prefix) {
            return Ok(());
        }
        // Only tracked folders are listed ahead.
        if !self.listings.0.contains_key(&folder.prefix) && folder.tracked()?.is_empty() {
            let relative = folder.prefix.strip_suffix(b"/").unwrap_or_default();
            let is_submodule =
                folder.repo.index()?.at(relative).iter().any(|e| e.mode == Mode::COMMIT);
            // git looks for ignored files inside untracked folders even without `-d`.
            let is_entered = folders
                || (ignored == Ignored::Only && !is_ignored)
                || [pathspecs.common_prefix(), b"/"].concat().starts_with(&folder.prefix);
            if is_submodule || !is_entered || !self.visitor.wants(&folder.path)? {
                return Ok(());
            }
            let path = folder.path.to_string_lossy();
            if holds(&path, ".git/HEAD") || folder.path.join(".git").is_file() {
                let is_removed = repositories && is_ignored == (ignored == Ignored::Only);
                if is_removed && self.selects(relative) {
                    self.visitor.selected(&folder.path)?;
                }
                return Ok(());
            }
            // With `-X`, git takes the whole of an ignored folder in which a pathspec could match.
            if is_ignored {
                let (clean, pathspecs) = (self.clean, &Pathspecs::beneath(""));
                let (visitor, listings, budget) =
                    (&mut *self.visitor, &mut *self.listings, &mut *self.budget);
                return CleanWalk { clean, pathspecs, visitor, listings, budget }
                    .folder(folder, true, depth);
            }
        }
        self.folder(folder, is_ignored, depth)
    }

    /// A pattern that matches a folder takes what is in it too.
    fn selects(&self, path: &[u8]) -> bool {
        self.pathspecs.selects(path) || self.pathspecs.selects_folder_of(path)
    }
}
