//! Calls that must not happen twice, and of which nobody knows whether they happened.
//!
//! MCP gives a repeated call a new id. So that the gate can tell that it is the same one, it is
//! given the first one's ids again, also by a later gateway process.

use std::fs;
use std::path::PathBuf;

use seamgate::Event;

use crate::credentials::write_private;
use crate::warn;

pub(crate) struct Doubts {
    /// One file for each call.
    pub folder: PathBuf,
}

impl Doubts {
    fn file(&self, event: &Event) -> PathBuf {
        self.folder.join(seamgate::value_digest(&serde_json::json!([
            event.tool,
            event.actor,
            event.args
        ])))
    }

    pub fn remember(&self, event: &Event) {
        let ids = serde_json::json!([event.run, event.call]).to_string();
        if let Err(error) = write_private(&self.file(event), ids.as_bytes()) {
            warn(format_args!("a call of unknown outcome cannot be remembered: {error}"));
        }
    }

    /// Gives `event` the ids of the same call's doubtful attempt. Says whether there is one.
    pub fn recall(&self, event: &mut Event) -> bool {
        let bytes = self.folder.exists().then(|| fs::read(self.file(event)).ok()).flatten();
        let ids = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        ids.map(|ids| (event.run, event.call) = ids).is_some()
    }

    pub fn forget(&self, event: &Event) {
        drop(fs::remove_file(self.file(event)));
        // Fails while other calls are in doubt.
        drop(fs::remove_dir(&self.folder));
    }
}
