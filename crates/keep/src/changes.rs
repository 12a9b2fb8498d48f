//! Says what an action or a run has changed.

use std::collections::BTreeMap;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use seamgate_world::{NoOwnWork, World};
use serde::{Deserialize, Serialize};

use crate::look::Scope;
use crate::project::{Keeper, Project};
use crate::roster::{Action, Roster, Stage};
use crate::vault::{Step, Vault};
use crate::version::{Content, Version, What, git_folder, is_trivial};
use crate::{Error, Result};

/// How many lost things are named to an agent.
const NAMED: usize = 8;
const MAX_DIFF_BYTES: u64 = 4 << 20;
const DIFF_TIME: Duration = Duration::from_secs(2);

/// What has happened to a path.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It was not there before.
    Created,
    /// Its content or its mode is another.
    Modified,
    /// It is no longer there.
    Deleted,
}

/// A file that an action has changed. All that git keeps for itself counts as one, `.git`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// From the project's root, or absolute if it is outside.
    pub path: String,
    /// What has happened to it.
    pub change: ChangeKind,
    /// Whether content is gone that existed nowhere else.
    pub lost: bool,
    /// Whether an undo can bring back what was there.
    pub kept: bool,
}

/// A change, with the action that made it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    /// The latest action to have changed the path.
    pub execution_id: String,
    /// The change.
    #[serde(flatten)]
    pub change: Change,
    /// In unified form, or why there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// What an action has lost, to be told of.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LostWork {
    /// The action's id.
    pub id: String,
    /// What the action was mainly about.
    pub input: Option<String>,
    /// The first few things, and how many there are.
    pub named: (Vec<String>, usize),
    /// Likewise for those of which there is no copy, each with the cause.
    pub unkept: (Vec<String>, usize),
    /// Whether an undo would bring anything back.
    pub is_undoable: bool,
    /// How many other files it would take back.
    pub others: usize,
}

/// Which actions are meant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// The one with this execution id.
    Action(String),
    /// The project's latest that changed something, and has not been undone.
    Last,
    /// All of a run and its sub-agents. The start of its id will do.
    Run(String),
}

impl Selection {
    /// The latest first.
    pub(crate) fn find(&self, vault: &Vault) -> Result<Vec<Action>> {
        let mut all = match self {
            Self::Action(id) => return Ok(Vec::from_iter(vault.action(id)?)),
            _ => vault.actions()?,
        };
        let Self::Run(run) = self else {
            let is_open =
                |own: &Action| own.undone.is_none() && own.undoes.is_empty() && !own.run.is_empty();
            return Ok(Vec::from_iter(all.into_iter().find(is_open)));
        };
        let mut ids: Vec<_> = all
            .iter()
            .map(|own| own.run.clone())
            .filter(|id| id.starts_with(run) && !run.is_empty())
            .collect();
        ids.sort();
        ids.dedup();
        let run = match &ids[..] {
            _ if all.iter().any(|own| own.is_in(run)) => run,
            [_, _, ..] => {
                return Err(Error::Refused(format!(
                    "several runs start with {run}: {}",
                    ids.join(", ")
                )));
            }
            _ => ids.first().unwrap_or(run),
        };
        all.retain(|own| own.is_in(run));
        Ok(all)
    }

    fn is_open_in(&self, roster: &Roster) -> bool {
        let mut open = roster.open.iter().map(|own| &own.intent.action);
        match self {
            Self::Action(id) => open.any(|own| own.id == *id),
            Self::Last => false,
            Self::Run(run) => open.any(|own| own.run.starts_with(run)),
        }
    }
}

impl Keeper {
    /// Takes the turn at the project to which `selection` belongs: for the latest action, that around `cwd`.
    pub fn find(
        &self,
        selection: &Selection,
        cwd: &str,
        deadline: Instant,
    ) -> Result<Option<Project>> {
        for (folder, roster) in self.projects(cwd).into_iter().filter(|own| Vault::exists(&own.0)) {
            let is_it = match selection {
                Selection::Last => {
                    Path::new(cwd).starts_with(&roster.root)
                        && (roster.is_project() || roster.root == cwd)
                }
                _ if selection.is_open_in(&roster) => true,
                _ => Vault::open(&folder)
                    .is_ok_and(|own| !selection.find(&own).is_ok_and(|own| own.is_empty())),
            };
            if is_it {
                return self.take_at(&folder, deadline);
            }
        }
        Ok(None)
    }

    /// The actions that can be undone, in any project, each with whether it lost something.
    pub fn undoable(&self, latest: usize) -> Vec<(Action, bool)> {
        let of = |folder: &Path| {
            let vault = Vault::exists(folder).then(|| Vault::open(folder).ok())??;
            let open =
                vault.actions().ok()?.into_iter().filter(|own| own.undone.is_none()).take(latest);
            let is_lost = |own: &Action| {
                vault.steps(&own.id).is_ok_and(|own| own.iter().any(|own| own.is_lost))
            };
            Some(open.map(|own| (is_lost(&own), own)).map(|own| (own.1, own.0)).collect::<Vec<_>>())
        };
        self.projects("/").iter().filter_map(|own| of(&own.0)).flatten().collect()
    }
}

impl Project {
    /// Looks at what has changed since the last look, for an action that was never reported.
    pub fn catch_up(&mut self) -> Result<()> {
        let open = self.roster.open.iter().filter(|own| own.stage != Stage::Ended).map(Scope::of);
        let scope = open.fold(Scope { is_whole: true, ..Scope::default() }, Scope::join);
        match self.saving(|project| project.look(&scope)) {
            Err(Error::TooMuch(_)) => Ok(()),
            looked => looked,
        }
    }

    /// The actions that `selection` means, the latest first.
    pub fn actions(&self, selection: &Selection) -> Result<Vec<Action>> {
        selection.find(self.vault()?)
    }

    /// The paths that `action` has changed.
    pub fn paths(&self, action: &Action) -> Result<Vec<PathBuf>> {
        Ok(self.vault()?.steps(&action.id)?.into_iter().map(|own| own.path).collect())
    }

    /// The project's root.
    pub fn root(&self) -> &str {
        &self.roster.root
    }

    /// What `actions` have changed between them. `shows` says of which files a diff may be made.
    pub fn list(
        &self,
        actions: &[Action],
        shows: Option<&dyn Fn(&Path) -> bool>,
    ) -> Result<Vec<Listed>> {
        let vault = self.vault()?;
        let mut joined: BTreeMap<PathBuf, (Step, &str)> = BTreeMap::new();
        for action in actions.iter().rev() {
            for mut step in vault.steps(&action.id)? {
                if let Some((earlier, _)) = joined.remove(&step.path) {
                    step.is_lost = earlier.is_lost || step.is_lost && earlier.before.is_some();
                    step.before = earlier.before;
                }
                joined.insert(step.path.clone(), (step, &action.id));
            }
        }
        let mode = |own: &Option<Version>| own.as_ref().map(|own| own.mode);
        let is_undone = |own: &Step| {
            vault.is_same(own.before.as_ref(), own.after.as_ref())
                && mode(&own.before) == mode(&own.after)
        };
        let steps: Vec<Step> =
            joined.values().map(|own| own.0.clone()).filter(|own| !is_undone(own)).collect();
        let world = World::new(&self.place(), self.deadline, &NoOwnWork);
        // A copy of a hidden file is as secret as the file.
        let ids = |own: &Step| {
            [&own.before, &own.after].map(|own| own.as_ref().filter(|own| own.size() > 0)?.kept())
        };
        let hidden = steps.iter().filter(|own| shows.is_some_and(|shows| !shows(&own.path)));
        let hidden: HashSet<_> = hidden.flat_map(ids).flatten().collect();
        let is_open = |step: &Step, shows: &dyn Fn(&Path) -> bool| {
            let has_hidden_twin =
                |id| !vault.holders(&id).is_ok_and(|all| all.iter().all(|own| shows(&own.0)));
            shows(&step.path)
                && !ids(step)
                    .into_iter()
                    .flatten()
                    .any(|id| hidden.contains(&id) || has_hidden_twin(id))
        };
        let listed = |(change, step): (Change, &Step)| {
            let is_file = git_folder(&step.path, &self.roster.git).is_none();
            let diff = shows.filter(|_| is_file).map(|shows| match is_open(step, shows) {
                true => self.diff(&world, step, &change.path),
                false => {
                    "The policy keeps its content from agents; a person can see it at a terminal."
                        .into()
                }
            });
            Listed { execution_id: joined[&step.path].1.to_owned(), change, diff }
        };
        Ok(self.summarise(&steps).into_iter().map(listed).collect())
    }

    /// `steps` as others are told of them.
    pub(crate) fn changes(&self, steps: &[Step]) -> Vec<Change> {
        self.summarise(steps).into_iter().map(|own| own.0).collect()
    }

    /// Each change with one of its steps; what is lost first.
    fn summarise<'s>(&self, steps: &'s [Step]) -> Vec<(Change, &'s Step)> {
        let mut changes: BTreeMap<&Path, (Change, &Step)> = BTreeMap::new();
        for step in steps {
            let git = git_folder(&step.path, &self.roster.git);
            let is_folder = [&step.before, &step.after]
                .iter()
                .all(|own| own.as_ref().is_none_or(Version::is_folder));
            let is_left_out = match git {
                Some(git) => step.path != git && (is_folder || is_trivial(&step.path, git)),
                None => is_folder,
            };
            if is_left_out && !step.is_lost {
                continue;
            }
            let path = git.unwrap_or(&step.path);
            let change = match (&step.before, &step.after) {
                (None, _) if path == step.path => ChangeKind::Created,
                (_, None) if path == step.path => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            let new = || (Change { path: self.shown(path), change, lost: false, kept: true }, step);
            let (own, _) = changes.entry(path).or_insert_with(new);
            own.lost |= step.is_lost;
            own.kept &= step.before.as_ref().and_then(Version::gap).is_none();
        }
        let mut changes: Vec<_> = changes.into_values().collect();
        changes.sort_by_key(|own| !own.0.lost);
        changes
    }

    /// `None` if it has lost nothing.
    pub(crate) fn lost_work(&self, action: &Action) -> Result<Option<LostWork>> {
        let steps = self.vault()?.steps(&action.id)?;
        let gap = |own: &Step| own.before.as_ref()?.gap();
        let (mut named, mut unkept) = (Vec::new(), Vec::new());
        for step in steps.iter().filter(|own| own.is_lost) {
            let git = git_folder(&step.path, &self.roster.git);
            let path = self.shown(git.unwrap_or(&step.path));
            let of_git =
                steps.iter().filter(|own| git.is_some_and(|git| own.path.starts_with(git)));
            let gap = gap(step).or_else(|| git.and_then(|_| of_git.filter_map(gap).next()));
            let part = if git.is_some() { "a part of " } else { "" };
            unkept.extend(gap.map(|own| format!("{part}{path} ({})", own.cause(self.settings()))));
            named.extend(step.lost_history.iter().map(|what| format!("{what} (in {path})")));
            named.extend(step.lost_history.is_empty().then_some(path));
        }
        named.sort_by_key(|own| !seamgate_world::is_precious(seamgate_effects::path::name(own)));
        let few = |mut all: Vec<String>| {
            let count = all.len();
            all.truncate(NAMED);
            (all, count)
        };
        let is_undoable = steps.iter().any(|own| {
            own.before.as_ref().is_some_and(|own| own.size() > 0 && own.gap().is_none())
        });
        let (id, input) = (action.id.clone(), action.input.clone());
        Ok((!named.is_empty()).then(|| LostWork {
            id,
            input,
            named: few(named),
            unkept: few(unkept),
            is_undoable,
            others: self.changes(&steps).iter().filter(|own| !own.lost).count(),
        }))
    }

    pub(crate) fn shown(&self, path: &Path) -> String {
        let inner = path.strip_prefix(&self.roster.root).ok().filter(|own| own.parent().is_some());
        inner.filter(|_| self.roster.is_project()).unwrap_or(path).to_string_lossy().into_owned()
    }

    fn diff(&self, world: &World<'_>, step: &Step, name: &str) -> String {
        let text = |version: &Option<Version>| {
            let bytes = match version.as_ref().map(|own| &own.what) {
                None | Some(What::Folder) => Some(Vec::new()),
                Some(What::Link(to)) => Some([b"a link to ", &to[..], b"\n"].concat()),
                Some(What::File { size, .. }) if *size > MAX_DIFF_BYTES => {
                    return Err("It is too large to show.");
                }
                Some(What::File { content: Content::Kept(id), .. }) => {
                    self.vault().and_then(|own| own.read(id)).ok()
                }
                Some(What::File { content: Content::Git(id), .. }) => {
                    world.repository(&step.path).and_then(|own| own.content(id))
                }
                Some(_) => None,
            };
            let text = String::from_utf8(bytes.ok_or("There is no copy to compare.")?).ok();
            text.filter(|own| !own.contains('\0')).ok_or("It is not text.")
        };
        match (text(&step.before), text(&step.after)) {
            (Ok(old), Ok(new)) if old == new => "Its text is the same.".into(),
            (Ok(old), Ok(new)) => {
                let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
                let name = name.escape_debug();
                diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
            }
            (Err(cause), _) | (_, Err(cause)) => cause.into(),
        }
    }
}
