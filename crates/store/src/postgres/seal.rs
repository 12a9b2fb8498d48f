//! Moves committed records into the chain.
//!
//! A verdict's record is committed with it, unsealed. Whoever reads the log first seals what waits,
//! and so does a thread in each process that writes. Only sealers take turns for the end of the
//! chain. What was committed earlier comes earlier in it, and it never has a gap.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::locks::SEALING;
use super::session::Step;
use super::values::Value;
use super::{Postgres, Server};
use crate::chain::LAST_RECORD;
use crate::database::{Database, Param, Patience};
use crate::{Head, Result};

/// How many records one transaction seals.
const RECORDS_AT_ONCE: i64 = 1000;
/// How long a record may wait for the thread, and how long a process's first commit may take over it.
const INTERVAL: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(10);

const MOVE: &str = "WITH places AS (
        SELECT id, hash, $1::bigint + place AS seq
        FROM unnest($2::bigint[], $3::bytea[]) WITH ORDINALITY places (id, hash, place)
    ), moved AS (DELETE FROM unsealed WHERE id = ANY ($2) RETURNING *),
    sealed AS (SELECT * FROM moved JOIN places USING (id)),
    opened AS (INSERT INTO openings SELECT opens, seq FROM sealed WHERE opens IS NOT NULL ON CONFLICT DO NOTHING)
    INSERT INTO records SELECT seq, time, run, body, hash FROM sealed ORDER BY seq";

/// What a process's connections to one database know of its sealing.
#[derive(Default)]
pub(super) struct Sealer {
    has_written: AtomicBool,
    has_thread: AtomicBool,
    is_due: AtomicBool,
}

impl Postgres {
    pub(super) fn seal_committed(&self) -> Result<()> {
        let mut last = 0;
        self.query("SELECT max(id) FROM unsealed", &[], &mut |row| {
            last = row.int(0);
            Ok(false)
        })?;
        if last == 0 {
            return Ok(());
        }
        loop {
            self.begin()?;
            match self.seal_some(last).and_then(|count| self.commit(true).map(|()| count)) {
                Ok(RECORDS_AT_ONCE) => {}
                outcome => {
                    self.roll_back();
                    return outcome.map(drop);
                }
            }
        }
    }

    fn seal_some(&self, last: i64) -> Result<i64> {
        self.take_locks([SEALING]);
        let mut start = Head::default();
        self.query(LAST_RECORD, &[], &mut |row| {
            start = Head::at(row.int(0), row.bytes(1));
            Ok(false)
        })?;
        let (mut head, mut ids, mut hashes) = (start, Vec::new(), Vec::new());
        let sql = "SELECT id, time, run, body FROM unsealed WHERE id <= $1 ORDER BY id LIMIT $2";
        self.query(sql, &[Param::Int(last), Param::Int(RECORDS_AT_ONCE)], &mut |row| {
            head = head.next(row.int(1), row.bytes(2), row.bytes(3));
            ids.push(Value::Int(row.int(0)));
            hashes.push(Value::Bytes(head.hash.into()));
            Ok(true)
        })?;
        if head != start {
            self.send_later(Step::new(
                MOVE,
                [Value::Int(start.seq), Value::Array(ids), Value::Array(hashes)],
            ))?;
        }
        Ok(head.seq - start.seq)
    }

    /// Sees to it that the records just committed are sealed soon. Whatever fails here is made up
    /// for by the next writer or reader.
    pub(super) fn seal_soon(&self) {
        let sealer = &self.server.sealer;
        // A hook is gone before a thread would get to it.
        if !sealer.has_written.swap(true, Ordering::SeqCst) {
            let patience = self.patience.replace(Patience::Until(Instant::now() + INTERVAL));
            let sealed = self.seal_committed();
            self.patience.set(patience);
            if sealed.is_ok() {
                return;
            }
        }
        sealer.is_due.store(true, Ordering::SeqCst);
        if !sealer.has_thread.swap(true, Ordering::SeqCst) {
            let server = Arc::clone(&self.server);
            let thread = std::thread::Builder::new().name("seamgate-sealer".into());
            if thread.spawn(move || keep_sealing(&server)).is_err() {
                sealer.has_thread.store(false, Ordering::SeqCst);
            }
        }
    }
}

/// Ends when nobody else is left who uses the database.
fn keep_sealing(server: &Arc<Server>) {
    let connection = Postgres::new(server);
    connection.set_patience(Patience::Each(PATIENCE));
    loop {
        std::thread::sleep(INTERVAL);
        let is_alone = Arc::strong_count(server) == 2;
        if server.sealer.is_due.swap(false, Ordering::SeqCst)
            && connection.seal_committed().is_err()
        {
            server.sealer.is_due.store(true, Ordering::SeqCst);
        }
        if is_alone {
            return;
        }
    }
}
