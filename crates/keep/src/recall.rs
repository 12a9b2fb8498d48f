//! What a verdict can learn here: which files are an agent's own, and which lines its run has seen.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs::{self, DirBuilder, Metadata, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use seamgate_effects::Stat;
use seamgate_world::Recall;

use crate::file_name;
use crate::project::Keeper;
use crate::vault::Vault;
use crate::version::{Entry, Found, Maker};

/// Four million lines. What a run sees after that counts as unseen.
const MAX_SEEN_BYTES: u64 = 16 << 20;

/// One run's view of a project. It reads nothing until it is asked.
pub struct RunMemory<'a> {
    keeper: Keeper,
    root: &'a str,
    run: &'a str,
    vault: OnceCell<Option<Vault>>,
    seen: OnceCell<HashSet<u32>>,
}

impl<'a> RunMemory<'a> {
    /// For `run` in the project at `root`.
    pub fn new(keeper: Keeper, root: &'a str, run: &'a str) -> Self {
        Self { keeper, root, run, vault: OnceCell::new(), seen: OnceCell::new() }
    }

    fn file(&self) -> PathBuf {
        self.keeper.seen().join(file_name(self.run))
    }

    fn vault(&self) -> Option<&Vault> {
        let open = || {
            let folder = self.keeper.folder_of(self.root);
            Vault::exists(&folder).then(|| Vault::open(&folder).ok())?
        };
        self.vault.get_or_init(open).as_ref()
    }

    /// Notes that the run has read or written the lines with these keys. What fails to be noted is asked about.
    pub fn see(&self, lines: &[u32]) {
        let bytes: Vec<u8> = lines.iter().flat_map(|own| own.to_le_bytes()).collect();
        let append = || {
            let mut file =
                OpenOptions::new().append(true).create(true).mode(0o600).open(self.file())?;
            if file.metadata()?.len() < MAX_SEEN_BYTES { file.write_all(&bytes) } else { Ok(()) }
        };
        if !bytes.is_empty() && append().is_err() {
            drop(
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(self.keeper.seen())
                    .and_then(|()| append()),
            );
        }
    }

    /// Up to `most` of the files for which [`Recall::is_agents`] holds.
    pub fn agents_files(&self, most: usize) -> Vec<(String, Stat)> {
        let entries =
            self.vault().and_then(|own| own.agents_entries(most).ok()).unwrap_or_default();
        let file = |(path, entry): (PathBuf, Entry)| {
            let found = path.symlink_metadata().ok().filter(|found| is_agents(&entry, found))?;
            Some((path.into_os_string().into_string().ok()?, seamgate_world::summary(&found)))
        };
        entries.into_iter().filter_map(file).collect()
    }
}

fn is_agents(entry: &Entry, found: &Metadata) -> bool {
    entry.maker != Maker::Person
        && entry.stamp == Found::from(found).stamp()
        && entry.version.as_ref().is_some_and(|own| own.gap().is_none())
}

impl Recall for RunMemory<'_> {
    fn is_agents(&self, path: &Path, found: &Metadata) -> bool {
        self.vault().and_then(|own| own.entry(path).ok()?).is_some_and(|own| is_agents(&own, found))
    }

    fn has_seen(&self, line: u32) -> bool {
        let read = || {
            let bytes = fs::read(self.file()).unwrap_or_default();
            bytes.as_chunks().0.iter().map(|own| u32::from_le_bytes(*own)).collect()
        };
        self.seen.get_or_init(read).contains(&line)
    }
}
