//! Stores the gate's records, tickets, runs and counters. Nothing here judges.
//!
//! Records form a hash chain and are never changed. The other tables are working state.

mod calls;
mod counters;
mod memo;
mod notes;
mod records;
mod runs;
mod sqlite;
mod tickets;

pub use calls::{Call, CallStatus};
pub use jiff::Timestamp;
pub use notes::Topic;
pub use records::{Filter, Head, Record, Verification};
pub use runs::{Refusal, Run, RunState, Suspension, Usage};
pub use sqlite::{Store, Tables};
pub use tickets::{Ticket, TicketAction, TicketStatus};

/// Why the store could not be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The database refused.
    #[error("{0}")]
    Database(#[from] rusqlite::Error),
    /// Its folder or files cannot be used.
    #[error("{0}")]
    Io(#[from] std::io::Error),
    /// A row does not hold what it should.
    #[error("a row is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    /// A later seamgate wrote it.
    #[error("it has format {0}, from a newer seamgate; upgrade this one")]
    Newer(i64),
    /// A sum is past what can be held exactly.
    #[error("a counter has overflowed")]
    Overflow,
}

/// The result of using the store.
pub type Result<T> = std::result::Result<T, Error>;
