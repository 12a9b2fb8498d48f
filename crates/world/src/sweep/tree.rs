//! The names beneath a folder, gathered once for all the rules that ask.

use std::path::{Path, PathBuf};

use seamgate_effects::EntryKind;

use crate::files::visible_children;
use crate::limits::{Budget, Deadline, Result};
use crate::names::{self, FolderName};
use crate::parallel::map_chunks;

/// How many folders a thread takes at a time.
const CHUNK: usize = 64;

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
        let mut level = vec![PathBuf::from(top)];
        let mut depth = 0;
        while !level.is_empty() {
            let mut next = Vec::new();
            // The budget is checked between batches, which bounds memory on a very wide level.
            for batch in level.chunks(CHUNK * CHUNK) {
                let listed = map_chunks(batch, CHUNK, deadline, |paths| {
                    paths.iter().map(|path| list(path)).collect()
                })?;
                for (path, (nodes, inner)) in batch.iter().zip(listed) {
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
fn list(folder: &Path) -> Result<(Vec<Node>, Vec<PathBuf>)> {
    let (mut nodes, mut inner) = (Vec::new(), Vec::new());
    for child in visible_children(folder)? {
        let is_folder = child.kind == EntryKind::Folder;
        let is_skipped = is_folder && is_filled_by_a_tool(&child.name.to_string_lossy());
        if is_folder && !is_skipped {
            inner.push(folder.join(&child.name));
        }
        let name = child.name.into_string().unwrap_or_else(|name| name.to_string_lossy().into());
        nodes.push(Node { name, is_folder, is_skipped });
    }
    Ok((nodes, inner))
}

fn is_filled_by_a_tool(name: &str) -> bool {
    name == ".git" || names::folder(name).is_some_and(|kind| kind != FolderName::IgnoredOutput)
}
