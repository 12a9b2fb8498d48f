//! A host's own record of the commands that the person types into it.
//!
//! Hosts fire no hook for such a command, and most fire none when an action is interrupted or
//! declined. So a typed command can inherit a mark, and only this record tells it from an action.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Process;

/// A host writes its history while it starts the command. This is how far behind that may be.
const LAG: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);
/// How much of a history's end is read.
const MAX_BYTES: u64 = 4 << 20;

/// Where a host records what is typed. In JSON, a command is text that starts with `!`.
#[derive(Serialize, Deserialize)]
pub enum History {
    /// A file with a command on each line, the newest last.
    Lines(PathBuf),
    /// JSON Lines, the newest last, and the pointer to the text in one.
    Records(PathBuf, String),
    /// A JSON file, and the pointer to the newest text.
    Document(PathBuf, String),
}

impl History {
    /// Whether `process` runs a command that was typed after `since`, and before it started.
    pub(super) fn explains(&self, process: &Process, since: SystemTime) -> bool {
        let Some(due) = process.started().map(|own| own + LAG) else { return false };
        loop {
            let is_last_look = SystemTime::now() > due;
            let typed = self.newest().filter(|(at, _)| (since..due).contains(at));
            if typed.is_some_and(|(_, line)| runs(&process.words(), &line)) {
                return true;
            } else if is_last_look {
                return false;
            }
            thread::sleep(POLL);
        }
    }

    /// When the newest entry was written, and its command if it is one.
    fn newest(&self) -> Option<(SystemTime, String)> {
        let (Self::Lines(path) | Self::Records(path, _) | Self::Document(path, _)) = self;
        let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
        let about = file.metadata().ok()?;
        file.seek(SeekFrom::Start(about.len().saturating_sub(MAX_BYTES))).ok()?;
        file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let command = |json: &str, pointer: &str| {
            let entry: Value = serde_json::from_str(json).ok()?;
            entry.pointer(pointer)?.as_str()?.strip_prefix('!').map(String::from)
        };
        let line = match self {
            Self::Lines(_) => text.lines().next_back()?.to_owned(),
            Self::Records(_, pointer) => command(text.lines().next_back()?, pointer)?,
            Self::Document(_, pointer) => command(&text, pointer)?,
        };
        Some((about.modified().ok()?, line))
    }
}

/// Whether `words` are a shell's that was given `line`, however it is quoted there, or those of a
/// program in `line` that has taken the shell's place.
fn runs(words: &[String], line: &str) -> bool {
    let holds = |whole: &str, part: &str| {
        let (whole, part) = (pieces(whole), pieces(part));
        !part.is_empty() && whole.windows(part.len()).any(|own| own == part)
    };
    // Only the end is as it was typed: an interpreter puts its name and a full path in front.
    let is_shell = words.iter().any(|word| word == "-c");
    let end = words.last().filter(|_| !is_shell).and_then(|word| word.rsplit('/').next());
    holds(&words.join(" "), line) || end.is_some_and(|end| holds(line, end))
}

fn pieces(text: &str) -> Vec<&str> {
    text.split(|own: char| !own.is_alphanumeric()).filter(|own| !own.is_empty()).collect()
}
