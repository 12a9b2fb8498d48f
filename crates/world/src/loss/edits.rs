//! What is lost of tracked files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix_index::Entry;
use gix_index::entry::Mode;
use seamgate_effects::{LostKind, Stat};

use super::Search;
use super::files::{content_at, metadata};
use crate::files::real_path;
use crate::git::{Difference, Pathspecs, Repo, Staged, content_id, records};
use crate::limits::{Result, unavailable};

/// How many files are compared before the search may stop with what it has.
const ROUND: usize = 16_384;
/// For how many files the object store is asked whether it really has their content.
const SAMPLED_BLOBS: usize = 16;

/// Whether `HEAD` or a stash holds the content of the file at `path`. Doubt is a no.
pub fn is_saved(repo: &Repo, relative: &[u8], path: &Path) -> bool {
    let versions = repo.saved_versions(relative).unwrap_or_default();
    let id = versions.first().and_then(|version| content_id(version.kind(), path));
    id.is_some_and(|id| versions.contains(&id) && has_blob(repo, id).unwrap_or(false))
}

fn has_blob(repo: &Repo, id: gix_hash::ObjectId) -> Result<bool> {
    Ok(id.is_empty_blob() || repo.objects()?.contains(id)?)
}

fn absolute(repo: &Repo, relative: &[u8]) -> PathBuf {
    Path::new(repo.layout.top.as_deref().unwrap_or("/")).join(OsStr::from_bytes(relative))
}

impl Search<'_> {
    /// Examines tracked files that leave the work tree while the index stays.
    pub(super) fn removed_tracked(&mut self, repo: &Repo, entries: &[Entry]) -> Result<()> {
        let index = repo.index()?;
        let files = entries
            .iter()
            .filter(|entry| [Mode::FILE, Mode::FILE_EXECUTABLE].contains(&entry.mode));
        for entry in files.take(SAMPLED_BLOBS) {
            let path = absolute(repo, index.path(entry));
            if !has_blob(repo, entry.id)? && content_at(&path)?.is_some() {
                self.unexamined(&path, unavailable("git's copy of it is missing"))?;
            }
        }
        let named = self.named;
        self.changed_files(repo, &Vec::from_iter(entries), &|_| named, false)
    }

    /// Examines a discard of the changes that `pathspecs` select.
    pub(super) fn edits(&mut self, repo: &Repo, pathspecs: &Pathspecs, staged: bool) -> Result<()> {
        let index = repo.index()?;
        if staged {
            self.staged(repo, pathspecs)?;
        }
        let entries = index.starting_with(pathspecs.common_prefix()).iter();
        let entries: Vec<_> =
            entries.filter(|entry| pathspecs.selects(index.path(entry))).collect();
        self.changed_files(repo, &entries, &|path| pathspecs.names(path), true)?;
        if repo.config()?.is_on("submodule.recurse") {
            for entry in entries.iter().filter(|entry| entry.mode == Mode::COMMIT) {
                let path = absolute(repo, index.path(entry)).to_string_lossy().into_owned();
                // Through a link, a submodule could be the repository itself.
                if real_path(&path) == path
                    && let Some(inner) = self.world.repos.at(&path)?
                {
                    self.edits(&inner, &Pathspecs::beneath(""), true)?;
                }
            }
        }
        Ok(())
    }

    /// Examines a reset of the index and the work tree to `HEAD`, for what only the index shows.
    pub(super) fn staged(&mut self, repo: &Repo, pathspecs: &Pathspecs) -> Result<()> {
        let index = repo.index()?;
        for change in repo.staged(pathspecs)? {
            if self.is_done() {
                break;
            }
            self.world.deadline.check()?;
            let relative = match &change {
                Staged::Content(entry) => index.path(entry),
                Staged::Removal(relative) => relative,
            };
            let path = absolute(repo, relative);
            let found = content_at(&path)?;
            let is_safe = match change {
                Staged::Content(entry) => repo.saved_versions(relative)?.contains(&entry.id),
                // The file that is there now is overwritten.
                Staged::Removal(_) => found.is_none() || is_saved(repo, relative, &path),
            };
            let is_named = self.named || pathspecs.names(relative);
            let mut is_own = || {
                found
                    .as_ref()
                    .is_some_and(|found| self.ownership.owns_file(&path, found, |_| false))
            };
            if !(is_safe || (is_named && is_own())) {
                self.report_path(LostKind::Edits, &path);
            }
        }
        Ok(())
    }

    /// Reports those of `entries` whose files hold something that git does not. If they are
    /// `restored`, a folder that stands in a file's place goes too.
    fn changed_files(
        &mut self,
        repo: &Repo,
        entries: &[&Entry],
        is_named: &dyn Fn(&[u8]) -> bool,
        restored: bool,
    ) -> Result<()> {
        let (index, top) = (repo.index()?, repo.layout.top.as_deref().unwrap_or("/"));
        for round in entries.chunks(ROUND) {
            let needs_few = self.most == super::MAX_ITEMS;
            if needs_few && entries.len() > ROUND && !self.loss.items.is_empty() {
                self.loss.more = true;
                break;
            }
            for (entry, difference) in index.differences(top, round, self.world.deadline)? {
                let relative = index.path(entry);
                let path = absolute(repo, relative);
                if difference == Difference::Missing || self.is_done() || self.is_spared(&path) {
                    continue;
                }
                self.world.deadline.check()?;
                match metadata(&path)? {
                    Some(found) if found.is_dir() && restored => self.path(&path)?,
                    Some(found) if found.is_file() && found.len() > 0 => {
                        let was_saved = |before: Stat| {
                            records(entry, before.size, before.modified)
                                && !entry.id.is_empty_blob()
                        };
                        let is_safe = is_saved(repo, relative, &path)
                            || is_side_of_conflict(index.at(relative), &path)
                            || (is_named(relative)
                                && self.ownership.owns_file(&path, &found, was_saved));
                        if !is_safe {
                            self.report_path(LostKind::Edits, &path);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

fn is_side_of_conflict(sides: &[Entry], path: &Path) -> bool {
    let [first, _, ..] = sides else { return false };
    content_id(first.id.kind(), path).is_some_and(|id| sides.iter().any(|side| side.id == id))
}
