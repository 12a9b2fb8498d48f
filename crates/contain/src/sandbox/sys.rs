//! The system calls that no library offers safely.

#![allow(unsafe_code, reason = "fork, mount_setattr and inherited descriptors have no safe form")]

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use nix::libc::{self, c_long};
use nix::sys::signal::{SigHandler, SigSet, Signal};
use nix::unistd::{ForkResult, Pid};

use crate::error::{Context, Error, Result};

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Makes a mount and all beneath it read-only, or the mount alone writable.
pub fn set_read_only(mount: impl AsFd, read_only: bool) -> io::Result<()> {
    let (set, clear, depth) = match read_only {
        true => (libc::MOUNT_ATTR_RDONLY, 0, libc::AT_RECURSIVE),
        false => (0, libc::MOUNT_ATTR_RDONLY, 0),
    };
    // The kernel's `struct mount_attr`.
    let change: [u64; 4] = [set, clear, 0, 0];
    let (mount, flags) = (mount.as_fd().as_raw_fd(), libc::AT_EMPTY_PATH | depth);
    // SAFETY: the kernel only reads through the pointers, which outlive the call.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount,
            c"".as_ptr(),
            flags,
            &change,
            size_of_val(&change),
        )
    };
    checked(result).map(drop)
}

/// Whether the kernel has `mount_setattr`, the newest call that is needed.
pub fn is_recent_enough() -> bool {
    // SAFETY: with these arguments it fails without reading anything.
    let result = unsafe { libc::syscall(libc::SYS_mount_setattr, -1, 0, 0, 0, 0) };
    checked(result).err().is_none_or(|error| error.raw_os_error() != Some(libc::ENOSYS))
}

/// The user namespace that owns `namespace`.
pub fn owner_of(namespace: impl AsFd) -> io::Result<OwnedFd> {
    // SAFETY: the request takes no argument, and gives a new descriptor.
    unsafe {
        let owner =
            checked(libc::ioctl(namespace.as_fd().as_raw_fd(), libc::NS_GET_USERNS).into())?;
        Ok(OwnedFd::from_raw_fd(owner as RawFd))
    }
}

fn close_range(first: u32, last: u32, flags: u32) -> io::Result<()> {
    // SAFETY: callers either only mark descriptors, or never use the closed ones again.
    checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) }).map(drop)
}

/// Takes the inherited descriptor `number`, and keeps all but the standard three from being passed on.
pub fn take_inherited(number: RawFd) -> io::Result<OwnedFd> {
    close_range(3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)?;
    // SAFETY: it is open if `fcntl` succeeds, and nothing else in a new process owns it.
    unsafe {
        checked(libc::fcntl(if number > 2 { number } else { -1 }, libc::F_GETFD).into())?;
        Ok(OwnedFd::from_raw_fd(number))
    }
}

/// Has the command start with no signal blocked.
pub fn unblocking_signals(command: &mut Command) -> &mut Command {
    // SAFETY: setting the mask is safe between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) }
}

/// Gives `signal` the effect that it has by default.
pub fn restore_default(signal: Signal) {
    set_handler(signal, SigHandler::SigDfl);
}

/// Has any other thread that gets `signal` hand it to the main one, which must block it.
pub fn hand_to_main_thread(signal: Signal) {
    extern "C" fn hand_over(signal: libc::c_int) {
        // SAFETY: both calls may be made in a handler, and neither fails, so `errno` is kept.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), libc::getpid(), signal) };
    }
    set_handler(signal, SigHandler::Handler(hand_over));
}

fn set_handler(signal: Signal, handler: SigHandler) {
    // SAFETY: the one handler is sound. This fails only for a signal that cannot be caught.
    let _ = unsafe { nix::sys::signal::signal(signal, handler) };
}

/// A copy of this process, at work on one task.
pub struct Helper {
    process: Pid,
    outcome: io::PipeReader,
}

impl Helper {
    /// `task` may use no descriptor but those that it opens and `keep`, and may take no lock that
    /// another thread could hold. What it gives is dropped after the outcome has been told.
    pub fn start<T>(keep: &[BorrowedFd<'_>], task: impl FnOnce() -> Result<T>) -> Result<Self> {
        let (outcome, mut report) = io::pipe().to("make a pipe")?;
        // SAFETY: the C library keeps its allocator usable in the child, which never returns.
        if let ForkResult::Parent { child } =
            unsafe { nix::unistd::fork() }.to("start a process")?
        {
            return Ok(Self { process: child, outcome });
        }
        let kept = keep.iter().map(AsRawFd::as_raw_fd).chain([report.as_raw_fd()]);
        let mut kept: Vec<u32> = kept.map(RawFd::unsigned_abs).chain([u32::MAX]).collect();
        kept.sort_unstable();
        let mut next = 0;
        for number in kept {
            if number > next {
                drop(close_range(next, number - 1, 0));
            }
            next = number.saturating_add(1);
        }
        let outcome = catch_unwind(AssertUnwindSafe(task));
        let text = match &outcome {
            Ok(Ok(_)) => "+".to_owned(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => String::new(),
        };
        drop(report.write_all(text.as_bytes()));
        drop(report);
        // SAFETY: ends the copy without running the original's destructors.
        unsafe { libc::_exit(0) }
    }

    pub fn outcome(&mut self) -> Result {
        let mut text = String::new();
        self.outcome.read_to_string(&mut text).to("hear from a helper process")?;
        match text.as_str() {
            "+" => Ok(()),
            "" => Err(Error::new("a helper process died")),
            _ => Err(Error::new(text)),
        }
    }

    /// Waits until the process is gone.
    pub fn reap(self) {
        let _ = nix::sys::wait::waitpid(self.process, None);
    }
}
