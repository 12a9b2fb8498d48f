//! The handlers that the tables name with `do=` and `prints=`.

use seamgate_effects::Stream;

use crate::call::Call;
use crate::{files, git, patch, shells, wrappers};

pub fn action(name: &str) -> Option<fn(&mut Call)> {
    Some(match name {
        "guess" => |call| call.guess_reads(),
        "remove" => files::remove,
        "remove-empty" => files::remove_empty,
        "shred" => files::shred,
        "truncate" => files::truncate,
        "copy" => files::copy,
        "move" => files::rename,
        "link" => files::link,
        "install" => files::install,
        "tee" => files::tee,
        "dd" => files::dd,
        "sort" => files::sort,
        "mkdir" => files::make_folders,
        "mktemp" => files::make_temporary,
        "permissions" => files::permissions,
        "diff" => files::diff,
        "patch" => patch::patch,
        "git" => git::run,
        "shell" => shells::shell,
        "wrap" => wrappers::wrap,
        "env" => wrappers::env,
        "su" => wrappers::switch_user,
        "joined" => wrappers::joined,
        "tmux" => wrappers::tmux,
        "rtk" => wrappers::rtk,
        "after-dashes" => wrappers::after_dashes,
        _ => return None,
    })
}

/// A printer gives `None` if it cannot tell.
pub fn printer(name: &str) -> Option<fn(&Call) -> Option<Stream>> {
    Some(match name {
        "git" => git::prints,
        "mktemp" => |call| Some(Stream::literal(files::temporary_name(call) + "\n")),
        _ => return None,
    })
}
