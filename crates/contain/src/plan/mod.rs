//! From what must be protected to what is mounted where.

mod git_view;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use seamgate_hosts::{Agent, Scope};

use crate::error::{Error, Result};
use crate::reserve::Reservation;
use crate::site::{Zone, real};
use crate::survey::trail::Trail;
use crate::survey::{Survey, is_beneath};

/// The most paths that are covered one by one. The kernel's usual limit is 100,000 mounts.
const MAX_COVERS: usize = 30_000;

/// Files that are reserved in most projects, and a text for each that means nothing. A dead link in
/// their place would break whatever copies the project.
const STAND_INS: [(&str, &str); 2] =
    [("seamgate.yaml", ""), (".mcp.json", "{\"mcpServers\": {}}\n")];

/// What is mounted on a path.
#[derive(Debug, Clone, PartialEq)]
pub enum Cover {
    /// Itself, writable, in a tree that is not.
    Writable,
    /// A layer that takes the changes.
    Scratch,
    /// Itself, read-only.
    Frozen,
    /// Itself, writable again beneath something frozen.
    Spared,
    /// An empty file or folder, or else the stand-in of this name.
    Hidden(Option<PathBuf>),
    /// A link that leads nowhere, or an empty folder.
    Absent,
}

/// A file in the sandbox's own read-only folder.
pub struct Staged {
    pub name: PathBuf,
    pub content: Content,
}

pub enum Content {
    Text(Vec<u8>),
    /// Nothing but line ends, or else zeros, which take no memory.
    Blank {
        size: u32,
        is_sparse: bool,
        mode: u32,
    },
    Link(PathBuf),
}

#[derive(Default)]
pub struct Plan {
    /// In the order of mounting: folders before what is in them.
    pub covers: BTreeMap<PathBuf, Cover>,
    /// Folders and links that cannot be moved or removed.
    pub pins: BTreeSet<PathBuf>,
    /// Missing names that need a placeholder.
    pub reserved: BTreeMap<PathBuf, Reservation>,
    pub staged: Vec<Staged>,
    /// Files in scratch layers, and what each starts as a copy of.
    pub seeds: Vec<(PathBuf, PathBuf)>,
    /// Settings for git inside.
    pub git_settings: Vec<(String, String)>,
    /// Variables that the above call for.
    pub variables: Vec<(String, String)>,
}

impl Plan {
    pub fn new(survey: &Survey) -> Result<Self> {
        let site = survey.site;
        if survey.is_hidden(site.place.cwd.as_ref()) {
            return Err(Error::new(format!(
                "the policy hides the working folder, {}",
                site.place.cwd
            )));
        }
        let mut plan = Self::default();
        plan.lay_zones(survey);
        plan.freeze(survey);
        plan.reserve(survey);
        plan.prepare_hosts(survey);
        plan.covers.retain(|path, _| !survey.is_hidden(path));
        let is_topmost = |path: &&PathBuf| !path.parent().is_some_and(|own| survey.is_hidden(own));
        let hidden = survey.hidden.iter().filter(|path| site.shows(path)).filter(is_topmost);
        plan.covers.extend(hidden.map(|path| (path.clone(), Cover::Hidden(None))));
        plan.pin(survey);
        if plan.covers.len() + plan.pins.len() > MAX_COVERS {
            return Err(Error::new(format!(
                "the policy protects over {MAX_COVERS} separate files here; name their folders instead"
            )));
        }
        for checkout in &survey.checkouts {
            git_view::add(&mut plan, survey, checkout)?;
        }
        Ok(plan)
    }

    fn lay_zones(&mut self, survey: &Survey) {
        self.covers.extend(survey.site.zones.iter().map(|(path, zone)| {
            let cover = match zone {
                Zone::Scratch => Cover::Scratch,
                Zone::Writable if !survey.is_frozen(path) => Cover::Writable,
                _ => Cover::Frozen,
            };
            (path.clone(), cover)
        }));
    }

    fn freeze(&mut self, survey: &Survey) {
        let can_change = |path: &&PathBuf| survey.site.zone(path) != Zone::ReadOnly;
        for path in survey.frozen.keys().filter(can_change) {
            let is_covered = path.parent().is_some_and(|folder| survey.is_frozen(folder))
                && survey.site.zone(path) == Zone::Writable;
            if !is_covered || survey.site.zones.contains_key(path) {
                self.covers.insert(path.clone(), Cover::Frozen);
            }
        }
        let spared = survey.frozen.values().flatten().filter(|path| survey.is_open(path));
        for path in spared.filter(|path| !path.is_symlink() && !survey.reserved.contains_key(*path))
        {
            self.covers.entry(path.clone()).or_insert(Cover::Spared);
        }
    }

    fn reserve(&mut self, survey: &Survey) {
        self.staged.extend(
            STAND_INS.map(|(name, text)| Staged {
                name: name.into(),
                content: Content::Text(text.into()),
            }),
        );
        let mut folders = BTreeSet::new();
        for (path, kind) in survey.reserved.iter().filter(|(path, _)| survey.is_open(path)) {
            if is_beneath(path, &folders) {
                continue;
            } else if !path.exists() && !Trail::of(path).can_be_created() {
                // A file is in the way, or a folder that only a change of mode would open.
                let obstacle = path.ancestors().find(|own| own.symlink_metadata().is_ok());
                self.covers.extend(obstacle.map(|own| (own.into(), Cover::Frozen)));
                continue;
            }
            let cover =
                if matches!(kind, Reservation::Text(_)) { Cover::Frozen } else { Cover::Absent };
            let stand_in = STAND_INS.iter().find(|(name, _)| path.ends_with(name));
            self.covers.insert(
                path.clone(),
                stand_in.map_or(cover, |(name, _)| Cover::Hidden(Some(name.into()))),
            );
            // `git clean` spares a folder for an ignored folder in it, but not for a socket.
            let is_alone = *kind == Reservation::File && !path.parent().is_some_and(Path::exists);
            self.reserved.insert(path.clone(), if is_alone { Reservation::Folder } else { *kind });
            folders.insert(path.clone());
        }
    }

    fn prepare_hosts(&mut self, survey: &Survey) {
        let (site, machine) = (survey.site, &survey.site.machine);
        for &agent in &site.hosts {
            if agent == Agent::OpenCode {
                site.starts()
                    .iter()
                    .for_each(|start| self.soften(&start.join(".opencode"), survey));
            }
            let folder = real(&machine.folder(agent));
            if site.zone(&folder) != Zone::Scratch {
                continue;
            }
            let hooks = real(&machine.hook_file(agent, Scope::User));
            if hooks.parent() == Some(&folder) && !hooks.exists() {
                self.covers.insert(hooks, Cover::Absent);
            }
            // Claude Code rewrites this file all the time, and it names programs to run.
            if agent == Agent::Claude && !machine.vars.contains_key("CLAUDE_CONFIG_DIR") {
                self.seeds.push((folder.join(".claude.json"), machine.home.join(".claude.json")));
                let moved = machine.folder(agent).to_string_lossy().into_owned();
                self.variables.push(("CLAUDE_CONFIG_DIR".into(), moved));
            }
        }
        self.seeds.retain(|(_, from)| !survey.is_hidden(&real(from)));
    }

    /// OpenCode does not start unless it can write its folder in the project.
    fn soften(&mut self, folder: &Path, survey: &Survey) {
        if matches!(self.covers.get(folder), Some(Cover::Frozen | Cover::Absent)) {
            self.covers.insert(folder.into(), Cover::Scratch);
            self.covers.retain(|path, cover| *cover != Cover::Spared || !path.starts_with(folder));
            let frozen = survey.frozen.keys().filter(|path| path.parent() == Some(folder));
            self.covers.extend(frozen.map(|path| (path.clone(), Cover::Frozen)));
        }
    }

    /// A cover moves with its folder, and would leave the protected name free.
    fn pin(&mut self, survey: &Survey) {
        let site = survey.site;
        let covered = self.covers.keys().filter_map(|path| path.parent());
        for path in covered.chain(survey.pinned.iter().map(PathBuf::as_path)) {
            if let Some((root, Zone::Writable)) = site.zone_root(path) {
                let between = path.ancestors().take_while(|folder| *folder != root);
                self.pins.extend(
                    between.filter(|own| !self.covers.contains_key(*own)).map(Path::to_owned),
                );
            }
        }
    }
}
