//! Space that is set aside, since it takes some to free some: even pruning must first write.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use rustix::process::{Resource, getrlimit};

const FILE: &str = "reserve";
/// Enough to move a server's write-ahead log into the database, and for a step of pruning.
const MAX_BYTES: u64 = 8 << 20;
/// So much is always left for a person.
const LEAST_BYTES: u64 = 256 << 10;
/// Of the free space it takes at most one part in so many.
const SHARE: u64 = 4;

/// Sets space aside for a store that never had any.
pub(super) fn begin(folder: &Path) {
    if !folder.join(FILE).exists() {
        renew(folder);
    }
}

/// Sets aside as much as can be spared. A store works without it.
pub(super) fn renew(folder: &Path) {
    let grow = || -> io::Result<()> {
        let mut options = OpenOptions::new();
        let file = options.write(true).create(true).mode(0o600).open(folder.join(FILE))?;
        let (held, disk) = (file.metadata()?.len(), fstatvfs(&file)?);
        let spare = disk.f_bavail.saturating_mul(disk.f_frsize).saturating_add(held) / SHARE;
        // A larger file would end the process.
        let allowed = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let wanted = MAX_BYTES.min(spare).min(allowed);
        if wanted > held {
            fallocate(&file, FallocateFlags::empty(), 0, wanted)?;
        }
        Ok(())
    };
    drop(grow());
}

/// The file stays, so that the next process does not take the space back at once.
pub(crate) fn release(folder: &Path) {
    drop(fs::File::options().write(true).truncate(true).open(folder.join(FILE)));
}

/// Makes room for one small file.
pub(crate) fn spare(folder: &Path, bytes: u64) {
    let shrink = || {
        let file = fs::File::options().write(true).open(folder.join(FILE))?;
        // A folder and a file take some blocks besides.
        let held = file.metadata()?.len();
        file.set_len(held.saturating_sub(bytes + (16 << 10)).max(LEAST_BYTES).min(held))
    };
    drop(shrink());
}
