//! Has bubblewrap make the namespaces and the read-only tree.

use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, io};

use rustix::fs::{FileType, fstat};
use rustix::io::{FdFlags, fcntl_setfd};

use super::channel::Channel;
use super::{STAGE, sys};
use crate::error::{Context, Error, Result};
use crate::site::{Layout, Zone};
use crate::survey::trail::Trail;

const MISSING: &str = "bubblewrap is not installed; install it with `sudo apt install bubblewrap` \
    (Debian, Ubuntu), `sudo dnf install bubblewrap` (Fedora) or `sudo pacman -S bubblewrap` (Arch)";

/// What to say when bubblewrap fails.
pub const FAILED: &str = "bubblewrap could not build the sandbox. It needs unprivileged user \
    namespaces: see the sysctls user.max_user_namespaces, kernel.unprivileged_userns_clone and \
    kernel.apparmor_restrict_unprivileged_userns, or the seccomp profile of the container";

/// Starts the sandbox. Its first process waits for word on the channel.
pub fn start(site: &Layout, ports: &[u16]) -> Result<(Child, Channel)> {
    // Through an open folder, all that is outside could be reached.
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        if fstat(stream).is_ok_and(|own| FileType::from_raw_mode(own.st_mode).is_dir()) {
            return Err(Error::new("a standard stream is an open folder"));
        }
    }
    let mut bwrap = command(site)?;
    for folder in &site.private {
        let mode = if folder.starts_with("/run") { "0700" } else { "1777" };
        bwrap.args(["--perms", mode, "--tmpfs"]).arg(folder);
    }
    for folder in &site.neighbours {
        bwrap.arg("--ro-bind").args([folder, folder]);
    }
    for path in site.writable() {
        bwrap.arg("--bind").args([path, path]);
    }
    let (outside, inside) = UnixStream::pair().to("make a socket")?;
    fcntl_setfd(&inside, FdFlags::empty()).to("pass a socket on")?;
    bwrap.args(["--tmpfs", "/dev/shm", "--tmpfs", STAGE, "--as-pid-1", "--"]);
    bwrap.arg(env::current_exe().to("find this program")?);
    bwrap
        .args([crate::INIT, &inside.as_raw_fd().to_string()])
        .args(ports.iter().map(u16::to_string));
    Ok((bwrap.spawn().to("start bubblewrap")?, Channel(outside)))
}

/// Sees whether this machine lets the namespaces be made.
pub fn probe(site: &Layout) -> Result {
    let mut bwrap = command(site)?;
    bwrap.arg("--").arg(env::current_exe().to("find this program")?).arg("--version");
    let run = bwrap.stdin(Stdio::null()).output().to("start bubblewrap")?;
    let said = String::from_utf8_lossy(&run.stderr);
    run.status
        .success()
        .then_some(())
        .ok_or_else(|| Error::new(format!("{FAILED} ({})", said.trim())))
}

fn command(site: &Layout) -> Result<Command> {
    if !sys::is_recent_enough() {
        return Err(Error::new("the sandbox needs Linux 5.12 or later"));
    }
    let mut bwrap = Command::new(program(site).ok_or_else(|| Error::new(MISSING))?);
    // The command's variables go over the channel, so no process inside ever held the others.
    bwrap.env_clear().env("HOME", &site.place.home);
    bwrap.args([
        "--unshare-user",
        "--unshare-pid",
        "--unshare-net",
        "--unshare-ipc",
        "--unshare-uts",
    ]);
    bwrap.args(["--unshare-cgroup-try", "--die-with-parent", "--cap-drop", "ALL", "--chdir", "/"]);
    bwrap.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    // Root owns the kernel's settings there, and needs no capability to change them.
    if rustix::process::geteuid().is_root() {
        bwrap.args(["--remount-ro", "/proc"]);
    }
    Ok(bwrap)
}

/// The first on `PATH` that no agent in a sandbox here could have written.
fn program(site: &Layout) -> Option<PathBuf> {
    let folders =
        env::split_paths(site.machine.vars.get("PATH").map_or("/usr/bin", String::as_str));
    let is_safe = |file: &PathBuf| {
        let Trail { real, links, .. } = Trail::of(file);
        let is_open =
            |own: &PathBuf| own.starts_with(&site.project) || site.zone(own) == Zone::Writable;
        !links.iter().chain([&real]).any(is_open)
    };
    let files = folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join("bwrap"));
    files.filter(|file| file.is_file()).find(is_safe)
}
