//! Finds entries anywhere in a tree, without listing again the folders that have not changed.
//!
//! Making, removing or renaming an entry changes its folder's stamp. So one `stat` of each folder
//! proves that what was found there last time is still all there is.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, UNIX_EPOCH};
use std::{panic, thread};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir, Stat, fstat, fstatfs, openat, statat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::memo::{self, Stamp};

/// The most folders that one search visits.
const MAX_FOLDERS: usize = 2_000_000;
/// Listing this few folders again costs less than keeping what was found.
const FEW_FOLDERS: usize = 16;
const FOLDERS_PER_TURN: usize = 128;
const MAX_THREADS: usize = 8;
/// Longer than a tick of a file system's clock, where it keeps fractions of a second and where not.
const TICKS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(3)];
/// File systems whose stamps are exact: ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS.
const EXACT: [u32; 7] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010];

/// What to look for, and where.
pub struct Walk<'a> {
    pub top: &'a Path,
    /// Is given an entry's name and inode.
    pub wants: &'a (dyn Fn(&[u8], u64) -> bool + Sync),
    /// The names of folders that are not entered.
    pub skips: &'a [&'a str],
}

#[derive(Default)]
pub struct Found {
    pub entries: Vec<PathBuf>,
    /// Folders that this user cannot look into.
    pub locked: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Folder<'a> {
    /// From the top, which is `.`.
    #[serde(borrow, with = "serde_bytes")]
    path: Cow<'a, [u8]>,
    /// `None` if it must be listed next time.
    stamp: Option<Stamp>,
    /// The wanted names, each followed by a slash.
    #[serde(borrow, with = "serde_bytes")]
    wanted: Cow<'a, [u8]>,
}

enum Listing {
    /// With the paths of the folders in it.
    Read(Folder<'static>, Vec<Vec<u8>>),
    Locked(Vec<u8>),
    Gone,
}

impl Walk<'_> {
    /// `memo` must be a file that no other kind of walk uses.
    pub fn run(&self, memo: Option<&Path>) -> Result<Found> {
        let top = match File::open(self.top) {
            Ok(top) => top,
            Err(_) if !self.top.is_dir() => return Ok(Found::default()),
            Err(_) => return Ok(Found { entries: Vec::new(), locked: vec![self.top.into()] }),
        };
        let memo = memo.filter(|_| has_exact_stamps(&top));
        let bytes = memo.and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let known: Vec<Folder> = memo::decode(&bytes).unwrap_or_default();
        let is_current = spread(&top, &known, |top, folder| {
            let stat = statat(top, &*folder.path, AtFlags::SYMLINK_NOFOLLOW);
            folder.stamp.is_some() && stat.ok().map(|stat| stamp(&stat)) == folder.stamp
        });
        let with = |wanted| known.iter().zip(&is_current).filter(move |(_, is)| **is == wanted);
        let mut pending: Vec<Vec<u8>> = with(false).map(|(own, _)| own.path.to_vec()).collect();
        pending.extend(known.is_empty().then(|| b".".to_vec()));

        let (mut found, mut fresh, mut listed) = (Found::default(), Vec::new(), 0);
        let is_new = |path: &Vec<u8>| known.binary_search_by(|own| (*own.path).cmp(path)).is_err();
        let device = fstat(&top).at("examine", self.top)?.st_dev;
        while !pending.is_empty() {
            listed += pending.len();
            if listed > MAX_FOLDERS {
                let top = self.top.display();
                return Err(Error::new(format!(
                    "{top} holds over {MAX_FOLDERS} folders to search"
                )));
            }
            let level = std::mem::take(&mut pending);
            for listing in spread(&top, &level, |top, path| self.list(top, device, path)) {
                match listing? {
                    Listing::Read(folder, inner) => {
                        fresh.push(folder);
                        pending.extend(inner.into_iter().filter(is_new));
                    }
                    Listing::Locked(path) => {
                        found.locked.push(self.absolute(&path));
                        fresh.push(Folder {
                            path: path.into(),
                            stamp: None,
                            wanted: Cow::default(),
                        });
                    }
                    Listing::Gone => {}
                }
            }
        }

        let mut all: Vec<&Folder> = with(true).map(|(own, _)| own).chain(&fresh).collect();
        for folder in all.iter().filter(|folder| !folder.wanted.is_empty()) {
            let names = folder.wanted.split(|byte| *byte == b'/').filter(|name| !name.is_empty());
            let folder = self.absolute(&folder.path);
            found.entries.extend(names.map(|name| folder.join(OsStr::from_bytes(name))));
        }
        if let Some(file) = memo.filter(|_| listed > FEW_FOLDERS) {
            all.sort_unstable_by(|a, b| a.path.cmp(&b.path));
            memo::write(file, &all);
        }
        Ok(found)
    }

    fn absolute(&self, path: &[u8]) -> PathBuf {
        self.top.join(OsStr::from_bytes(path)).components().collect()
    }

    fn list(&self, top: &File, device: u64, path: &[u8]) -> Result<Listing> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let read = || {
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let folder = File::from(openat(top, path, flags, Mode::empty())?);
            // Unlike `fstat`, this fails for a folder that can be listed and not entered.
            let stat = statat(&folder, c".", AtFlags::empty())?;
            let (mut wanted, mut inner) = (Vec::new(), Vec::new());
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut entries = RawDir::new(&folder, &mut buffer);
            while let Some(entry) = entries.next().transpose()? {
                let name = entry.file_name().to_bytes();
                if name == b"." || name == b".." {
                    continue;
                } else if (self.wants)(name, entry.ino()) {
                    wanted.extend([name, b"/"].concat());
                }
                // What is not a folder after all is `Gone` in its turn.
                if matches!(entry.file_type(), FileType::Directory | FileType::Unknown)
                    && !self.skips.iter().any(|skipped| skipped.as_bytes() == name)
                {
                    inner.push(if path == b"." {
                        name.to_vec()
                    } else {
                        [path, b"/", name].concat()
                    });
                }
            }
            let is_exact = stat.st_dev == device || has_exact_stamps(&folder);
            let stamp = Some(stamp(&stat)).filter(|own| is_exact && is_settled(own, now));
            Ok(Listing::Read(
                Folder { path: path.to_vec().into(), stamp, wanted: wanted.into() },
                inner,
            ))
        };
        match read() {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(Listing::Gone),
            Err(Errno::ACCESS) => Ok(Listing::Locked(path.to_vec())),
            listing => listing.at("search", &self.absolute(path)),
        }
    }
}

fn stamp(stat: &Stat) -> Stamp {
    Stamp { inode: stat.st_ino, seconds: stat.st_ctime, nanoseconds: stat.st_ctime_nsec as u32 }
}

/// Whether the file system's clock has moved on, so that another change gets another stamp.
fn is_settled(stamp: &Stamp, now: Duration) -> bool {
    let changed = Duration::new(stamp.seconds.unsigned_abs(), stamp.nanoseconds);
    changed + TICKS[usize::from(stamp.nanoseconds == 0)] < now
}

fn has_exact_stamps(folder: &File) -> bool {
    fstatfs(folder).is_ok_and(|system| EXACT.contains(&(system.f_type as u32)))
}

/// `work` on each item, in order, over the processor's cores.
fn spread<T: Sync, U: Send>(
    top: &File,
    items: &[T],
    work: impl Fn(&File, &T) -> U + Sync,
) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let worker = |top: &File| {
        let turns = std::iter::from_fn(|| {
            let turn = next.fetch_add(1, Ordering::Relaxed);
            let items = items.chunks(FOLDERS_PER_TURN).nth(turn)?;
            Some((turn, items.iter().map(|item| work(top, item)).collect::<Vec<U>>()))
        });
        turns.collect::<Vec<_>>()
    };
    let cores = rustix::thread::sched_getaffinity(None).map_or(1, |cores| cores.count() as usize);
    let threads = cores.min(MAX_THREADS).min(items.len() / FOLDERS_PER_TURN);
    let mut done = thread::scope(|scope| {
        // Threads that share a descriptor contend for its count. One that cannot be started leaves
        // its share to the others.
        let spawn = |_| {
            let own =
                File::from(openat(top, c".", OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?);
            thread::Builder::new().spawn_scoped(scope, move || worker(&own)).ok()
        };
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut done = worker(top);
        for other in others {
            done.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        done
    });
    done.sort_unstable_by_key(|(turn, _)| *turn);
    done.into_iter().flat_map(|(_, results)| results).collect()
}

#[test]
fn what_is_remembered_never_hides_a_change() {
    let (tree, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let walk = Walk { top: tree.path(), wants: &|name, _| name == b"key", skips: &[] };
    let found = |memo| walk.run(memo).map(|own| std::collections::BTreeSet::from_iter(own.entries));
    let (memo, mut random) = (state.path().join("memo"), fastrand::Rng::with_seed(8));
    let mut place = || {
        tree.path()
            .join((0..random.usize(1..5)).map(|_| random.u8(..5).to_string()).collect::<PathBuf>())
    };
    for round in 0..30 {
        for change in 0..if round == 0 { 2000 } else { 12 } {
            let (one, other) = (place(), place());
            // Many of these cannot be done, which is as good as any other outcome.
            drop(match change % 12 {
                0 if round > 0 => fs::remove_dir_all(one.join("0")),
                1 | 2 => fs::rename(one, other),
                3 => fs::remove_file(one.join("key")),
                4..=6 => fs::write(one.join("key"), ""),
                _ => fs::create_dir_all(one),
            });
        }
        thread::sleep(TICKS[0] * 2 * u32::from(round % 5 == 0));
        assert_eq!(found(Some(&memo)).unwrap(), found(None).unwrap(), "round {round}");
    }
    assert!(found(None).unwrap().len() > 20);
    assert_eq!(memo.exists(), has_exact_stamps(&File::open(tree.path()).unwrap()));
}
