//! Trying the store, and the way back from a damaged one.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use seamgate_store::{Tables, Topic};
use serde_json::{Value, json};

use crate::commit::record::{log, said};
use crate::gate::backlog::Backlog;
use crate::operator::{Operator, PATIENCE};
use crate::vocabulary::{Event, Filter, Halt, OperatorError, Outcome, Record, Repaired, Verdict};

/// The `event` of a repair's record.
pub(crate) const REPAIR_EVENT: &str = "store_repaired";

impl Operator {
    /// Fails if a verdict could not be recorded now. It makes no store where there is none.
    pub fn probe_store(&self) -> Outcome<()> {
        Ok(self.store()?.try_out(PATIENCE, false)?)
    }

    /// How many effects wait on this machine for a store or a server that was away.
    pub fn undelivered(&self) -> usize {
        Backlog::count(&self.options)
    }

    /// Like [`Self::probe_store`], after reading all of a SQLite store in search of damage.
    pub fn examine_store(&self) -> Outcome<()> {
        Ok(self.store()?.try_out(PATIENCE, true)?)
    }

    /// Sets a damaged SQLite store aside, and makes a new one of what can be read in it. One that is
    /// not damaged is left alone.
    pub fn repair(&self, by: &str) -> Outcome<Option<Repaired>> {
        self.refuse_agent()?;
        if self.options.store.is_some() {
            let why = "only a SQLite store is repaired here; restore PostgreSQL from its backup";
            return Err(OperatorError::Forbidden(why.into()));
        }
        let Some(repaired) = self.store()?.repair((self.options.clock)(), PATIENCE)? else {
            return Ok(None);
        };
        self.change(|tables, now| {
            let lacks = |name| repaired.incomplete.iter().any(|table| table == name);
            if lacks("notes") {
                restore_halts(tables)?;
            }
            // Nothing tells any more who was halted, or what must not run again.
            if lacks("notes") && lacks("records") {
                tables.put_note(
                    "",
                    Topic::Halt,
                    "",
                    &Halt { actor: None, by: by.into(), at: now },
                )?;
                log(tables, now, "halt", &said("", by, None), &Verdict::default())?;
            }
            let event = Event { args: json!(repaired), ..said("", by, None) };
            log(tables, now, REPAIR_EVENT, &event, &Verdict::default()).map(Ok)
        })?;
        Ok(Some(repaired))
    }
}

/// Puts back each halt that the log tells of, and not of its lifting.
fn restore_halts(tables: &Tables) -> seamgate_store::Result<()> {
    let mut halts = BTreeMap::new();
    let filter = Filter { run: Some(String::new()), ..Filter::default() };
    tables.records(&filter, |Record { body, time, .. }| {
        let body: Value = serde_json::from_str(&body).unwrap_or_default();
        let actor = body["args"]["actor"].as_str().map(str::to_owned);
        let by = body["actor"].as_str().unwrap_or_default().to_owned();
        match body["event"].as_str() {
            Some("halt") => drop(halts.insert(actor.clone(), Halt { actor, by, at: time })),
            Some("halt_lifted") => drop(halts.remove(&actor)),
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    halts.values().try_for_each(|halt| {
        tables.put_note("", Topic::Halt, halt.actor.as_deref().unwrap_or_default(), halt)
    })
}
