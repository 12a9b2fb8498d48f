//! The gateway's dealings with the gate: attempts, and then their effects.

use std::collections::VecDeque;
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
    /// Effects that the client has seen and the gate has not. No verdict is given while one waits.
    unrecorded: Mutex<VecDeque<(Attempt, Effect)>>,
    /// Held while those are recorded.
    recording: Mutex<()>,
}

impl Ledger {
    pub fn new(gate: Gate, doubts: Doubts) -> Self {
        Self { gate, doubts, unrecorded: Mutex::default(), recording: Mutex::default() }
    }

    /// Judges an action; the attempt is on record when this returns.
    pub fn attempt(&self, mut event: Event) -> Result<Attempt, Box<Verdict>> {
        self.catch_up();
        let is_doubted = self.doubts.recall(&mut event);
        let verdict = self.handle(&event);
        if verdict.passes() { Ok(Attempt { event, is_doubted }) } else { Err(verdict.into()) }
    }

    /// Refuses and records an action that cannot be judged, whatever `on_error` says: it cannot be
    /// forwarded as it was meant.
    pub fn refuse(&self, event: &Event, cause: &str) {
        if self.gate.handle_fault(event, Fault::new(FaultKind::Input, cause)).passes() {
            let attempt = Attempt { event: event.clone(), is_doubted: false };
            self.record(attempt, (&Failure::unsent(cause)).into());
        }
    }

    /// Records an effect, and has the result `sent`, or else the verdict that withholds it.
    pub fn settle(&self, attempt: Attempt, effect: Effect, send: impl FnOnce(Option<Verdict>)) {
        if self.gate.judges_results() {
            return send(self.record(attempt, effect));
        }
        lock(&self.unrecorded).push_back((attempt, effect));
        send(None);
        self.catch_up();
    }

    pub fn catch_up(&self) {
        let _recording = lock(&self.recording);
        while let Some((attempt, effect)) = { lock(&self.unrecorded).pop_front() } {
            self.record(attempt, effect);
        }
    }

    /// Gives the verdict that withholds the result, if there is one.
    pub fn record(&self, attempt: Attempt, effect: Effect) -> Option<Verdict> {
        let Effect { result, error } = effect;
        let mut event = Event { event: Seam::AfterAction, result, error, ..attempt.event };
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

    /// What the verdict has to tell the person does not go to the agent.
    pub fn handle(&self, event: &Event) -> Verdict {
        let mut verdict = self.gate.handle(event);
        verdict.notice.take().inspect(|notice| warn(notice));
        verdict
    }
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
