//! Protected files that do not exist yet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use seamgate_hosts::Agent;
use seamgate_policy::{Boundary, Fenced, Glob, Guard, Level};

use super::name::literal;
use super::search::Search;
use super::{Survey, is_beneath};
use crate::error::{Context, Result};
use crate::homes;
use crate::reserve::{Reservation, is_placeholder};
use crate::site::{Layout, Zone};

impl Survey<'_> {
    pub(super) fn keep_names(&mut self, boundary: &Boundary) -> Result {
        let site = self.site;
        self.freeze(&env::current_exe().to("find this program")?);
        self.keep(&Path::new(&site.place.root).join("seamgate.yaml"), Reservation::File);
        for rule in &boundary.rules {
            self.keep_spelled_out(rule);
        }
        for &agent in &site.hosts {
            site.machine.settings_files(agent).iter().for_each(|file| self.freeze(file));
        }
        // Reserving every host's names would clutter the project. Those of the others are `planted`.
        let hosts = site.machine.agents().into_iter().chain(site.hosts.iter().copied());
        for agent in hosts.chain([Agent::Claude]).collect::<BTreeSet<_>>() {
            let (folders, files) = homes::project_files(agent);
            for start in site.starts() {
                folders.iter().for_each(|name| self.seal(&start.join(name)));
                files.iter().for_each(|name| self.keep(&start.join(name), Reservation::File));
            }
        }
        Ok(())
    }

    /// Reserves each path that the rule freezes and names without a wildcard.
    fn keep_spelled_out(&mut self, rule: &Fenced) {
        let (site, place) = (self.site, &self.site.place);
        for fence in rule.fences.iter().filter(|fence| fence.guard == Guard::Freeze) {
            for glob in &fence.globs {
                let floats = glob.parts.first().is_some_and(|part| part == "**");
                let Some(path) = spelled_out(glob, floats, site) else { continue };
                // In the project, the built-in rules' names are kept host by host.
                let is_kept_elsewhere = rule.level == Level::Pack
                    && path.starts_with(&site.project)
                    && (rule.id != "self/policy-file" || path.ends_with("seamgate.yml"));
                let has_dot =
                    path.file_name().is_some_and(|own| own.as_encoded_bytes().contains(&b'.'));
                let is_folder = glob.names_folder || rule.level == Level::Pack && !has_dot;
                if !is_kept_elsewhere
                    && site.zone(&path) == Zone::Writable
                    && !fence.spares(&path.to_string_lossy(), is_folder, place)
                    && path.metadata().is_err()
                {
                    self.keep(
                        &path,
                        if is_folder { Reservation::Folder } else { Reservation::File },
                    );
                }
            }
        }
    }

    /// Keeps anything from being added to a host's folder. What is there stays as open as it was.
    fn seal(&mut self, folder: &Path) {
        let entries = fs::canonicalize(folder).and_then(fs::read_dir);
        let is_own = folder.metadata().is_ok_and(|about| !is_placeholder(folder, &about));
        match entries {
            Ok(entries) if is_own && !folder.ends_with("hooks") => {
                self.freeze_around(folder, entries.flatten().map(|entry| entry.path()).collect());
            }
            _ => self.keep(folder, Reservation::Folder),
        }
    }
}

fn spelled_out(glob: &Glob, floats: bool, site: &Layout) -> Option<PathBuf> {
    let base = if super::roams(glob) { &site.project } else { Path::new(&glob.base) };
    let mut names = glob.parts.iter().skip(floats.into()).map(|part| literal(part));
    names.try_fold(base.to_owned(), |path, name| Some(path.join(name?)))
}

/// The hooks and settings that have appeared since the survey, where a host would read them.
pub fn planted(survey: &Survey, boundary: &Boundary) -> Vec<PathBuf> {
    let rules = boundary.rules.iter().filter(|rule| rule.id == "self/settings");
    let globs = rules.flat_map(|rule| &rule.fences).flat_map(|fence| &fence.globs);
    let mut search = Search::new(survey.site);
    for glob in globs.filter(|glob| super::roams(glob)) {
        survey.site.starts().into_iter().for_each(|folder| search.add_at(0, glob, folder));
    }
    let reserved = survey.reserved.keys().cloned().collect();
    let paths: BTreeSet<PathBuf> = search.reached.into_iter().map(|(_, path)| path).collect();
    let is_new = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|about| !is_placeholder(path, &about))
            && !survey.pinned.contains(path)
            && !is_beneath(path, &reserved)
            && path.parent().map(crate::site::real).zip(path.file_name()).is_some_and(
                |(folder, name)| {
                    let real = folder.join(name);
                    survey.is_open(&real) && !survey.pinned.contains(&real)
                },
            )
    };
    paths.into_iter().filter(is_new).collect()
}
