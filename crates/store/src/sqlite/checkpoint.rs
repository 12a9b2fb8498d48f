//! Moves the write-ahead log into the database beside a busy writer, which then has only the last
//! few pages to wait for.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::Result;

/// Each pass takes what was written during the one before.
const MAX_PASSES: usize = 4;
/// So many pages are left to the writer.
const FEW_PAGES: i64 = 256;

/// Work that is done for a writer on another thread. Dropping it waits for its end, so no thread
/// outlives its store.
pub(crate) struct Ahead(Option<JoinHandle<()>>);

impl Ahead {
    pub fn start(name: &str, work: impl FnOnce() + Send + 'static) -> Self {
        Self(thread::Builder::new().name(name.into()).spawn(work).ok())
    }

    pub fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Ahead {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

/// If it fails, the writer's own checkpoint does all the work.
pub(super) fn catch_up(file: &Path) -> Result<()> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(file, flags)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let (handle, mut moved) = (lasting_handle(file)?, 0);
    for _ in 0..MAX_PASSES {
        let so_far: i64 =
            connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |row| row.get(2))?;
        // SQLite flushes the database only after a pass that reaches the log's end.
        handle.sync_data()?;
        if so_far - std::mem::replace(&mut moved, so_far) < FEW_PAGES {
            break;
        }
    }
    Ok(())
}

/// Closing any descriptor of a file drops the process's locks on it, SQLite's too. So this one stays
/// open until the file is deleted.
fn lasting_handle(file: &Path) -> io::Result<Arc<File>> {
    static HANDLES: Mutex<Vec<Arc<File>>> = Mutex::new(Vec::new());
    let mut handles = HANDLES.lock().unwrap_or_else(PoisonError::into_inner);
    handles.retain(|own| own.metadata().map_or(true, |about| about.nlink() > 0));
    let identity = |about: fs::Metadata| (about.dev(), about.ino());
    let wanted = identity(fs::metadata(file)?);
    let is_wanted = |own: &&Arc<File>| own.metadata().is_ok_and(|about| identity(about) == wanted);
    if let Some(handle) = handles.iter().find(is_wanted) {
        return Ok(Arc::clone(handle));
    }
    let handle = Arc::new(File::open(file)?);
    handles.push(Arc::clone(&handle));
    Ok(handle)
}

#[test]
fn a_busy_writers_log_stays_short_and_nothing_is_lost() {
    const COMMITS: i64 = 4000;
    const RECORDS: i64 = 100;
    let (folder, now) = (tempfile::tempdir().unwrap(), std::time::Instant::now());
    let mut store = crate::Store::open(folder.path(), now).unwrap();
    let body = format!(r#"{{"text":"{}"}}"#, "x".repeat(100));
    let append = |tables: &crate::Tables| {
        (0..RECORDS).try_for_each(|_| tables.append(<_>::default(), "r", &body))
    };
    let deadline = now + std::time::Duration::from_secs(600);
    (0..COMMITS).for_each(|_| store.transact(deadline, true, append).unwrap());
    drop(store);
    let size = |name| fs::metadata(folder.path().join(name)).unwrap().len();
    assert!(size("seamgate.db-wal") < size("seamgate.db"));
    let store = crate::Store::open(folder.path(), deadline).unwrap();
    assert_eq!(store.read(deadline).head().unwrap().seq, COMMITS * RECORDS);
}
