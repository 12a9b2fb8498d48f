//! A while in which the local user's own rules only watch.
//!
//! It is a file in the user's own state folder: a store may be shared with a whole team.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::operator::{Outcome, log, said};
use crate::{
    Event, Fault, FaultKind, Operator, OperatorError, Options, Period, Timestamp, Verdict, sources,
};

/// Whoever needs longer wants `mode: shadow`.
const MAX_PAUSE: Period = Period::seconds(24 * 3600);

/// A while in which the local user's own rules only watch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    /// Who called it.
    pub by: String,
    /// When.
    pub at: Timestamp,
    /// When it ends by itself.
    pub until: Timestamp,
    /// Why the store could not record its start or its end, if so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unrecorded: Option<String>,
}

fn file(options: &Options) -> PathBuf {
    options.state.join("pause.json")
}

/// The pause that is on now. A file that cannot be read pauses nothing.
fn current(options: &Options) -> Option<Pause> {
    let text = sources::read(file(options).to_str()?).ok()??;
    let (pause, now): (Pause, _) = (serde_json::from_str(&text).ok()?, (options.clock)());
    let length = pause.until.as_millisecond() - pause.at.as_millisecond();
    ((pause.at..pause.until).contains(&now) && length <= MAX_PAUSE.millis()).then_some(pause)
}

/// Whether a pause has a say over `event`, which it never has over a client's or a sandbox's.
pub(crate) fn covers(options: &Options, event: &Event) -> bool {
    event.client.is_none() && !event.is_connection() && current(options).is_some()
}

impl Operator {
    /// Lets this user's own rules only watch, on this machine, for `length` from now.
    pub fn pause(&self, length: Period, by: &str, note: Option<&str>) -> Outcome<Pause> {
        self.refuse_agent()?;
        if length > MAX_PAUSE {
            let why = "a pause lasts at most 24h; to watch for longer, set `mode: shadow`";
            return Err(OperatorError::Forbidden(why.into()));
        }
        let at = (self.options.clock)();
        let until = at.checked_add(length.duration()).unwrap_or(at);
        let pause = Pause { by: by.to_owned(), at, until, unrecorded: None };
        // The record comes first, so that no pause goes unrecorded that could have been.
        let pause = self.record_pause("pause", pause, by, note)?;
        let (file, text) = (file(&self.options), json!(pause).to_string());
        let written = sources::replace(&file, text.as_bytes(), false).or_else(|_| {
            // The last pause's file is room enough, where the reserve is spent.
            self.store.release_reserve();
            drop(std::fs::remove_file(&file));
            sources::replace(&file, text.as_bytes(), false)
        });
        written.map_err(unwritable)?;
        Ok(pause)
    }

    /// Ends the pause early, and gives it if there was one.
    pub fn lift_pause(&self, by: &str, note: Option<&str>) -> Outcome<Option<Pause>> {
        self.refuse_agent()?;
        let Some(pause) = self.current_pause() else { return Ok(None) };
        std::fs::remove_file(file(&self.options)).map_err(unwritable)?;
        self.record_pause("pause_lifted", pause, by, note).map(Some)
    }

    /// The pause that is on now.
    pub fn current_pause(&self) -> Option<Pause> {
        current(&self.options)
    }

    /// A store that has failed does not stand in the way.
    fn record_pause(
        &self,
        name: &str,
        pause: Pause,
        by: &str,
        note: Option<&str>,
    ) -> Outcome<Pause> {
        let event = Event { args: json!({"until": pause.until}), ..said("", by, note) };
        let unrecorded = match self
            .change(|tables, now| log(tables, now, name, &event, &Verdict::default()).map(Ok))
        {
            Err(OperatorError::Fault(fault)) if fault.kind == FaultKind::Store => {
                Some(fault.message)
            }
            outcome => outcome.map(|()| None)?,
        };
        Ok(Pause { unrecorded, ..pause })
    }
}

fn unwritable(error: std::io::Error) -> Fault {
    Fault::new(FaultKind::Store, format!("the state folder cannot be written: {error}"))
}
