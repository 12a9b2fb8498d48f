//! The protocol of one call, for every runtime that runs the tool itself: propose it, run it if it
//! is admitted, and report how it ended.

use serde_json::{Value, json};

use crate::vocabulary::{Event, Seam, Verdict};

/// What becomes of a proposed call.
#[derive(Debug)]
#[must_use]
pub enum Admission<A = Attempt> {
    /// Run the tool now, and then report its effect.
    Go(Box<A>),
    /// This very call has finished before. Return its result, and do not run the tool.
    Replayed(Value),
    /// Do not run the tool. If [`Verdict::awaited`] gives a ticket, a person may still allow it.
    Stopped(Box<Verdict>),
}

impl Admission {
    /// What `verdict` makes of the `proposal` that it answers.
    pub fn of(proposal: Event, verdict: Verdict) -> Self {
        match verdict {
            Verdict { replayed: true, result: Some(result), .. } => Self::Replayed(result),
            verdict if verdict.passes() => Self::Go(Box::new(Attempt { event: proposal, verdict })),
            verdict => Self::Stopped(Box::new(verdict)),
        }
    }
}

/// A call that was let through. If its effect is never reported, its outcome stays unknown.
#[derive(Debug, Clone)]
pub struct Attempt {
    /// What was proposed.
    pub event: Event,
    /// The verdict that let it through.
    pub verdict: Verdict,
}

/// How a call ended.
#[derive(Debug, Clone)]
pub enum Ending {
    /// With this result.
    Returned(Value),
    /// With this error. One that speaks of a timeout counts as [`Self::Unknown`].
    Failed(String),
    /// With an error in its protocol's own form, and perhaps a result beside that.
    Reported {
        /// What the agent is given.
        result: Option<Value>,
        /// What went wrong.
        error: Value,
    },
    /// It was cancelled or timed out, and may have had its effect.
    Unknown(String),
    /// It never began, so it uses up no limit and may be made again.
    NotRun(String),
}

impl Attempt {
    /// The event that reports its `ending`. Unless the verdict on that passes, the result must be withheld.
    pub fn effect(self, ending: Ending) -> Event {
        let (result, error) = match ending {
            Ending::Returned(result) => (Some(result), None),
            Ending::Failed(message) => (None, Some(message.into())),
            Ending::Reported { result, error } => (result, Some(error)),
            Ending::Unknown(message) => (None, Some(json!({"message": message, "timeout": true}))),
            Ending::NotRun(message) => (None, Some(json!({"message": message, "executed": false}))),
        };
        Event { event: Seam::AfterAction, result, error, ..self.event }
    }
}
