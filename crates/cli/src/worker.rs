//! Work that holds the store's lock goes on in a process that a shell's job control does not reach.
//! Stopped with the lock, it would hold up every hook.

use std::process::{self, ExitCode};
use std::{io, thread};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, setsid};

use crate::output::Outcome;

/// Does `work` in a child with a session of its own, which ends when this process does. It must be
/// called before any thread is started or the store is opened.
pub fn run(work: impl FnOnce() -> Outcome) -> Outcome {
    let (mut parents_end, lifeline) = io::pipe()?;
    // SAFETY: there is no other thread, whose locks the child would inherit.
    #[expect(unsafe_code, reason = "`fork` has no safe interface")]
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        drop(lifeline);
        setsid()?;
        thread::Builder::new().spawn(move || {
            io::copy(&mut parents_end, &mut io::sink()).ok();
            process::exit(1)
        })?;
        return work();
    };
    loop {
        match waitpid(child, Some(WaitPidFlag::WUNTRACED))? {
            WaitStatus::Exited(_, code) => return Ok(ExitCode::from(code as u8)),
            WaitStatus::Signaled(_, signal, _) => {
                return Err(format!("the work was ended by {signal}; run the command again").into());
            }
            _ => kill(child, Signal::SIGCONT)?,
        }
    }
}
