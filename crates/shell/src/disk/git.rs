//! What a stash or commit earlier in the command has made safe.

use seamgate_effects::{Facts, GitQuestion, Ignored, Stake, is_known, path};

use crate::shell::Shell;
use crate::state::State;

/// Work that was put into git.
#[derive(Clone, PartialEq, Eq)]
pub struct Save {
    /// The top of the work tree.
    root: String,
    untracked: bool,
    stashed: bool,
}

impl Save {
    /// What goes if the stash or commit does.
    fn contents(&self) -> impl Iterator<Item = Stake> {
        let edits = Stake::Edits { dir: self.root.clone(), pathspecs: Vec::new(), staged: true };
        let untracked = Stake::Untracked {
            dir: self.root.clone(),
            pathspecs: Vec::new(),
            folders: true,
            ignored: Ignored::Kept,
            exclude: Vec::new(),
            repositories: false,
        };
        std::iter::once(edits).chain(self.untracked.then_some(untracked))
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

    pub fn save(&mut self, dir: &str, untracked: bool, stashed: bool, state: &mut State) {
        let save = Save { root: self.work_tree(dir, state), untracked, stashed };
        let saves = &mut self.disk_mut(state).saves;
        // A second one finds nothing more to put away.
        if !saves.iter().any(|old| old.root == save.root && old.untracked >= untracked) {
            saves.push(save);
        }
    }

    /// Notes that the last stash is back in the work tree.
    pub fn unstash(&mut self, state: &mut State) {
        if let Some(last) = state.disk.saves.iter().rposition(|save| save.stashed) {
            self.disk_mut(state).saves.remove(last);
        }
    }

    /// The files at or beneath `origin` whose uncommitted content was put into git.
    pub fn saved_beneath(&self, origin: &str, state: &State) -> Vec<String> {
        let mut saved = Vec::new();
        for save in
            state.disk.saves.iter().filter(|save| path::within(&save.root, origin).is_some())
        {
            let mut files = self.ask_git(&save.root, &GitQuestion::Modified, state);
            if save.untracked {
                files.extend(self.ask_git(&save.root, &GitQuestion::Untracked, state));
            }
            self.budget.spend(files.len() * 64);
            saved.extend(files.iter().map(|file| path::join(&save.root, file)));
        }
        // Removing the repository takes what was saved in it too.
        let takes_repository = state.disk.saves.iter().any(|save| save.root == origin);
        saved.retain(|file| !takes_repository && path::within(origin, file).is_some());
        saved
    }

    /// Restates what a git command puts at stake, in terms of the repository as it is now.
    pub fn restate(&self, mut stake: Stake, state: &State) -> Vec<Stake> {
        let dir = match &stake {
            Stake::Files { path, named, spared } if spared.is_empty() => {
                let mut after = state.clone();
                let real = self.locate(path, false, state).real;
                self.disk_mut(&mut after).put(&real, super::Node::Gone);
                return self.stakes(state.disk.held(&real), *named, &after);
            }
            Stake::Files { .. } => return vec![stake],
            Stake::Edits { dir, .. }
            | Stake::Untracked { dir, .. }
            | Stake::Stash { dir, .. }
            | Stake::Commits { dir, .. } => dir.clone(),
        };
        let root = (!state.disk.saves.is_empty()).then(|| self.work_tree(&dir, state));
        let saves: Vec<&Save> =
            state.disk.saves.iter().filter(|save| Some(&save.root) == root.as_ref()).collect();
        let stashes = || saves.iter().rev().filter(|save| save.stashed);
        let mut stakes = Vec::new();
        match &mut stake {
            Stake::Edits { .. } if !saves.is_empty() => return stakes,
            Stake::Edits { pathspecs, .. } if !pathspecs.is_empty() && state.disk.len() > 0 => {
                pathspecs.retain(|pathspec| {
                    let origin = self.view(state).real_path(&path::join(&dir, pathspec));
                    !state.disk.keepers(&origin).any(|at| path::within(&origin, &at).is_none())
                });
                if pathspecs.is_empty() {
                    return stakes;
                }
            }
            Stake::Untracked { ignored, .. } if saves.iter().any(|save| save.untracked) => {
                if *ignored == Ignored::Kept {
                    return stakes;
                }
                *ignored = Ignored::Only;
            }
            Stake::Stash { index: None, .. } => {
                stakes.extend(stashes().flat_map(|save| save.contents()))
            }
            Stake::Stash { index: Some(index), .. } => {
                if let Some(save) = stashes().nth(*index) {
                    stakes.extend(save.contents());
                    // With nothing to stash, the entry that goes is an older one.
                    if !self.ask_git(&save.root, &GitQuestion::Modified, state).is_empty() {
                        return stakes;
                    }
                } else {
                    *index -= stashes().count();
                }
            }
            Stake::Commits { refs, .. } if refs.iter().any(|name| name == "HEAD") => {
                stakes.extend(
                    saves.iter().filter(|save| !save.stashed).flat_map(|save| save.contents()),
                );
            }
            _ => {}
        }
        stakes.push(stake);
        stakes
    }
}
