//! A server that the gateway starts, and that never outlives it.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{self, ChildStdout, Command, Stdio};
use std::sync::{Mutex, Weak};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use seamgate::Options;

use super::Failure;
use super::outbox::Outbox;
use crate::message::Message;
use crate::session::{Origin, Session};
use crate::{TOKEN_VARIABLE, lines, lock, spawn, wait_until, warn};

/// Leads the server's process group, and ends the group when its own input closes, which happens
/// even if the gateway is killed.
const KEEPER: &str = "trap '' TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0";
/// How long the server has to end, after its input closes and again after SIGTERM.
const GRACE: Duration = Duration::from_millis(700);
/// How many lines in a row may be something other than a message.
const MAX_NOISE: usize = 10_000;
/// How many of those are shown.
const SHOWN_NOISE: usize = 20;

pub(crate) struct Child {
    input: Outbox,
    server: Mutex<process::Child>,
    keeper: Mutex<Option<process::Child>>,
}

impl Child {
    pub fn start(
        words: &[String],
        variables: &BTreeMap<String, String>,
        options: &Options,
        session: Weak<Session>,
    ) -> io::Result<Self> {
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::NotFound)?;
        let mut keeper = (Command::new("/bin/sh").args(["-c", KEEPER]).process_group(0))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let mut command = Command::new(program);
        for name in [TOKEN_VARIABLE].iter().chain(&seamgate::SECRET_VARIABLES) {
            command.env_remove(name);
        }
        seamgate::lineage::count_as_agents(&mut command, options);
        let mut server = (command.args(arguments).process_group(keeper.id() as i32))
            .envs(variables)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .inspect_err(|_| drop(keeper.kill().and_then(|()| keeper.wait())))?;
        let (input, output) =
            server.stdin.take().zip(server.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        spawn(move || read(output, &session))?;
        Ok(Self { input: Outbox::new(input)?, server: server.into(), keeper: Some(keeper).into() })
    }

    pub fn send(&self, mut text: String) -> Result<(), Failure> {
        text.push('\n');
        let sent = self.input.send(text.as_bytes());
        sent.map_err(|error| Failure::unsent(format!("the server does not take input: {error}")))
    }

    pub fn exit(&self) -> Option<String> {
        let status = lock(&self.server).try_wait().ok().flatten();
        status.map(|status| format!("the server exited ({status})"))
    }

    pub fn stop(&self) {
        let mut kept = lock(&self.keeper);
        let Some(mut keeper) = kept.take() else { return };
        self.input.close();
        // The keeper is reaped last, so the group's id cannot have passed to anyone else.
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            wait_until(GRACE, || self.exit().is_some());
            let _ = killpg(Pid::from_raw(keeper.id() as i32), signal);
        }
        let mut server = lock(&self.server);
        // It may have left the group.
        drop(server.kill().and_then(|()| server.wait()));
        drop(keeper.wait());
    }
}

fn read(pipe: ChildStdout, session: &Weak<Session>) {
    let mut noise = 0;
    let ended = lines::each(pipe, |line, is_followed| {
        let session = session.upgrade().ok_or(io::ErrorKind::BrokenPipe)?;
        if let Some(line) = line.as_ref().ok().filter(|line| is_noise(line)) {
            noise += 1;
            if noise <= SHOWN_NOISE {
                warn(format_args!(
                    "the server printed: {:.300}",
                    String::from_utf8_lossy(line).trim()
                ));
            } else if noise > MAX_NOISE {
                return Err(io::Error::other(
                    "it floods its output with lines that are not messages",
                ));
            }
        } else {
            noise = 0;
            session.receive_lazily(line.and_then(Message::parse), &Origin::default());
        }
        // Effects are recorded while the client reads its answers, and so delay no next request.
        if !is_followed {
            session.ledger().catch_up();
        }
        Ok(())
    });
    if let Some(session) = session.upgrade() {
        session.server_ended(ended.err().map(|error| format!("the server was stopped: {error}")));
    }
}

/// Servers that log to their output are common, and clients pass over such lines.
fn is_noise(line: &[u8]) -> bool {
    let marks = [&b"\"jsonrpc\""[..], b"\"result\"", b"\"id\""];
    !matches!(line.trim_ascii_start().first(), Some(b'{' | b'[' | 0xef))
        || marks.iter().all(|mark| memchr::memmem::find(line, mark).is_none())
}
