//! Gets events their verdicts: in groups where it can, and side by side where one must wait.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use seamgate::{Event, Gate, Verdict};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use crate::answer::Answer;
use crate::call::Budget;
use crate::metrics::Metrics;
use crate::problem::Kind;

/// The most events that a committer takes at once.
const MAX_GROUP: usize = 256;
/// How many events may wait for a committer.
const MAX_QUEUED: usize = 4096;
/// How many events may wait at once for outside checks, or for a store that is failing.
const SLOW_THREADS: usize = 256;
/// How long work waits for a thread.
const THREAD_WAIT: Duration = Duration::from_secs(10);
/// As deep as a program's main thread, on which a hook judges the same events.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// A bounded share of the threads that may wait.
pub(crate) struct Pool(pub Arc<Semaphore>);

impl Pool {
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Answer<T> {
        let turn = timeout(THREAD_WAIT, Arc::clone(&self.0).acquire_owned()).await;
        let turn = turn.map_err(|_| Kind::Busy.because("too much of such work is under way"))?;
        let done = tokio::task::spawn_blocking(move || (work(), turn).0).await;
        done.map_err(|error| Kind::Unavailable.because(error))
    }
}

/// The event comes back with its verdict, or without one if it must wait for something. It is
/// boxed since a queue takes all its room at the start.
type Job = Box<(Event, oneshot::Sender<(Event, Option<Verdict>)>)>;

pub(crate) struct Judges {
    pub gate: Arc<Gate>,
    pub metrics: Metrics,
    pub bodies: Budget,
    committers: Vec<SyncSender<Job>>,
    spread: RandomState,
    /// Each event in [`Self::handle`] holds a clone.
    present: Arc<()>,
    slow: Pool,
}

impl Judges {
    /// The committers' threads end when this is dropped.
    pub fn start(gate: Arc<Gate>, committers: usize) -> io::Result<Self> {
        let start = |_| {
            let (gate, (queue, jobs)) = (Arc::clone(&gate), mpsc::sync_channel(MAX_QUEUED));
            let thread = std::thread::Builder::new().name("committer".into());
            thread.stack_size(STACK_BYTES).spawn(move || commit(&gate, &jobs)).map(|_| queue)
        };
        Ok(Self {
            committers: (0..committers).map(start).collect::<io::Result<_>>()?,
            gate,
            metrics: Metrics::default(),
            bodies: Budget::default(),
            spread: RandomState::new(),
            present: Arc::default(),
            slow: Pool(Arc::new(Semaphore::new(SLOW_THREADS))),
        })
    }

    /// The verdict, once its record is committed.
    pub async fn handle(&self, event: Event) -> Answer<Verdict> {
        let _present = Arc::clone(&self.present);
        if self.is_quiet() {
            // Requests that have come already are read first.
            tokio::task::yield_now().await;
            // With nobody to share a commit with, two changes of thread would be most of the wait.
            if let Some(verdict) =
                self.is_quiet().then(|| self.gate.handle_at_once(&event)).flatten()
            {
                return Ok(verdict);
            }
        }
        // One run's events go to one committer, so that groups do not wait for each other's rows.
        let run = event.parent.as_ref().unwrap_or(&event.run);
        let committer = self.spread.hash_one(run) as usize % self.committers.len();
        let (reply, answer) = oneshot::channel();
        let queued = self.committers[committer].try_send(Box::new((event, reply)));
        queued.map_err(|_| Kind::Busy.because("too many events wait for the store"))?;
        match answer.await.map_err(|_| Kind::Unavailable.because("the gate has stopped"))? {
            (_, Some(verdict)) => Ok(verdict),
            (event, None) => self.alone(move |gate| gate.handle(&event)).await,
        }
    }

    /// Whether the caller's is the only event, and no other thread can be holding the store.
    fn is_quiet(&self) -> bool {
        Arc::strong_count(&self.present) == 2 && self.slow.0.available_permits() == SLOW_THREADS
    }

    /// Lends the gate to `work`, on a thread where it holds up no other event.
    pub async fn alone<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Gate) -> T + Send + 'static,
    ) -> Answer<T> {
        let gate = Arc::clone(&self.gate);
        self.slow.run(move || work(&gate)).await
    }
}

/// Whatever has come during one commit goes into the next.
fn commit(gate: &Gate, jobs: &Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        let group = std::iter::once(first).chain(jobs.try_iter()).take(MAX_GROUP);
        let (events, replies): (Vec<_>, Vec<_>) = group.map(|job| *job).unzip();
        let mut verdicts = Vec::with_capacity(events.len());
        while verdicts.len() < events.len() {
            let leading = gate.handle_batch(&events[verdicts.len()..]);
            verdicts.extend(leading.is_empty().then_some(None));
            verdicts.extend(leading.into_iter().map(Some));
        }
        for (reply, outcome) in replies.into_iter().zip(events.into_iter().zip(verdicts)) {
            // The client may have gone.
            let _ = reply.send(outcome);
        }
    }
}
