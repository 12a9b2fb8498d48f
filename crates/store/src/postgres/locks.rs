//! Advisory locks, taken so that there is never a deadlock.
//!
//! A transaction waits only for a lock that is higher than all that it holds. A lower one it merely
//! tries; if that is taken, it starts again and waits for all of them in order. PostgreSQL would
//! break a deadlock too, but only after a second, which is half of a verdict's time.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use super::session::Step;
use super::values::Value;
use crate::database::Lock;

/// These are never held together with another.
pub(super) const MIGRATION: i64 = -0x5ea3_6a7e_0001;
pub(super) const SEALING: i64 = -0x5ea3_6a7e_0002;

const WAIT: &str = "SELECT pg_advisory_xact_lock(key) FROM unnest($1::bigint[]) key";
/// Gives a row for each lock that is taken.
pub(super) const TRY: &str =
    "SELECT FROM unnest($1::bigint[]) key WHERE NOT pg_try_advisory_xact_lock(key)";

/// The kinds rank in the order in which a verdict usually needs them.
pub(super) fn key(lock: Lock<'_>) -> i64 {
    let (rank, parts): (i64, [&[u8]; 2]) = match lock {
        Lock::Run(id) => (1, [id.as_bytes(), b""]),
        Lock::Counter(id) => (2, [id.as_bytes(), b""]),
        Lock::Opening(binds, digest) => (3, [binds.as_bytes(), digest.as_bytes()]),
        Lock::Ticket(id) => (4, [id.as_bytes(), b""]),
        Lock::Note(topic, key) => (5, [&[topic as u8], key.as_bytes()]),
    };
    let digest = Sha256::new_with_prefix(parts[0]).chain_update(parts[1]).finalize();
    let number = digest.iter().take(8).fold(0, |all, byte| all << 8 | u64::from(*byte));
    rank << 60 | (number >> 4) as i64
}

/// The locks that a transaction holds, or has asked for.
#[derive(Default)]
pub(super) struct Held(pub BTreeSet<i64>);

impl Held {
    /// The statements that take those of `keys` that are new.
    pub fn take(&mut self, keys: impl IntoIterator<Item = i64>) -> impl Iterator<Item = Step> {
        let highest = self.0.last().copied();
        let (higher, lower): (BTreeSet<_>, BTreeSet<_>) = keys
            .into_iter()
            .filter(|key| self.0.insert(*key))
            .partition(|key| Some(*key) > highest);
        let steps = [(TRY, lower), (WAIT, higher)].into_iter().filter(|own| !own.1.is_empty());
        steps.map(|(sql, keys)| {
            Step::new(sql, [Value::Array(keys.into_iter().map(Value::Int).collect())])
        })
    }
}
