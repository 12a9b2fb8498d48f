//! Where a store is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::sqlite::{self, Sqlite};
use crate::{Error, Repaired, Result, Store, Timestamp};

/// Where a store is: in a folder, or on a PostgreSQL server. It never shows a password.
#[derive(Clone)]
pub struct Location(Kind);

#[derive(Clone)]
enum Kind {
    Folder(PathBuf),
    #[cfg(feature = "postgres")]
    Server(std::sync::Arc<crate::postgres::Server>),
    /// Why the URL is of no use.
    Unusable(String),
}

impl Location {
    /// The SQLite store in `folder`.
    pub fn folder(folder: &Path) -> Self {
        Self(Kind::Folder(folder.to_owned()))
    }

    /// The PostgreSQL database at `url`. A mistake in it is reported by [`Self::open`].
    #[cfg(feature = "postgres")]
    pub fn server(url: &str) -> Self {
        let server = crate::postgres::Server::new(url);
        Self(server.map_or_else(Kind::Unusable, |server| Kind::Server(server.into())))
    }

    /// A place that cannot be opened, since this build lacks the feature `postgres`.
    #[cfg(not(feature = "postgres"))]
    pub fn server(_url: &str) -> Self {
        Self(Kind::Unusable(
            "this build has no PostgreSQL; reach it through `seamgate serve`".into(),
        ))
    }

    /// Whether it is SQLite's, which has one writer at a time and needs no network.
    pub fn is_embedded(&self) -> bool {
        matches!(self.0, Kind::Folder(_))
    }

    /// Whether there can be anything in it.
    pub fn exists(&self) -> bool {
        if let Kind::Folder(folder) = &self.0 { Sqlite::exists(folder) } else { true }
    }

    /// Frees the space that a SQLite store has set aside for a full disk.
    pub fn release_reserve(&self) {
        if let Kind::Folder(folder) = &self.0 {
            sqlite::reserve::release(folder);
        }
    }

    /// Frees enough of that space for a file of so many `bytes`, but never all of it.
    pub fn spare(&self, bytes: u64) {
        if let Kind::Folder(folder) = &self.0 {
            sqlite::reserve::spare(folder, bytes);
        }
    }

    /// Sets a SQLite store's files aside, and makes a new store of what can be read in them.
    pub fn repair(&self, now: Timestamp, deadline: Instant) -> Result<Repaired> {
        match &self.0 {
            Kind::Folder(folder) => sqlite::repair(folder, now, deadline),
            _ => Err(Error::Server("only SQLite can be repaired".into())),
        }
    }

    /// A new connection. By its first use, the store is made if missing, and migrated if old.
    pub fn open(&self, deadline: Instant) -> Result<Store> {
        match &self.0 {
            Kind::Folder(folder) => Store::open(folder, deadline),
            #[cfg(feature = "postgres")]
            Kind::Server(server) => Ok(Store::on(crate::postgres::Postgres::new(server), None)),
            Kind::Unusable(why) => Err(Error::Server(why.clone())),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Folder(folder) => folder.display().fmt(formatter),
            #[cfg(feature = "postgres")]
            Kind::Server(server) => server.address.fmt(formatter),
            Kind::Unusable(_) => formatter.write_str("PostgreSQL"),
        }
    }
}
