//! Gives a repository back its commits, stashes and staged versions, through git itself.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use seamgate_world::History;

use super::Restored;

const KINDS: [&str; 4] = ["blob", "tree", "commit", "tag"];
/// These would point git at another repository than the one that is named.
const LOCATING_VARIABLES: [&str; 4] =
    ["GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_WORK_TREE"];

struct Git<'a> {
    folder: &'a str,
    top: Option<&'a str>,
}

impl<'a> Git<'a> {
    /// If the work tree is gone, the repository that it belonged to.
    fn of(history: &'a History) -> Self {
        let top = history.top.as_deref().filter(|top| Path::new(top).is_dir());
        match Path::new(&history.git).is_dir() {
            true => Self { folder: &history.git, top },
            false => Self { folder: &history.common, top: None },
        }
    }

    fn run(&self, words: &[&str]) -> io::Result<String> {
        let printed = self.feed(words.iter().map(OsStr::new), Stdio::null())?;
        Ok(String::from_utf8_lossy(&printed).trim().to_owned())
    }

    fn feed<'w>(
        &self,
        words: impl Iterator<Item = &'w OsStr>,
        input: Stdio,
    ) -> io::Result<Vec<u8>> {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "gc.auto=0",
        ]);
        git.args(["--git-dir", self.folder])
            .args(self.top.iter().flat_map(|own| ["--work-tree", own]));
        LOCATING_VARIABLES.iter().fold(&mut git, |git, name| git.env_remove(name));
        let output = git.args(words).current_dir(self.top.unwrap_or("/")).stdin(input).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let failure =
            || io::Error::other(complaint.lines().next().unwrap_or("git failed").to_owned());
        if output.status.success() { Ok(output.stdout) } else { Err(failure()) }
    }

    fn write_objects(&self, history: &History, scratch: &Path) -> io::Result<()> {
        fs::create_dir_all(scratch)?;
        let scratch = scratch.canonicalize()?;
        for kind in KINDS {
            let mut list = Vec::new();
            let objects = history.objects.iter().filter(|(own, _)| own == kind);
            for (position, (_, content)) in objects.enumerate() {
                let file = scratch.join(position.to_string());
                fs::write(&file, content)?;
                list.extend([file.as_os_str().as_bytes(), b"\n"].concat());
            }
            fs::write(scratch.join("list"), list)?;
            let words = ["hash-object", "-w", "--no-filters", "--stdin-paths", "-t", kind];
            self.feed(words.iter().map(OsStr::new), File::open(scratch.join("list"))?.into())?;
        }
        Ok(())
    }

    /// Moves the ref back if that loses nothing, and otherwise gives its commits a new branch.
    fn restore_ref(&self, name: &str, id: &str, execution: &str) -> io::Result<Option<String>> {
        let is_before =
            |first, second| self.run(&["merge-base", "--is-ancestor", first, second]).is_ok();
        let short = name.splitn(3, '/').nth(2).unwrap_or(name);
        let moved = match self.run(&["rev-parse", "--verify", "--quiet", name]).ok().as_deref() {
            Some(present) if present == id || is_before(id, present) => return Ok(None),
            None => self.run(&["update-ref", name, id, ""]).is_ok(),
            Some(present) if name.starts_with("refs/heads/") && is_before(present, id) => {
                match self.run(&["symbolic-ref", "--quiet", "HEAD"]).is_ok_and(|own| own == name) {
                    true => self.run(&[
                        "merge",
                        "--ff-only",
                        "--no-overwrite-ignore",
                        "--no-autostash",
                        id,
                    ]),
                    // Unlike `update-ref`, this spares a branch that another work tree is on.
                    false => self.run(&["branch", "--force", "--", short, id]),
                }
                .is_ok()
            }
            Some(_) => false,
        };
        if moved {
            return Ok(Some(name.to_owned()));
        }
        let branch = format!("restored-{execution}/{}", short.replace("HEAD", "detached"));
        self.run(&["branch", "--force", "--", &branch, id])?;
        Ok(Some(format!("{name}, as the new branch {branch}")))
    }

    fn restore_stash(&self, id: &str, message: &str) -> io::Result<Option<String>> {
        let present = self.run(&["rev-list", "--walk-reflogs", "refs/stash"]).unwrap_or_default();
        if present.lines().any(|own| own == id) {
            return Ok(None);
        }
        let message = if message.is_empty() { "restored" } else { message };
        self.run(&["update-ref", "--create-reflog", "-m", message, "refs/stash", id])?;
        Ok(Some(format!("the stash {message}")))
    }

    /// For each path that differs between `HEAD` and the index, the id in the index.
    fn staged(&self) -> io::Result<BTreeMap<Vec<u8>, String>> {
        let words = ["diff", "--cached", "--raw", "--no-renames", "--no-abbrev", "-z"];
        let printed = self.feed(words.iter().map(OsStr::new), Stdio::null())?;
        let fields: Vec<_> = printed.split(|byte| *byte == 0).collect();
        let id =
            |about| String::from_utf8_lossy(about).split(' ').nth(3).unwrap_or_default().to_owned();
        Ok(fields.chunks_exact(2).map(|pair| (pair[1].to_vec(), id(pair[0]))).collect())
    }
}

fn note(undone: &mut Restored, what: &str, outcome: io::Result<Option<String>>) {
    match outcome {
        Ok(restored) => undone.restored.extend(restored),
        Err(error) => undone.left.push(format!("{what}: {error}")),
    }
}

/// git may have collected them since. They pass through the folder `scratch`.
pub(super) fn restore_objects(history: &History, scratch: &Path, undone: &mut Restored) {
    let git = Git::of(history);
    let written = git.write_objects(history, scratch);
    drop(fs::remove_dir_all(scratch));
    note(undone, git.folder, written.map(|()| None));
}

/// For a repository that has moved on, so that its files cannot simply be put back.
pub(super) fn restore_refs(history: &History, execution: &str, undone: &mut Restored) {
    let git = Git::of(history);
    for (name, id) in &history.refs {
        note(undone, name, git.restore_ref(name, id, execution));
    }
    for (id, message) in history.stashes.iter().rev() {
        note(undone, message, git.restore_stash(id, message));
    }
}

/// Stages again what was staged, but for files that are `blocked` or have been staged anew.
pub(super) fn restage(
    history: &History,
    blocked: &BTreeSet<&Path>,
    force: bool,
    undone: &mut Restored,
) {
    let git = Git::of(history);
    let Some(top) = git.top.filter(|_| !history.staged.is_empty()) else { return };
    let staged = match git.staged() {
        Ok(staged) => staged,
        Err(error) => return note(undone, git.folder, Err(error)),
    };
    for (path, mode, id) in &history.staged {
        let file = Path::new(top).join(path);
        let what = format!("the staged version of {}", file.display());
        // A staged removal holds no work.
        let outcome = match staged.get(path.as_bytes()).filter(|id| id.contains(|own| own != '0')) {
            Some(present) if present == id => continue,
            _ if file.ancestors().any(|above| blocked.contains(above)) => continue,
            Some(_) if !force => Err(io::Error::other("a newer one is staged")),
            newer => {
                undone.moved_aside.extend(newer.map(|id| format!("{what}, as git's object {id}")));
                let mode = format!("{mode:o}");
                let words = ["update-index", "--add", "--cacheinfo", &mode, id];
                git.feed(words.iter().map(OsStr::new).chain([path.as_os_str()]), Stdio::null())
            }
        };
        note(undone, &what, outcome.map(|_| Some(what.clone())));
    }
}
