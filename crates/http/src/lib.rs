//! Blocking HTTP/1.1 over TCP, TLS or a Unix socket. It starts no runtime, so a hook can afford it.

mod client;
mod connection;
mod headers;
mod url;
pub mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::{Client, Line, Reply, Response, Unanswered};
pub use connection::{
    Connection, before_first_lookup, is_readable, look_up, prepare_lookups, system_roots, tls,
    tls_builder,
};
pub use headers::{Headers, is_field_name};
pub use url::{Url, encoded, is_loopback, split_port};

/// The media type of JSON.
pub const JSON: &str = "application/json";

/// Locks even after a panic, so it suits only data that a panic cannot leave half changed.
#[doc(hidden)]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
