//! The SQLite connection, tuned for many short processes.

mod checkpoint;
mod files;
mod repair;
pub(crate) mod reserve;

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::Assign;
use rusqlite::{Connection, OpenFlags, ToSql, params_from_iter};

use self::checkpoint::Ahead;
use self::files::{FILE, Identity, LOG};
pub use self::repair::Repaired;
pub(crate) use self::repair::repair;
use crate::Result;
use crate::database::{Database, Param, Patience, Row, Visitor};

/// Each leads to the next format. One that has been released is never changed.
const MIGRATIONS: [&str; 2] = [include_str!("1.sql"), include_str!("2.sql")];
/// Every process that opens the store reads the whole write-ahead log, so it is kept short.
const CHECKPOINT_BYTES: u64 = 192 * 1024;
/// A process that stays has read the log already, and need not pay for a flush so often.
const ROWS_PER_CHECKPOINT: u64 = 4096;
/// With so many rows in the log, a writer waits for the checkpoint that it has outrun.
const MAX_UNMOVED_ROWS: u64 = 8 * ROWS_PER_CHECKPOINT;
/// SQLite's own busy handler backs off to 100 ms, which starves a writer among many.
const POLL: Duration = Duration::from_micros(200);
/// How long a connection goes without looking whether its file is still the store.
const TRUST_TIME: Duration = Duration::from_millis(10);
/// How often a durable commit is also moved into the database, to outlive the write-ahead log.
const SECURING_INTERVAL: Duration = Duration::from_secs(5);

thread_local! {
    /// Until when the statement that this thread runs may wait for another writer.
    static WAIT_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
}

fn wait(_attempts: i32) -> bool {
    let waits = WAIT_UNTIL.get().is_some_and(|deadline| Instant::now() < deadline);
    if waits {
        std::thread::sleep(POLL);
    }
    waits
}

/// The embedded database.
pub(crate) struct Sqlite {
    connection: Connection,
    folder: PathBuf,
    /// The file that it has open, and when that was last found in its place.
    file: (Identity, Cell<Instant>),
    patience: Cell<Patience>,
    commits: Cell<u64>,
    /// How many rows it had written at its last checkpoint.
    moved_rows: Cell<u64>,
    ahead: RefCell<Option<Ahead>>,
    /// Whether the next commit ends the checkpoint. It is settled a commit early, so that
    /// `commits_at_once` stays true to its word.
    is_checkpointing: Cell<bool>,
    /// When a durable commit was last moved into the database.
    secured: Cell<Option<Instant>>,
    /// SQLite's `data_version` when the last transaction began.
    version: Cell<Option<i64>>,
}

impl Sqlite {
    pub fn exists(folder: &Path) -> bool {
        files::exist(folder)
    }

    pub fn open(folder: &Path, deadline: Instant) -> Result<Self> {
        WAIT_UNTIL.set(Some(deadline));
        let file = files::identity(folder)?.map_or_else(|| files::create(folder), Ok)?;
        reserve::begin(folder);
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(folder.join(FILE), flags)?;
        connection.busy_handler(Some(wait))?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_prepared_statement_cache_capacity(48);
        let opened = Self {
            connection,
            folder: folder.to_owned(),
            file: (file, Cell::new(Instant::now())),
            patience: Cell::new(Patience::Until(deadline)),
            commits: Cell::new(0),
            moved_rows: Cell::new(0),
            ahead: RefCell::default(),
            is_checkpointing: Cell::new(false),
            secured: Cell::new(None),
            version: Cell::new(None),
        };
        // Switching to the write-ahead log does not call the busy handler.
        while let Err(error) = opened.prepare_schema() {
            opened.roll_back();
            if !error.is_busy() || !wait(0) {
                return Err(error);
            }
        }
        Ok(opened)
    }

    fn prepare_schema(&self) -> Result<()> {
        let run = |sql: &str| self.connection.execute_batch(sql);
        let due = || {
            let format: i64 =
                self.connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
            crate::migrations_after(&MIGRATIONS, format)
        };
        if !due()?.is_empty() {
            run("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")?;
            // Another process may have been first.
            due()?.iter().try_for_each(|migration| run(migration))?;
            run(&format!("PRAGMA user_version = {}; COMMIT", MIGRATIONS.len()))?;
        }
        Ok(run("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0")?)
    }

    fn prepare(&self, sql: &str) -> Result<rusqlite::CachedStatement<'_>> {
        let (opened, seen) = &self.file;
        // SQLite would go on writing to a file that is gone, where nobody finds the records.
        if self.connection.is_autocommit() && seen.get().elapsed() > TRUST_TIME {
            if files::identity(&self.folder)? != Some(*opened) {
                return Err(io::Error::other("its file was removed or replaced").into());
            }
            seen.set(Instant::now());
        }
        WAIT_UNTIL.set(Some(self.patience.get().deadline()));
        Ok(self.connection.prepare_cached(sql)?)
    }

    fn unmoved_rows(&self) -> u64 {
        self.connection.total_changes() - self.moved_rows.get()
    }

    fn checkpoint(&self, sql: &str) {
        WAIT_UNTIL.set(None);
        let _ = self.connection.query_row(sql, [], |_| Ok(()));
        self.moved_rows.set(self.connection.total_changes());
    }

    /// Changes whenever another connection has committed.
    fn data_version(&self) -> Result<i64> {
        Ok(self.prepare("PRAGMA data_version")?.query_row([], |row| row.get(0))?)
    }
}

impl Database for Sqlite {
    fn is_embedded(&self) -> bool {
        true
    }

    fn set_patience(&self, patience: Patience) {
        if let (Patience::Until(_), Patience::Each(_)) = (self.patience.replace(patience), patience)
        {
            // A long reading passes each page once, and a server has several of them.
            let _ = self.connection.execute_batch("PRAGMA cache_size = -256");
        }
    }

    fn begin(&self) -> Result<bool> {
        self.execute("BEGIN IMMEDIATE", &[])?;
        // Most processes commit only once, and are spared the question.
        let version = (self.commits.get() > 0).then(|| self.data_version().ok()).flatten();
        Ok(self.version.replace(version) == version && version.is_some())
    }

    fn commit(&self, durable: bool) -> Result<()> {
        self.execute("COMMIT", &[])?;
        let log = || self.folder.join(LOG);
        if durable {
            File::open(log())?.sync_data()?;
            File::open(&self.folder)?.sync_all()?;
        }
        self.commits.update(|commits| commits + 1);
        // The commit is safe in the log; if a checkpoint fails, a later one does its work.
        if durable && self.secured.get().is_none_or(|at| at.elapsed() > SECURING_INTERVAL) {
            // A log that is deleted or cut looks like one that was emptied, and lifts a halt unseen.
            self.checkpoint("PRAGMA wal_checkpoint(TRUNCATE)");
            self.secured.set(Some(Instant::now()));
        } else if self.commits.get() == 1 {
            if fs::metadata(log()).is_ok_and(|log| log.len() > CHECKPOINT_BYTES) {
                self.checkpoint("PRAGMA wal_checkpoint(TRUNCATE)");
                reserve::renew(&self.folder);
            }
        } else if self.is_checkpointing.take() {
            self.ahead.take();
            // A process that stays keeps the log's file, since writing over is cheaper than growing.
            self.checkpoint("PRAGMA wal_checkpoint(RESTART)");
            reserve::renew(&self.folder);
        } else if self.unmoved_rows() >= ROWS_PER_CHECKPOINT {
            let mut ahead = self.ahead.borrow_mut();
            let ahead = ahead.get_or_insert_with(|| Ahead::start(self.folder.join(FILE)));
            self.is_checkpointing
                .set(ahead.is_finished() || self.unmoved_rows() >= MAX_UNMOVED_ROWS);
        }
        Ok(())
    }

    fn roll_back(&self) {
        if !self.connection.is_autocommit() {
            // If even this fails, the next transaction cannot begin, and reports it.
            let _ = self.execute("ROLLBACK", &[]);
        }
    }

    fn examine(&self) -> Result<()> {
        self.data_version()?;
        repair::examine(&self.connection)
    }

    fn commits_at_once(&self) -> bool {
        self.commits.get() > 0 && !self.is_checkpointing.get()
    }

    fn query(&self, sql: &str, params: &[Param<'_>], visit: Visitor<'_>) -> Result<()> {
        let mut statement = self.prepare(sql)?;
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()?
            && visit(row)?
        {}
        Ok(())
    }

    fn execute(&self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.prepare(sql)?.execute(params_from_iter(params))? as u64)
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match *self {
            Self::Null => slot.assign_null(),
            Self::Int(number) => slot.assign_int(number),
            Self::Key(text) | Self::Text(text) => slot.assign_transient_text(text),
            Self::Bytes(bytes) => slot.assign_transient_blob(bytes),
            Self::Keys(_) => Err(rusqlite::Error::InvalidQuery),
        }
    }
}

impl Row for rusqlite::Row<'_> {
    fn int(&self, column: usize) -> i64 {
        self.get(column).unwrap_or_default()
    }

    fn bytes(&self, column: usize) -> &[u8] {
        self.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
    }
}
