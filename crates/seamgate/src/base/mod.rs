//! Digests, JSON, text and files: nothing here knows what an event is.

pub(crate) mod digest;
pub(crate) mod files;
pub mod json;
pub(crate) mod mask;
pub(crate) mod text;

pub use seamgate_http::lock;
