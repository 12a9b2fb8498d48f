//! Mounts the plan in the sandbox, from outside.
//!
//! bubblewrap could mount most of it, but only once the whole plan is known, at a cost that grows
//! with each mount, and never again later.

use std::ffi::CString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags, fstat,
    openat2, statx,
};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, mount, move_mount, open_tree};
use rustix::thread::move_into_link_name_space;

use super::STAGE;
use super::sys::{self, Helper};
use crate::error::{Context, Result};
use crate::plan::{Content, Cover, Plan, Staged};

/// A longer stand-in is sparse from here on.
const MAX_BLANK_BYTES: u32 = 64 << 10;
const EMPTY_FILE: &str = "empty";
const EMPTY_FOLDER: &str = "nothing";
const DEAD_LINK: &str = "absent";

/// Mounts all of `plan` in the namespace `mounts`.
pub fn build(mounts: &OwnedFd, plan: &Plan) -> Result<Helper> {
    within(mounts, || {
        stage(plan).to("prepare the stand-ins")?;
        let writable = plan.covers.iter().filter(|(_, cover)| **cover == Cover::Writable);
        let trees = writable.map(|(path, _)| open(path).and_then(copy).at("open", path));
        let mut trees = trees.collect::<Result<Vec<_>>>()?.into_iter();
        // A mount point cannot be moved or removed, even if its mount is out of sight. Out of sight
        // is better, since files cannot be renamed from one mount to another.
        for path in plan.pins.iter().rev() {
            unless_gone(open(path).and_then(|target| hide(&target, EMPTY_FILE.as_ref())))
                .at("pin", path)?;
        }
        for (number, (path, cover)) in plan.covers.iter().enumerate() {
            match cover {
                Cover::Writable => trees.next().map_or(Ok(()), |tree| attach(&tree, &open(path)?)),
                Cover::Scratch => lay_scratch(path, number, plan),
                _ => apply(path, cover),
            }
            .at("protect", path)?;
        }
        // The devices are the machine's own, and their owner could change their modes.
        let set = |path: &str, read_only| sys::set_read_only(open(path.as_ref())?, read_only);
        set("/dev", true).and_then(|()| set("/dev/shm", false)).to("protect /dev")
    })
}

/// Mounts `covers` in a sandbox that is running.
pub fn mend(mounts: &OwnedFd, covers: &[(&Path, &Cover)]) -> Result {
    let task =
        || covers.iter().try_for_each(|(path, cover)| apply(path, cover).at("protect", path));
    within(mounts, task).map(Helper::reap)
}

/// Whether something is at `path` in the sandbox with this `root`, and nothing is mounted on it.
pub fn is_bare(root: &OwnedFd, path: &Path) -> bool {
    let path = path.strip_prefix("/").unwrap_or(path);
    let about = statx(root, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
    about.is_ok_and(|own| !own.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// Only a process with one thread can enter a namespace, and it cannot come back.
fn within(mounts: &OwnedFd, task: impl FnOnce() -> Result) -> Result<Helper> {
    let mut helper = Helper::start(&[mounts.as_fd()], || {
        let owner = sys::owner_of(mounts).to("find the sandbox's user namespace")?;
        for namespace in [&owner, mounts] {
            move_into_link_name_space(namespace.as_fd(), None).to("enter the sandbox")?;
        }
        task()
    })?;
    helper.outcome().map(|()| helper)
}

fn stage(plan: &Plan) -> io::Result<()> {
    let stage = Path::new(STAGE);
    fs::create_dir(stage.join(EMPTY_FOLDER))?;
    fs::write(stage.join(EMPTY_FILE), "")?;
    symlink(stage.join(EMPTY_FOLDER).join(DEAD_LINK), stage.join(DEAD_LINK))?;
    // All folders come first, so that nothing is written through a link.
    let mut folders = plan.staged.iter().filter_map(|own| own.name.parent());
    folders.try_for_each(|folder| fs::create_dir_all(stage.join(folder)))?;
    for Staged { name, content } in &plan.staged {
        let path = stage.join(name);
        match content {
            Content::Text(text) => fs::write(path, text)?,
            Content::Link(target) => symlink(target, path)?,
            Content::Blank { size, mode, is_sparse } => {
                let mut file =
                    OpenOptions::new().write(true).create_new(true).mode(*mode).open(path)?;
                let filled = if *is_sparse { 0 } else { MAX_BLANK_BYTES.min(*size) };
                file.write_all(&vec![b'\n'; filled as usize])?;
                file.set_len((*size).into())?;
            }
        }
    }
    Ok(())
}

fn apply(path: &Path, cover: &Cover) -> io::Result<()> {
    unless_gone(open(path).and_then(|target| match cover {
        Cover::Hidden(Some(stand_in)) if is_folder(&target)? == staged(stand_in).is_dir() => {
            attach(&read_only(open(&staged(stand_in))?)?, &target)
        }
        Cover::Hidden(_) => hide(&target, EMPTY_FILE.as_ref()),
        Cover::Absent => hide(&target, DEAD_LINK.as_ref()),
        Cover::Spared => {
            let tree = copy(&target)?;
            match sys::set_read_only(&tree, false) {
                // It is read-only outside too.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    attach(&tree, &target)
                }
                opened => opened.and_then(|()| attach(&tree, &target)),
            }
        }
        _ => attach(&read_only(&target)?, &target),
    }))
}

fn lay_scratch(folder: &Path, number: usize, plan: &Plan) -> io::Result<()> {
    let [changes, work] = ["changes", "work"].map(|name| format!("{STAGE}/{name}-{number}"));
    fs::create_dir(&changes)?;
    fs::create_dir(&work)?;
    let own = |path: &Path| Some(Path::new(&changes).join(path.strip_prefix(folder).ok()?));
    for (seed, from) in &plan.seeds {
        if let Some(seed) = own(seed).filter(|_| from.exists()) {
            fs::copy(from, seed)?;
        }
    }
    let absent = plan
        .covers
        .iter()
        .filter(|(path, cover)| **cover == Cover::Absent && path.parent() == Some(folder));
    absent.filter_map(|(path, _)| own(path)).try_for_each(|path| fs::write(path, ""))?;
    // The options' syntax has no room for every name.
    rustix::process::fchdir(open(folder)?)?;
    let options = CString::new(format!("lowerdir=.,upperdir={changes},workdir={work},userxattr"))?;
    match mount("overlay", ".", "overlay", MountFlags::NOSUID | MountFlags::NODEV, &*options) {
        // Some file systems take no layer. The folder then stays read-only.
        Err(Errno::INVAL | Errno::NODEV | Errno::PERM) => Ok(()),
        mounted => Ok(mounted?),
    }
}

/// Mounts the staged `file` on `target`, or the empty folder if that is a folder.
fn hide(target: &OwnedFd, file: &Path) -> io::Result<()> {
    let stand_in = staged(if is_folder(target)? { EMPTY_FOLDER.as_ref() } else { file });
    attach(&read_only(open(&stand_in)?)?, target)
}

fn staged(name: &Path) -> PathBuf {
    Path::new(STAGE).join(name)
}

/// A link at the end is opened itself. One on the way was not there at the survey, and is an error.
fn open(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

fn is_folder(target: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(fstat(target)?.st_mode).is_dir())
}

/// A mount of `source` with all beneath it, not yet attached.
fn copy(source: impl AsFd) -> io::Result<OwnedFd> {
    let whole = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE;
    Ok(open_tree(
        source,
        c"",
        whole | OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::OPEN_TREE_CLOEXEC,
    )?)
}

fn read_only(source: impl AsFd) -> io::Result<OwnedFd> {
    let tree = copy(source)?;
    sys::set_read_only(&tree, true).map(|()| tree)
}

fn attach(tree: &OwnedFd, target: &OwnedFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(tree, c"", target, c"", flags)?)
}

/// What has been removed since the survey needs no cover.
fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
