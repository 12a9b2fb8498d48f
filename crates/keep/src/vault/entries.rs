//! The project's files and repositories as they were last seen.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rusqlite::{Row, params};
use seamgate_world::Tips;

use super::{Vault, blob, bytes, path};
use crate::Result;
use crate::version::{Entry, Id, Maker, Version};

/// A repository, as one of its work trees saw it.
pub(crate) struct Tracked {
    pub top: String,
    pub common: String,
    pub tips: Tips,
    /// The history that no remote has, where a pack is too large for a copy.
    pub unpushed: Option<Id>,
}

fn split(path: &Path) -> [&[u8]; 2] {
    [path.parent().unwrap_or(path), path.file_name().unwrap_or_default().as_ref()].map(bytes)
}

fn located(row: &Row<'_>) -> Result<(PathBuf, Entry)> {
    Ok((path(row, 0)?.join(path(row, 1)?), postcard::from_bytes(blob(row, 2)?)?))
}

/// The folder `path`, then the bounds of the paths of those inside it.
fn span(path: &Path) -> [Vec<u8>; 3] {
    ["", "/", "0"].map(|end| [bytes(path), end.as_bytes()].concat())
}

impl Vault {
    pub fn entry(&self, path: &Path) -> Result<Option<Entry>> {
        let sql = "SELECT body FROM entries WHERE folder = ? AND name = ?";
        Ok(self.rows(sql, split(path), |row| Ok(postcard::from_bytes(blob(row, 0)?)?))?.pop())
    }

    pub fn entries_in(&self, folder: &Path) -> Result<BTreeMap<OsString, Entry>> {
        let named =
            |row: &Row<'_>| Ok((path(row, 0)?.into(), postcard::from_bytes(blob(row, 1)?)?));
        let sql = "SELECT name, body FROM entries WHERE folder = ?";
        Ok(self.rows(sql, [bytes(folder)], named)?.into_iter().collect())
    }

    pub fn entries_beneath(&self, folder: &Path) -> Result<Vec<(PathBuf, Entry)>> {
        let sql = "SELECT folder, name, body FROM entries WHERE folder = ?1 OR folder >= ?2 AND folder < ?3";
        self.rows(sql, span(folder), located)
    }

    pub fn entries_outside(&self, folder: &Path) -> Result<Vec<(PathBuf, Entry)>> {
        let sql = "SELECT folder, name, body FROM entries WHERE folder < ?2 AND folder <> ?1 OR folder >= ?3";
        self.rows(sql, span(folder), located)
    }

    pub fn agents_entries(&self, most: usize) -> Result<Vec<(PathBuf, Entry)>> {
        self.rows(
            "SELECT folder, name, body FROM entries WHERE is_agents LIMIT ?",
            [most as i64],
            located,
        )
    }

    /// The paths that hold the content `id`, up to a few.
    pub fn holders(&self, id: &Id) -> Result<Vec<(PathBuf, Entry)>> {
        self.rows(
            "SELECT folder, name, body FROM entries WHERE content = ? LIMIT 16",
            [&id[..]],
            located,
        )
    }

    pub fn put_entry(&self, path: &Path, entry: Option<&Entry>) -> Result<()> {
        let [folder, name] = split(path);
        let Some(entry) = entry else {
            return self
                .write("DELETE FROM entries WHERE folder = ? AND name = ?", [folder, name])
                .map(drop);
        };
        let content = entry.version.as_ref().and_then(Version::kept).map(Vec::from);
        let row = params![
            folder,
            name,
            content,
            entry.maker != Maker::Person,
            postcard::to_stdvec(entry)?
        ];
        self.write("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row).map(drop)
    }

    pub fn repositories(&self) -> Result<Vec<Tracked>> {
        self.rows("SELECT * FROM repositories", [], |row| {
            let unpushed = row.get::<_, Option<Vec<u8>>>(3)?.and_then(|own| own.try_into().ok());
            let tips = postcard::from_bytes(blob(row, 2)?)?;
            Ok(Tracked { top: row.get(0)?, common: row.get(1)?, tips, unpushed })
        })
    }

    pub fn put_repository(&self, top: &str, tracked: Option<&Tracked>) -> Result<()> {
        let Some(Tracked { common, tips, unpushed, .. }) = tracked else {
            return self.write("DELETE FROM repositories WHERE top = ?", [top]).map(drop);
        };
        let row = params![top, common, postcard::to_stdvec(tips)?, unpushed.map(Vec::from)];
        self.write("REPLACE INTO repositories VALUES (?, ?, ?, ?)", row).map(drop)
    }

    /// Says whether `file` names other paths than it did.
    pub fn put_mentions(&self, file: &Path, paths: &[String]) -> Result<bool> {
        let sql = "SELECT path FROM mentions WHERE file = ? ORDER BY path";
        let differs = self.rows(sql, [bytes(file)], |row| Ok(row.get::<_, String>(0)?))? != paths;
        if differs {
            self.write("DELETE FROM mentions WHERE file = ?", [bytes(file)])?;
            for path in paths {
                self.write("INSERT INTO mentions VALUES (?, ?)", params![bytes(file), path])?;
            }
        }
        Ok(differs)
    }

    pub fn mentions(&self) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT path FROM mentions ORDER BY path", [], |row| Ok(row.get(0)?))
    }
}
