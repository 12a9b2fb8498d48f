//! Answers for a hook that is stuck where the gate cannot look at its deadline.
//!
//! A watching thread would cost every call a tenth of its time. Instead a timer signal replaces the
//! stuck process with a fresh one, which refuses and records: `exec` is among the few things that
//! a signal handler may do.
#![allow(unsafe_code, reason = "signal handlers and `exec` from one have no safe interface")]

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, ptr};

use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use seamgate::Gate;
use serde_json::{Map, Value};

/// How long past its own deadline the gate has to give and record its verdict.
pub const GRACE: Duration = Duration::from_millis(400);
const TICK_MICROSECONDS: libc::suseconds_t = 100_000;
/// Ids, names and folders are shorter than this.
const OUTLINE_TEXT_BYTES: usize = 512;

static RESTART: OnceLock<Restart> = OnceLock::new();
/// When the unanswered input came, and the `NAME=value` that outlines it.
static WATCHED: Mutex<Option<(Instant, CString)>> = Mutex::new(None);

/// All that the handler needs, made beforehand since it may not allocate.
struct Restart {
    gate: &'static Gate,
    program: CString,
    /// Null-terminated arrays of addresses of strings that are never freed.
    arguments: Vec<usize>,
    /// Its first place is kept for the outline.
    environment: Mutex<Vec<usize>>,
}

/// Tells the fresh process what the stuck one was answering. Both have the same id, which keeps a
/// variable that was set elsewhere from counting.
fn variable() -> String {
    format!("SEAMGATE_OVERDUE_{}", std::process::id())
}

/// In a process that replaces a stuck one, the short fields of the input that was being answered.
pub fn overdue() -> Option<Value> {
    serde_json::from_str(&env::var(variable()).ok()?).ok()
}

pub struct Watchdog(());

impl Watchdog {
    /// If any of this fails, the gate still keeps its own deadline.
    pub fn start(gate: &'static Gate) -> Self {
        let addresses = |texts: &mut dyn Iterator<Item = Vec<u8>>| -> Vec<usize> {
            let texts = texts.map(|text| CString::new(text).unwrap_or_default());
            texts.map(|text| text.into_raw().expose_provenance()).chain([0]).collect()
        };
        let mut variables =
            env::vars_os().map(|(name, value)| [name.into_vec(), value.into_vec()].join(&b'='));
        let program = env::current_exe().unwrap_or_default().into_os_string();
        RESTART.get_or_init(|| Restart {
            gate,
            program: CString::new(program.into_vec()).unwrap_or_default(),
            arguments: addresses(&mut env::args_os().map(OsStringExt::into_vec)),
            environment: Mutex::new([vec![0], addresses(&mut variables)].concat()),
        });
        let action =
            SigAction::new(SigHandler::Handler(tick), SaFlags::SA_RESTART, SigSet::empty());
        // SAFETY: `tick` only reads the clock, tries locks without waiting, and calls `execve`.
        if unsafe { sigaction(Signal::SIGALRM, &action) }.is_ok() {
            set_timer(TICK_MICROSECONDS);
        }
        Self(())
    }

    /// Starts the clock, unless it is running, and notes what `input` is about.
    pub fn watch(&self, input: &Value) {
        let is_short = |value: &Value| match value {
            Value::String(text) => text.len() < OUTLINE_TEXT_BYTES,
            other => !other.is_object() && !other.is_array(),
        };
        let outline = input.as_object().map(|fields| {
            let short = fields.iter().filter(|(_, value)| is_short(value)).take(32);
            short.map(|(name, value)| (name.clone(), value.clone())).collect::<Map<_, _>>()
        });
        let setting =
            CString::new(format!("{}={}", variable(), Value::from(outline))).unwrap_or_default();
        if let Ok(mut watched) = WATCHED.lock() {
            *watched = Some((watched.as_ref().map_or_else(Instant::now, |own| own.0), setting));
        }
    }

    pub fn rest(&self) {
        if let Ok(mut watched) = WATCHED.lock() {
            *watched = None;
        }
    }
}

fn set_timer(microseconds: libc::suseconds_t) {
    let interval = libc::timeval { tv_sec: 0, tv_usec: microseconds };
    let timer = libc::itimerval { it_interval: interval, it_value: interval };
    // SAFETY: the pointer is to a live value, and the old timer is not asked for.
    unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, ptr::null_mut()) };
}

extern "C" fn tick(_: c_int) {
    let (Some(restart), Ok(watched)) = (RESTART.get(), WATCHED.try_lock()) else { return };
    let Some((since, outline)) = &*watched else { return };
    if since.elapsed() > restart.gate.timeout() + GRACE
        && let Ok(mut environment) = restart.environment.try_lock()
    {
        environment[0] = outline.as_ptr().expose_provenance();
        // The timer would outlive `exec`, and the handler would not.
        set_timer(0);
        let array = |addresses: &[usize]| addresses.as_ptr().cast::<*const c_char>();
        // SAFETY: both arrays hold the addresses of live C strings, and end in null.
        unsafe {
            libc::execve(restart.program.as_ptr(), array(&restart.arguments), array(&environment));
            libc::_exit(super::REFUSED.into());
        }
    }
}
