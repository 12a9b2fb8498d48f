//! Keeps the copies within their limits of age and size. The oldest go first, in whichever project.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::contents::{STEP_BYTES, hex};
use super::{CHECKPOINT_BYTES, Vault, blob};
use crate::project::{Keeper, Project};
use crate::roster::Roster;
use crate::version::{Found, Id};
use crate::{HOUR, Result, SECOND, now};

/// How long the files that belong to no project last: what runs have seen, and 0.1.0's copies.
const LOOSE_LIFE: i64 = 7 * 24 * HOUR;
/// Of a project's actions, one in so many goes at a time, since finding their content takes a sweep.
const SHARE: i64 = 8;
/// The least and the most that is left free for the log of records, and for the user.
const LEFT_ON_DISK: (u64, u64) = (32 << 20, 256 << 20);
const SHRINK_PAGES: usize = 128;
/// How long an action waits while space that nobody needs yet is given back.
const SHRINK_TIME: Duration = Duration::from_millis(200);

fn children(folder: &Path) -> impl Iterator<Item = (PathBuf, Found)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|own| Some((own.path(), Found::from(&own.metadata().ok()?))))
}

fn weight(folder: &Path) -> u64 {
    children(folder)
        .map(|(path, own)| own.size + if own.is_folder() { weight(&path) } else { 0 })
        .sum()
}

/// How much the copies may grow and leave the disk usable. What they take in, the log holds too.
fn spare_on_disk(folder: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    let [free, whole] = [disk.f_bavail, disk.f_blocks].map(|own| own.saturating_mul(disk.f_frsize));
    Ok(free.saturating_sub((whole / 4).clamp(LEFT_ON_DISK.0, LEFT_ON_DISK.1)) / 2)
}

impl Vault {
    /// When its oldest action is to be dropped, unless that is its only one.
    fn oldest(&self) -> Result<Option<i64>> {
        let sql = "SELECT until FROM actions ORDER BY number LIMIT 2";
        let first = self.rows(sql, [], |row| Ok(row.get(0)?))?;
        Ok(first.first().copied().filter(|_| first.len() > 1))
    }

    fn drop_oldest(&self, pinned: &HashSet<Id>) -> Result<()> {
        let sql = "DELETE FROM actions WHERE number IN
            (SELECT number FROM actions ORDER BY number LIMIT (SELECT max(1, count(*) / ?) FROM actions))";
        self.write(sql, [SHARE])?;
        self.sweep(pinned)
    }

    /// Removes the content to which nothing refers. What comes next takes its place in the file.
    fn sweep(&self, pinned: &HashSet<Id>) -> Result<()> {
        self.write("DELETE FROM changes WHERE action NOT IN (SELECT id FROM actions)", [])?;
        let ids =
            |sql| self.rows(sql, [], |row| Ok(Id::try_from(blob(row, 0)?).unwrap_or_default()));
        let mut used = pinned.clone();
        used.extend(ids(
            "SELECT * FROM (SELECT content AS id FROM entries WHERE content IS NOT NULL
            UNION ALL SELECT before FROM changes UNION ALL SELECT after FROM changes
            UNION ALL SELECT history FROM changes UNION ALL SELECT unpushed FROM repositories)
            WHERE id IS NOT NULL",
        )?);
        let names: HashSet<String> = match self.clones().exists() {
            true => used.iter().map(hex).collect(),
            false => HashSet::new(),
        };
        for (clone, _) in children(&self.clones()) {
            let name = clone.file_name().unwrap_or_default().to_string_lossy();
            if name != "draft" && !names.contains(&*name) {
                fs::remove_file(&clone)?;
            }
        }
        for list in ids("SELECT id FROM lists")? {
            if used.contains(&list) {
                used.extend(self.chunks_of(&list)?.unwrap_or_default());
            } else {
                self.write("DELETE FROM lists WHERE id = ?", [&list[..]])?;
            }
        }
        for chunk in ids("SELECT id FROM chunks")?.iter().filter(|own| !used.contains(*own)) {
            self.write("DELETE FROM chunks WHERE id = ?", [&chunk[..]])?;
        }
        self.commit()?;
        self.checkpoint()
    }

    fn free_bytes(&self) -> Result<u64> {
        let sql = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
        Ok(self.rows(sql, [], |row| Ok(row.get::<_, i64>(0)?))?.pop().unwrap_or_default() as u64)
    }

    /// Gives its free space back to the disk, in steps, since each page that moves passes through the log.
    fn shrink(&self, deadline: Instant) -> Result<()> {
        while self.free_bytes()? > 0 && Instant::now() < deadline {
            self.rows(&format!("PRAGMA incremental_vacuum({SHRINK_PAGES})"), [], |_| Ok(()))?;
            self.checkpoint()?;
        }
        Ok(())
    }
}

/// Something that can be dropped to make room.
enum Victim {
    Own,
    Other(Box<Project>),
    Loose(PathBuf),
}

impl Project {
    /// How many more bytes fit, once enough has been dropped for `wanted` or all that may be.
    pub(crate) fn make_room(&self, wanted: u64, pinned: &HashSet<Id>) -> Result<u64> {
        let (settings, vault, mut is_swept) = (self.settings(), self.vault()?, false);
        // The log and the rows that go with the content need some too.
        let usable =
            |cap: u64| cap - cap / 16 - STEP_BYTES.min(cap / 16) - CHECKPOINT_BYTES.min(cap / 4);
        let caps =
            [(settings.max_total, &self.folder), (settings.max_for_all, &self.keeper.folder)];
        loop {
            // A clone cannot use the space that is free inside the vault.
            let is_over = caps.iter().any(|(cap, folder)| weight(folder) > cap.0 - cap.0 / 16);
            if is_swept && (is_over || children(&vault.clones()).next().is_some()) {
                vault.shrink(self.deadline)?;
            }
            let free = if is_swept || !is_over { vault.free_bytes()? } else { 0 };
            let [own, all] =
                caps.map(|(cap, folder)| (usable(cap.0) + free).saturating_sub(weight(folder)));
            let all = all.min(free + spare_on_disk(&self.folder)?);
            let room = own.min(all);
            if room >= wanted.max(1) || Instant::now() > self.deadline {
                return Ok(room);
            } else if !std::mem::replace(&mut is_swept, true) {
                vault.sweep(pinned)?;
                continue;
            }
            let mut victims = Vec::from_iter(vault.oldest()?.map(|until| (until, Victim::Own)));
            victims.extend((own >= wanted.max(1)).then(|| self.others()).into_iter().flatten());
            match victims.into_iter().min_by_key(|own| own.0).map(|own| own.1) {
                None => return Ok(room),
                Some(Victim::Own) => vault.drop_oldest(pinned)?,
                Some(Victim::Loose(file)) => fs::remove_file(file)?,
                Some(Victim::Other(other)) => match other.vault().and_then(Vault::oldest) {
                    Ok(Some(_)) => {
                        other.vault()?.drop_oldest(&HashSet::new())?;
                        other.vault()?.shrink(self.deadline)?;
                    }
                    _ => fs::remove_dir_all(&other.folder)?,
                },
            }
        }
    }

    /// What else takes room and may go, each with the time at which it would anyway.
    fn others(&self) -> Vec<(i64, Victim)> {
        let victim = |(path, found): (PathBuf, Found)| {
            if !found.is_folder() {
                return Some((found.modified + LOOSE_LIFE, Victim::Loose(path)));
            }
            let other = self.keeper.take_at(&path, Instant::now()).ok()??;
            let oldest = other.vault().and_then(Vault::oldest).unwrap_or_default();
            let is_idle = other.roster.used < now() - HOUR;
            let until = oldest.or(is_idle.then(|| other.roster.until()))?;
            Some((until, Victim::Other(other.into())))
        };
        children(&self.keeper.folder)
            .filter(|own| own.0 != self.folder)
            .filter_map(victim)
            .collect()
    }

    /// Now and then, drops all whose time is up.
    pub(crate) fn expire(&mut self) -> Result<()> {
        let interval = HOUR.min(self.settings().period.millis() * (SECOND / 1000));
        if (now() - self.roster.swept).abs() < interval {
            return Ok(());
        }
        self.roster.swept = now();
        self.keeper.expire();
        if Vault::exists(&self.folder) {
            self.vault()?.write("DELETE FROM actions WHERE until <= ?", [now()])?;
            self.vault()?.sweep(&HashSet::new())?;
            self.vault()?.shrink(self.deadline.min(Instant::now() + SHRINK_TIME))?;
        }
        Ok(())
    }
}

impl Keeper {
    /// Drops the projects that have not been used for as long as their copies last.
    pub fn expire(&self) {
        for (path, found) in children(&self.folder).chain(children(&self.seen())) {
            let is_over = |roster: &Roster| roster.until() < now();
            if !found.is_folder() && found.modified + LOOSE_LIFE < now() {
                drop(fs::remove_file(path));
            } else if Roster::peek(&path).as_ref().is_some_and(is_over)
                && let Ok(Some(project)) = self.take_at(&path, Instant::now())
                && is_over(&project.roster)
            {
                drop(fs::remove_dir_all(path));
            }
        }
    }
}
