//! The terminal, which the command shares with the supervisor's job.
//!
//! That job's process group has no number inside. A shell with job control takes the terminal for a
//! group of its own, and so could not give it back. For such a shell the first process inside takes
//! the terminal first, and the supervisor takes it back in the end.

use std::ffi::OsString;
use std::io::{self, stdin};
use std::path::Path;

use rustix::process::{Pid, getpid, setpgid, test_kill_process_group};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

const SHELLS: [&str; 10] =
    ["sh", "ash", "bash", "dash", "zsh", "ksh", "mksh", "csh", "tcsh", "fish"];

/// Whether this process's job has the terminal.
pub fn is_ours() -> bool {
    tcgetpgrp(stdin()).is_ok_and(|group| Some(group) == own_group())
}

/// `None` in a container, if the group was made outside it.
fn own_group() -> Option<Pid> {
    Pid::from_raw(nix::unistd::getpgrp().as_raw())
}

/// Whether the command ends in a shell that is given no script.
pub fn is_for_shell(command: &[OsString]) -> bool {
    let mut words = command.iter().rev().filter(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let program = words.next().and_then(|word| Path::new(word).file_name());
    SHELLS.iter().any(|shell| program == Some(shell.as_ref()))
}

/// Gives the terminal to a new group, led by this process.
pub fn take() -> io::Result<()> {
    Ok(setpgid(None, None).and_then(|()| tcsetpgrp(stdin(), getpid()))?)
}

/// Gives the terminal to this process's job, if the group that has it is gone.
pub fn take_back() {
    if tcgetpgrp(stdin()).is_ok_and(|group| test_kill_process_group(group).is_err()) {
        let _ = own_group().map(|group| tcsetpgrp(stdin(), group));
    }
}
