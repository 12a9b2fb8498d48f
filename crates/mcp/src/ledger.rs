//! The gateway's dealings with the gate: attempts, and then their effects.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use seamgate::{Event, Fault, FaultKind, Gate, Seam, Verdict};
use serde_json::{Value, json};

use crate::upstream::Failure;
use crate::{lock, warn};

/// An action that was let through, and whose effect is still to come.
#[derive(Clone)]
pub(crate) struct Attempt {
    pub event: Event,
    /// Whether a repeat of it would be held up until its effect is on record.
    is_awaited: bool,
}

/// How an action ended.
#[derive(Clone, Default)]
pub(crate) struct Effect {
    pub result: Option<Value>,
    pub error: Option<Value>,
}

impl Effect {
    /// From a value with `result` or `error`, such as a response, out of which they are taken.
    pub fn taken_from(holder: &mut Value) -> Self {
        let [result, error] = ["result", "error"].map(|key| holder.get_mut(key).map(Value::take));
        let failed = result.as_ref().filter(|result| result["isError"] == true);
        let said =
            failed.map(|result| result["content"][0]["text"].as_str().unwrap_or("isError").into());
        Self { error: error.or(said), result }
    }

    fn of(self, attempt: Event) -> Event {
        Event { event: Seam::AfterAction, result: self.result, error: self.error, ..attempt }
    }

    pub fn failed(cause: &str) -> Self {
        Self { result: None, error: Some(json!({"message": cause, "timeout": false})) }
    }
}

impl From<&Failure> for Effect {
    fn from(failure: &Failure) -> Self {
        let error = match failure.was_sent {
            true => json!({"message": failure.cause, "timeout": true}),
            false => json!({"message": failure.cause, "executed": false}),
        };
        Self { result: None, error: Some(error) }
    }
}

pub(crate) struct Ledger {
    pub gate: Gate,
    /// Effects that the client has seen and the gate has not. They go ahead of the next event, in
    /// its transaction.
    unrecorded: Mutex<Vec<Event>>,
    /// Held while those are recorded.
    recording: Mutex<()>,
}

impl Ledger {
    pub fn new(gate: Gate) -> Self {
        Self { gate, unrecorded: Mutex::default(), recording: Mutex::default() }
    }

    /// The first release kept the ids of calls of unknown outcome in `folder`, one file for each.
    pub fn take_over_doubts(&self, folder: &Path) {
        for file in fs::read_dir(folder).into_iter().flatten().flatten().map(|own| own.path()) {
            let ids = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let Some((run, call)) = ids else { continue };
            let attempt = Event { run, call, has_no_own_ids: true, ..Event::default() };
            let effect = Effect::from(&Failure::unknown("its gateway ended before it did"));
            // An effect that cannot be recorded now is kept by the gate.
            let _recorded = self.handle(&effect.of(attempt));
            drop(fs::remove_file(file));
        }
        drop(fs::remove_dir(folder));
    }

    /// Judges an action; the attempt is on record when this returns.
    pub fn attempt(&self, event: Event) -> Result<Attempt, Box<Verdict>> {
        let verdict = self.handle(&event);
        Attempt::of((event, verdict))
    }

    /// Like [`Self::attempt`] for each in turn, with one commit for many.
    pub fn attempt_all(&self, events: Vec<Event>) -> Vec<Result<Attempt, Box<Verdict>>> {
        self.handle_all(events).into_iter().map(Attempt::of).collect()
    }

    /// Refuses and records an action that cannot be judged, whatever `on_error` says: it cannot be
    /// forwarded as it was meant.
    pub fn refuse(&self, event: &Event, cause: &str) {
        self.catch_up();
        if self.gate.handle_fault(event, Fault::new(FaultKind::Input, cause)).passes() {
            self.record(Attempt::unjudged(event.clone()), (&Failure::unsent(cause)).into());
        }
    }

    /// Gives the verdict that withholds the result, if there is one. A plain success that no rule
    /// will judge is only noted, and [`Self::catch_up`] must follow soon.
    pub fn settle(&self, attempt: Attempt, effect: Effect) -> Option<Verdict> {
        // Other gateways may share a run that was named, and must see its labels at once.
        let can_wait = attempt.event.portable && effect.error.is_none() && !attempt.is_awaited;
        if !can_wait || self.gate.judges_results() {
            return self.record(attempt, effect);
        }
        lock(&self.unrecorded).push(effect.of(attempt.event));
        None
    }

    pub fn is_behind(&self) -> bool {
        !lock(&self.unrecorded).is_empty()
    }

    pub fn catch_up(&self) {
        self.handle_all(Vec::new());
    }

    /// Gives the verdict that withholds the result, if there is one.
    pub fn record(&self, attempt: Attempt, effect: Effect) -> Option<Verdict> {
        let verdict = self.handle(&effect.of(attempt.event));
        (!verdict.passes()).then_some(verdict)
    }

    pub fn handle(&self, event: &Event) -> Verdict {
        self.catch_up();
        without_notice(self.gate.handle(event))
    }

    /// Gives each of `events` back with its verdict. The unrecorded effects go first.
    fn handle_all(&self, events: Vec<Event>) -> Vec<(Event, Verdict)> {
        let recording = lock(&self.recording);
        let mut all = std::mem::take(&mut *lock(&self.unrecorded));
        let effects = all.len();
        let _recording = (effects > 0).then_some(recording);
        all.extend(events);
        let verdicts = self.gate.handle_all(&all).into_iter().map(without_notice);
        // Not `skip`, which would pass over the effects' notices.
        let mut judged: Vec<_> = all.into_iter().zip(verdicts).collect();
        judged.drain(..effects);
        judged
    }
}

/// What a verdict has to tell the person does not go to the agent.
fn without_notice(mut verdict: Verdict) -> Verdict {
    verdict.notice.take().inspect(|notice| warn(notice));
    verdict
}

impl Attempt {
    fn of((event, verdict): (Event, Verdict)) -> Result<Self, Box<Verdict>> {
        match verdict.passes() {
            true => Ok(Self { event, is_awaited: verdict.is_final }),
            false => Err(verdict.into()),
        }
    }

    /// It is given up, though its effect may still come and end the doubt.
    pub fn doubt(&mut self) {
        self.is_awaited = true;
    }

    /// An action of which the gate knows nothing, for reporting its effect.
    pub fn unjudged(event: Event) -> Self {
        Self { event, is_awaited: false }
    }
}
