//! The other names of protected files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use seamgate_policy::Guard;

use super::Survey;
use super::search::is_packaged;
use super::walk::Walk;
use crate::error::{Error, Result};
use crate::site::{Zone, real};

/// Protected files that have several names, by device and inode.
pub type HardLinks = BTreeMap<(u64, u64), Linked>;

pub struct Linked {
    count: u64,
    is_hidden: bool,
    known: BTreeSet<PathBuf>,
}

impl Linked {
    fn is_complete(&self) -> bool {
        self.known.len() as u64 >= self.count
    }
}

impl Survey<'_> {
    pub(super) fn note_links(&mut self, guard: Guard, path: &Path, about: &Metadata) {
        let is_hidden = guard == Guard::Hide;
        // A package manager links packages from its store, and they are no secret.
        if about.is_file()
            && about.nlink() > 1
            && (is_hidden || self.site.zone(path) == Zone::Writable)
            && !is_packaged(path, &self.site.project)
        {
            let new = Linked { count: about.nlink(), is_hidden, known: BTreeSet::new() };
            let linked = self.hard_links.entry((about.dev(), about.ino())).or_insert(new);
            linked.is_hidden |= is_hidden;
            linked.known.insert(real(path));
        }
    }

    /// Gives each name of a file the protection of the others. A hidden file must have no name that
    /// cannot be found; a frozen one is safe under a name that cannot be written.
    pub(super) fn follow_hard_links(&mut self) -> Result {
        let mut files = std::mem::take(&mut self.hard_links);
        files.retain(|_, linked| !linked.is_complete());
        let inodes: BTreeSet<u64> = files.keys().map(|(_, inode)| *inode).collect();
        for top in self.site.searched.iter().filter(|_| !inodes.is_empty()) {
            let walk = Walk { top, wants: &|_, inode| inodes.contains(&inode), skips: &[] };
            for path in walk.run(None)?.entries {
                let about = path.symlink_metadata().ok();
                if let Some(linked) = about.and_then(|own| files.get_mut(&(own.dev(), own.ino()))) {
                    linked.known.insert(path);
                }
            }
        }
        for linked in files.into_values() {
            match linked.known.first() {
                _ if !linked.is_hidden => linked.known.iter().for_each(|path| self.freeze(path)),
                Some(path) if !linked.is_complete() => {
                    return Err(Error::new(format!(
                        "{} must be hidden, but has a hard link outside the project; replace it \
                         with a copy of itself, or deny reading the link too (`find -samefile` finds it)",
                        path.display()
                    )));
                }
                _ => self.hidden.extend(linked.known),
            }
        }
        Ok(())
    }
}
