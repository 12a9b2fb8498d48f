//! The limits' counters, as they would have stood.
//!
//! Each is summed twice: as it was charged, and as it would have been. A record says what its
//! counter really stood at, so whatever the replayed records do not explain is carried over.

use std::collections::{HashMap, VecDeque};

use seamgate::door::{LimitUse, bounds};
use seamgate_policy::Decimal;

use super::recent::Recent;

/// Past these, counters that the replay has lost track of give `unknown`.
const MAX_COUNTERS: usize = 110_000;
const MAX_WINDOWED_CHARGES: usize = 1 << 19;
/// How long after an action it can still be found never to have run, in actions that were charged.
const RELEASABLE: usize = 7000;

/// What was charged, and what would have been.
#[derive(Clone, Copy, Default)]
struct Sums {
    was: Decimal,
    now: Decimal,
}

impl Sums {
    fn add(&mut self, other: Self) {
        (self.was, self.now) =
            (self.was.saturating_add(other.was), self.now.saturating_add(other.now));
    }

    fn negated(self) -> Self {
        Self { was: -self.was, now: -self.now }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    /// When it stops counting.
    until: i64,
    counter: u64,
    sums: Sums,
}

impl Entry {
    /// Whether the two can be held as one.
    fn is_beside(&self, other: &Self) -> bool {
        (self.until, self.counter) == (other.until, other.counter)
    }
}

#[derive(Default)]
pub(super) struct LimitHistory {
    counters: HashMap<u64, Sums>,
    /// By the length of their window, oldest first.
    windows: HashMap<i64, VecDeque<Entry>>,
    /// By execution.
    releasable: Recent<u64, Vec<(Option<i64>, Entry)>, RELEASABLE>,
    /// Until when a charge that found no room would count; and one that differs from what it was.
    lost_until: i64,
    lost_change_until: i64,
}

impl LimitHistory {
    /// Drops the charges that have left their windows.
    pub(super) fn advance(&mut self, time: i64) {
        for entries in self.windows.values_mut() {
            while let Some(entry) = entries.pop_front_if(|entry| entry.until <= time) {
                add(&mut self.counters, entry.counter, entry.sums.negated());
            }
        }
    }

    /// What `counter` would have stood at, given the record's own `tolls`.
    pub(super) fn used(&self, counter: u64, limit_uses: &[LimitUse], time: i64) -> Option<Decimal> {
        let Sums { was, now } = self.counters.get(&counter).copied().unwrap_or_default();
        let recorded =
            limit_uses.iter().find(|counted| counted.counter == counter).and_then(|own| own.used);
        let (used, unsure_until) = match recorded {
            Some(used) => (used.saturating_add(now - was), self.lost_change_until),
            None => (now, self.lost_until),
        };
        (time >= unsure_until).then_some(used.max(Decimal::ZERO))
    }

    /// Charges one event: `was` as it was, and `now` as it would have been.
    pub(super) fn charge(
        &mut self,
        time: i64,
        execution: Option<u64>,
        was: &[LimitUse],
        now: &[LimitUse],
    ) {
        let [was, now] = [was, now].map(|limit_uses| {
            bounds::amounts(limit_uses.iter().map(|own| ((own.counter, own.window), own.amount)))
        });
        let entry = |key @ &(counter, window): &(u64, Option<i64>)| {
            let [was, now] = [&was, &now].map(|own| own.get(key).copied().unwrap_or_default());
            let until = window.map_or(i64::MAX, |own| time + own);
            (window, Entry { until, counter, sums: Sums { was, now } })
        };
        let new = now.keys().filter(|key| !was.contains_key(key));
        let mut entries: Vec<_> = was.keys().chain(new).map(entry).collect();
        entries.retain(|(window, entry)| self.enter(*window, *entry));
        if let Some(execution) = execution.filter(|_| !entries.is_empty()) {
            entries.shrink_to_fit();
            self.releasable.insert(execution, entries);
        }
    }

    fn enter(&mut self, window: Option<i64>, entry: Entry) -> bool {
        let held: usize = self.windows.values().map(VecDeque::len).sum();
        if self.counters.len() >= MAX_COUNTERS && !self.counters.contains_key(&entry.counter)
            || window.is_some() && held >= MAX_WINDOWED_CHARGES
        {
            self.lost_until = self.lost_until.max(entry.until);
            if entry.sums.was != entry.sums.now {
                self.lost_change_until = self.lost_change_until.max(entry.until);
            }
            return false;
        }
        add(&mut self.counters, entry.counter, entry.sums);
        if let Some(entries) = window.map(|window| self.windows.entry(window).or_default()) {
            match entries.back_mut().filter(|last| last.is_beside(&entry)) {
                Some(last) => last.sums.add(entry.sums),
                None => entries.push_back(entry),
            }
        }
        true
    }

    /// Gives back what an action that never ran was charged.
    pub(super) fn release(&mut self, execution: u64) {
        for (window, entry) in self.releasable.remove(execution).into_iter().flatten() {
            if let Some(entries) = window.and_then(|window| self.windows.get_mut(&window)) {
                let Some(held) = entries.iter_mut().rfind(|own| own.is_beside(&entry)) else {
                    continue;
                };
                held.sums.add(entry.sums.negated());
            }
            add(&mut self.counters, entry.counter, entry.sums.negated());
        }
    }
}

fn add(counters: &mut HashMap<u64, Sums>, counter: u64, sums: Sums) {
    let total = counters.entry(counter).or_default();
    total.add(sums);
    if total.was.is_zero() && total.now.is_zero() {
        counters.remove(&counter);
    }
}

#[test]
fn past_its_bounds_it_still_knows_what_the_records_tell() {
    let counted = |counter, used| LimitUse { counter, window: None, amount: Decimal::ONE, used };
    let (mut ledger, last) = (LimitHistory::default(), MAX_COUNTERS as u64);
    (0..=last).for_each(|own| ledger.charge(0, None, &[counted(own, None)], &[counted(own, None)]));
    assert_eq!(ledger.counters.len(), MAX_COUNTERS);
    let recorded = [counted(last, Some(Decimal::TEN))];
    assert_eq!(ledger.used(last, &recorded, 1), Some(Decimal::TEN));
    assert_eq!(ledger.used(last, &[], 1), None);
    ledger.charge(1, None, &recorded, &[]);
    assert_eq!(ledger.used(last, &recorded, 2), None);
}
