//! One file's change, and how it is made without ever leaving half a file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Agent;
use crate::config::{self, FileError};

/// As many links in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// A file that a plan creates, edits or deletes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The host that reads it.
    pub host: Option<Agent>,
    /// The file.
    pub path: PathBuf,
    /// What the change does, in a few words.
    pub what: String,
    /// Its text now, if it exists.
    pub before: Option<String>,
    /// Its text afterwards, if it will exist.
    pub after: Option<String>,
}

/// A change that needs only one more system call.
pub(super) struct Staged {
    target: PathBuf,
    replacement: Option<NamedTempFile>,
}

impl Change {
    /// `create`, `edit` or `delete`.
    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "edit",
        }
    }

    /// The change as a unified diff.
    pub fn diff(&self) -> String {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or(""));
        let path = self.path.to_string_lossy();
        let lines = similar::TextDiff::from_lines(before, after);
        // Little context: settings hold keys.
        lines.unified_diff().context_radius(1).header(&path, &path).to_string()
    }

    pub(super) fn stage(&self) -> Result<Staged, FileError> {
        if config::read(&self.path)? != self.before {
            return Err(FileError::new(&self.path, "it changed meanwhile; run this again"));
        }
        let Some(text) = &self.after else {
            return Ok(Staged { target: self.path.clone(), replacement: None });
        };
        let target = behind_links(&self.path);
        let replacement = write_beside(&target, text)
            .map_err(|error| FileError::new(&self.path, format!("cannot be written: {error}")))?;
        Ok(Staged { target, replacement: Some(replacement) })
    }
}

impl Staged {
    pub(super) fn commit(self) -> Result<(), FileError> {
        let done = match self.replacement {
            Some(file) => file.persist(&self.target).map(drop).map_err(|failed| failed.error),
            None => fs::remove_file(&self.target),
        };
        done.map_err(|error| FileError::new(&self.target, error))
    }
}

/// The file that a chain of links ends in, whether or not it exists.
fn behind_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let chain = std::iter::successors(Some(path.to_path_buf()), next);
    chain.take(MAX_LINKS).last().unwrap_or_default()
}

/// A temporary file next to `target`, with its mode and owner.
fn write_beside(target: &Path, text: &str) -> io::Result<NamedTempFile> {
    let old = fs::metadata(target).ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Unlike a temporary file's, a new file's mode is the umask's to choose.
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".seamgate").make_in(folder, create)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may, and only root would otherwise take the file over.
            let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
