//! The store as threads share it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

pub use seamgate_http::lock;
use seamgate_store::{Error, Place, Repaired, Store, Tables, Timestamp};

use crate::pool::Pool;
use crate::{Fault, FaultKind, Options};

/// How long a batch is begun again after conflicts, before its events go one by one.
const CONFLICT_TIME: Duration = Duration::from_millis(250);

/// Why a thread that cannot wait gets no answer.
pub(crate) fn would_wait() -> Fault {
    Fault::new(FaultKind::Deadline, "it would have to wait")
}

/// The store, opened on first use and again after a failure.
pub(crate) struct SharedStore {
    place: Arc<Place>,
    /// SQLite's one writer, or the connection of a batch.
    open: Mutex<Option<Store>>,
    /// For long readings, and under PostgreSQL for everything.
    pool: Pool,
    role: Role,
}

enum Role {
    Own,
    /// All its work joins one transaction, which the first failure takes back whole.
    Batch(OnceLock<Error>),
    /// It stands in for a batch that went unanswered.
    Lost(Fault),
}

impl SharedStore {
    pub(crate) fn new(options: &Options) -> Self {
        let place = match &options.store {
            Some(url) => Place::server(url),
            None => Place::folder(&options.state),
        };
        Self { place: place.into(), open: Mutex::default(), pool: Pool::default(), role: Role::Own }
    }

    pub(crate) fn close(&self) {
        lock(&self.open).take();
        self.pool.close();
    }

    /// Whether it can be read without opening anything, and without asking a server.
    pub(crate) fn is_at_hand(&self) -> bool {
        lock(&self.open).is_some()
    }

    /// Whether all that is asked of it fails at once.
    pub(crate) fn is_lost(&self) -> bool {
        matches!(self.role, Role::Lost(_))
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
    }

    /// `work` is run again after a conflict, so it must have no effect outside the store.
    pub(crate) fn transact<T>(
        &self,
        deadline: Instant,
        keep: bool,
        work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        match self.role {
            Role::Own => self.with(deadline, |store| store.transact(deadline, keep, work)),
            _ => self.read(deadline, work),
        }
    }

    /// Like [`Self::transact`], for a person's change, which a full disk must not stop: it gets
    /// the space that was set aside.
    pub(crate) fn insist<T>(
        &self,
        deadline: Instant,
        mut work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        if !self.place.is_embedded() {
            return self.transact(deadline, true, work);
        }
        let slot = &mut lock(&self.open);
        match self.attempt(slot, deadline, |store| store.transact(deadline, true, &mut work)) {
            Err(error) if error.is_full() => {
                self.release_reserve();
                self.in_slot(slot, deadline, |store| {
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

    /// Lends `work` a store on which everything joins one transaction, and then commits that. Gives
    /// `None`, with nothing committed, if the store is not to be had by `deadline` or failed.
    ///
    /// A server that stops answering may have committed all the same, and would keep each event
    /// waiting in turn. So then `work` is run once more, on a store that [is lost](Self::is_lost).
    pub(crate) fn batch<T>(
        &self,
        deadline: Instant,
        mut work: impl FnMut(&Self) -> T,
    ) -> Option<T> {
        if self.place.is_embedded() {
            return self.lend(&mut lock(&self.open), deadline, &mut work).ok()?;
        }
        let mut lease = self.pool.lease(deadline)?;
        if lease.store.is_none() {
            lease.store = self.place.open(deadline).ok();
        }
        match self.lend(&mut lease.store, deadline, &mut work) {
            Err(error @ (Error::Late | Error::Unconfirmed(_))) => {
                Some(work(&self.stand_in(None, Role::Lost(self.fault(&error)))))
            }
            outcome => outcome.ok()?,
        }
    }

    pub(crate) fn transact_at_once<T>(
        &self,
        keep: bool,
        work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        let mut open = lock(&self.open);
        open.as_mut().and_then(|store| store.transact_at_once(keep, work)).ok_or_else(would_wait)
    }

    /// Gives `None` if `slot` is empty, or if `work` lost the connection to a panic.
    fn lend<T>(
        &self,
        slot: &mut Option<Store>,
        deadline: Instant,
        work: &mut impl FnMut(&Self) -> T,
    ) -> seamgate_store::Result<Option<T>> {
        loop {
            let Some(store) = slot else { return Ok(None) };
            store.begin(deadline)?;
            let lent = self.stand_in(slot.take(), Role::Batch(OnceLock::new()));
            let outcome = work(&lent);
            let (Some(mut store), Role::Batch(failure)) = (lock(&lent.open).take(), lent.role)
            else {
                return Ok(None);
            };
            match failure.into_inner().map_or_else(|| store.commit(), Err) {
                Ok(()) => {
                    *slot = Some(store);
                    return Ok(Some(outcome));
                }
                Err(error) if error.is_conflict() && deadline.elapsed() < CONFLICT_TIME => {
                    store.roll_back();
                    *slot = Some(store);
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn stand_in(&self, store: Option<Store>, role: Role) -> Self {
        Self { place: Arc::clone(&self.place), open: store.into(), pool: Pool::default(), role }
    }

    fn with<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        let failure = match &self.role {
            Role::Own if self.place.is_embedded() => {
                return self.in_slot(&mut lock(&self.open), deadline, work);
            }
            Role::Own => return self.pooled(deadline, work),
            Role::Lost(fault) => return Err(fault.clone()),
            Role::Batch(failure) => failure,
        };
        let mut open = lock(&self.open);
        // A panic leaves it taken, and so undoes the batch.
        let Some(mut store) = open.take_if(|_| failure.get().is_none()) else {
            return Err(Fault::new(FaultKind::Store, "the transaction was taken back"));
        };
        let outcome = work(&mut store);
        *open = Some(store);
        outcome.map_err(|error| self.fault(failure.get_or_init(|| error)))
    }

    fn pooled<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        let mut lease = self.pool.lease(deadline).ok_or_else(|| self.fault(&Error::Late))?;
        self.in_slot(&mut lease.store, deadline, work)
    }

    fn in_slot<T>(
        &self,
        slot: &mut Option<Store>,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> Result<T, Fault> {
        self.attempt(slot, deadline, work).map_err(|error| self.fault(&error))
    }

    /// A connection on which anything has failed is not put back.
    fn attempt<T>(
        &self,
        slot: &mut Option<Store>,
        deadline: Instant,
        work: impl FnOnce(&mut Store) -> seamgate_store::Result<T>,
    ) -> seamgate_store::Result<T> {
        let store = slot.take().map_or_else(|| self.place.open(deadline), Ok);
        store.and_then(|mut store| {
            let outcome = work(&mut store)?;
            *slot = Some(store);
            Ok(outcome)
        })
    }

    fn fault(&self, error: &Error) -> Fault {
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
