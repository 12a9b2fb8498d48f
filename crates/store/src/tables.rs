//! A connection to the store, and its transactions.

use std::cell::{Cell, RefCell};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use crate::database::{Database, Param, Patience, Row};
use crate::memo::Memo;
use crate::sqlite::Sqlite;
use crate::{Result, Topic};

/// One connection to the store.
pub struct Store {
    tables: Tables,
}

/// The store's tables, inside or outside a transaction.
pub struct Tables {
    pub(crate) database: Box<dyn Database>,
    pub(crate) memo: RefCell<Memo>,
    pub(crate) in_transaction: bool,
    /// The ticket that the next record opens.
    pub(crate) opened: Cell<Option<String>>,
    /// The notes without a scope that the transaction has read without their locks.
    pub(crate) seen_notes: RefCell<Vec<(Topic, String)>>,
    durable: Cell<bool>,
}

impl Store {
    /// Opens the store in `folder`, making both, for their owner alone, if they are missing.
    pub fn open(folder: &Path, deadline: Instant) -> Result<Self> {
        Sqlite::open(folder, deadline).map(Self::on)
    }

    pub(crate) fn on(database: impl Database + 'static) -> Self {
        let tables = Tables {
            database: Box::new(database),
            memo: RefCell::default(),
            in_transaction: false,
            opened: Cell::default(),
            seen_notes: RefCell::default(),
            durable: Cell::new(false),
        };
        Self { tables }
    }

    /// The tables, for reading what is committed, or for the transaction that was begun.
    pub fn read(&self, deadline: Instant) -> &Tables {
        self.tables.database.set_patience(Patience::Until(deadline));
        &self.tables
    }

    /// The tables, for a reading of any length, of which each statement may take `patience`.
    pub fn browse(&self, patience: Duration) -> &Tables {
        self.tables.database.set_patience(Patience::Each(patience));
        &self.tables
    }

    /// Runs `work` in one transaction, which is committed if it succeeds and `keep` is set. After a
    /// conflict with another transaction it is run again.
    pub fn transact<T>(
        &mut self,
        deadline: Instant,
        keep: bool,
        mut work: impl FnMut(&Tables) -> Result<T>,
    ) -> Result<T> {
        loop {
            self.begin(deadline)?;
            let transaction = Transaction(self);
            let outcome = work(&transaction.0.tables)
                .and_then(|own| if keep { transaction.0.commit().map(|()| own) } else { Ok(own) });
            match outcome {
                Err(error) if error.is_conflict() && Instant::now() < deadline => {}
                outcome => return outcome,
            }
        }
    }

    /// Begins a transaction for [`Self::read`]'s tables. Dropping the store takes it back.
    pub fn begin(&mut self, deadline: Instant) -> Result<()> {
        let is_unchanged = self.read(deadline).database.begin()?;
        let tables = &mut self.tables;
        tables.memo.get_mut().begin(is_unchanged);
        tables.in_transaction = true;
        tables.opened.set(None);
        tables.seen_notes.get_mut().clear();
        tables.durable.set(false);
        Ok(())
    }

    /// Commits the transaction that was begun.
    pub fn commit(&mut self) -> Result<()> {
        let tables = &mut self.tables;
        tables.write_kept_runs()?;
        tables.database.commit(tables.durable.get())?;
        tables.in_transaction = false;
        tables.memo.get_mut().is_committed = true;
        Ok(())
    }

    /// Takes back the transaction that was begun, if there is one.
    pub fn roll_back(&mut self) {
        if std::mem::take(&mut self.tables.in_transaction) {
            self.tables.database.roll_back();
        }
    }

    /// Like [`Self::transact`], unless that would wait for another writer or for a flush to disk, or
    /// would fail. Then nothing is changed.
    pub fn transact_at_once<T>(
        &mut self,
        keep: bool,
        mut work: impl FnMut(&Tables) -> Result<T>,
    ) -> Option<T> {
        let database = &self.tables.database;
        if !database.is_embedded() || keep && !database.commits_at_once() {
            return None;
        }
        let unless_durable = |tables: &Tables| match work(tables)? {
            _ if keep && tables.durable.get() => Err(io::Error::from(io::ErrorKind::WouldBlock))?,
            outcome => Ok(outcome),
        };
        self.transact(Instant::now(), keep, unless_durable).ok()
    }
}

/// Rolls back whatever is left open, also when a panic unwinds.
struct Transaction<'a>(&'a mut Store);

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.0.roll_back();
    }
}

impl Tables {
    /// Makes the present transaction survive a loss of power, and not only a crash.
    pub fn make_durable(&self) {
        self.durable.set(true);
    }

    /// Empties SQLite's write-ahead log, if nobody is using it and there is room. Whoever writes
    /// much does this between transactions, or the next hook would have to.
    pub fn empty_write_ahead_log(&self) -> Result<()> {
        if !self.database.is_embedded() {
            return Ok(());
        }
        match self.has_rows("PRAGMA wal_checkpoint(TRUNCATE)", &[]) {
            Err(error) if !error.is_busy() && !error.is_full() => Err(error),
            _ => Ok(()),
        }
    }

    /// Where the two dialects differ, the one that this database speaks.
    pub(crate) fn pick<T>(&self, sqlite: T, postgres: T) -> T {
        if self.database.is_embedded() { sqlite } else { postgres }
    }

    /// What `read` makes of each row.
    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        params: &[Param<'_>],
        mut read: impl FnMut(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.database.query(sql, params, &mut |row| {
            all.push(read(row)?);
            Ok(true)
        })?;
        Ok(all)
    }

    /// The JSON in the first column of each row.
    pub(crate) fn documents<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<T>> {
        self.rows(sql, params, |row| Ok(serde_json::from_slice(row.bytes(0))?))
    }

    pub(crate) fn has_rows(&self, sql: &str, params: &[Param<'_>]) -> Result<bool> {
        Ok(!self.rows(sql, params, |_| Ok(()))?.is_empty())
    }
}
