//! A program and all that it starts: known by its process group, and by a variable that they inherit.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::{env, fs, io};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::base::digest;

pub(crate) const MARK_PREFIX: &str = "SEAMGATE_WITHIN_";
/// A family that keeps starting processes is swept this often.
const MAX_SWEEPS: usize = 8;
/// Trying this many ids is quicker than listing every process.
const MAX_PROBED: i32 = 64;

/// Whether this process descends from a program that the gate ran under `mark`.
pub(crate) fn is_within(mark: &str) -> bool {
    env::var_os(format!("{MARK_PREFIX}{mark}")).is_some()
}

/// Ends with all its members when it is dropped.
pub(super) struct Family {
    pub leader: Child,
    /// `NAME=value`, as in their environments.
    mark: String,
    is_over: bool,
}

impl Family {
    pub(super) fn start(command: &mut Command, mark: &str) -> io::Result<Self> {
        let (name, value) = (format!("{MARK_PREFIX}{mark}"), digest::fresh_id("", 16)?);
        let leader = command.env(&name, &value).process_group(0).spawn()?;
        Ok(Self { leader, mark: format!("{name}={value}"), is_over: false })
    }

    fn group(&self) -> Pid {
        Pid::from_raw(self.leader.id().cast_signed())
    }

    /// Whether any member lives on, once the leader has been waited for.
    pub(super) fn has_survivors(&mut self) -> bool {
        // A group also counts the dead that nobody has waited for.
        let has_group = killpg(self.group(), None).is_ok();
        let has_survivors = self.members().map_or(has_group, |members| !members.is_empty());
        self.is_over = !has_group && !has_survivors;
        has_survivors
    }

    /// The living members, even those that left the group; `None` where there is no `/proc`.
    fn members(&self) -> Option<Vec<Pid>> {
        let first = self.group().as_raw();
        let last: i32 =
            fs::read_to_string("/proc/loadavg").ok()?.trim().rsplit(' ').next()?.parse().ok()?;
        let is_member = |id: &i32| {
            let stat = fs::read(format!("/proc/{id}/stat")).unwrap_or_default();
            let stat = String::from_utf8_lossy(&stat);
            let mut fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
            let is_marked = || {
                let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
                variables.split(|byte| *byte == 0).any(|own| own == self.mark.as_bytes())
            };
            fields.next().is_some_and(|state| state != "Z" && state != "X")
                && (fields.nth(1) == Some(&first.to_string()) || is_marked())
        };
        // Ids are given out in turn, and then begin again.
        let younger: Vec<i32> = if (first..first + MAX_PROBED).contains(&last) {
            (first + 1..=last).collect()
        } else {
            let names = fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.file_name());
            let ids = names.filter_map(|name| name.to_str()?.parse().ok());
            ids.filter(|id| *id > first || (last < first && *id <= last)).collect()
        };
        Some(younger.into_iter().filter(is_member).map(Pid::from_raw).collect())
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        if self.is_over {
            return;
        }
        // Each of these fails only for a process that is gone already.
        let _ = (killpg(self.group(), Signal::SIGKILL), self.leader.kill(), self.leader.wait());
        for _ in 0..MAX_SWEEPS {
            let members = self.members().unwrap_or_default();
            if members.into_iter().filter(|id| kill(*id, Signal::SIGKILL).is_ok()).count() == 0 {
                break;
            }
        }
    }
}
