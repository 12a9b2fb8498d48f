//! The file system as the command changes it, and what each change puts at stake.

mod files;
mod git;
mod overlay;
mod paths;
mod stakes;
mod transfer;
mod view;

pub use files::Writing;
pub use overlay::{Found, Node, Overlay};
pub use transfer::Transfer;
pub use view::View;
