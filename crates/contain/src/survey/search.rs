//! Finds the paths that globs could match, with one walk of a tree for all that need one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use seamgate_policy::Glob;

use super::name::{Name, literal};
use super::walk::Walk;
use crate::error::Result;
use crate::memo;
use crate::site::Layout;

/// Packages from a registry hold none of the user's secrets or settings, and get replaced whole.
pub const PACKAGES: &str = "node_modules";

/// What is left of a glob, and whose it is.
#[derive(Clone, Copy)]
struct Quest<'a> {
    owner: usize,
    parts: &'a [String],
    any_case: bool,
    enters_packages: bool,
}

pub struct Search<'a> {
    site: &'a Layout,
    /// `None` for a folder that cannot be listed, whose entries may be reached all the same.
    listings: HashMap<OsString, Option<BTreeSet<OsString>>>,
    /// By the folder to walk. Each one's parts start with the name to look for.
    waiting: BTreeMap<PathBuf, Vec<Quest<'a>>>,
    /// Paths that may not exist, each with the owner of a glob that leads there.
    pub reached: Vec<(usize, PathBuf)>,
    /// Folders that could not be searched.
    pub locked: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    pub fn new(site: &'a Layout) -> Self {
        let (listings, waiting) = <_>::default();
        let mut search = Self { site, listings, waiting, reached: Vec::new(), locked: Vec::new() };
        // Hundreds of names are looked for in these.
        for folder in [site.place.home.as_ref(), site.project.as_path()] {
            search.list(folder);
        }
        search
    }

    /// A glob that can match anywhere is tried throughout the project, and at the top of the
    /// working folder and of the home folder.
    pub fn add(&mut self, owner: usize, glob: &'a Glob, enters_packages: bool) {
        let quest = Quest { owner, parts: &glob.parts, any_case: glob.any_case, enters_packages };
        if !roams(glob) {
            return self.step(glob.base.as_ref(), quest);
        }
        let Layout { searched, place, project, .. } = self.site;
        searched.iter().for_each(|folder| self.step(folder, quest));
        self.add_at(owner, glob, place.home.as_ref());
        if is_packaged(place.cwd.as_ref(), project) {
            self.add_at(owner, glob, place.cwd.as_ref());
        }
    }

    /// Tries a glob that starts with `**` in `folder` alone.
    pub fn add_at(&mut self, owner: usize, glob: &'a Glob, folder: &Path) {
        if let Some(parts) = glob.parts.get(1..).filter(|parts| !parts.is_empty()) {
            self.step(
                folder,
                Quest { owner, parts, any_case: glob.any_case, enters_packages: true },
            );
        }
    }

    fn step(&mut self, at: &Path, quest: Quest<'a>) {
        let Some((part, parts)) = quest.parts.split_first() else {
            return self.reached.push((quest.owner, at.into()));
        };
        let rest = Quest { parts, ..quest };
        if part == "**" {
            match parts.first() {
                Some(next) if next != "**" => self.waiting.entry(at.into()).or_default().push(rest),
                _ => self.step(at, rest),
            }
        } else if !at.starts_with("/proc") {
            for name in self.names_in(at, part, quest.any_case) {
                self.step(&at.join(name), rest);
            }
        }
    }

    /// The names in `folder` that may match `part`.
    fn names_in(&mut self, folder: &Path, part: &str, any_case: bool) -> Vec<OsString> {
        let only = literal(part).filter(|name| {
            name.is_ascii() && !(any_case && folder.starts_with(&self.site.project))
        });
        match only.map(OsString::from) {
            Some(only) => {
                let listed = self.listings.get(folder.as_os_str()).and_then(Option::as_ref);
                Vec::from_iter(listed.is_none_or(|all| all.contains(&only)).then_some(only))
            }
            None => {
                let name = Name::new(part, any_case);
                let all = self.list(folder).into_iter().flatten();
                all.filter(|own| name.matches(own.as_bytes())).cloned().collect()
            }
        }
    }

    fn list(&mut self, folder: &Path) -> Option<&BTreeSet<OsString>> {
        let listing = self.listings.entry(folder.into()).or_insert_with(|| {
            let names =
                fs::read_dir(folder).and_then(|all| all.map(|own| Ok(own?.file_name())).collect());
            match names {
                Err(error) if is_absent(&error) => Some(BTreeSet::new()),
                names => names.inspect_err(|_| self.locked.push(folder.into())).ok(),
            }
        });
        listing.as_ref()
    }

    /// Does the walks, and those that their results call for.
    pub fn finish(&mut self) -> Result {
        while let Some((top, quests)) = self.waiting.pop_first() {
            let name =
                |quest: &Quest| quest.parts.first().map(|own| Name::new(own, quest.any_case));
            let names: BTreeSet<Name> = quests.iter().filter_map(name).collect();
            let names = Vec::from_iter(names);
            let enters_packages = quests.iter().any(|quest| quest.enters_packages);
            let skips = &[".git", PACKAGES][..if enters_packages { 1 } else { 2 }];
            let memo = memo::file(&self.site.state, "found", (&top, &names, skips));
            let wants = |entry: &[u8], _| names.iter().any(|name| name.matches(entry));
            let found = Walk { top: &top, wants: &wants, skips }.run(Some(&memo))?;
            self.locked.extend(found.locked);
            for quest in quests.iter().filter(|_| !found.entries.is_empty()) {
                let (Some(name), Some(parts)) = (name(quest), quest.parts.get(1..)) else {
                    continue;
                };
                for entry in &found.entries {
                    if entry.file_name().is_some_and(|own| name.matches(own.as_bytes()))
                        && (quest.enters_packages || !is_packaged(entry, &top))
                    {
                        self.step(entry, Quest { parts, ..*quest });
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether the glob can match anywhere on the machine.
pub fn roams(glob: &Glob) -> bool {
    glob.base == "/" && glob.parts.first().is_some_and(|part| part == "**")
}

/// Whether `path` lies among the packages that were installed beneath `top`.
pub fn is_packaged(path: &Path, top: &Path) -> bool {
    path.strip_prefix(top).is_ok_and(|rest| rest.iter().any(|name| name == PACKAGES))
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
