//! The first process inside. When it ends, the kernel kills all the others.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::sys::signalfd::SignalFd;
use nix::unistd::Pid;
use rustix::event::PollFlags;
use rustix::process::{
    DumpableBehavior, PidfdFlags, WaitOptions, getpid, pidfd_open, set_dumpable_behavior, wait,
};

use super::channel::{Channel, Handles, News, Task};
use super::{GATE_SOCKET, restrict, signals, sys, terminal};
use crate::REFUSED;
use crate::error::{Context, Error};

/// As shells report a command that is missing, and one that cannot be run.
const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;

/// Runs the supervisor's command. The arguments are the descriptor that leads there, and the ports
/// to listen at.
pub fn init(arguments: &[OsString]) -> Result<(), Error> {
    let numbers: Option<Vec<u16>> =
        arguments.iter().map(|own| own.to_str()?.parse().ok()).collect();
    let Some([descriptor, ports @ ..]) = numbers.as_deref().filter(|_| getpid().is_init()) else {
        return Err(Error::new("only `seamgate contain` starts this"));
    };
    let channel =
        Channel(sys::take_inherited((*descriptor).into()).to("reach the supervisor")?.into());
    let signals = signals::intercept()?;
    channel
        .send_handles(handles(ports).to("open the sandbox's sockets")?)
        .to("reach the supervisor")?;
    // Nothing inside may trace this process or take its descriptors.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).to("refuse tracing")?;
    restrict::seccomp().to("filter system calls")?;
    // Without a task, the supervisor has given up, and says why itself.
    let Ok(task) = channel.receive::<Task>() else { return Ok(()) };
    let end = match start(&task) {
        Ok(command) => attend(command, &channel, &signals),
        Err((code, error)) => Some(News::Failed(code, error.to_string())),
    };
    drop(end.map(|news| channel.send(&news)));
    Ok(())
}

fn handles(ports: &[u16]) -> io::Result<Handles> {
    let listen = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port));
    Ok(Handles {
        process: pidfd_open(getpid(), PidfdFlags::empty())?,
        mounts: File::open("/proc/self/ns/mnt")?.into(),
        root: File::open("/")?.into(),
        changes: File::open("/proc/self/mountinfo")?.into(),
        gate: UnixListener::bind(GATE_SOCKET)?,
        ports: ports.iter().map(listen).collect::<io::Result<_>>()?,
    })
}

fn start(task: &Task) -> Result<Pid, (u8, Error)> {
    let refused = |error| (REFUSED, error);
    restrict::landlock(&task.writable).to("apply Landlock").map_err(refused)?;
    std::env::set_current_dir(&task.cwd).at("enter", &task.cwd).map_err(refused)?;
    let (program, arguments) =
        task.command.split_first().ok_or_else(|| refused(Error::new("there is no command")))?;
    if task.takes_terminal {
        terminal::take().to("take the terminal").map_err(refused)?;
    }
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&task.variables);
    let child = sys::unblocking_signals(&mut command).spawn();
    let is_missing = child.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let child = child.at("run", program.as_ref());
    let child =
        child.map_err(|error| (if is_missing { NOT_FOUND } else { NOT_RUNNABLE }, error))?;
    Ok(Pid::from_raw(child.id().cast_signed()))
}

/// Passes signals on and reaps orphans until the command ends, or the supervisor does.
fn attend(command: Pid, channel: &Channel, signals: &SignalFd) -> Option<News> {
    // What came before the command was there has not reached it.
    signals::waiting(signals).for_each(drop);
    // A signal from the terminal, or for the whole job, reaches the command, this process and the
    // supervisor alike. The supervisor's copy must not be a second one.
    let mut delivered = BTreeSet::new();
    loop {
        while let Ok(Some((process, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            match (status.exit_status(), status.terminating_signal(), status.stopping_signal()) {
                _ if process.as_raw_pid() != command.as_raw() => {}
                (Some(code), ..) => return Some(News::Exited(code as u8)),
                (_, Some(signal), _) => return Some(News::Killed(signal)),
                (.., signal) => channel.send(&News::Stopped(signal?)).ok()?,
            }
        }
        let sources = [(channel.0.as_fd(), PollFlags::IN), (signals.as_fd(), PollFlags::IN)];
        let [is_told, _] = signals::ready(sources, None);
        let from_outside = signals::waiting(signals).filter(|(_, sender)| *sender == 0);
        delivered.extend(from_outside.map(|(signal, _)| signal));
        if is_told {
            let signal: i32 = channel.receive().ok()?;
            if !delivered.remove(&signal) {
                let _ = Signal::try_from(signal).and_then(|signal| kill(command, signal));
            }
        }
    }
}
