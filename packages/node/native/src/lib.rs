//! The native half of the npm package. Values cross as JSON text.
//!
//! A method named `…_at_once` runs on the event loop, and gives nothing where it would have to wait.
//! Whatever may wait runs on one of Node's pool threads, and gives a promise.

pub mod call;
pub mod gate;
mod job;
pub mod operator;

use seamgate_binding::{Error, json};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// An exception whose message is the error as JSON, from which JavaScript makes a `GateError`.
fn thrown(error: impl Into<Error>) -> napi::Error {
    let error = error.into();
    napi::Error::from_reason(serde_json::to_string(&error).unwrap_or(error.message))
}

fn read<T: DeserializeOwned>(text: &str) -> napi::Result<T> {
    serde_json::from_value(value(text)?).map_err(thrown)
}

fn value(text: &str) -> napi::Result<serde_json::Value> {
    json::parse(text.as_bytes()).map_err(thrown)
}

fn written(value: &impl Serialize) -> napi::Result<String> {
    serde_json::to_string(value).map_err(thrown)
}
