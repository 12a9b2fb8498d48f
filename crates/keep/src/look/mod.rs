//! A look at a project: finds what differs from the vault, copies it, and says whose doing it is.

mod attribute;
mod compare;
mod copy;
mod glance;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use seamgate_world::{Deadline, NoOwnWork, World};

pub(crate) use self::glance::Glance;
use crate::nearby::Surroundings;
use crate::project::Project;
use crate::roster::{Open, Stage};
use crate::spot::Cursor;
use crate::vault::{Intake, Vault};
use crate::version::{Entry, Found, Version, git_folder, is_object};
use crate::{Error, HOUR, Result, now};

/// How long a look may go on once copying has had to end.
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// What a look is to cover.
#[derive(Default)]
pub(crate) struct Scope {
    /// The project, and all that is watched for any action.
    pub is_whole: bool,
    /// More to watch outside it.
    pub outside: Vec<String>,
    /// Paths that count, whatever their names say.
    pub forced: Vec<PathBuf>,
    /// An action has just reported its end.
    pub is_report: bool,
}

impl Scope {
    pub fn of(open: &Open) -> Self {
        let outside = open.outside.iter().chain(&open.nearby).cloned().collect();
        match open.intent.is_exact {
            true => {
                Self { forced: open.outside.iter().map(PathBuf::from).collect(), ..Self::default() }
            }
            false => Self { is_whole: true, outside, ..Self::default() },
        }
    }

    pub fn join(mut self, other: Self) -> Self {
        self.is_whole |= other.is_whole;
        self.outside.extend(other.outside);
        self.forced.extend(other.forced);
        self
    }
}

/// A path at which the vault is behind.
#[derive(Default)]
pub(crate) struct Difference {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// A file that has yet to be read.
    unread: Option<Found>,
    /// Nothing has happened to it: it is only seen differently.
    pub is_quiet: bool,
}

impl Difference {
    pub fn versions(&self) -> [Option<&Version>; 2] {
        [&self.before, &self.after].map(|own| own.as_ref()?.version.as_ref())
    }
}

pub(crate) type Differences = BTreeMap<PathBuf, Difference>;

struct Look<'a> {
    project: &'a Project,
    vault: &'a Vault,
    world: &'a World<'a>,
    glance: &'a mut Glance,
    /// Nothing that an earlier look concluded is taken on trust.
    is_afresh: bool,
    began: i64,
    /// The gate's own folder.
    state: PathBuf,
    cursor: Cursor,
    listed: HashSet<PathBuf>,
    visited: usize,
    differences: Differences,
}

impl Project {
    pub(crate) fn look(&mut self, scope: &Scope) -> Result<()> {
        if let Some((time, cause)) = &self.roster.given_up
            && scope.is_whole
            && (now() - time).abs() < HOUR
        {
            return Err(Error::TooMuch(cause.clone()));
        }
        let looked = self.look_anew(scope);
        if let Err(Error::TooMuch(cause)) = &looked {
            self.roster.given_up = Some((now(), cause.clone()));
        }
        looked
    }

    fn look_anew(&mut self, scope: &Scope) -> Result<()> {
        let began = now();
        let known = scope.is_whole.then(|| Glance::read(&self.folder)).flatten();
        let (is_afresh, mut glance) =
            (scope.is_whole && known.is_none(), known.unwrap_or_else(Glance::new));
        let roots = if scope.is_whole { self.roots(scope) } else { Vec::new() };
        let has_shrunk = is_afresh || glance.roots.iter().any(|own| !roots.contains(own));
        let is_watched = |path: &Path| roots.iter().any(|root| path.starts_with(root));
        if has_shrunk {
            glance.retain(is_watched);
        }
        let late = || Error::TooMuch("its files cannot be listed in time".into());
        let mut changed = glance.changed(Deadline(self.deadline)).ok_or_else(late)?;
        changed.extend(roots.iter().map(PathBuf::from).filter(|own| glance.get(own).is_none()));
        if changed.is_empty() && scope.forced.is_empty() && !has_shrunk {
            return Ok(());
        }
        (glance.is_altered, glance.roots) =
            (glance.is_altered || glance.roots != roots, roots.clone());

        let world = World::new(&self.place(), self.deadline + CLOSING_TIME, &NoOwnWork);
        let (vault, state) = (self.vault()?, self.keeper.folder.parent().unwrap_or(&self.folder));
        if has_shrunk {
            let outside = vault.entries_outside(Path::new(&self.roster.root))?;
            let mut stale = outside.iter().map(|own| &own.0).filter(|own| !is_watched(own));
            stale.try_for_each(|path| vault.put_entry(path, None))?;
        }
        let mut look = Look {
            project: self,
            vault,
            world: &world,
            glance: &mut glance,
            is_afresh,
            began,
            state: state.canonicalize()?,
            cursor: Cursor::default(),
            listed: HashSet::new(),
            visited: 0,
            differences: Differences::new(),
        };
        scope.forced.iter().try_for_each(|path| look.path(path, true))?;
        changed.iter().try_for_each(|path| look.changed(path))?;
        look.loose_objects()?;
        let mut intake = Intake::new(self, vault);
        look.copy(&mut intake)?;
        let mut differences = look.differences;
        let outcome =
            attribute::settle(self, &world, &mut intake, &mut differences, scope, is_afresh)?;
        let nearby =
            Surroundings::of(self).note_mentions(vault, &world, &differences, is_afresh)?;
        vault.commit()?;
        if !differences.is_empty() {
            self.make_room(0, &HashSet::new())?;
        }

        let git = self.git_elsewhere(&world);
        let doubts_git = self.learn(&mut glance, &differences);
        outcome.note_in(&mut self.roster);
        self.roster.git = git;
        self.roster.nearby = nearby.unwrap_or_else(|| self.roster.nearby.clone());
        if doubts_git {
            Glance::forget(&self.folder);
        } else if scope.is_whole && glance.is_altered {
            glance.write(&self.folder)?;
        }
        Ok(())
    }

    /// Where a whole look begins. None lies beneath another.
    fn roots(&self, scope: &Scope) -> Vec<String> {
        let roster = &self.roster;
        let own = std::iter::once(&roster.root).chain(&roster.git).filter(|_| roster.is_project());
        let open = roster.open.iter().filter(|own| own.stage != Stage::Ended);
        let others =
            open.flat_map(|own| own.outside.iter().chain(&own.nearby)).chain(&scope.outside);
        let all: BTreeSet<&Path> = own.chain(others).map(Path::new).collect();
        let mut roots: Vec<&Path> = Vec::new();
        for path in all {
            roots.extend(roots.last().is_none_or(|above| !path.starts_with(above)).then_some(path));
        }
        roots.into_iter().map(|own| own.to_string_lossy().into_owned()).collect()
    }

    /// The project's git folder, if it is a linked work tree or a part of a larger one.
    fn git_elsewhere(&self, world: &World<'_>) -> Vec<String> {
        let root = Path::new(&self.roster.root);
        match world.repository(&root.join("file")).map(|own| own.common().to_owned()) {
            Some(git) if self.roster.is_project() && !Path::new(&git).starts_with(root) => {
                vec![git]
            }
            Some(_) => Vec::new(),
            // An undo must still find it.
            None => self.roster.git.clone(),
        }
    }

    /// Notes what the next look must ask again. Says whether git may have ceased to hold a file's content.
    fn learn(&self, glance: &mut Glance, differences: &Differences) -> bool {
        let (mut doubts_git, mut doubts_names) = (false, false);
        for (path, own) in
            differences.iter().filter(|own| !own.1.is_quiet && own.1.versions()[0].is_some())
        {
            let git = git_folder(path, &self.roster.git);
            doubts_git |= git.is_some_and(|git| {
                is_object(path, git) && !own.versions()[0].is_some_and(Version::is_folder)
            });
            doubts_names |= path.ends_with(".gitignore")
                || git.is_some() && (path.ends_with("index") || path.ends_with("exclude"));
        }
        if doubts_names {
            glance.doubt_what_is_passed_over();
        }
        doubts_git
    }
}

impl Look<'_> {
    fn git_folder<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        git_folder(path, &self.project.roster.git)
    }

    fn is_late(&self) -> bool {
        Instant::now() > self.project.deadline
    }
}
