//! Reads the files that have changed, the most precious first, unless a commit holds them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use seamgate_world::{Committed, is_precious};

use super::{Difference, Look};
use crate::Result;
use crate::loss::database;
use crate::vault::Intake;
use crate::version::{Content, Entry, Found, Gap, Meaning, Version, What, is_object};

/// Up to so many files and bytes, copying is quicker than reading git's index.
const FEW: (usize, u64) = (16, 1 << 20);
/// How often a file is read that changes meanwhile. After that the last reading stands.
const READINGS: usize = 3;

impl Look<'_> {
    pub(super) fn copy(&mut self, intake: &mut Intake<'_>) -> Result<()> {
        let mut differences = std::mem::take(&mut self.differences);
        let mut unread: Vec<_> = differences
            .iter_mut()
            .filter_map(|(path, own)| Some((own.unread.take()?, path, own)))
            .collect();
        let outside_git = || unread.iter().filter(|own| self.git_folder(own.1).is_none());
        // A clone's files and its objects may go together, and then nothing would tell what git held.
        let is_new_repository = |own: &(Found, &PathBuf, &mut Difference)| {
            own.2.before.is_none() && own.1.ends_with(".git/HEAD")
        };
        let asks_git = self.is_afresh
            || unread.iter().any(is_new_repository)
            || outside_git().count() > FEW.0
            || outside_git().map(|own| own.0.size).sum::<u64>() > FEW.1
            || outside_git().any(|own| own.2.is_only_doubted_in_git());
        let mut committed: HashMap<String, Option<Committed>> = HashMap::new();
        unread.retain_mut(|(found, path, own)| {
            let is_asked = asks_git && self.git_folder(path).is_none() && !self.is_late();
            let in_git =
                is_asked.then(|| self.world.repository(path)).flatten().and_then(|repository| {
                    let files = committed
                        .entry(repository.top().to_owned())
                        .or_insert_with(|| repository.committed());
                    files.as_ref()?.id(path, found.size, found.modified, found.changed)
                });
            // A database's log holds what git has not seen.
            let in_git =
                in_git.filter(|_| own.after.as_ref().is_some_and(|own| own.stamp == found.stamp()));
            in_git.map(|id| own.fill(found, found.size, Content::Git(id), Meaning::None)).is_none()
        });
        unread.sort_by_cached_key(|(found, path, _)| {
            let git = self.git_folder(path);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            (
                git.is_some_and(|git| is_object(path, git)),
                git.is_none() && !is_precious(&name),
                found.size,
            )
        });
        for (found, path, own) in unread {
            self.read(intake, path, found, own)?;
            if own.versions()[1].and_then(Version::gap) == Some(Gap::Time) {
                self.glance.doubt(path.parent().unwrap_or(path));
            }
        }
        differences.retain(|_, own| own.conclude(self));
        self.differences = differences;
        Ok(())
    }

    fn read(
        &mut self,
        intake: &mut Intake<'_>,
        path: &Path,
        found: Found,
        own: &mut Difference,
    ) -> Result<()> {
        let settings = self.project.settings();
        let mut meaning = Meaning::None;
        if path.ends_with("index") && self.git_folder(path).is_some() {
            let mut digest = blake3::Hasher::new();
            if seamgate_world::index_entries(path, |part| _ = digest.update(part)).is_some() {
                meaning = Meaning::Index(digest.finalize().into());
            }
            // Any `git status` writes it anew, and the copy that there is serves as well.
            let is_alike = |old: &&Entry| meaning != Meaning::None && old.meaning == meaning;
            let copy = own.before.as_ref().filter(is_alike).and_then(|old| old.version.clone());
            if let Some((copy, after)) =
                copy.filter(|own| own.gap().is_none()).zip(own.after.as_mut())
            {
                (after.version, after.meaning) = (Some(copy), meaning);
                return Ok(());
            }
        }
        let kept = match () {
            () if self.is_skipped(path) => Err(Gap::Skipped),
            () if found.size > settings.max_file.min(settings.max_total).0 => Err(Gap::Large),
            () if self.is_late() => Err(Gap::Time),
            () => self.take_in(intake, path, &mut meaning)?,
        };
        match kept {
            Ok((id, size)) => own.fill(&found, size, Content::Kept(id), meaning),
            Err(gap) => {
                own.fill(&found, found.size, Content::Unkept(gap, found.identity()), meaning)
            }
        }
        Ok(())
    }

    fn take_in(
        &mut self,
        intake: &mut Intake<'_>,
        path: &Path,
        meaning: &mut Meaning,
    ) -> Result<std::result::Result<(crate::version::Id, u64), Gap>> {
        let mut kept = Err(Gap::Unreadable);
        for reading in 0..READINGS {
            let opened = self.cursor.at(path).and_then(|spot| spot.open());
            let Ok((about, file)) = opened.and_then(|own| Ok((own.metadata()?, own))) else {
                break;
            };
            let is_database = about.is_file() && database::is_one(&file);
            if is_database && (reading > 0 || database::is_in_use(path, &mut self.cursor)) {
                // Closing any descriptor of a file drops the process's locks on it.
                drop(file);
                match database::with_image(path, |image| intake.put(image)) {
                    Some((image, tables)) => {
                        *meaning = Meaning::Database(tables);
                        return image;
                    }
                    None if database::is_in_use(path, &mut self.cursor) => {
                        return Ok(Err(Gap::Time));
                    }
                    None => continue,
                }
            } else if !about.is_file() {
                break;
            }
            let clone = if is_database { None } else { intake.clone_of(&file, about.len())? };
            kept = clone.map_or_else(|| intake.put(&file), |id| Ok(Ok((id, about.len()))))?;
            if is_database && kept.is_ok() {
                *meaning = database::tables_at_rest(path).map_or(Meaning::None, Meaning::Database);
            }
            if kept.is_err()
                || Found::from(&file.metadata()?).stamp() == Found::from(&about).stamp()
            {
                break;
            }
        }
        Ok(kept)
    }
}

impl Difference {
    fn fill(&mut self, found: &Found, size: u64, content: Content, meaning: Meaning) {
        let after = self.after.get_or_insert_default();
        (after.version, after.meaning) =
            (Some(found.version(What::File { size, content })), meaning);
    }

    fn is_only_doubted_in_git(&self) -> bool {
        let stamps = [&self.before, &self.after].map(|own| own.as_ref().map(|own| own.stamp));
        stamps[0] == stamps[1]
            && matches!(self.versions()[0].and_then(Version::content), Some(Content::Git(_)))
    }

    /// Works out whether anything has happened to it, and says whether the vault must be told.
    fn conclude(&mut self, look: &Look<'_>) -> bool {
        if let (Some(before), Some(after)) = (&self.before, &mut self.after) {
            let [was, now] = [before, &*after].map(|own| own.version.as_ref());
            // Where nothing has touched it, it is only held in another way.
            let is_untouched = before.stamp == after.stamp
                && !before.is_racy
                && was.and_then(Version::content).is_some();
            let is_same = is_untouched || look.vault.is_same(was, now);
            self.is_quiet |= is_same && was.map(|own| own.mode) == now.map(|own| own.mode);
            after.maker = if is_same { before.maker } else { after.maker };
        }
        self.is_quiet |= self.versions() == [None, None];
        self.before != self.after
    }
}
