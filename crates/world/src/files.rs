//! Plain answers from the file system.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use seamgate_effects::{Entry, EntryKind, Stat, Walk, path};

use crate::limits::{
    Budget, Deadline, MAX_LISTED, MAX_TEXT_BYTES, Result, unavailable, unreadable,
};

/// How many links one path may pass through, as on Linux.
const MAX_LINKS: usize = 40;
/// How much of a file decides whether it is binary.
const SNIFFED_BYTES: u64 = 1024;

/// What is at `path`, without following a final link.
pub fn stat(path: &str) -> Option<Stat> {
    fs::symlink_metadata(path).ok().as_ref().map(summary)
}

/// The parts of `metadata` that rules can ask about.
pub fn summary(metadata: &Metadata) -> Stat {
    Stat {
        kind: kind(metadata.file_type()),
        size: metadata.len(),
        modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
    }
}

pub fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}

fn kind(file_type: fs::FileType) -> EntryKind {
    if file_type.is_file() {
        EntryKind::File
    } else if file_type.is_dir() {
        EntryKind::Folder
    } else if file_type.is_symlink() {
        EntryKind::Link
    } else {
        EntryKind::Special
    }
}

/// Whether `error` means that nothing is at the path, rather than that it cannot be seen.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidInput)
        || matches!(
            rustix::io::Errno::from_io_error(error),
            Some(rustix::io::Errno::LOOP | rustix::io::Errno::NAMETOOLONG)
        )
}

pub fn child(folder: &str, name: &str) -> String {
    [folder.trim_end_matches('/'), "/", name].concat()
}

/// `path`, then each folder above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path::parent(path))
}

/// `path` with every link and `..` resolved. A missing tail, or a loop, is kept as it is.
pub fn real_path(path: &str) -> String {
    let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
    let mut real = String::new();
    let mut links = 0;
    // Where the path left what exists; nothing beneath that can be a link.
    let mut missing_from = usize::MAX;
    while let Some(part) = pending.pop() {
        let parent = real.len();
        match part.as_str() {
            "" | "." => continue,
            ".." => {
                real.truncate(real.rfind('/').unwrap_or(0));
                continue;
            }
            name => real.extend(["/", name]),
        }
        if parent > missing_from || links == MAX_LINKS {
            continue;
        }
        missing_from = usize::MAX;
        match fs::read_link(&real) {
            Ok(target) => {
                links += 1;
                real.truncate(if target.is_absolute() { 0 } else { parent });
                pending.extend(target.to_string_lossy().rsplit('/').map(str::to_owned));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => missing_from = parent,
            Err(_) => {}
        }
    }
    if real.is_empty() { "/".to_owned() } else { real }
}

/// A name in a folder, exactly as the file system has it.
pub struct Child {
    pub name: std::ffi::OsString,
    pub kind: EntryKind,
}

/// A folder's entries by name; none if it is not a folder.
pub fn children(folder: &Path) -> io::Result<Vec<Child>> {
    children_where(folder, |_| true)
}

pub fn children_where(folder: &Path, keep: impl Fn(&Child) -> bool) -> io::Result<Vec<Child>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if is_absent(&error) => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut children = Vec::new();
    for entry in entries {
        let entry = entry?;
        children.extend(
            Some(Child { kind: kind(entry.file_type()?), name: entry.file_name() }).filter(&keep),
        );
        if children.len() > crate::limits::MAX_VISITED {
            return Err(io::Error::other("it holds too many entries"));
        }
    }
    children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(children)
}

/// Like [`children`], but a folder that the user may not list is empty, as it is to their programs.
pub fn visible_children(folder: &Path) -> Result<Vec<Child>> {
    match children(folder) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(Vec::new()),
        listed => listed.map_err(|error| unreadable(folder.display(), error)),
    }
}

fn too_many(folder: &str) -> seamgate_effects::FactError {
    unavailable(format!("{folder} holds more than {MAX_LISTED} entries"))
}

pub fn list(folder: &str) -> Result<Vec<Entry>> {
    let children = children(Path::new(folder)).map_err(|error| unreadable(folder, error))?;
    if children.len() > MAX_LISTED {
        return Err(too_many(folder));
    }
    let entry =
        |child: Child| Entry { path: child.name.to_string_lossy().into(), kind: child.kind };
    Ok(children.into_iter().map(entry).collect())
}

pub fn walk(walk: &Walk, deadline: Deadline) -> Result<Vec<Entry>> {
    let Some(top) = stat(&walk.folder) else { return Ok(Vec::new()) };
    let selects = |name: &str| {
        walk.names.is_empty() || walk.names.iter().any(|glob| fast_glob::glob_match(glob, name))
    };
    let mut found = Vec::new();
    if selects(path::name(&walk.folder)) {
        found.push(Entry { path: String::new(), kind: top.kind });
    }
    let mut budget = Budget::new(deadline);
    let mut pending = Vec::new();
    if top.kind == EntryKind::Folder {
        pending.push((std::path::PathBuf::new(), 0));
    }
    while let Some((folder, depth)) = pending.pop() {
        if walk.max_depth.is_some_and(|max| depth >= max) {
            continue;
        }
        let children = visible_children(&Path::new(&walk.folder).join(&folder))?;
        budget.spend(children.len(), depth)?;
        for Child { name, kind } in children {
            if selects(&name.to_string_lossy()) {
                found.push(Entry { path: folder.join(&name).to_string_lossy().into(), kind });
            }
            if kind == EntryKind::Folder {
                pending.push((folder.join(&name), depth + 1));
            }
        }
        if found.len() > MAX_LISTED {
            return Err(too_many(&walk.folder));
        }
    }
    found.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
    Ok(found)
}

/// Opens a regular file and gives its size. Pipes and devices are never opened: that may block,
/// or release a writer that waits.
pub fn open(path: &Path) -> io::Result<Option<(File, u64)>> {
    let metadata = match fs::metadata(path) {
        Err(error) if is_absent(&error) => return Ok(None),
        metadata => metadata?,
    };
    if !metadata.is_file() {
        return Ok(None);
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    Ok(Some((rustix::fs::open(path, flags, Mode::empty())?.into(), metadata.len())))
}

/// A regular file's content, if there is one. A file longer than `limit` is an error.
pub fn read(path: impl AsRef<Path>, limit: u64) -> Result<Option<Vec<u8>>> {
    let path = path.as_ref();
    let read = || {
        let Some((file, size)) = open(path)? else { return Ok(None) };
        let mut content = Vec::new();
        read_rest(file, size, limit, &mut content)?;
        Ok(Some(content))
    };
    read().map_err(|error: io::Error| unreadable(path.display(), error))
}

fn read_rest(file: File, size: u64, limit: u64, content: &mut Vec<u8>) -> io::Result<()> {
    if size <= limit {
        content.reserve(size as usize + 1);
        file.take(limit + 1).read_to_end(content)?;
    }
    if size.max(content.len() as u64) > limit {
        return Err(io::Error::other(format!("it is larger than {limit} bytes")));
    }
    Ok(())
}

pub fn text(path: &str) -> Result<Option<String>> {
    let read = || {
        let Some((file, size)) = open(Path::new(path))? else { return Ok(None) };
        let mut content = Vec::with_capacity(SNIFFED_BYTES as usize);
        (&file).take(SNIFFED_BYTES).read_to_end(&mut content)?;
        // bash runs a file unless its first line holds a NUL, so a later one proves nothing.
        let first_line = content.split(|&byte| byte == b'\n').next().unwrap_or_default();
        if first_line.contains(&0) {
            return Ok(None);
        }
        read_rest(file, size, MAX_TEXT_BYTES, &mut content)?;
        Ok(Some(String::from_utf8_lossy(&content).into_owned()))
    };
    read().map_err(|error: io::Error| unreadable(path, error))
}
