//! The machine, as earlier parts of the command leave it.

use std::collections::BTreeMap;

use seamgate_effects::{
    Entry, EntryKind, FactError, Facts, GitQuestion, Loss, Stake, Stat, Sweep, UNKNOWN, Walk,
    is_known, path,
};

use super::overlay::{Found, Node, Overlay};
use super::paths::inside;
use crate::shell::Shell;

/// The kernel's own limit on the links in one path.
const MAX_LINKS: usize = 40;
/// No longer path can be opened.
pub const MAX_PATH_BYTES: usize = 4096;

pub struct View<'a> {
    pub overlay: &'a Overlay,
    pub shell: &'a Shell<'a>,
}

fn entries(sorted: BTreeMap<String, EntryKind>) -> Vec<Entry> {
    sorted.into_iter().map(|(path, kind)| Entry { path, kind }).collect()
}

impl View<'_> {
    fn stat_real(&self, real: &str) -> Option<Stat> {
        let kind = match self.overlay.find(real) {
            Found::Disk(origin) => return self.shell.on_disk(&origin),
            Found::Missing => return None,
            Found::Made(Node::File(_)) => EntryKind::File,
            Found::Made(Node::Link(_)) => EntryKind::Link,
            Found::Made(_) => EntryKind::Folder,
        };
        Some(Stat { kind, size: 0, modified: i64::MAX })
    }

    /// What is at a real path.
    pub fn kind(&self, real: &str) -> Option<EntryKind> {
        self.stat_real(real).map(|stat| stat.kind)
    }

    /// `path`, with links resolved if that could bring the overlay into play.
    fn settle(&self, path: &str) -> String {
        if self.overlay.len() == 0 { path.into() } else { self.real_path(path) }
    }

    /// Where the link at a real path leads, if there is one.
    fn link(&self, real: &str) -> Option<String> {
        match self.overlay.find(real) {
            Found::Made(Node::Link(target)) => Some(target.clone()),
            Found::Disk(origin) if self.kind(real) == Some(EntryKind::Link) => {
                Some(self.shell.facts.real_path(&origin))
            }
            _ => None,
        }
    }

    fn walk_origin(
        &self,
        origin: &str,
        walk: &Walk,
        depth: usize,
    ) -> Result<Vec<Entry>, FactError> {
        let max_depth = walk.max_depth.map(|most| most.saturating_sub(depth));
        let walk = Walk { folder: origin.into(), names: walk.names.clone(), max_depth };
        let found = self.shell.budget.watch(self.shell.facts.walk(&walk))?;
        self.shell.budget.spend(found.len() * 64);
        Ok(found)
    }
}

impl Shell<'_> {
    /// What the disk has at `origin` before the command.
    pub fn on_disk(&self, origin: &str) -> Option<Stat> {
        (is_known(origin) && self.budget.spend(256)).then(|| self.facts.stat(origin)).flatten()
    }
}

impl Facts for View<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        self.shell.facts.variable(name)
    }

    fn stat(&self, path: &str) -> Option<Stat> {
        match path::parent(path).filter(|_| self.overlay.len() > 0) {
            Some(parent) => self.stat_real(&inside(&self.real_path(parent), path::name(path))),
            None => self.stat_real(path),
        }
    }

    fn real_path(&self, path: &str) -> String {
        if path.len() > MAX_PATH_BYTES || !self.shell.budget.spend(path.len() * 8) {
            return path::join("/", path);
        }
        if !self.overlay.relinked {
            return match path.split_once(UNKNOWN).map(|(known, _)| known.rfind('/')) {
                None => self.shell.facts.real_path(path),
                Some(None | Some(0)) => path::join("/", path),
                Some(Some(end)) => {
                    let folder = self.shell.facts.real_path(&path[..end]);
                    path::join("/", &format!("{folder}{}", &path[end..]))
                }
            };
        }
        let mut waiting: Vec<String> = path.rsplit('/').map(String::from).collect();
        let (mut real, mut links) = (String::new(), 0);
        while let Some(name) = waiting.pop() {
            let next = path::join(
                "/",
                &if real.is_empty() && !name.is_empty() { name } else { format!("{real}/{name}") },
            );
            match (links < MAX_LINKS && next != real).then(|| self.link(&next)).flatten() {
                Some(target) => {
                    links += 1;
                    if target.starts_with(['/', UNKNOWN]) {
                        real.clear();
                    }
                    waiting.extend(target.rsplit('/').map(String::from));
                }
                None => real = next,
            }
        }
        real
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>, FactError> {
        let folder = self.settle(folder);
        let mut listed = BTreeMap::new();
        if let Found::Disk(origin) = self.overlay.find(&folder) {
            let found = self.shell.budget.watch(self.shell.facts.list(&origin))?;
            listed.extend(found.into_iter().map(|entry| (entry.path, entry.kind)));
        }
        for (name, _) in self.overlay.beneath(&folder).filter(|(rest, _)| !rest.contains('/')) {
            match self.kind(&inside(&folder, name)) {
                Some(kind) => listed.insert(name.into(), kind),
                None => listed.remove(name),
            };
        }
        self.shell.budget.spend(listed.len() * 64);
        Ok(entries(listed))
    }

    fn walk(&self, walk: &Walk) -> Result<Vec<Entry>, FactError> {
        if self.overlay.len() == 0 {
            return self.walk_origin(&walk.folder, walk, 0);
        }
        let top = match self.stat(&walk.folder).map(|stat| stat.kind) {
            Some(EntryKind::Folder) => self.real_path(&walk.folder),
            _ => walk.folder.clone(),
        };
        let mut found = BTreeMap::new();
        for rest in std::iter::once("").chain(self.overlay.beneath(&top).map(|(rest, _)| rest)) {
            let depth = rest.split_terminator('/').count();
            let real = inside(&top, rest);
            if walk.max_depth.is_some_and(|most| depth > most) {
                continue;
            }
            if let Found::Disk(origin) = self.overlay.find(&real) {
                for entry in self.walk_origin(&origin, walk, depth)? {
                    let (here, there) =
                        (path::join(&real, &entry.path), path::join(&origin, &entry.path));
                    if matches!(self.overlay.find(&here), Found::Disk(at) if at == there)
                        && (entry.path.is_empty() <= rest.is_empty())
                    {
                        found
                            .insert(path::within(&top, &here).unwrap_or("").to_owned(), entry.kind);
                    }
                }
            }
            let fits = |glob: &String| fast_glob::glob_match(glob, path::name(&real));
            if walk.names.is_empty() || walk.names.iter().any(fits) {
                found.extend(self.kind(&real).map(|kind| (rest.to_owned(), kind)));
            }
        }
        Ok(entries(found))
    }

    fn text(&self, path: &str) -> Result<Option<String>, FactError> {
        match self.overlay.find(&self.settle(path)) {
            Found::Disk(origin) => self.shell.budget.watch(self.shell.facts.text(&origin)),
            Found::Made(Node::File(file)) => Ok(Some(self.shell.force(&file.content).text)),
            _ => Ok(None),
        }
    }

    fn swept(
        &self,
        folder: &str,
        sweep: &Sweep,
        globs: &[String],
        except: &[String],
    ) -> Result<Option<String>, FactError> {
        self.shell.budget.watch(self.shell.facts.swept(folder, sweep, globs, except))
    }

    fn git(&self, dir: &str, question: &GitQuestion) -> Result<Vec<String>, FactError> {
        if let (GitQuestion::Branch, Some(branch)) =
            (question, self.overlay.repositories.branch(dir))
        {
            return Ok(vec![branch.to_owned()]);
        }
        self.shell.budget.watch(self.shell.facts.git(dir, question))
    }

    fn loss(&self, stake: &Stake) -> Result<Loss, FactError> {
        self.shell.budget.watch(self.shell.facts.loss(stake))
    }
}
