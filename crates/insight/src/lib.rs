//! What the log says: replay, reports, reviews and exports. No verdict waits for any of it.

mod case;
mod export;
mod replay;
mod report;
mod review;
pub mod sheet;
mod stretch;
mod tally;

use seamgate::Operator;
use seamgate::door::Access;
pub use seamgate::door::{BriefVerdict, Why};

pub use self::case::Case;
pub use self::export::EXPORT_TURN;
pub use self::replay::{Change, ReplayScope, Replayed, Shift};
pub use self::report::shape::*;
pub use self::review::{Review, Reviews};
pub use self::stretch::Progress;

/// Reads a log, be it this machine's or a server's.
#[derive(Clone, Copy)]
pub struct Insight<'a> {
    gate: Access<'a>,
}

impl<'a> Insight<'a> {
    /// For the log that `operator` has.
    pub fn of(operator: &'a Operator) -> Self {
        Self { gate: Access(operator) }
    }
}
