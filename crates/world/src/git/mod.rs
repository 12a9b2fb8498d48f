//! Reads repositories. Nothing here writes, or runs what a configuration names.

mod layout;

pub use layout::Layout;
