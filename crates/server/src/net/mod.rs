//! From a socket to requests: listening, bounding connections, and timing them.

mod connection;
mod listen;
mod watch;

pub(crate) use connection::{Accept, serve};
pub(crate) use listen::Listener;
pub use listen::Tls;
pub(crate) use watch::Watch;
