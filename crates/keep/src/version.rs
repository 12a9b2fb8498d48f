//! What was at a path when it was last looked at.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{FileType, Stat};
use seamgate_policy::KeepSettings;
use serde::{Deserialize, Serialize};

use crate::SECOND;
use crate::loss::Table;

/// The name of a piece of content: a digest of it.
pub(crate) type Id = [u8; 32];

/// All that the vault knows of one path.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub stamp: u64,
    /// It may have changed again within the same tick of the file system's clock.
    pub is_racy: bool,
    /// `None` for what is passed over, since a tool makes it again.
    pub version: Option<Version>,
    pub maker: Maker,
    pub meaning: Meaning,
}

/// What it takes to put a file, link or folder back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub mode: u32,
    /// In nanoseconds since 1970.
    pub modified: i64,
    pub what: What,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum What {
    Folder,
    Link(Vec<u8>),
    File {
        size: u64,
        content: Content,
    },
    /// A large folder that the policy skips. Only its removal is noticed.
    Omitted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    Kept(Id),
    /// A commit holds it, as this object.
    Git(String),
    /// With what tells the file from any other, even after a move.
    Unkept(Gap, u64),
}

/// Why there is no copy.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Gap {
    Large,
    Skipped,
    Room,
    Time,
    Unreadable,
}

/// Whose work is unsaved in a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Maker {
    /// Some of it may be anyone's.
    #[default]
    Person,
    /// An agent wrote it, with an action that named it.
    Agent,
    /// A program that an agent ran left it behind.
    Program,
}

/// What a file's bytes do not show at a glance.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Meaning {
    #[default]
    None,
    /// A digest of what git's index stages.
    Index(Id),
    Database(Vec<Table>),
}

/// The modes that let a folder's owner see what is in it.
pub(crate) const LISTING: u32 = 0o500;

impl Version {
    pub fn content(&self) -> Option<&Content> {
        if let What::File { content, .. } = &self.what { Some(content) } else { None }
    }

    pub fn kept(&self) -> Option<Id> {
        if let Some(Content::Kept(id)) = self.content() { Some(*id) } else { None }
    }

    pub fn size(&self) -> u64 {
        if let What::File { size, .. } = self.what { size } else { 0 }
    }

    pub fn is_folder(&self) -> bool {
        self.what == What::Folder
    }

    pub fn gap(&self) -> Option<Gap> {
        match self.what {
            What::File { content: Content::Unkept(gap, _), .. } => Some(gap),
            What::Omitted if self.mode & LISTING != LISTING => Some(Gap::Unreadable),
            What::Omitted => Some(Gap::Skipped),
            _ => None,
        }
    }

    /// What a move leaves as it is, whether or not there is a copy on either side.
    pub fn mark<'p>(&self, path: &'p Path) -> Option<(Option<&'p OsStr>, u64, i64)> {
        self.content().map(|_| (path.file_name(), self.size(), self.modified))
    }

    /// What tells a file of which there is no copy from any other.
    pub fn identity(&self) -> Option<u64> {
        if let Some(Content::Unkept(_, identity)) = self.content() { Some(*identity) } else { None }
    }
}

impl Gap {
    /// As a clause for a person.
    pub fn cause(self, settings: &KeepSettings) -> String {
        match self {
            Self::Large => format!("it is over {}", settings.max_file.min(settings.max_total)),
            Self::Skipped => "the policy's `keep.skip` names it".into(),
            Self::Room => {
                format!("the disk, or the {} for copies, had no room", settings.max_total)
            }
            Self::Time => "it could not be copied in time".into(),
            Self::Unreadable => "it could not be read".into(),
        }
    }
}

/// What the file system says of a path.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Found {
    pub kind: FileType,
    pub mode: u32,
    pub size: u64,
    pub modified: i64,
    pub changed: i64,
    pub inode: u64,
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(fraction)
}

impl From<Stat> for Found {
    #[allow(clippy::unnecessary_cast, reason = "these types differ between systems")]
    fn from(stat: Stat) -> Self {
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            mode: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            modified: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            inode: stat.st_ino as u64,
        }
    }
}

impl From<&std::fs::Metadata> for Found {
    fn from(about: &std::fs::Metadata) -> Self {
        Self {
            kind: FileType::from_raw_mode(about.mode() as _),
            mode: about.mode() & 0o7777,
            size: about.len(),
            modified: nanoseconds(about.mtime(), about.mtime_nsec()),
            changed: nanoseconds(about.ctime(), about.ctime_nsec()),
            inode: about.ino(),
        }
    }
}

/// Spreads `value` over `sum`, so that no two changes cancel out.
pub(crate) fn mix(sum: u64, value: u64) -> u64 {
    let product = u128::from(sum ^ value ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

impl Found {
    /// Longer than a tick of a file system's clock, where it keeps fractions of a second and where not.
    const TICKS: [i64; 2] = [SECOND / 50, 3 * SECOND];

    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    /// What a move keeps, and a write does not.
    pub fn identity(&self) -> u64 {
        [self.size, self.modified as u64].into_iter().fold(mix(0, self.inode), mix)
    }

    /// What any change changes. Its owner cannot set the time of its last change back.
    pub fn stamp(&self) -> u64 {
        [self.changed as u64, self.mode.into()].into_iter().fold(self.identity(), mix)
    }

    /// Whether a change after `time` might leave its stamp as it is.
    pub fn is_racy(&self, time: i64) -> bool {
        (self.changed - time).abs() <= Self::TICKS[usize::from(self.changed % SECOND == 0)]
            || (time..=crate::now()).contains(&self.changed)
    }

    pub fn version(&self, what: What) -> Version {
        Version { mode: self.mode, modified: self.modified, what }
    }
}

/// The git folder that `path` is or lies in. `elsewhere` are those that have another name.
pub(crate) fn git_folder<'a>(path: &'a Path, elsewhere: &[String]) -> Option<&'a Path> {
    let bytes = path.as_os_str().as_bytes();
    if memchr::memmem::find(bytes, b"/.git").is_none() && elsewhere.is_empty() {
        return None;
    }
    let is_it =
        |own: &&Path| own.ends_with(".git") || elsewhere.iter().any(|git| *own == Path::new(git));
    path.ancestors().filter(is_it).last()
}

/// Whether `path`, in the git folder `git`, is an object or a folder of them.
pub(crate) fn is_object(path: &Path, git: &Path) -> bool {
    let inner = path.strip_prefix(git).unwrap_or(path);
    !inner.starts_with("refs")
        && !inner.starts_with("logs")
        && inner.iter().any(|own| own == "objects")
}

/// Whether a change to `path`, in the git folder `git`, changes nothing that a person has made.
pub(crate) fn is_trivial(path: &Path, git: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    seamgate_world::is_git_litter(&name)
        || name == "AUTO_MERGE"
        || path.starts_with(git.join("logs")) && !path.ends_with("refs/stash")
}
