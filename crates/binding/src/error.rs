//! What goes wrong outside a verdict.

use seamgate::{Fault, FaultKind, OperatorError};
use serde::Serialize;

/// A request that could not be carried out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// A fault's kind, or `unknown`, `settled` or `forbidden`.
    pub kind: String,
    /// The cause.
    pub message: String,
}

impl Error {
    pub(crate) fn input(message: impl ToString) -> Self {
        Fault::new(FaultKind::Input, message).into()
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self { kind: fault.kind.to_string(), message: fault.message }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::input(error)
    }
}

impl From<OperatorError> for Error {
    fn from(error: OperatorError) -> Self {
        let kind = match error {
            OperatorError::Fault(fault) => return fault.into(),
            OperatorError::Unknown(_) => "unknown",
            OperatorError::Settled(_) => "settled",
            OperatorError::Forbidden(_) => "forbidden",
            OperatorError::NoNote => "input",
        };
        Self { kind: kind.to_owned(), message: error.to_string() }
    }
}
