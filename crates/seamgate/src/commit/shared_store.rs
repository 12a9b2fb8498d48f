//! The store as threads share it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use seamgate_store::{Error, Location, Patience, Repaired, Store, Tables, Timestamp};

use crate::base::lock;
use crate::commit::pool::Pool;
use crate::vocabulary::{Fault, FaultKind, Options};

/// The store, opened on first use and again after a failure.
pub(crate) struct SharedStore {
    place: Location,
    /// SQLite's one writer.
    open: Mutex<Option<Store>>,
    /// For long readings, and under PostgreSQL for everything.
    pool: Pool,
}

impl SharedStore {
    pub(crate) fn new(options: &Options) -> Self {
        let place = match &options.store {
            Some(url) => Location::server(url),
            None => Location::folder(&options.state),
        };
        Self { place, open: Mutex::default(), pool: Pool::default() }
    }

    pub(crate) fn close(&self) {
        lock(&self.open).take();
        self.pool.close();
    }

    /// Whether it can be read without opening anything, and without asking a server.
    pub(crate) fn is_at_hand(&self) -> bool {
        lock(&self.open).is_some()
    }

    pub(crate) fn exists(&self) -> bool {
        self.open.try_lock().is_ok_and(|open| open.is_some()) || self.place.exists()
    }

    pub(crate) fn read<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        self.with(deadline, |store| work(store.read(deadline)))
    }

    /// Like [`Self::read`] for a reading of any length, on a connection that no verdict waits for.
    pub(crate) fn browse<T>(
        &self,
        patience: Duration,
        work: impl FnOnce(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        self.pooled(Instant::now() + patience, |store| work(store.browse(patience)))
            .map_err(|error| self.fault(&error))
    }

    /// `work` is run again after a conflict, so it must have no effect outside the store.
    pub(crate) fn transact<T>(
        &self,
        deadline: Instant,
        keep: bool,
        work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        self.with(deadline, |store| store.transact(deadline, keep, work))
    }

    /// Like [`Self::transact`], for a person's change, which a full disk must not stop: it gets
    /// the space that was set aside.
    pub(crate) fn insist<T>(
        &self,
        deadline: Instant,
        mut work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        match self.try_transact(deadline.into(), true, &mut work) {
            Err(error) if error.is_full() => {
                self.release_reserve();
                self.with(deadline, |store| {
                    store.read(Instant::now()).empty_write_ahead_log()?;
                    store.transact(deadline, true, work)
                })
            }
            outcome => outcome.map_err(|error| self.fault(&error)),
        }
    }

    pub(crate) fn release_reserve(&self) {
        self.place.release_reserve();
    }

    /// Fails if a verdict could not be recorded, or if `thoroughly` any damage is found.
    pub(crate) fn try_out(&self, patience: Duration, thoroughly: bool) -> Result<(), Fault> {
        if !self.place.exists() {
            return Ok(());
        }
        let deadline = || Instant::now() + patience;
        self.with(deadline(), |store| {
            if thoroughly {
                store.examine(deadline())?;
            }
            store.probe(deadline())
        })
    }

    /// Gives `None` if no damage is found.
    pub(crate) fn repair(
        &self,
        now: Timestamp,
        patience: Duration,
    ) -> Result<Option<Repaired>, Fault> {
        self.close();
        let deadline = || Instant::now() + patience;
        let examine = || self.place.open(deadline())?.examine(deadline());
        match self.place.exists().then(examine) {
            Some(Err(error)) if error.is_damage() => self.place.repair(now, deadline()).map(Some),
            outcome => outcome.transpose().map(|_| None),
        }
        .map_err(|error| self.fault(&error))
    }

    /// Like [`Self::transact`], with the store's own error.
    pub(crate) fn try_transact<T>(
        &self,
        patience: Patience,
        keep: bool,
        work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> seamgate_store::Result<T> {
        self.on_writer(patience.deadline(), |store| store.transact(patience, keep, work))
    }

    fn with<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        self.on_writer(deadline, work).map_err(|error| self.fault(&error))
    }

    fn on_writer<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> seamgate_store::Result<T> {
        match self.place.is_embedded() {
            true => self.in_slot(&mut lock(&self.open), deadline, work),
            false => self.pooled(deadline, work),
        }
    }

    fn pooled<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> seamgate_store::Result<T> {
        self.in_slot(&mut self.pool.lease(deadline).ok_or(Error::Late)?.store, deadline, work)
    }

    /// A connection on which anything but a wait has failed is not put back.
    fn in_slot<T>(
        &self,
        slot: &mut Option<Store>,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> seamgate_store::Result<T> {
        let mut store = slot.take().map_or_else(|| self.place.open(deadline), Ok)?;
        let outcome = work(&mut store);
        *slot = matches!(outcome, Ok(_) | Err(Error::Held)).then_some(store);
        outcome
    }

    pub(crate) fn fault(&self, error: &Error) -> Fault {
        let kind = if error.is_busy() { FaultKind::Deadline } else { FaultKind::Store };
        let place = &self.place;
        let message = if error.is_damage() && place.is_embedded() {
            format!(
                "the store in {place} is damaged: {error}. A person must run `seamgate repair`, \
                 which keeps the damaged files and saves what can be read in them"
            )
        } else if error.is_full() {
            format!(
                "the store in {place} cannot be written: {error}. A person must free space on its \
                 disk, or run `seamgate log prune --older-than 30d`"
            )
        } else {
            format!("the store in {place} cannot be used: {error}")
        };
        Fault::new(kind, message)
    }
}
