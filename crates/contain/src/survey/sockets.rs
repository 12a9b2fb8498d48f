//! The machine's Unix sockets, for a kernel that cannot refuse connections to them by itself.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::site::Layout;

/// How deep `/run` is searched for sockets that were bound in another network namespace.
const RUN_DEPTH: usize = 3;

/// The sockets that could be reached from inside now.
pub fn bound(site: &Layout) -> Result<BTreeSet<PathBuf>> {
    let table = fs::read("/proc/net/unix").to("list the machine's sockets")?;
    let named = table.split(|byte| *byte == b'\n').filter_map(|line| {
        let start = line.iter().position(|byte| b"/@".contains(byte))?;
        Some(PathBuf::from(OsStr::from_bytes(&line[start..]))).filter(|path| path.is_absolute())
    });
    let mut paths: BTreeSet<PathBuf> = named.collect();
    add_beneath("/run".as_ref(), RUN_DEPTH, &mut paths);
    let real = paths.into_iter().filter_map(|path| fs::canonicalize(path).ok());
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|own| own.file_type().is_socket());
    Ok(real.filter(|path| site.shows(path) && is_socket(path)).collect())
}

fn add_beneath(folder: &Path, depth: usize, paths: &mut BTreeSet<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if depth > 1 && entry.file_name() != "udev" {
                add_beneath(&entry.path(), depth - 1, paths);
            }
        } else if entry.metadata().is_ok_and(|about| about.file_type().is_socket()) {
            paths.insert(entry.path());
        }
    }
}
