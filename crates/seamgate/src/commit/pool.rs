//! A few connections to the store, each used by one thread at a time.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use seamgate_store::Store;

use crate::base::lock;

/// A PostgreSQL server takes a hundred connections by default, which several servers must share.
const MAX_CONNECTIONS: usize = 8;

#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Store>,
    lent: usize,
}

/// The right to one connection. Whatever it holds at its end goes back to the pool.
pub(crate) struct Lease<'a> {
    pool: &'a Pool,
    /// `None` if the holder has to open it.
    pub store: Option<Store>,
}

impl Pool {
    /// `None` if all are in use until `deadline`.
    pub(crate) fn lease(&self, deadline: Instant) -> Option<Lease<'_>> {
        let is_full = |state: &mut State| state.lent == MAX_CONNECTIONS;
        let time = deadline.saturating_duration_since(Instant::now());
        let waited = self.freed.wait_timeout_while(lock(&self.state), time, is_full);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if is_full(&mut state) {
            return None;
        }
        state.lent += 1;
        Some(Lease { pool: self, store: state.idle.pop() })
    }

    pub(crate) fn close(&self) {
        lock(&self.state).idle.clear();
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.state);
        state.idle.extend(self.store.take());
        state.lent -= 1;
        self.pool.freed.notify_one();
    }
}
