//! Rows that nearly every transaction needs, kept in memory until someone else writes.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::database::Lock;
use crate::database::Param::{Int, Keys};
use crate::{Call, Head, Result, Run, Tables, Topic};

/// How many tools' pins are kept.
const MAX_PINS: usize = 256;
/// How many runs, calls or bindings a transaction inherits. Within one, there is no limit.
const MAX_ROWS: usize = 128;

/// What a transaction is about to read.
#[derive(Debug, Default)]
pub struct Foreseen<'a> {
    /// Runs, by id.
    pub runs: Vec<&'a str>,
    /// Calls, by run and id. Those runs must be among the others.
    pub calls: Vec<(&'a str, &'a str)>,
    /// Bindings, to which tickets may speak.
    pub bindings: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Memo {
    /// Whether a commit left the rest true. A transaction takes this away, so nothing outlives one
    /// that does not commit.
    pub is_committed: bool,
    pub head: Option<Head>,
    pub has_no_halts: bool,
    /// Bindings to which no ticket speaks.
    pub without_tickets: Vec<String>,
    runs: Vec<KeptRun>,
    /// By run and id: calls that are open or foreseen, and `None` for those that were not made.
    calls: Vec<(String, String, Option<Call>)>,
    /// Definitions that were found to be as their pins say.
    pins: BTreeMap<String, Arc<Value>>,
}

struct KeptRun {
    id: String,
    /// `None` if it has not begun.
    run: Option<Run>,
    /// Whether its row is still to be written, before the commit.
    is_unwritten: bool,
}

impl Memo {
    /// Readies it for a transaction. It stays true only if the store `is_unchanged` by others.
    pub fn begin(&mut self, is_unchanged: bool) {
        if !std::mem::take(&mut self.is_committed) || !is_unchanged {
            *self = Self::default();
        }
        trim(&mut self.runs);
        trim(&mut self.calls);
        trim(&mut self.without_tickets);
    }

    pub fn run(&self, id: &str) -> Option<&Option<Run>> {
        self.runs.iter().rev().find(|kept| kept.id == id).map(|kept| &kept.run)
    }

    pub fn keep_run(&mut self, id: &str, run: Option<Run>, is_unwritten: bool) {
        match self.runs.iter_mut().rev().find(|kept| kept.id == id) {
            Some(kept) => (kept.run, kept.is_unwritten) = (run, is_unwritten),
            None => self.runs.push(KeptRun { id: id.to_owned(), run, is_unwritten }),
        }
    }

    pub fn take_unwritten(&mut self) -> impl Iterator<Item = &Run> {
        self.runs
            .iter_mut()
            .filter_map(|kept| std::mem::take(&mut kept.is_unwritten).then_some(kept.run.as_ref()?))
    }

    pub fn call(&self, run: &str, id: &str) -> Option<&Option<Call>> {
        self.call_position(run, id).map(|position| &self.calls[position].2)
    }

    /// For a call that is not kept already.
    pub fn keep_call(&mut self, run: &str, id: &str, call: Option<Call>) {
        self.calls.push((run.to_owned(), id.to_owned(), call));
    }

    pub fn take_call(&mut self, run: &str, id: &str) -> Option<Option<Call>> {
        self.call_position(run, id).map(|position| self.calls.remove(position).2)
    }

    fn call_position(&self, run: &str, id: &str) -> Option<usize> {
        self.calls.iter().rposition(|own| own.1 == id && own.0 == run)
    }
}

fn distinct<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

/// Drops the older half of `rows` once they are too many.
fn trim<T>(rows: &mut Vec<T>) {
    if rows.len() > MAX_ROWS {
        rows.drain(..rows.len() - MAX_ROWS / 2);
    }
}

impl Tables {
    /// Outside a transaction there is none, since others may be writing.
    pub(crate) fn memo(&self) -> Option<RefMut<'_, Memo>> {
        self.in_transaction.then(|| self.memo.borrow_mut())
    }

    /// For a write. One outside a transaction makes all that is kept void.
    pub(crate) fn memo_to_change(&self) -> Option<RefMut<'_, Memo>> {
        self.memo.borrow_mut().is_committed = false;
        self.memo()
    }

    /// Where each question is a round trip, asks at once for the halts and for all that `wanted`
    /// names. Only a transaction that has touched no run yet gains by it.
    pub fn foresee<'a>(&self, wanted: impl FnOnce() -> Foreseen<'a>) -> Result<()> {
        let is_of_use = |memo: &RefMut<'_, Memo>| {
            !self.database.is_embedded() && memo.runs.is_empty() && memo.calls.is_empty()
        };
        let Some(mut memo) = self.memo().filter(is_of_use) else { return Ok(()) };
        let Foreseen { mut runs, mut calls, mut bindings } = wanted();
        distinct(&mut runs);
        distinct(&mut calls);
        distinct(&mut bindings);
        self.database.lock_all(&runs.iter().map(|id| Lock::Run(id)).collect::<Vec<_>>());
        let (callers, call_ids): (Vec<_>, Vec<_>) = calls.iter().copied().unzip();
        let bound: Vec<_> = bindings.iter().map(String::as_str).collect();
        let params =
            [Keys(&runs), Keys(&callers), Keys(&call_ids), Keys(&bound), Int(Topic::Halt as i64)];
        // One row for each question, in their order; an empty one where there is nothing.
        let sql = include_str!("postgres/foresee.sql");
        let mut answers = self.rows(sql, &params, |row| Ok(row.bytes(0).to_vec()))?.into_iter();
        let mut answer = || answers.next().filter(|body| !body.is_empty());
        for id in runs {
            let run = answer().map(|body| serde_json::from_slice(&body)).transpose()?;
            memo.keep_run(id, run, false);
        }
        for (run, id) in calls {
            let call = answer().map(|body| serde_json::from_slice(&body)).transpose()?;
            memo.keep_call(run, id, call);
        }
        bindings.retain(|_| answer().is_none());
        (memo.without_tickets, memo.has_no_halts) = (bindings, answer().is_none());
        Ok(())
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
        tables.append(<_>::default(), "r", "{}")?;
        Ok((step, tables.head()?.seq))
    };
    for (keep, next) in [(true, 1), (true, 2), (true, 3), (false, 4), (true, 4), (true, 5)] {
        assert_eq!(store.transact(now, keep, step).unwrap(), (next, next as i64));
    }
}
