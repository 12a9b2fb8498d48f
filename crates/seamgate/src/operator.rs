//! A person's handle: deciding tickets, steering runs, trusting policies and reading the log.

use std::ops::ControlFlow;
use std::process::Command;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use seamgate_effects::text::is_same;
use seamgate_policy::Occasion;
use seamgate_store::{Suspension, Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::record::{self, Asked, Remarks};
use crate::remote::Remote;
use crate::settle::refresh;
use crate::settle::tickets::{is_live, retire};
use crate::shared_store::SharedStore;
use crate::sources::{InForce, Purpose};
use crate::{
    Code, Decision, Event, Fault, Filter, Head, Options, Page, Record, Refusal, Run, RunState,
    Ticket, TicketStatus, Timestamp, Trusted, Verdict, Verification, reactions, sources,
};

/// How long a person's command waits for busy hooks.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// The name of the operating system's user. The environment has no say in it.
pub fn local_user() -> String {
    let id = nix::unistd::Uid::current().to_string();
    // The static program cannot load a directory service's module, so `id` asks on its behalf.
    let from_directory = || {
        let answer = Command::new("/usr/bin/id").arg("-un").env_clear().output().ok()?;
        answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).trim().to_owned())
    };
    let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&id));
    let name = account.and_then(|line| line.split(':').next()).map(str::to_owned);
    name.or_else(from_directory).unwrap_or_else(|| format!("uid:{id}"))
}

/// A person's handle on the store. Never give it to an agent.
pub struct Operator {
    pub(crate) options: Options,
    pub(crate) remote: Option<Remote>,
    pub(crate) store: SharedStore,
}

/// Why a person's request was not carried out.
#[derive(Debug, thiserror::Error)]
pub enum OperatorError {
    /// No ticket, run or halt goes by that name.
    #[error("there is no {0}")]
    Unknown(String),
    /// It is no longer in a state that allows this.
    #[error("{0}")]
    Settled(String),
    /// This person may not do this.
    #[error("{0}")]
    Forbidden(String),
    /// A rejection must say why, and a review what was found.
    #[error(
        "this needs a note: why it is rejected, which the agent will read, or what a review found"
    )]
    NoNote,
    /// The store or the policy failed.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// A stop to all work, or to one actor's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Halt {
    /// Whose work; everyone's, if `None`.
    pub actor: Option<String>,
    /// Who called it.
    pub by: String,
    /// When.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
}

/// A run, with what it saved and what it was refused.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunDetails {
    /// The run.
    #[serde(flatten)]
    pub run: Run,
    /// The state in its last checkpoint.
    pub checkpoint: Option<Value>,
    /// Its actions that did not go ahead.
    pub refusals: Vec<Refusal>,
}

pub(crate) type Outcome<T> = Result<T, OperatorError>;

impl Operator {
    /// A handle on the store that `options` names, or on its server. There the token's owner
    /// acts, whatever name is given.
    pub fn new(options: Options) -> Self {
        let remote = options.server.as_ref().map(Remote::for_operator);
        Self { store: SharedStore::new(&options), remote, options }
    }

    /// Accepts the policy of the project around the working folder, as it is now.
    pub fn trust(&self, by: &str) -> Outcome<Trusted> {
        if self.remote.is_some() {
            return Self::new(Options { server: None, ..self.options.clone() }).trust(by);
        }
        let project = self.options.project(".");
        let options = Options { policy: None, ..self.options.clone() };
        let trusted = sources::trust(&options, &project)?;
        let event = Event { cwd: Some(trusted.root.clone()), ..said("", by, None) };
        let verdict = Verdict { policy: Some(trusted.policy.clone()), ..Verdict::default() };
        self.change(|tables, now| log(tables, now, "trust", &event, &verdict).map(Ok))?;
        self.renew_lanes(&InForce::find(&options, &project, Purpose::Enforce)?.policy)?;
        Ok(trusted)
    }

    /// The open tickets, or `all`; oldest first.
    pub fn tickets(&self, all: bool) -> Outcome<Vec<Ticket>> {
        if let Some(remote) = &self.remote {
            let query = vec![("status", all.then(|| "all".into()))];
            let mut tickets: Vec<Ticket> = remote.list("tickets", &query, usize::MAX)?;
            tickets.sort_by_key(|ticket| ticket.record);
            return Ok(tickets);
        }
        let now = (self.options.clock)();
        let mut tickets = self.read(|tables| tables.tickets(all))?;
        tickets.iter_mut().for_each(|ticket| age(ticket, now));
        tickets.retain(|ticket| all || ticket.status == TicketStatus::Open);
        Ok(tickets)
    }

    /// One ticket.
    pub fn ticket(&self, id: &str) -> Outcome<Ticket> {
        if let Some(remote) = &self.remote {
            return remote.get(&["tickets", id], &vec![]);
        }
        let mut ticket =
            self.read(|tables| tables.ticket(id))?.ok_or_else(|| unknown("ticket", id))?;
        age(&mut ticket, (self.options.clock)());
        Ok(ticket)
    }

    /// Lets the ticket's action go ahead, once.
    pub fn approve(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Ticket> {
        self.decide(id, by, note.filter(|note| !note.trim().is_empty()), TicketStatus::Approved)
    }

    /// Refuses the ticket's action, or withdraws an approval that is not yet spent.
    pub fn reject(&self, id: &str, by: &str, note: &str) -> Outcome<Ticket> {
        if note.trim().is_empty() {
            return Err(OperatorError::NoNote);
        }
        self.decide(id, by, Some(note), TicketStatus::Rejected)
    }

    fn decide(
        &self,
        id: &str,
        by: &str,
        note: Option<&str>,
        status: TicketStatus,
    ) -> Outcome<Ticket> {
        if let Some(remote) = &self.remote {
            let verb = if status == TicketStatus::Approved { "approve" } else { "reject" };
            return remote.post(&["tickets", id, verb], &json!({ "note": note }));
        }
        // Under PostgreSQL, only a look outside a transaction finds a new ticket's record.
        self.ticket(id)?;
        let (ticket, mut lanes) = self.change(|tables, now| {
            let Some(mut ticket) = tables.ticket(id)? else {
                return Ok(Err(unknown("ticket", id)));
            };
            is_live(tables, &mut ticket, now)?;
            if let Err(refusal) = may_decide(&ticket, by, status) {
                return Ok(Err(refusal));
            }
            (ticket.status, ticket.note) = (status, note.map(str::to_owned));
            (ticket.decided_by, ticket.decided_at) = (Some(by.to_owned()), Some(now));
            tables.put_ticket(&ticket)?;
            if let Some(mut run) = tables.run(&ticket.run)? {
                refresh(tables, &mut run, now)?;
                tables.put_run(&run)?;
            }
            let (occasion, decision, code) = match status {
                TicketStatus::Approved => {
                    (Occasion::TicketApproved, Decision::Allow, Code::Approved)
                }
                _ => (Occasion::TicketRejected, Decision::Deny, Code::Rejected),
            };
            let event =
                Event { tool: Some(ticket.action.tool.clone()), ..said(&ticket.run, by, note) };
            let (rule, id) = (Some(ticket.rule.clone()), Some(ticket.id.clone()));
            let verdict = Verdict { decision, code, rule, ticket: id, ..Verdict::default() };
            let remarks = Remarks { asked: Some(Asked::of(&ticket)), ..Remarks::default() };
            tables.append(
                now,
                &event.run,
                &record::body(&occasion.to_string(), &event, &verdict, &remarks)?,
            )?;
            let lanes = reactions::message::tell_decision(tables, &ticket, occasion, now)?;
            Ok(Ok((ticket, lanes)))
        })?;
        reactions::wake(&self.options, &mut lanes);
        Ok(ticket)
    }

    /// The `latest` runs, oldest first.
    pub fn runs(&self, latest: usize) -> Outcome<Vec<Run>> {
        if let Some(remote) = &self.remote {
            let mut runs: Vec<Run> = remote.list("runs", &vec![], latest)?;
            runs.sort_by_key(|run| run.updated);
            return Ok(runs);
        }
        let now = (self.options.clock)();
        self.read(|tables| {
            let mut runs = tables.runs(latest)?;
            runs.iter_mut().try_for_each(|run| refresh(tables, run, now)).map(|()| runs)
        })
    }

    /// One run.
    pub fn run(&self, id: &str) -> Outcome<RunDetails> {
        if let Some(remote) = &self.remote {
            return remote.get(&["runs", id], &vec![]);
        }
        self.read(|tables| details(tables, id, (self.options.clock)()))?
            .ok_or_else(|| unknown("run", id))
    }

    /// Lets a suspended run go on, with each ceiling's allowance anew.
    pub fn resume(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Run> {
        if let Some(remote) = &self.remote {
            return remote.post(&["runs", id, "resume"], &json!({ "note": note }));
        }
        self.steer(id, by, note, "run_resumed", |_, run| {
            if run.suspended.take().is_none() {
                return Ok(Err(OperatorError::Settled(format!("run {id} is not suspended"))));
            }
            (run.retries, run.resumed_at, run.state) = (0, Some(run.used), RunState::Waiting);
            Ok(Ok(()))
        })
    }

    /// Ends a run for good, and closes its tickets.
    pub fn cancel(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Run> {
        if let Some(remote) = &self.remote {
            return remote.post(&["runs", id, "cancel"], &json!({ "note": note }));
        }
        self.steer(id, by, note, "run_cancelled", |tables, run| {
            let reason =
                format!("{by} cancelled the run. {}", note.unwrap_or_default()).trim().to_owned();
            run.suspended = Some(Suspension { rule: "cancel".into(), reason, cancelled: true });
            for mut ticket in tables.tickets(false)? {
                let parent = tables.parent_of(&ticket.run)?;
                let is_own = ticket.run == run.id || parent.as_ref() == Some(&run.id);
                if is_own && ticket.status != TicketStatus::Rejected {
                    retire(tables, &mut ticket, TicketStatus::Closed)?;
                }
            }
            Ok(Ok(()))
        })
    }

    fn steer(
        &self,
        id: &str,
        by: &str,
        note: Option<&str>,
        name: &str,
        steer: impl Fn(&Tables, &mut Run) -> seamgate_store::Result<Outcome<()>>,
    ) -> Outcome<Run> {
        self.change(|tables, now| {
            let Some(mut run) = tables.run(id)? else { return Ok(Err(unknown("run", id))) };
            if run.suspended.as_ref().is_some_and(|own| own.cancelled) {
                return Ok(Err(OperatorError::Settled(format!("run {id} was cancelled"))));
            } else if let Err(refusal) = steer(tables, &mut run)? {
                return Ok(Err(refusal));
            }
            refresh(tables, &mut run, now)?;
            tables.put_run(&run)?;
            log(tables, now, name, &said(id, by, note), &Verdict::default())?;
            Ok(Ok(run))
        })
    }

    /// Refuses every action of `actor`, or of everyone, until the halt is lifted.
    pub fn halt(&self, actor: Option<&str>, by: &str, note: Option<&str>) -> Outcome<Halt> {
        if let Some(remote) = &self.remote {
            return remote.post(&["halts"], &json!({ "actor": actor, "note": note }));
        }
        self.change(|tables, now| {
            let halt = Halt { actor: actor.map(str::to_owned), by: by.to_owned(), at: now };
            tables.put_note("", Topic::Halt, actor.unwrap_or_default(), &halt)?;
            let event = Event { args: json!({ "actor": actor }), ..said("", by, note) };
            let verdict =
                Verdict { decision: Decision::Deny, code: Code::Suspended, ..Verdict::default() };
            log(tables, now, "halt", &event, &verdict).map(|()| Ok(halt))
        })
    }

    /// Lifts the halt on `actor`, or every halt, and gives those lifted.
    pub fn lift_halt(
        &self,
        actor: Option<&str>,
        by: &str,
        note: Option<&str>,
    ) -> Outcome<Vec<Halt>> {
        if let Some(remote) = &self.remote {
            let lifted = remote.post(&["halts", "lift"], &json!({ "actor": actor, "note": note }));
            return lifted.map(|page: Page<Halt>| page.items);
        }
        self.change(|tables, now| {
            let mut halts: Vec<Halt> = tables.notes("", Topic::Halt)?;
            halts.retain(|halt| actor.is_none() || halt.actor.as_deref() == actor);
            for halt in &halts {
                tables.remove_note("", Topic::Halt, halt.actor.as_deref().unwrap_or_default())?;
                let event = Event { args: json!({ "actor": halt.actor }), ..said("", by, note) };
                log(tables, now, "halt_lifted", &event, &Verdict::default())?;
            }
            Ok(Ok(halts))
        })
    }

    /// The halts in force.
    pub fn halts(&self) -> Outcome<Vec<Halt>> {
        if let Some(remote) = &self.remote {
            return remote.get(&["halts"], &vec![]).map(|page: Page<Halt>| page.items);
        }
        self.read(|tables| tables.notes("", Topic::Halt))
    }

    /// Calls `visit` with each record that `filter` selects, oldest first, and gives the position
    /// up to which the log was read.
    pub fn records(
        &self,
        filter: &Filter,
        visit: impl FnMut(Record) -> ControlFlow<()>,
    ) -> Outcome<i64> {
        if let Some(remote) = &self.remote {
            return remote.records(filter, visit);
        }
        self.read(|tables| {
            let through = filter.through.map_or_else(|| tables.head().map(|head| head.seq), Ok)?;
            tables
                .records(&Filter { through: Some(through), ..filter.clone() }, visit)
                .map(|()| through)
        })
    }

    /// Walks the log's chain, and compares it with a head that was `kept` elsewhere.
    pub fn verify(&self, kept: Option<Head>) -> Outcome<Verification> {
        self.verify_with(kept, |_, _| {})
    }

    /// Like [`Self::verify`], and tells `progress` how many records of how many are checked.
    pub fn verify_with(
        &self,
        kept: Option<Head>,
        progress: impl FnMut(u64, u64),
    ) -> Outcome<Verification> {
        if let Some(remote) = &self.remote {
            return remote.verify(kept);
        }
        let found = self.read(|tables| tables.verify(kept, progress).map(Some))?;
        let missing = kept
            .filter(|kept| kept.seq > 0)
            .map(|_| (1, "it is missing: there is no store".into()));
        Ok(found.unwrap_or(Verification { flaw: missing, ..Verification::default() }))
    }

    /// Closes the store until it is next needed. An open one must not cross a `fork`.
    pub fn close(&self) {
        self.store.close();
        self.remote.iter().for_each(Remote::close);
    }

    /// What has no request of its own must not fall back on this machine's store unnoticed.
    fn refuse_server(&self) -> Outcome<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let address = &remote.server.address;
        Err(OperatorError::Forbidden(format!(
            "this works on a store itself, and {address} is in use; run it on the server, or name the store with --store"
        )))
    }

    /// Looking creates no store, and holds up no change however long it takes.
    pub(crate) fn read<T: Default>(
        &self,
        work: impl FnOnce(&Tables) -> seamgate_store::Result<T>,
    ) -> Outcome<T> {
        self.refuse_server()?;
        if !self.store.exists() {
            return Ok(T::default());
        }
        Ok(self.store.browse(PATIENCE, work)?)
    }

    /// `work` is run again after a conflict, so it must have no effect outside the store.
    pub(crate) fn change<T>(
        &self,
        mut work: impl FnMut(&Tables, Timestamp) -> seamgate_store::Result<Outcome<T>>,
    ) -> Outcome<T> {
        self.refuse_server()?;
        self.store.transact(Instant::now() + PATIENCE, true, |tables| {
            tables.make_durable();
            work(tables, (self.options.clock)())
        })?
    }
}

pub(crate) fn details(
    tables: &Tables,
    id: &str,
    now: Timestamp,
) -> seamgate_store::Result<Option<RunDetails>> {
    let Some(mut run) = tables.run(id)? else { return Ok(None) };
    refresh(tables, &mut run, now)?;
    let mut refusals: Vec<Refusal> = tables.notes(id, Topic::Refusal)?;
    refusals.sort_by_key(|refusal| refusal.step);
    Ok(Some(RunDetails { run, checkpoint: tables.note(id, Topic::Checkpoint, "")?, refusals }))
}

fn may_decide(ticket: &Ticket, by: &str, wanted: TicketStatus) -> Outcome<()> {
    let Ticket { id, status, .. } = ticket;
    let withdraws = *status == TicketStatus::Approved && wanted == TicketStatus::Rejected;
    if *status != TicketStatus::Open && !withdraws {
        let decider =
            ticket.decided_by.as_ref().map(|by| format!(" (decided by {by})")).unwrap_or_default();
        let status = format!("{status:?}").to_lowercase();
        Err(OperatorError::Settled(format!("ticket {id} is already {status}{decider}")))
    } else if by.trim().is_empty() || ticket.action.actor.iter().any(|actor| is_same(actor, by)) {
        Err(OperatorError::Forbidden(format!(
            "ticket {id} needs a named person other than its own actor"
        )))
    } else if !ticket.local && !ticket.approvers.iter().any(|person| is_same(person, by)) {
        let people = ticket.approvers.join(" or ");
        Err(OperatorError::Forbidden(format!(
            "{by} is not an approver of ticket {id}; {people} may decide it"
        )))
    } else {
        Ok(())
    }
}

/// Shows a ticket whose time has run out as expired, though nothing has yet retired it.
pub(crate) fn age(ticket: &mut Ticket, now: Timestamp) {
    if matches!(ticket.status, TicketStatus::Open | TicketStatus::Approved)
        && now >= ticket.expires_at
    {
        ticket.status = TicketStatus::Expired;
    }
}

fn unknown(what: &str, id: &str) -> OperatorError {
    OperatorError::Unknown(format!("{what} {id}"))
}

pub(crate) fn said(run: &str, by: &str, note: Option<&str>) -> Event {
    Event {
        run: run.to_owned(),
        actor: Some(by.to_owned()),
        text: note.map(str::to_owned),
        ..Event::default()
    }
}

pub(crate) fn log(
    tables: &Tables,
    now: Timestamp,
    name: &str,
    event: &Event,
    verdict: &Verdict,
) -> seamgate_store::Result<()> {
    tables.append(now, &event.run, &record::body(name, event, verdict, &Remarks::default())?)
}
