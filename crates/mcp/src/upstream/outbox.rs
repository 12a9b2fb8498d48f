//! Writes to a pipe without ever waiting for its reader.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::process::ChildStdin;
use std::sync::{Arc, Mutex};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};

use crate::message::MAX_BYTES;
use crate::{lock, spawn};

/// How much may wait for a server that does not read.
const MAX_WAITING_BYTES: usize = 2 * MAX_BYTES;
/// How often the thread that waits for room looks whether the pipe was closed.
const POLL_MS: u8 = 100;

pub(super) struct Outbox(Arc<Mutex<State>>);

struct State {
    pipe: Option<Arc<ChildStdin>>,
    /// While this is not empty, a thread is writing it out.
    waiting: VecDeque<u8>,
}

impl Outbox {
    pub fn new(pipe: ChildStdin) -> io::Result<Self> {
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let state = State { pipe: Some(Arc::new(pipe)), waiting: VecDeque::new() };
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    /// If this fails, the reader never gets all of `bytes`.
    pub fn send(&self, bytes: &[u8]) -> io::Result<()> {
        let mut state = lock(&self.0);
        let pipe = state.pipe.clone().ok_or(ErrorKind::BrokenPipe)?;
        if state.waiting.len() + bytes.len() > MAX_WAITING_BYTES {
            return Err(io::Error::other("too much is already waiting for it"));
        }
        let mut rest = bytes;
        if state.waiting.is_empty() {
            rest = &bytes[write(&pipe, bytes)?..];
            if !rest.is_empty() {
                let shared = Arc::clone(&self.0);
                spawn(move || drain(&shared, &pipe)).inspect_err(|_| state.pipe = None)?;
            }
        }
        state.waiting.extend(rest);
        Ok(())
    }

    pub fn close(&self) {
        lock(&self.0).pipe = None;
    }
}

fn write(mut pipe: &ChildStdin, bytes: &[u8]) -> io::Result<usize> {
    pipe.write(bytes).or_else(|error| match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::Interrupted => Ok(0),
        _ => Err(error),
    })
}

fn drain(state: &Mutex<State>, pipe: &ChildStdin) {
    loop {
        // A wait that fails only makes the write come early.
        let _ = poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLOUT)], POLL_MS);
        let mut state = lock(state);
        match write(pipe, state.waiting.as_slices().0) {
            Ok(written) => drop(state.waiting.drain(..written)),
            Err(_) => state.pipe = None,
        }
        if state.waiting.is_empty() || state.pipe.is_none() {
            state.waiting = VecDeque::new();
            return;
        }
    }
}
