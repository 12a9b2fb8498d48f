//! Results kept in the state folder from one start to the next. Losing one only costs time.

use std::fs::{self, DirBuilder, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A file for whatever `key` names, in the sandbox's part of the state folder.
pub fn file(state: &Path, kind: &str, key: impl Hash) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), key).hash(&mut hasher);
    state.join(format!("contain/{:016x}.{kind}", hasher.finish()))
}

/// Creates that part, and the state folder, for their owner alone.
pub fn create_folder(state: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(state.join("contain"))
}

/// The value in the `bytes` of a memo, if they are whole.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let (checksum, encoded) = bytes.split_first_chunk()?;
    (crc32fast::hash(encoded).to_le_bytes() == *checksum).then_some(())?;
    postcard::from_bytes(encoded).ok()
}

/// Does nothing until the folder has been created.
pub fn write(file: &Path, value: &impl Serialize) {
    let Ok(encoded) = postcard::to_stdvec(value) else { return };
    let draft = file.with_extension(std::process::id().to_string());
    let bytes = [&crc32fast::hash(&encoded).to_le_bytes()[..], &encoded].concat();
    if fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, file)).is_err() {
        drop(fs::remove_file(&draft));
    }
}

/// What any change to a file changes. Its owner cannot set the time of its last change back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub seconds: i64,
    pub nanoseconds: u32,
}

impl Stamp {
    pub fn of(about: &Metadata) -> Self {
        Self { inode: about.ino(), seconds: about.ctime(), nanoseconds: about.ctime_nsec() as u32 }
    }
}
