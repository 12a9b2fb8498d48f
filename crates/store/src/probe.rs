//! Finds out whether a verdict could be recorded, without adding to the log.

use std::time::Instant;

use jiff::Timestamp;

use crate::{Result, Run, Store, Topic};

const NAME: &str = "probe";
/// More than a usual verdict writes, so that it does not fit where that has just failed to.
const BYTES: usize = 32 << 10;

impl Store {
    /// Does what a verdict does and takes it back. Then it commits a note, since only a commit
    /// finds a disk full.
    pub fn probe(&mut self, deadline: Instant) -> Result<()> {
        let now = Timestamp::now();
        self.transact(deadline, false, |tables| {
            tables.run(NAME)?;
            tables.call(NAME, NAME)?;
            tables.notes::<serde::de::IgnoredAny>("", Topic::Halt)?;
            tables.put_run(Run { id: NAME.into(), ..Run::default() })?;
            tables.append(now, NAME, "{}")?;
            tables.whole()?;
            // PostgreSQL is sent the writes with the next question.
            tables.ticket(NAME).map(drop)
        })?;
        // SQLite does not write a page again that holds the same.
        let stamp = now.to_string();
        let note = stamp.repeat(BYTES / stamp.len());
        self.transact(deadline, true, |tables| {
            tables.put_note("", Topic::Probe, "", &note)?;
            tables.whole().map(drop)
        })
    }

    /// Reads all of a SQLite store in search of damage. A database server has its own tools.
    pub fn examine(&self, deadline: Instant) -> Result<()> {
        self.read(deadline).whole()?.examine()
    }
}
