//! What git commands earlier in the line have made safe, or put in harm's way.

use seamgate_effects::{Facts, GitChange, GitQuestion, Ignored, Stake, is_known, path};

use super::Node;
use crate::shell::Shell;
use crate::state::{State, Status};

/// What the line has done to repositories so far. Each `root` is the top of a work tree.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Repositories {
    saves: Vec<Save>,
    /// Each root with the branch that the line switched to.
    switches: Vec<(String, String)>,
    keepers: Vec<Keeper>,
    /// The roots whose work tree now holds the only copy of a stash from before the line.
    popped: Vec<String>,
    /// The root in which a stash was last applied, and how many effects there were then.
    applied: Option<(String, usize)>,
}

/// Uncommitted work that was put into git.
#[derive(Clone, PartialEq, Eq)]
struct Save {
    root: String,
    /// Absolute; the root itself for all.
    paths: Vec<String>,
    untracked: bool,
    place: Kept,
}

#[derive(Clone, PartialEq, Eq)]
enum Kept {
    Index,
    Stash,
    /// On this branch.
    Commit(String),
}

/// A ref, made or pushed by the line, that holds all of a branch's commits.
#[derive(Clone, PartialEq, Eq)]
struct Keeper {
    root: String,
    branch: String,
    name: String,
}

impl Repositories {
    /// Keeps only what is safe in `other` too.
    pub fn absorb(&mut self, other: &Self) {
        self.saves.retain(|save| other.saves.contains(save));
        self.switches.retain(|switch| other.switches.contains(switch));
        self.keepers.retain(|keeper| other.keepers.contains(keeper));
        self.applied.take_if(|own| Some(&*own) != other.applied.as_ref());
        self.popped.extend(other.popped.iter().cloned());
        self.popped.sort();
        self.popped.dedup();
    }

    /// The branch that the line has checked out around `dir`.
    pub fn branch(&self, dir: &str) -> Option<&str> {
        let mut switches = self.switches.iter().rev();
        switches.find(|(root, _)| path::within(root, dir).is_some()).map(|(_, branch)| &**branch)
    }
}

impl Save {
    fn is_whole(&self) -> bool {
        self.paths.contains(&self.root)
    }

    /// What goes if the stash or commit does.
    fn contents(&self) -> impl Iterator<Item = Stake> {
        let pathspecs = if self.is_whole() { Vec::new() } else { self.paths.clone() };
        let edits = Stake::Edits { dir: self.root.clone(), pathspecs, staged: true };
        std::iter::once(edits).chain(self.new_files())
    }

    fn new_files(&self) -> Option<Stake> {
        self.untracked.then(|| Stake::Untracked {
            dir: self.root.clone(),
            pathspecs: if self.is_whole() { Vec::new() } else { self.paths.clone() },
            folders: true,
            ignored: Ignored::Kept,
            exclude: Vec::new(),
            repositories: false,
        })
    }
}

impl Shell<'_> {
    fn ask_git(&self, dir: &str, question: &GitQuestion, state: &State) -> Vec<String> {
        let answer = is_known(dir).then(|| self.view(state).git(dir, question).ok());
        answer.flatten().unwrap_or_default()
    }

    fn work_tree(&self, dir: &str, state: &State) -> String {
        let dir = path::join(&state.scope.cwd, dir);
        self.ask_git(&dir, &GitQuestion::Root, state).pop().unwrap_or(dir)
    }

    fn current_branch(&self, root: &str, state: &State) -> String {
        self.ask_git(root, &GitQuestion::Branch, state).pop().unwrap_or_default()
    }

    pub fn change_repository(&mut self, dir: &str, change: GitChange, state: &mut State) {
        let root = self.work_tree(dir, state);
        let needs_branch = matches!(change, GitChange::Commit | GitChange::Keep { .. });
        let branch = if needs_branch { self.current_branch(&root, state) } else { String::new() };
        let effects = self.effects.len();
        let Repositories { saves, switches, keepers, popped, applied } =
            &mut self.disk_mut(state).repositories;
        let is_here = |save: &Save| save.root == root;
        let (paths, untracked, place) = match change {
            GitChange::Stage { paths, untracked } => (paths, untracked, Kept::Index),
            GitChange::Stash { paths, untracked } => (paths, untracked, Kept::Stash),
            GitChange::Commit => {
                keepers.retain(|keeper| keeper.root != root || keeper.branch != branch);
                let staged =
                    saves.iter_mut().filter(|own| is_here(own) && own.place == Kept::Index);
                return staged.for_each(|save| save.place = Kept::Commit(branch.clone()));
            }
            GitChange::Unstage => {
                return saves.retain(|own| !is_here(own) || own.place == Kept::Stash);
            }
            GitChange::Unstash => {
                let last = saves.iter().rposition(|own| is_here(own) && own.place == Kept::Stash);
                return match last {
                    Some(last) => drop(saves.remove(last)),
                    None => popped.extend((!popped.contains(&root)).then_some(root.clone())),
                };
            }
            GitChange::Apply => return *applied = Some((root, effects)),
            GitChange::Switch { branch } => return switches.push((root, branch)),
            GitChange::Keep { name } => return keepers.push(Keeper { root, branch, name }),
        };
        let paths = if paths.is_empty() { vec![root.clone()] } else { paths };
        // After a stash or commit of everything, a second one finds nothing more to put away.
        let takes_all = |old: &Save| {
            is_here(old) && old.is_whole() && old.untracked >= untracked && old.place != Kept::Index
        };
        if !saves.iter().any(takes_all) {
            saves.push(Save { root: root.clone(), paths, untracked, place });
        }
    }

    /// The work tree's edited files, as a patch of all its changes holds them.
    pub fn edited_files(&self, state: &State) -> Vec<String> {
        let root = self.work_tree(".", state);
        let files = self.ask_git(&root, &GitQuestion::Modified, state);
        self.budget.spend(files.len() * 64);
        files.iter().map(|file| path::join(&root, file)).collect()
    }

    /// The files at or beneath `origin` whose uncommitted content was put into git.
    pub fn saved_beneath(&self, origin: &str, state: &State) -> Vec<String> {
        let saves = &state.disk.repositories.saves;
        let mut saved = Vec::new();
        for save in saves.iter().filter(|save| path::within(&save.root, origin).is_some()) {
            let mut files = self.ask_git(&save.root, &GitQuestion::Modified, state);
            if save.untracked {
                files.extend(self.ask_git(&save.root, &GitQuestion::Untracked, state));
            }
            self.budget.spend(files.len() * 64 * save.paths.len());
            let is_saved =
                |file: &String| save.paths.iter().any(|own| path::within(own, file).is_some());
            saved.extend(files.iter().map(|file| path::join(&save.root, file)).filter(is_saved));
        }
        // Removing the repository takes what was saved in it too.
        let takes_repository = saves.iter().any(|save| save.root == origin);
        saved.retain(|file| !takes_repository && path::within(origin, file).is_some());
        saved
    }

    /// Restates what a git command puts at stake, in terms of the repository as it is now.
    pub fn restate(&self, mut stake: Stake, state: &State) -> Vec<Stake> {
        let dir = match &stake {
            Stake::Files { path, named, spared } if spared.is_empty() => {
                let real = self.locate(path, false, state).real;
                return self.without(&[real], *named, state).0;
            }
            Stake::Files { .. } | Stake::Lines { .. } => return vec![stake],
            Stake::Edits { dir, .. }
            | Stake::Untracked { dir, .. }
            | Stake::Stash { dir, .. }
            | Stake::Commits { dir, .. } => dir.clone(),
        };
        let repositories = &state.disk.repositories;
        if state.disk.len() == 0 && *repositories == Repositories::default() {
            return vec![stake];
        }
        let root = self.work_tree(&dir, state);
        let saves: Vec<&Save> =
            repositories.saves.iter().filter(|save| save.root == root).collect();
        let stashes = || saves.iter().rev().filter(|save| save.place == Kept::Stash);
        let mut stakes = Vec::new();
        let stays = match &mut stake {
            Stake::Edits { pathspecs, staged, .. } => {
                let (lost, safe) = self.carried(&root, &dir, pathspecs, true, state);
                let (undone, kept): (Vec<&Save>, _) =
                    saves.iter().partition(|save| *staged && save.place == Kept::Index);
                stakes = lost;
                let was_popped = repositories.popped.contains(&root) && kept.is_empty();
                stakes
                    .extend(was_popped.then(|| Stake::Stash { dir: dir.clone(), index: Some(0) }));
                stakes.extend(
                    undone.iter().filter(|_| pathspecs.is_empty()).flat_map(|own| own.new_files()),
                );
                let safe = kept.iter().flat_map(|save| &save.paths).chain(&safe);
                let safe: Vec<&str> = safe.filter_map(|own| path::within(&root, own)).collect();
                let is_safe = |spec: &String| {
                    let named = path::join(&dir, spec);
                    path::within(&root, &named).is_some_and(|own| safe.contains(&own))
                };
                let is_all_safe = !pathspecs.is_empty() && pathspecs.iter().all(is_safe);
                if pathspecs.is_empty() && !safe.is_empty() {
                    pathspecs.push(":/".to_owned());
                }
                pathspecs.extend(safe.iter().map(|own| format!(":(top,literal,exclude){own}")));
                !is_all_safe && !safe.contains(&"")
            }
            Stake::Untracked { pathspecs, ignored, exclude, .. } => {
                let here = [".".to_owned()];
                let (lost, safe) = self.carried(
                    &root,
                    &dir,
                    if pathspecs.is_empty() { &here } else { pathspecs },
                    false,
                    state,
                );
                stakes = lost;
                let saves = || saves.iter().filter(|save| save.untracked);
                if saves().any(|save| save.is_whole()) {
                    std::mem::replace(ignored, Ignored::Only) != Ignored::Kept
                } else {
                    // git takes only what is not ignored, so only that is safe from `-x`.
                    let saved =
                        saves().filter(|_| *ignored == Ignored::Kept).flat_map(|save| &save.paths);
                    let safe = saved.chain(&safe).filter_map(|own| path::within(&root, own));
                    exclude.extend(
                        safe.filter(|_| *ignored != Ignored::Only).map(|own| format!("/{own}")),
                    );
                    true
                }
            }
            Stake::Stash { index: None, .. } => {
                stakes.extend(stashes().flat_map(|save| save.contents()));
                true
            }
            // `git stash apply && git stash drop` is a pop, if nothing but the drop's run is between.
            Stake::Stash { index: Some(0), .. }
                if state.status == Status::Success
                    && repositories.applied.as_ref().is_some_and(|(at, effects)| {
                        *at == root && effects + 1 == self.effects.len()
                    }) =>
            {
                false
            }
            Stake::Stash { index: Some(index), .. } => match stashes().nth(*index) {
                Some(save) => {
                    stakes.extend(save.contents());
                    // With nothing to stash, the entry that goes is an older one.
                    self.ask_git(&root, &GitQuestion::Modified, state).is_empty()
                }
                None => {
                    *index -= stashes().count();
                    true
                }
            },
            Stake::Commits { refs, .. } => {
                let current = self.current_branch(&root, state);
                let branch = |name: &str| match name {
                    "HEAD" => current.clone(),
                    full => full.trim_start_matches("refs/heads/").to_owned(),
                };
                let moved: Vec<String> = refs.iter().map(|name| branch(name)).collect();
                let keepers = repositories
                    .keepers
                    .iter()
                    .filter(|own| own.root == root && !moved.contains(&own.name));
                refs.retain(|name| !keepers.clone().any(|keeper| keeper.branch == branch(name)));
                let is_dropped =
                    |save: &&&Save| refs.iter().any(|own| save.place == Kept::Commit(branch(own)));
                stakes.extend(saves.iter().filter(is_dropped).flat_map(|save| save.contents()));
                if repositories.branch(&root).is_some() {
                    refs.iter_mut()
                        .filter(|own| *own == "HEAD")
                        .for_each(|own| *own = format!("refs/heads/{current}"));
                }
                !refs.is_empty()
            }
            Stake::Files { .. } | Stake::Lines { .. } => true,
        };
        stakes.extend(stays.then_some(stake));
        stakes
    }

    /// For a discard of the `tracked` or the untracked files under `pathspecs`: what the line has
    /// moved in among them and loses, and what of the work tree it has copied out of their way.
    fn carried(
        &self,
        root: &str,
        dir: &str,
        pathspecs: &[String],
        tracked: bool,
        state: &State,
    ) -> (Vec<Stake>, Vec<String>) {
        let is_plain = |spec: &String| !spec.starts_with(':') && !spec.contains(['*', '?', '[']);
        let reach: Vec<String> = match !pathspecs.is_empty() && pathspecs.iter().all(is_plain) {
            true => pathspecs
                .iter()
                .map(|spec| self.view(state).real_path(&path::join(dir, spec)))
                .collect(),
            false => vec![root.to_owned()],
        };
        let is_hit = |at: &str| {
            reach.iter().any(|own| path::within(own, at).is_some())
                && self.on_disk(at).is_some() == tracked
        };
        let hit: Vec<String> =
            state.disk.carriers().filter(|own| is_hit(own.0)).map(|own| own.0.to_owned()).collect();
        let (mut lost, after) = self.without(&hit, false, state);
        // What was only edited where it stands is git's to judge.
        lost.retain(|stake| !matches!(stake, Stake::Files { path, .. } if hit.contains(path)));
        let origins = after.disk.carriers().flat_map(|(_, node)| node.origins());
        let is_safe = |origin: &&String| {
            after.disk.keepers(origin).any(|at| path::within(origin, &at).is_none())
        };
        self.budget.spend(after.disk.carriers().len().pow(2) * 8);
        (lost, origins.filter(is_safe).cloned().collect())
    }

    /// What is lost if these paths go, and the state that leaves.
    fn without(&self, paths: &[String], named: bool, state: &State) -> (Vec<Stake>, State) {
        let mut after = state.clone();
        paths.iter().for_each(|real| self.disk_mut(&mut after).put(real, Node::Gone));
        let held = paths.iter().flat_map(|real| state.disk.held(real)).collect();
        (self.stakes(held, named, &after), after)
    }
}
