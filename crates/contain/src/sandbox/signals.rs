//! Signals, which the supervisor and the first process inside both only pass on.

use std::os::fd::BorrowedFd;

use nix::sys::signal::{SigSet, Signal, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::sys;
use crate::error::{Context, Result};

/// The signals that another process can mean for this one.
fn passed_on() -> SigSet {
    let mut signals = SigSet::all();
    for own in [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGPIPE] {
        signals.remove(own);
    }
    signals
}

/// Whatever `start` starts has signals blocked.
pub fn blocking<T>(start: impl FnOnce() -> Result<T>) -> Result<T> {
    passed_on().thread_block().to("block signals")?;
    let started = start();
    passed_on().thread_unblock().to("unblock signals").and(started)
}

/// Blocks signals, here and in what this thread starts, and gives a descriptor to read them from.
pub fn intercept() -> Result<SignalFd> {
    let signals = passed_on();
    signals.thread_block().to("block signals")?;
    SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)
        .to("read signals")
}

/// For a thread that starts programs, which would inherit what it blocks. The main thread still
/// reads every signal.
pub fn unblock_here() {
    passed_on().iter().filter(|own| *own != Signal::SIGCHLD).for_each(sys::hand_to_main_thread);
    let _ = SigSet::empty().thread_set_mask();
}

/// The number and the sender of each signal that is waiting, in turn.
pub fn waiting(signals: &SignalFd) -> impl Iterator<Item = (i32, u32)> {
    let next = || signals.read_signal().ok().flatten();
    std::iter::from_fn(next).map(|signal| (signal.ssi_signo.cast_signed(), signal.ssi_pid))
}

/// Waits for one of `sources`, and says which are ready.
pub fn ready<const N: usize>(
    sources: [(BorrowedFd<'_>, PollFlags); N],
    patience: Option<&Timespec>,
) -> [bool; N] {
    let mut sources = sources.map(|(source, flags)| PollFd::from_borrowed_fd(source, flags));
    // If it is interrupted, none is ready.
    let _ = poll(&mut sources, patience);
    sources.map(|source| !source.revents().is_empty())
}

/// Stops this process as the command has stopped, so that the shell sees its job stop.
pub fn stop_like(number: i32) {
    if let Ok(signal) = Signal::try_from(number) {
        let only = SigSet::from(signal);
        sys::restore_default(signal);
        let _ = raise(signal).and(only.thread_unblock()).and(only.thread_block());
        sys::hand_to_main_thread(signal);
    }
}

/// Dies as the command has, or else gives the exit code by which shells say so.
pub fn die_like(number: i32) -> u8 {
    if let Ok(signal) = Signal::try_from(number) {
        // This process's memory holds secrets, and is not what crashed.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        sys::restore_default(signal);
        let _ = raise(signal).and(SigSet::from(signal).thread_unblock());
    }
    (128 + number) as u8
}
