//! Calls that were let through: what they hold, and giving it back.

use seamgate_effects::Kind;
use seamgate_store::{Call, CallStatus, Result, Topic};

use super::Settlement;
use super::before::step_key;
use crate::history::Touch;
use crate::judge::Mode;
use crate::{Event, Verdict, digest};

/// The rules of this pack stop reads of credentials, whose content must stay out of the log.
const CREDENTIAL_RULES: &str = "credentials/";

/// The start of the ids that are made up for the calls of the event's tool.
pub(super) fn unnamed_prefix(event: &Event) -> String {
    format!("\u{1}{}\u{1}", event.tool())
}

impl Settlement<'_> {
    pub(super) fn earlier_call(&self) -> Result<Option<Call>> {
        self.event.call.as_ref().map_or(Ok(None), |id| self.tables.call(&self.run.id, id))
    }

    pub(super) fn argument_digests(&self) -> Vec<(String, String)> {
        let arguments = self.event.operative_arguments();
        let mut digests: Vec<_> =
            arguments.map(|(name, own)| (name.clone(), digest::of_value(own))).collect();
        digests.sort();
        digests
    }

    /// Gives the action its execution id, and makes it hold what it will use.
    pub(super) fn let_through(&mut self, verdict: &mut Verdict) -> Result<()> {
        if self.moment.mode != Mode::Enforce {
            return Ok(());
        }
        let is_prompted = !verdict.passes();
        let unnamed = || format!("{}{}", unnamed_prefix(self.event), step_key(self.run.step));
        let rules = self.judged.judgement.opinions.iter().flat_map(|opinion| opinion.rule);
        let reads = self
            .judged
            .effects
            .iter()
            .any(|effect| matches!(effect.kind, Kind::Read(_) | Kind::Run(_)));
        let mut call = Call {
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
            is_final: self.judged.is_final || self.event.durable,
            is_secret: reads && rules.into_iter().any(|rule| rule.id.starts_with(CREDENTIAL_RULES)),
            ..Call::default()
        };
        self.prepare_undo(&mut call, verdict)?;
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
        verdict.is_final = call.is_final;
        verdict.execution_id = Some(call.execution_id);
        Ok(())
    }

    pub(super) fn hold(&mut self, call: &Call) -> Result<()> {
        for (counter, amount) in &call.charges {
            self.tables.charge(counter, call.time, &call.execution_id, *amount)?;
        }
        self.shared().used.actions += u64::from(!self.event.is_connection());
        self.take_keys(call)
    }

    pub(super) fn take_keys(&self, call: &Call) -> Result<()> {
        let holder = (&self.run.id, &call.id);
        call.once.iter().try_for_each(|key| self.tables.put_note("", Topic::Once, key, &holder))
    }

    /// Frees what a call that never ran was holding.
    pub(super) fn release(&mut self, mut call: Call) -> Result<()> {
        for (counter, _) in &call.charges {
            self.tables.release(counter, call.time, &call.execution_id)?;
        }
        self.stamp_writes(&call)?;
        let used = &mut self.shared().used;
        used.actions = used.actions.saturating_sub(u64::from(call.tool != crate::network::EGRESS));
        call.status = CallStatus::Released;
        self.complete_undo(&call)?;
        self.usage().released.push(call.execution_id.clone());
        self.tables.put_call(&self.run.id, &call)
    }

    /// Notes how the call left the files that it was to write.
    pub(super) fn stamp_writes(&self, call: &Call) -> Result<()> {
        for path in &call.writes {
            let touch: Option<Touch> = self.tables.note(self.shared_id(), Topic::Touched, path)?;
            let after = self.moment.stat(path).filter(|_| call.status > CallStatus::Prompted);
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
