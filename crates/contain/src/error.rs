//! Why there is no sandbox.

use std::fmt::Display;
use std::path::Path;

/// Why the sandbox cannot be built or kept, for a person.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(why: impl Into<String>) -> Self {
        Self(why.into())
    }
}

impl From<seamgate::Fault> for Error {
    fn from(fault: seamgate::Fault) -> Self {
        Self(fault.message)
    }
}

/// Says what was being tried.
pub(crate) trait Context<T>: Sized {
    fn to(self, task: impl Display) -> Result<T>;

    fn at(self, task: &str, path: &Path) -> Result<T> {
        self.to(format_args!("{task} {}", path.display()))
    }
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn to(self, task: impl Display) -> Result<T> {
        self.map_err(|cause| Error(format!("cannot {task}: {cause}")))
    }
}
