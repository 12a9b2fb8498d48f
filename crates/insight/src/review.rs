//! Spot checks: a queue of sampled reversible writes, and of what `flag` rules caught.
//!
//! A verdict only marks its record. The queue is drawn from the log, along with the tallies.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use seamgate::door::{Logged, Outcome, Why, log, parsed, said};
use seamgate::{Event, Filter, MAX_PAGE, OperatorError, Record, Role, Seam, Verdict};
use seamgate_store::{Result, Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Insight;
use crate::tally::Index;

const CLOSED: &str = "review_closed";
/// One note holds the open reviews among this many records.
const NOTE_RECORDS: i64 = 4096;
/// How many records after an attempt are searched for its effect.
const EFFECT_RECORDS: i64 = 2000;
/// A record that waits for a person's look.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// The record's position in the log, which names the review.
    pub seq: i64,
    /// Why it is in the queue.
    pub why: Why,
    /// The `flag` rules that caught it.
    pub rules: Vec<String>,
    /// The record.
    pub record: Value,
    /// The record of its effect, if one was reported.
    pub effect: Option<Value>,
}

/// A page of the queue, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reviews {
    /// The reviews.
    pub items: Vec<Review>,
    /// The cursor of the next page.
    pub next: Option<i64>,
    /// How many are open in all.
    pub open: u64,
}

/// How many reviews each note holds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Queue(BTreeMap<i64, u64>);

/// For some positions, whether a review is open there now.
#[derive(Default)]
pub(crate) struct QueueChanges(BTreeMap<i64, bool>);

impl QueueChanges {
    pub(crate) fn add(&mut self, seq: i64, logged: &Logged<'_>) {
        if logged.review.is_some() {
            self.0.insert(seq, true);
        } else if &*logged.event == CLOSED {
            let closed = parsed::<Value>(logged.args).and_then(|args| args["seq"].as_i64());
            self.0.extend(closed.map(|seq| (seq, false)));
        }
    }

    pub(crate) fn extend(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

fn open_in(tables: &Tables, note: i64) -> Result<BTreeSet<i64>> {
    Ok(tables.note("", Topic::Review, &note.to_string())?.unwrap_or_default())
}

impl Queue {
    pub(crate) fn open(&self) -> u64 {
        self.0.values().sum()
    }

    pub(crate) fn apply(&mut self, tables: &Tables, changes: &QueueChanges) -> Result<()> {
        let changes: Vec<_> = changes.0.iter().map(|(seq, is_open)| (*seq, *is_open)).collect();
        for changes in changes.chunk_by(|a, b| a.0 / NOTE_RECORDS == b.0 / NOTE_RECORDS) {
            let note = changes[0].0 / NOTE_RECORDS;
            let mut open = open_in(tables, note)?;
            for (seq, is_open) in changes {
                let _ = if *is_open { open.insert(*seq) } else { open.remove(seq) };
            }
            tables.put_note("", Topic::Review, &note.to_string(), &open)?;
            self.0.insert(note, open.len() as u64);
        }
        self.0.retain(|_, count| *count > 0);
        Ok(())
    }
}

impl Insight<'_> {
    /// Up to `limit` open reviews after `cursor`.
    pub fn reviews(&self, cursor: Option<i64>, limit: usize) -> Outcome<Reviews> {
        let limit = limit.clamp(1, MAX_PAGE);
        let query =
            [("cursor", cursor.map(|own| own.to_string())), ("limit", Some(limit.to_string()))];
        if let Some(answer) = self.gate.get("reviews", &query) {
            return answer;
        }
        let (queue, after) = (self.tallied(&|_, _| ())?.queue, cursor.unwrap_or_default());
        let mut open = Vec::new();
        for (note, _) in queue.0.range(after / NOTE_RECORDS..) {
            let held = self.gate.read(|tables| open_in(tables, *note))?;
            open.extend(held.into_iter().filter(|seq| *seq > after));
            if open.len() > limit {
                break;
            }
        }
        let next = (open.len() > limit).then(|| open[limit - 1]);
        let items = open.into_iter().take(limit).filter_map(|seq| self.review(seq).transpose());
        Ok(Reviews { items: items.collect::<Outcome<_>>()?, next, open: queue.open() })
    }

    /// Takes a review off the queue, and records who did so with their note.
    pub fn close_review(&self, seq: i64, by: &str, note: &str) -> Outcome<Review> {
        if note.trim().is_empty() {
            return Err(OperatorError::NoNote);
        }
        let path = ["reviews", &seq.to_string(), "close"];
        if let Some(answer) = self.gate.post(&path, &json!({ "note": note })) {
            return answer;
        }
        self.tally(&|_, _| ())?;
        let review = self.review(seq)?;
        let review = review.ok_or_else(|| OperatorError::Unknown(format!("review {seq}")))?;
        let text = |field: &str| review.record[field].as_str();
        if by.trim().is_empty() || text("actor") == Some(by) {
            let why = format!("review {seq} needs a named person other than its own actor");
            return Err(OperatorError::Forbidden(why));
        }
        let event = Event {
            args: json!({ "seq": seq }),
            ..said(text("run").unwrap_or_default(), by, Some(note))
        };
        let execution_id = text("execution_id").map(str::to_owned);
        let verdict = Verdict { execution_id, ..Verdict::default() };
        self.gate.change(|tables, now| {
            let mut index = Index::read(tables)?;
            if !open_in(tables, seq / NOTE_RECORDS)?.contains(&seq) {
                return Ok(Err(OperatorError::Settled(format!("review {seq} is already closed"))));
            }
            index.queue.apply(tables, &QueueChanges([(seq, false)].into()))?;
            index.write(tables)?;
            log(tables, now, CLOSED, &event, &verdict).map(Ok)
        })?;
        Ok(review)
    }

    fn review(&self, seq: i64) -> Outcome<Option<Review>> {
        let Some(record) = self.record(seq)? else { return Ok(None) };
        let Some(logged @ Logged { review: Some(why), .. }) = Logged::read(&record) else {
            return Ok(None);
        };
        let attempt = logged.execution_id.as_deref();
        let effect = attempt.filter(|_| logged.seam() == Some(Seam::BeforeAction)).map(|id| {
            self.gate.first(&Filter {
                run: Some(logged.run.to_owned()),
                fields: vec![("execution_id", id.to_owned()), ("event", "after_action".into())],
                after: seq,
                through: Some(seq + EFFECT_RECORDS),
                ..Filter::default()
            })
        });
        let json = |record: &Record| serde_json::from_str(&record.to_json()).unwrap_or_default();
        let flags = logged.watched.iter().filter(|own| own.role == Role::Flag);
        Ok(Some(Review {
            seq,
            why,
            rules: flags.map(|own| own.rule.to_owned()).collect(),
            record: json(&record),
            effect: effect.transpose()?.flatten().as_ref().map(json),
        }))
    }
}
