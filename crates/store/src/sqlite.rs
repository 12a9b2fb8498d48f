//! The SQLite connection, tuned for many short processes.

use std::cell::{Cell, RefCell};
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params};
use serde::de::DeserializeOwned;

use crate::memo::Memo;
use crate::{Error, Result};

const FILE: &str = "seamgate.db";
const FORMAT: i64 = 1;
/// Every process that opens the store reads the whole write-ahead log, so it is kept short.
const CHECKPOINT_BYTES: u64 = 192 * 1024;
/// A process that stays has read the log already, and need not pay for a flush so often.
const COMMITS_PER_CHECKPOINT: u64 = 1024;
/// SQLite's own busy handler backs off to 100 ms, which starves a writer among many.
const POLL: Duration = Duration::from_micros(200);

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

fn is_checkpoint_due(commits: u64) -> bool {
    commits == 1 || commits.is_multiple_of(COMMITS_PER_CHECKPOINT)
}

/// The embedded store.
pub struct Store {
    tables: Tables,
    folder: PathBuf,
    commits: u64,
    /// SQLite's `data_version` in the present transaction.
    version: Option<i64>,
}

/// The store's tables, inside or outside a transaction.
pub struct Tables {
    pub(crate) connection: Connection,
    pub(crate) memo: RefCell<Memo>,
    durable: Cell<bool>,
}

impl Store {
    /// Whether `folder` holds a store.
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Opens the store in `folder`, making both, for their owner alone, if they are missing.
    pub fn open(folder: &Path, deadline: Instant) -> Result<Self> {
        WAIT_UNTIL.set(Some(deadline));
        let file = folder.join(FILE);
        if !file.exists() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            // Closing any descriptor of a file drops the process's locks on it, so only the
            // creator opens it here, before SQLite has any.
            match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&file) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(error.into());
                }
                _ => {}
            }
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(&file, flags)?;
        connection.busy_handler(Some(wait))?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_prepared_statement_cache_capacity(48);
        let tables = Tables { connection, memo: RefCell::default(), durable: Cell::new(false) };
        // Switching to the write-ahead log does not call the busy handler.
        while let Err(error) = tables.prepare_schema() {
            tables.roll_back();
            if !error.is_busy() || !wait(0) {
                return Err(error);
            }
        }
        Ok(Self { tables, folder: folder.to_owned(), commits: 0, version: None })
    }

    /// The tables, for reading what is committed.
    pub fn read(&self, deadline: Instant) -> &Tables {
        WAIT_UNTIL.set(Some(deadline));
        &self.tables
    }

    /// Runs `work` in one transaction, which is committed if it succeeds and `keep` is set.
    pub fn transact<T>(
        &mut self,
        deadline: Instant,
        keep: bool,
        work: impl FnOnce(&Tables) -> Result<T>,
    ) -> Result<T> {
        self.begin(deadline)?;
        let transaction = Transaction(self);
        let outcome = work(&transaction.0.tables)?;
        if keep {
            transaction.0.commit()?;
        }
        Ok(outcome)
    }

    /// Begins a transaction for [`Self::read`]'s tables. Dropping the store takes it back.
    pub fn begin(&mut self, deadline: Instant) -> Result<()> {
        let tables = self.read(deadline);
        tables.durable.set(false);
        tables.execute("BEGIN IMMEDIATE", [])?;
        // Most processes commit only once, and are spared the question. Without an answer, nothing
        // that was kept is used.
        let version = (self.commits > 0).then(|| tables.data_version().ok()).flatten();
        let mut memo = self.tables.memo.borrow_mut();
        if memo.version.take().is_none_or(|kept| Some(kept) != version) {
            *memo = Memo::default();
        }
        self.version = version;
        Ok(())
    }

    /// Commits the transaction that was begun.
    pub fn commit(&mut self) -> Result<()> {
        self.tables.write_kept_run()?;
        self.tables.execute("COMMIT", [])?;
        self.tables.memo.get_mut().version = self.version;
        self.after_commit()
    }

    /// Like [`Self::transact`], unless that would wait for another writer or for a flush to disk, or
    /// would fail. Then nothing is changed.
    pub fn transact_at_once<T>(
        &mut self,
        keep: bool,
        work: impl FnOnce(&Tables) -> Result<T>,
    ) -> Option<T> {
        if keep && is_checkpoint_due(self.commits + 1) {
            return None;
        }
        let unless_durable = |tables: &Tables| match work(tables)? {
            _ if keep && tables.durable.get() => Err(io::Error::from(io::ErrorKind::WouldBlock))?,
            outcome => Ok(outcome),
        };
        self.transact(Instant::now(), keep, unless_durable).ok()
    }

    fn after_commit(&mut self) -> Result<()> {
        let log = self.folder.join(format!("{FILE}-wal"));
        if self.tables.durable.get() {
            File::open(&log)?.sync_data()?;
            File::open(&self.folder)?.sync_all()?;
        }
        self.commits += 1;
        let is_due = is_checkpoint_due(self.commits);
        if is_due && fs::metadata(&log).is_ok_and(|log| log.len() > CHECKPOINT_BYTES) {
            WAIT_UNTIL.set(None);
            // A process that stays keeps the log's file, since writing over is cheaper than growing.
            let sql = match self.commits {
                1 => "PRAGMA wal_checkpoint(TRUNCATE)",
                _ => "PRAGMA wal_checkpoint(RESTART)",
            };
            // The commit is safe in the log; if this fails, a later process does it.
            let _ = self.tables.connection.query_row(sql, [], |_| Ok(()));
        }
        Ok(())
    }
}

/// Rolls back whatever is left open, also when a panic unwinds.
struct Transaction<'a>(&'a mut Store);

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.0.tables.roll_back();
    }
}

impl Error {
    /// Whether another writer held the store for too long.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Database(own) if own.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
    }
}

impl Tables {
    /// Makes the present transaction survive a loss of power, and not only a crash.
    pub fn make_durable(&self) {
        self.durable.set(true);
    }

    /// Changes whenever another connection has committed.
    fn data_version(&self) -> rusqlite::Result<i64> {
        self.connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))
    }

    fn roll_back(&self) {
        if !self.connection.is_autocommit() {
            // If even this fails, the next transaction cannot begin, and reports it.
            let _ = self.execute("ROLLBACK", []);
        }
    }

    fn prepare_schema(&self) -> Result<()> {
        let format = || self.connection.query_row("PRAGMA user_version", [], |row| row.get(0));
        match format()? {
            0 => {
                self.connection
                    .execute_batch("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL")?;
                self.execute("BEGIN IMMEDIATE", [])?;
                if format()? == 0 {
                    self.connection.execute_batch(include_str!("schema.sql"))?;
                }
                self.execute("COMMIT", [])?;
            }
            FORMAT => {}
            newer => return Err(Error::Newer(newer)),
        }
        Ok(self
            .connection
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0")?)
    }

    pub(crate) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    /// The JSON in the first column of each row.
    pub(crate) fn documents<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Params,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(parameters)?;
        let mut documents = Vec::new();
        while let Some(row) = rows.next()? {
            let body = row.get_ref(0)?.as_bytes().map_err(rusqlite::Error::from)?;
            documents.push(serde_json::from_slice(body)?);
        }
        Ok(documents)
    }
}
