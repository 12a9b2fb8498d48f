//! Copies the work at risk before a person is asked, so that the ask can say truly whether it is kept.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::FileType;
use seamgate_effects::{FactError, Kind, Opacity, Stake};
use seamgate_store::TicketCopy;
use seamgate_world::{Allowance, NoOwnWork, TOO_MUCH, World};

use super::archive::{self, Archive, Bounds, Content};
use super::folder::{Cursor, Spot};
use crate::base::digest;
use crate::judge::{Judged, Mode, Situation};
use crate::vocabulary::wording::plain;
use crate::vocabulary::{Decision, Options, Seam, Verdict};

/// The most that one copy holds.
const MAX_COPY: Allowance = Allowance { entries: 10_000, bytes: 100 << 20 };
/// The most that all copies hold. None is given up early to make room.
const MAX_KEPT_BYTES: u64 = 2 << 30;
const KEPT_DAYS: u64 = 7;

/// What an ask says about a copy, and the copy, which is removed unless its action may go ahead.
#[derive(Debug)]
pub(crate) struct Keeping {
    pub said: TicketCopy,
    /// The id that the execution is to get, and the file that is named for it.
    made: Option<(String, PathBuf)>,
    is_needed: Cell<bool>,
}

impl Keeping {
    /// `None` unless a person is to be asked about an action that destroys something.
    pub(crate) fn prepare(
        options: &Options,
        situation: &Situation<'_>,
        judged: &Judged<'_>,
    ) -> Option<Self> {
        let event = situation.event;
        if event.event != Seam::BeforeAction || situation.mode != Mode::Enforce {
            return None;
        }
        let stakes: Vec<&Stake> = judged.effects.iter().flat_map(|own| &own.stakes).collect();
        let is_unseen = |kind: &Kind| matches!(kind, Kind::Opaque { opacity: Opacity::Delete, .. });
        let has_unseen = judged.effects.iter().any(|effect| is_unseen(&effect.kind));
        if stakes.is_empty() && !has_unseen
            || situation.objection(&judged.judgement)?.decision != Decision::Ask
        {
            return None;
        }
        let mut keeping = Self { said: TicketCopy::default(), made: None, is_needed: false.into() };
        // A client without a token is inside this gate's own sandbox.
        let gap = match event.token_owner() {
            Some(_) => Some("the files are on another machine than the gate".to_owned()),
            None => keeping.copy(options, situation, &stakes).unwrap_or_else(Some),
        };
        let unseen = || "what this deletes is known only once it runs".to_owned();
        let text = match (gap.or_else(|| has_unseen.then(unseen)), &keeping.made) {
            (None, None) => return None,
            (None, Some(_)) => {
                keeping.said.kept = true;
                format!("A copy of the work at risk will be kept for {KEPT_DAYS} days.")
            }
            (Some(cause), None) => format!("No copy will be kept: {}.", plain(&cause)),
            (Some(cause), Some(_)) => format!("No full copy will be kept: {}.", plain(&cause)),
        };
        keeping.said.text = text;
        Some(keeping)
    }

    /// Gives what the copy lacks, or as an error why there is none.
    fn copy(
        &mut self,
        options: &Options,
        situation: &Situation<'_>,
        stakes: &[&Stake],
    ) -> Result<Option<String>, String> {
        // The rest of the time is for the transaction.
        let (now, left) =
            (Instant::now(), situation.deadline.saturating_duration_since(Instant::now()));
        let world = World::new(situation.place, now + left / 2, &NoOwnWork);
        let inventory = world.inventory(stakes, MAX_COPY).map_err(|error| match error {
            FactError::Unavailable(cause) if cause == TOO_MUCH => {
                format!("it is over {} MiB or {} files", MAX_COPY.bytes >> 20, MAX_COPY.entries)
            }
            FactError::Unavailable(cause) => cause,
            FactError::Deadline => "it could not be listed in time".to_owned(),
        })?;
        let gap = inventory.gap.as_ref().map(|what| format!("{what} could not be examined"));
        let whole = inventory.whole.as_ref().unwrap_or(&inventory.lost);
        if whole.is_empty() && inventory.histories.is_empty() {
            return Ok(gap);
        } else if sweep(options) + MAX_COPY.bytes > MAX_KEPT_BYTES {
            return Err(format!("earlier copies fill the {} GiB for them", MAX_KEPT_BYTES >> 30));
        }
        let mut write = || {
            DirBuilder::new().recursive(true).mode(0o700).create(folder(options))?;
            let execution = digest::fresh_id("x_", 16)?;
            let (_, to) = self.made.insert((execution.clone(), file(options, &execution)));
            let attempt = |paths, share| {
                let bounds = Bounds { bytes: MAX_COPY.bytes, deadline: now + left.mul_f32(share) };
                archive::write(to, paths, &inventory, bounds)
            };
            match whole.len() > inventory.lost.len() {
                true => attempt(whole, 0.6).or_else(|_| attempt(&inventory.lost, 0.8)),
                false => attempt(whole, 0.8),
            }
        };
        write().map(|()| gap).map_err(|error: io::Error| {
            self.remove();
            error.to_string()
        })
    }

    /// The id that the execution must get, if there is a copy.
    pub(crate) fn execution_id(&self) -> Option<&String> {
        self.made.as_ref().map(|(execution, _)| execution)
    }

    fn remove(&mut self) {
        if let Some((_, file)) = self.made.take() {
            drop(fs::remove_file(file));
        }
    }
}

impl Drop for Keeping {
    fn drop(&mut self) {
        if !self.is_needed.get() {
            self.remove();
        }
    }
}

/// Follows the verdict's transaction.
pub(crate) fn conclude(
    options: &Options,
    situation: &Situation<'_>,
    keeping: Option<&Keeping>,
    verdict: &Verdict,
) {
    let Some(execution) = &verdict.execution_id else { return };
    if let Some(keeping) = keeping {
        keeping.is_needed.set(keeping.execution_id() == Some(execution));
    } else if verdict.is_undoable && situation.mode == Mode::Enforce {
        note_aftermath(options, execution, situation.deadline);
    }
}

fn folder(options: &Options) -> PathBuf {
    options.state.join("kept")
}

pub(crate) fn file(options: &Options, execution: &str) -> PathBuf {
    folder(options).join(execution)
}

fn aftermath_file(options: &Options, execution: &str) -> PathBuf {
    file(options, execution).with_extension("after")
}

/// Removes the copies whose time is up, and gives the size of the rest.
pub(crate) fn sweep(options: &Options) -> u64 {
    let oldest = SystemTime::now() - Duration::from_secs(KEPT_DAYS * 86_400);
    let size = |entry: fs::DirEntry| {
        let about = entry.metadata().ok()?;
        let is_gone = about.modified().ok()? < oldest && fs::remove_file(entry.path()).is_ok();
        (!is_gone).then_some(about.len())
    };
    fs::read_dir(folder(options)).into_iter().flatten().flatten().filter_map(size).sum()
}

/// The execution's copy, once no other undo is using it.
pub(crate) fn open(options: &Options, execution: &str) -> Result<Archive, String> {
    let copy = Archive::open(&file(options, execution));
    copy.and_then(|copy| copy.file.lock().map(|()| copy)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!(
            "the copy for {execution} is not here; a copy lasts {KEPT_DAYS} days, on the machine \
            that made it"
        ),
        _ => format!("the copy for {execution} cannot be read: {error}"),
    })
}

pub(crate) fn discard(options: &Options, execution: &str) {
    drop(fs::remove_file(file(options, execution)));
    drop(fs::remove_file(aftermath_file(options, execution)));
}

/// By position in a copy, the digest of what its action left at that path.
pub(super) type Aftermath = BTreeMap<usize, String>;

/// Notes what an action has put in the place of what was copied, which is then no newer work.
/// Whatever goes unnoted is only treated with more care.
fn note_aftermath(options: &Options, execution: &str, deadline: Instant) {
    let Ok(copy) = Archive::open(&file(options, execution)) else { return };
    let mut cursor = Cursor::default();
    let entries = copy.entries.iter().enumerate().take_while(|_| Instant::now() < deadline);
    let aftermath: Aftermath = (entries.filter(|own| !matches!(own.1.content, Content::Folder)))
        .filter_map(|(position, own)| Some((position, fingerprint(&cursor.at(own.path()).ok()?)?)))
        .collect();
    if !aftermath.is_empty() {
        let text = serde_json::json!(aftermath).to_string();
        drop(fs::write(aftermath_file(options, execution), text));
    }
}

pub(crate) fn aftermath(options: &Options, execution: &str) -> Aftermath {
    let text = fs::read(aftermath_file(options, execution)).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}

/// What tells the file or link at `spot` from any other, unless it is too large for a copy.
pub(crate) fn fingerprint(spot: &Spot<'_>) -> Option<String> {
    match spot.stat().ok()?? {
        (FileType::Symlink, _) => Some(format!("link {}", digest::short(spot.link().ok()?))),
        (FileType::RegularFile, found) if found.st_size.unsigned_abs() <= MAX_COPY.bytes => {
            digest_of(spot.open().ok()?.take(MAX_COPY.bytes + 1))
        }
        _ => None,
    }
}

pub(crate) fn digest_of(mut content: impl Read) -> Option<String> {
    let mut bytes = Vec::new();
    content.read_to_end(&mut bytes).ok().map(|_| digest::short(bytes))
}
