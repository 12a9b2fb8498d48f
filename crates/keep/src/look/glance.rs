//! Finds the folders in which anything has changed, at one `stat` for each file.
//!
//! It only saves work. Without it, a look compares every folder with the vault.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode};
use seamgate_world::{Deadline, map_chunks};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::spot::PASSING;
use crate::version::{Found, mix};
use crate::{HOUR, Result, now};

const FILE: &str = "glance";
/// After so long everything is looked at afresh, since what is passed over may have come to matter.
const LIFE: i64 = 24 * HOUR;
/// About so many names are worth a thread.
const NAMES_FOR_A_THREAD: usize = 400;

/// In place of a sum: the folder must be compared with the vault.
pub(super) const RACY: u64 = 1;
/// Likewise, and what is passed over in it must be judged anew.
pub(super) const UNSURE: u64 = 0;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Glance {
    made: i64,
    /// The paths at which the last look began.
    pub(super) roots: Vec<String>,
    /// Each folder, and each root that is none.
    seen: BTreeMap<ByteBuf, Seen>,
    #[serde(skip)]
    pub(super) is_altered: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    /// Of its own stamp, and those of `names`.
    pub sum: u64,
    /// Each ends in a NUL.
    pub names: ByteBuf,
    pub is_folder: bool,
    /// Something in it is passed over.
    pub passes_over: bool,
}

fn key(path: &Path) -> &serde_bytes::Bytes {
    serde_bytes::Bytes::new(path.as_os_str().as_bytes())
}

fn path(key: &[u8]) -> &Path {
    OsStr::from_bytes(key).as_ref()
}

impl Seen {
    pub fn new(found: Option<Found>, is_folder: bool) -> Self {
        let sum = mix(0, found.map_or(0, |own| own.stamp()));
        Self { sum, names: ByteBuf::new(), is_folder, passes_over: false }
    }

    pub fn add(&mut self, name: &OsStr, found: &Found) {
        self.names.extend(name.as_bytes().iter().chain(&[0]));
        self.sum = mix(self.sum, found.stamp());
    }

    fn holds(&self, path: &Path) -> bool {
        let sum = || -> rustix::io::Result<u64> {
            if self.names.is_empty() {
                let found = rustix::fs::statat(CWD, path, AtFlags::SYMLINK_NOFOLLOW);
                return Ok(Self::new(found.ok().map(Found::from), false).sum);
            }
            let folder = rustix::fs::open(path, PASSING, Mode::empty())?;
            let mut sum = mix(0, Found::from(rustix::fs::fstat(&folder)?).stamp());
            let mut rest = &self.names[..];
            while let Ok(name) = CStr::from_bytes_until_nul(rest) {
                let found = rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
                (sum, rest) =
                    (mix(sum, Found::from(found).stamp()), &rest[name.count_bytes() + 1..]);
            }
            Ok(sum)
        };
        self.sum > RACY && sum() == Ok(self.sum)
    }
}

impl Glance {
    pub(super) fn new() -> Self {
        Self { made: now(), ..Self::default() }
    }

    /// `None` if there is none that can be trusted.
    pub(super) fn read(folder: &Path) -> Option<Self> {
        let glance: Self = postcard::from_bytes(&fs::read(folder.join(FILE)).ok()?).ok()?;
        ((now() - glance.made).abs() < LIFE).then_some(glance)
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        let draft = folder.join("glance.draft");
        fs::write(&draft, postcard::to_stdvec(self)?)?;
        // Taking the place of a file would make some file systems flush this one.
        Self::forget(folder);
        Ok(fs::rename(draft, folder.join(FILE))?)
    }

    pub(crate) fn forget(folder: &Path) {
        drop(fs::remove_file(folder.join(FILE)));
    }

    /// The paths at which something may have changed, each before those beneath it.
    pub(super) fn changed(&self, deadline: Deadline) -> Option<Vec<PathBuf>> {
        let all: Vec<_> = self.seen.iter().collect();
        // A folder costs as much as a few names, and a name has about this many bytes.
        let names = all.iter().map(|own| 3 + own.1.names.len() / 10).sum::<usize>().max(1);
        let chunk = (all.len() * NAMES_FOR_A_THREAD).div_ceil(names).max(1);
        let chunk = if names < 3 * NAMES_FOR_A_THREAD { all.len() } else { chunk };
        let changed = map_chunks(&all, chunk, deadline, |some| {
            let changed = some.iter().filter(|(key, seen)| !seen.holds(path(key)));
            Ok(changed.map(|own| path(own.0).to_owned()).collect())
        });
        changed.ok()
    }

    pub(super) fn get(&self, path: &Path) -> Option<&Seen> {
        self.seen.get(key(path))
    }

    pub(super) fn put(&mut self, path: &Path, seen: Seen) {
        if self.get(path) != Some(&seen) {
            self.seen.insert(ByteBuf::from(key(path).to_vec()), seen);
            self.is_altered = true;
        }
    }

    /// Has the next look come back to `folder`.
    pub(super) fn doubt(&mut self, folder: &Path) {
        self.seen.get_mut(key(folder)).into_iter().for_each(|own| own.sum = own.sum.min(RACY));
        self.is_altered = true;
    }

    /// Has the next look ask again what is to be passed over.
    pub(super) fn doubt_what_is_passed_over(&mut self) {
        self.seen.values_mut().filter(|own| own.passes_over).for_each(|own| own.sum = UNSURE);
        self.is_altered = true;
    }

    pub(super) fn remove(&mut self, path: &Path) {
        self.is_altered |= self.seen.remove(key(path)).is_some();
    }

    pub(super) fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        self.seen.retain(|key, _| is_wanted(path(key)));
        self.is_altered = true;
    }

    pub(super) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.seen.iter().filter(|own| own.1.is_folder).map(|own| path(own.0))
    }
}
