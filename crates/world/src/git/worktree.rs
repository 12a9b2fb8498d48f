//! Which tracked files differ from the index.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use gix_hash::ObjectId;
use gix_index::Entry;
use gix_index::entry::{Flags, Mode};
use gix_object::bstr::ByteSlice;
use rustix::fs::{AtFlags, FileType, OFlags};
use rustix::io::Errno;

use super::{Index, records};
use crate::files::{nanoseconds, read};
use crate::limits::{Deadline, MAX_HASHED_BYTES, Result};
use crate::parallel::map_chunks;

/// How many files a thread takes at a time.
const CHUNK: usize = 512;

/// How a file differs from its entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    Missing,
    /// It holds something else, or cannot be shown not to.
    Changed,
}

impl Index {
    /// Those of `entries` that the work tree at `top` does not hold as they are.
    ///
    /// The flags that make git overlook a file are not heeded, and no filter is run.
    pub fn differences<'a>(
        &self,
        top: &str,
        entries: &[&'a Entry],
        deadline: Deadline,
    ) -> Result<Vec<(&'a Entry, Difference)>> {
        map_chunks(entries, CHUNK, deadline, |entries| {
            let mut differences = Vec::new();
            for siblings in entries.chunk_by(|a, b| self.split(a).0 == self.split(b).0) {
                let path = Path::new(top).join(OsStr::from_bytes(self.split(siblings[0]).0));
                let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
                let folder = rustix::fs::open(&path, flags, rustix::fs::Mode::empty());
                for &entry in siblings {
                    if entry.mode != Mode::COMMIT && entry.mode != Mode::DIR {
                        let difference = self.compare(entry, &path, &folder, deadline)?;
                        differences.extend(difference.map(|difference| (entry, difference)));
                    }
                }
            }
            Ok(differences)
        })
    }

    /// An entry's folder and name.
    pub(super) fn split(&self, entry: &Entry) -> (&[u8], &[u8]) {
        let path = self.path(entry);
        path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
    }

    fn compare(
        &self,
        entry: &Entry,
        path: &Path,
        folder: &rustix::io::Result<OwnedFd>,
        deadline: Deadline,
    ) -> Result<Option<Difference>> {
        let name = OsStr::from_bytes(self.split(entry).1);
        let folder = folder.as_ref().map_err(|error| *error);
        let stat =
            match folder.and_then(|fd| rustix::fs::statat(fd, name, AtFlags::SYMLINK_NOFOLLOW)) {
                Ok(stat) => stat,
                Err(Errno::NOENT | Errno::NOTDIR) => return Ok(Some(Difference::Missing)),
                Err(_) => return Ok(Some(Difference::Changed)),
            };
        // The index keeps the low 32 bits of each number.
        let (changed, recorded) = ((stat.st_ctime as u32, stat.st_ctime_nsec as u32), entry.stat);
        let modified =
            nanoseconds((stat.st_mtime as u32).into(), (stat.st_mtime_nsec as u32).into());
        if entry.flags.contains(Flags::INTENT_TO_ADD)
            || (recorded.size != 0 && recorded.size != stat.st_size as u32)
        {
            return Ok(Some(Difference::Changed));
        }
        // A file written in the same tick as the index may have changed since without showing it.
        if records(entry, stat.st_size as u64, modified)
            && modified < self.written
            && changed == (recorded.ctime.secs, recorded.ctime.nsecs)
            && stat.st_ino as u32 == recorded.ino
            && (recorded.size != 0 || entry.id.is_empty_blob())
        {
            return Ok(None);
        }
        deadline.check()?;
        let path = path.join(name);
        let content = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Symlink => {
                std::fs::read_link(path).ok().map(|to| to.into_os_string().into_vec())
            }
            _ => read(path, MAX_HASHED_BYTES).ok().flatten(),
        };
        let is_entry = |content: &[u8]| blob_id(entry.id.kind(), content) == Some(entry.id);
        // A checkout may have converted the line endings.
        let is_same = content.is_some_and(|content| {
            is_entry(&content)
                || (content.contains_str("\r\n") && is_entry(&content.replace("\r\n", "\n")))
        });
        Ok((!is_same).then_some(Difference::Changed))
    }
}

/// The name that git would give a file's content, unless it is too large or unreadable.
pub fn content_id(hash: gix_hash::Kind, path: &Path) -> Option<ObjectId> {
    blob_id(hash, &read(path, MAX_HASHED_BYTES).ok()??)
}

pub fn blob_id(hash: gix_hash::Kind, content: &[u8]) -> Option<ObjectId> {
    gix_object::compute_hash(hash, gix_object::Kind::Blob, content).ok()
}
