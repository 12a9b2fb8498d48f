//! Works through one lane: leases each message that is due, tries it, and notes how that went.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use seamgate_store::{Result, Tables, Timestamp};
use serde_json::Value;

use super::delivery::Parcel;
use super::outbox::{Entry, Lane, Loss, Shelf, machine};
use super::{Process, delivery, is_store_gone, process, threads, transcript};
use crate::base::lock;
use crate::commit::shared_store::SharedStore;
use crate::vocabulary::{Fault, FaultKind, Options};

/// The seconds between one attempt and the next. After the last, a message is given up.
const BACK_OFF: [u64; 11] = [1, 2, 4, 8, 15, 30, 60, 120, 300, 900, 1800];
/// How long a lease outlasts its attempt's timeout.
const LEASE_MARGIN: Duration = Duration::from_secs(5);
/// How many messages wait in one lane. Past that, the oldest are given up.
const MAX_WAITING: usize = 10_000;
/// How many of a lane's messages that were given up are kept, to be tried again by hand.
const MAX_FAILED: usize = 100;
/// How many messages are tried before the lane is listed again.
const ROUND: usize = 100;
const STORE_PATIENCE: Duration = Duration::from_secs(5);
/// A courier outlasts a store that fails for this long.
const OUTAGE: Duration = Duration::from_secs(60);
/// How long a courier stays for more messages, and how often it looks.
const LINGERING: Duration = Duration::from_secs(1);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// Listing a long lane takes time, so the wait between looks grows by this much for each message.
const NAP_PER_MESSAGE: Duration = Duration::from_micros(300);

/// How a lane stands after a round.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    /// There may be more to do at once.
    Worked,
    /// Messages wait to be tried again.
    Waiting,
    /// It is empty, but may not stay so.
    Lingering,
    /// It has been empty for a while.
    Done,
    /// This process cannot deliver it, and leaves it to another.
    Unfit,
}

pub(super) struct Courier {
    pub options: Options,
    store: Arc<SharedStore>,
    lane: String,
    machine: String,
    /// When the lane last held a message.
    last_seen: Instant,
    /// How many messages it held at the last look.
    length: Cell<usize>,
    /// The state folder's secret, once it has been needed.
    own_secret: OnceCell<String>,
}

impl Courier {
    pub(super) fn new(options: &Options, lane: &str) -> Self {
        let store = Arc::new(SharedStore::new(options));
        let mut stores = lock(&threads::STORES);
        stores.retain(|own| own.strong_count() > 0);
        stores.push(Arc::downgrade(&store));
        let (options, machine) = (options.clone(), machine(options));
        Self {
            options,
            store,
            lane: lane.to_owned(),
            machine,
            last_seen: Instant::now(),
            length: Cell::new(0),
            own_secret: OnceCell::new(),
        }
    }

    /// How long to wait before the next look.
    pub(super) fn nap(&self) -> Duration {
        LOOK_INTERVAL + NAP_PER_MESSAGE * self.length.get().min(MAX_WAITING) as u32
    }

    pub(super) fn round(&mut self) -> Progress {
        match self.try_round() {
            Ok(Progress::Lingering) if self.last_seen.elapsed() > LINGERING => {
                transcript::sweep(&self.options);
                Progress::Done
            }
            Ok(Progress::Lingering) => Progress::Lingering,
            Ok(progress) => {
                self.last_seen = Instant::now();
                progress
            }
            Err(_) if self.last_seen.elapsed() < OUTAGE => Progress::Waiting,
            Err(_) => Progress::Unfit,
        }
    }

    fn try_round(&self) -> std::result::Result<Progress, Fault> {
        let waiting = self.waiting()?;
        let excess = waiting.len().saturating_sub(MAX_WAITING);
        if excess > 0 {
            let error = format!("over {MAX_WAITING} messages were waiting");
            self.give_up(&waiting[..excess.min(10 * ROUND)], &error)?;
            return Ok(Progress::Worked);
        }
        let now = (self.options.clock)();
        let mut progress = if waiting.is_empty() { Progress::Lingering } else { Progress::Waiting };
        for listed in waiting.iter().filter(|own| own.due <= now).take(ROUND) {
            let Some(parcel) = self.change(|tables| self.lease(tables, listed))? else { continue };
            let outcome = parcel.deliver(&self.options, &self.own_secret);
            let is_unfit = outcome.is_err() && delivery::lacks_variable(&parcel.lane.receiver);
            self.conclude(parcel.entry, outcome)?;
            if is_unfit {
                return Ok(Progress::Unfit);
            }
            progress = Progress::Worked;
        }
        Ok(progress)
    }

    /// The lane's messages that are this machine's to deliver.
    pub(super) fn waiting(&self) -> std::result::Result<Vec<Entry>, Fault> {
        let _turn = lock(&threads::STORES);
        if is_store_gone(&self.options) {
            return Ok(Vec::new());
        }
        let list = |tables: &Tables| Shelf::Waiting.list::<Entry>(tables, &self.lane);
        let mut waiting = self.store.read(Instant::now() + STORE_PATIENCE, list)?;
        self.length.set(waiting.len());
        waiting.retain(|entry| entry.machine == self.machine);
        Ok(waiting)
    }

    pub(super) fn change<T>(
        &self,
        work: impl FnMut(&Tables) -> Result<T>,
    ) -> std::result::Result<T, Fault> {
        let _turn = lock(&threads::STORES);
        if is_store_gone(&self.options) {
            return Err(Fault::new(FaultKind::Store, "the store has been removed"));
        }
        self.store.transact(Instant::now() + STORE_PATIENCE, true, work)
    }

    /// `None` if another courier has taken it since it was `listed`.
    fn lease(&self, tables: &Tables, listed: &Entry) -> Result<Option<Parcel>> {
        let key = listed.key();
        if Shelf::Waiting.get::<Entry>(tables, &key)?.as_ref() != Some(listed) {
            return Ok(None);
        }
        let body: Option<Value> = Shelf::Body.get(tables, &key)?;
        let Some((lane, body)) = Lane::find(tables, &self.lane)?.zip(body) else {
            return Shelf::Waiting.remove(tables, &key).map(|_| None);
        };
        let due = self.after(lane.receiver.timeout.duration() + LEASE_MARGIN);
        let entry = Entry { attempts: listed.attempts + 1, due, ..listed.clone() };
        Shelf::Waiting.put(tables, &key, &entry)?;
        let console = match process() {
            Process::Server(own) => Some(own),
            _ => Shelf::Link.get(tables, "")?,
        };
        Ok(Some(Parcel { lane, entry, body, console }))
    }

    fn conclude(
        &self,
        entry: Entry,
        outcome: std::result::Result<(), String>,
    ) -> std::result::Result<(), Fault> {
        let key = &entry.key();
        match (outcome, BACK_OFF.get(entry.attempts - 1)) {
            (Ok(()), _) => {
                self.change(|tables| {
                    Shelf::Waiting.remove(tables, key)?;
                    Shelf::Body.remove(tables, key)
                })?;
                transcript::discard(&self.options, &entry);
                Ok(())
            }
            (Err(error), Some(&seconds)) => self.change(|tables| {
                let (due, error) = (self.after(Duration::from_secs(seconds)), Some(error.clone()));
                match Shelf::Waiting.get::<Entry>(tables, key)? {
                    Some(own) if own == entry => {
                        Shelf::Waiting.put(tables, key, &Entry { due, error, ..own })
                    }
                    _ => Ok(()),
                }
            }),
            (Err(error), None) => self.give_up(&[entry], &error),
        }
    }

    fn give_up(&self, entries: &[Entry], error: &str) -> std::result::Result<(), Fault> {
        let dropped = self.change(|tables| {
            let mut loss: Loss = Shelf::Loss.get(tables, &self.lane)?.unwrap_or_default();
            for entry in entries {
                if Shelf::Waiting.remove(tables, &entry.key())? {
                    Shelf::Failed.put(tables, &entry.key(), entry)?;
                    loss = Loss { count: loss.count + 1, error: Some(error.to_owned()) };
                }
            }
            Shelf::Loss.put(tables, &self.lane, &loss)?;
            let mut failed: Vec<Entry> = Shelf::Failed.list(tables, &self.lane)?;
            failed.truncate(failed.len().saturating_sub(MAX_FAILED));
            for entry in &failed {
                Shelf::Failed.remove(tables, &entry.key())?;
                Shelf::Body.remove(tables, &entry.key())?;
            }
            Ok(failed)
        })?;
        dropped.iter().for_each(|entry| transcript::discard(&self.options, entry));
        Ok(())
    }

    fn after(&self, length: Duration) -> Timestamp {
        (self.options.clock)().checked_add(length).unwrap_or(Timestamp::MAX)
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        let _turn = lock(&threads::STORES);
        self.store.close();
    }
}
