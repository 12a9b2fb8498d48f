//! Carries a plan out: git's own files first, since the others may need its objects.

use std::collections::{BTreeSet, HashMap};
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use rustix::fs::{self, Mode};
use seamgate_world::{NoOwnWork, World};

use super::plan::{Plan, Target};
use super::{DRAFT, Restored, history};
use crate::loss::database::{self, SIDE_FILES};
use crate::spot::{Cursor, Spot, with_ending};
use crate::version::{Content, Version, What, git_folder, is_object};
use crate::{Error, Result, fresh_id};

/// A file comes back as its restorer's, so it must not keep the right to run as its owner.
const FILE_MODES: u32 = 0o777;
const FOLDER_MODES: u32 = 0o3777;

type Due<'a> = Vec<(&'a PathBuf, &'a Target)>;

struct Restorer<'a> {
    plan: &'a Plan<'a>,
    is_dry_run: bool,
    spares_made: bool,
    /// Files of which there is no copy and that were only moved: where each belongs, and where it is.
    moves: HashMap<&'a Path, &'a Path>,
    /// What could not be restored, with all beneath it.
    blocked: BTreeSet<&'a Path>,
    done: Restored,
}

fn refused<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Refused(why.into()))
}

impl Plan<'_> {
    pub fn carry_out<'a>(&'a self, is_dry_run: bool) -> Result<Restored> {
        let mode = |own: &Option<Version>| own.as_ref().map(|own| own.mode);
        let is_due = |own: &Target| {
            !self.vault.is_same(own.present.as_ref(), own.wanted.as_ref())
                || mode(&own.present) != mode(&own.wanted)
        };
        let due: Due<'_> = self.targets.iter().filter(|own| is_due(own.1)).collect();
        let identity = |own: &Option<Version>| own.as_ref()?.identity();
        let unkept: HashMap<u64, &Path> =
            due.iter().filter_map(|own| Some((identity(&own.1.present)?, &**own.0))).collect();
        let spare = due.iter().filter(|own| own.1.wanted.is_none());
        let marked: HashMap<_, &Path> = spare
            .filter_map(|own| Some((own.1.present.as_ref()?.mark(own.0)?, &**own.0)))
            .collect();
        let source = |path: &'a Path, wanted: &Version| {
            unkept.get(&wanted.identity()?).or(marked.get(&wanted.mark(path)?)).copied()
        };
        let moves: HashMap<&Path, &Path> = due
            .iter()
            .filter_map(|own| Some((&**own.0, source(own.0, own.1.wanted.as_ref()?)?)))
            .collect();
        // What was made may be all that is left of a file that has no copy, as its archive is.
        let is_beyond = |own: &(&PathBuf, &Target)| {
            own.1.wanted.as_ref().and_then(Version::gap).is_some() && !moves.contains_key(&**own.0)
        };
        let spares_made = !self.force && due.iter().any(is_beyond);
        let left =
            self.left.iter().map(|(path, why)| format!("{}: {why}", path.display())).collect();
        let (blocked, done) =
            (self.left.keys().map(PathBuf::as_path).collect(), Restored { left, ..<_>::default() });
        let mut restorer = Restorer { plan: self, is_dry_run, spares_made, moves, blocked, done };
        restorer.blocked.retain(|own| git_folder(own, &self.project.roster.git).is_none());

        let gits: BTreeSet<&Path> =
            due.iter().filter_map(|own| git_folder(own.0, &self.project.roster.git)).collect();
        let is_first = |own: &(&PathBuf, &Target)| {
            let leads_to_git =
                || own.1.wanted.is_some() && gits.iter().any(|git| git.starts_with(own.0));
            git_folder(own.0, &self.project.roster.git).is_some() || leads_to_git()
        };
        let (first, rest): (Due<'_>, Due<'_>) = due.into_iter().partition(is_first);
        restorer.all(&first);
        for (history, action, by_git) in self.histories.iter().filter(|_| !is_dry_run) {
            history::restore_objects(
                history,
                &self.project.folder.join("objects"),
                &mut restorer.done,
            );
            by_git.then(|| history::restore_refs(history, action, &mut restorer.done));
        }
        restorer.all(&rest);
        for (history, ..) in self.histories.iter().filter(|own| own.2) {
            match is_dry_run {
                true => restorer.done.restored.push(format!("what {} had dropped", history.git)),
                false => {
                    history::restage(history, &restorer.blocked, self.force, &mut restorer.done)
                }
            }
        }
        Ok(restorer.done)
    }
}

impl<'a> Restorer<'a> {
    /// Folders are made first and removed last, and get their modes once they are filled.
    fn all(&mut self, due: &Due<'a>) {
        let world = World::new(&self.plan.project.place(), self.plan.project.deadline, &NoOwnWork);
        let is_folder = |own: &Option<Version>| own.as_ref().is_some_and(Version::is_folder);
        let sources: BTreeSet<&Path> = self.moves.values().copied().collect();
        let is_cleared =
            |own: &&(&PathBuf, &Target)| own.1.present.is_some() && !sources.contains(&**own.0);
        for (path, target) in due.iter().rev().filter(is_cleared) {
            if target.wanted.is_none() || is_folder(&target.present) != is_folder(&target.wanted) {
                let outcome = self.clear(path, target);
                self.note(path, outcome);
            }
        }
        let (mut cursor, mut moved) = (Cursor::default(), Vec::new());
        for (path, target) in due {
            if let Some(wanted) = &target.wanted
                && !path.ancestors().any(|above| self.blocked.contains(above))
            {
                let outcome = self.put(&mut cursor, &world, path, target, wanted);
                moved.extend(self.moves.get(&***path).copied());
                self.note(path, outcome);
            }
        }
        let is_real = !self.is_dry_run;
        for (path, target) in due.iter().rev().filter(|_| is_real) {
            let Ok(spot) = cursor.at(path) else { continue };
            match &target.wanted {
                Some(folder) if folder.is_folder() && !self.blocked.contains(&***path) => {
                    let outcome = self.set_mode(&spot, folder.mode & FOLDER_MODES);
                    self.note(path, outcome);
                }
                // A file that has been moved back may have been all that kept it.
                None if moved.iter().any(|own| own.starts_with(path)) => drop(spot.remove(true)),
                _ => {}
            }
        }
    }

    fn set_mode(&self, folder: &Spot<'_>, mode: u32) -> Result<()> {
        match folder.open() {
            Ok(open) => Ok(open.set_permissions(Permissions::from_mode(mode))?),
            // This would follow a link that a sandbox put there meanwhile.
            Err(error)
                if error.kind() == io::ErrorKind::PermissionDenied && !self.plan.is_confined =>
            {
                Ok(fs::chmodat(
                    folder.folder,
                    folder.name,
                    Mode::from_bits_truncate(mode as _),
                    fs::AtFlags::empty(),
                )?)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn note(&mut self, path: &'a Path, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.done.left.push(format!("{}: {error}", path.display()));
            self.blocked.insert(path);
        }
    }

    fn say(&mut self, path: &Path, is_removed: bool, is_folder: bool) {
        let git = git_folder(path, &self.plan.project.roster.git);
        let shown = match git {
            Some(git) => git.display().to_string(),
            None => format!("{}{}", path.display(), if is_folder { "/" } else { "" }),
        };
        let is_removed = is_removed && git.is_none_or(|git| git == path);
        if is_removed && git.is_some() {
            self.done.restored.retain(|own| *own != shown);
        }
        let list = if is_removed { &mut self.done.removed } else { &mut self.done.restored };
        if git.is_none() || list.last() != Some(&shown) {
            list.push(shown);
        }
    }

    /// Removes what the action made.
    fn clear(&mut self, path: &Path, target: &Target) -> Result<()> {
        let (mut cursor, is_folder) =
            (Cursor::default(), target.present.as_ref().is_some_and(Version::is_folder));
        if is_folder && !target.is_forced && !self.is_dry_run {
            // It stays for what others have put in it.
            return match cursor.at(path).and_then(|spot| spot.remove(true)) {
                Ok(()) => {
                    self.say(path, true, true);
                    Ok(())
                }
                Err(_) if target.wanted.is_none() => Ok(()),
                Err(_) => refused("a folder with other files is there"),
            };
        }
        if self.spares_made
            && target.wanted.is_none()
            && !is_folder
            && git_folder(path, &self.plan.project.roster.git).is_none()
        {
            return refused("it is not removed, since it may hold what has no copy");
        }
        if self.make_way(&mut cursor, path, target, false)? && !self.is_dry_run {
            let is_database = cursor.at(path)?.open().is_ok_and(|own| database::is_one(&own));
            cursor.at(path)?.remove(false)?;
            is_database.then(|| remove_side_files(&mut cursor, path));
        }
        target.wanted.is_none().then(|| self.say(path, true, is_folder));
        Ok(())
    }

    /// Makes sure that nothing is lost with what is at `path`. Says whether anything is still there.
    fn make_way(
        &mut self,
        cursor: &mut Cursor,
        path: &Path,
        target: &Target,
        is_in_git: bool,
    ) -> Result<bool> {
        let Some(found) = cursor.stat(path)? else { return Ok(false) };
        let log = cursor.stat(&with_ending(path, "-wal"))?.filter(|own| own.size > 0);
        let stamp =
            log.map_or(found.stamp(), |log| crate::version::mix(found.stamp(), log.stamp()));
        let why = match target.present.as_ref() {
            _ if is_in_git => None,
            Some(_) if git_folder(path, &self.plan.project.roster.git).is_some() => None,
            Some(present) if present.content().is_some() && target.stamp != Some(stamp) => {
                Some("it is being changed".into())
            }
            Some(present) if present.gap().is_some() => present.gap().map(|gap| {
                format!(
                    "what is there now has no copy, as {}",
                    gap.cause(self.plan.project.settings())
                )
            }),
            Some(_) if !target.is_forced => None,
            _ => Some("something newer is there".to_owned()),
        };
        match why {
            None => Ok(true),
            Some(why) if !self.plan.force => refused(why),
            Some(_) => {
                let aside = with_ending(path, &fresh_id(".newer-", 6)?);
                let (spot, name) = (cursor.at(path)?, aside.file_name().unwrap_or_default());
                (!self.is_dry_run)
                    .then(|| fs::renameat(spot.folder, spot.name, spot.folder, name))
                    .transpose()?;
                self.done.moved_aside.push(format!("{}, as {}", path.display(), aside.display()));
                Ok(false)
            }
        }
    }

    fn put(
        &mut self,
        cursor: &mut Cursor,
        world: &World<'_>,
        path: &Path,
        target: &Target,
        wanted: &Version,
    ) -> Result<()> {
        let moved = self.moves.get(path).copied();
        if let Some(gap) = wanted.gap().filter(|_| moved.is_none()) {
            let is_pack = git_folder(path, &self.plan.project.roster.git)
                .is_some_and(|git| is_object(path, git));
            let advice = if is_pack { "; run `git fetch --refetch`, then this again" } else { "" };
            return refused(format!(
                "no copy was kept, as {}{advice}",
                gap.cause(self.plan.project.settings())
            ));
        }
        let found = cursor.stat(path)?;
        let stays = wanted.is_folder() && found.is_some_and(|own| own.is_folder());
        let is_cleared = self.is_dry_run
            && target.present.as_ref().is_some_and(|own| own.is_folder() != wanted.is_folder());
        // Moving a branch back has put its own version there.
        let is_in_git = self.plan.histories.iter().any(|own| own.2)
            && found.zip(world.repository(path).and_then(|own| own.committed())).is_some_and(
                |(found, files)| {
                    files.id(path, found.size, found.modified, found.changed).is_some()
                },
            );
        let is_live = target.present.as_ref().is_some_and(|own| own.kept().is_some())
            && !target.is_forced
            && database::is_in_use(path, cursor);
        if let Some(id) = wanted.kept().filter(|_| is_live && !self.is_dry_run)
            && database::refill(path, &self.plan.vault.read(&id)?)?
        {
            self.say(path, false, false);
            return Ok(());
        }
        let replaces = !stays
            && !is_cleared
            && moved != Some(path)
            && self.make_way(cursor, path, target, is_in_git)?;
        if !self.is_dry_run && !stays {
            make_parents(cursor, path)?;
            let spot = cursor.at(path)?;
            match (&wanted.what, moved) {
                (What::Folder, _) => fs::mkdirat(spot.folder, spot.name, Mode::RWXU)?,
                (_, Some(from)) => {
                    let mut other = Cursor::default();
                    let from = other.at(from)?;
                    fs::renameat(from.folder, from.name, spot.folder, spot.name)?;
                    spot.open()?
                        .set_permissions(Permissions::from_mode(wanted.mode & FILE_MODES))?;
                }
                _ => self.replace(&spot, world, path, wanted, replaces)?,
            }
            // The log of another database would spoil this one.
            if wanted.size() > 0 && spot.open().is_ok_and(|own| database::is_one(&own)) {
                remove_side_files(cursor, path);
            }
        }
        self.say(path, false, wanted.is_folder());
        Ok(())
    }

    /// It is made beside its place, so that a failure leaves nothing half written there.
    fn replace(
        &self,
        spot: &Spot<'_>,
        world: &World<'_>,
        path: &Path,
        wanted: &Version,
        replaces: bool,
    ) -> Result<()> {
        let draft = Spot { folder: spot.folder, name: DRAFT.as_ref() };
        drop(draft.remove(false));
        let fill = || -> Result<()> {
            let content = match &wanted.what {
                What::File { content, .. } => content,
                What::Link(to) => return Ok(fs::symlinkat(&to[..], draft.folder, draft.name)?),
                What::Folder | What::Omitted => return Err(Error::Damaged),
            };
            let mut file = draft.create()?;
            match content {
                Content::Kept(id) => self.plan.vault.copy(id, &mut file)?,
                Content::Git(id) => file.write_all(&from_git(world, path, id, wanted.size())?)?,
                Content::Unkept(..) => return Err(Error::Damaged),
            }
            file.set_permissions(Permissions::from_mode(wanted.mode & FILE_MODES))?;
            // With its old date, a build would take what it made of the other text for current.
            let date = UNIX_EPOCH + Duration::from_nanos(wanted.modified.max(0).unsigned_abs());
            Ok(if replaces { Ok(()) } else { file.set_modified(date) }?)
        };
        let placed = fill()
            .and_then(|()| Ok(fs::renameat(draft.folder, draft.name, spot.folder, spot.name)?));
        placed.inspect_err(|_| drop(draft.remove(false)))
    }
}

/// No filter is run, since a repository names those; line ends are converted as git would.
fn from_git(world: &World<'_>, path: &Path, id: &str, size: u64) -> Result<Vec<u8>> {
    let Some(content) = world.repository(path).and_then(|own| own.content(id)) else {
        return refused(format!("only git held it, as the object {id}, which cannot be read now"));
    };
    if content.len() as u64 == size {
        return Ok(content);
    }
    let converted = content.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    match converted.len() as u64 == size {
        true => Ok(converted),
        false => refused("git holds it through a filter; `git restore` brings it back"),
    }
}

fn make_parents(cursor: &mut Cursor, path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent() else { return Ok(()) };
    if cursor.enter(parent).is_err_and(|own| own.kind() == io::ErrorKind::NotFound) {
        make_parents(cursor, parent)?;
        let spot = cursor.at(parent)?;
        fs::mkdirat(spot.folder, spot.name, Mode::RWXU | Mode::RWXG | Mode::RWXO)?;
    }
    Ok(())
}

fn remove_side_files(cursor: &mut Cursor, database: &Path) {
    for side in SIDE_FILES.map(|ending| with_ending(database, ending)) {
        drop(cursor.at(&side).and_then(|spot| spot.remove(false)));
    }
}
