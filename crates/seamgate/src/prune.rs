//! Pruning the log and the working state by age.

use std::time::{Duration, Instant};

use seamgate_store::{PRUNING_EVENT, Pruning, Tables};
use serde_json::json;

use crate::operator::{Outcome, PATIENCE, log, said};
use crate::{Event, Operator, OperatorError, Pruned, Timestamp, Verdict};

/// How long pruning may keep SQLite's one writer to itself, and how long it then lets hooks have it.
const TURN: Duration = Duration::from_millis(10);
const PAUSE: Duration = Duration::from_millis(3);

impl Operator {
    /// Removes the records older than `before`, and the working state of runs that have been idle
    /// since. The rest of the log still verifies, and says who pruned it. Decided tickets are kept,
    /// and so is all that stops a repeat or counts against a limit.
    pub fn prune(&self, before: Timestamp, by: &str) -> Outcome<Pruned> {
        let now = (self.options.clock)();
        let before = before.min(now);
        let Some(old) = self.read(|tables| tables.verify_before(before).map(Some))? else {
            return Ok(Pruned::default());
        };
        if let Some((seq, flaw)) = old.flaw {
            return Err(OperatorError::Settled(format!(
                "nothing was pruned, since that would hide a bad record: {seq} ({flaw})"
            )));
        }
        self.change(|tables, now| {
            let through = tables.cut_log(old.head)?.to_string();
            let args = json!({ "before": before, "through": through });
            let event = Event { args, ..said("", by, None) };
            log(tables, now, PRUNING_EVENT, &event, &Verdict::default()).map(Ok)
        })?;
        // This seals that record, so that all before it can go.
        self.head()?;
        let (mut pruning, mut turn) = (Pruning::new(before, now), Instant::now());
        while !pruning.is_done() {
            pruning = self.prune_step(&mut turn, |tables| pruning.step(tables))?;
        }
        self.prune_undoable(before)?;
        self.store.read(Instant::now(), Tables::empty_write_ahead_log)?;
        Ok(pruning.pruned)
    }

    /// Commits `work`, and makes way for others if the `turn` that began then is over.
    pub(crate) fn prune_step<T>(
        &self,
        turn: &mut Instant,
        work: impl FnMut(&Tables) -> seamgate_store::Result<T>,
    ) -> Outcome<T> {
        let outcome = self.store.transact(Instant::now() + PATIENCE, true, work)?;
        if turn.elapsed() > TURN {
            self.store.read(Instant::now(), Tables::empty_write_ahead_log)?;
            std::thread::sleep(PAUSE);
            *turn = Instant::now();
        }
        Ok(outcome)
    }
}
