//! Whether a recursive read or delete reaches a protected file.

mod filter;
mod tree;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use seamgate_effects::glob::without_braces;
use seamgate_effects::text::composed;
use seamgate_effects::{EntryKind, Sweep, path};

use crate::World;
use crate::files::{ancestors, child, stat, visible_children};
use crate::limits::Result;
use filter::Filter;
use tree::{Ends, Listing, Node, Tree};

const WILDCARDS: [char; 8] = ['*', '?', '[', ']', '{', '}', '\\', '!'];

/// The trees walked so far, by their top and by the read, which leaves some folders out.
#[derive(Default)]
pub struct Trees(RefCell<HashMap<(String, String, Sweep), Rc<Tree>>>);

pub fn swept(
    world: &World,
    folder: &str,
    sweep: &Sweep,
    globs: &[String],
    except: &[String],
) -> Result<Option<String>> {
    world.deadline.check()?;
    let mut search =
        Search { world, folder, sweep, except, filter: Filter::new(world, folder, sweep) };
    for glob in globs {
        // A choice by itself has a fixed start or end, which rules out most names at a glance.
        for choice in without_braces(glob).unwrap_or_else(|| vec![glob.clone()]).iter().rev() {
            if let Some(found) = search.choice(glob, choice)? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// Whether `path` matches `glob`, however their accents are encoded.
fn glob_match(glob: &str, path: &str) -> bool {
    fast_glob::glob_match(glob, path)
        || !glob.is_ascii() && fast_glob::glob_match(&*composed(glob), &*composed(path))
}

/// Whether `path` is or lies within a match of `glob`.
fn covers(glob: &str, path: &str) -> bool {
    ancestors(path).any(|path| glob_match(glob, path))
}

/// Whether a part of a glob may match more than one name of a path.
fn spans_folders(part: &str) -> bool {
    part.contains("**") || part.matches('{').count() != part.matches('}').count()
}

/// The search narrows down where a glob can match; [`Search::file`] has the last word.
struct Search<'a> {
    world: &'a World<'a>,
    folder: &'a str,
    sweep: &'a Sweep,
    except: &'a [String],
    filter: Filter<'a>,
}

impl Search<'_> {
    fn choice(&mut self, glob: &str, choice: &str) -> Result<Option<String>> {
        let folder = self.folder;
        let stem = choice.strip_suffix("/**").unwrap_or(choice);
        if covers(stem, folder) || stem.is_empty() {
            return self.everything(glob, folder);
        }
        let Some(absolute) = stem.strip_prefix('/') else {
            return self.anywhere(glob, stem, folder);
        };
        let parts: Vec<&str> = absolute.split('/').collect();
        let mut rest = parts.as_slice();
        for name in folder.split('/').filter(|name| !name.is_empty()) {
            match rest {
                [part, ..] if spans_folders(part) => break,
                [part, after @ ..] if glob_match(part, name) => rest = after,
                _ => return Ok(None),
            }
        }
        self.descend(glob, stem, folder, rest)
    }

    /// Follows the remaining `parts` of the glob down from `path`.
    fn descend(
        &mut self,
        glob: &str,
        stem: &str,
        path: &str,
        parts: &[&str],
    ) -> Result<Option<String>> {
        let [part, rest @ ..] = parts else { return self.everything(glob, path) };
        if spans_folders(part) {
            return self.anywhere(glob, stem, path);
        }
        if !part.contains(WILDCARDS) && part.is_ascii() {
            let inner = child(path, part);
            return if stat(&inner).is_some() {
                self.descend(glob, stem, &inner, rest)
            } else {
                Ok(None)
            };
        }
        self.world.deadline.check()?;
        for entry in visible_children(Path::new(path))? {
            let name = entry.name.to_string_lossy();
            if (rest.is_empty() || entry.kind == EntryKind::Folder || !part.contains(WILDCARDS))
                && glob_match(part, &name)
                && let Some(found) = self.descend(glob, stem, &child(path, &name), rest)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Looks for matches at any depth beneath `top`, by their name first.
    fn anywhere(&mut self, glob: &str, stem: &str, top: &str) -> Result<Option<String>> {
        let last = Some(path::name(stem))
            .filter(|last| last.is_ascii() && !spans_folders(last) && !stem.starts_with('!'));
        let start = last.and_then(|last| last.split(WILDCARDS).next()).unwrap_or_default();
        let end = last.and_then(|last| last.rsplit(WILDCARDS).next()).unwrap_or_default();
        let tree = self.tree(top)?;
        let wanted = Ends::of(start, end);
        for Listing { folder, nodes, ends } in &tree.folders {
            if !ends.may_hold(wanted) {
                continue;
            }
            for Node { name, is_folder, is_skipped } in nodes {
                let is_candidate = name.starts_with(start) && name.ends_with(end);
                let is_spelled_out = *is_skipped && stem.split('/').any(|part| part == name);
                if !is_candidate && !is_spelled_out {
                    continue;
                }
                self.world.deadline.check()?;
                let path = child(folder, name);
                let found = match is_candidate && glob_match(stem, &path) {
                    true if *is_folder => self.everything(glob, &path)?,
                    true => self.file(glob, path)?,
                    false if is_spelled_out => self.anywhere(glob, stem, &path)?,
                    false => None,
                };
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        Ok(None)
    }

    /// Tries every file at or beneath `path`.
    fn everything(&mut self, glob: &str, path: &str) -> Result<Option<String>> {
        let is_folder = match stat(path).map(|found| found.kind) {
            None => return Ok(None),
            Some(EntryKind::Link) => Path::new(path).is_dir(),
            Some(kind) => kind == EntryKind::Folder,
        };
        if !is_folder {
            return self.file(glob, path.into());
        }
        let tree = self.tree(path)?;
        for Listing { folder, nodes, .. } in &tree.folders {
            for node in nodes.iter().filter(|node| !node.is_folder) {
                if let Some(found) = self.file(glob, child(folder, &node.name))? {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    fn file(&mut self, glob: &str, path: String) -> Result<Option<String>> {
        self.world.deadline.check()?;
        let is_protected =
            covers(glob, &path) && !self.except.iter().any(|glob| covers(glob, &path));
        Ok((is_protected && self.filter.takes(&path)?).then_some(path))
    }

    fn tree(&self, top: &str) -> Result<Rc<Tree>> {
        let trees = &self.world.trees.0;
        let key = (top.to_owned(), self.folder.to_owned(), self.sweep.clone());
        if let Some(known) = trees.borrow().get(&key) {
            return Ok(known.clone());
        }
        let tree =
            Rc::new(Tree::walk(top, self.world.deadline, |inner| self.filter.enters(inner))?);
        trees.borrow_mut().insert(key, tree.clone());
        Ok(tree)
    }
}
