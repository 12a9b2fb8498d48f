//! A run's past, read from the store when a condition or a loss check asks.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::time::Instant;

use seamgate_effects::Stat;
use seamgate_policy::{History, Voucher};
use seamgate_store::{Run, Topic};
use seamgate_world::{OwnWork, Touched};
use serde_json::{Value, json};

use crate::record::Usage;
use crate::remote::Remote;
use crate::shared_store::SharedStore;
use crate::{Fault, vouch};

/// How a file that the run wrote was before, and how the run left it.
pub(crate) type Touch = (Option<Stat>, Option<Stat>);

enum Source<'a> {
    Store(&'a SharedStore, Instant),
    /// A server, which tells of a run but not of what vouches in it.
    Server(&'a Remote, Instant),
    /// For a policy's tests: only these keys vouch.
    Imagined(&'a BTreeSet<String>),
}

pub(crate) struct Past<'a> {
    source: Source<'a>,
    /// The run that holds the labels: a sub-agent's parent. `None` if it is new.
    run: Option<&'a Run>,
    id: &'a str,
    shown: OnceCell<Value>,
    /// The keys that `vouched()` looked for and whether it found them, for the record.
    pub vouchings: RefCell<Vec<(Vec<String>, bool)>>,
    /// Says whether a pause covers the event.
    pub pause: Option<&'a dyn Fn() -> bool>,
}

impl<'a> Past<'a> {
    pub(crate) fn new(
        store: &'a SharedStore,
        deadline: Instant,
        id: &'a str,
        run: Option<&'a Run>,
    ) -> Self {
        let id = run.map_or(id, |run| &run.id);
        Self {
            source: Source::Store(store, deadline),
            run,
            id,
            shown: <_>::default(),
            vouchings: <_>::default(),
            pause: None,
        }
    }

    /// The same run's past on `server`, if there is one.
    pub(crate) fn on(self, server: Option<&'a Remote>) -> Self {
        match (server, &self.source) {
            (Some(server), &Source::Store(_, deadline)) => {
                Self { source: Source::Server(server, deadline), ..self }
            }
            _ => self,
        }
    }

    pub(crate) fn imagined(run: &'a Run, vouching: &'a BTreeSet<String>) -> Self {
        let source = Source::Imagined(vouching);
        Self {
            source,
            run: Some(run),
            id: &run.id,
            pause: None,
            shown: <_>::default(),
            vouchings: <_>::default(),
        }
    }

    /// The run as conditions see it, for the record.
    pub(crate) fn seen(&self) -> Usage {
        Usage::seen(self.id, self.run)
    }

    /// Whether any condition has looked at the run.
    pub(crate) fn was_shown(&self) -> bool {
        self.shown.get().is_some()
    }
}

impl History for Past<'_> {
    fn run(&self) -> Result<&Value, Fault> {
        let told: Option<Run> = match self.source {
            Source::Server(server, deadline)
                if self.shown.get().is_none() && !self.id.is_empty() =>
            {
                server.find("runs", self.id, deadline)?
            }
            _ => None,
        };
        Ok(self.shown.get_or_init(|| {
            let run = told.or_else(|| self.run.cloned()).unwrap_or_default();
            json!({
                "id": self.id,
                "labels": run.labels,
                "step": run.step,
                "actions": run.used.actions,
                "refusals": run.refused,
                "cost": f64::try_from(run.used.cost).unwrap_or(f64::MAX),
            })
        }))
    }

    fn vouched(&self, text: &str, voucher: Voucher) -> Result<bool, Fault> {
        let keys = vouch::needed(text, voucher);
        let vouched = match self.source {
            _ if self.run.is_none() || keys.is_empty() => false,
            Source::Server(..) => false,
            Source::Imagined(vouching) => keys.iter().all(|key| vouching.contains(key)),
            Source::Store(store, deadline) => store.read(deadline, |tables| {
                let known = |key: &String| tables.note::<u8>(self.id, Topic::Vouched, key);
                keys.iter().try_fold(true, |all, key| Ok(all && known(key)?.is_some()))
            })?,
        };
        if !keys.is_empty() {
            self.vouchings.borrow_mut().push((keys, vouched));
        }
        Ok(vouched)
    }

    fn is_paused(&self) -> bool {
        self.pause.is_some_and(|is_paused| is_paused())
    }
}

impl OwnWork for Past<'_> {
    fn touched(&self, path: &str) -> Option<Touched> {
        let (Source::Store(store, deadline), Some(_)) = (&self.source, self.run) else {
            return None;
        };
        // If the store cannot say, the file counts as someone else's.
        let touch = store.read(*deadline, |tables| tables.note(self.id, Topic::Touched, path));
        touch.ok()?.map(|(before, after): Touch| Touched { before, after })
    }
}
