//! Reads the files that a policy is made of, and remembers what they held.

use std::collections::BTreeMap;
use std::fs::{self};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::base::files::{is_missing, read};
use crate::base::{digest, lock};

/// Longer than a tick of a file system's clock, where it keeps fractions of a second and where not.
const FINE_TICK: Duration = Duration::from_millis(50);
const COARSE_TICK: Duration = Duration::from_secs(3);

/// The digest of each file that was looked for: empty if it was missing.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Seen {
    digests: BTreeMap<String, String>,
    /// The paths of which only their existence mattered.
    existence: Mutex<BTreeMap<String, bool>>,
    /// The files' stamps when they were last read and found unchanged, if those can be relied on.
    #[serde(skip)]
    stamps: Mutex<Vec<Option<Stamp>>>,
}

/// What any change to a file changes. Its owner cannot set the time of its last change back.
#[derive(Debug, PartialEq)]
struct Stamp {
    file: (u64, u64),
    size: u64,
    changed: Duration,
}

impl Stamp {
    fn of(path: &str) -> io::Result<Option<Self>> {
        let about = match fs::metadata(path) {
            Err(error) if is_missing(&error) => return Ok(None),
            about => about?,
        };
        let changed = Duration::new(about.ctime().unsigned_abs(), about.ctime_nsec() as u32);
        Ok(Some(Self { file: (about.dev(), about.ino()), size: about.len(), changed }))
    }

    /// Whether the file system's clock has moved on, so that another change gets another stamp.
    fn is_settled(&self, now: Duration) -> bool {
        self.changed + if self.changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK } < now
    }
}

impl Seen {
    pub(super) fn read(&mut self, path: &str) -> Result<Option<String>, String> {
        let text = read(path);
        self.digests.insert(path.to_owned(), fingerprint(&text));
        text
    }

    pub(super) fn exists(&self, path: &str) -> bool {
        *lock(&self.existence).entry(path.to_owned()).or_insert_with(|| Path::new(path).exists())
    }

    fn has_same_paths(&self) -> bool {
        lock(&self.existence).iter().all(|(path, existed)| Path::new(path).exists() == *existed)
    }

    /// Whether every file still holds what it held.
    pub(super) fn is_current(&self) -> bool {
        self.digests.iter().all(|(path, digest)| fingerprint(&read(path)) == *digest)
            && self.has_same_paths()
    }

    /// Like [`Self::is_current`], without reading files again whose stamps have not changed.
    pub(super) fn is_still_current(&self) -> bool {
        let Ok(stamps) = self.paths().map(|path| Stamp::of(path)).collect::<Result<Vec<_>, _>>()
        else {
            return self.is_current();
        };
        if *lock(&self.stamps) == stamps {
            return self.has_same_paths();
        }
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let is_current = self.is_current();
        if is_current && stamps.iter().flatten().all(|stamp| stamp.is_settled(now)) {
            *lock(&self.stamps) = stamps;
        }
        is_current
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &String> {
        self.digests.keys()
    }
}

fn fingerprint(text: &Result<Option<String>, String>) -> String {
    match text {
        Ok(text) => text.as_ref().map(digest::short).unwrap_or_default(),
        Err(cause) => cause.clone(),
    }
}

#[test]
fn a_change_is_seen_though_it_keeps_the_size_and_the_modification_time() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("policy").to_string_lossy().into_owned();
    for age in [Duration::ZERO, 2 * FINE_TICK] {
        let write = |text| {
            fs::write(&path, text).unwrap();
            fs::File::open(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
        };
        write("deny");
        let mut seen = Seen::default();
        seen.read(&path).unwrap();
        std::thread::sleep(age);
        assert!(seen.is_still_current() && seen.is_still_current());
        write("pass");
        assert!(!seen.is_still_current() && !seen.is_still_current());
    }
}
