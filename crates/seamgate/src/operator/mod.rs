//! A person's handle: deciding tickets, steering runs, trusting policies and reading the log.

mod runs;
mod tickets;

use std::ops::ControlFlow;
use std::process::Command;
use std::time::{Duration, Instant};

use seamgate_store::Tables;

pub(crate) use self::runs::details;
pub use self::runs::{Halt, RunDetails, short_run_id};
pub(crate) use self::tickets::age;
use crate::record::{self, Remarks};
use crate::remote::Remote;
use crate::shared_store::SharedStore;
use crate::sources::{InForce, Purpose};
use crate::{
    Event, Fault, Filter, Head, Options, Record, Timestamp, Trusted, Verdict, Verification, origin,
    sources,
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
        self.refuse_agent()?;
        let project = self.options.project(".");
        let options = Options { policy: None, ..self.options.clone() };
        let trusted = sources::trust(&options, &project)?;
        let event = Event { cwd: Some(trusted.root.clone()), ..said("", by, None) };
        let verdict = Verdict { policy: Some(trusted.policy.clone()), ..Verdict::default() };
        self.change(|tables, now| log(tables, now, "trust", &event, &verdict).map(Ok))?;
        self.renew_lanes(&InForce::find(&options, &project, Purpose::Enforce)?.policy)?;
        Ok(trusted)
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
    pub(crate) fn refuse_server(&self) -> Outcome<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let address = &remote.server.address;
        Err(OperatorError::Forbidden(format!(
            "this works on a store itself, and {address} is in use; run it on the server, or name the store with --store"
        )))
    }

    /// Comes first in whatever changes a file before, or without, a [`Self::change`].
    pub(crate) fn refuse_agent(&self) -> Outcome<()> {
        Ok(origin::require_person(&self.options.state)?)
    }

    pub(crate) fn refuse_agent_at_store(&self) -> Outcome<()> {
        match &self.options.store {
            Some(url) => Ok(origin::require_person_at(&self.options.state, url)?),
            None => self.refuse_agent(),
        }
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
        work: impl FnMut(&Tables, Timestamp) -> seamgate_store::Result<Outcome<T>>,
    ) -> Outcome<T> {
        self.refuse_agent_at_store()?;
        self.derive(work)
    }

    /// A [`Self::change`] of only what follows from the log, which an agent's look may cause too.
    pub(crate) fn derive<T>(
        &self,
        mut work: impl FnMut(&Tables, Timestamp) -> seamgate_store::Result<Outcome<T>>,
    ) -> Outcome<T> {
        self.refuse_server()?;
        self.store.insist(Instant::now() + PATIENCE, |tables| {
            tables.make_durable();
            work(tables, (self.options.clock)())
        })?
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
