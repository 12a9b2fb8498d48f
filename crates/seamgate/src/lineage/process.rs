//! What the system says of a process.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// A process of this machine.
#[derive(Clone, Copy)]
pub struct Process {
    pub(super) id: u32,
    parent: u32,
    /// In the system's own unit. It tells this process from an earlier one with the same id.
    pub(super) start: u64,
}

impl Process {
    /// The one with this id.
    pub fn find(id: u32) -> Option<Self> {
        let (parent, start) = system::parent_and_start(id)?;
        Some(Self { id, parent, start })
    }

    pub(super) fn own() -> Option<Self> {
        Self::find(std::process::id())
    }

    /// Its parent.
    pub fn parent(&self) -> Option<Self> {
        (self.parent != 0).then(|| Self::find(self.parent))?
    }

    /// Its command line.
    pub fn words(&self) -> Vec<String> {
        system::words(self.id).unwrap_or_default()
    }

    /// The file that it runs.
    pub fn program(&self) -> Option<PathBuf> {
        system::program(self.id)
    }

    /// Whether it only passes its own input on to this process, as a shell or `timeout` may.
    pub fn is_go_between(&self) -> bool {
        system::is_go_between(self)
    }

    /// Names the pipe or socket that is its standard input, if that is one.
    pub(super) fn input(&self) -> Option<(u64, u64)> {
        system::input(self.id)
    }

    /// To within [`system::PRECISION`].
    pub(super) fn started(&self) -> Option<SystemTime> {
        system::time(self.start)
    }

    /// Whether it may have started after `time`.
    pub(super) fn may_follow(&self, time: SystemTime) -> bool {
        self.started().is_none_or(|own| own + system::PRECISION >= time)
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{self, File};
    use std::io::Read;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    use super::{Duration, PathBuf, Process, SystemTime};

    /// The unit of times in `/proc`.
    const TICK: Duration = Duration::from_millis(10);
    pub const PRECISION: Duration = TICK.saturating_mul(2);

    pub fn parent_and_start(id: u32) -> Option<(u32, u64)> {
        let mut line = [0; 1024];
        let length = File::open(format!("/proc/{id}/stat")).ok()?.read(&mut line).ok()?;
        let line = String::from_utf8_lossy(&line[..length]);
        let mut fields = line.rsplit_once(") ")?.1.split(' ');
        Some((fields.nth(1)?.parse().ok()?, fields.nth(17)?.parse().ok()?))
    }

    pub fn words(id: u32) -> Option<Vec<String>> {
        let mut line = Vec::with_capacity(4096);
        File::open(format!("/proc/{id}/cmdline")).ok()?.read_to_end(&mut line).ok()?;
        Some(String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect())
    }

    pub fn program(id: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{id}/exe")).ok()
    }

    pub fn input(id: u32) -> Option<(u64, u64)> {
        let about = fs::metadata(format!("/proc/{id}/fd/0")).ok()?;
        let kind = about.file_type();
        (kind.is_fifo() || kind.is_socket()).then(|| (about.dev(), about.ino()))
    }

    pub fn is_go_between(process: &Process) -> bool {
        process.input().is_some_and(|own| input(std::process::id()) == Some(own))
    }

    pub fn time(start: u64) -> Option<SystemTime> {
        let (uptime, now) = (fs::read_to_string("/proc/uptime").ok()?, SystemTime::now());
        let uptime = Duration::try_from_secs_f64(uptime.split(' ').next()?.parse().ok()?).ok()?;
        now.checked_sub(uptime)?
            .checked_add(Duration::from_secs_f64(TICK.as_secs_f64() * start as f64))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

    use super::{Duration, PathBuf, Process, SystemTime};

    pub const PRECISION: Duration = Duration::from_secs(1);

    fn ask<T>(id: u32, question: impl FnOnce(&sysinfo::Process) -> Option<T>) -> Option<T> {
        let (mut system, id) = (System::new().ok()?, Pid::from_u32(id));
        let wanted =
            ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_exe(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
        question(system.process(id)?)
    }

    pub fn parent_and_start(id: u32) -> Option<(u32, u64)> {
        ask(id, |own| Some((own.parent().map_or(0, Pid::as_u32), own.start_time())))
    }

    pub fn words(id: u32) -> Option<Vec<String>> {
        ask(id, |own| Some(own.cmd().iter().map(|word| word.to_string_lossy().into()).collect()))
    }

    pub fn program(id: u32) -> Option<PathBuf> {
        ask(id, |own| own.exe().map(PathBuf::from))
    }

    pub fn input(_: u32) -> Option<(u64, u64)> {
        None
    }

    /// Its input cannot be seen, so the command that it was given must end in this process's arguments.
    pub fn is_go_between(process: &Process) -> bool {
        let own: Vec<_> = std::env::args().skip(1).collect();
        let line = process.words().join(" ");
        line.split(" || ").next().is_some_and(|command| command.ends_with(&own.join(" ")))
    }

    pub fn time(start: u64) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(start))
    }
}
