//! The one path from an event to its verdict.

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use seamgate_effects::{Place, path};
use seamgate_policy::Action;
use seamgate_store::{Run, Tables, Ticket, TicketStatus, Topic};
use seamgate_world::{NoOwnWork, Project, World};
use serde_json::Value;

use crate::history::Past;
use crate::judge::{Judged, Mode, Moment};
use crate::settle::{self, Setting};
use crate::shared_store::{SharedStore, lock, would_wait};
use crate::sources::{InForce, Purpose};
use crate::{
    Decision, Event, Explanation, Fault, FaultKind, Match, Options, Seam, Verdict, digest,
    operator, tools, wording,
};

/// How long a verdict may take until a policy says otherwise.
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);
/// Even a verdict that is out of time waits this long to be recorded.
const RECORDING_TIME: Duration = Duration::from_millis(250);
/// How long `check` goes without looking whether the policy's files have changed.
const CHECK_FRESHNESS: Duration = Duration::from_millis(100);
/// How often `wait` looks at its ticket.
const WAIT_INTERVAL: Duration = Duration::from_millis(50);
/// How many projects' policies a gate keeps in memory.
const MAX_PROJECTS: usize = 64;

/// Judges events and records them. It can be shared between threads, and cannot approve.
pub struct Gate {
    pub(crate) options: Options,
    pub(crate) store: SharedStore,
    /// By project root.
    policies: Mutex<BTreeMap<String, Arc<InForce>>>,
    last_checked: Mutex<Option<Checked>>,
    /// The run of events that name none.
    own_run: OnceLock<String>,
    /// The home folder, with links resolved.
    home: OnceLock<String>,
    timeout_ms: AtomicU64,
}

/// Where an event happens, and the policy there.
struct Surroundings {
    place: Place,
    project: String,
    in_force: Arc<InForce>,
}

/// The surroundings that `check` last used.
struct Checked {
    cwd: Option<String>,
    at: Instant,
    surroundings: Arc<Surroundings>,
}

/// Whether the calling thread can wait.
#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Patient,
    /// Where it would have to, the answer is given up with nothing recorded.
    AtOnce,
}

/// What the store knew of an event's run before the transaction.
#[derive(Default)]
struct Known {
    run: Option<Run>,
    parent: Option<Run>,
    tool: Option<String>,
}

impl Gate {
    /// A gate that reads its policy and opens its store when the first event comes.
    pub fn new(options: Options) -> Self {
        Self {
            store: SharedStore::new(&options.state),
            options,
            policies: Mutex::default(),
            last_checked: Mutex::default(),
            own_run: OnceLock::new(),
            home: OnceLock::new(),
            timeout_ms: AtomicU64::new(FIRST_TIMEOUT.as_millis() as u64),
        }
    }

    /// A gate on the trusted policy in `file`, which must load, with the usual store.
    pub fn with_policy(file: impl Into<PathBuf>) -> Result<Self, Fault> {
        let gate = Self::new(Options { policy: Some(file.into()), ..Options::from_environment() });
        let fault = gate.surroundings(&Event::default(), None, Mode::Check)?.in_force.fault.clone();
        fault.map_or(Ok(gate), Err)
    }

    /// Judges `event`, and commits its record before answering. Whatever goes wrong is a verdict.
    pub fn handle(&self, event: &Event) -> Verdict {
        self.guarded(event, Mode::Enforce, None, |verdict, _| verdict)
    }

    /// Answers and records input that could not be read as an event; `event` is what is known of it.
    pub fn handle_fault(&self, event: &Event, fault: Fault) -> Verdict {
        self.guarded(event, Mode::Enforce, Some(fault), |verdict, _| verdict)
    }

    /// The verdict that `event` would get. Nothing is recorded, charged or opened.
    pub fn check(&self, event: &Event) -> Verdict {
        self.guarded(event, Mode::Check, None, |verdict, _| verdict)
    }

    /// Like [`Self::handle`], for a thread that runs an event loop. If that would wait for another
    /// writer, a flush to disk or facts about files, nothing is done, and the event must go to
    /// `handle` on another thread. It still takes turns with other threads that use this gate.
    pub fn handle_at_once(&self, event: &Event) -> Option<Verdict> {
        caught(|| self.answer(event, Mode::Enforce, Pace::AtOnce, None, |verdict, _| verdict)).ok()
    }

    /// To [`Self::check`] what [`Self::handle_at_once`] is to `handle`.
    pub fn check_at_once(&self, event: &Event) -> Option<Verdict> {
        caught(|| self.answer(event, Mode::Check, Pace::AtOnce, None, |verdict, _| verdict)).ok()
    }

    /// Like [`Self::check`], with the reasons, and with `defer` where nothing speaks.
    pub fn explain(&self, event: &Event) -> Explanation {
        self.guarded(event, Mode::Explain, None, |verdict, judged| Explanation {
            verdict,
            matches: Match::all(&judged.judgement, event, |_| true),
            effects: judged.effects,
        })
    }

    /// Whether every call of the event's tool would be refused, so that it need not be offered.
    pub fn always_denies(&self, event: &Event) -> Result<bool, Fault> {
        let Surroundings { place, in_force, .. } = &*self.surroundings(event, None, Mode::Check)?;
        let action = Action {
            declared: event.contract.as_deref(),
            actor: event.actor.as_deref(),
            ..Action::new(event.tool(), event.arguments(), place)
        };
        let world = World::new(place, Instant::now() + self.timeout(), &NoOwnWork);
        in_force.policy.always_denies(&action, &world)
    }

    /// Whether a result may be withheld, so that it must wait for its `after_action` verdict.
    pub fn judges_results(&self) -> bool {
        let surroundings = self.surroundings(&Event::default(), None, Mode::Check);
        surroundings.map_or(true, |own| own.in_force.policy.speaks_at(Seam::AfterAction))
    }

    /// The ticket with this id, as it stands.
    pub fn ticket(&self, id: &str) -> Result<Option<Ticket>, Fault> {
        let mut ticket =
            self.store.read(Instant::now() + self.timeout(), |tables| tables.ticket(id))?;
        ticket.iter_mut().for_each(|ticket| operator::age(ticket, (self.options.clock)()));
        Ok(ticket)
    }

    /// The ticket once it is no longer open, or as it stands after `timeout`.
    pub fn wait(&self, id: &str, timeout: Duration) -> Result<Option<Ticket>, Fault> {
        let started = Instant::now();
        loop {
            let ticket = self.ticket(id)?;
            let left = timeout.saturating_sub(started.elapsed());
            if left.is_zero() || ticket.as_ref().is_none_or(|own| own.status != TicketStatus::Open)
            {
                return Ok(ticket);
            }
            std::thread::sleep(left.min(WAIT_INTERVAL));
        }
    }

    /// Closes the store until it is next needed. An open one must not cross a `fork`.
    pub fn close(&self) {
        self.store.close();
    }

    /// How long a verdict may take, under the policy that was last used.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.load(Ordering::Relaxed))
    }

    fn guarded<T>(
        &self,
        event: &Event,
        mode: Mode,
        fault: Option<Fault>,
        finish: impl Fn(Verdict, Judged<'_>) -> T,
    ) -> T {
        let attempt = |fault| caught(|| self.answer(event, mode, Pace::Patient, fault, &finish));
        // A second attempt lets `on_error` speak for a panic, and records it.
        attempt(fault).or_else(|fault| attempt(Some(fault))).unwrap_or_else(|fault| {
            let verdict = Verdict::refusing(fault);
            let fails_open = event.event != Seam::BeforeAction;
            let decision = if fails_open { Decision::Defer } else { verdict.decision };
            let notice = verdict.reason.clone().filter(|_| fails_open);
            finish(Verdict { decision, notice, ..verdict }, Judged::default())
        })
    }

    fn answer<T>(
        &self,
        event: &Event,
        mode: Mode,
        pace: Pace,
        fault: Option<Fault>,
        finish: impl Fn(Verdict, Judged<'_>) -> T,
    ) -> Result<T, Fault> {
        let started = Instant::now();
        let fault = fault.or_else(|| event.validate().err());
        let mut event = Cow::Borrowed(event);
        let is_named = !event.run.is_empty();
        if !is_named && (mode == Mode::Enforce || event.portable) {
            let fresh =
                digest::fresh_id("r_", 12).map_err(|error| Fault::new(FaultKind::Store, error))?;
            event.to_mut().run = self.own_run.get_or_init(|| fresh).clone();
        }
        let uses_store = mode == Mode::Enforce || !event.run.is_empty() && self.store.exists();
        if pace == Pace::AtOnce && uses_store && !self.store.is_open() {
            return Err(would_wait());
        }
        // What is only read never waits long; a store that fails here fails again below.
        let known =
            uses_store.then(|| self.store.read(started + self.timeout(), |own| know(own, &event)));
        let (known, unreadable) = match known.transpose() {
            Ok(known) => (known.unwrap_or_default(), None),
            Err(fault) => (Known::default(), Some(fault)),
        };
        known.complete(&mut event);

        let shared = known.parent.as_ref().or(known.run.as_ref());
        let surroundings = self.surroundings(&event, known.run.as_ref().or(shared), mode)?;
        let Surroundings { place, project, in_force } = &*surroundings;
        let policy = &in_force.policy;
        if pace == Pace::AtOnce && tools::may_need_facts(policy, &event, place) {
            return Err(would_wait());
        }
        let timeout = policy.timeout().duration();
        self.timeout_ms.store(timeout.as_millis() as u64, Ordering::Relaxed);
        let moment = Moment { event: &event, place, policy, mode, deadline: started + timeout };
        let topmost = event.parent.as_ref().unwrap_or(&event.run);
        let past = Past::new(&self.store, moment.deadline, topmost, shared);
        let has_step =
            uses_store && event.event == Seam::StepEnd && policy.speaks_at(Seam::StepEnd);
        let step = has_step.then(|| {
            self.store
                .read(moment.deadline, |own| own.notes::<Value>(&event.run, Topic::StepAction))
        });
        let step = step.transpose().map(Option::unwrap_or_default);
        let fault = fault.or(step.as_ref().err().cloned());
        let mut judged = match fault {
            None => moment.judge(&past, &step.unwrap_or_default()),
            Some(_) => moment.unjudged(&past),
        };
        for fault in [fault, in_force.fault.clone()].into_iter().flatten() {
            policy.add_fault(&mut judged.judgement, event.called(), fault);
        }

        let counts = !judged.judgement.charges.is_empty() || !judged.once.is_empty();
        let settles = uses_store || counts && self.store.exists();
        let mut verdict = if let Some(fault) = unreadable {
            without_store(&moment, &mut judged, fault)
        } else if settles {
            let is_portable = event.host.is_some() || event.portable || !is_named;
            let setting = Setting { options: &self.options, in_force, project, is_portable };
            match pace {
                Pace::Patient => self.settle(&moment, &setting, &mut judged),
                Pace::AtOnce => self.store.transact_at_once(mode == Mode::Enforce, |tables| {
                    settle::settle(tables, &moment, &setting, &judged)
                })?,
            }
        } else {
            moment.unsettled(&judged.judgement)
        };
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

    fn surroundings(
        &self,
        event: &Event,
        run: Option<&Run>,
        mode: Mode,
    ) -> Result<Arc<Surroundings>, Fault> {
        let is_quick = mode == Mode::Check && run.is_none() && event.host.is_none();
        if is_quick
            && let Some(Checked { cwd, at, surroundings }) = &*lock(&self.last_checked)
            && *cwd == event.cwd
            && at.elapsed() < CHECK_FRESHNESS
        {
            return Ok(Arc::clone(surroundings));
        }
        let mut cwd = self.options.absolute(event.cwd.as_deref().unwrap_or("."));
        let started_in = event.host.as_ref().and_then(|host| host.project.as_deref());
        let project = match run {
            Some(run) => Project { root: run.root.clone(), identity: run.project.clone() },
            None => self.options.project(started_in.unwrap_or(&cwd)),
        };
        let in_force = self.in_force(&project, mode)?;
        if path::within(&project.root, &cwd).is_none() {
            cwd = self.options.real(&cwd);
        }
        let home = self.home.get_or_init(|| self.options.real(&self.options.home)).clone();
        let place = Place { cwd, root: project.root, home };
        let surroundings = Arc::new(Surroundings { place, project: project.identity, in_force });
        if is_quick {
            *lock(&self.last_checked) = Some(Checked {
                cwd: event.cwd.clone(),
                at: Instant::now(),
                surroundings: Arc::clone(&surroundings),
            });
        }
        Ok(surroundings)
    }

    fn in_force(&self, project: &Project, mode: Mode) -> Result<Arc<InForce>, Fault> {
        let purpose = if mode == Mode::Enforce { Purpose::Enforce } else { Purpose::Preview };
        let key = format!("{purpose:?} {}", project.root);
        let kept = lock(&self.policies).get(&key).cloned();
        if let Some(kept) = kept.filter(|kept| kept.fault.is_none() && kept.is_current()) {
            return Ok(kept);
        }
        let found = Arc::new(InForce::find(&self.options, project, purpose)?);
        let mut policies = lock(&self.policies);
        if policies.len() == MAX_PROJECTS {
            policies.pop_first();
        }
        policies.insert(key, Arc::clone(&found));
        Ok(found)
    }
}

/// The verdict when the store has failed.
fn without_store(moment: &Moment<'_>, judged: &mut Judged<'_>, fault: Fault) -> Verdict {
    moment.policy.add_fault(&mut judged.judgement, moment.event.called(), fault.clone());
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

fn caught<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panic_fault(&*panic)))
}

/// The fault for a caught panic.
pub fn panic_fault(panic: &(dyn Any + Send)) -> Fault {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    Fault::new(FaultKind::Panic, format!("it panicked: {}", text.unwrap_or("no message")))
}
