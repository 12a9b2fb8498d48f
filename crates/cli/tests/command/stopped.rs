//! A person's command that is stopped holds up no hook.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Child;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::support::{Site, assert_has, eventually, text};

/// The process that waits in the kernel's queue for `lock`.
fn waiter(lock: &File) -> Option<Pid> {
    let inode = format!(":{} ", lock.metadata().unwrap().ino());
    let locks = fs::read_to_string("/proc/locks").unwrap();
    let line = locks.lines().find(|line| line.contains("->") && line.contains(&inode))?;
    Some(Pid::from_raw(line.split_whitespace().nth(5)?.parse().ok()?))
}

/// A pruning that has got as far as the store's lock, which is held here, and who waits for that.
fn pruning(site: &Site) -> (Child, File, Pid) {
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    let lock = File::open(site.state.join("seamgate.journal")).unwrap();
    lock.lock().unwrap();
    let job = site.command(&["log", "prune", "--older-than", "0s"]).process_group(0).spawn();
    let worker = eventually(|| waiter(&lock));
    (job.unwrap(), lock, worker)
}

#[test]
fn a_stopped_pruning_finishes_and_lets_go_of_the_store() {
    for signal in [Signal::SIGTSTP, Signal::SIGSTOP] {
        let site = Site::new();
        let (job, lock, worker) = pruning(&site);
        let group = Pid::from_raw(job.id().cast_signed());
        let state = |id: Pid| fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
        killpg(group, signal).unwrap();
        eventually(|| state(group).contains(") T ").then_some(()));
        drop(lock);
        eventually(|| state(worker).contains(") Z ").then_some(()));
        assert_eq!(site.claude(site.before("pwd")).0, "defer");
        killpg(group, Signal::SIGCONT).unwrap();
        let output = job.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_has(text(&output.stdout), "Removed 1 record");
    }
}

#[test]
fn the_process_that_prunes_is_not_left_stopped() {
    let site = Site::new();
    let (job, lock, worker) = pruning(&site);
    kill(worker, Signal::SIGSTOP).unwrap();
    drop(lock);
    assert_has(text(&job.wait_with_output().unwrap().stdout), "Removed 1 record");
}

#[test]
fn a_pruning_ends_with_its_command() {
    let site = Site::new();
    let (mut job, _lock, _) = pruning(&site);
    job.kill().unwrap();
    // Left to itself, it would say in the end that the store is locked.
    let output = job.wait_with_output().unwrap();
    assert_eq!([text(&output.stdout), text(&output.stderr)], ["", ""]);
}
