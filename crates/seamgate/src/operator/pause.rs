//! Starting and ending a pause.

use serde_json::json;

use crate::base::files;
use crate::commit::record::{log, said};
use crate::judge::pause::{MAX_PAUSE, Pause, current, file};
use crate::operator::Operator;
use crate::vocabulary::{Event, Fault, FaultKind, OperatorError, Outcome, Period, Verdict};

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
        let written = files::replace(&file, text.as_bytes(), false).or_else(|_| {
            // The last pause's file is room enough, where the reserve is spent.
            self.store().iter().for_each(|store| store.release_reserve());
            drop(std::fs::remove_file(&file));
            files::replace(&file, text.as_bytes(), false)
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
