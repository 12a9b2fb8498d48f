//! Who settles and records a gate's events: its own store, or a server. That is chosen once.

mod faults;
mod local;
pub(crate) mod remote;
mod server;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use seamgate_effects::Place;
use seamgate_store::{Run, Ticket};
use serde_json::Value;

pub(crate) use self::faults::{Failed, on_fault};
pub(crate) use self::local::Local;
use crate::authority::remote::Remote;
use crate::commit::shared_store::SharedStore;
use crate::judge::history::Memory;
use crate::judge::machine::{FactSource, Playback};
use crate::judge::{Judged, Mode, Situation, checks};
use crate::sources::InForce;
use crate::vocabulary::question::{Question, Touch};
use crate::vocabulary::wire::Inquiry;
use crate::vocabulary::{Event, Fault, Offer, Options, RunDetails, Standing, Verdict};

/// The event was not answered, and nothing was done, since the thread would have had to wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct WouldWait;

/// How a verdict is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub mode: Mode,
    /// Whether the thread may wait for files, an outside check, the network or another writer.
    pub may_wait: bool,
    /// The policy's files need no look if they have had one since then.
    pub fresh_since: Option<Instant>,
}

/// Where an event happens, and the policy there.
pub(crate) struct Surroundings {
    pub place: Place,
    /// What the project is known by.
    pub project: String,
    pub in_force: Arc<InForce>,
}

/// What is known of an event's run before it is judged.
#[derive(Default)]
pub(crate) struct Known {
    pub run: Option<Run>,
    pub parent: Option<Run>,
    /// The tool of the call that an effect reports, if the effect does not name it.
    pub tool: Option<String>,
}

/// An event with all that judging it takes.
pub(crate) struct Prepared<'a> {
    pub event: Cow<'a, Event>,
    pub terms: Terms,
    pub known: Known,
    pub surroundings: Arc<Surroundings>,
    pub deadline: Instant,
    /// Why the event cannot be judged, if it cannot.
    pub fault: Option<Fault>,
    /// How the store has failed already, if it has.
    pub unreadable: Option<Fault>,
}

impl Prepared<'_> {
    /// The run that holds the event's labels and limits, if it has begun.
    pub fn shared_run(&self) -> Option<&Run> {
        self.known.parent.as_ref().or(self.known.run.as_ref())
    }

    pub fn shared_id(&self) -> &str {
        self.shared_run()
            .map_or(self.event.parent.as_ref().unwrap_or(&self.event.run), |run| &run.id)
    }
}

/// What has a default here is a matter for only one of the two.
pub(crate) trait Authority: Memory {
    /// Whether it can answer `event` with no connection to open, and no server to ask.
    fn is_at_hand(&self, event: &Event) -> bool;

    fn known(&self, _event: &Event, _mode: Mode, _deadline: Instant) -> Result<Known, Fault> {
        Ok(Known::default())
    }

    /// The actions of the run's present step.
    fn step(&self, _run: &str, _deadline: Instant) -> Result<Vec<Value>, Fault> {
        Ok(Vec::new())
    }

    /// Whether the policy on this machine is all that judges. Otherwise the facts are sent along.
    fn has_whole_policy(&self) -> bool;

    /// How long a verdict may take, if the policy on this machine allows so much.
    fn timeout(&self, allowed: Duration) -> Duration {
        allowed
    }

    /// How much longer it has asked for.
    fn patience(&self) -> Duration {
        Duration::ZERO
    }

    /// The answer to a client that must first tell more than `told` holds, or wait longer.
    fn inquiry(
        &self,
        _prepared: &Prepared<'_>,
        situation: &Situation<'_>,
        judged: &Judged<'_>,
        told: &Playback<'_>,
    ) -> Option<Verdict> {
        inquiry(situation, judged, told, Vec::new)
    }

    /// Settles repeats, limits and tickets, and writes the record.
    fn commit(
        &self,
        prepared: &Prepared<'_>,
        situation: &Situation<'_>,
        facts: &FactSource<'_>,
        judged: &mut Judged<'_>,
    ) -> Result<Verdict, WouldWait>;

    /// The verdicts that `answer` gives with all its events in one transaction, once that is
    /// committed. There are none where events cannot share one.
    fn together(
        &self,
        _events: &[Event],
        _deadline: Instant,
        _answer: &dyn Fn(&dyn Authority) -> Vec<Verdict>,
    ) -> Vec<Verdict> {
        Vec::new()
    }

    fn ticket(&self, id: &str, deadline: Instant) -> Result<Option<Ticket>, Fault>;

    fn run(&self, id: &str, deadline: Instant) -> Result<Option<RunDetails>, Fault>;

    /// Pins the definitions in `offer` for its `owner`. A server adds what its policy says of the tools.
    fn offer(
        &self,
        offer: &Offer,
        owner: Option<&str>,
        deadline: Instant,
    ) -> Result<Standing, Fault>;

    /// Lets go of its connections until they are next needed.
    fn close(&self);
}

pub(crate) fn choose(options: &Options) -> Box<dyn Authority + Send + Sync> {
    match &options.server {
        Some(server) => Box::new(Remote::for_gate(server, &options.state)),
        None => Box::new(Local {
            options: Cow::Owned(options.clone()),
            access: SharedStore::new(options),
        }),
    }
}

/// `own_work` lists the files that the run has written, which a question about loss must allow for.
fn inquiry(
    situation: &Situation<'_>,
    judged: &Judged<'_>,
    told: &Playback<'_>,
    own_work: impl FnOnce() -> Vec<(String, Touch)>,
) -> Option<Verdict> {
    let timeouts = checks::due(situation, judged).into_iter().map(|due| due.check.timeout.millis());
    let (questions, patience) = (told.lacking(), timeouts.max().unwrap_or(0).unsigned_abs());
    if questions.is_empty()
        && situation.event.client_report().is_none_or(|own| own.patience >= patience)
    {
        return None;
    }
    let own_work =
        if questions.iter().any(Question::is_about_loss) { own_work() } else { Vec::new() };
    Some(
        Inquiry { root: situation.place.root.clone(), own_work, questions, patience, now: None }
            .into(),
    )
}
