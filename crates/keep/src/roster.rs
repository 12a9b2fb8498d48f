//! The actions that are under way in a project. It is a small file, whose lock is the project's.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use seamgate_policy::KeepSettings;
use serde::{Deserialize, Serialize};

use crate::changes::LostWork;
use crate::{Result, SECOND};

pub(crate) const FILE: &str = "roster";
const SUM_BYTES: usize = 8;
const PEEKS: u64 = 5;

/// An action that may change files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Action {
    /// Its execution's id.
    pub id: String,
    /// Its run; empty for what happened between actions.
    pub run: String,
    /// The run above that, if it is a sub-agent's.
    pub parent: Option<String>,
    /// Its tool.
    pub tool: String,
    /// What it was mainly about.
    pub input: Option<String>,
    /// When it was let through.
    pub time: Timestamp,
    /// Whether its end was reported.
    pub has_run: bool,
    /// Whether its tool also has a compensation, which only a person may start.
    pub has_compensation: bool,
    /// If it is an undo, the actions that it took back.
    pub undoes: Vec<String>,
    /// Who undid it, and when.
    pub undone: Option<(String, Timestamp)>,
}

impl Action {
    pub(crate) fn is_in(&self, run: &str) -> bool {
        !run.is_empty() && (self.run == run || self.parent.as_deref() == Some(run))
    }
}

/// What an action says that it does to a path.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum How {
    /// It changes it on the basis of what it holds.
    Edit,
    /// It writes it anew.
    Replace,
    /// It removes it, with all beneath it.
    Delete,
    /// It moves it away, with all beneath it.
    Move,
}

/// What is foreseen of an action. Paths are real.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Intent {
    /// The action; it gets its id once it is let through.
    pub action: Action,
    /// What the report of its end is known by.
    pub key: String,
    /// The event that stands in for a report that never comes.
    pub stand_in: String,
    /// The paths that it is seen to change.
    pub named: Vec<(String, How)>,
    /// Other paths that it is seen to put at stake.
    #[serde(skip)]
    pub staked: Vec<String>,
    /// The paths that it gives to programs, which may do anything to them.
    #[serde(skip)]
    pub operands: Vec<String>,
    /// Its command, which may name more.
    #[serde(skip)]
    pub text: String,
    /// It changes nothing but what is `named`, as a file tool does.
    pub is_exact: bool,
    /// A rule has seen that it loses something.
    pub foresees_loss: bool,
    /// It may go on in the background after its end is reported.
    pub lingers: bool,
    /// It is a whole sandbox, whose changes are its own only until an action inside says otherwise.
    pub encloses: bool,
    /// It runs an undo that has been found to be its run's own.
    pub may_undo: bool,
    /// A host asks its person first, and reports the action if it runs.
    pub is_prompted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stage {
    /// Its files are kept, and its verdict is still to come.
    Proposed,
    Running,
    /// It gets only the losses that no running action explains.
    Lingering,
    /// A second hook may still report the same end.
    Ended,
}

/// An action in the roster.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Open {
    pub intent: Intent,
    pub stage: Stage,
    /// When it reached that stage, which also tells it from others while it has no id.
    pub since: i64,
    /// What is watched for it outside the project: by its own word, and by a guess.
    pub outside: Vec<String>,
    pub nearby: Vec<String>,
    pub has_changes: bool,
    /// It has lost something that nobody has been told of; `Some(true)` if perhaps another did.
    pub untold: Option<bool>,
}

/// A loss of which a run's agent has yet to hear.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Untold {
    /// The run.
    pub run: String,
    /// The loss.
    pub lost: LostWork,
    /// Whether its person has been told.
    pub is_known_to_person: bool,
}

/// A project, and the actions that are under way in it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub(crate) root: String,
    pub(crate) home: String,
    pub(crate) settings: KeepSettings,
    /// When an action last began, and when old copies were last dropped.
    pub(crate) used: i64,
    pub(crate) swept: i64,
    /// Tells this start of the machine from any other.
    pub(crate) boot: String,
    /// When the project was found too large to look at, and why.
    pub(crate) given_up: Option<(i64, String)>,
    /// The project's git folders, where those are not inside it.
    pub(crate) git: Vec<String>,
    /// The paths outside it that its code names.
    pub(crate) nearby: Vec<String>,
    /// Oldest first.
    pub(crate) open: Vec<Open>,
    pub(crate) untold: Vec<Untold>,
}

impl Roster {
    /// The roster in a project's `folder`, without waiting for its lock.
    pub(crate) fn peek(folder: &Path) -> Option<Self> {
        let file = File::open(folder.join(FILE)).ok()?;
        // It may be in the middle of being written. The caller may hold its lock, so none is taken.
        let pause = |tried| (tried > 0).then(|| std::thread::sleep(Duration::from_millis(tried)));
        let is_written = file.metadata().ok()?.len() > 0;
        (0..PEEKS).take_while(|_| is_written).find_map(|tried| (pause(tried), Self::read(&file)).1)
    }

    pub(crate) fn read(mut file: &File) -> Option<Self> {
        let mut bytes = Vec::with_capacity(8192);
        io::Seek::rewind(&mut file).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        let (sum, body) = bytes.split_at_checked(SUM_BYTES)?;
        let (roster, rest) = postcard::take_from_bytes(body).ok()?;
        (blake3::hash(&body[..body.len() - rest.len()]).as_bytes()[..SUM_BYTES] == *sum)
            .then_some(roster)
    }

    /// What is left of a longer one stays behind it, unread.
    pub(crate) fn write(&self, file: &File) -> Result<()> {
        let mut bytes = postcard::to_extend(self, vec![0; SUM_BYTES])?;
        let sum = blake3::hash(&bytes[SUM_BYTES..]);
        bytes[..SUM_BYTES].copy_from_slice(&sum.as_bytes()[..SUM_BYTES]);
        Ok(file.write_all_at(&bytes, 0)?)
    }

    /// When all its copies will have run out.
    pub(crate) fn until(&self) -> i64 {
        self.used.saturating_add(self.settings.period.millis().saturating_mul(SECOND / 1000))
    }

    /// Whether its root is one whose files are kept. A home folder is no project, nor one above it.
    pub(crate) fn is_project(&self) -> bool {
        crate::Keeper::is_project(&self.root, &self.home)
    }

    /// Whether there is anything to do at an event of `run`: at the end of the action known by `key`,
    /// or without one at the end of a turn.
    pub fn concerns(&self, run: &str, key: Option<&str>) -> bool {
        let is_meant = |own: &Open| match key {
            Some(key) => own.intent.key == key || own.untold == Some(false),
            None => own.stage != Stage::Ended,
        };
        self.untold.iter().any(|own| own.run == run)
            || self.open.iter().any(|own| own.intent.action.is_in(run) && is_meant(own))
    }
}

impl Open {
    pub fn only_deletes(&self, path: &Path) -> bool {
        let is_near =
            |own: &&(String, How)| path.starts_with(&own.0) || Path::new(&own.0).starts_with(path);
        self.names(path) == Some(How::Delete)
            && self.intent.named.iter().filter(is_near).all(|own| own.1 == How::Delete)
    }

    /// What it says that it does to `path`.
    pub fn names(&self, path: &Path) -> Option<How> {
        let is_named = |(named, how): &&(String, How)| match how {
            How::Delete | How::Move => path.starts_with(named),
            How::Edit | How::Replace => path == Path::new(named),
        };
        self.intent.named.iter().find(is_named).map(|own| own.1)
    }
}
