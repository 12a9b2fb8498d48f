//! The team server: the gate and the operator behind HTTP, and the console.
//!
//! It translates and admits. Every verdict is the `Gate`'s, and every decision the `Operator`'s.

mod admission;
mod answer;
mod api;
mod background;
mod call;
mod console;
mod export;
mod judges;
mod keys;
mod metrics;
mod net;
mod openapi;
mod probe;
mod problem;
mod server;
mod site;
mod table;

use std::fmt::Display;
use std::io::Write;

pub use export::Collector;
pub use net::Tls;
pub use openapi::openapi;
pub use server::{Server, Settings, serve_agent};

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn from(cause: impl Display) -> Self {
        Self(cause.to_string())
    }
}

/// Tells whoever runs the server. A closed standard error stops nothing.
fn report(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "seamgate: {}", seamgate::visible(&text.to_string()));
}
