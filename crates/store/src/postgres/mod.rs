//! PostgreSQL, where many transactions go on at once.
//!
//! Runs and counters are locked before they are read. Tickets and unscoped notes, which many runs
//! read, are locked only to be written, and are then compared with what was read. Locks and writes
//! wait in a queue, and go out with the next statement whose answer is needed.

mod address;
mod locks;
mod schema;
mod seal;
mod session;
mod tls;
mod values;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::address::Address;
use self::locks::Held;
use self::seal::Sealer;
use self::session::{Answer, Session, Step};
use self::values::Value;
use crate::database::{Database, Lock, Param, Patience, Visitor};
use crate::{Error, Result};

/// A transaction that is out of time still gets this long to be taken back.
const ROLLBACK_TIME: Duration = Duration::from_millis(100);

/// What a process's connections to one database share.
pub(crate) struct Server {
    pub address: Address,
    sealer: Sealer,
}

impl Server {
    pub fn new(url: &str) -> std::result::Result<Self, String> {
        Ok(Self { address: Address::parse(url)?, sealer: Sealer::default() })
    }
}

/// A connection, made when it is first needed and again after it has broken.
pub(crate) struct Postgres {
    server: Arc<Server>,
    patience: Cell<Patience>,
    session: RefCell<Option<Session>>,
    transaction: RefCell<Option<Transaction>>,
    /// After a conflict, the locks that the next attempt begins with.
    contested: Cell<BTreeSet<i64>>,
}

#[derive(Default)]
struct Transaction {
    queue: Vec<Step>,
    /// Whether the server has heard of it.
    has_begun: bool,
    has_records: bool,
    /// Once anything has failed, the server would answer a commit by rolling back without an error.
    failure: Option<Failure>,
    held: Held,
    /// By lock: how a row was first seen, and the rows that were found to be so still.
    seen: HashMap<i64, Option<Vec<u8>>>,
    claimed: HashSet<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Failure {
    Conflict,
    Other,
}

impl Postgres {
    pub fn new(server: &Arc<Server>) -> Self {
        Self {
            server: Arc::clone(server),
            patience: Cell::new(Patience::Each(Duration::ZERO)),
            session: RefCell::default(),
            transaction: RefCell::default(),
            contested: Cell::default(),
        }
    }

    /// `None` outside a transaction.
    fn inside<T>(&self, work: impl FnOnce(&mut Transaction) -> T) -> Option<T> {
        self.transaction.borrow_mut().as_mut().map(work)
    }

    fn take_locks(&self, keys: impl IntoIterator<Item = i64>) {
        self.inside(|own| own.queue.extend(own.held.take(keys)));
    }

    /// Outside a transaction, it is sent at once.
    fn send_later(&self, step: Step) -> Result<()> {
        if self.transaction.borrow().is_none() {
            return self.send(Some(step)).map(drop);
        }
        self.await_tried_locks()?;
        self.inside(|own| own.queue.push(step));
        Ok(())
    }

    /// A write without its lock could wait for a row, out of order.
    fn await_tried_locks(&self) -> Result<()> {
        let has_tried = self.inside(|own| own.queue.iter().any(|step| step.sql == locks::TRY));
        if has_tried == Some(true) { self.send(None).map(drop) } else { Ok(()) }
    }

    /// Sends the queue and then `last`, and gives the last answer.
    fn send(&self, last: Option<Step>) -> Result<Answer> {
        if last.as_ref().is_some_and(|step| !step.only_reads()) {
            self.await_tried_locks()?;
        }
        let taken = self.inside(|own| {
            (
                own.failure,
                std::mem::take(&mut own.queue),
                !std::mem::replace(&mut own.has_begun, true),
            )
        });
        let (mut steps, can_repeat) = match taken {
            Some((Some(Failure::Conflict), ..)) => return Err(Error::Conflict),
            Some((Some(Failure::Other), ..)) => {
                return Err(Error::Server("an earlier statement has failed".into()));
            }
            Some((None, queue, is_first)) => (queue, is_first),
            None => (Vec::new(), last.as_ref().is_some_and(Step::only_reads)),
        };
        steps.extend(last);
        let outcome = self.exchange(&steps, can_repeat).and_then(|mut answers| {
            let is_refused = |(step, answer): (&Step, &Answer)| {
                step.sql == locks::TRY && !answer.rows.is_empty()
            };
            if steps.iter().zip(&answers).any(is_refused) {
                return Err(Error::Conflict);
            }
            Ok(answers.pop().unwrap_or_default())
        });
        outcome.map_err(|error| self.failed(error))
    }

    /// A connection may have broken while it lay idle. Steps that `can_repeat` then get a new one.
    fn exchange(&self, steps: &[Step], can_repeat: bool) -> Result<Vec<Answer>> {
        let (deadline, mut slot) = (self.patience.get().deadline(), self.session.borrow_mut());
        let is_inside = self.transaction.borrow().is_some();
        if let Some(session) = slot.as_mut() {
            match session.exchange(steps, is_inside, deadline) {
                Err(Error::Unreachable(_)) if can_repeat => *slot = None,
                outcome => return outcome,
            }
        }
        let session = slot.insert(Session::open(&self.server.address, deadline)?);
        session.exchange(steps, is_inside, deadline)
    }

    /// Closing the connection is the one sure way to end what it was waiting for.
    fn failed(&self, error: Error) -> Error {
        let failure =
            if matches!(error, Error::Conflict) { Failure::Conflict } else { Failure::Other };
        if failure == Failure::Other {
            self.session.take();
        }
        self.inside(|own| own.failure = Some(failure));
        error
    }
}

fn step(sql: &str, params: &[Param<'_>]) -> Step {
    Step::new(sql, params.iter().map(Value::from))
}

impl Database for Postgres {
    fn is_embedded(&self) -> bool {
        false
    }

    fn set_patience(&self, patience: Patience) {
        self.patience.set(patience);
    }

    fn begin(&self) -> Result<()> {
        let queue = vec![step(schema::BEGIN, &[])];
        self.transaction.replace(Some(Transaction { queue, ..Transaction::default() }));
        self.take_locks(self.contested.take());
        Ok(())
    }

    fn commit(&self, _durable: bool) -> Result<()> {
        // Whatever can fail for certain does so here, before the outcome can be in doubt.
        if self.inside(|own| !own.has_begun || own.failure.is_some()) == Some(true) {
            self.send(None)?;
        }
        self.await_tried_locks()?;
        self.send(Some(step("COMMIT", &[]))).map_err(|error| match error {
            Error::Conflict | Error::Server(_) => error,
            _ => Error::Unconfirmed(error.into()),
        })?;
        if self.transaction.take().is_some_and(|own| own.has_records) {
            self.seal_soon();
        }
        Ok(())
    }

    fn roll_back(&self) {
        let Some(ended) = self.transaction.take() else { return };
        let deadline = self.patience.get().deadline().max(Instant::now() + ROLLBACK_TIME);
        let steps = [step("ROLLBACK", &[])];
        let mut session = self.session.borrow_mut();
        session.take_if(|own| ended.has_begun && own.exchange(&steps, true, deadline).is_err());
        if ended.failure == Some(Failure::Conflict) {
            self.contested.set(ended.held.0);
        }
    }

    fn query(&self, sql: &str, params: &[Param<'_>], visit: Visitor<'_>) -> Result<()> {
        let mut answer = self.send(Some(step(sql, params)))?;
        loop {
            for row in &answer.rows {
                if !visit(row)? {
                    return Ok(());
                }
            }
            let Some(rest) = answer.rest else { return Ok(()) };
            let deadline = self.patience.get().deadline();
            let more = self.session.borrow().as_ref().map(|own| own.more(rest, deadline));
            answer = more.unwrap_or(Err(Error::Late)).map_err(|error| self.failed(error))?;
        }
    }

    fn execute(&self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.send(Some(step(sql, params)))?.changed)
    }

    fn write(&self, sql: &str, params: &[Param<'_>]) -> Result<()> {
        self.send_later(step(sql, params))
    }

    fn seal_after_commit(&self) {
        self.inside(|own| own.has_records = true);
    }

    fn lock_all(&self, locks: &[Lock<'_>]) {
        self.take_locks(locks.iter().map(|lock| locks::key(*lock)));
    }

    fn saw(&self, row: Lock<'_>, body: Option<&[u8]>) {
        self.inside(|own| {
            own.seen.entry(locks::key(row)).or_insert_with(|| body.map(Vec::from));
        });
    }

    fn claim(&self, row: Lock<'_>, sql: &str, params: &[Param<'_>]) -> Result<()> {
        let key = locks::key(row);
        self.take_locks([key]);
        let seen = self.inside(|own| own.claimed.insert(key).then(|| own.seen.remove(&key))?);
        let Some(seen) = seen.flatten() else { return Ok(()) };
        let mut found = None;
        self.query(sql, params, &mut |row| {
            found = Some(row.bytes(0).to_vec());
            Ok(true)
        })?;
        if found == seen { Ok(()) } else { Err(self.failed(Error::Conflict)) }
    }

    fn seal(&self) -> Result<()> {
        if self.transaction.borrow().is_some() { Ok(()) } else { self.seal_committed() }
    }
}
