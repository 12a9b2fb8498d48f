//! Small things to remember, by scope, topic and key.

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Tables};

/// What a note is about. The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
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
}

impl Tables {
    /// One note.
    pub fn note<T: DeserializeOwned>(
        &self,
        scope: &str,
        topic: Topic,
        key: &str,
    ) -> Result<Option<T>> {
        let sql = "SELECT body FROM notes WHERE scope = $1 AND topic = $2 AND key = $3";
        Ok(self.documents(sql, params![scope, topic as u8, key])?.pop())
    }

    /// A scope's notes on a topic, in the order of their keys.
    pub fn notes<T: DeserializeOwned>(&self, scope: &str, topic: Topic) -> Result<Vec<T>> {
        let memo = self.memo().filter(|_| topic == Topic::Halt && scope.is_empty());
        if memo.as_ref().is_some_and(|memo| memo.has_no_halts) {
            return Ok(Vec::new());
        }
        let sql = "SELECT body FROM notes WHERE scope = $1 AND topic = $2 ORDER BY key";
        let notes = self.documents(sql, params![scope, topic as u8])?;
        if let Some(mut memo) = memo {
            memo.has_no_halts = notes.is_empty();
        }
        Ok(notes)
    }

    /// Up to `limit` of a scope's notes on a topic, with their keys, from after the key `after`.
    pub fn keyed_notes<T: DeserializeOwned>(
        &self,
        scope: &str,
        topic: Topic,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, T)>> {
        let sql = "SELECT '[' || json_quote(key) || ',' || body || ']' FROM notes \
            WHERE scope = $1 AND topic = $2 AND key > $3 ORDER BY key LIMIT $4";
        self.documents(sql, params![scope, topic as u8, after, limit as i64])
    }

    /// Saves a note.
    pub fn put_note(
        &self,
        scope: &str,
        topic: Topic,
        key: &str,
        note: &impl Serialize,
    ) -> Result<()> {
        self.notes_change(topic);
        let row = params![scope, topic as u8, key, serde_json::to_string(note)?];
        self.execute("REPLACE INTO notes VALUES ($1, $2, $3, $4)", row).map(drop)
    }

    /// Forgets one note, and says whether there was one.
    pub fn remove_note(&self, scope: &str, topic: Topic, key: &str) -> Result<bool> {
        self.notes_change(topic);
        let sql = "DELETE FROM notes WHERE scope = $1 AND topic = $2 AND key = $3";
        Ok(self.execute(sql, params![scope, topic as u8, key])? > 0)
    }

    /// Forgets a scope's notes on a topic.
    pub fn clear_notes(&self, scope: &str, topic: Topic) -> Result<()> {
        self.notes_change(topic);
        let sql = "DELETE FROM notes WHERE scope = $1 AND topic = $2";
        self.execute(sql, params![scope, topic as u8]).map(drop)
    }
}
