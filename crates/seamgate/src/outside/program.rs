//! Runs one command, and leaves nothing of it behind.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use seamgate_policy::Program;

use super::family::Family;
use super::{MAX_OUTPUT_BYTES, scripts};
use crate::vocabulary::wording::plain;

/// How often a quiet program is looked at.
const TICK_MILLISECONDS: u8 = 10;
/// A program exits just after its pipes close, so then the first look comes this soon.
const FIRST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(TICK_MILLISECONDS as u64);

/// One start of a program.
pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub input: &'a [u8],
    pub deadline: Instant,
    /// How long what it started may outlive it.
    pub lingering: Duration,
    /// What [`super::is_within`] knows its descendants by.
    pub mark: &'a str,
}

/// A program that exited by itself, or by a signal that was not the gate's.
pub(crate) struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// Something that it started was still running, and has been ended.
    pub left_children: bool,
}

impl Ended {
    /// How it failed, with the last that it said, as a clause.
    pub(crate) fn failure(&self) -> String {
        let how = match (self.status.code(), self.status.signal()) {
            (Some(code), _) => format!("it exited with code {code}"),
            (_, signal) => format!("it was ended by signal {}", signal.unwrap_or_default()),
        };
        match self.stderr.lines().rfind(|line| !line.trim().is_empty()) {
            // The shell says "not found" of a script that is there, if its first line ends in CRLF.
            Some(last) if self.status.code() == Some(127) => {
                format!("{how} ({}; a script with CRLF line ends fails so too)", plain(last.trim()))
            }
            Some(last) => format!("{how} ({})", plain(last.trim())),
            None => how,
        }
    }
}

impl Job<'_> {
    /// The error is a clause that says what went wrong.
    pub(crate) fn run(&self) -> Result<Ended, String> {
        scripts::verify(self.program)?;
        let Program { line, root, .. } = self.program;
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(line).current_dir(root).env("CLAUDE_PROJECT_DIR", root);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut family = Family::start(&mut command, self.mark)
            .map_err(|error| format!("it cannot be started in {root}: {error}"))?;
        self.attend(&mut family).map_err(|error| error.to_string())
    }

    fn attend(&self, family: &mut Family) -> io::Result<Ended> {
        let child = &mut family.leader;
        let mut pipes = Pipes {
            stdin: unblocked(child.stdin.take())?,
            unsent: self.input,
            outputs: [unblocked(child.stdout.take())?, unblocked(child.stderr.take())?],
            printed: <_>::default(),
            nap: FIRST_NAP,
        };
        let status = loop {
            pipes.exchange()?;
            if let Some(status) = family.leader.try_wait()? {
                break status;
            } else if Instant::now() >= self.deadline {
                return Err(io::Error::other("it did not finish in time, and was ended"));
            }
        };
        pipes.stdin = None;
        let until = self.deadline.min(Instant::now() + self.lingering);
        let left_children = loop {
            let has_survivors = family.has_survivors();
            pipes.read()?;
            // A descendant that cannot be found may still hold the pipes.
            let is_running = has_survivors || pipes.outputs.iter().any(Option::is_some);
            if !is_running || Instant::now() >= until {
                break is_running;
            }
            pipes.exchange()?;
        };
        let [stdout, stderr] = pipes.printed.map(|own| String::from_utf8_lossy(&own).into_owned());
        Ok(Ended { status, stdout, stderr, left_children })
    }
}

fn unblocked(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let file = pipe.map(|pipe| File::from(pipe.into()));
    file.iter().try_for_each(|own| fcntl(own, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map(drop))?;
    Ok(file)
}

/// Each is `None` once it is closed.
struct Pipes<'a> {
    stdin: Option<File>,
    unsent: &'a [u8],
    outputs: [Option<File>; 2],
    printed: [Vec<u8>; 2],
    nap: Duration,
}

impl Pipes<'_> {
    /// Waits a little for any pipe, then writes and reads what can be.
    fn exchange(&mut self) -> io::Result<()> {
        let writable = self.stdin.iter().map(|own| PollFd::new(own.as_fd(), PollFlags::POLLOUT));
        let outputs = self.outputs.iter().flatten();
        let readable = outputs.map(|own| PollFd::new(own.as_fd(), PollFlags::POLLIN));
        let mut open: Vec<_> = writable.chain(readable).collect();
        if open.is_empty() {
            std::thread::sleep(self.nap);
            self.nap = LONGEST_NAP.min(self.nap * 3 / 2);
        } else {
            // A signal only makes the wait shorter.
            let _ = poll(&mut open, TICK_MILLISECONDS);
        }
        if let Some(stdin) = &mut self.stdin {
            match stdin.write(self.unsent) {
                Ok(sent) => self.unsent = &self.unsent[sent..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // A program need not read its input.
                Err(_) => self.unsent = &[],
            }
        }
        self.stdin.take_if(|_| self.unsent.is_empty());
        self.read()
    }

    fn read(&mut self) -> io::Result<()> {
        for (output, printed) in self.outputs.iter_mut().zip(&mut self.printed) {
            let Some(pipe) = output else { continue };
            let room = MAX_OUTPUT_BYTES + 1 - printed.len();
            match pipe.take(room as u64).read_to_end(printed) {
                _ if printed.len() > MAX_OUTPUT_BYTES => {
                    let most = MAX_OUTPUT_BYTES >> 20;
                    return Err(io::Error::other(format!(
                        "it printed over {most} MiB, and was ended"
                    )));
                }
                Ok(_) => *output = None,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
