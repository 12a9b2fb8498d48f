//! The index: what git tracks, and how each file looked when git last saw it.

use gix_index::{Entry, State};

use super::decoding;
use super::objects::refuse_pipe;
use crate::files::{is_absent, nanoseconds, summary};
use crate::limits::{MAX_INDEX_BYTES, Result, unreadable};

/// Past this size, checking the index's own checksum would cost more than all the rest. git does
/// not check it at all.
const MAX_VERIFIED_BYTES: u64 = 1 << 17;

pub struct Index {
    pub state: State,
    /// When it was written, in nanoseconds since 1970.
    pub written: i64,
}

impl Index {
    pub fn load(file: &str, hash: gix_hash::Kind) -> Result<Self> {
        refuse_pipe(file)?;
        let found = match std::fs::metadata(file) {
            Ok(metadata) => summary(&metadata),
            Err(error) if is_absent(&error) => {
                return Ok(Self { state: State::new(hash), written: 0 });
            }
            Err(error) => return Err(unreadable(file, error)),
        };
        if found.size > MAX_INDEX_BYTES {
            return Err(unreadable(
                file,
                format_args!("it is larger than {MAX_INDEX_BYTES} bytes"),
            ));
        }
        let options = gix_index::decode::Options {
            thread_limit: Some(1),
            alloc_limit_bytes: Some(2 * MAX_INDEX_BYTES as usize),
            ..Default::default()
        };
        let skip_checksum = found.size > MAX_VERIFIED_BYTES;
        let index = decoding(file, || gix_index::File::at(file, hash, skip_checksum, options))?;
        Ok(Self { state: index.into(), written: found.modified })
    }

    pub fn path(&self, entry: &Entry) -> &[u8] {
        entry.path(&self.state)
    }

    /// The entries whose paths start with `prefix`.
    pub fn starting_with(&self, prefix: &[u8]) -> &[Entry] {
        self.narrow(self.state.entries(), prefix)
    }

    /// Those of the sorted `entries` whose paths start with `prefix`.
    pub fn narrow<'a>(&self, entries: &'a [Entry], prefix: &[u8]) -> &'a [Entry] {
        let rest = &entries[entries.partition_point(|entry| self.path(entry) < prefix)..];
        self.leading(rest, prefix)
    }

    /// The first of `entries`, as long as their paths start with `prefix`. Such runs are mostly
    /// short, so the search widens from the front.
    fn leading<'a>(&self, entries: &'a [Entry], prefix: &[u8]) -> &'a [Entry] {
        let is_inside = |entry: &Entry| self.path(entry).starts_with(prefix);
        let mut bound = 16;
        while entries.get(bound).is_some_and(is_inside) {
            bound *= 2;
        }
        &entries[..entries[..bound.min(entries.len())].partition_point(is_inside)]
    }

    /// The names of the files directly in the folder `prefix`, in order.
    pub fn names_in(&self, prefix: &[u8]) -> Vec<&[u8]> {
        let mut names = Vec::new();
        let mut rest = self.starting_with(prefix);
        while let Some(entry) = rest.first() {
            let path = self.path(entry);
            let name = path.get(prefix.len()..).unwrap_or_default();
            let passed = match name.iter().position(|&byte| byte == b'/') {
                Some(slash) => self.leading(rest, &path[..=prefix.len() + slash]).len().max(1),
                None => {
                    names.push(name);
                    1
                }
            };
            rest = &rest[passed..];
        }
        names
    }

    /// The entries for one path: several if it has a conflict.
    pub fn at(&self, path: &[u8]) -> &[Entry] {
        let entries = self.starting_with(path);
        &entries[..entries.partition_point(|entry| self.path(entry) == path)]
    }
}

/// Whether a file of this size and time is the one that `entry` records.
pub fn records(entry: &Entry, size: u64, modified: i64) -> bool {
    let recorded = nanoseconds(entry.stat.mtime.secs.into(), entry.stat.mtime.nsecs.into());
    entry.stat.size == size as u32 && recorded == modified
}
