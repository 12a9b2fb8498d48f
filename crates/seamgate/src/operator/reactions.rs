//! The outbox as a person sees and mends it.

use seamgate_policy::Policy;
use seamgate_store::Tables;
use serde::Serialize;

use crate::commit::reactions::outbox::{Entry, Lane, Loss, Shelf};
use crate::commit::reactions::{transcript, wake};
use crate::operator::Operator;
use crate::vocabulary::Outcome;

/// How one reaction's messages stand.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReactionStatus {
    /// Its id, or else its command or host.
    pub reaction: String,
    /// The policy file that names it.
    pub file: String,
    /// How many messages wait to be delivered.
    pub waiting: usize,
    /// How many were given up.
    pub failed: u64,
    /// What last went wrong with any of those.
    pub error: Option<String>,
}

impl Operator {
    /// Each reaction that has had a message.
    pub fn reactions(&self) -> Outcome<Vec<ReactionStatus>> {
        let status = |tables: &Tables, lane: Lane| {
            let waiting: Vec<Entry> = Shelf::Waiting.list(tables, &lane.id)?;
            let loss: Loss = Shelf::Loss.get(tables, &lane.id)?.unwrap_or_default();
            Ok(ReactionStatus {
                reaction: lane.receiver.id.unwrap_or_else(|| lane.receiver.target.to_string()),
                file: lane.receiver.file,
                waiting: waiting.len(),
                failed: loss.count,
                error: waiting.into_iter().rev().find_map(|entry| entry.error).or(loss.error),
            })
        };
        self.read(|tables| {
            Shelf::Lane.list(tables, "")?.into_iter().map(|lane| status(tables, lane)).collect()
        })
    }

    /// Has every message that waits or was given up tried at once, and says how many there are.
    pub fn retry_reactions(&self) -> Outcome<usize> {
        let entries = self.take_messages(|tables, entry| {
            let due = (self.options.clock)();
            // One with no error yet is new, or in a courier's hands.
            let is_stalled = Shelf::Failed.remove(tables, &entry.key())? || entry.error.is_some();
            if is_stalled {
                let anew = Entry { attempts: 0, due, error: None, ..entry.clone() };
                Shelf::Waiting.put(tables, &entry.key(), &anew)?;
            }
            Ok(())
        })?;
        wake(&self.options, &mut entries.iter().map(|entry| entry.lane.clone()).collect());
        Ok(entries.len())
    }

    /// Drops every message that waits or was given up, and says how many there were.
    pub fn clear_reactions(&self) -> Outcome<usize> {
        let entries = self.take_messages(|tables, entry| {
            let shelves = [Shelf::Waiting, Shelf::Failed, Shelf::Body];
            shelves.iter().try_for_each(|shelf| shelf.remove(tables, &entry.key()).map(drop))
        })?;
        entries.iter().for_each(|entry| transcript::discard(&self.options, entry));
        Ok(entries.len())
    }

    /// Lets the messages that wait follow the reactions of a policy that has just been trusted.
    pub(crate) fn renew_lanes(&self, policy: &Policy) -> Outcome<()> {
        for lane in policy.reactions().map(|own| Lane::of(&own.receiver, &self.options)) {
            // A webhook's secret is left as the hooks' own variables chose it.
            if lane.runs_a_program() && self.read(|tables| Lane::find(tables, &lane.id))?.is_some()
            {
                self.change(|tables, _| lane.open(tables).map(Ok))?;
            }
        }
        Ok(())
    }

    fn take_messages(
        &self,
        take: impl Fn(&Tables, &Entry) -> seamgate_store::Result<()>,
    ) -> Outcome<Vec<Entry>> {
        self.change(|tables, _| {
            let mut entries: Vec<Entry> = Shelf::Waiting.list(tables, "")?;
            entries.extend(Shelf::Failed.list(tables, "")?);
            entries.iter().try_for_each(|entry| take(tables, entry))?;
            for lane in Shelf::Lane.list::<Lane>(tables, "")? {
                Shelf::Loss.remove(tables, &lane.id)?;
            }
            Ok(Ok(entries))
        })
    }
}
