//! Blocking requests over TCP, TLS or a Unix socket, made by `ureq`. It starts no runtime, so a
//! hook can afford it.

mod client;
mod headers;
mod line;
mod names;
mod proxy;
mod tls;
mod unix;
mod url;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::{Client, Reply, Response, Unanswered};
pub use headers::{Headers, is_field_name};
pub use line::Line;
pub use names::{before_first_lookup, look_up, prepare_lookups};
pub use proxy::Proxy;
pub use seamgate_effects::url::is_loopback;
pub use tls::{system_roots, tls, tls_builder};
pub use url::{Url, encoded, host_in};

/// The media type of JSON.
pub const JSON: &str = "application/json";

/// Locks even after a panic, so it suits only data that a panic cannot leave half changed.
#[doc(hidden)]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
