//! A folder of a work tree, and what git tracks and ignores in it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;
use gix_index::Entry;
use gix_object::bstr::ByteSlice;

use super::config::{expand, user_file};
use super::{Lazy, Repo};
use crate::files::{child, read};
use crate::limits::{MAX_SETTINGS_BYTES, Result};

/// The lines of an ignore file.
#[derive(Default)]
pub struct Patterns(Vec<gix_glob::Pattern>);

impl Patterns {
    pub fn parse(text: &[u8]) -> Self {
        Self(gix_ignore::parse(text, false).map(|(pattern, ..)| pattern).collect())
    }

    fn load(file: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::parse(&read(file, MAX_SETTINGS_BYTES)?.unwrap_or_default()))
    }

    /// Whether the last line that matches `path` ignores it; `None` if none does.
    pub fn verdict(&self, path: &[u8], is_folder: bool, case: Case) -> Option<bool> {
        let name_start = path.rfind_byte(b'/').map(|slash| slash + 1);
        let mode = Mode::NO_MATCH_SLASH_LITERAL;
        let mut lines = self.0.iter().rev();
        lines
            .find(|line| {
                line.matches_repo_relative_path(
                    path.into(),
                    name_start,
                    Some(is_folder),
                    case,
                    mode,
                )
            })
            .map(|line| !line.is_negative())
    }
}

/// Ignore files are read only once a question needs them.
pub struct Folder {
    pub repo: Rc<Repo>,
    pub path: PathBuf,
    /// Its path from the top with a final slash; empty for the top.
    pub prefix: Vec<u8>,
    parent: Option<Rc<Folder>>,
    case: Case,
    patterns: Lazy<Patterns>,
    ignored: Lazy<bool>,
}

impl Folder {
    /// The top of the work tree, if there is one.
    pub fn top(repo: &Rc<Repo>) -> Result<Option<Rc<Self>>> {
        let Some(top) = &repo.layout.top else { return Ok(None) };
        let folds = repo.config()?.is_on("core.ignorecase");
        Ok(Some(Rc::new(Self {
            repo: repo.clone(),
            path: top.into(),
            prefix: Vec::new(),
            parent: None,
            case: if folds { Case::Fold } else { Case::Sensitive },
            patterns: Lazy::default(),
            ignored: Lazy::default(),
        })))
    }

    /// The folder of `repo`'s work tree at the real path `path`.
    pub fn at(repo: &Rc<Repo>, path: &Path) -> Result<Option<Rc<Self>>> {
        Ok(Self::top(repo)?.and_then(|top| {
            let inner = path.strip_prefix(&top.path).ok()?;
            Some(inner.iter().fold(top, |folder, name| folder.enter(name)))
        }))
    }

    pub fn enter(self: &Rc<Self>, name: &OsStr) -> Rc<Self> {
        Rc::new(Self {
            repo: self.repo.clone(),
            path: self.path.join(name),
            prefix: [&self.prefix, name.as_bytes(), b"/"].concat(),
            parent: Some(self.clone()),
            case: self.case,
            patterns: Lazy::default(),
            ignored: Lazy::default(),
        })
    }

    /// The path from the top of something in this folder.
    pub fn relative(&self, name: &OsStr) -> Vec<u8> {
        [&self.prefix, name.as_bytes()].concat()
    }

    /// The index's entries beneath it.
    pub fn tracked(&self) -> Result<&[Entry]> {
        Ok(self.repo.index()?.starting_with(&self.prefix))
    }

    /// Whether git ignores `name`, by its own right or because it ignores a folder above.
    pub fn ignores(&self, name: &OsStr, is_folder: bool) -> Result<bool> {
        Ok(self.is_ignored()? || self.has_pattern_for(&self.relative(name), is_folder)?)
    }

    /// Whether git would ignore a file of any name here.
    pub fn ignores_everything(&self) -> Result<bool> {
        self.ignores(OsStr::new("\u{1}"), false)
    }

    /// Whether the ignore files that apply here ignore `path` itself, which starts at the top.
    pub fn has_pattern_for(&self, path: &[u8], is_folder: bool) -> Result<bool> {
        for folder in std::iter::successors(Some(self), |folder| folder.parent.as_deref()) {
            let patterns = folder.patterns.get(|| {
                let file = folder.path.join(".gitignore");
                // git does not follow a link here.
                if file.is_symlink() { Ok(Patterns::default()) } else { Patterns::load(file) }
            })?;
            if let Some(verdict) =
                patterns.verdict(&path[folder.prefix.len()..], is_folder, self.case)
            {
                return Ok(verdict);
            }
        }
        Ok(self.repo.excludes()?.verdict(path, is_folder, self.case).unwrap_or(false))
    }

    fn is_ignored(&self) -> Result<bool> {
        let (Some(parent), Some(name)) = (&self.parent, self.path.file_name()) else {
            return Ok(false);
        };
        self.ignored.get(|| parent.ignores(name, true)).copied()
    }
}

impl Repo {
    /// The user's ignore file, then the repository's own.
    fn excludes(&self) -> Result<&Patterns> {
        self.loaded.excludes.get(|| {
            let top = self.layout.top.as_deref().unwrap_or_default();
            let mut patterns = Patterns::load(match self.config()?.last("core.excludesfile") {
                Some(file) => expand(&self.home, top, file),
                None => user_file(&self.home, "ignore"),
            })?;
            patterns.0.extend(Patterns::load(child(&self.layout.common, "info/exclude"))?.0);
            Ok(patterns)
        })
    }
}
