//! Keeps a tally for each hour and each day in the store, and brings them up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use seamgate::door::{Logged, Outcome};
use seamgate::{Filter, Record, Timestamp};
use seamgate_store::{Result, Tables, Topic};
use serde::{Deserialize, Serialize};

use super::refused::Refused;
use super::tickets::{Step, Tickets};
use super::{MAX_TOOLS, Merge, Tally};
use crate::Insight;
use crate::review::{Queue, QueueChanges};
use crate::stretch::{Progress, Stretch};

pub(crate) const HOUR_MS: i64 = 3_600_000;
pub(crate) const DAY_MS: i64 = 24 * HOUR_MS;
/// Tallies of another format are made again from the log.
const FORMAT: u32 = 2;
/// How much one transaction takes in. Verdicts wait for it.
const HOURS_PER_COMMIT: usize = 24;
const RECORDS_PER_COMMIT: i64 = 100_000;
/// A tally with more names than this is set aside, so that adding to its hour stays quick.
const NAMES_PER_PART: usize = 8192;
const MAX_FIRST_CALLS: usize = 4 * MAX_TOOLS;

/// What has been tallied.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Index {
    format: u32,
    /// The tallies are those of the records after the one position and through the other.
    after: i64,
    through: i64,
    /// The start of each day that has a tally, in milliseconds.
    pub days: BTreeSet<i64>,
    /// The times of the earliest and the latest record.
    pub times: Option<(i64, i64)>,
    /// When each tool was first proposed.
    pub tools: BTreeMap<String, i64>,
    pub queue: Queue,
    /// The notes that hold the tickets which people refused.
    pub(super) refused: BTreeSet<i64>,
}

/// An hour's or a day's tally, with the first and last position of its records.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Bucket {
    positions: Option<(i64, i64)>,
    tally: Tally,
    /// How many more tallies of it were set aside.
    parts: u32,
}

impl Merge for Bucket {
    fn merge(&mut self, other: Self) {
        self.positions = widened(self.positions, other.positions);
        self.tally.merge(other.tally);
    }
}

fn widened(own: Option<(i64, i64)>, other: Option<(i64, i64)>) -> Option<(i64, i64)> {
    own.into_iter().chain(other).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// What some records add to the store's tallies.
#[derive(Default)]
struct Addition {
    hours: BTreeMap<i64, Bucket>,
    times: Option<(i64, i64)>,
    tools: BTreeMap<String, i64>,
    reviews: QueueChanges,
    /// What the records do to tickets, until that is counted.
    steps: Vec<Step>,
    refused: Refused,
}

pub(crate) fn start_of(time: i64, length: i64) -> i64 {
    time - time.rem_euclid(length)
}

fn key(start: i64, length: i64) -> String {
    format!("{length} {start}")
}

fn part_key(key: &str, part: u32) -> String {
    format!("{key} {part}")
}

fn add_tools(known: &mut BTreeMap<String, i64>, more: impl IntoIterator<Item = (String, i64)>) {
    for (tool, time) in more {
        if known.len() < MAX_FIRST_CALLS {
            known.entry(tool).or_insert(time);
        }
    }
}

impl Addition {
    fn add(&mut self, record: Record) {
        let (logged, time) = (Logged::read(&record).unwrap_or_default(), record.time);
        let time = time.as_millisecond();
        let bucket = self.hours.entry(start_of(time, HOUR_MS)).or_default();
        bucket.positions = widened(bucket.positions, Some((record.seq, record.seq)));
        bucket.tally.add(&record, &logged);
        self.times = widened(self.times, Some((time, time)));
        if &*logged.event == "before_action" && !self.tools.contains_key(logged.tool()) {
            self.tools.insert(logged.tool().to_owned(), time);
        }
        self.reviews.add(record.seq, &logged);
        self.steps.extend(Step::of(&record, &logged));
    }

    fn extend(&mut self, later: Self, tickets: &mut Tickets<'_>) -> Outcome<()> {
        for (hour, bucket) in later.hours {
            self.hours.entry(hour).or_default().merge(bucket);
        }
        self.times = widened(self.times, later.times);
        add_tools(&mut self.tools, later.tools);
        self.reviews.extend(later.reviews);
        later.steps.into_iter().try_for_each(|step| {
            let hour = start_of(step.time, HOUR_MS);
            let tally = &mut self.hours.entry(hour).or_default().tally;
            tickets.count(step, hour, tally, &mut self.refused)
        })
    }

    fn write(&self, tables: &Tables, index: &mut Index) -> Result<()> {
        let add = |key: String, more: Bucket| {
            let mut bucket: Bucket = tables.note("", Topic::Tally, &key)?.unwrap_or_default();
            bucket.merge(more);
            let names: usize = bucket.tally.lists().iter().map(|list| list.names()).sum();
            if names > NAMES_PER_PART {
                let full = std::mem::take(&mut bucket.tally);
                tables.put_note("", Topic::Tally, &part_key(&key, bucket.parts), &full)?;
                bucket.parts += 1;
            }
            tables.put_note("", Topic::Tally, &key, &bucket)
        };
        let mut days = BTreeMap::<i64, Bucket>::new();
        for (hour, bucket) in &self.hours {
            days.entry(start_of(*hour, DAY_MS)).or_default().merge(bucket.clone());
            add(key(*hour, HOUR_MS), bucket.clone())?;
        }
        index.days.extend(days.keys());
        days.into_iter().try_for_each(|(day, bucket)| add(key(day, DAY_MS), bucket))?;
        index.times = widened(index.times, self.times);
        add_tools(&mut index.tools, self.tools.clone());
        self.refused.write(tables, index)?;
        index.queue.apply(tables, &self.reviews)
    }
}

impl Index {
    pub(crate) fn read(tables: &Tables) -> Result<Self> {
        let index: Option<serde_json::Value> = tables.note("", Topic::Tally, "")?;
        Ok(index.and_then(|own| serde_json::from_value(own).ok()).unwrap_or_default())
    }

    pub(crate) fn write(&self, tables: &Tables) -> Result<()> {
        tables.put_note("", Topic::Tally, "", self)
    }

    /// Whether some tool's first call may have gone unnoted.
    pub(crate) fn lacks_tools(&self) -> bool {
        self.tools.len() >= MAX_FIRST_CALLS
    }

    fn mark(&self) -> (u32, i64, i64) {
        (self.format, self.after, self.through)
    }
}

impl Insight<'_> {
    /// Adds the records that are new to the tallies behind [`Self::report`], [`Self::stats`] and
    /// [`Self::reviews`], which do so themselves. Several processes may do this at once.
    pub fn tally(&self, progress: Progress<'_>) -> Outcome<()> {
        // A server keeps its own.
        if self.gate.options().server.is_some() { Ok(()) } else { self.tallied(progress).map(drop) }
    }

    pub(crate) fn tallied(&self, progress: Progress<'_>) -> Outcome<Index> {
        let mut wanted = None;
        loop {
            let index = self.gate.read(Index::read)?;
            let log = self.stretch(&Filter::default())?;
            // Pruned records must not live on in a tally.
            let is_sound =
                index.format == FORMAT && index.after == log.after && index.through <= log.through;
            if is_sound && index.through >= *wanted.get_or_insert(log.through) {
                return Ok(index);
            } else if log.through == 0 && index.through == 0 {
                return Ok(Index::default());
            } else if is_sound {
                self.add_records(&index, Stretch { after: index.through, ..log }, progress)?;
            } else {
                wanted = None;
                let refused = self.refused_through(log.after)?;
                self.amend(index.mark(), |tables, index| {
                    let (after, through) = (log.after, log.after);
                    *index = Index { format: FORMAT, after, through, ..Index::default() };
                    tables.clear_notes("", Topic::Tally)?;
                    tables.clear_notes("", Topic::Review)?;
                    refused.write(tables, index)
                })?;
            }
        }
    }

    /// Stops as soon as another process is found to have got further.
    fn add_records(&self, index: &Index, new: Stretch, progress: Progress<'_>) -> Outcome<()> {
        let (mut mark, mut addition) = (index.mark(), Addition::default());
        let mut tickets = Tickets::new(self.gate);
        self.in_pages(new, &Filter::default(), Addition::add, progress, |page, end| {
            addition.extend(page, &mut tickets)?;
            if end < new.through
                && end - mark.2 < RECORDS_PER_COMMIT
                && addition.hours.len() < HOURS_PER_COMMIT
            {
                return Ok(ControlFlow::Continue(()));
            }
            let addition = std::mem::take(&mut addition);
            let is_written = self.amend(mark, |tables, index| {
                index.through = end;
                addition.write(tables, index)
            })?;
            mark.2 = end;
            Ok(if is_written { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })
    }

    /// Changes the tallies if they still stand at `mark`, and says whether they did.
    fn amend(
        &self,
        mark: (u32, i64, i64),
        amend: impl Fn(&Tables, &mut Index) -> Result<()>,
    ) -> Outcome<bool> {
        self.gate.derive(|tables| {
            let mut index = Index::read(tables)?;
            if index.mark() != mark {
                return Ok(false);
            }
            amend(tables, &mut index)?;
            index.write(tables).map(|()| true)
        })
    }

    /// Visits tallies that between them hold every record from `since` on, oldest first. Each is of
    /// at most `step`, an hour or a day, and comes with the start of its step.
    pub(crate) fn tallies(
        &self,
        index: &Index,
        since: i64,
        step: i64,
        mut visit: impl FnMut(i64, Tally),
    ) -> Outcome<()> {
        for day in index.days.range(start_of(since, DAY_MS)..).copied() {
            let length = if day < since { HOUR_MS } else { step };
            let starts = (day..day + DAY_MS).step_by(length as usize);
            for start in starts.filter(|start| start + length > since) {
                let key = key(start, length);
                let kept = self.gate.read(|tables| tables.note("", Topic::Tally, &key))?;
                let Some(Bucket { positions: Some((first, last)), tally, parts }) = kept else {
                    continue;
                };
                let mut visit = |tally| visit(start_of(start, step), tally);
                if start < since {
                    let stretch = Stretch { after: first - 1, through: last };
                    self.tallies_between(stretch, since, start + length, visit)?;
                    continue;
                }
                for part in 0..parts {
                    let key = part_key(&key, part);
                    let full = self.gate.read(|tables| tables.note("", Topic::Tally, &key))?;
                    visit(full.unwrap_or_default());
                }
                visit(tally);
            }
        }
        Ok(())
    }

    /// Part of an hour has no tally of its own.
    fn tallies_between(
        &self,
        stretch: Stretch,
        from: i64,
        until: i64,
        mut visit: impl FnMut(Tally),
    ) -> Outcome<()> {
        let [since, until] = [from, until].map(|time| Timestamp::from_millisecond(time).ok());
        let (mut tickets, filter) =
            (Tickets::new(self.gate), Filter { since, until, ..<_>::default() });
        let take = |mut page: Addition, _| {
            let mut tally = page.hours.pop_first().unwrap_or_default().1.tally;
            for step in page.steps {
                tickets.count(step, from, &mut tally, &mut page.refused)?;
            }
            visit(tally);
            Ok(ControlFlow::Continue(()))
        };
        self.in_pages(stretch, &filter, Addition::add, &|_, _| (), take)
    }
}
