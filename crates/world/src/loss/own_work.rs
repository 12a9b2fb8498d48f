//! Whether something is the run's own work.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use seamgate_effects::Stat;

use crate::World;
use crate::files::summary;

/// After this many files, those in a folder that the run made are no longer looked up one by one.
const MAX_LOOKUPS_IN_OWN_FOLDERS: usize = 256;

pub struct Ownership<'a> {
    world: &'a World<'a>,
    /// When the run made a folder or one above it; `None` if it did not.
    made: HashMap<PathBuf, Option<i64>>,
    lookups: usize,
}

impl<'a> Ownership<'a> {
    pub fn new(world: &'a World<'a>) -> Self {
        Self { world, made: HashMap::new(), lookups: 0 }
    }

    /// Whether the file holds nothing but the run's work. `was_saved` says whether git has what
    /// was there before the run's first write.
    pub fn owns_file(
        &mut self,
        path: &Path,
        metadata: &Metadata,
        was_saved: impl Fn(Stat) -> bool,
    ) -> bool {
        if self.world.recall.is_agents(path, metadata) {
            return true;
        }
        self.lookups += 1;
        let folder_made = path.parent().and_then(|folder| self.made(folder));
        let is_in_own_folder = folder_made.is_some_and(|made| origin(metadata) >= made);
        if is_in_own_folder && self.lookups > MAX_LOOKUPS_IN_OWN_FOLDERS {
            return true;
        }
        let Some(touched) = path.to_str().and_then(|path| self.world.own.touched(path)) else {
            return is_in_own_folder;
        };
        let is_all_ours = match touched.before {
            None => is_in_own_folder || folder_made.is_none(),
            Some(before) => is_in_own_folder || before.size == 0 || was_saved(before),
        };
        is_all_ours && touched.after == Some(summary(metadata))
    }

    /// Whether the run made this folder, or one above it before this came to be.
    pub fn owns_folder(&mut self, path: &Path) -> bool {
        let origin = std::fs::symlink_metadata(path).ok().map(|metadata| origin(&metadata));
        self.made(path).zip(origin).is_some_and(|(made, origin)| origin >= made)
    }

    fn made(&mut self, folder: &Path) -> Option<i64> {
        if let Some(&known) = self.made.get(folder) {
            return known;
        }
        if self.world.zones().leads_to_anchor(folder) {
            return None;
        }
        let made = self.made(folder.parent()?).or_else(|| {
            let touched = self.world.own.touched(folder.to_str()?)?;
            let born = std::fs::symlink_metadata(folder).ok().as_ref().and_then(birth);
            let made = born.unwrap_or(touched.after?.modified);
            touched.before.is_none().then_some(made)
        });
        self.made.insert(folder.into(), made);
        made
    }
}

fn birth(metadata: &Metadata) -> Option<i64> {
    metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
}

/// The earliest time at which its content is known to have existed. A move keeps this.
fn origin(metadata: &Metadata) -> i64 {
    summary(metadata).modified.min(birth(metadata).unwrap_or(i64::MAX))
}
