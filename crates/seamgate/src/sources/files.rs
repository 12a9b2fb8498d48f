//! Reads the files that a policy is made of, and remembers what they held.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::digest;

const MAX_FILE_BYTES: u64 = 16 << 20;

/// The digest of each file that was looked for: empty if it was missing.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Seen(BTreeMap<String, String>);

impl Seen {
    pub(super) fn read(&mut self, path: &str) -> Result<Option<String>, String> {
        let text = read(path);
        self.0.insert(path.to_owned(), fingerprint(&text));
        text
    }

    /// Whether every file still holds what it held.
    pub(super) fn is_current(&self) -> bool {
        self.0.iter().all(|(path, digest)| fingerprint(&read(path)) == *digest)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }
}

fn fingerprint(text: &Result<Option<String>, String>) -> String {
    match text {
        Ok(text) => text.as_ref().map(digest::short).unwrap_or_default(),
        Err(cause) => cause.clone(),
    }
}

fn read(path: &str) -> Result<Option<String>, String> {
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
        let mut text = String::with_capacity(about.len() as usize + 1);
        file.take(MAX_FILE_BYTES).read_to_string(&mut text).map(|_| text)
    };
    match read() {
        Ok(text) => Ok(Some(text)),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(error) => Err(format!("the file cannot be read: {error}")),
    }
}

/// Replaces `path` whole or not at all, for its owner alone.
pub(super) fn replace(path: &Path, bytes: &[u8], durably: bool) -> io::Result<()> {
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
