//! Whether a call repeats one that must not happen twice.

use seamgate_store::{Call, CallStatus, Result, TicketStatus, Topic};

use super::Settlement;
use super::tickets::{Concern, retire};
use crate::wording::{self, Objection};
use crate::{Code, Decision, Verdict, digest};

/// How a call relates to an earlier one.
pub(super) enum Repeat {
    None,
    Refused(Verdict, Earlier),
    /// Only a person can tell whether the earlier one happened.
    Doubtful(Concern, Earlier),
}

pub(super) struct Earlier {
    run: String,
    pub call: Call,
}

impl Settlement<'_> {
    pub(super) fn repeat(&self, same_id: Option<Call>) -> Result<Repeat> {
        let happened =
            |call: &Call| !matches!(call.status, CallStatus::Released | CallStatus::Prompted);
        let binds = |call: &Call| match call.status {
            CallStatus::Done => call.is_final || self.judged.is_final,
            // A step that is merely durable may be tried again.
            _ => self.judged.is_final || call.is_final && !self.event.durable,
        };
        let same_id = same_id.filter(|call| binds(call) && happened(call));
        let has_same_id = same_id.is_some();
        let earlier = match same_id {
            Some(call) => Some(Earlier { run: self.run.id.clone(), call }),
            None => self.key_holder()?,
        };
        let Some(mut earlier) = earlier else { return Ok(Repeat::None) };
        let (tool, call) = (self.event.tool(), &mut earlier.call);
        let what = if has_same_id { "This call" } else { "A call with the same key" };
        let objection = |decision, code, why: String| Objection {
            input: wording::subject(self.event),
            ..Objection::new(decision, code, &format!("tools.{tool}"), why)
        };
        let refusal = |why: String, next: &str| {
            objection(Decision::Deny, Code::Duplicate, why).verdict(Some(next.into()))
        };
        let doubt = match call.status {
            _ if has_same_id
                && (call.tool != tool || call.arguments != self.argument_digests()) =>
            {
                let why = "This call's id was already used for another action.".into();
                call.labels.clear();
                return Ok(Repeat::Refused(
                    refusal(why, "Give each action an id of its own."),
                    earlier,
                ));
            }
            CallStatus::Done => {
                let (next, result) = match call.is_withheld {
                    true => ("Its result was withheld; tell the user.", None),
                    false => {
                        ("Use its recorded result.", Some(call.outcome.take().unwrap_or_default()))
                    }
                };
                let verdict = refusal(format!("{what} has already run."), next);
                let verdict = Verdict { result, replayed: has_same_id, ..verdict };
                return Ok(Repeat::Refused(verdict, earlier));
            }
            CallStatus::Failed => {
                let error = call.outcome.as_ref().map(digest::scalar_text).unwrap_or_default();
                let why = format!(
                    "{what} has already run, and failed: {}. It runs again only if a person \
                     approves that.",
                    wording::plain(&error)
                );
                objection(Decision::Deny, Code::Duplicate, why)
            }
            _ => {
                let why = format!(
                    "{what} was let through at {:.0}, and nobody knows whether it happened. A \
                     person must find out: approving runs it again, and rejecting says that it \
                     did happen.",
                    call.time
                );
                objection(Decision::Ask, Code::UnknownOutcome, why)
            }
        };
        Ok(Repeat::Doubtful(Concern::at_no_prompt(doubt, &call.execution_id), earlier))
    }

    /// The call that holds one of this action's `once_per` keys.
    fn key_holder(&self) -> Result<Option<Earlier>> {
        for key in &self.judged.once {
            let holder: Option<(String, String)> = self.tables.note("", Topic::Once, key)?;
            // The id of a call that never ran may since have been given to another.
            if let Some((run, id)) = holder
                && let Some(call) = self.tables.call(&run, &id)?
                && call.status != CallStatus::Released
                && call.once.contains(key)
            {
                return Ok(Some(Earlier { run, call }));
            }
        }
        Ok(None)
    }

    /// Ties the ticket in `verdict` to the call that it asks about.
    pub(super) fn note_doubt(&mut self, mut earlier: Earlier, verdict: &Verdict) -> Result<()> {
        self.label(&earlier.call.labels);
        let doubts = &mut earlier.call.doubts;
        let Some(id) = verdict.ticket.as_ref().filter(|id| !doubts.contains(id)) else {
            return Ok(());
        };
        doubts.push(id.clone());
        self.tables.put_call(&earlier.run, &earlier.call)
    }

    /// A late report answers what was asked about the call. If it ran, an approval to run it again
    /// was given in error.
    pub(super) fn settle_doubts(&mut self, doubts: &[String], has_run: bool) -> Result<()> {
        for id in doubts {
            if let Some(mut ticket) = self.tables.ticket(id)?
                && (ticket.status == TicketStatus::Open
                    || has_run && ticket.status == TicketStatus::Approved)
            {
                retire(self.tables, &mut ticket, TicketStatus::Closed)?;
                if has_run && ticket.run == self.run.id {
                    self.forget_refusal(id)?;
                    self.run.blocked = false;
                }
            }
        }
        Ok(())
    }
}
