//! Small things to remember, by scope, topic and key.

use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::Param::{self, Int, Key, Keys, Text};
use crate::database::{Lock, MAX_KEY_BYTES};
use crate::{Result, Tables};

/// What a note is about. The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// Where the log was last pruned.
    Pruned = 20,
    /// A halt, by actor.
    Halt = 1,
    /// The call that holds a `once_per` key.
    Once = 2,
    /// A counter's running total.
    Counter = 3,
    /// A run's last checkpoint.
    Checkpoint = 4,
    /// A file that a run has written.
    Touched = 5,
    /// A digest of something that vouches in a run.
    Vouched = 6,
    /// An action of a run's present step.
    StepAction = 7,
    /// An action of a run that was refused.
    Refusal = 8,
    /// A tool's pinned definition.
    Pin = 9,
    /// What an undo of an execution needs, by its id.
    Undo = 16,
    /// A server's token, by its digest.
    Token = 10,
    /// A session of the console, or a code that begins one, by its digest.
    Session = 11,
    /// A reaction's receiver, or a message for it.
    Outbox = 12,
    /// The open reviews in a stretch of the log.
    Review = 14,
    /// What an hour's or a day's records add up to, and how far they have been added.
    Tally = 15,
    /// How far the log has been exported to one destination.
    Export = 18,
    /// The call that an identical one under a new id would repeat.
    Unsettled = 21,
    /// The expressions from which a tool's `once_per` keys have been made.
    KeyExpressions = 22,
    /// What a run's hooks were last told, in case another hook asks the same.
    Answered = 23,
    /// All that a ticket's action would lose, where that is more than the ticket holds.
    Loss = 24,
    /// What was last written to see whether the store takes writes.
    Probe = 30,
}

const SELECT_ONE: &str = "SELECT body FROM notes WHERE scope = $1 AND topic = $2 AND key = $3";

impl Tables {
    /// One note.
    pub fn note<T: DeserializeOwned>(
        &self,
        scope: &str,
        topic: Topic,
        key: &str,
    ) -> Result<Option<T>> {
        self.lock_scope(scope, topic);
        let params = [Key(scope), Int(topic as i64), Key(key)];
        let note = self.rows(SELECT_ONE, &params, |row| {
            self.saw_note(scope, topic, key, Some(row.bytes(0)));
            Ok(serde_json::from_slice(row.bytes(0))?)
        });
        let note = note?.pop();
        if note.is_none() {
            self.saw_note(scope, topic, key, None);
        }
        Ok(note)
    }

    /// A scope's notes on a topic, in the order of their keys.
    pub fn notes<T: DeserializeOwned>(&self, scope: &str, topic: Topic) -> Result<Vec<T>> {
        let memo = self.memo().filter(|_| topic == Topic::Halt && scope.is_empty());
        if memo.as_ref().is_some_and(|memo| memo.has_no_halts) {
            return Ok(Vec::new());
        }
        let sql = self.pick(
            "SELECT key, body FROM notes WHERE scope = $1 AND topic = $2 ORDER BY key",
            "SELECT name, body FROM notes WHERE scope = $1 AND topic = $2 ORDER BY key",
        );
        let notes = self.listed_notes(sql, &[Key(scope), Int(topic as i64)], scope, topic)?;
        if let Some(mut memo) = memo {
            memo.has_no_halts = notes.is_empty();
        }
        Ok(notes.into_iter().map(|(_, note)| note).collect())
    }

    /// Up to `limit` of a scope's notes on a topic whose keys come after `after_key`, with those keys.
    pub fn keyed_notes<T: DeserializeOwned>(
        &self,
        scope: &str,
        topic: Topic,
        after_key: &str,
        limit: usize,
    ) -> Result<Vec<(String, T)>> {
        let sql = format!(
            "SELECT {}, body FROM notes WHERE scope = $1 AND topic = $2 AND key > $3 \
             ORDER BY key LIMIT $4",
            self.pick("key", "name")
        );
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let params = [Key(scope), Int(topic as i64), Key(after_key), Int(limit)];
        self.listed_notes(&sql, &params, scope, topic)
    }

    /// Saves a note.
    pub fn put_note(
        &self,
        scope: &str,
        topic: Topic,
        key: &str,
        note: &impl Serialize,
    ) -> Result<()> {
        self.write_note(scope, topic, key, &serde_json::to_string(note)?)
    }

    /// Saves the same note under each of `keys`, of which there may be tens of thousands.
    pub fn put_notes(
        &self,
        scope: &str,
        topic: Topic,
        keys: &BTreeSet<String>,
        note: &impl Serialize,
    ) -> Result<()> {
        let body = serde_json::to_string(note)?;
        let fits_one_statement = !self.database.is_embedded()
            && !scope.is_empty()
            && keys.iter().map(String::len).max().is_some_and(|most| most <= MAX_KEY_BYTES);
        if !fits_one_statement {
            return keys.iter().try_for_each(|key| self.write_note(scope, topic, key, &body));
        }
        self.claim_note(scope, topic, "")?;
        let sql = "INSERT INTO notes SELECT $1, $2, key, $4, key FROM unnest($3::bytea[]) key \
            ON CONFLICT (scope, topic, key) DO UPDATE SET body = excluded.body \
            WHERE notes.body <> excluded.body";
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        self.database.write(sql, &[Key(scope), Int(topic as i64), Keys(&keys), Text(&body)])
    }

    /// Forgets one note, and says whether there was one.
    pub fn remove_note(&self, scope: &str, topic: Topic, key: &str) -> Result<bool> {
        self.claim_note(scope, topic, key)?;
        let sql = "DELETE FROM notes WHERE scope = $1 AND topic = $2 AND key = $3";
        Ok(self.database.execute(sql, &[Key(scope), Int(topic as i64), Key(key)])? > 0)
    }

    /// Forgets a scope's notes on a topic.
    pub fn clear_notes(&self, scope: &str, topic: Topic) -> Result<()> {
        self.notes_change(topic);
        self.lock_scope(scope, topic);
        // Compared later, a note that was read would seem to have been removed by someone else.
        let seen = self.seen_notes.borrow().clone();
        for (_, key) in seen.iter().filter(|own| scope.is_empty() && own.0 == topic) {
            self.claim_note(scope, topic, key)?;
        }
        let sql = "DELETE FROM notes WHERE scope = $1 AND topic = $2";
        self.database.write(sql, &[Key(scope), Int(topic as i64)])
    }

    fn write_note(&self, scope: &str, topic: Topic, key: &str, body: &str) -> Result<()> {
        self.claim_note(scope, topic, key)?;
        // PostgreSQL's index holds a long key shortened, so there it is also kept whole.
        let row = [Key(scope), Int(topic as i64), Key(key), Text(body), Text(key)];
        let (sql, row) = self.pick(
            ("REPLACE INTO notes VALUES ($1, $2, $3, $4)", &row[..4]),
            (
                "INSERT INTO notes VALUES ($1, $2, $3, $4, $5) \
                    ON CONFLICT (scope, topic, key) DO UPDATE SET body = excluded.body",
                &row[..],
            ),
        );
        self.database.write(sql, row)
    }

    fn listed_notes<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: &[Param<'_>],
        scope: &str,
        topic: Topic,
    ) -> Result<Vec<(String, T)>> {
        self.lock_scope(scope, topic);
        self.rows(sql, params, |row| {
            let key = String::from_utf8_lossy(row.bytes(0)).into_owned();
            self.saw_note(scope, topic, &key, Some(row.bytes(1)));
            Ok((key, serde_json::from_slice(row.bytes(1))?))
        })
    }

    /// A scope is a run or a counter, and is locked whole. Notes without one, such as halts and pins,
    /// are read by every run: those are locked only to be written, each by itself.
    fn lock_scope(&self, scope: &str, topic: Topic) {
        match topic {
            _ if scope.is_empty() => {}
            Topic::Counter => self.database.lock(Lock::Counter(scope)),
            _ => self.database.lock(Lock::Run(scope)),
        }
    }

    fn saw_note(&self, scope: &str, topic: Topic, key: &str, body: Option<&[u8]>) {
        if scope.is_empty() && self.in_transaction && !self.database.is_embedded() {
            self.seen_notes.borrow_mut().push((topic, key.to_owned()));
            self.database.saw(Lock::Note(topic, key), body);
        }
    }

    fn claim_note(&self, scope: &str, topic: Topic, key: &str) -> Result<()> {
        self.notes_change(topic);
        self.lock_scope(scope, topic);
        if !scope.is_empty() {
            return Ok(());
        }
        let params = [Key(scope), Int(topic as i64), Key(key)];
        self.database.claim(Lock::Note(topic, key), SELECT_ONE, &params)
    }
}
