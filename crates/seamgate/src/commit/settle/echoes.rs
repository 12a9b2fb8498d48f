//! A host with two hooks wired tells both of each event. The second gets the first one's verdict,
//! and leaves no record of its own.

use seamgate_store::{Result, TicketStatus, Topic};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Settlement;
use crate::base::digest;
use crate::judge::Mode;
use crate::vocabulary::{Decision, Hook, Seam, Verdict};

/// A host's hooks for one event all run within its timeout for them.
const ECHO_MILLISECONDS: i64 = 60_000;
/// How many verdicts are kept for calls that run side by side.
const MAX_KEPT: usize = 12;

/// A verdict that a hook was given.
#[derive(Serialize, Deserialize)]
pub(super) struct Answered {
    seam: Seam,
    /// The digest of the call, whichever its seam.
    call: String,
    /// The digest of the event and the policy.
    event: String,
    /// What the policy said by itself, and a digest of why.
    said: (Decision, String),
    /// What a person could have changed since.
    standing: (bool, Option<TicketStatus>),
    at: i64,
    stamp: Option<String>,
    hooks: Vec<String>,
    verdict: Verdict,
}

impl<'a> Settlement<'a> {
    fn hook(&self) -> Option<&'a Hook> {
        let is_sound = self.situation.mode == Mode::Enforce && self.judged.is_judged;
        self.event.host().and_then(|host| host.hook.as_ref()).filter(|_| is_sound)
    }

    /// The verdicts that the run's hooks were given lately.
    pub(super) fn answered(&self) -> Result<Vec<Answered>> {
        let kept = self.hook().map(|_| self.tables.note(&self.run.id, Topic::Answered, ""));
        let mut kept: Vec<Answered> = kept.transpose()?.flatten().unwrap_or_default();
        kept.retain(|own| (self.now.as_millisecond() - own.at).abs() < ECHO_MILLISECONDS);
        Ok(kept)
    }

    /// The verdict that this very event has got already, if it has and nothing has changed since.
    pub(super) fn echo(&self, kept: &mut [Answered]) -> Result<Option<Verdict>> {
        let Some(hook) = self.hook().filter(|_| !kept.is_empty()) else { return Ok(None) };
        let (event, said) = (self.event_digest(), self.said());
        for first in kept.iter_mut().filter(|own| own.event == event) {
            let is_other_hook = !first.hooks.contains(&hook.command);
            // Without an id, two calls that a host makes in one millisecond look like one.
            let has_same_stamp = hook.stamp == first.stamp
                && (self.event.call.is_some()
                    || !self.judged.is_final && (hook.stamp.is_some() || !has_action(first.seam)));
            // What the first one was let through for may since count as the run's own work.
            let holds = said == first.said || first.verdict.passes() && said.0 < first.said.0;
            if (is_other_hook || has_same_stamp)
                && holds
                && self.standing(&first.verdict)? == first.standing
            {
                first.hooks.extend(is_other_hook.then(|| hook.command.clone()));
                let verdict = Verdict { notice: None, ..first.verdict.clone() };
                self.tables.put_note(&self.run.id, Topic::Answered, "", &kept)?;
                return Ok(Some(verdict));
            }
        }
        Ok(None)
    }

    /// Keeps `verdict` for the host's other hooks, and forgets those that this event outdates.
    pub(super) fn keep_for_echo(&self, mut kept: Vec<Answered>, verdict: &Verdict) -> Result<()> {
        let Some(hook) = self.hook() else { return Ok(()) };
        let (seam, call) = (self.event.event, self.call_digest());
        let ends_turn = self.event.ends_turn();
        kept.retain(|own| match own.seam {
            _ if ends_turn || !has_action(own.seam) => false,
            // A sub-agent's step can end between the two hooks of another's call.
            _ if seam == Seam::StepEnd => own.verdict.decision != Decision::Deny,
            _ => own.call != call || own.seam == seam && self.event.call.is_none(),
        });
        kept.drain(..kept.len().saturating_sub(MAX_KEPT - 1));
        kept.push(Answered {
            seam,
            call,
            event: self.event_digest(),
            said: self.said(),
            standing: self.standing(verdict)?,
            at: self.now.as_millisecond(),
            stamp: hook.stamp.clone(),
            hooks: vec![hook.command.clone()],
            verdict: verdict.clone(),
        });
        self.tables.put_note(&self.run.id, Topic::Answered, "", &kept)
    }

    fn call_digest(&self) -> String {
        digest::of_value(&match &self.event.call {
            Some(id) => json!(id),
            None => json!([self.event.tool, self.argument_digests()]),
        })
    }

    fn event_digest(&self) -> String {
        let event = self.event;
        let outcome = [&event.result, &event.error].map(|own| own.as_ref().map(digest::of_value));
        let call = (&event.call, &event.tool, self.argument_digests(), &event.cwd);
        let policy = &self.setting.in_force.digest;
        digest::of_value(&json!([event.event, event.turn_end, event.text, call, outcome, policy]))
    }

    fn said(&self) -> (Decision, String) {
        let objection = self.situation.objection(&self.judged.judgement);
        objection.map_or_else(Default::default, |own| {
            (own.decision, digest::of_value(&json!([own.rule, own.why, own.loss])))
        })
    }

    fn standing(&self, verdict: &Verdict) -> Result<(bool, Option<TicketStatus>)> {
        let ticket = verdict.ticket.as_ref().map(|id| self.tables.ticket(id)).transpose()?;
        let is_still = self.halt()?.is_some() || self.suspension().is_some();
        Ok((is_still, ticket.flatten().map(|own| own.status)))
    }
}

fn has_action(seam: Seam) -> bool {
    matches!(seam, Seam::BeforeAction | Seam::AfterAction)
}
