//! SQLite databases: a consistent image of one that is in use, and whether one has lost its rows.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use seamgate_effects::text::line_keys;
use serde::{Deserialize, Serialize};

use crate::spot::{Cursor, with_ending};

const MARK: &[u8; 16] = b"SQLite format 3\0";
/// What SQLite adds to a database's name for the files that it keeps beside it.
pub(crate) const SIDE_FILES: [&str; 3] = ["-wal", "-journal", "-shm"];
/// How long a writer is waited for.
const PATIENCE: Duration = Duration::from_millis(500);
const WRITING: &str = "mode=rw";
const MAX_TABLES: i64 = 500;
const SAMPLED_ROWS: usize = 16;
/// A column of fewer different texts may be a status that an ordinary update sets.
const TELLING_TEXTS: usize = 3;

/// What is remembered of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Table {
    name: String,
    rows: i64,
    /// For each column, the keys of the texts in its first rows.
    texts: Vec<Vec<u32>>,
}

pub(crate) fn is_one(file: &File) -> bool {
    let mut start = [0; MARK.len()];
    file.read_exact_at(&mut start, 0).is_ok() && start == *MARK
}

/// Whether `path` is a part of the database beside it, and no file in its own right.
pub(crate) fn is_side_file(path: &Path, cursor: &mut Cursor) -> bool {
    let bytes = path.as_os_str().as_bytes();
    let main = SIDE_FILES.iter().find_map(|ending| bytes.strip_suffix(ending.as_bytes()));
    main.map(|own| Path::new(std::ffi::OsStr::from_bytes(own))).is_some_and(|main| {
        let is_named =
            main.file_name().is_some_and(|own| seamgate_world::is_precious(&own.to_string_lossy()));
        is_named || cursor.at(main).and_then(|spot| spot.open()).is_ok_and(|own| is_one(&own))
    })
}

/// Whether the file alone is not the whole database.
pub(crate) fn is_in_use(path: &Path, cursor: &mut Cursor) -> bool {
    let mut has = |ending| {
        cursor.stat(&with_ending(path, ending)).is_ok_and(|own| own.is_some_and(|own| own.size > 0))
    };
    SIDE_FILES[..2].iter().any(|ending| has(ending))
}

fn open(path: &Path, options: &str) -> rusqlite::Result<Connection> {
    let uri =
        format!("file:{}?{options}", percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC));
    let access = match options {
        WRITING => OpenFlags::SQLITE_OPEN_READ_WRITE,
        _ => OpenFlags::SQLITE_OPEN_READ_ONLY,
    };
    let flags = access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let connection = Connection::open_with_flags(uri, flags)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// Gives `keep` the database as one reader sees it, in a single file's form.
pub(crate) fn with_image<T>(path: &Path, keep: impl FnOnce(&[u8]) -> T) -> Option<(T, Vec<Table>)> {
    let mut connection = open(path, "mode=ro").ok()?;
    let tables = tables(&connection).ok()?;
    // The lock ends with this call, so the program's writers do not wait for the copy.
    let image = connection.serialize(rusqlite::MAIN_DB).ok()?;
    Some((keep(&image), tables))
}

/// Writes `image` into the database at `path` as one transaction, so that the programs that have it
/// open see it too. Says whether `image` is a database.
pub(crate) fn refill(path: &Path, image: &[u8]) -> crate::Result<bool> {
    /// Where a header says whether there is a log, which a database in memory cannot have.
    const VERSIONS: std::ops::Range<usize> = 18..20;
    if !image.starts_with(MARK) || image.len() < VERSIONS.end {
        return Ok(false);
    }
    let write = || {
        let (mut source, mut live) = (Connection::open_in_memory()?, open(path, WRITING)?);
        let plain = (&image[..VERSIONS.start]).chain(&[1, 1][..]).chain(&image[VERSIONS.end..]);
        source.deserialize_read_exact(rusqlite::MAIN_DB, plain, image.len(), true)?;
        Backup::new(&source, &mut live)?.step(-1)
    };
    match write() {
        Ok(StepResult::Done) => Ok(true),
        _ => Err(crate::Error::Refused(
            "a program is using it; stop that, and run this again".into(),
        )),
    }
}

/// For a database that nothing is writing. It takes no lock, and makes no file beside it.
pub(crate) fn tables_at_rest(path: &Path) -> Option<Vec<Table>> {
    tables(&open(path, "immutable=1").ok()?).ok()
}

fn tables(connection: &Connection) -> rusqlite::Result<Vec<Table>> {
    // Views and virtual tables would run what the file's author chose.
    let sql = "SELECT name FROM sqlite_schema
        WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*' LIMIT ?";
    let mut names = connection.prepare(sql)?;
    let names = names.query_map([MAX_TABLES], |row| row.get::<_, String>(0))?;
    let table = |name: String| {
        let quoted = format!("\"{}\"", name.replace('"', "\"\""));
        let rows =
            connection.query_row(&format!("SELECT count(*) FROM {quoted}"), [], |row| row.get(0));
        let texts = sample(connection, &quoted).unwrap_or_default();
        Table { name, rows: rows.unwrap_or_default(), texts }
    };
    names.map(|name| name.map(table)).collect()
}

fn sample(connection: &Connection, table: &str) -> rusqlite::Result<Vec<Vec<u32>>> {
    let mut statement =
        connection.prepare(&format!("SELECT * FROM {table} LIMIT {SAMPLED_ROWS}"))?;
    let mut texts = vec![Vec::new(); statement.column_count()];
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        for (column, keys) in texts.iter_mut().enumerate() {
            // Times start with a digit, and change all the time.
            if let ValueRef::Text(text) = row.get_ref(column)?
                && !text.first().is_some_and(u8::is_ascii_digit)
            {
                keys.extend(line_keys(text).next().filter(|key| !keys.contains(key)));
            }
        }
    }
    Ok(texts)
}

/// Whether a table has lost most of its rows, or a column all its texts.
pub(crate) fn has_lost(old: &[Table], new: &[Table]) -> bool {
    let total = |tables: &[Table]| tables.iter().map(|own| own.rows).sum::<i64>();
    let texts: HashSet<_> = new.iter().flat_map(|own| own.texts.iter().flatten()).collect();
    old.iter().any(|table| {
        let is_emptied = match new.iter().find(|own| own.name == table.name) {
            Some(now) => 2 * now.rows < table.rows,
            // A migration may have renamed it.
            None => table.rows > 0 && total(new) < total(old),
        };
        let is_wiped = |keys: &Vec<u32>| {
            keys.len() >= TELLING_TEXTS && keys.iter().all(|key| !texts.contains(key))
        };
        is_emptied || table.texts.iter().any(is_wiped)
    })
}
