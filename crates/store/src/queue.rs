//! Waits for a file's lock in the kernel's queue.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::mpsc;
use std::time::Instant;

/// `file`, once it holds its lock; `None` if that is not free by `deadline`.
pub fn queue_for_lock(file: File, deadline: Instant) -> io::Result<Option<File>> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {}
        outcome => return Ok(outcome.map(|()| Some(file))?),
    }
    let Some(patience) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
    // The queue knows no deadline. If the turn comes too late, the file is dropped, and the lock with it.
    let (turn, waiting) = mpsc::channel();
    std::thread::Builder::new().spawn(move || turn.send(file.lock().map(|()| file)).is_ok())?;
    waiting.recv_timeout(patience).ok().transpose()
}
