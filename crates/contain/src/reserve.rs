//! Placeholders: the kernel can keep a name from being created only by mounting on something.
//!
//! git lists neither sockets nor empty folders, so those are what is put in the work tree. Each has
//! the sticky bit, by which any later sandbox knows it. The last one to use it removes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::error::{Context, Result};
use crate::memo;
use crate::site::Layout;

const STICKY: u32 = 0o1000;
/// The longest [`Reservation::Text`].
const MAX_TEXT_BYTES: u64 = 2;

/// What stands in a name's place.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reservation {
    /// An empty folder.
    Folder,
    /// A socket, which reads as missing inside.
    File,
    /// A file that git reads without harm.
    Text(&'static str),
}

impl Reservation {
    /// The kind of an existing placeholder.
    pub fn like(about: &Metadata) -> Self {
        match about.file_type() {
            kind if kind.is_dir() => Self::Folder,
            kind if kind.is_socket() => Self::File,
            _ => Self::Text(if about.len() == 0 { "" } else { ".\n" }),
        }
    }

    fn create(self, path: &Path) -> io::Result<()> {
        match self {
            Self::Folder => DirBuilder::new().mode(STICKY | 0o755).create(path),
            Self::File => Ok(mknodat(CWD, path, FileType::Socket, Mode::SVTX | Mode::RUSR, 0)?),
            Self::Text("") => new_file(path).map(drop),
            Self::Text(text) => {
                // git dies if it finds `commondir` empty, even for a moment.
                let draft = path.with_extension(std::process::id().to_string());
                new_file(&draft)?.write_all(text.as_bytes())?;
                let renamed = fs::rename(&draft, path);
                renamed.inspect_err(|_| drop(fs::remove_file(&draft)))
            }
        }
    }
}

fn new_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(STICKY | 0o644).open(path)
}

fn is_marked(about: &Metadata) -> bool {
    // A sticky folder that anyone can write is an ordinary shared one.
    about.mode() & (STICKY | 0o002) == STICKY && about.uid() == rustix::process::geteuid().as_raw()
}

/// Whether this is a placeholder that nobody has put anything in.
pub fn is_placeholder(path: &Path, about: &Metadata) -> bool {
    let is_empty = || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    is_marked(about) && if about.is_dir() { is_empty() } else { about.len() <= MAX_TEXT_BYTES }
}

/// The placeholders of one sandbox, with the folders that were made to hold them.
#[derive(Default)]
pub struct Placeholders {
    paths: BTreeMap<PathBuf, Reservation>,
    /// For each folder that holds one, a lock that its users share.
    locks: BTreeMap<PathBuf, File>,
}

impl Placeholders {
    /// Takes the locks for `names`, and creates nothing yet.
    pub fn claim(site: &Layout, names: &BTreeMap<PathBuf, Reservation>) -> Result<Self> {
        let mut own = Self { paths: names.clone(), locks: BTreeMap::new() };
        let is_made = |folder: &&Path| {
            !site.zones.contains_key(*folder)
                && folder.symlink_metadata().ok().is_none_or(|own| is_marked(&own))
        };
        let made: BTreeSet<&Path> =
            names.keys().flat_map(|path| path.ancestors().skip(1).take_while(is_made)).collect();
        own.paths.extend(made.into_iter().map(|folder| (folder.into(), Reservation::Folder)));
        let folders: BTreeSet<&Path> = own.paths.keys().filter_map(|path| path.parent()).collect();
        for folder in folders {
            let file = memo::file(&site.state, "lock", folder);
            let lock =
                OpenOptions::new().append(true).create(true).open(&file).at("open", &file)?;
            lock.lock_shared().at("lock", &file)?;
            own.locks.insert(folder.into(), lock);
        }
        Ok(own)
    }

    pub fn locks(&self) -> impl Iterator<Item = &File> {
        self.locks.values()
    }

    /// Creates those that are missing; with `only_folders`, just what `git clean` would remove.
    pub fn create(&self, only_folders: bool) -> Result {
        let wanted =
            self.paths.iter().filter(|(_, kind)| !only_folders || **kind == Reservation::Folder);
        for (path, kind) in wanted.filter(|(path, _)| path.symlink_metadata().is_err()) {
            match kind.create(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => created.at("reserve the name", path)?,
            }
        }
        Ok(())
    }

    /// Removes those that no other sandbox uses. Nothing may be left running in this one.
    ///
    /// Freeing a folder's block can take milliseconds, and waits until the result is dropped.
    pub fn remove(&self) -> Vec<File> {
        let mut removed_folders = Vec::new();
        self.locks().for_each(|lock| drop(lock.unlock()));
        let is_last =
            |folder: &Path| self.locks.get(folder).is_some_and(|own| own.try_lock().is_ok());
        for path in self.paths.keys().rev().filter(|path| path.parent().is_some_and(is_last)) {
            let Some(about) = path.symlink_metadata().ok().filter(is_marked) else { continue };
            let removed = match about.is_dir() {
                true => {
                    removed_folders.extend(File::open(path));
                    fs::remove_dir(path).is_ok()
                }
                false => about.len() <= MAX_TEXT_BYTES && fs::remove_file(path).is_ok(),
            };
            // Someone has put it to use.
            if !removed {
                drop(fs::set_permissions(path, Permissions::from_mode(about.mode() & !STICKY)));
            }
        }
        self.locks().for_each(|lock| drop(lock.unlock()));
        removed_folders
    }
}
