//! The agent's handle: the ways to ask for a verdict, which all lead to one `answer`.

mod answer;
mod batch;
pub(crate) mod boundary;
mod claimed;
mod conclude;
mod known;
mod served;
mod site;
mod surroundings;

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use seamgate_policy::Action;
use seamgate_store::{Ticket, TicketStatus};
use seamgate_world::{NoOwnWork, Project, World};

use self::answer::Pace;
pub use self::served::PolicyStatus;
use self::served::Served;
use self::surroundings::{Checked, Surroundings};
use crate::backlog::Backlog;
use crate::judge::{Judged, Mode};
use crate::remote::Remote;
use crate::shared_store::SharedStore;
use crate::sources::InForce;
use crate::{
    Decision, Event, Explanation, Fault, FaultKind, Match, Options, Seam, Verdict, operator,
};

/// How long a verdict may take until a policy says otherwise.
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);
/// How often `wait` looks at its ticket; on a server, a tenth as often.
const WAIT_INTERVAL: Duration = Duration::from_millis(50);

/// Judges events and records them. It can be shared between threads, and cannot approve.
pub struct Gate {
    pub(crate) options: Options,
    pub(crate) store: SharedStore,
    pub(crate) remote: Option<Remote>,
    pub(crate) backlog: Arc<Backlog>,
    /// The policy, if this is a server's gate.
    served: Option<Served>,
    /// The project around the working folder, whose policy judges clients.
    own_project: OnceLock<Project>,
    /// By project root.
    policies: Mutex<BTreeMap<String, Arc<InForce>>>,
    last_checked: Mutex<Option<Checked>>,
    /// The run of events that name none.
    own_run: OnceLock<String>,
    /// The home folder, with links resolved.
    home: OnceLock<String>,
    timeout_ms: AtomicU64,
}

impl Gate {
    /// A gate that reads its policy and opens its store when the first event comes.
    pub fn new(options: Options) -> Self {
        let backlog = Arc::new(Backlog::new(&options));
        Self::with_backlog(options, backlog)
    }

    pub(crate) fn with_backlog(options: Options, backlog: Arc<Backlog>) -> Self {
        Self {
            backlog,
            store: SharedStore::new(&options),
            remote: options.server.as_ref().map(|server| Remote::for_gate(server, &options.state)),
            served: None,
            own_project: OnceLock::new(),
            options,
            policies: Mutex::default(),
            last_checked: Mutex::default(),
            own_run: OnceLock::new(),
            home: OnceLock::new(),
            timeout_ms: AtomicU64::new(FIRST_TIMEOUT.as_millis() as u64),
        }
    }

    /// A gate on the trusted policy in `file`, which must load, with the usual store.
    ///
    /// ```
    /// # use seamgate::{Gate, Stopped};
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// # // SAFETY: this process has one thread.
    /// # unsafe { std::env::set_var("SEAMGATE_HOME", folder.path()) };
    /// # std::fs::write("seamgate.yaml", "allow: [issue_refund]")?;
    /// # let (args, mut paid) = (serde_json::json!({"amount": 600}), false);
    /// # let mut pay = |_: &serde_json::Value| Ok::<_, String>(std::mem::replace(&mut paid, true).into());
    /// let gate = Gate::with_policy("seamgate.yaml")?;
    /// let run = gate.run("support-4711").actor("support-bot");
    /// match run.call("refund-1", "issue_refund", args, |args| pay(args)) {
    ///     Ok(result) => {}
    ///     Err(Stopped::NeedsApproval { ticket, .. }) => {}
    ///     Err(Stopped::Denied(verdict)) => {}
    ///     Err(Stopped::Failed(error)) => {}
    /// }
    /// # assert!(paid);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_policy(file: impl Into<PathBuf>) -> Result<Self, Fault> {
        let gate = Self::new(Options { policy: Some(file.into()), ..Options::from_environment() });
        let fault = gate.surroundings(&Event::default(), None, Mode::Check)?.in_force.fault.clone();
        fault.map_or(Ok(gate), Err)
    }

    /// Judges `event`, and commits its record before answering. Whatever goes wrong is a verdict.
    pub fn handle(&self, event: &Event) -> Verdict {
        self.in_turn(event, None)
    }

    /// Answers and records input that could not be read as an event; `event` is what is known of it.
    pub fn handle_fault(&self, event: &Event, fault: Fault) -> Verdict {
        self.in_turn(event, Some(fault))
    }

    fn in_turn(&self, event: &Event, fault: Option<Fault>) -> Verdict {
        self.catch_up();
        let mut verdict = self.enforce(event, fault);
        self.follow_up(event, &mut verdict);
        verdict
    }

    pub(crate) fn enforce(&self, event: &Event, fault: Option<Fault>) -> Verdict {
        self.guarded(event, Mode::Enforce, fault, |verdict, _| verdict)
    }

    /// The verdict that `event` would get. Nothing is recorded, charged or opened.
    pub fn check(&self, event: &Event) -> Verdict {
        self.guarded(event, Mode::Check, None, |verdict, _| verdict)
    }

    /// Like [`Self::handle`], for a thread that runs an event loop. If that would wait for another
    /// writer, a flush to disk or facts about files, nothing is done, and the event must go to
    /// `handle` on another thread. It still takes turns with other threads that use this gate.
    pub fn handle_at_once(&self, event: &Event) -> Option<Verdict> {
        let answer = || self.answer(event, Mode::Enforce, Pace::AtOnce, None, |verdict, _| verdict);
        let mut verdict = self.backlog.is_empty().then(|| caught(answer).ok())??;
        self.follow_up(event, &mut verdict);
        Some(verdict)
    }

    /// To [`Self::check`] what [`Self::handle_at_once`] is to `handle`.
    pub fn check_at_once(&self, event: &Event) -> Option<Verdict> {
        caught(|| self.answer(event, Mode::Check, Pace::AtOnce, None, |verdict, _| verdict)).ok()
    }

    /// Like [`Self::check`], with the reasons, and with `defer` where nothing speaks.
    pub fn explain(&self, event: &Event) -> Explanation {
        self.guarded(event, Mode::Explain, None, |verdict, judged| Explanation {
            verdict,
            matches: (judged.told_matches)
                .unwrap_or_else(|| Match::all(&judged.judgement, event, |_| true)),
            effects: judged.effects,
        })
    }

    /// Whether every call of the event's tool would be refused, so that it need not be offered.
    pub fn always_denies(&self, event: &Event) -> Result<bool, Fault> {
        if let Some(remote) = &self.remote {
            return remote.always_denies(event, Instant::now() + self.timeout());
        }
        let Surroundings { place, in_force, .. } = &*self.surroundings(event, None, Mode::Check)?;
        let action = Action {
            declared: event.contract.as_deref(),
            actor: event.actor.as_deref(),
            ..Action::new(event.tool(), event.arguments(), place)
        };
        let world = World::new(place, Instant::now() + self.timeout(), &NoOwnWork);
        in_force.policy.always_denies(&action, &world)
    }

    /// What the policy for the project around `cwd` means for a sandbox's network.
    pub fn network(&self, cwd: &str) -> Result<crate::network::Plan, Fault> {
        let event = Event { cwd: Some(cwd.to_owned()), ..Event::default() };
        let in_force = &self.surroundings(&event, None, Mode::Enforce)?.in_force;
        in_force.fault.clone().map_or_else(|| Ok(crate::network::Plan::of(&in_force.policy)), Err)
    }

    /// Whether a result may be withheld, so that it must wait for its `after_action` verdict.
    pub fn judges_results(&self) -> bool {
        if self.remote.is_some() {
            return true;
        }
        let surroundings = self.surroundings(&Event::default(), None, Mode::Check);
        surroundings.map_or(true, |own| own.in_force.policy.speaks_at(Seam::AfterAction))
    }

    /// The seams between actions at which a rule or check speaks. They are unknown if the policy
    /// or the server cannot be had.
    pub fn judged_seams(&self) -> Option<Vec<Seam>> {
        let told = match &self.remote {
            Some(remote) => remote.judged_seams(Instant::now() + self.timeout())?,
            None => Vec::new(),
        };
        let in_force = &self.surroundings(&Event::default(), None, Mode::Check).ok()?.in_force;
        let seams = [Seam::Prompt, Seam::StepEnd, Seam::SubagentEnd, Seam::RunEnd].into_iter();
        let judged = seams.filter(|seam| told.contains(seam) || in_force.policy.speaks_at(*seam));
        in_force.fault.is_none().then(|| judged.collect())
    }

    /// Whether the policy for the working folder lets only reads through. One that cannot be found
    /// is taken to.
    pub fn is_dry_run(&self) -> bool {
        self.in_force(self.own_project(), Mode::Check).map_or(true, |own| own.policy.is_dry_run())
    }

    /// The ticket with this id, as it stands.
    pub fn ticket(&self, id: &str) -> Result<Option<Ticket>, Fault> {
        let deadline = Instant::now() + self.timeout();
        if let Some(remote) = &self.remote {
            return Ok(remote.find("tickets", id, deadline)?);
        }
        let mut ticket = self.store.read(deadline, |tables| tables.ticket(id))?;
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
            let interval = if self.remote.is_some() { 10 * WAIT_INTERVAL } else { WAIT_INTERVAL };
            std::thread::sleep(left.min(interval));
        }
    }

    /// Closes the store until it is next needed. An open one must not cross a `fork`.
    pub fn close(&self) {
        self.store.close();
        self.remote.iter().for_each(Remote::close);
    }

    /// How long a verdict may take, under the policy that was last used.
    pub fn timeout(&self) -> Duration {
        let patience = self.remote.as_ref().map_or(0, |own| own.patience.load(Ordering::Relaxed));
        Duration::from_millis(self.timeout_ms.load(Ordering::Relaxed) + patience)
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
}

fn caught<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panic_fault(&*panic)))
}

/// The fault for a caught panic.
pub fn panic_fault(panic: &(dyn Any + Send)) -> Fault {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    Fault::new(FaultKind::Panic, format!("it panicked: {}", text.unwrap_or("no message")))
}
