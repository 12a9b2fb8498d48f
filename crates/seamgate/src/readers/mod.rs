//! What only reads the log.

pub(crate) mod case;
pub(crate) mod export;
pub(crate) mod replay;
pub(crate) mod report;
pub(crate) mod review;
pub mod sheet;
pub(crate) mod stretch;
mod tally;
