//! Where the sandbox is, and what can be written there before any rule has spoken.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use seamgate::effects::Place;
use seamgate_hosts::{Agent, Machine};
use seamgate_policy::Boundary;
use seamgate_world::Checkout;

use crate::error::{Context, Error, Result};
use crate::survey::trail::Trail;
use crate::{Job, homes};

/// Folders that the sandbox has its own of.
const OWN: [&str; 2] = ["/proc", "/dev"];

/// What happens to a write beneath a folder.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Zone {
    /// It fails.
    ReadOnly,
    /// It lasts until the sandbox ends.
    Scratch,
    /// It reaches the disk.
    Writable,
}

/// All paths here are real ones.
pub struct Layout {
    pub machine: Machine,
    pub place: Place,
    pub state: PathBuf,
    /// The project's folder.
    pub project: PathBuf,
    /// The work tree that holds it.
    pub checkout: Option<Checkout>,
    /// The hosts that are to run.
    pub hosts: Vec<Agent>,
    /// Their logins, which the built-in rules would hide.
    pub logins: Vec<PathBuf>,
    /// The deepest entry above a path speaks for it.
    pub zones: BTreeMap<PathBuf, Zone>,
    /// The folders in which names that are protected anywhere are searched for.
    pub searched: Vec<PathBuf>,
    /// Folders that start empty.
    pub private: Vec<PathBuf>,
    /// What is shown in those all the same, since the project, the home folder or programs are there.
    pub neighbours: BTreeSet<PathBuf>,
    /// Folders to create before the start.
    missing: Vec<PathBuf>,
}

impl Layout {
    pub fn new(boundary: &Boundary, state: &Path, job: &Job) -> Result<Self> {
        let machine = Machine::here().to("find the home and working folders")?;
        let mut place = boundary.place.clone();
        place.cwd = real(place.cwd.as_ref()).to_string_lossy().into_owned();
        let runtime = machine.vars.get("XDG_RUNTIME_DIR").map(String::as_str);
        let temporary = seamgate::effects::path::TEMPORARY.into_iter();
        let private = temporary
            .filter(|folder| !OWN.iter().any(|own| folder.starts_with(own)))
            .chain(runtime.filter(|own| own.starts_with("/run/")));
        let mut site = Self {
            project: project_folder(&place)?,
            checkout: Checkout::around(&place.root, &place.home).to("read the repository")?,
            private: private.filter_map(|folder| fs::canonicalize(folder).ok()).collect(),
            state: real(state),
            hosts: hosts(job),
            logins: Vec::new(),
            zones: BTreeMap::new(),
            searched: Vec::new(),
            neighbours: BTreeSet::new(),
            missing: Vec::new(),
            machine,
            place,
        };
        if site.private.contains(&site.project) {
            return Err(too_wide(&site.project));
        }
        site.searched.push(site.project.clone());
        site.searched.extend(site.main_work_tree());
        if !boundary.is_dry_run {
            site.open_project()?;
            site.open_listed(&boundary.settings.write)?;
        }
        site.open_home();
        site.keep_neighbours(job)?;
        Ok(site)
    }

    /// Creates the folders that tools could not create from inside.
    pub fn create_folders(&self) -> Result {
        self.missing.iter().try_for_each(|folder| fs::create_dir_all(folder).at("create", folder))
    }

    pub fn zone(&self, path: &Path) -> Zone {
        self.zone_root(path).map_or(Zone::ReadOnly, |(_, zone)| zone)
    }

    /// The entry of [`Self::zones`] that speaks for `path`.
    pub fn zone_root<'a>(&self, path: &'a Path) -> Option<(&'a Path, Zone)> {
        path.ancestors().find_map(|folder| Some((folder, *self.zones.get(folder)?)))
    }

    /// The folders in which a host that is started here looks for a project's settings.
    pub fn starts(&self) -> BTreeSet<&Path> {
        [self.project.as_path(), self.place.cwd.as_ref()].into()
    }

    /// The files and folders whose changes reach the disk.
    pub fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        self.zones.iter().filter(|(_, zone)| **zone == Zone::Writable).map(|(path, _)| path)
    }

    /// Whether what is at `path` outside is there inside too.
    pub fn shows(&self, path: &Path) -> bool {
        let mut replaced = OWN.iter().map(Path::new).chain(self.private.iter().map(AsRef::as_ref));
        !replaced.any(|folder| path.starts_with(folder))
            || self.neighbours.iter().any(|folder| path.starts_with(folder))
    }

    /// The main work tree, if the project is in a linked one. It holds the same project's secrets.
    fn main_work_tree(&self) -> Option<PathBuf> {
        let checkout = self.checkout.as_ref().filter(|own| own.git != own.common)?;
        let top = Path::new(checkout.common.strip_suffix("/.git")?);
        (!Path::new(&self.place.home).starts_with(top)).then(|| top.into())
    }

    fn open_project(&mut self) -> Result {
        self.zones.insert(self.project.clone(), Zone::Writable);
        if Path::new(&self.place.home).starts_with(&self.project) {
            self.zones.insert(self.place.home.clone().into(), Zone::ReadOnly);
        }
        if let Some(checkout) = &self.checkout
            && !Path::new(&checkout.common).starts_with(&self.project)
            && checkout.is_acknowledged().to("read the repository")?
        {
            self.zones.insert(checkout.common.clone().into(), Zone::Writable);
        }
        Ok(())
    }

    fn open_listed(&mut self, listed: &[String]) -> Result {
        let (home, root) = (Path::new(&self.place.home), Path::new(&self.place.root));
        let trails = listed.iter().map(|entry| match Path::new(entry).strip_prefix("~") {
            Ok(rest) => Trail::of(&home.join(rest)),
            Err(_) => Trail::of(&root.join(entry)),
        });
        let trails: Vec<Trail> = trails.collect();
        for Trail { real, links, .. } in &trails {
            let is_open = |link: &&PathBuf| {
                link.starts_with(&self.project)
                    || trails.iter().any(|other| link.starts_with(&other.real))
            };
            if let Some(link) = links.iter().find(is_open) {
                return Err(Error::new(format!(
                    "`contain.write` leads through the link {}, which an agent can change; name its target",
                    link.display()
                )));
            } else if home.starts_with(real) || OWN.iter().any(|own| real.starts_with(own)) {
                return Err(Error::new(format!(
                    "`contain.write` cannot open {}; name the folders in it that are needed",
                    real.display()
                )));
            }
        }
        for trail in trails {
            if self.zone(&trail.real) != Zone::Writable && !self.private.contains(&trail.real) {
                self.searched.extend((!trail.real.is_file()).then(|| trail.real.clone()));
                self.open(trail, Zone::Writable, true);
            }
        }
        Ok(())
    }

    fn open_home(&mut self) {
        let mut scratch: Vec<_> = homes::caches(&self.machine).collect();
        let mut kept = Vec::new();
        for &agent in &self.hosts {
            let files = homes::host_files(&self.machine, agent);
            self.logins.extend(files.login.as_deref().map(real));
            scratch.extend(files.folders.into_iter().map(|folder| (folder, true)));
            kept.extend(files.history.into_iter().enumerate().map(|(at, path)| (path, at == 0)));
            kept.extend(files.login.map(|file| (file, false)));
        }
        for (paths, zone) in [(scratch, Zone::Scratch), (kept, Zone::Writable)] {
            for (path, create) in
                paths.into_iter().filter(|(path, create)| *create || path.exists())
            {
                let trail = Trail::of(&path);
                let is_wide = Path::new(&self.place.home).starts_with(&trail.real)
                    || self.private.contains(&trail.real);
                let is_planted = trail.links.iter().any(|link| self.zone(link) == Zone::Writable);
                if !is_wide && !is_planted && self.zone(&trail.real) != Zone::Writable {
                    // Where the home folder is read-only, tools do without it here too.
                    let may_create = create && trail.can_be_created();
                    self.open(trail, zone, may_create);
                }
            }
        }
    }

    fn open(&mut self, trail: Trail, zone: Zone, create: bool) {
        if trail.exists || create {
            self.missing.extend((!trail.exists).then(|| trail.real.clone()));
            self.zones.insert(trail.real, zone);
        }
    }

    fn keep_neighbours(&mut self, job: &Job) -> Result {
        let program = env::current_exe().to("find this program")?;
        let command = job.command.first().and_then(|word| {
            let found = word.to_str().filter(|name| !name.contains('/'));
            fs::canonicalize(found.and_then(|name| self.machine.find(name)).unwrap_or(word.into()))
                .ok()
        });
        let needed = [self.project.clone(), self.place.home.clone().into(), program];
        let on_path = self.machine.vars.get("PATH").into_iter().flat_map(env::split_paths);
        for path in
            needed.into_iter().chain(command).chain(on_path).chain(self.zones.keys().cloned())
        {
            let is_in_private =
                |own: &&Path| self.private.iter().any(|all| own.parent() == Some(all));
            let top = path
                .ancestors()
                .find(is_in_private)
                .filter(|top| top.file_name().is_some() && !top.is_symlink());
            self.neighbours.extend(
                top.filter(|top| top.exists() || self.zones.contains_key(*top)).map(Into::into),
            );
        }
        Ok(())
    }
}

pub fn real(path: &Path) -> PathBuf {
    Trail::of(path).real
}

fn project_folder(place: &Place) -> Result<PathBuf> {
    // A repository of dotfiles does not make the whole home folder one project.
    let folder = Path::new(if place.root == place.home { &place.cwd } else { &place.root });
    let holds_home = Path::new(&place.home).starts_with(folder);
    if folder == Path::new(&place.home)
        || folder.parent().is_none()
        || holds_home && folder.parent() == Some("/".as_ref())
        || OWN.iter().any(|own| folder.starts_with(own))
    {
        return Err(too_wide(folder));
    }
    Ok(folder.into())
}

fn too_wide(folder: &Path) -> Error {
    let folder = folder.display();
    Error::new(format!("all of {folder} would be writable; start in a project's own folder"))
}

/// The hosts that the job names, as in `claude -p …`, `timeout 60 codex` or `sh -c 'gemini …'`.
pub fn hosts(job: &Job) -> Vec<Agent> {
    let programs = job.command.iter().filter_map(|word| word.to_str()?.split_whitespace().next());
    let named = programs.filter_map(|program| match program.rsplit('/').next()? {
        "cursor-agent" => Some(Agent::Cursor),
        name => name.parse().ok(),
    });
    // The first is the host; a later one is an argument of it.
    let hosts: BTreeSet<Agent> = named.take(1).chain(job.hosts.iter().copied()).collect();
    hosts.into_iter().collect()
}
