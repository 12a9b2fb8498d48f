//! Where each question is a round trip, asks at once for all that a transaction is about to read.

use crate::database::Lock;
use crate::database::Param::{Int, Keys};
use crate::rows::{Kind, Row, RowKey};
use crate::{Result, Tables, Topic};

/// What a transaction is about to read, besides the halts.
#[derive(Debug, Default)]
pub struct Foreseen<'a> {
    /// Runs, by id.
    pub runs: Vec<&'a str>,
    /// Calls, by run and id. Those runs must be among the others.
    pub calls: Vec<(&'a str, &'a str)>,
    /// Bindings, to which tickets may speak.
    pub bindings: Vec<String>,
}

fn distinct<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

impl Tables {
    /// Only a transaction on PostgreSQL that has read nothing yet gains by it.
    pub fn foresee<'a>(&self, wanted: impl FnOnce() -> Foreseen<'a>) -> Result<()> {
        if self.journal.is_some()
            || !self.is_in_transaction()
            || !self.draft.borrow().rows.0.is_empty()
        {
            return Ok(());
        }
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
        let mut answers = self.texts(include_str!("postgres/foresee.sql"), &params)?.into_iter();
        let mut answer = || answers.next().filter(|body| !body.is_empty());
        let runs = runs.iter().map(|id| RowKey::new(Kind::Run, id, ""));
        for key in runs.chain(calls.iter().map(|(run, id)| RowKey::new(Kind::Call, run, id))) {
            self.learn(key, Row::known(answer()));
        }
        let bindings = bound.iter().map(|own| RowKey::new(Kind::NoTickets, own, ""));
        let searches = bindings.chain([RowKey::new(Kind::NoNotes(Topic::Halt as u8), "", "")]);
        searches.filter(|_| answer().is_none()).for_each(|key| self.learn(key, Row::default()));
        Ok(())
    }
}
