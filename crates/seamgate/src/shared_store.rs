//! The store as threads share it.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use seamgate_http::lock;
use seamgate_store::{Store, Tables};

use crate::{Fault, FaultKind};

/// Why a thread that cannot wait gets no answer.
pub(crate) fn would_wait() -> Fault {
    Fault::new(FaultKind::Deadline, "it would have to wait")
}

/// The store, opened on first use and again after a failure.
pub(crate) struct SharedStore {
    folder: Arc<Path>,
    open: Mutex<Option<Store>>,
    /// Whether all its work joins one transaction, which any failure takes back whole.
    is_batch: bool,
}

impl SharedStore {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), open: Mutex::default(), is_batch: false }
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
        if self.is_batch {
            return self.read(deadline, work);
        }
        self.with(deadline, |store| store.transact(deadline, keep, work))
    }

    /// Lends `work` a store on which everything joins one transaction, and then commits that.
    /// Gives `None` if the store is not open, or failed at any point.
    pub(crate) fn batch<T>(&self, deadline: Instant, work: impl FnOnce(&Self) -> T) -> Option<T> {
        let mut open = lock(&self.open);
        open.as_mut()?.begin(deadline).ok()?;
        let lent =
            Self { folder: Arc::clone(&self.folder), open: open.take().into(), is_batch: true };
        let outcome = work(&lent);
        let mut store = lock(&lent.open).take()?;
        store.commit().ok()?;
        *open = Some(store);
        Some(outcome)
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
        if self.is_batch && open.is_none() {
            return Err(Fault::new(FaultKind::Store, "the transaction was taken back"));
        }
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
