//! The one path from an event to its verdict.

use std::borrow::Cow;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use seamgate_store::Topic;
use serde_json::Value;

use super::batch::Batch;
use super::known::{Known, know};
use super::site::Site;
use super::surroundings::Surroundings;
use crate::history::Past;
use crate::judge::{Judged, Mode, Moment};
use crate::settle::{self, Setting};
use crate::shared_store::{SharedStore, would_wait};
use crate::{Event, Fault, FaultKind, Gate, Seam, Verdict, checks, digest, pause, tools};

/// A sandbox's supervisor answers within its own policy's timeout, which is at most this.
const SUPERVISOR_TIME: Duration = Duration::from_secs(20);

/// Whether the calling thread can wait.
#[derive(Clone, Copy)]
pub(super) enum Pace<'a> {
    Patient,
    /// Where it would have to, the answer is given up with nothing recorded.
    AtOnce,
    /// In a transaction that is open already, and that must not be held up by questions about files.
    Together(&'a Batch<'a>),
}

impl<'a> Pace<'a> {
    pub(super) fn store(self, gate: &'a Gate) -> &'a SharedStore {
        match self {
            Self::Together(batch) => batch.store,
            Self::Patient | Self::AtOnce => &gate.store,
        }
    }
}

impl Gate {
    pub(super) fn answer<T>(
        &self,
        event: &Event,
        mode: Mode,
        pace: Pace<'_>,
        fault: Option<Fault>,
        finish: impl Fn(Verdict, Judged<'_>) -> T,
    ) -> Result<T, Fault> {
        let started = Instant::now();
        let store = pace.store(self);
        let can_wait = matches!(pace, Pace::Patient) || store.is_lost();
        let told = event.testimony().and_then(|told| told.unreadable.clone());
        let fault = fault.or(told).or_else(|| event.validate().err());
        let mut event = Cow::Borrowed(event);
        let is_named = !event.run.is_empty();
        if !is_named && (mode == Mode::Enforce || event.portable) {
            let run = self.own_run(event.token_owner())?;
            event.to_mut().run = run;
        }
        let is_portable = event.host.is_some() || event.portable || !is_named;
        let is_local = self.remote.is_none();
        let uses_store =
            is_local && (mode == Mode::Enforce || !event.run.is_empty() && store.exists());
        if !can_wait && (!is_local || uses_store && !store.is_at_hand()) {
            return Err(would_wait());
        }
        // What is only read never waits long; a store that fails here fails again below.
        let known =
            uses_store.then(|| store.read(started + self.timeout(), |own| know(own, &event)));
        let (known, unreadable) = match known.transpose() {
            Ok(known) => (known.unwrap_or_default(), None),
            Err(fault) => (Known::default(), Some(fault)),
        };
        known.complete(&mut event);

        let shared = known.parent.as_ref().or(known.run.as_ref());
        let run = known.run.as_ref().or(shared);
        let surroundings = match pace {
            Pace::Together(batch) => batch.surroundings(self, &event, run)?,
            Pace::Patient | Pace::AtOnce => self.surroundings(&event, run, mode)?,
        };
        let Surroundings { place, project, in_force } = &*surroundings;
        if let Err(fault) =
            settle::claim(&event, [known.run.as_ref(), known.parent.as_ref()], project)
        {
            let refuse = |own: &_| {
                settle::refuse_trespass(own, (self.options.clock)(), &event, fault.clone())
            };
            let recorded = match mode {
                Mode::Enforce if !can_wait => return Err(would_wait()),
                Mode::Enforce => store.transact(started + self.timeout(), true, refuse).ok(),
                _ => None,
            };
            return Ok(finish(
                recorded.unwrap_or_else(|| Verdict::refusing(fault)),
                Judged::default(),
            ));
        }
        let policy = &in_force.policy;
        if !can_wait && tools::may_need_facts(policy, &event, place) {
            return Err(would_wait());
        }
        let is_supervised = self.remote.as_ref().is_some_and(|own| own.server.is_supervisor());
        let timeout = if is_supervised { SUPERVISOR_TIME } else { policy.timeout().duration() };
        self.timeout_ms
            .store((timeout + policy.check_time()).as_millis() as u64, Ordering::Relaxed);
        let deadline = started + timeout;
        let site = Site::of(&event, place, shared, !is_local, deadline);
        let mut moment =
            Moment { event: &event, place, policy, mode, deadline, machine: site.machine() };
        let topmost = event.parent.as_ref().unwrap_or(&event.run);
        let is_paused = || pause::covers(&self.options, &event);
        let mut past = Past::new(store, deadline, topmost, shared).on(self.remote.as_ref());
        past.pause = Some(&is_paused);
        let has_step =
            uses_store && event.event == Seam::StepEnd && policy.speaks_at(Seam::StepEnd);
        let step = has_step.then(|| {
            store.read(moment.deadline, |own| own.notes::<Value>(&event.run, Topic::StepAction))
        });
        let step = step.transpose().map(Option::unwrap_or_default);
        let fault = fault.or(step.as_ref().err().cloned());
        let mut judged = match fault {
            None => moment.judge(&past, &step.unwrap_or_default()),
            Some(_) => moment.unjudged(&past),
        };
        for fault in [fault.clone(), in_force.fault.clone()].into_iter().flatten() {
            moment.add_fault(&mut judged.judgement, fault);
        }
        let holder = shared.map_or(topmost, |run| &run.id);
        if let Some(inquiry) = site.inquiry(&moment, &judged, uses_store.then_some(store), holder) {
            return Ok(finish(inquiry, Judged::default()));
        }
        if !can_wait && !checks::due(&moment, &judged).is_empty() {
            return Err(would_wait());
        }
        moment.deadline += checks::consult(&moment, &mut judged);
        if let Some(remote) = &self.remote {
            let verdict =
                site.refer(remote, &moment, &surroundings, &mut judged, is_portable, fault);
            return Ok(finish(verdict, judged));
        }

        let setting = Setting { options: &self.options, in_force, project, is_portable };
        let verdict =
            self.conclude(&moment, &setting, &mut judged, pace, unreadable, uses_store)?;
        Ok(finish(verdict, judged))
    }

    /// The run of events that name none: one for each token's owner.
    pub(crate) fn own_run(&self, owner: Option<&str>) -> Result<String, Fault> {
        let fresh =
            || digest::fresh_id("r_", 12).map_err(|error| Fault::new(FaultKind::Store, error));
        let run = match self.own_run.get() {
            Some(run) => run,
            None => fresh().map(|id| self.own_run.get_or_init(|| id))?,
        };
        Ok(owner.map_or_else(|| run.clone(), |owner| format!("{run}_{owner}")))
    }
}
