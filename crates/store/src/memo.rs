//! Rows that nearly every transaction needs, kept in memory until someone else writes.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::{Call, Head, Run, Tables, Topic};

/// How many tools' pins are kept.
const MAX_PINS: usize = 256;
/// How many calls are.
const MAX_CALLS: usize = 256;

#[derive(Default)]
pub(crate) struct Memo {
    /// SQLite's `data_version` at the commit that left the rest true. A transaction takes it away,
    /// so nothing outlives one that does not commit.
    pub version: Option<i64>,
    pub head: Option<Head>,
    /// The run that was saved last.
    pub run: Option<Run>,
    /// Whether its row is still to be written, before the commit.
    pub is_run_unwritten: bool,
    pub has_no_halts: bool,
    /// A binding to which no ticket speaks.
    pub without_tickets: Option<String>,
    /// By id: calls of the run `calls_of` that are open, and `None` for those that it has not made.
    calls: BTreeMap<String, Option<Call>>,
    calls_of: String,
    /// Definitions that were found to be as their pins say.
    pins: BTreeMap<String, Arc<Value>>,
}

impl Memo {
    pub fn call(&self, run: &str, id: &str) -> Option<&Option<Call>> {
        self.calls.get(id).filter(|_| self.calls_of == run)
    }

    pub fn keep_call(&mut self, run: &str, id: &str, call: Option<Call>) {
        if self.calls_of != run || self.calls.len() == MAX_CALLS {
            self.calls.clear();
            run.clone_into(&mut self.calls_of);
        }
        self.calls.insert(id.to_owned(), call);
    }

    pub fn take_call(&mut self, run: &str, id: &str) -> Option<Option<Call>> {
        (self.calls_of == run).then(|| self.calls.remove(id)).flatten()
    }
}

impl Tables {
    /// Outside a transaction there is none, since others may be writing.
    pub(crate) fn memo(&self) -> Option<RefMut<'_, Memo>> {
        (!self.connection.is_autocommit()).then(|| self.memo.borrow_mut())
    }

    /// For a write. One outside a transaction makes all that is kept void.
    pub(crate) fn memo_to_change(&self) -> Option<RefMut<'_, Memo>> {
        self.memo.borrow_mut().version = None;
        self.memo()
    }

    pub(crate) fn notes_change(&self, topic: Topic) {
        match (self.memo_to_change(), topic) {
            (Some(mut memo), Topic::Halt) => memo.has_no_halts = false,
            (Some(mut memo), Topic::Pin) => memo.pins.clear(),
            _ => {}
        }
    }

    /// Whether `definition` was confirmed for `tool`, and no pin can have changed since.
    pub fn is_pin_confirmed(&self, tool: &str, definition: &Arc<Value>) -> bool {
        self.memo().is_some_and(|memo| memo.pins.get(tool) == Some(definition))
    }

    /// Notes, in memory alone, that `definition` is as the pin of `tool` says.
    pub fn confirm_pin(&self, tool: &str, definition: &Arc<Value>) {
        if let Some(mut memo) = self.memo() {
            if memo.pins.len() == MAX_PINS {
                memo.pins.pop_first();
            }
            memo.pins.insert(tool.to_owned(), Arc::clone(definition));
        }
    }
}

#[test]
fn nothing_is_kept_of_a_transaction_that_was_taken_back() {
    let (folder, now) = (tempfile::tempdir().unwrap(), std::time::Instant::now());
    let mut store = crate::Store::open(folder.path(), now).unwrap();
    let step = |tables: &Tables| {
        let step = tables.run("r")?.unwrap_or_default().step + 1;
        tables.put_run(&Run { id: "r".into(), step, ..Run::default() })?;
        Ok((step, tables.append(<_>::default(), "r", "{}")?))
    };
    for (keep, next) in [(true, 1), (true, 2), (true, 3), (false, 4), (true, 4), (true, 5)] {
        assert_eq!(store.transact(now, keep, step).unwrap(), (next, next as i64));
    }
}
