//! Compares folders with what the vault knows of them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use seamgate_world::{is_lock, original_of};

use super::glance::{RACY, Seen, UNSURE};
use super::{Difference, Look};
use crate::loss::database;
use crate::nearby::fits;
use crate::spot::with_ending;
use crate::undo::DRAFT;
use crate::version::{Content, Entry, Found, Gap, LISTING, Version, What, is_object, mix};
use crate::{Error, Result};

/// The most that one look lists, and how deep it goes.
const MAX_VISITED: usize = 1_000_000;
const MAX_DEPTH: usize = 200;
/// A folder that the policy skips is still watched, without copies, up to this many entries.
const MAX_SKIPPED_ENTRIES: usize = 2000;

/// How one path is to be compared.
#[derive(Clone, Copy, Default)]
struct Terms {
    /// It counts, whatever its name says.
    is_forced: bool,
    /// Whether it is passed over is asked again.
    is_thorough: bool,
    /// It was passed over until now, so it is not new.
    is_quiet: bool,
}

impl Look<'_> {
    /// Looks at a root, or at a folder in which something has changed.
    pub(super) fn changed(&mut self, path: &Path) -> Result<()> {
        let is_root = self.glance.roots.iter().any(|root| path == Path::new(root));
        // The comparison of a folder above may have found it gone.
        if is_root || self.glance.get(path).is_some() {
            self.path(path, false)?;
        }
        match self.glance.get(path).map(|own| (own.is_folder, own.sum == UNSURE)) {
            Some((true, is_thorough)) => {
                self.folder(path, Terms { is_thorough, ..Terms::default() })
            }
            _ if is_root => {
                let found = self.cursor.stat(path).unwrap_or_default();
                let mut seen = Seen::new(found, false);
                if found.is_some_and(|own| own.is_racy(self.began)) {
                    seen.sum = RACY;
                }
                self.glance.put(path, seen);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Compares `path` alone, and what is beneath it unless that is known.
    pub(super) fn path(&mut self, path: &Path, is_forced: bool) -> Result<()> {
        let Ok(found) = self.cursor.stat(path) else { return Ok(()) };
        let terms = Terms { is_forced, is_thorough: self.is_afresh, is_quiet: false };
        self.entry(path, self.vault.entry(path)?, found, true, terms).map(drop)
    }

    fn folder(&mut self, folder: &Path, terms: Terms) -> Result<()> {
        if !self.listed.insert(folder.to_owned()) {
            return Ok(());
        }
        let own = self.cursor.stat(folder).unwrap_or_default().filter(Found::is_folder);
        let (mut seen, mut is_racy) =
            (Seen::new(own, true), own.is_some_and(|own| own.is_racy(self.began)));
        // What a folder held stays known while it cannot be listed.
        let Some(names) = own.and_then(|_| self.cursor.list(folder).ok()) else {
            match own {
                Some(_) => self.glance.put(folder, seen),
                None => self.glance.remove(folder),
            }
            return Ok(());
        };
        self.visited += names.len();
        if self.visited > MAX_VISITED || folder.components().count() > MAX_DEPTH {
            return Err(Error::TooMuch(format!(
                "it has over {MAX_VISITED} files or {MAX_DEPTH} levels"
            )));
        } else if self.is_late() {
            return Err(Error::TooMuch("its files cannot be listed in time".into()));
        }
        let mut known = self.vault.entries_in(folder)?;
        let is_log = |name: &OsStr| name.as_bytes().ends_with(b"-wal");
        let has_logs = names.iter().any(|name| is_log(name));
        // git never changes a loose object, so their folder's stamp stands for them all.
        let is_loose = self.holds_loose_objects(folder);
        for name in BTreeSet::from_iter(names) {
            let (path, old) = (folder.join(&name), known.remove(&name));
            let Ok(found) = self.cursor.stat(&path) else { continue };
            let counts =
                self.entry(&path, old, found, has_logs, Terms { is_forced: false, ..terms })?;
            let Some(found) = found else { continue };
            seen.passes_over |= !counts;
            if !found.is_folder() && (counts && !is_loose || is_log(&name)) {
                seen.add(&name, &found);
                is_racy |= found.is_racy(self.began);
            }
        }
        for (name, old) in known {
            self.entry(&folder.join(name), Some(old), None, false, terms)?;
        }
        self.glance.put(folder, Seen { sum: if is_racy { RACY } else { seen.sum }, ..seen });
        Ok(())
    }

    fn holds_loose_objects(&self, folder: &Path) -> bool {
        folder.file_name().is_some_and(|name| name.len() == 2)
            && self.git_folder(folder).is_some_and(|git| is_object(folder, git))
    }

    /// Something that has rewritten one of git's lasting files may have rewritten them all.
    pub(super) fn loose_objects(&mut self) -> Result<()> {
        let is_rewritten = |(path, own): (&PathBuf, &Difference)| {
            let is_lasting = |git| {
                is_object(path, git) || path.ends_with("description") || path.ends_with("HEAD")
            };
            own.unread.is_some()
                && own.before.is_some()
                && self.git_folder(path).is_some_and(is_lasting)
        };
        if self.is_afresh || !self.differences.iter().any(is_rewritten) {
            return Ok(());
        }
        let folders = self.glance.folders().filter(|own| self.holds_loose_objects(own));
        let folders: Vec<_> = folders.map(Path::to_owned).collect();
        folders.iter().try_for_each(|folder| self.folder(folder, Terms::default()))
    }

    /// Compares what was at `path` with what is `found`. Says whether that counts, or is passed over.
    fn entry(
        &mut self,
        path: &Path,
        old: Option<Entry>,
        found: Option<Found>,
        may_have_log: bool,
        terms: Terms,
    ) -> Result<bool> {
        if let Some(seen) = self.differences.get(path) {
            return Ok(seen.unread.is_some() || seen.versions()[1].is_some());
        }
        let kinds = [FileType::RegularFile, FileType::Directory, FileType::Symlink];
        let found = found.filter(|own| kinds.contains(&own.kind));
        let was = old.as_ref().and_then(|own| own.version.as_ref());
        let counted = found.filter(|found| self.counts(path, old.as_ref(), found, terms));
        let is_omitted =
            counted.is_some_and(|own| own.is_folder() && self.is_omitted(path, was, &own, terms));
        let descends = counted.is_some_and(|own| own.is_folder()) && !is_omitted;
        // It is there as before, and only counts differently.
        let is_reseen = found.zip(old.as_ref()).is_some_and(|(found, old)| match was {
            Some(was) if was.is_folder() => found.is_folder() && !descends,
            Some(was) => was.what == What::Omitted && found.is_folder(),
            None => old.stamp == u64::from(found.is_folder()),
        });
        let is_quiet = terms.is_quiet || is_reseen;
        if was.is_some_and(Version::is_folder) && !descends {
            self.remove_beneath(path, is_quiet)?;
        }
        let mut difference = Difference { is_quiet, ..Difference::default() };
        let entry =
            |found: Found, what| Entry { version: Some(found.version(what)), ..Entry::default() };
        difference.after = match (found, counted) {
            (None, _) => None,
            (Some(found), None) => {
                Some(Entry { stamp: found.is_folder().into(), ..Entry::default() })
            }
            (_, Some(found)) if found.is_folder() => {
                let what = if is_omitted { What::Omitted } else { What::Folder };
                Some(entry(Found { modified: 0, ..found }, what))
            }
            (_, Some(found)) if found.kind == FileType::Symlink => {
                let Ok(to) = self.cursor.at(path).and_then(|spot| spot.link()) else {
                    return Ok(true);
                };
                Some(entry(found, What::Link(to)))
            }
            (_, Some(found)) => {
                // A database's latest changes lie in its log.
                let log = may_have_log
                    .then(|| self.cursor.stat(&with_ending(path, "-wal")).ok()?)
                    .flatten();
                let stamp = log
                    .filter(|own| own.size > 0)
                    .map_or(found.stamp(), |log| mix(found.stamp(), log.stamp()));
                if old.as_ref().is_some_and(|old| old.stamp == stamp && !self.is_due(old, terms)) {
                    return Ok(true);
                }
                difference.unread = Some(found);
                let is_racy = log.iter().chain([&found]).any(|own| own.is_racy(self.began));
                Some(Entry { stamp, is_racy, ..Entry::default() })
            }
        };
        let is_known = was.is_some_and(Version::is_folder)
            && self.glance.get(path).is_some_and(|own| own.is_folder);
        if difference.unread.is_some() || difference.after != old {
            self.differences.insert(path.to_owned(), Difference { before: old, ..difference });
        }
        if descends && !is_known {
            self.folder(path, Terms { is_forced: false, is_thorough: true, is_quiet })?;
        }
        Ok(counted.is_some())
    }

    /// Whether a file must be read although its stamp is as it was.
    fn is_due(&self, old: &Entry, terms: Terms) -> bool {
        old.is_racy
            || match old.version.as_ref().and_then(Version::content) {
                None | Some(Content::Unkept(Gap::Time, _)) => true,
                Some(Content::Unkept(..)) => self.is_afresh || terms.is_forced,
                Some(Content::Git(_)) => self.is_afresh,
                Some(Content::Kept(_)) => false,
            }
    }

    fn counts(&mut self, path: &Path, old: Option<&Entry>, found: &Found, terms: Terms) -> bool {
        let (is_folder, name) =
            (found.is_folder(), path.file_name().unwrap_or_default().as_bytes());
        match old.map(|own| (own.version.as_ref(), own.stamp)) {
            _ if path.starts_with(&self.state) || name == DRAFT.as_bytes() => false,
            Some((Some(_), _)) if !is_folder => true,
            Some((Some(was), _)) if was.content().is_none() && !terms.is_thorough => true,
            _ if !is_folder && database::is_side_file(path, &mut self.cursor) => false,
            _ if terms.is_forced && !is_folder => true,
            Some((None, stamp)) if stamp == u64::from(is_folder) && !terms.is_thorough => false,
            _ => match self.git_folder(path) {
                Some(_) => is_folder || !name.ends_with(b".lock") && !name.starts_with(b"tmp_"),
                None => !is_folder && is_spare(name) || !self.world.is_remade(path, is_folder),
            },
        }
    }

    fn is_omitted(
        &mut self,
        folder: &Path,
        was: Option<&Version>,
        found: &Found,
        terms: Terms,
    ) -> bool {
        let is_closed = found.mode & LISTING != LISTING && self.cursor.list(folder).is_err();
        let stands = |own: &&Version| own.content().is_none() && own.gap() != Some(Gap::Unreadable);
        match was.filter(|own| stands(own) && !terms.is_thorough) {
            Some(was) => was.what == What::Omitted,
            None if is_closed => !was.is_some_and(Version::is_folder),
            None => {
                self.is_skipped(&folder.join("\u{1}"))
                    && !fits(folder, MAX_SKIPPED_ENTRIES, u64::MAX)
            }
        }
    }

    /// Whether the policy wants no copy of `path`.
    pub(super) fn is_skipped(&self, path: &Path) -> bool {
        let skip = &self.project.settings().skip;
        let Some(inner) =
            path.strip_prefix(&self.project.roster.root).ok().filter(|_| !skip.is_empty())
        else {
            return false;
        };
        let is_named = |own: &Path| {
            skip.iter().any(|glob| fast_glob::glob_match(glob, own.as_os_str().as_bytes()))
        };
        inner.ancestors().any(|own| own.parent().is_some() && is_named(own))
    }

    fn remove_beneath(&mut self, folder: &Path, is_quiet: bool) -> Result<()> {
        self.glance.remove(folder);
        for (path, old) in self.vault.entries_beneath(folder)? {
            self.glance.remove(&path);
            self.differences
                .insert(path, Difference { before: Some(old), is_quiet, ..<_>::default() });
        }
        Ok(())
    }
}

/// Whether a file of this name is kept although nobody is asked about it: its like can be made
/// again, but not the very same.
fn is_spare(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| is_lock(name) || original_of(name).is_some())
}
