//! Opens folders without following links, so that a link put in a path's way leads nowhere.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{self, AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;

use crate::version::Found;

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
/// Passing through a folder needs no right to list it.
#[cfg(target_os = "linux")]
pub(crate) const PASSING: OFlags = FOLDER.union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
pub(crate) const PASSING: OFlags = FOLDER;

/// A real path, as its open folder and a name in that.
pub(crate) struct Spot<'a> {
    pub folder: &'a OwnedFd,
    pub name: &'a Path,
}

/// Keeps the folders on the way to the last path open, since paths come in order.
#[derive(Default)]
pub(crate) struct Cursor(Vec<(PathBuf, OwnedFd)>);

impl Cursor {
    pub fn at<'a>(&'a mut self, path: &'a Path) -> io::Result<Spot<'a>> {
        let (parent, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(Spot { folder: self.enter(parent)?, name: name.as_ref() })
    }

    pub fn enter(&mut self, folder: &Path) -> io::Result<&OwnedFd> {
        let is_there = self.0.last().is_some_and(|own| own.0.as_os_str() == folder.as_os_str());
        while !is_there && self.0.pop_if(|own| !folder.starts_with(&own.0)).is_some() {}
        for part in folder.components().skip(if is_there { usize::MAX } else { self.0.len() }) {
            let next = match (part, self.0.last()) {
                (Component::RootDir, None) => ("/".into(), fs::open("/", PASSING, Mode::empty())?),
                (Component::Normal(name), Some((path, open))) => {
                    (path.join(name), fs::openat(open, name, PASSING, Mode::empty())?)
                }
                _ => return Err(io::ErrorKind::InvalidInput.into()),
            };
            self.0.push(next);
        }
        self.0.last().map(|own| &own.1).ok_or(io::ErrorKind::InvalidInput.into())
    }

    /// What is at `path`, if anything. Nothing is beneath a file or a link.
    pub fn stat(&mut self, path: &Path) -> io::Result<Option<Found>> {
        let is_absent = |error: &io::Error| {
            matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
        };
        self.at(path).and_then(|spot| spot.stat()).or_else(|error| match is_absent(&error) {
            true => Ok(None),
            false => Err(error),
        })
    }

    /// The names in a folder, in no order.
    pub fn list(&mut self, folder: &Path) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in Dir::new(fs::openat(self.enter(folder)?, ".", FOLDER, Mode::empty())?)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            names.extend((name != "." && name != "..").then(|| name.to_owned()));
        }
        Ok(names)
    }
}

impl Spot<'_> {
    pub fn stat(&self) -> io::Result<Option<Found>> {
        match fs::statat(self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            found => Ok(Some(found?.into())),
        }
    }

    /// Opens a file or folder for reading, without waiting for a pipe.
    pub fn open(&self) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(fs::openat(self.folder, self.name, flags, Mode::empty())?.into())
    }

    /// Makes a file that is not there yet, for its owner alone.
    pub fn create(&self) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(self.folder, self.name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub fn link(&self) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(self.folder, self.name, Vec::new())?.into_bytes())
    }

    pub fn remove(&self, is_folder: bool) -> io::Result<()> {
        let flags = if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        Ok(fs::unlinkat(self.folder, self.name, flags)?)
    }
}

/// `path` with `ending` added to its name.
pub(crate) fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
