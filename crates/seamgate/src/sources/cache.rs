//! The compiled policy on disk, since YAML parses too slowly for every hook.

use std::fs;
use std::path::Path;

use seamgate_policy::BUILD;

use super::InForce;
use crate::base::files;

/// The cached policy, if it is whole, from this build, and made of files that have not changed.
pub(super) fn read(file: &Path) -> Option<InForce> {
    let bytes = fs::read(file).ok()?;
    let (checksum, encoded) = bytes.strip_prefix(BUILD.as_bytes())?.split_first_chunk()?;
    (crc32fast::hash(encoded).to_le_bytes() == *checksum).then_some(())?;
    postcard::from_bytes(encoded).ok().filter(|cached: &InForce| cached.seen.is_current())
}

/// A cache that cannot be written only costs time.
pub(super) fn write(file: &Path, in_force: &InForce) {
    if let Ok(encoded) = postcard::to_stdvec(in_force) {
        let checksum = crc32fast::hash(&encoded).to_le_bytes();
        drop(files::replace(file, &[BUILD.as_bytes(), &checksum, &encoded].concat(), false));
    }
}
