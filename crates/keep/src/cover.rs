//! Whether all that an action is seen to lose has been kept.

use std::path::{Path, PathBuf};

use seamgate_effects::{Lost, LostKind};
use seamgate_world::{NoOwnWork, World};

use crate::Result;
use crate::project::Project;
use crate::version::{Entry, Version};

impl Project {
    /// Why there is no copy of something among `lost`, if so. git runs in the folders `in_git`.
    pub fn gap(&self, lost: &[Lost], in_git: &[&str]) -> Result<Option<String>> {
        let vault = self.vault()?;
        let cause =
            |path: &Path, entry: Option<&Entry>| match entry.and_then(|own| own.version.as_ref()) {
                Some(version) => version
                    .gap()
                    .map(|gap| format!("{} ({})", self.shown(path), gap.cause(self.settings()))),
                None => Some(format!("{} (it is not among what is watched)", self.shown(path))),
            };
        for Lost { kind, what, .. } in lost {
            let path = Path::new(what);
            let gap = match kind {
                LostKind::Unexamined => Some(format!("what could not be examined: {what}")),
                LostKind::Stash | LostKind::Commits => {
                    let world = World::new(&self.place(), self.deadline, &NoOwnWork);
                    let known = vault.repositories()?;
                    let is_known = |folder: &&str| {
                        let repository = world.repository(&Path::new(folder).join("file"));
                        repository.is_some_and(|own| {
                            known.iter().any(|known| known.common == own.common())
                        })
                    };
                    (!in_git.iter().all(is_known))
                        .then(|| format!("{what} (the repository is not watched)"))
                }
                LostKind::Repository => {
                    let is_gap = |own: &(PathBuf, Entry)| {
                        own.1.version.as_ref().and_then(Version::gap).is_some()
                    };
                    let inner = vault.entries_beneath(path)?.into_iter().find(is_gap);
                    cause(path, vault.entry(path)?.as_ref())
                        .or_else(|| inner.and_then(|own| cause(&own.0, Some(&own.1))))
                }
                // A name that is not UTF-8 has come as text.
                _ if what.contains(char::REPLACEMENT_CHARACTER) => {
                    let known = path
                        .ancestors()
                        .find(|own| !own.to_string_lossy().contains(char::REPLACEMENT_CHARACTER));
                    let all = vault.entries_beneath(known.unwrap_or(path))?;
                    cause(
                        path,
                        all.iter().find(|own| own.0.to_string_lossy() == *what).map(|own| &own.1),
                    )
                }
                _ => {
                    let omitted = || {
                        path.ancestors()
                            .find_map(|own| vault.entry(own).ok()?)
                            .filter(|own| own.version.as_ref().and_then(Version::gap).is_some())
                    };
                    cause(path, vault.entry(path)?.or_else(omitted).as_ref())
                }
            };
            if gap.is_some() {
                return Ok(gap);
            }
        }
        Ok(None)
    }
}
