//! A run's past, read from the store when a condition or a loss check asks.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::time::Instant;

use seamgate_policy::{History, Voucher};
use seamgate_store::Run;
use seamgate_world::{OwnWork, Touched};
use serde_json::{Value, json};

use crate::judge::usage::Usage;
use crate::judge::vouch;
use crate::vocabulary::Fault;
use crate::vocabulary::question::Touch;

/// Where a run's past is kept. What has a default here, a server does not tell its clients.
pub(crate) trait Memory {
    /// The run, where it could not be read along with the event.
    fn fetch_run(&self, _id: &str, _deadline: Instant) -> Result<Option<Run>, Fault> {
        Ok(None)
    }

    /// Whether every one of `keys` vouches in the run.
    fn vouches(&self, _run: &str, _keys: &[String], _deadline: Instant) -> Result<bool, Fault> {
        Ok(false)
    }

    /// If this cannot say, the file counts as someone else's.
    fn touch(&self, _run: &str, _path: &str, _deadline: Instant) -> Option<Touch> {
        None
    }
}

/// For a policy's tests and for a replay: only these keys vouch.
impl Memory for BTreeSet<String> {
    fn vouches(&self, _: &str, keys: &[String], _: Instant) -> Result<bool, Fault> {
        Ok(keys.iter().all(|key| self.contains(key)))
    }
}

pub(crate) struct Past<'a> {
    memory: &'a dyn Memory,
    deadline: Instant,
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
        memory: &'a dyn Memory,
        deadline: Instant,
        id: &'a str,
        run: Option<&'a Run>,
    ) -> Self {
        let id = run.map_or(id, |run| &run.id);
        Self {
            memory,
            deadline,
            run,
            id,
            shown: <_>::default(),
            vouchings: <_>::default(),
            pause: None,
        }
    }

    pub(crate) fn imagined(run: &'a Run, vouching: &'a BTreeSet<String>) -> Self {
        Self::new(vouching, Instant::now(), &run.id, Some(run))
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
        let is_wanted = self.run.is_none() && self.shown.get().is_none() && !self.id.is_empty();
        let told = if is_wanted { self.memory.fetch_run(self.id, self.deadline)? } else { None };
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
        let vouched = self.run.is_some()
            && !keys.is_empty()
            && self.memory.vouches(self.id, &keys, self.deadline)?;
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
        let (before, after) = self.memory.touch(&self.run?.id, path, self.deadline)?;
        Some(Touched { before, after })
    }
}
