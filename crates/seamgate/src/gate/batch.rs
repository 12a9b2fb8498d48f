//! Many events in one transaction, so that they share the cost of its commit.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use seamgate_store::Run;

use super::answer::Pace;
use super::caught;
use super::surroundings::Surroundings;
use crate::judge::Mode;
use crate::shared_store::SharedStore;
use crate::sources::InForce;
use crate::{Event, Fault, Gate, Verdict};

/// How long events wait together for another writer, before each waits by itself.
const BATCH_WAIT: Duration = Duration::from_millis(20);
/// How long a batch goes on taking events. Other writers wait meanwhile.
const BATCH_TIME: Duration = Duration::from_millis(1);
/// For how many events the store reads ahead. No more are likely to fit into that time.
const BATCH_FORESIGHT: usize = 64;

/// What the events of one transaction share.
pub(super) struct Batch<'a> {
    pub store: &'a SharedStore,
    /// The last event's surroundings, with its `cwd`.
    last: RefCell<Option<(Option<String>, Arc<Surroundings>)>>,
    for_clients: OnceCell<Result<Arc<InForce>, Fault>>,
}

impl<'a> Batch<'a> {
    fn new(store: &'a SharedStore) -> Self {
        Self { store, last: RefCell::default(), for_clients: OnceCell::new() }
    }

    /// `None` if the event would have to wait.
    fn answer(&self, gate: &Gate, event: &Event) -> Option<Verdict> {
        caught(|| gate.answer(event, Mode::Enforce, Pace::Together(self), None, |own, _| own)).ok()
    }

    /// The policy's files are looked at once for all events in one place.
    pub(super) fn surroundings(
        &self,
        gate: &Gate,
        event: &Event,
        run: Option<&Run>,
    ) -> Result<Arc<Surroundings>, Fault> {
        if event.client.is_some() {
            let found = || gate.in_force(gate.own_project(), Mode::Enforce);
            return Ok(gate.client_surroundings(
                event,
                run,
                self.for_clients.get_or_init(found).clone()?,
            ));
        }
        let mut last = self.last.borrow_mut();
        if let (Some((cwd, own)), Some(run)) = (&*last, run)
            && (cwd, &own.place.root, &own.project) == (&event.cwd, &run.root, &run.project)
        {
            return Ok(Arc::clone(own));
        }
        let found = gate.surroundings(event, run, Mode::Enforce)?;
        *last = Some((event.cwd.clone(), Arc::clone(&found)));
        Ok(found)
    }
}

impl Gate {
    /// Like [`Self::handle`] for each event in turn, but in as few transactions as can be. Each is
    /// judged with those before it in force, and all are committed when this returns.
    pub fn handle_all(&self, events: &[Event]) -> Vec<Verdict> {
        if !events.is_empty() {
            self.catch_up();
        }
        let mut verdicts = Vec::with_capacity(events.len());
        while let rest @ [first, ..] = &events[verdicts.len()..] {
            match self.handle_together(rest) {
                Some(leading) if leading.is_empty() => verdicts.push(self.handle(first)),
                Some(leading) => {
                    verdicts.extend(leading.into_iter().zip(rest).map(|(mut verdict, event)| {
                        self.follow_up(event, &mut verdict);
                        verdict
                    }))
                }
                None => verdicts.extend(rest.iter().map(|event| self.handle(event))),
            }
        }
        self.wake_couriers(&mut verdicts);
        verdicts
    }

    /// Commits the leading events that need no facts about files, or gives `None` if the store fails.
    fn handle_together(&self, events: &[Event]) -> Option<Vec<Verdict>> {
        self.store.batch(Instant::now() + BATCH_WAIT, |store| {
            self.foresee(store, &events[..events.len().min(BATCH_FORESIGHT)]);
            let (batch, until) = (Batch::new(store), Instant::now() + BATCH_TIME);
            let in_time = events.iter().take_while(|_| store.is_lost() || Instant::now() < until);
            in_time.map_while(|event| batch.answer(self, event)).collect()
        })
    }

    /// Commits in one transaction the events that need not wait. Each of the others gets `None`,
    /// with nothing done, and must go to [`Self::handle`].
    pub fn handle_quick(&self, events: &[Event]) -> Vec<Option<Verdict>> {
        let verdicts = self.store.batch(Instant::now() + BATCH_WAIT, |store| {
            self.foresee(store, events);
            let batch = Batch::new(store);
            events.iter().map(|event| batch.answer(self, event)).collect()
        });
        let mut verdicts = verdicts.unwrap_or_else(|| vec![None; events.len()]);
        for (verdict, event) in verdicts.iter_mut().zip(events) {
            verdict.iter_mut().for_each(|verdict| self.follow_up(event, verdict));
        }
        self.wake_couriers(verdicts.iter_mut().flatten());
        verdicts
    }

    /// For verdicts that were committed together.
    fn wake_couriers<'a>(&self, verdicts: impl IntoIterator<Item = &'a mut Verdict>) {
        let lanes = verdicts.into_iter().flat_map(|verdict| std::mem::take(&mut verdict.queued));
        crate::reactions::wake(&self.options, &mut lanes.collect());
    }

    /// A failure here is the batch's, and shows when that ends.
    fn foresee(&self, batch: &SharedStore, events: &[Event]) {
        let _ =
            batch.read(Instant::now() + self.timeout(), |own| crate::settle::foresee(own, events));
    }
}
