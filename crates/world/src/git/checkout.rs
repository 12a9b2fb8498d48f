//! What a sandbox needs to know of a repository: which of its files make git run programs.

use std::time::{Duration, Instant};

use super::config::{Config, expand, user_file};
use super::layout::{first_line, resolve};
use super::{Repo, Repos};
use crate::files::child;
use crate::limits::{Deadline, Result};

/// Nothing here looks at the clock, but a repository needs a deadline.
const PATIENCE: Duration = Duration::from_secs(3600);

/// A work tree and its repository.
pub struct Checkout {
    repo: std::rc::Rc<Repo>,
    /// The top of the work tree.
    pub top: String,
    /// The folder of its `HEAD` and index.
    pub git: String,
    /// The folder that all worktrees share.
    pub common: String,
}

/// A file as the index has it.
pub struct Tracked {
    /// From the top of the work tree.
    pub path: Vec<u8>,
    /// As git writes it, such as `0o100644`.
    pub mode: u32,
    /// In the work tree, when git last looked.
    pub size: u32,
}

impl Checkout {
    /// The work tree that holds `folder`.
    pub fn around(folder: &str, home: &str) -> Result<Option<Self>> {
        let repo = Repos::new(home, Deadline(Instant::now() + PATIENCE)).around(folder)?;
        Ok(repo.and_then(Self::of))
    }

    pub(crate) fn of(repo: std::rc::Rc<Repo>) -> Option<Self> {
        let super::Layout { top, git, common } = repo.layout.clone();
        Some(Self { top: top?, git, common, repo })
    }

    /// Whether the repository names this work tree in turn. Anyone who can write the work tree can
    /// make its `.git` name any repository.
    pub fn is_acknowledged(&self) -> Result<bool> {
        let dot_git = child(&self.top, ".git");
        let leads_to = |line: &str, path: &str| resolve(&self.git, line) == path;
        Ok(if self.git == self.common {
            let work_tree = self.repo.config()?.last("core.worktree");
            self.git == dot_git || work_tree.is_some_and(|own| leads_to(own, &self.top))
        } else {
            resolve(&self.git, "../..") == self.common
                && first_line(&child(&self.git, "gitdir"))?
                    .is_some_and(|own| leads_to(&own, &dot_git))
        })
    }

    /// Every file of configuration that is or could come to be in force, and the folder of hooks
    /// that it names. They need not exist.
    pub fn controls(&self) -> Result<(Vec<String>, Option<String>)> {
        let config = self.repo.config()?;
        Ok((config.files.clone(), self.path(config, "core.hookspath")))
    }

    /// The user's own file of ignore rules, and of attributes.
    pub fn user_files(&self) -> Result<[String; 2]> {
        let config = self.repo.config()?;
        Ok([("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")].map(
            |(key, usual)| {
                self.path(config, key).unwrap_or_else(|| user_file(&self.repo.home, usual))
            },
        ))
    }

    /// The index's files at or beneath `path`, which starts from the top.
    pub fn tracked(&self, path: &[u8]) -> Result<Vec<Tracked>> {
        let index = self.repo.index()?;
        let entries = index.at(path).iter().chain(index.starting_with(&[path, b"/"].concat()));
        let tracked = entries.map(|entry| Tracked {
            path: index.path(entry).to_vec(),
            mode: entry.mode.bits(),
            size: entry.stat.size,
        });
        Ok(tracked.collect())
    }

    fn path(&self, config: &Config, key: &str) -> Option<String> {
        let set = config.last(key).filter(|path| !path.is_empty());
        set.map(|path| expand(&self.repo.home, &self.top, path))
    }
}
