//! Pruning the log and the working state by age.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use seamgate_store::{PRUNING_EVENT, Pruning, Tables};
use serde_json::json;

use crate::commit::record::{log, said};
use crate::operator::repair::REPAIR_EVENT;
use crate::operator::{Operator, PATIENCE};
use crate::vocabulary::{Event, Filter, Head, OperatorError, Outcome, Pruned, Timestamp, Verdict};

/// How long pruning may keep SQLite's one writer to itself, and how long it then lets hooks have it.
const TURN: Duration = Duration::from_millis(10);
const PAUSE: Duration = Duration::from_millis(3);

impl Operator {
    /// Removes the records older than `before`, and the working state of runs that have been idle
    /// since. The rest of the log still verifies, and says who pruned it. Decided tickets are kept,
    /// and so is all that stops a repeat or counts against a limit.
    pub fn prune(&self, before: Timestamp, by: &str) -> Outcome<Pruned> {
        self.refuse_agent_at_store()?;
        let now = (self.options.clock)();
        let before = before.min(now);
        let verify = || self.read(|tables| tables.verify_before(before).map(Some));
        // Even a reading needs room, for the index of the write-ahead log.
        let verified = verify().or_else(|_| {
            self.store()?.release_reserve();
            verify()
        });
        let Some(old) = verified? else { return Ok(Pruned::default()) };
        let last = match old.flaw {
            None => old.head,
            Some((seq, flaw)) => self.repair_of(seq, before)?.ok_or_else(|| {
                OperatorError::Settled(format!(
                    "nothing was pruned, since that would hide a bad record: {seq} ({flaw})"
                ))
            })?,
        };
        self.change(|tables, now| {
            let through = tables.cut_log(last)?.to_string();
            let args = json!({ "before": before, "through": through });
            let event = Event { args, ..said("", by, None) };
            log(tables, now, PRUNING_EVENT, &event, &Verdict::default()).map(Ok)
        })?;
        if last != old.head {
            return self.prune(before, by);
        }
        // This seals that record, so that all before it can go.
        self.head()?;
        let (mut pruning, mut turn) = (Pruning::new(before, now), Instant::now());
        while !pruning.is_done() {
            pruning = self.prune_step(&mut turn, |tables| pruning.step(tables))?;
        }
        self.prune_undoable(before)?;
        self.store()?.read(Instant::now(), Tables::empty_write_ahead_log)?;
        Ok(pruning.pruned)
    }

    /// The record of the repair that followed the loss of the record `seq`, if it is from `before`
    /// that time. A gap that a person was told of is not hidden by pruning.
    fn repair_of(&self, seq: i64, before: Timestamp) -> Outcome<Option<Head>> {
        let fields = vec![("event", REPAIR_EVENT.to_owned())];
        let filter = Filter { fields, after: seq, until: Some(before), ..Filter::default() };
        let mut head = None;
        self.records(&filter, |record| {
            head = format!("{}:{}", record.seq, record.hash).parse().ok();
            ControlFlow::Break(())
        })?;
        Ok(head)
    }

    /// Commits `work`, and makes way for others if the `turn` that began then is over.
    pub(crate) fn prune_step<T>(
        &self,
        turn: &mut Instant,
        work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> Outcome<T> {
        let outcome = self.store()?.insist(Instant::now() + PATIENCE, work)?;
        if turn.elapsed() > TURN {
            self.store()?.read(Instant::now(), Tables::empty_write_ahead_log)?;
            std::thread::sleep(PAUSE);
            *turn = Instant::now();
        }
        Ok(outcome)
    }
}
