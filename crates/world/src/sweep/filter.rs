//! Whether a sweep takes a given file.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::Path;

use fast_glob::glob_match;
use regex_lite::Regex;
use seamgate_effects::{Sweep, path};

use crate::World;
use crate::files::{child, read, real_path};
use crate::git::Folder;
use crate::limits::{MAX_TEXT_BYTES, Result};

pub struct Filter<'a> {
    world: &'a World<'a>,
    folder: &'a str,
    sweep: &'a Sweep,
    /// `None` if one does not compile.
    expressions: OnceCell<Option<Vec<Regex>>>,
}

impl<'a> Filter<'a> {
    pub fn new(world: &'a World<'a>, folder: &'a str, sweep: &'a Sweep) -> Self {
        Self { world, folder, sweep, expressions: OnceCell::new() }
    }

    pub fn takes(&self, file: &str) -> Result<bool> {
        let relative = path::within(self.folder, file).unwrap_or_default();
        Ok(self.selects(relative, false) && self.has_match(file)?)
    }

    /// Whether it may take anything beneath `folder`.
    pub fn enters(&self, folder: &str) -> bool {
        self.selects(path::within(self.folder, folder).unwrap_or_default(), true)
    }

    fn selects(&self, relative: &str, is_folder: bool) -> bool {
        // A repository that cannot be read hides nothing.
        relative.is_empty()
            || self.passes_globs(relative, is_folder)
                && !self.is_hidden_by_git(relative, is_folder).unwrap_or(false)
    }

    fn passes_globs(&self, relative: &str, is_folder: bool) -> bool {
        let Sweep { include, exclude, skip_hidden, .. } = self.sweep;
        let is_barred = |(path, is_folder)| {
            any_matches(exclude, path, is_folder)
                || (*skip_hidden
                    && path::name(path).starts_with('.')
                    && !any_matches(include, path, is_folder))
        };
        !steps(relative, is_folder).any(is_barred)
            && (include.is_empty()
                || is_folder
                || steps(relative, is_folder)
                    .any(|(path, is_folder)| any_matches(include, path, is_folder)))
    }

    fn is_hidden_by_git(&self, relative: &str, is_folder: bool) -> Result<bool> {
        let Sweep { include, skip_ignored, skip_untracked, .. } = self.sweep;
        if !skip_ignored && !skip_untracked {
            return Ok(false);
        }
        let top = real_path(self.folder);
        for (step, is_folder) in steps(relative, is_folder) {
            let path = child(&top, step);
            let parent = path::parent(&path).unwrap_or("/");
            let Some(repo) = self.world.repos.around(parent)? else { continue };
            let Some(folder) = Folder::at(&repo, Path::new(parent))? else { continue };
            let inner = folder.relative(OsStr::new(path::name(step)));
            // Programs that list tracked files pay no heed to ignore files.
            let is_hidden = match skip_untracked {
                true => !is_folder && repo.index()?.at(&inner).is_empty(),
                false => {
                    !any_matches(include, step, is_folder)
                        && folder.has_pattern_for(&inner, is_folder)?
                }
            };
            if is_hidden {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whatever cannot be searched counts as a match.
    fn has_match(&self, file: &str) -> Result<bool> {
        let search = &self.sweep.search;
        if search.is_empty() || !seamgate_effects::is_known(file) {
            return Ok(true);
        }
        let compile = || {
            search
                .iter()
                .map(|text| Regex::new(text).ok().filter(|_| seamgate_effects::is_known(text)))
                .collect()
        };
        let (Some(expressions), Ok(content)) =
            (self.expressions.get_or_init(compile), read(file, MAX_TEXT_BYTES))
        else {
            return Ok(true);
        };
        for line in String::from_utf8_lossy(&content.unwrap_or_default()).lines() {
            self.world.deadline.check()?;
            if expressions.iter().any(|expression| expression.is_match(line)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Each folder on the way to an entry and then the entry, with whether it is a folder.
fn steps(relative: &str, is_folder: bool) -> impl Iterator<Item = (&str, bool)> {
    let folders = relative.match_indices('/').map(|(slash, _)| (&relative[..slash], true));
    folders.chain([(relative, is_folder)])
}

/// Matches gitignore-style globs, with the braces that search tools add.
fn any_matches(globs: &[String], relative: &str, is_folder: bool) -> bool {
    globs.iter().filter(|glob| is_folder || !glob.ends_with('/')).any(|glob| {
        let glob = glob.trim_end_matches('/');
        match glob.contains('/') {
            true => glob_match(glob.trim_start_matches("./").trim_start_matches('/'), relative),
            false => glob_match(glob, path::name(relative)),
        }
    })
}
