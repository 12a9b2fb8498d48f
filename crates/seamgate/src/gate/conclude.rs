//! From a judgement to its verdict: the transaction, and what goes before and after it.

use std::time::{Duration, Instant};

use seamgate_store::Tables;

use super::answer::Pace;
use crate::judge::{Judged, Mode, Moment};
use crate::settle::{self, Setting};
use crate::undo::{self, Keeping};
use crate::{Decision, Fault, Gate, Seam, Verdict, reactions, wording};

/// Even a verdict that is out of time waits this long to be recorded.
const RECORDING_TIME: Duration = Duration::from_millis(250);

impl Gate {
    /// `unreadable` is how the store has failed already. A check that does not use the store for
    /// its run still does for counters and keys.
    pub(super) fn conclude(
        &self,
        moment: &Moment<'_>,
        setting: &Setting<'_>,
        judged: &mut Judged<'_>,
        pace: Pace<'_>,
        unreadable: Option<Fault>,
        uses_store: bool,
    ) -> Result<Verdict, Fault> {
        let (Moment { event, mode, .. }, in_force) = (*moment, setting.in_force);
        judged.transcript = reactions::transcript::keep(&self.options, moment, judged);
        judged.keeping = Keeping::prepare(&self.options, moment, judged);
        let counts = !judged.judgement.charges.is_empty() || !judged.once.is_empty();
        let (store, keep) = (pace.store(self), mode == Mode::Enforce);
        let work = |tables: &Tables| settle::settle(tables, moment, setting, judged);
        let settled = match (unreadable, pace) {
            (Some(fault), _) => Err(fault),
            _ if !(uses_store || counts && store.exists()) => {
                Ok(moment.unsettled(&judged.judgement))
            }
            (_, Pace::Patient) => {
                store.transact(moment.deadline.max(Instant::now() + RECORDING_TIME), keep, work)
            }
            (_, Pace::AtOnce) => Ok(store.transact_at_once(keep, work)?),
            (_, Pace::Together(_)) => Ok(store.transact(moment.deadline, true, work)?),
        };
        let mut verdict = settled.unwrap_or_else(|fault| without_store(moment, judged, fault));
        if verdict.questions.is_some() {
            return Ok(verdict);
        } else if !matches!(pace, Pace::Together(_)) {
            reactions::wake(&self.options, &mut verdict.queued);
        }
        undo::conclude(&self.options, moment, judged, &verdict);
        verdict.fault = verdict.fault.or_else(|| judged.judgement.fault.clone());
        verdict.policy = Some(in_force.digest.clone());
        if !keep {
            verdict.notice = in_force.notice.clone().or_else(|| in_force.reminder.clone());
        }
        // A host with nobody to ask might take an `ask` for a yes.
        let is_unasked = event.event == Seam::BeforeAction
            && event.host.as_ref().is_some_and(|host| !host.prompts);
        if verdict.decision == Decision::Ask && is_unasked {
            verdict.decision = Decision::Deny;
        }
        Ok(verdict)
    }
}

/// The verdict when the store has failed.
pub(super) fn without_store(moment: &Moment<'_>, judged: &mut Judged<'_>, fault: Fault) -> Verdict {
    moment.add_fault(&mut judged.judgement, fault.clone());
    let mut verdict = moment.unsettled(&judged.judgement);
    // An ask needs a ticket, and a result that marks the run must not be seen unmarked.
    let is_unsafe = !judged.labels.is_empty() && moment.policy.on_error() != Decision::Allow;
    let needs_names = judged
        .judgement
        .opinions
        .iter()
        .flat_map(|own| own.rule)
        .any(|rule| !rule.approvers.is_empty());
    if verdict.passes() && is_unsafe || verdict.decision == Decision::Ask && needs_names {
        verdict = Verdict::refusing(fault.clone());
    }
    verdict.notice = verdict.notice.or_else(|| Some(wording::fault(&fault)));
    verdict
}
