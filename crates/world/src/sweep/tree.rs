//! The names beneath a folder, gathered once for all the rules that ask.

use std::path::{Path, PathBuf};

use seamgate_effects::EntryKind;

use crate::files::visible_children;
use crate::limits::{Budget, Deadline, Result};
use crate::names::{self, FolderName};
use crate::parallel::map_chunks;

/// How many folders a thread takes at a time.
const CHUNK: usize = 64;
/// How many levels of build output are listed: a build may copy a secret to the top of it.
const OUTPUT_LEVELS: usize = 2;

/// A folder to list, and how many more levels may be, if it is in build output.
type Pending = (PathBuf, Option<usize>);

/// Each folder's path and entries, the shallowest first.
pub struct Tree {
    pub folders: Vec<(String, Vec<Node>)>,
}

pub struct Node {
    pub name: String,
    pub is_folder: bool,
    /// Whether it is a folder that a tool fills, which the walk did not enter.
    pub is_skipped: bool,
}

impl Tree {
    pub fn walk(top: &str, deadline: Deadline) -> Result<Self> {
        let mut budget = Budget::new(deadline);
        let mut folders = Vec::new();
        let mut level = vec![(PathBuf::from(top), None)];
        let mut depth = 0;
        while !level.is_empty() {
            let mut next = Vec::new();
            // The budget is checked between batches, which bounds memory on a very wide level.
            for batch in level.chunks(CHUNK * CHUNK) {
                let listed = map_chunks(batch, CHUNK, deadline, |paths| {
                    paths.iter().map(|(path, levels)| list(path, *levels)).collect()
                })?;
                for ((path, _), (nodes, inner)) in batch.iter().zip(listed) {
                    budget.spend(nodes.len(), depth)?;
                    folders.push((path.to_string_lossy().into(), nodes));
                    next.extend(inner);
                }
            }
            level = next;
            depth += 1;
        }
        Ok(Self { folders })
    }
}

/// A folder's entries, and the folders among them to enter.
fn list(folder: &Path, levels: Option<usize>) -> Result<(Vec<Node>, Vec<Pending>)> {
    let (mut nodes, mut inner) = (Vec::new(), Vec::new());
    for child in visible_children(folder)? {
        let is_folder = child.kind == EntryKind::Folder;
        let levels = is_folder.then(|| levels_in(&child.name.to_string_lossy(), levels)).flatten();
        let is_skipped = levels == Some(0);
        if is_folder && !is_skipped {
            inner.push((folder.join(&child.name), levels));
        }
        let name = child.name.into_string().unwrap_or_else(|name| name.to_string_lossy().into());
        nodes.push(Node { name, is_folder, is_skipped });
    }
    Ok((nodes, inner))
}

/// How many levels of this folder are listed, given those of its parent; `None` for all.
fn levels_in(name: &str, above: Option<usize>) -> Option<usize> {
    match names::folder(name) {
        _ if name == ".git" => Some(0),
        Some(FolderName::Cache | FolderName::Dependencies) => Some(0),
        Some(FolderName::Output) if above.is_none() => Some(OUTPUT_LEVELS),
        _ => above.map(|levels| levels.saturating_sub(1)),
    }
}
