//! Items found by key and decoded on first use.
//!
//! A hook loads the whole policy to look at a handful of rules, so they stay encoded until then.

use std::sync::OnceLock;

use seamgate_effects::text::{composed, is_same};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Fault, FaultKind};

/// The hash under which items are filed. A collision only yields a candidate that does not match.
pub(crate) type Key = u32;

/// The key for `name` among things of one `kind` (FNV-1a), whatever its letter case or accents.
pub(crate) fn key(kind: u8, name: &str) -> Key {
    let folded = (!name.is_ascii()).then(|| composed(name).to_lowercase());
    let name = folded.as_deref().unwrap_or(name);
    let bytes = std::iter::once(kind).chain(name.bytes().map(|byte| byte.to_ascii_lowercase()));
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Shelf<T> {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    slots: Vec<Slot<T>>,
    /// Sorted, for binary search.
    index: Vec<(Key, u32)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
struct Slot<T> {
    start: usize,
    #[serde(skip)]
    item: OnceLock<Box<T>>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { bytes: Vec::new(), slots: Vec::new(), index: Vec::new() }
    }
}

impl<T: Serialize + DeserializeOwned> Shelf<T> {
    pub(crate) fn new(items: Vec<T>, keys: impl Fn(&T) -> Vec<Key>) -> Result<Self, Fault> {
        let mut shelf = Self::default();
        for (position, item) in (0..).zip(items) {
            shelf.index.extend(keys(&item).into_iter().map(|key| (key, position)));
            let start = shelf.bytes.len();
            shelf.bytes = postcard::to_extend(&item, shelf.bytes).map_err(damaged)?;
            shelf.slots.push(Slot { start, item: OnceLock::from(Box::new(item)) });
        }
        shelf.index.sort_unstable();
        shelf.index.dedup();
        Ok(shelf)
    }

    /// A shelf of things that are looked up by name.
    pub(crate) fn by_name(items: Vec<T>, name: fn(&T) -> &str) -> Result<Self, Fault> {
        Self::new(items, |item| vec![key(0, name(item))])
    }

    pub(crate) fn named(&self, wanted: &str, name: fn(&T) -> &str) -> Result<Option<&T>, Fault> {
        let mut filed = self.filed_under(key(0, wanted)).map(|position| self.item(position));
        filed
            .find(|item| item.as_ref().map_or(true, |item| is_same(name(item), wanted)))
            .transpose()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The items filed under any of `keys`, once each, in the order in which they were given.
    pub(crate) fn find(
        &self,
        keys: &[Key],
    ) -> impl Iterator<Item = Result<&T, Fault>> + use<'_, T> {
        let mut positions: smallvec::SmallVec<[usize; 16]> =
            keys.iter().flat_map(|key| self.filed_under(*key)).collect();
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|position| self.item(position))
    }

    fn filed_under(&self, key: Key) -> impl Iterator<Item = usize> {
        let from_first = &self.index[self.index.partition_point(|entry| entry.0 < key)..];
        from_first.iter().take_while(move |entry| entry.0 == key).map(|entry| entry.1 as usize)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Result<&T, Fault>> {
        (0..self.slots.len()).map(|position| self.item(position))
    }

    fn item(&self, position: usize) -> Result<&T, Fault> {
        let slot = self.slots.get(position).ok_or_else(|| damaged("an item is missing"))?;
        if let Some(item) = slot.item.get() {
            return Ok(item);
        }
        let bytes = self.bytes.get(slot.start..).unwrap_or_default();
        let item = postcard::from_bytes(bytes).map_err(damaged)?;
        Ok(slot.item.get_or_init(|| item))
    }
}

fn damaged(cause: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Policy, format!("the compiled policy is damaged: {cause}"))
}
