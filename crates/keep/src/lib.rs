//! Keeps what an action could lose, sees what it really changed, and takes that back.
//!
//! Each project has a folder of its own in the gate's state, which one process uses at a time.
//! A *look* compares the project's files with what its *vault* knows of them, copies what is new,
//! and gives the differences to the actions that the *roster* lists as under way. Nothing here
//! judges an action, and only an undo writes to a project.

mod actions;
mod changes;
mod cover;
mod look;
mod loss;
mod nearby;
mod project;
mod recall;
mod roster;
mod spot;
mod undo;
mod vault;
mod version;

pub use self::actions::Observed;
pub use self::changes::{Change, ChangeKind, Listed, LostWork, Selection};
pub use self::project::{Keeper, Project};
pub use self::recall::RunMemory;
pub use self::roster::{Action, How, Intent, Roster, Untold};
pub use self::undo::{Request, Restored};

/// Why files could not be kept or brought back.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be used.
    #[error("{0}")]
    Io(#[from] std::io::Error),
    /// The vault's database refused.
    #[error("{0}")]
    Vault(#[from] rusqlite::Error),
    /// What the vault holds cannot be read.
    #[error("a copy is damaged")]
    Damaged,
    /// The project is past a limit.
    #[error("{0}")]
    TooMuch(String),
    /// The request cannot be carried out, for this reason.
    #[error("{0}")]
    Refused(String),
}

impl From<postcard::Error> for Error {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}

impl From<rustix::io::Errno> for Error {
    fn from(error: rustix::io::Errno) -> Self {
        Self::Io(error.into())
    }
}

/// The result of keeping or restoring.
pub type Result<T> = std::result::Result<T, Error>;

/// In nanoseconds since 1970, as files' times are.
fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |own| own.as_nanos() as i64)
}

const SECOND: i64 = 1_000_000_000;
const HOUR: i64 = 3600 * SECOND;

/// `prefix`, then `length` random letters and digits that cannot be mistaken for one another.
pub fn fresh_id(prefix: &str, length: usize) -> std::io::Result<String> {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let mut random = vec![0; length];
    getrandom::fill(&mut random).map_err(|error| std::io::Error::other(error.to_string()))?;
    let letters = random.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)]));
    Ok(prefix.chars().chain(letters).collect())
}

/// A short name for a file that stands for `text`.
fn file_name(text: &str) -> String {
    base16ct::lower::encode_string(&blake3::hash(text.as_bytes()).as_bytes()[..12])
}
