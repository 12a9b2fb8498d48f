//! The gateway's dealings with the gate: attempts, and then their effects.

use std::sync::Mutex;

use seamgate::{Code, Event, Fault, FaultKind, Gate, Seam, Verdict};
use serde_json::{Value, json};

use crate::doubts::Doubts;
use crate::upstream::Failure;
use crate::{lock, warn};

/// An action that was let through, and whose effect is still to come.
#[derive(Clone)]
pub(crate) struct Attempt {
    pub event: Event,
    /// Whether the same call has been in doubt.
    is_doubted: bool,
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
    doubts: Doubts,
    /// Effects that the client has seen and the gate has not. They go ahead of the next event, in
    /// its transaction.
    unrecorded: Mutex<Vec<Event>>,
    /// Held while those are recorded.
    recording: Mutex<()>,
}

impl Ledger {
    pub fn new(gate: Gate, doubts: Doubts) -> Self {
        Self { gate, doubts, unrecorded: Mutex::default(), recording: Mutex::default() }
    }

    /// Judges an action; the attempt is on record when this returns.
    pub fn attempt(&self, mut event: Event) -> Result<Attempt, Box<Verdict>> {
        let is_doubted = self.doubts.recall(&mut event);
        let verdict = self.handle(&event);
        self.admit(Attempt { event, is_doubted }, verdict)
    }

    /// Like [`Self::attempt`] for each in turn, with one commit for many.
    pub fn attempt_all(&self, mut events: Vec<Event>) -> Vec<Result<Attempt, Box<Verdict>>> {
        let doubted: Vec<_> = events.iter_mut().map(|event| self.doubts.recall(event)).collect();
        let judged = self.handle_all(events).into_iter().zip(doubted);
        judged
            .map(|((event, verdict), is_doubted)| {
                self.admit(Attempt { event, is_doubted }, verdict)
            })
            .collect()
    }

    /// A call that must not happen twice is in doubt from the start, since the gateway itself may
    /// be killed while it runs.
    fn admit(&self, mut attempt: Attempt, verdict: Verdict) -> Result<Attempt, Box<Verdict>> {
        if !verdict.passes() {
            if verdict.replayed {
                self.doubts.forget(&attempt.event);
            }
            return Err(verdict.into());
        }
        if verdict.is_final {
            self.doubts.remember(&attempt.event);
            attempt.doubt();
        }
        Ok(attempt)
    }

    /// Refuses and records an action that cannot be judged, whatever `on_error` says: it cannot be
    /// forwarded as it was meant.
    pub fn refuse(&self, event: &Event, cause: &str) {
        self.catch_up();
        if self.gate.handle_fault(event, Fault::new(FaultKind::Input, cause)).passes() {
            let attempt = Attempt { event: event.clone(), is_doubted: false };
            self.record(attempt, (&Failure::unsent(cause)).into());
        }
    }

    /// Gives the verdict that withholds the result, if there is one. A plain success that no rule
    /// will judge is only noted, and [`Self::catch_up`] must follow soon.
    pub fn settle(&self, attempt: Attempt, effect: Effect) -> Option<Verdict> {
        // Other gateways may share a run that was named, and must see its labels at once.
        let can_wait = attempt.event.portable && effect.error.is_none() && !attempt.is_doubted;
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
        let mut event = effect.of(attempt.event);
        let verdict = self.handle(&event);
        let never_ran = event.error.as_ref().is_some_and(|error| error["executed"] == false);
        let has_failed = event.error.take().is_some();
        (event.event, event.result) = (Seam::BeforeAction, None);
        // Only the gate knows whether this call may simply be made again.
        if has_failed && !never_ran && self.gate.check(&event).code == Code::UnknownOutcome {
            self.doubts.remember(&event);
        } else if attempt.is_doubted {
            self.doubts.forget(&event);
        }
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
    /// It is given up, though its effect may still come and end the doubt.
    pub fn doubt(&mut self) {
        self.is_doubted = true;
    }

    /// An action of which the gate knows nothing, for reporting its effect.
    pub fn unjudged(event: Event) -> Self {
        Self { event, is_doubted: false }
    }
}
