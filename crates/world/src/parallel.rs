//! Spreads a large job over the processor's cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::limits::{Deadline, Result, unavailable};

const MAX_THREADS: usize = 8;

/// Joins what `work` makes of each run of `chunk` items, in order. One run starts no thread.
pub fn map_chunks<'a, T: Sync, U: Send>(
    items: &'a [T],
    chunk: usize,
    deadline: Deadline,
    work: impl Fn(&'a [T]) -> Result<Vec<U>> + Sync,
) -> Result<Vec<U>> {
    if items.len() <= chunk {
        return work(items);
    }
    let next = AtomicUsize::new(0);
    let worker = || -> Result<Vec<(usize, Vec<U>)>> {
        let mut done = Vec::new();
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(items) = items.chunks(chunk).nth(number) else { return Ok(done) };
            deadline.check()?;
            done.push((number, work(items)?));
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(MAX_THREADS).min(items.len().div_ceil(chunk));
    std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, worker).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut done = worker()?;
        for other in others {
            done.extend(other.join().map_err(|_| unavailable("a worker thread failed"))??);
        }
        done.sort_unstable_by_key(|(number, _)| *number);
        Ok(done.into_iter().flat_map(|(_, results)| results).collect())
    })
}
