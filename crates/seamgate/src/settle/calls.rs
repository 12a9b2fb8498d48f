//! Calls that were let through: what they hold, and whether a new one repeats them.

use seamgate_effects::Kind;
use seamgate_store::{Call, CallStatus, Result, Topic};

use super::Settlement;
use super::before::step_key;
use super::tickets::Concern;
use crate::history::Touch;
use crate::judge::Mode;
use crate::wording::{self, Objection};
use crate::{Code, Decision, Verdict, digest};

/// The rules of this pack stop reads of credentials, whose content must stay out of the log.
const CREDENTIAL_RULES: &str = "credentials/";

/// How a call relates to an earlier one that must not happen twice.
pub(super) enum Repeat {
    None,
    Refused(Verdict),
    /// Only a person can tell whether the earlier one happened.
    Doubtful(Concern),
}

impl Settlement<'_> {
    pub(super) fn earlier_call(&self) -> Result<Option<Call>> {
        self.event.call.as_ref().map_or(Ok(None), |id| self.tables.call(&self.run.id, id))
    }

    /// The start of the ids that are made up for this tool's calls.
    pub(super) fn unnamed_prefix(&self) -> String {
        format!("\u{1}{}\u{1}", self.event.tool())
    }

    pub(super) fn argument_digests(&self) -> Vec<(String, String)> {
        let arguments = self.event.operative_arguments();
        let mut digests: Vec<_> =
            arguments.map(|(name, own)| (name.clone(), digest::of_value(own))).collect();
        digests.sort();
        digests
    }

    pub(super) fn repeat(&self, same_id: Option<Call>) -> Result<Repeat> {
        let happened =
            |call: &Call| !matches!(call.status, CallStatus::Released | CallStatus::Prompted);
        let mut earlier =
            same_id.filter(|call| (call.is_final || self.judged.is_final) && happened(call));
        let has_same_id = earlier.is_some();
        for key in self.judged.once.iter().filter(|_| !has_same_id) {
            let holder: Option<(String, String)> = self.tables.note("", Topic::Once, key)?;
            let holder = holder.map(|(run, id)| self.tables.call(&run, &id)).transpose()?.flatten();
            earlier = earlier.or(holder.filter(|call| call.status != CallStatus::Released));
        }
        let Some(earlier) = earlier else { return Ok(Repeat::None) };
        let tool = self.event.tool();
        let what = if has_same_id { "This call" } else { "A call with the same key" };
        let objection = |decision, code, why: String| Objection {
            input: wording::subject(self.event),
            ..Objection::new(decision, code, &format!("tools.{tool}"), why)
        };
        let is_same = earlier.tool == tool && earlier.arguments == self.argument_digests();
        let refusal = |why: String, next: &str| {
            objection(Decision::Deny, Code::Duplicate, why).verdict(Some(next.into()))
        };
        let doubt =
            |objection| Repeat::Doubtful(Concern::at_no_prompt(objection, &earlier.execution_id));
        Ok(match earlier.status {
            _ if has_same_id && !is_same => Repeat::Refused(refusal(
                "This call's id was already used for another action.".into(),
                "Give each action an id of its own.",
            )),
            CallStatus::Done => {
                let verdict =
                    refusal(format!("{what} has already run."), "Use its recorded result.");
                let result = (!earlier.is_withheld).then(|| earlier.outcome.unwrap_or_default());
                Repeat::Refused(Verdict { result, replayed: has_same_id, ..verdict })
            }
            CallStatus::Failed => {
                let error = earlier.outcome.as_ref().map(digest::scalar_text).unwrap_or_default();
                let why = format!(
                    "{what} has already run, and failed: {}. It runs again only if a person approves that.",
                    wording::plain(&error)
                );
                doubt(objection(Decision::Deny, Code::Duplicate, why))
            }
            _ => {
                let why = format!(
                    "{what} was let through at {:.0}, and nobody knows whether it happened. A person must find \
                     out: approving runs it again, and rejecting says that it did happen.",
                    earlier.time
                );
                doubt(objection(Decision::Ask, Code::UnknownOutcome, why))
            }
        })
    }

    /// Gives the action its execution id, and makes it hold what it will use.
    pub(super) fn let_through(&mut self, verdict: &mut Verdict) -> Result<()> {
        if self.moment.mode != Mode::Enforce {
            return Ok(());
        }
        let is_prompted = !verdict.passes();
        let unnamed = || format!("{}{}", self.unnamed_prefix(), step_key(self.run.step));
        let rules = self.judged.judgement.opinions.iter().flat_map(|opinion| opinion.rule);
        let reads = self
            .judged
            .effects
            .iter()
            .any(|effect| matches!(effect.kind, Kind::Read(_) | Kind::Run(_)));
        let call = Call {
            id: self.event.call.clone().unwrap_or_else(unnamed),
            status: if is_prompted { CallStatus::Prompted } else { CallStatus::Pending },
            execution_id: digest::fresh_id("x_", 16)?,
            tool: self.event.tool().to_owned(),
            arguments: self.argument_digests(),
            time: self.now,
            step: self.run.step,
            charges: self.amounts(),
            once: self.judged.once.clone(),
            ticket: verdict.ticket.clone().filter(|_| is_prompted),
            writes: self.judged.writes.iter().map(|(path, _)| path.clone()).collect(),
            is_final: self.judged.is_final,
            is_secret: reads && rules.into_iter().any(|rule| rule.id.starts_with(CREDENTIAL_RULES)),
            ..Call::default()
        };
        self.hold(&call)?;
        for (path, now) in &self.judged.writes {
            let touch: Option<Touch> = self.tables.note(self.shared_id(), Topic::Touched, path)?;
            // If someone else has changed the file since, the run's work starts from there.
            let before = touch
                .filter(|(_, after)| after.is_none() || after == now)
                .map_or(*now, |own| own.0);
            let touch: Touch = (before.filter(|_| now.is_some()), None);
            self.tables.put_note(self.shared_id(), Topic::Touched, path, &touch)?;
        }
        self.tables.put_call(&self.run.id, &call)?;
        verdict.execution_id = Some(call.execution_id);
        Ok(())
    }

    pub(super) fn hold(&mut self, call: &Call) -> Result<()> {
        for (counter, amount) in &call.charges {
            self.tables.charge(counter, call.time, &call.execution_id, *amount)?;
        }
        for key in &call.once {
            self.tables.put_note("", Topic::Once, key, &(&self.run.id, &call.id))?;
        }
        self.shared().used.actions += 1;
        Ok(())
    }

    /// Frees what a call that never ran was holding.
    pub(super) fn release(&mut self, mut call: Call) -> Result<()> {
        for (counter, _) in &call.charges {
            self.tables.release(counter, call.time, &call.execution_id)?;
        }
        self.stamp_writes(&call)?;
        let used = &mut self.shared().used;
        used.actions = used.actions.saturating_sub(1);
        call.status = CallStatus::Released;
        self.tables.put_call(&self.run.id, &call)
    }

    /// Notes how the call left the files that it was to write.
    pub(super) fn stamp_writes(&self, call: &Call) -> Result<()> {
        for path in &call.writes {
            let touch: Option<Touch> = self.tables.note(self.shared_id(), Topic::Touched, path)?;
            let after = seamgate_world::stat(path).filter(|_| call.status > CallStatus::Prompted);
            match touch.zip(after) {
                Some(((before, _), after)) => {
                    self.tables.put_note(
                        self.shared_id(),
                        Topic::Touched,
                        path,
                        &(before, Some(after)),
                    )?;
                }
                None => drop(self.tables.remove_note(self.shared_id(), Topic::Touched, path)?),
            }
        }
        Ok(())
    }
}
