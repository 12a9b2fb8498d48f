//! Hands the log on, in order and at least once. The store keeps how far each destination has got.

use std::time::Duration;

use seamgate::door::{Outcome, short_digest};
use seamgate::{Filter, Order, Paging, Record, Timestamp};
use seamgate_store::Topic;
use serde::{Deserialize, Serialize};

use crate::Insight;

/// How long one server has a destination to itself. Sending must take less.
pub const EXPORT_TURN: Duration = Duration::from_secs(15);

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The last record that the destination took.
    position: i64,
    /// Until when someone is sending the next.
    taken_until: Timestamp,
}

impl Insight<'_> {
    /// Gives `send` the next records that `destination` lacks, at most `most`, and moves on if it
    /// says that they arrived. Gives how many did: none if there are none, or another server is at it.
    pub fn export(
        &self,
        destination: &str,
        most: usize,
        send: impl FnOnce(&[Record]) -> bool,
    ) -> Outcome<usize> {
        // The destination's URL may hold a secret.
        let key = short_digest(destination);
        let progress = |tables: &seamgate_store::Tables| {
            tables.note::<Progress>("", Topic::Export, &key).map(Option::unwrap_or_default)
        };
        let from = self.gate.read(progress)?.position;
        let paging = Paging { cursor: Some(from), limit: most };
        let records = self.gate.0.record_page(&Filter::default(), Order::Ascending, paging)?.items;
        let Some(last) = records.last() else { return Ok(0) };
        let is_turn = self.gate.change(|tables, now| {
            let Progress { position, taken_until } = progress(tables)?;
            let end = now.checked_add(EXPORT_TURN).unwrap_or(now);
            // A turn that ends too late was taken by a clock that has since been set back.
            let is_free = position == from && (taken_until <= now || taken_until > end);
            if is_free {
                let taken = Progress { position, taken_until: end };
                tables.put_note("", Topic::Export, &key, &taken)?;
            }
            Ok(Ok(is_free))
        })?;
        if !is_turn {
            return Ok(0);
        }
        let (reached, sent) = if send(&records) { (last.seq, records.len()) } else { (from, 0) };
        self.gate.change(|tables, _| {
            let position = progress(tables)?.position.max(reached);
            let free = Progress { position, ..Progress::default() };
            tables.put_note("", Topic::Export, &key, &free).map(|()| Ok(sent))
        })
    }
}
