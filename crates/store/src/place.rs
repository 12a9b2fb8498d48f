//! Where a store is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::sqlite::Sqlite;
use crate::{Error, Result, Store};

/// Where a store is: in a folder, or on a PostgreSQL server. It never shows a password.
#[derive(Clone)]
pub struct Place(Kind);

#[derive(Clone)]
enum Kind {
    Folder(PathBuf),
    /// Why the URL is of no use.
    Unusable(String),
}

impl Place {
    /// The SQLite store in `folder`.
    pub fn folder(folder: &Path) -> Self {
        Self(Kind::Folder(folder.to_owned()))
    }

    /// The PostgreSQL database at `url`. A mistake in it is reported by [`Self::open`].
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

    /// A new connection. The store is made if it is missing, and migrated if it is old.
    pub fn open(&self, deadline: Instant) -> Result<Store> {
        match &self.0 {
            Kind::Folder(folder) => Store::open(folder, deadline),
            Kind::Unusable(why) => Err(Error::Server(why.clone())),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Folder(folder) => folder.display().fmt(formatter),
            Kind::Unusable(_) => formatter.write_str("PostgreSQL"),
        }
    }
}
