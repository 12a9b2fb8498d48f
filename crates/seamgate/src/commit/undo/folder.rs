//! Opens folders without following links, so that a link put in a path's way leads nowhere.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
/// Passing through a folder needs no right to list it.
#[cfg(target_os = "linux")]
const PASSING: OFlags = FOLDER.union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const PASSING: OFlags = FOLDER;

/// A real path, as its open folder and a name in that.
pub(crate) struct Spot<'a> {
    pub folder: &'a OwnedFd,
    pub name: &'a Path,
}

/// Keeps the last folder open, since paths come in order.
#[derive(Default)]
pub(super) struct Cursor(Option<(PathBuf, OwnedFd)>);

impl Cursor {
    pub(super) fn at<'a>(&'a mut self, path: &'a Path) -> io::Result<Spot<'a>> {
        let (parent, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let open = match self.0.take().filter(|(last, _)| last == parent) {
            Some(open) => open,
            None => (parent.to_owned(), descend(parent)?),
        };
        Ok(Spot { folder: &self.0.insert(open).1, name: name.as_ref() })
    }
}

fn descend(path: &Path) -> io::Result<OwnedFd> {
    path.components().try_fold(fs::open("/", PASSING, Mode::empty())?, |folder, part| match part {
        Component::RootDir => Ok(folder),
        Component::Normal(name) => Ok(fs::openat(folder, name, PASSING, Mode::empty())?),
        _ => Err(io::ErrorKind::InvalidInput.into()),
    })
}

impl Spot<'_> {
    /// What is there, if anything.
    pub(super) fn stat(&self) -> io::Result<Option<(FileType, Stat)>> {
        match fs::statat(self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(rustix::io::Errno::NOENT) => Ok(None),
            found => Ok(Some(found.map(|own| (FileType::from_raw_mode(own.st_mode), own))?)),
        }
    }

    /// Opens a file or folder for reading, without waiting for a pipe.
    pub(super) fn open(&self) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(fs::openat(self.folder, self.name, flags, Mode::empty())?.into())
    }

    /// Makes a file that is not there yet, for its owner alone.
    pub(super) fn create(&self) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(self.folder, self.name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub(super) fn link(&self) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(self.folder, self.name, Vec::new())?.into_bytes())
    }
}
