//! Keeps forks safe: at that moment no thread is inside a gate, and no store is open.
//!
//! A lock that another thread holds would stay locked in the child for good, and SQLite loses data
//! if a connection crosses a fork. So the threads meet here on atomics alone.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread::sleep;
use std::time::Duration;

use pyo3::marker::Ungil;
use pyo3::prelude::*;

const POLL: Duration = Duration::from_micros(100);

static WORKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);
/// Locked only under the GIL, which the forking thread holds.
static HANDLES: Mutex<Vec<Weak<dyn Handle>>> = Mutex::new(Vec::new());

/// Something that may have the store open.
pub trait Handle: Send + Sync {
    fn close(&self);
}

fn handles(_: Python<'_>) -> MutexGuard<'static, Vec<Weak<dyn Handle>>> {
    seamgate_binding::lock(&HANDLES)
}

/// Has `handle` closed before each fork.
pub fn watched<T: Handle + 'static>(py: Python<'_>, handle: T) -> Arc<T> {
    let handle = Arc::new(handle);
    let mut all = handles(py);
    all.retain(|own| own.strong_count() > 0);
    all.push(Arc::<T>::downgrade(&handle));
    handle
}

struct Working;

impl Working {
    fn begin() -> Self {
        loop {
            WORKING.fetch_add(1, SeqCst);
            if FORKING.load(SeqCst) == 0 {
                return Self;
            }
            WORKING.fetch_sub(1, SeqCst);
            sleep(POLL);
        }
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        WORKING.fetch_sub(1, SeqCst);
    }
}

/// Runs `work` without the GIL, and never during a fork.
pub fn detached<T: Ungil + Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| {
        let _working = Working::begin();
        work()
    })
}

#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    FORKING.fetch_add(1, SeqCst);
    py.detach(|| {
        while WORKING.load(SeqCst) > 0 {
            sleep(POLL);
        }
    });
    handles(py).iter().filter_map(Weak::upgrade).for_each(|handle| handle.close());
}

#[pyfunction]
pub fn after_fork_in_parent() {
    // The hooks may have been registered while this fork was under way.
    let _ = FORKING.fetch_update(SeqCst, SeqCst, |forks| forks.checked_sub(1));
}

#[pyfunction]
pub fn after_fork_in_child() {
    WORKING.store(0, SeqCst);
    FORKING.store(0, SeqCst);
}
