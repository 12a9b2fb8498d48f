//! Puts a copy's files back, around whatever is newer.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode};

use super::archive::{Archive, Content, Entry};
use super::folder::{Cursor, Spot};
use super::keep::{self, Aftermath};
use super::{Undone, history};
use crate::base::digest;
use crate::vocabulary::Options;

/// A file comes back as its restorer's, so it must not keep the right to run as its owner.
const FILE_MODES: u32 = 0o777;
const FOLDER_MODES: u32 = 0o3777;

struct Restorer<'a> {
    copy: &'a Archive,
    options: &'a Options,
    aftermath: Aftermath,
    force: bool,
    undone: &'a mut Undone,
    /// The folders that were made, whose modes are set once they are filled.
    made: Vec<&'a Entry>,
    /// What could not be restored, with all beneath it.
    blocked: BTreeSet<&'a Path>,
}

pub(crate) fn restore(copy: &Archive, options: &Options, force: bool, undone: &mut Undone) {
    // A branch moves back before the edits that were made on top of it.
    let (present, removed): (Vec<_>, Vec<_>) =
        copy.histories.iter().partition(|own| Path::new(&own.common).join("HEAD").exists());
    present.iter().for_each(|own| history::restore(own, options, undone));
    let aftermath = keep::aftermath(options, &undone.execution_id);
    let mut restorer = Restorer {
        copy,
        options,
        aftermath,
        force,
        undone,
        made: Vec::new(),
        blocked: BTreeSet::new(),
    };
    restorer.entries();
    let Restorer { blocked, undone, .. } = restorer;
    removed.iter().for_each(|own| history::restore(own, options, undone));
    copy.histories.iter().for_each(|own| history::restage(own, &blocked, force, undone));
}

impl<'a> Restorer<'a> {
    fn entries(&mut self) {
        let mut cursor = Cursor::default();
        for (position, entry) in self.copy.entries.iter().enumerate() {
            let path = entry.path();
            if !path.ancestors().any(|above| self.blocked.contains(above)) {
                let outcome = cursor.at(path).and_then(|spot| self.entry(position, entry, &spot));
                self.note(path, outcome);
            }
        }
        while let Some(folder) = self.made.pop() {
            let mode = Permissions::from_mode(folder.mode & FOLDER_MODES);
            let opened = cursor.at(folder.path()).and_then(|spot| spot.open());
            self.note(folder.path(), opened.and_then(|own| own.set_permissions(mode)));
        }
    }

    fn note(&mut self, path: &'a Path, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.undone.left.push(format!("{}: {error}", path.display()));
            self.blocked.insert(path);
        }
    }

    fn entry(&mut self, position: usize, entry: &'a Entry, spot: &Spot<'_>) -> io::Result<()> {
        let (found, present) = (spot.stat()?, keep::fingerprint(spot));
        let (is_same, is_gits) = match &entry.content {
            Content::Folder => (matches!(found, Some((FileType::Directory, _))), false),
            Content::Link(to) => (spot.link().is_ok_and(|own| own == *to), false),
            Content::File { start, length, versions, .. } => (
                present.is_some()
                    && present == keep::digest_of(self.copy.content(*start, *length)?),
                matches!(found, Some((FileType::RegularFile, _)))
                    && seamgate_world::holds_version(entry.path(), versions),
            ),
        };
        let is_aftermath = present.is_some() && present.as_ref() == self.aftermath.get(&position);
        let is_replaceable = is_gits || is_aftermath;
        #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
        let has_mode =
            found.is_some_and(|own| (u32::from(own.1.st_mode) ^ entry.mode) & FILE_MODES == 0);
        if is_same
            && (has_mode || !is_replaceable || !matches!(entry.content, Content::File { .. }))
        {
            return Ok(());
        }
        if found.is_some() && !is_replaceable {
            self.move_aside(entry.path(), spot)?;
        } else if is_aftermath && !is_gits && !is_same && spot.link().is_err() {
            self.preserve(position, entry.path(), spot)?;
        }
        if let Content::Folder = entry.content {
            fs::mkdirat(spot.folder, spot.name, Mode::RWXU)?;
            self.made.push(entry);
            self.undone.restored.push(format!("{}/", entry.path().display()));
            return Ok(());
        }
        // It is made beside its place, so that a failure leaves nothing half written there.
        let name = digest::fresh_id(".seamgate-", 8)?;
        let draft = Spot { folder: spot.folder, name: name.as_ref() };
        let placed = self
            .fill(entry, &draft)
            .and_then(|()| Ok(fs::renameat(draft.folder, draft.name, spot.folder, spot.name)?));
        placed.inspect_err(|_| {
            let _ = fs::unlinkat(draft.folder, draft.name, AtFlags::empty());
        })?;
        self.undone.restored.push(entry.path().display().to_string());
        Ok(())
    }

    fn fill(&self, entry: &Entry, draft: &Spot<'_>) -> io::Result<()> {
        match &entry.content {
            Content::Folder => Ok(()),
            Content::Link(to) => Ok(fs::symlinkat(&to[..], draft.folder, draft.name)?),
            Content::File { start, length, modified, .. } => {
                let mut file = draft.create()?;
                if io::copy(&mut self.copy.content(*start, *length)?, &mut file)? != *length {
                    return Err(io::Error::other("its copy is cut short"));
                }
                file.set_permissions(Permissions::from_mode(entry.mode & FILE_MODES))?;
                file.set_modified(*modified)
            }
        }
    }

    /// What an action left may exist nowhere else, as after a move.
    fn preserve(&mut self, position: usize, path: &Path, spot: &Spot<'_>) -> io::Result<()> {
        let copy = keep::file(self.options, &self.undone.execution_id);
        let to = copy.with_extension(format!("replaced-{position}"));
        io::copy(&mut spot.open()?, &mut File::create(&to)?)?;
        self.undone.moved_aside.push(format!("{}, as {}", path.display(), to.display()));
        Ok(())
    }

    fn move_aside(&mut self, path: &Path, spot: &Spot<'_>) -> io::Result<()> {
        if !self.force {
            return Err(io::Error::other("something newer is there"));
        }
        let mut name = spot.name.as_os_str().to_owned();
        name.push(digest::fresh_id(".newer-", 6)?);
        fs::renameat(spot.folder, spot.name, spot.folder, &name)?;
        let to = path.with_file_name(name);
        self.undone.moved_aside.push(format!("{}, as {}", path.display(), to.display()));
        Ok(())
    }
}
