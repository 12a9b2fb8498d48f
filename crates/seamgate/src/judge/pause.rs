//! A while in which the local user's own rules only watch.
//!
//! It is a file in the user's own state folder: a store may be shared with a whole team.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::vocabulary::{Event, Options, Period, Timestamp};

/// Whoever needs longer wants `mode: shadow`.
pub(crate) const MAX_PAUSE: Period = Period::seconds(24 * 3600);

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

pub(crate) fn file(options: &Options) -> PathBuf {
    options.state.join("pause.json")
}

/// The pause that is on now. A file that cannot be read pauses nothing.
pub(crate) fn current(options: &Options) -> Option<Pause> {
    let text = files::read(file(options).to_str()?).ok()??;
    let (pause, now): (Pause, _) = (serde_json::from_str(&text).ok()?, (options.clock)());
    let length = pause.until.as_millisecond() - pause.at.as_millisecond();
    ((pause.at..pause.until).contains(&now) && length <= MAX_PAUSE.millis()).then_some(pause)
}

/// Whether a pause has a say over `event`, which it never has over a client's or a sandbox's.
pub(crate) fn covers(options: &Options, event: &Event) -> bool {
    event.client.is_none() && !event.is_connection() && current(options).is_some()
}
