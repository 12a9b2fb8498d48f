//! Which project a folder belongs to. This runs on every hook, so it only looks at names.

use seamgate_effects::path;

use crate::files::{ancestors, child, real_path, stat};
use crate::git::Layout;

const POLICY_FILE: &str = "seamgate.yaml";

/// The project in which a run starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// The folder at which relative patterns anchor.
    pub root: String,
    /// A name that all the worktrees of a repository share.
    pub identity: String,
}

/// The project that holds `cwd`.
///
/// In a work tree, the root is the outermost folder with a policy file, or else the top. Elsewhere
/// it is the nearest folder with a policy file, or else `cwd`.
pub fn project(cwd: &str) -> Project {
    let (mut nearest, mut outermost) = (None, None);
    for folder in ancestors(cwd) {
        if stat(&child(folder, POLICY_FILE)).is_some() {
            nearest = nearest.or(Some(folder));
            outermost = Some(folder);
        }
        if let Some(dot_git) = stat(&child(folder, ".git")) {
            let root = outermost.unwrap_or(folder);
            let identity = match Layout::of_work_tree(folder, dot_git.kind) {
                Ok(layout) => {
                    let inner = path::within(folder, root).unwrap_or_default();
                    format!("{}:{inner}", real_path(&layout.common))
                }
                Err(_) => root.to_owned(),
            };
            return Project { root: root.to_owned(), identity };
        }
    }
    let root = nearest.unwrap_or(cwd);
    Project { root: root.to_owned(), identity: root.to_owned() }
}
