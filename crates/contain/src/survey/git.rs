//! The files of a repository that would make git run a program outside, later.

use std::fs;
use std::path::{Path, PathBuf};

use seamgate_world::Checkout;

use super::Survey;
use crate::error::{Context, Result};
use crate::reserve::Reservation;
use crate::site::Zone;

impl Survey<'_> {
    pub(super) fn guard_own_repository(&mut self) -> Result {
        let place = &self.site.place;
        let own = Checkout::around(&place.root, &place.home).to("read the repository")?;
        own.map_or(Ok(()), |checkout| self.guard_checkout(checkout))
    }

    pub(super) fn guard_nested_repository(&mut self, dot_git: &Path) -> Result {
        let is_own = |top: &Path| self.site.checkout.as_ref().is_some_and(|own| *top == *own.top);
        let top =
            dot_git.parent().filter(|top| self.site.zone(top) == Zone::Writable && !is_own(top));
        let Some(top) = top else { return Ok(()) };
        match top.to_str().map(|top| Checkout::around(top, &self.site.place.home)) {
            Some(Ok(Some(checkout))) if *top == *checkout.top && checkout.controls().is_ok() => {
                self.guard_checkout(checkout)?;
            }
            // What git cannot read now must not become something that it can.
            _ => self.freeze(dot_git),
        }
        Ok(())
    }

    fn guard_checkout(&mut self, checkout: Checkout) -> Result {
        let dot_git = Path::new(&checkout.top).join(".git");
        if dot_git.is_file() {
            self.freeze(&dot_git);
        } else {
            self.reach(&dot_git);
        }
        self.guard_git_folder(checkout.common.as_ref());
        let (files, hooks) = checkout.controls().to("read git's configuration")?;
        let may_be_open = |file: &&String| {
            self.site.zone(file.as_ref()) == Zone::Writable || Path::new(file).is_symlink()
        };
        for file in files.iter().filter(may_be_open).collect::<Vec<_>>() {
            self.keep(file.as_ref(), Reservation::Text(""));
        }
        if let Some(hooks) = hooks.map(PathBuf::from) {
            // Husky's hooks, in `.husky/_`, run the scripts in the folder above.
            let above = hooks.parent().filter(|_| hooks.ends_with(".husky/_"));
            self.keep(above.unwrap_or(&hooks), Reservation::Folder);
        }
        self.checkouts.push(checkout);
        Ok(())
    }

    /// Guards a repository's folder, with those of its worktrees and submodules.
    fn guard_git_folder(&mut self, folder: &Path) {
        if self.site.zone(folder) != Zone::Writable {
            return;
        }
        self.keep(&folder.join("config"), Reservation::Text(""));
        self.keep(&folder.join("hooks"), Reservation::Folder);
        // This file would send git elsewhere for both. The placeholder sends it here.
        self.keep(&folder.join("commondir"), Reservation::Text(".\n"));
        let config = Some(folder.join("config"))
            .filter(|own| own.is_file())
            .and_then(|own| fs::read(own).ok());
        let config = config.unwrap_or_default().to_ascii_lowercase();
        let has_own_configs = String::from_utf8_lossy(&config).contains("worktreeconfig");
        let worktrees = folders_in(&folder.join("worktrees"));
        for worktree in &worktrees {
            self.freeze(&worktree.join("commondir"));
            self.freeze(&worktree.join("gitdir"));
        }
        for own in
            worktrees.iter().map(PathBuf::as_path).chain([folder]).filter(|_| has_own_configs)
        {
            self.keep(&own.join("config.worktree"), Reservation::Text(""));
        }
        // A submodule's name can have slashes.
        let mut modules = folders_in(&folder.join("modules"));
        while let Some(module) = modules.pop() {
            if module.join("HEAD").is_file() {
                self.guard_git_folder(&module);
            } else {
                modules.extend(folders_in(&module));
            }
        }
    }
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path()).collect()
}
