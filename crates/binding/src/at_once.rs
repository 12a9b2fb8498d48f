//! The same steps for a thread that runs an event loop. Where one would wait it does nothing, and
//! the patient form must be called on another thread.

use seamgate::{Event, Verdict};
use serde_json::Value;

use crate::{Admission, Gate, OpenCall, Outcome, Proposal, Run};

/// A call's effect, which has yet to go to [`Gate::record`].
#[derive(Debug)]
pub struct Unrecorded(Box<Event>);

impl Gate {
    /// [`Self::check`], unless that would wait.
    pub fn check_at_once(&self, run: &Run, proposal: Proposal) -> Option<Verdict> {
        let mut event = self.in_run(run, Self::action_of(proposal));
        // As in `check`, the working folder matters only to files and to a run.
        if !event.run.is_empty() {
            self.locate(&mut event);
        }
        self.core.check_at_once(&event)
    }

    /// [`Self::before`], unless that would wait.
    pub fn before_at_once(&self, run: &Run, proposal: Proposal) -> Option<Admission> {
        let (event, place) = self.attempt(run, proposal);
        Some(crate::call::admission(self.core.handle_at_once(&event)?, event, place))
    }

    /// The first half of [`Self::after`], which never waits.
    pub fn end(call: OpenCall, outcome: Outcome, cost: Option<Value>) -> Unrecorded {
        Unrecorded(Box::new(call.effect(outcome, cost)))
    }

    /// The second half of [`Self::after`].
    pub fn record(&self, effect: &Unrecorded) -> Verdict {
        self.core.handle(&effect.0)
    }

    /// [`Self::record`], unless that would wait.
    pub fn record_at_once(&self, effect: &Unrecorded) -> Option<Verdict> {
        self.core.handle_at_once(&effect.0)
    }
}
