//! `seamgate hook`: whatever happens, the runtime gets an answer in its own form, and in time.

use std::io::{self, BufRead, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{process, thread};

use nix::sys::signal::{SigSet, Signal};
use seamgate::{Event, Fault, FaultKind, Gate, Host, Options, Verdict, json, panic_fault};
use seamgate_hosts::{Agent, Reply};
use serde_json::Value;

/// How long past its own deadline the gate has to give and record its verdict.
const GRACE: Duration = Duration::from_millis(500);
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// Who calls the hook.
#[derive(Clone, Copy)]
pub enum Runtime {
    Json,
    Host(Agent),
}

impl FromStr for Runtime {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "json" => Ok(Self::Json),
            _ => name.parse().map(Self::Host).map_err(|error| format!("{error}, or json")),
        }
    }
}

/// The input that has not been answered yet.
#[derive(Clone)]
struct Pending {
    since: Instant,
    payload: Option<Arc<Value>>,
    event: Option<Arc<Event>>,
}

struct Hook {
    runtime: Runtime,
    gate: Gate,
    pending: Mutex<Option<Pending>>,
}

pub fn serve(runtime: Runtime, options: Options) -> ! {
    // A panic becomes a verdict; its message on standard error could be read as the answer.
    panic::set_hook(Box::new(|_| {}));
    // Held back, this signal turns a write past the file size limit into an error.
    SigSet::from(Signal::SIGXFSZ).thread_block().ok();
    let hook =
        Arc::new(Hook { runtime, gate: Gate::new(options.clone()), pending: Mutex::default() });
    let watched = Arc::clone(&hook);
    // Without a second thread the gate still keeps its own deadline, short of a blocked system call.
    drop(thread::Builder::new().spawn(move || watched.watch(options)));
    let exit = match runtime {
        Runtime::Json => hook.answer_lines(),
        Runtime::Host(_) => hook.answer(|input| {
            let mut stdin = io::stdin().lock();
            stdin.by_ref().take(json::MAX_BYTES as u64 + 1).read_to_end(input)?;
            if input.len() > json::MAX_BYTES {
                io::copy(&mut stdin, &mut io::sink())?;
            }
            Ok(())
        }),
    };
    // Closing the store would only cost time: the record is committed.
    process::exit(exit.map_or(2, i32::from))
}

impl Hook {
    fn answer_lines(&self) -> io::Result<u8> {
        let mut stdin = io::stdin().lock();
        let mut has_answered = false;
        loop {
            let mut line = Vec::new();
            let length =
                stdin.by_ref().take(json::MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
            if length > json::MAX_BYTES && !line.ends_with(b"\n") {
                stdin.skip_until(b'\n')?;
            }
            // Blank lines are passed over, but input with no event at all must not read as a pass.
            if !line.trim_ascii().is_empty() || length == 0 && !has_answered {
                has_answered = true;
                self.answer(|input| {
                    *input = line;
                    Ok(())
                })?;
            }
            if length == 0 {
                return Ok(0);
            }
        }
    }

    fn answer(&self, read: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<u8> {
        *self.pending() = Some(Pending { since: Instant::now(), payload: None, event: None });
        let mut input = Vec::with_capacity(8192);
        let event = panic::catch_unwind(AssertUnwindSafe(|| {
            read(&mut input).map_err(|error| Fault::new(FaultKind::Input, error))?;
            self.event(&input)
        }));
        let verdict = match event.unwrap_or_else(|panic| Err(panic_fault(&*panic))) {
            Ok(None) => Verdict::default(),
            Ok(Some(event)) => {
                let event = Arc::new(event);
                self.pending().iter_mut().for_each(|own| own.event = Some(Arc::clone(&event)));
                self.gate.handle(&event)
            }
            Err(fault) => self.gate.handle_fault(&self.unreadable(&input), fault),
        };
        let mut pending = self.pending();
        self.reply(pending.take().and_then(|own| own.payload).as_deref(), &verdict)
    }

    fn event(&self, input: &[u8]) -> Result<Option<Event>, Fault> {
        let Runtime::Host(agent) = self.runtime else { return Event::from_json(input).map(Some) };
        let payload = Arc::new(json::parse(input)?);
        self.pending().iter_mut().for_each(|own| own.payload = Some(Arc::clone(&payload)));
        let event = agent.event(&payload)?;
        if event.as_ref().is_some_and(|event| event.event == seamgate::Seam::BeforeAction) {
            json::check_numbers(input)?;
        }
        Ok(event)
    }

    /// What can be made of input that is not a sound event, so that its record lands in its run.
    fn unreadable(&self, input: &[u8]) -> Event {
        let loose =
            (input.len() < 1 << 20).then(|| serde_json::from_slice::<Value>(input).ok()).flatten();
        let known = loose.and_then(|loose| match self.runtime {
            Runtime::Json => serde_json::from_value(loose).ok(),
            Runtime::Host(agent) => agent.event(&loose).ok().flatten(),
        });
        known.unwrap_or_else(|| match self.runtime {
            Runtime::Json => Event::default(),
            Runtime::Host(agent) => Event {
                actor: Some(agent.name().into()),
                host: Some(Host::default()),
                ..Event::default()
            },
        })
    }

    fn reply(&self, payload: Option<&Value>, verdict: &Verdict) -> io::Result<u8> {
        let Reply { stdout, stderr, exit } = match self.runtime {
            Runtime::Host(agent) => agent.reply(payload, verdict),
            Runtime::Json => Reply {
                stdout: serde_json::to_string(verdict)? + "\n",
                stderr: String::new(),
                exit: 0,
            },
        };
        io::stdout().write_all(stdout.as_bytes())?;
        io::stdout().flush()?;
        io::stderr().write_all(stderr.as_bytes())?;
        Ok(exit)
    }

    /// Answers in place of a verdict that is stuck, and ends the process.
    fn watch(&self, options: Options) {
        loop {
            thread::sleep(WATCH_INTERVAL);
            let (pending, timeout) = (self.pending(), self.gate.timeout());
            let Some(stuck) = pending.as_ref().filter(|own| own.since.elapsed() > timeout + GRACE)
            else {
                continue;
            };
            let cause =
                if stuck.event.is_some() { "no verdict came" } else { "the input did not end" };
            let fault = Fault::new(FaultKind::Deadline, format!("{cause} within {timeout:?}"));
            let event = stuck.event.clone().unwrap_or_else(|| Arc::new(self.unreadable(&[])));
            // Whatever holds up the first gate may hold up this one too, so it is not waited for long.
            let (recorded, cause) = (mpsc::channel(), fault.clone());
            let record =
                move || recorded.0.send(Gate::new(options).handle_fault(&event, cause)).is_ok();
            drop(thread::Builder::new().spawn(record));
            let verdict =
                recorded.1.recv_timeout(GRACE).unwrap_or_else(|_| Verdict::refusing(fault));
            let exit = self.reply(stuck.payload.as_deref(), &verdict).unwrap_or(2);
            process::exit(if let Runtime::Json = self.runtime { 1 } else { exit.into() });
        }
    }

    fn pending(&self) -> MutexGuard<'_, Option<Pending>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
