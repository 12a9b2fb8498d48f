//! Answers for a hook that is stuck where the gate cannot look at its deadline.
//!
//! It takes a thread, since one that waits for a stalled file system runs no signal handler.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use seamgate::lock;
use serde_json::{Map, Value};

/// How long past its own deadline the gate has to give and record its verdict.
pub const GRACE: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
/// Ids, names and folders are shorter than this.
const OUTLINE_TEXT_BYTES: usize = 512;

/// When the unanswered input came, and its short fields.
static WATCHED: Mutex<Option<(Instant, Value)>> = Mutex::new(None);

/// Calls `answer`, which must end the process, with the outline of an input that is overdue. If no
/// thread can be started, the gate still keeps its own deadline.
pub fn start(
    timeout: impl Fn() -> Duration + Send + 'static,
    answer: impl Fn(&Value) + Send + 'static,
) {
    drop(thread::Builder::new().spawn(move || {
        loop {
            thread::sleep(TICK);
            // The lock is kept, so a hook that comes unstuck gives no second answer.
            if let Some((since, outline)) = &*lock(&WATCHED)
                && since.elapsed() > timeout() + GRACE
            {
                answer(outline);
            }
        }
    }));
}

/// Starts the clock, unless it is running, and notes what `input` is about.
pub fn watch(input: &Value) {
    let is_short = |value: &Value| match value {
        Value::String(text) => text.len() < OUTLINE_TEXT_BYTES,
        other => !other.is_object() && !other.is_array(),
    };
    let outline = input.as_object().map(|fields| {
        let short = fields.iter().filter(|(_, value)| is_short(value)).take(32);
        short.map(|(name, value)| (name.clone(), value.clone())).collect::<Map<_, _>>()
    });
    let mut watched = lock(&WATCHED);
    *watched = Some((watched.as_ref().map_or_else(Instant::now, |own| own.0), outline.into()));
}

/// Stops the clock. It does not return if the watchdog is answering.
pub fn rest() {
    *lock(&WATCHED) = None;
}
