//! The one path from an event to its verdict.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use seamgate_store::{Run, Tables, Topic};
use serde_json::Value;

use super::site::Site;
use super::surroundings::Surroundings;
use crate::history::Past;
use crate::judge::{Judged, Mode, Moment};
use crate::settle::{self, Setting};
use crate::shared_store::{SharedStore, would_wait};
use crate::sources::InForce;
use crate::undo::{self, Keeping};
use crate::{
    Decision, Event, Fault, FaultKind, Gate, Seam, Verdict, checks, digest, pause, reactions,
    tools, wording,
};

/// Even a verdict that is out of time waits this long to be recorded.
const RECORDING_TIME: Duration = Duration::from_millis(250);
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

/// What the events of one transaction share.
pub(super) struct Batch<'a> {
    store: &'a SharedStore,
    /// The last event's surroundings, with its `cwd`.
    last: RefCell<Option<(Option<String>, Arc<Surroundings>)>>,
    for_clients: OnceCell<Result<Arc<InForce>, Fault>>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(store: &'a SharedStore) -> Self {
        Self { store, last: RefCell::default(), for_clients: OnceCell::new() }
    }

    /// The policy's files are looked at once for all events in one place.
    fn surroundings(
        &self,
        gate: &Gate,
        event: &Event,
        run: Option<&Run>,
    ) -> Result<Arc<Surroundings>, Fault> {
        if event.client.is_some() {
            let found = || gate.in_force(gate.own_project(), Mode::Enforce);
            return Ok(gate.client_surroundings(
                event,
                run,
                self.for_clients.get_or_init(found).clone()?,
            ));
        }
        let mut last = self.last.borrow_mut();
        if let (Some((cwd, own)), Some(run)) = (&*last, run)
            && (cwd, &own.place.root, &own.project) == (&event.cwd, &run.root, &run.project)
        {
            return Ok(Arc::clone(own));
        }
        let found = gate.surroundings(event, run, Mode::Enforce)?;
        *last = Some((event.cwd.clone(), Arc::clone(&found)));
        Ok(found)
    }
}

/// What the store knew of an event's run before the transaction.
#[derive(Default)]
struct Known {
    run: Option<Run>,
    parent: Option<Run>,
    tool: Option<String>,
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
        let store = match pace {
            Pace::Together(batch) => batch.store,
            Pace::Patient | Pace::AtOnce => &self.store,
        };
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
            return Ok(finish(Verdict::refusing(fault), Judged::default()));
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

        judged.transcript = reactions::transcript::keep(&self.options, &moment, &judged);
        judged.keeping = Keeping::prepare(&self.options, &moment, &judged);
        let counts = !judged.judgement.charges.is_empty() || !judged.once.is_empty();
        let settles = uses_store || counts && store.exists();
        let mut verdict = if let Some(fault) = unreadable {
            without_store(&moment, &mut judged, fault)
        } else if settles {
            let setting = Setting { options: &self.options, in_force, project, is_portable };
            let work = |tables: &Tables| settle::settle(tables, &moment, &setting, &judged);
            match pace {
                Pace::Patient => self.settle(&moment, &setting, &mut judged),
                Pace::AtOnce => store.transact_at_once(mode == Mode::Enforce, work)?,
                Pace::Together(_) => store.transact(moment.deadline, true, work)?,
            }
        } else {
            moment.unsettled(&judged.judgement)
        };
        if !matches!(pace, Pace::Together(_)) {
            reactions::wake(&self.options, &mut verdict.queued);
        }
        undo::conclude(&self.options, &moment, &judged, &verdict);
        verdict.fault = verdict.fault.or_else(|| judged.judgement.fault.clone());
        verdict.policy = Some(in_force.digest.clone());
        if mode != Mode::Enforce {
            verdict.notice = in_force.notice.clone().or_else(|| in_force.reminder.clone());
        }
        // A host with nobody to ask might take an `ask` for a yes.
        let is_unasked = event.event == Seam::BeforeAction
            && event.host.as_ref().is_some_and(|host| !host.prompts);
        if verdict.decision == Decision::Ask && is_unasked {
            verdict.decision = Decision::Deny;
        }
        Ok(finish(verdict, judged))
    }

    /// The run of events that name none: one for each token's owner.
    fn own_run(&self, owner: Option<&str>) -> Result<String, Fault> {
        let fresh =
            digest::fresh_id("r_", 12).map_err(|error| Fault::new(FaultKind::Store, error))?;
        let run = self.own_run.get_or_init(|| fresh);
        Ok(owner.map_or_else(|| run.clone(), |owner| format!("{run}_{owner}")))
    }

    fn settle(
        &self,
        moment: &Moment<'_>,
        setting: &Setting<'_>,
        judged: &mut Judged<'_>,
    ) -> Verdict {
        let deadline = moment.deadline.max(Instant::now() + RECORDING_TIME);
        let keep = moment.mode == Mode::Enforce;
        let work = |tables: &Tables| settle::settle(tables, moment, setting, judged);
        self.store
            .transact(deadline, keep, work)
            .unwrap_or_else(|fault| without_store(moment, judged, fault))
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

fn know(tables: &Tables, event: &Event) -> seamgate_store::Result<Known> {
    let run = tables.run(&event.run)?;
    let parent = settle::parent(tables, event, run.as_ref())?;
    let call =
        event.call.as_ref().filter(|_| event.event == Seam::AfterAction && event.tool.is_none());
    let call = call.map(|id| tables.call(&event.run, id)).transpose()?.flatten();
    Ok(Known { run, parent, tool: call.map(|call| call.tool) })
}

impl Known {
    /// Fills in what `event` leaves to be understood from its run.
    fn complete(&self, event: &mut Cow<'_, Event>) {
        for run in self.run.iter().chain(&self.parent) {
            if event.actor.is_none() && run.actor.is_some() {
                event.to_mut().actor = run.actor.clone();
            }
            if event.environment.is_none() && run.environment.is_some() {
                event.to_mut().environment = run.environment.clone();
            }
        }
        if self.tool.is_some() {
            event.to_mut().tool = self.tool.clone();
        }
    }
}
