//! Where a repository keeps its parts.

use seamgate_effects::EntryKind;

use crate::files::{child, read, real_path};
use crate::limits::{Result, unreadable};

/// The largest file that only names a path or a ref.
pub const MAX_POINTER_BYTES: u64 = 1 << 16;

/// The folders of a repository.
#[derive(Debug, Clone)]
pub struct Layout {
    /// What all worktrees share: objects, refs and configuration.
    pub common: String,
}

impl Layout {
    /// The layout of the work tree at `top`, whose `.git` is of the given kind.
    pub fn of_work_tree(top: &str, dot_git: EntryKind) -> Result<Self> {
        let mut git = child(top, ".git");
        if dot_git == EntryKind::Folder {
            return Ok(Self { common: git });
        }
        git = match first_line(&git)? {
            Some(line) => {
                let target = line.strip_prefix("gitdir: ");
                resolve(top, target.ok_or_else(|| unreadable(&git, "it names no repository"))?)
            }
            None => real_path(&git),
        };
        let common = first_line(&child(&git, "commondir"))?.map(|line| resolve(&git, &line));
        Ok(Self { common: common.unwrap_or(git) })
    }
}

pub fn first_line(path: &str) -> Result<Option<String>> {
    let content = read(path, MAX_POINTER_BYTES)?;
    Ok(content.map(|bytes| String::from_utf8_lossy(&bytes).lines().next().unwrap_or("").to_owned()))
}

pub fn resolve(base: &str, path: &str) -> String {
    if path.starts_with('/') { real_path(path) } else { real_path(&child(base, path)) }
}
