//! What on the disk must be hidden or kept from changing. Nothing here changes the project.

mod git;
mod hard_links;
mod name;
mod names_to_keep;
mod search;
pub mod sockets;
pub mod trail;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use seamgate_policy::{Boundary, Fence, Fenced, Glob, Guard, Level};
use seamgate_world::Checkout;

use self::hard_links::HardLinks;
pub use self::names_to_keep::planted;
pub use self::search::roams;
use self::search::{Search, is_absent};
use self::trail::Trail;
use crate::error::{Context, Result};
use crate::reserve::{self, Reservation};
use crate::site::{Layout, Zone};

/// All paths here are real ones.
pub struct Survey<'a> {
    pub site: &'a Layout,
    pub hidden: BTreeSet<PathBuf>,
    /// With what stays writable beneath each.
    pub frozen: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// Folders and links that must stay where they are.
    pub pinned: BTreeSet<PathBuf>,
    /// Names that must not be created.
    pub reserved: BTreeMap<PathBuf, Reservation>,
    /// The work trees in the project, and the one around it.
    pub checkouts: Vec<Checkout>,
    /// What each rule closes, by its place in the boundary's rules.
    pub by_rule: BTreeMap<usize, BTreeSet<PathBuf>>,
    hard_links: HardLinks,
}

impl<'a> Survey<'a> {
    /// `secrets` are further files to hide.
    pub fn take(site: &'a Layout, boundary: &Boundary, secrets: &[String]) -> Result<Self> {
        let mut survey = Self {
            site,
            hidden: BTreeSet::new(),
            frozen: BTreeMap::new(),
            pinned: BTreeSet::new(),
            reserved: BTreeMap::new(),
            checkouts: Vec::new(),
            by_rule: BTreeMap::new(),
            hard_links: HardLinks::default(),
        };
        // First, so that its many files are not examined one by one.
        survey.hide(&site.state);
        let rules = boundary.rules.iter().enumerate();
        let fences: Vec<_> = rules
            .flat_map(|(at, rule)| rule.fences.iter().map(move |fence| (at, rule, fence)))
            .collect();
        let parts = vec!["**".into(), ".git".into()];
        let repositories = Glob { base: "/".into(), parts, any_case: false, names_folder: false };
        // Tools look for files such as `.env` in every folder above their own.
        let above: Vec<&Path> = site
            .project
            .ancestors()
            .skip(1)
            .filter(|own| site.shows(own) && **own != *site.place.home)
            .collect();
        let mut search = Search::new(site);
        for (owner, (_, rule, fence)) in fences.iter().enumerate() {
            for glob in &fence.globs {
                search.add(owner, glob, rule.level != Level::Pack);
                if fence.guard == Guard::Hide && roams(glob) {
                    above.iter().for_each(|folder| search.add_at(owner, glob, folder));
                }
            }
        }
        search.add(fences.len(), &repositories, false);
        search.finish()?;

        // Folders come before what is in them.
        search.reached.sort_unstable();
        search.reached.dedup();
        for (owner, path) in &search.reached {
            match fences.get(*owner) {
                Some((at, rule, fence)) => {
                    if site.shows(path) && survey.apply(rule, fence, path)? {
                        survey.by_rule.entry(*at).or_default().insert(path.clone());
                    }
                }
                None => survey.guard_nested_repository(path)?,
            }
        }
        // Its owner could unlock such a folder from inside.
        for folder in search.locked.iter().filter(|own| site.zone(own) != Zone::ReadOnly) {
            survey.hide(folder);
        }
        secrets.iter().for_each(|file| survey.hide(file.as_ref()));
        crate::homes::HISTORIES
            .iter()
            .for_each(|file| survey.hide(&Path::new(&site.place.home).join(file)));
        survey.guard_own_repository()?;
        survey.keep_names(boundary)?;
        survey.follow_hard_links()?;
        Ok(survey)
    }

    /// Closes what `fence` names at `path`, and says whether there was anything.
    fn apply(&mut self, rule: &Fenced, fence: &Fence, path: &Path) -> Result<bool> {
        let own = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::InvalidFilename => {
                Err(error).at("protect", path)?
            }
            Err(_) => return Ok(false),
            Ok(own) => own,
        };
        let about = if own.is_symlink() { path.metadata().unwrap_or(own) } else { own };
        let (text, place) = (path.to_string_lossy(), &self.site.place);
        if !fence.names(&text, about.is_dir(), place) || fence.spares(&text, about.is_dir(), place)
        {
            return Ok(false);
        }
        let trail = Trail::of(path);
        let is_login = rule.level == Level::Pack && self.site.logins.contains(&trail.real);
        if is_login || self.is_hidden(&trail.real) {
            self.pinned.extend(trail.links);
            return Ok(!is_login);
        }
        let matters = self.site.zone(&trail.real) != Zone::ReadOnly;
        match fence.guard {
            Guard::Pin => self.pinned.extend(trail.links.into_iter().chain([trail.real])),
            // No sandbox will start, so there is no need to look into it.
            Guard::Hide
                if !fence.has_exceptions() && Path::new(&place.cwd).starts_with(&trail.real) =>
            {
                self.hidden.insert(trail.real);
            }
            Guard::Hide => {
                let parts = self.divide(fence, path)?;
                self.pinned.extend(trail.links);
                parts.covered.iter().for_each(|part| self.hide(part));
                return Ok(!parts.covered.is_empty());
            }
            Guard::Freeze if about.is_dir() && fence.has_exceptions() && matters => {
                let spared = self.divide(fence, path)?.spared.into_iter();
                let real =
                    spared.filter_map(|own| Some(trail.real.join(own.strip_prefix(path).ok()?)));
                self.freeze_around(path, real.collect());
            }
            // The system's folders hold thousands of links, and none is to the project.
            Guard::Freeze if !matters && rule.id.starts_with("persistence/") => {
                self.pinned.extend(trail.links);
            }
            Guard::Freeze => self.freeze(path),
        }
        Ok(true)
    }

    /// Sorts what is at and beneath `path` by whether the fence's exceptions spare it.
    fn divide(&mut self, fence: &Fence, path: &Path) -> Result<Parts> {
        let whole = || Parts { covered: vec![path.into()], spared: Vec::new() };
        let entries = match fs::read_dir(path) {
            Err(error) if is_absent(&error) || error.kind() == ErrorKind::PermissionDenied => {
                return Ok(whole());
            }
            entries => entries.at("list", path)?,
        };
        let (mut parts, mut linked) = (Parts::default(), Vec::new());
        for entry in entries {
            let entry = entry.at("list", path)?;
            let (inner, Ok(about)) = (entry.path(), entry.metadata()) else { return Ok(whole()) };
            if fence.spares(&inner.to_string_lossy(), about.is_dir(), &self.site.place) {
                parts.spared.push(inner);
            } else if about.is_dir() {
                let Parts { covered, spared } = self.divide(fence, &inner)?;
                parts.covered.extend(covered);
                parts.spared.extend(spared);
            } else if !about.is_symlink() {
                self.note_links(fence.guard, &inner, &about);
                parts.covered.push(inner);
            } else if fence.guard == Guard::Hide && is_private_file(&inner) {
                linked.push(inner);
            }
        }
        linked.iter().for_each(|link| self.hide(link));
        Ok(if parts.spared.is_empty() { whole() } else { parts })
    }

    fn hide(&mut self, path: &Path) {
        if let Some((real, about)) = self.reach(path) {
            self.note_links(Guard::Hide, &real, &about);
            self.hidden.insert(real);
        }
    }

    fn freeze(&mut self, path: &Path) {
        self.freeze_around(path, BTreeSet::new());
    }

    /// Freezes `path`, but for `spared` beneath it.
    fn freeze_around(&mut self, path: &Path, spared: BTreeSet<PathBuf>) {
        let Some((real, about)) = self.reach(path) else { return };
        if reserve::is_placeholder(&real, &about) {
            return self.reserve(&real, Reservation::like(&about));
        }
        self.note_links(Guard::Freeze, &real, &about);
        // A hook is often a link to a script in the project.
        let entries = about.is_dir().then(|| fs::read_dir(&real).ok()).flatten();
        for entry in entries.into_iter().flatten().flatten() {
            match entry.metadata() {
                _ if spared.contains(&entry.path()) => {}
                Ok(about) if about.is_symlink() && entry.path().is_file() => {
                    self.freeze(&entry.path())
                }
                Ok(about) => self.note_links(Guard::Freeze, &entry.path(), &about),
                Err(_) => {}
            }
        }
        let earlier = self.frozen.get(&real).unwrap_or(&spared);
        let by_both = (spared.iter().filter(|own| is_beneath(own, earlier)))
            .chain(earlier.iter().filter(|own| is_beneath(own, &spared)));
        self.frozen.insert(real, by_both.cloned().collect());
    }

    /// Freezes `path`, or keeps it from being created.
    fn keep(&mut self, path: &Path, reservation: Reservation) {
        let trail = Trail::of(path);
        if trail.exists {
            self.freeze(path);
        } else {
            self.reserve(&trail.real, reservation);
            self.pinned.extend(trail.links);
        }
    }

    fn reserve(&mut self, real: &Path, reservation: Reservation) {
        if self.site.zone(real) == Zone::Writable {
            self.reserved.entry(real.into()).or_insert(reservation);
        }
    }

    /// What `path` leads to. The links on the way are pinned.
    fn reach(&mut self, path: &Path) -> Option<(PathBuf, Metadata)> {
        let Trail { real, links, exists } = Trail::of(path);
        self.pinned.extend(links);
        let about = real.symlink_metadata().ok().filter(|_| exists)?;
        Some((real, about))
    }

    pub fn is_hidden(&self, real: &Path) -> bool {
        is_beneath(real, &self.hidden)
    }

    /// Whether a frozen path at or above `real` does not spare it.
    pub fn is_frozen(&self, real: &Path) -> bool {
        let mut above = real.ancestors().filter_map(|folder| self.frozen.get(folder));
        above.any(|spared| !is_beneath(real, spared))
    }

    /// Whether a change at `real` would reach the disk.
    pub fn is_open(&self, real: &Path) -> bool {
        self.site.zone(real) == Zone::Writable && !self.is_frozen(real) && !self.is_hidden(real)
    }
}

/// The topmost paths that a fence covers whole, and that it spares whole.
#[derive(Default)]
struct Parts {
    covered: Vec<PathBuf>,
    spared: Vec<PathBuf>,
}

/// Whether `path` or a folder above it is among `paths`.
pub fn is_beneath(path: &Path, paths: &BTreeSet<PathBuf>) -> bool {
    !paths.is_empty() && path.ancestors().any(|folder| paths.contains(folder))
}

/// Whether a link in a hidden folder leads to data, and not to a program such as `python3`.
fn is_private_file(link: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    link.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o001 == 0)
}
