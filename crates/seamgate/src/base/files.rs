//! Reads and replaces small files.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::base::digest;

const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        // A socket, with which a sandbox reserves a name.
        || error.raw_os_error() == Some(nix::libc::ENXIO)
}

pub(crate) fn read(path: &str) -> Result<Option<String>, String> {
    let read = || {
        // Without this, a pipe in a file's place would hang the gate.
        let file = OpenOptions::new().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?;
        let about = file.metadata()?;
        if !about.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        } else if about.len() > MAX_FILE_BYTES {
            return Err(io::Error::other(format!(
                "it is larger than {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        let mut bytes = Vec::with_capacity(about.len() as usize + 1);
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        seamgate_effects::text::decode(bytes).map_err(io::Error::other)
    };
    match read() {
        Ok(text) => Ok(Some(text)),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(format!("the file cannot be read: {error}")),
    }
}

/// Replaces `path` whole or not at all, for its owner alone.
pub(crate) fn replace(path: &Path, bytes: &[u8], durably: bool) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    let draft = path.with_extension(digest::fresh_id("", 8)?);
    let write = || {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(bytes)?;
        if durably {
            file.sync_data()?;
        }
        fs::rename(&draft, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))
}
