//! An empty store for one test.

use std::time::{Duration, Instant};

use seamgate_store::{Location, Page, Paging, Result, Store, Tables, Ticket, Timestamp};
use tempfile::TempDir;

use crate::scratch;

pub struct Bed {
    pub place: Location,
    /// Unless it is on SQLite.
    pub url: Option<String>,
    folder: TempDir,
}

/// Far enough off for a loaded machine.
pub fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

impl Bed {
    pub fn new() -> Self {
        match scratch::database() {
            Some(url) => Self { place: Location::server(&url), url: Some(url), ..Self::embedded() },
            None => Self::embedded(),
        }
    }

    pub fn embedded() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { place: Location::folder(folder.path()), url: None, folder }
    }

    pub fn open(&self) -> Store {
        self.place.open(deadline()).unwrap()
    }

    pub fn change<T>(&self, work: impl FnMut(&Tables) -> Result<T>) -> T {
        self.open().transact(deadline(), true, work).unwrap()
    }

    pub fn read<T>(&self, work: impl FnOnce(&Tables) -> Result<T>) -> T {
        work(self.open().read(deadline())).unwrap()
    }

    /// Goes around the store, as someone with access to the database could.
    pub fn sql(&self, statements: &str) {
        if let Some(url) = &self.url {
            return drop(scratch::sql(url, statements));
        }
        let file = self.folder.path().join("seamgate.db");
        rusqlite::Connection::open(file).unwrap().execute_batch(statements).unwrap();
    }

    /// All of a list, read in pages of `limit`.
    pub fn all<T>(
        &self,
        limit: usize,
        page: impl Fn(&Tables, Paging) -> Result<Page<T>>,
    ) -> Vec<T> {
        let (store, mut all, mut cursor) = (self.open(), Vec::new(), None);
        loop {
            let Page { items, next } =
                page(store.read(deadline()), Paging { cursor, limit }).unwrap();
            assert!(items.len() <= limit);
            all.extend(items);
            if next.is_none() {
                return all;
            }
            cursor = next;
        }
    }
}

/// An open ticket of the run `r1`.
pub fn ticket(id: &str) -> Ticket {
    Ticket {
        id: id.into(),
        run: "r1".into(),
        binds: Some("run r1".into()),
        digest: format!("digest of {id}"),
        expires_at: at(1000),
        ..Ticket::default()
    }
}

/// Saves it with the record that opens it.
pub fn open(tables: &Tables, mut ticket: Ticket) -> Result<()> {
    tables.open_ticket(&mut ticket)?;
    tables.append(ticket.opened_at, &ticket.run, "{}")
}
