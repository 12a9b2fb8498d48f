//! What is watched outside the project: the paths that an action names, and those that its code does.
//!
//! The second is a guess, so it is small, and leaves out the system's folders and the user's keys.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use seamgate_world::{NoOwnWork, World, real_path};

use crate::Result;
use crate::look::Differences;
use crate::project::Project;
use crate::roster::Intent;
use crate::vault::Vault;
use crate::version::{What, git_folder};

/// The entries and bytes up to which a path is watched: one that an action is seen to change, one
/// that it gives to a program, and one that is guessed.
const NAMED: (usize, u64) = (100_000, u64::MAX);
const GIVEN: (usize, u64) = (2000, 200 << 20);
const GUESSED: (usize, u64) = (500, 100 << 20);
const MAX_NAMED: usize = 10_000;
const MAX_GUESSES: usize = 32;
/// How many files one look reads for the paths that they name, and how large each may be.
const MAX_READ_FILES: usize = 3000;
const MAX_SOURCE_BYTES: u64 = 256 << 10;
const MAX_PROGRAM_BYTES: u64 = 4 << 20;

const SYSTEM: &str = "/bin /boot /dev /etc /lib /lib64 /nix /opt /proc /run /sbin /snap /sys /usr \
    /var/cache /var/lib /var/log /Applications /Library /System";
/// In the home folder: keys, and what hosts and shells write all the time.
const PRIVATE: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials \
    .config/gh .config/gcloud .claude .claude.json .codex .gemini .copilot .cursor .config/opencode \
    .local/share/opencode .bash_history .zsh_history";
const CODE: &str = "sh bash zsh mk py js mjs cjs ts rb pl php go rs c cc cpp java kt swift lua \
    toml json yaml yml ini cfg conf env";
/// In a line that names one of these, a word may be a name in the home folder, or beside the project.
const HOME_HINTS: [&str; 4] = ["~/", "home", "%s/", "{}/"];
const PARENT_HINTS: [&str; 4] = ["../", "\"..\"", "'..'", "parent"];

/// Whether the tree at `path` is within so many entries and bytes.
pub(crate) fn fits(path: &Path, mut entries: usize, mut bytes: u64) -> bool {
    let mut pending = vec![path.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(about) = path.symlink_metadata() else { continue };
        let inner =
            about.is_dir().then(|| fs::read_dir(&path)).into_iter().flatten().flatten().flatten();
        let before = pending.len();
        pending.extend(inner.take(entries + 1).map(|own| own.path()));
        match entries.checked_sub(pending.len() - before).zip(bytes.checked_sub(about.len())) {
            Some(left) => (entries, bytes) = left,
            None => return false,
        }
    }
    true
}

/// The machine around a project.
pub(crate) struct Surroundings<'a> {
    project: &'a Project,
    root: &'a Path,
    home: &'a Path,
    world: OnceCell<World<'static>>,
    listings: RefCell<HashMap<PathBuf, Rc<HashSet<String>>>>,
}

impl<'a> Surroundings<'a> {
    pub fn of(project: &'a Project) -> Self {
        let (root, home) = (Path::new(&project.roster.root), Path::new(&project.roster.home));
        Self { project, root, home, world: OnceCell::new(), listings: RefCell::default() }
    }

    /// The paths to watch for `intent`, by its own word and by a guess. Those of a file tool may
    /// be in the project too.
    pub fn watched_for(&self, intent: &Intent) -> (Vec<String>, Vec<String>) {
        let (mut named, mut guessed, mut loose) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for path in intent.named.iter().map(|own| &own.0).chain(&intent.staked).take(MAX_NAMED) {
            let is_inside = self.project.holds(Path::new(path));
            if is_inside && intent.is_exact || self.is_watchable(path, NAMED) {
                // The folders that it makes on its way are its work too.
                let missing =
                    Path::new(path).ancestors().take_while(|own| own.symlink_metadata().is_err());
                named.extend(missing.last().and_then(Path::to_str).map(str::to_owned));
                named.insert(path.clone());
            }
        }
        for path in intent.operands.iter().take(MAX_NAMED) {
            let Ok(about) = fs::metadata(path) else { continue };
            let is_program = about.is_file() && about.permissions().mode() & 0o100 != 0;
            let is_inside = self.project.holds(Path::new(path));
            let real = if is_inside { path.clone() } else { real_path(path) };
            if !self.is_system(&real)
                && (is_program || !is_inside && about.is_file() && is_code(Path::new(path)))
            {
                let text =
                    (about.len() <= MAX_PROGRAM_BYTES).then(|| fs::read(path).ok()).flatten();
                guessed.extend(self.mentions(&text.unwrap_or_default(), self.root));
            }
            if !is_inside && self.is_guessable(&real) && self.is_watchable(&real, GIVEN) {
                named.insert(real);
            } else if Path::new(&real) == self.home || !is_inside && self.is_guessable(&real) {
                loose.extend(self.files_in(Path::new(&real)));
            }
        }
        guessed.extend(self.mentions(intent.text.as_bytes(), self.root));
        loose.extend(self.watchable(guessed));
        (named.into_iter().collect(), loose.into_iter().collect())
    }

    /// Of a folder that is too large to watch, the small files at its top.
    fn files_in(&self, folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(GUESSED.0);
        let is_small = |own: &fs::DirEntry| {
            own.metadata().is_ok_and(|own| own.is_file() && own.len() <= MAX_SOURCE_BYTES)
        };
        let files = entries
            .filter(is_small)
            .filter_map(|own| own.path().into_os_string().into_string().ok());
        files.filter(|own| self.is_guessable(own) && self.is_watchable(own, GUESSED)).collect()
    }

    /// Notes what the code among `differences` names. If that is new, it gives all that the project does.
    pub fn note_mentions(
        &self,
        vault: &Vault,
        world: &World<'_>,
        differences: &Differences,
        is_afresh: bool,
    ) -> Result<Option<Vec<String>>> {
        let (mut is_new, mut code) = (is_afresh, Vec::new());
        for (path, own) in
            differences.iter().filter(|own| !own.1.is_quiet && self.project.holds(own.0))
        {
            let is_hook = path.parent().is_some_and(|own| own.ends_with("hooks"))
                && path.extension().is_none();
            if git_folder(path, &self.project.roster.git).is_some() && !is_hook {
                continue;
            }
            match own.versions().map(|own| own.map(|own| &own.what)) {
                [_, Some(What::Link(_))] if !world.is_remade(path, true) => {
                    let real = Some(real_path(&path.to_string_lossy()))
                        .filter(|own| self.is_guessable(own));
                    is_new |= vault.put_mentions(path, real.as_slice())?;
                }
                [_, Some(What::File { size, .. })]
                    if *size <= MAX_SOURCE_BYTES && is_code(path) =>
                {
                    code.push(path)
                }
                [Some(What::File { .. } | What::Link(_)), _] => {
                    is_new |= vault.put_mentions(path, &[])?
                }
                _ => {}
            }
        }
        // Tests and scripts are what strays, and they lie near the top.
        code.sort_by_cached_key(|path| {
            let inner = path.strip_prefix(self.root).unwrap_or(path).to_string_lossy();
            (
                !["test", "spec", "script", "tool", "hook"].iter().any(|own| inner.contains(own))
                    && inner.contains('/'),
                inner.len(),
            )
        });
        for path in code
            .into_iter()
            .take(MAX_READ_FILES)
            .take_while(|_| Instant::now() < self.project.deadline)
        {
            let named =
                self.mentions(&fs::read(path).unwrap_or_default(), path.parent().unwrap_or(path));
            is_new |= vault.put_mentions(path, &Vec::from_iter(named))?;
        }
        is_new.then(|| Ok(self.watchable(vault.mentions()?))).transpose()
    }

    fn watchable(&self, guesses: impl IntoIterator<Item = String>) -> Vec<String> {
        let tried = guesses.into_iter().take(4 * MAX_GUESSES);
        tried.filter(|own| self.is_watchable(own, GUESSED)).take(MAX_GUESSES).collect()
    }

    /// The paths outside the project that `text` seems to name. It lies in the folder `folder`.
    fn mentions(&self, text: &[u8], folder: &Path) -> BTreeSet<String> {
        let (text, mut found) = (String::from_utf8_lossy(text), Vec::new());
        let is_in_name = |own: char| own.is_alphanumeric() || "._-".contains(own);
        for line in text.split(['\n', '\0']).filter(|own| own.len() < 1000) {
            let lower = line.to_ascii_lowercase();
            let words = || line.split(|own| !is_in_name(own)).filter(|own| !own.is_empty());
            if HOME_HINTS.iter().any(|own| lower.contains(own)) {
                found.extend(self.follow(self.home, words(), false));
            }
            if let Some(above) =
                self.root.parent().filter(|_| PARENT_HINTS.iter().any(|own| lower.contains(own)))
            {
                // An import from a folder above mostly stays in the project.
                let is_own = |own: &PathBuf| {
                    let name = own.strip_prefix(above).unwrap_or(own);
                    folder
                        .ancestors()
                        .skip(1)
                        .take_while(|own| own.starts_with(self.root))
                        .any(|own| own.join(name).exists())
                };
                found.extend(
                    self.follow(above, words(), false).into_iter().filter(|own| !is_own(own)),
                );
            }
            let paths =
                line.split(|own| !is_in_name(own) && own != '/').filter(|own| own.starts_with('/'));
            for path in paths {
                found.extend(self.follow(
                    Path::new("/"),
                    path.split('/').filter(|own| !own.is_empty()),
                    true,
                ));
            }
        }
        let real = found.into_iter().map(|own| real_path(&own.to_string_lossy()));
        real.filter(|own| self.is_guessable(own)).collect()
    }

    /// The paths from `base` to which runs of `words` lead. If they are `rooted`, only the first run counts.
    fn follow<'w>(
        &self,
        base: &Path,
        words: impl Iterator<Item = &'w str>,
        is_rooted: bool,
    ) -> Vec<PathBuf> {
        let (mut found, mut path) = (Vec::new(), base.to_owned());
        for word in words {
            if !self.listing(&path).contains(word) {
                found.extend((path != base).then(|| std::mem::replace(&mut path, base.to_owned())));
                if is_rooted {
                    break;
                }
            }
            if self.listing(&path).contains(word) {
                path.push(word);
            }
        }
        found.extend((path != base).then_some(path));
        found
    }

    fn listing(&self, folder: &Path) -> Rc<HashSet<String>> {
        let list = || {
            let is_of_interest =
                !self.project.holds(folder) && !self.is_system(&folder.to_string_lossy());
            let entries = is_of_interest
                .then(|| fs::read_dir(folder))
                .into_iter()
                .flatten()
                .flatten()
                .flatten();
            Rc::new(
                entries
                    .take(GIVEN.0)
                    .filter_map(|own| own.file_name().into_string().ok())
                    .collect(),
            )
        };
        Rc::clone(self.listings.borrow_mut().entry(folder.to_owned()).or_insert_with(list))
    }

    fn is_system(&self, path: &str) -> bool {
        let is_users = [self.home, self.root]
            .iter()
            .any(|own| own.parent().is_some() && Path::new(path).starts_with(own));
        !is_users && SYSTEM.split(' ').any(|own| Path::new(path).starts_with(own))
    }

    fn is_guessable(&self, path: &str) -> bool {
        let is_private = |inner: &Path| {
            PRIVATE.split(' ').any(|own| {
                inner.starts_with(own)
                    || Path::new(own).starts_with(inner) && self.home.join(own).exists()
            })
        };
        let (text, path) = (path, Path::new(path));
        !self.is_system(text)
            && !self.project.holds(path)
            && !self.root.starts_with(path)
            && !path.strip_prefix(self.home).is_ok_and(is_private)
    }

    fn is_watchable(&self, path: &str, (entries, bytes): (usize, u64)) -> bool {
        let world = || {
            self.world.get_or_init(|| {
                World::new(&self.project.place(), self.project.deadline, &NoOwnWork)
            })
        };
        let path = Path::new(path);
        !self.project.holds(path)
            && !self.home.starts_with(path)
            && !["/dev", "/proc", "/sys"]
                .iter()
                .any(|own| path.starts_with(own) && !self.root.starts_with(own))
            && !world().is_temporary(path)
            && fits(path, entries, bytes)
    }
}

fn is_code(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    match name.rsplit_once('.') {
        Some((_, ending)) => {
            name.starts_with(".env")
                || CODE.split(' ').any(|own| own == ending) && !name.contains("lock")
        }
        // Makefiles, hooks and scripts.
        None => name.chars().any(char::is_lowercase),
    }
}
