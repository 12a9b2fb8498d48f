//! The store as threads share it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use seamgate_store::{Store, Tables};

use crate::{Fault, FaultKind};

/// A panic leaves nothing half changed behind these locks: transactions roll back as it unwinds.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Why a thread that cannot wait gets no answer.
pub(crate) fn would_wait() -> Fault {
    Fault::new(FaultKind::Deadline, "it would have to wait")
}

/// The store, opened on first use and again after a failure.
pub(crate) struct SharedStore {
    folder: PathBuf,
    open: Mutex<Option<Store>>,
}

impl SharedStore {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), open: Mutex::default() }
    }

    pub(crate) fn close(&self) {
        lock(&self.open).take();
    }

    pub(crate) fn is_open(&self) -> bool {
        lock(&self.open).is_some()
    }

    pub(crate) fn exists(&self) -> bool {
        self.is_open() || Store::exists(&self.folder)
    }

    pub(crate) fn read<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        self.with(deadline, |store| work(store.read(deadline)))
    }

    pub(crate) fn transact<T>(
        &self,
        deadline: Instant,
        keep: bool,
        work: impl FnOnce(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        self.with(deadline, |store| store.transact(deadline, keep, work))
    }

    pub(crate) fn transact_at_once<T>(
        &self,
        keep: bool,
        work: impl FnOnce(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        let mut open = lock(&self.open);
        open.as_mut().and_then(|store| store.transact_at_once(keep, work)).ok_or_else(would_wait)
    }

    fn with<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        let mut open = lock(&self.open);
        let store = open.take().map_or_else(|| Store::open(&self.folder, deadline), Ok);
        let outcome = store.and_then(|mut store| {
            let outcome = work(&mut store)?;
            *open = Some(store);
            Ok(outcome)
        });
        outcome.map_err(|error| {
            let kind = if error.is_busy() { FaultKind::Deadline } else { FaultKind::Store };
            Fault::new(
                kind,
                format!("the store in {} cannot be used: {error}", self.folder.display()),
            )
        })
    }
}
