//! Takes in a copy that 0.1.0 made, as an action like any other.
//!
//! Such a copy is one file: a mark, the files' content, the list of them, and where that list starts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use seamgate_effects::Place;
use seamgate_world::{History, is_blob};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::look::Scope;
use crate::project::{Keeper, Project};
use crate::roster::Action;
use crate::vault::{Intake, Step};
use crate::version::{self, Version, What};
use crate::{Error, Result, now};

const MARK: &[u8; 16] = b"seamgate copy 1\n";

#[derive(Deserialize)]
struct Entry {
    path: OsString,
    mode: u32,
    content: Content,
}

#[derive(Deserialize)]
enum Content {
    Folder,
    Link(Vec<u8>),
    /// `versions` are the ids of what git would put in its place.
    File {
        start: u64,
        length: u64,
        modified: SystemTime,
        versions: Vec<String>,
    },
}

fn digest(content: &[u8]) -> String {
    base16ct::lower::encode_string(&Sha256::digest(content)[..16])
}

fn list(mut file: &File) -> Result<(Vec<Entry>, Vec<History>)> {
    let (mut mark, mut start, mut list) = ([0; MARK.len()], [0; 8], Vec::new());
    file.read_exact(&mut mark)?;
    let end = file.seek(SeekFrom::End(-8))?;
    file.read_exact(&mut start)?;
    file.seek(SeekFrom::Start(u64::from_le_bytes(start).min(end)))?;
    file.read_to_end(&mut list)?;
    if mark == *MARK { Ok(postcard::from_bytes(&list)?) } else { Err(Error::Damaged) }
}

impl Keeper {
    /// Whether 0.1.0 has left a copy for the execution `id`.
    pub fn has_released_copy(&self, id: &str) -> bool {
        !id.contains('/') && self.folder.join(id).is_file()
    }

    /// Makes the copy that 0.1.0 kept for `action` one of today's, which belongs to no project.
    pub fn adopt_released_copy(
        &self,
        action: &Action,
        home: &str,
        deadline: Instant,
    ) -> Result<()> {
        let place = Place { cwd: "/".into(), root: "/".into(), home: home.into() };
        let mut project = self.take(&place, <_>::default(), deadline)?;
        let copy = self.folder.join(&action.id);
        // Another undo may have been first.
        if copy.exists() {
            project.saving(|project| project.adopt(&copy, action))?;
            project.flush()?;
            fs::remove_file(&copy)?;
        }
        Ok(())
    }
}

impl Project {
    fn adopt(&mut self, copy: &Path, action: &Action) -> Result<()> {
        let mut file = File::open(copy)?;
        let (entries, histories) = list(&file)?;
        // By position in the copy, the digest of what its action left at that path.
        let aftermath = fs::read(copy.with_extension("after")).unwrap_or_default();
        let aftermath: BTreeMap<usize, String> =
            serde_json::from_slice(&aftermath).unwrap_or_default();
        let files = entries.iter().filter(|own| !matches!(own.content, Content::Folder));
        let forced =
            files.map(|own| PathBuf::from(&own.path)).filter(|own| !own.is_dir()).collect();
        self.roster.used = now();
        self.look(&Scope { forced, ..Scope::default() })?;

        let vault = self.vault()?;
        let mut intake = Intake::new(self, vault);
        let mut keep = |source: &mut dyn Read| match intake.put(source)? {
            Ok((id, size)) => Ok((id, size)),
            Err(gap) => Err(Error::Refused(format!(
                "the copy cannot be taken in, as {}",
                gap.cause(self.settings())
            ))),
        };
        let mut steps = Vec::new();
        for (position, Entry { path, mode, content }) in entries.into_iter().enumerate() {
            let path = PathBuf::from(path);
            let (what, modified, versions) = match content {
                Content::Folder if path.symlink_metadata().is_ok_and(|own| own.is_dir()) => {
                    continue;
                }
                Content::Folder => (What::Folder, UNIX_EPOCH, Vec::new()),
                Content::Link(to) => (What::Link(to), UNIX_EPOCH, Vec::new()),
                Content::File { start, length, modified, versions } => {
                    file.seek(SeekFrom::Start(start))?;
                    let (id, size) = keep(&mut (&file).take(length))?;
                    (size == length).then_some(()).ok_or(Error::Damaged)?;
                    (What::File { size, content: version::Content::Kept(id) }, modified, versions)
                }
            };
            // What is there counts as the action's if that left it, or if git had it at the time.
            let is_actions = |own: &Version| match (&own.what, own.kept().map(|id| vault.read(&id)))
            {
                (What::Link(to), _) => {
                    aftermath.get(&position) == Some(&format!("link {}", digest(to)))
                }
                (_, Some(Ok(text))) => {
                    aftermath.get(&position) == Some(&digest(&text))
                        || versions.iter().any(|id| is_blob(id, &text))
                }
                _ => false,
            };
            let after = vault.entry(&path)?.and_then(|own| own.version).filter(is_actions);
            let modified =
                modified.duration_since(UNIX_EPOCH).map_or(0, |own| own.as_nanos() as i64);
            let before = Some(Version { mode: mode & 0o7777, modified, what });
            steps.push(Step { path, before, after, is_lost: true, ..Step::default() });
        }
        for history in histories {
            let id = keep(&mut &postcard::to_stdvec(&history)?[..])?.0;
            steps.push(Step {
                path: Path::new(&history.git).join("\u{1}"),
                history: Some(id),
                ..Step::default()
            });
        }
        vault.put_action(action, self.roster.until())?;
        steps.iter().try_for_each(|step| vault.put_step(&action.id, step, false))
    }
}
