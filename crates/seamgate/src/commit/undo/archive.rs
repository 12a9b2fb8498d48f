//! A copy, as one file: a mark, the files' content, the list of them, and where that list starts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use rustix::fs::FileType;
use seamgate_world::{History, Inventory};
use serde::{Deserialize, Serialize};

use super::folder::{Cursor, Spot};

const MARK: &[u8; 16] = b"seamgate copy 1\n";
/// How much is copied between looks at the clock.
const STRIDE_BYTES: u64 = 4 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    path: OsString,
    pub mode: u32,
    pub content: Content,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Content {
    Folder,
    Link(Vec<u8>),
    File {
        start: u64,
        length: u64,
        modified: SystemTime,
        /// The ids of what git would put in its place.
        versions: Vec<String>,
    },
}

impl Entry {
    pub(crate) fn path(&self) -> &Path {
        self.path.as_ref()
    }
}

/// A copy that is open for reading.
pub(crate) struct Archive {
    pub file: File,
    /// Each folder comes before what is in it.
    pub entries: Vec<Entry>,
    pub histories: Vec<History>,
}

/// How far a copy may go.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub bytes: u64,
    pub deadline: Instant,
}

/// Copies `paths`, and the histories of `inventory`, into the new file `to`.
pub(crate) fn write(
    to: &Path,
    paths: &BTreeSet<PathBuf>,
    inventory: &Inventory,
    bounds: Bounds,
) -> io::Result<()> {
    let mut file =
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(to)?;
    file.write_all(MARK)?;
    let above = paths.iter().flat_map(|path| path.ancestors()).filter(|own| own.parent().is_some());
    let (mut cursor, mut entries) = (Cursor::default(), Vec::new());
    for path in above.collect::<BTreeSet<_>>() {
        let versions = inventory.versions.get(path).cloned().unwrap_or_default();
        let added = cursor.at(path).and_then(|spot| add(&mut file, &spot, versions, bounds));
        let added =
            added.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
        entries.extend(added.map(|(mode, content)| Entry { path: path.into(), mode, content }));
    }
    let mut list =
        postcard::to_stdvec(&(entries, &inventory.histories)).map_err(io::Error::other)?;
    list.extend(file.stream_position()?.to_le_bytes());
    file.write_all(&list)?;
    // A person is promised this copy, so it must outlast a loss of power, as its action's effect may.
    file.sync_data()?;
    to.ancestors().skip(1).take(2).try_for_each(|folder| File::open(folder)?.sync_all())
}

fn add(
    archive: &mut File,
    spot: &Spot<'_>,
    versions: Vec<String>,
    bounds: Bounds,
) -> io::Result<Option<(u32, Content)>> {
    let Some((kind, found)) = spot.stat()? else { return Ok(None) };
    let content = match kind {
        FileType::Directory => Content::Folder,
        FileType::Symlink => Content::Link(spot.link()?),
        FileType::RegularFile => {
            let (source, start) = (spot.open()?, archive.stream_position()?);
            let (modified, mut length) = (source.metadata()?.modified()?, 0);
            loop {
                let copied = io::copy(&mut (&source).take(STRIDE_BYTES), archive)?;
                length += copied;
                // Flushed as it grows, so that the clock below sees the time that this takes.
                if (start + length) / STRIDE_BYTES > (start + length - copied) / STRIDE_BYTES {
                    archive.sync_data()?;
                }
                if Instant::now() > bounds.deadline {
                    return Err(io::Error::other("it could not be copied in time"));
                } else if start + length > bounds.bytes + MARK.len() as u64 {
                    return Err(io::Error::other("it grew while it was copied"));
                } else if copied < STRIDE_BYTES {
                    break Content::File { start, length, modified, versions };
                }
            }
        }
        _ => return Ok(None),
    };
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    Ok(Some((found.st_mode.into(), content)))
}

impl Archive {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let (mut mark, mut start, mut list) = ([0; MARK.len()], [0; 8], Vec::new());
        let end = file.seek(SeekFrom::End(-8))?;
        file.read_exact_at(&mut mark, 0)?;
        file.read_exact_at(&mut start, end)?;
        file.seek(SeekFrom::Start(u64::from_le_bytes(start).min(end)))?;
        file.read_to_end(&mut list)?;
        let read = postcard::from_bytes(&list).ok().filter(|_| mark == *MARK);
        let (entries, histories) = read.ok_or_else(|| io::Error::other("it is damaged"))?;
        Ok(Self { file, entries, histories })
    }

    /// The content that a [`Content::File`] names.
    pub(crate) fn content(&self, start: u64, length: u64) -> io::Result<io::Take<&File>> {
        (&self.file).seek(SeekFrom::Start(start))?;
        Ok((&self.file).take(length))
    }
}
