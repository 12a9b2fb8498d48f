//! What an agent may undo: its own run's changes to files, but none that self-protection covers.

use seamgate_effects::{Effect, Kind, Place, Run, Target, WriteMode, is_known, path};
use seamgate_keep::{Keeper, Project};
use seamgate_policy::{Action, Policy};
use seamgate_world::{NoOwnWork, World, real_path};
use serde_json::Value;

use crate::judge::{Judged, Situation};
use crate::vocabulary::{Selection, UndoRequest};

/// The packs' rule that refuses every undo, until this module has found it to be the run's own.
pub(super) const RULE: &str = "self/undo";
/// It too guards what runs outside the gate's sight.
const HOOKS_RULE: &str = "git/hooks";

/// Whether the action runs `seamgate undo`, and only on what its run may undo.
pub(super) fn is_own(keeper: &Keeper, situation: &Situation<'_>, judged: &Judged<'_>) -> bool {
    let is_refused =
        judged.judgement.opinions.iter().flat_map(|own| own.rule).any(|own| own.id == RULE);
    let runs = judged
        .effects
        .iter()
        .filter_map(|own| if let Kind::Run(run) = &own.kind { Some(run) } else { None });
    let mentions_undo = |run: &&Run| {
        run.words.iter().any(|own| own == "undo")
            && run.words.iter().any(|own| own.contains("seamgate"))
    };
    let mut undos = runs.filter(mentions_undo).peekable();
    let Situation { event, place, policy, deadline, .. } = *situation;
    let is_allowed = |run: &Run| match request(run)? {
        None => Some(()),
        Some(request) => {
            let mut project = keeper.find(&request.selection, &run.cwd, deadline).ok()??;
            project.catch_up().ok()?;
            let (actions, run) = (
                project.actions(&request.selection).ok()?,
                event.parent.as_ref().unwrap_or(&event.run),
            );
            let is_here = project.root() == place.root && !actions.is_empty();
            objection(&project, &actions, &request, run, (policy, place))
                .is_none()
                .then_some(())
                .filter(|()| is_here)
        }
    };
    is_refused && undos.peek().is_some() && undos.all(|run| is_allowed(run).is_some())
}

/// What `run` asks to have undone: `Some(None)` if it only looks, and `None` if that is not plain.
fn request(run: &Run) -> Option<Option<UndoRequest>> {
    let start =
        run.words.iter().position(|own| path::name(own).split('@').next() == Some("seamgate"))?;
    let mut words =
        run.words[start + 1..].iter().map(String::as_str).filter(|own| *own != "--json");
    (words.next() == Some("undo") && run.words.iter().all(|own| is_known(own))).then_some(())?;
    let (mut selections, mut paths, mut only_looks) = (Vec::new(), Vec::new(), false);
    while let Some(word) = words.next() {
        let (name, value) = word.split_once('=').map_or((word, None), |own| (own.0, Some(own.1)));
        match name {
            "--last" => selections.push(Selection::Last),
            "--run" => selections.push(Selection::Run(value.or_else(|| words.next())?.into())),
            "--path" => paths.push(located(&run.cwd, value.or_else(|| words.next())?)),
            "--dry-run" | "--help" | "-h" => only_looks = true,
            _ if word.starts_with('-') => return None,
            _ => selections.push(Selection::Action(word.trim().into())),
        }
    }
    let selection = selections.pop().filter(|_| !only_looks);
    selections.is_empty().then(|| {
        selection.map(|selection| UndoRequest { selection, paths, is_dry_run: false, force: false })
    })
}

/// `given` as the copies know it: with every link resolved but a final one.
pub(crate) fn located(cwd: &str, given: &str) -> String {
    let whole = path::join(cwd, given);
    path::parent(&whole)
        .map_or_else(|| whole.clone(), |parent| path::join(&real_path(parent), path::name(&whole)))
}

/// Why the agent of `run` may not have `actions` undone, if it may not.
pub(crate) fn objection(
    project: &Project,
    actions: &[seamgate_keep::Action],
    request: &UndoRequest,
    run: &str,
    (policy, place): (&Policy, &Place),
) -> Option<String> {
    let is_own = |own: &seamgate_keep::Action| own.run == run || own.parent.as_deref() == Some(run);
    if request.force || !actions.iter().all(|own| is_own(own) && !own.has_compensation) {
        return Some(
            "an agent may undo only its own run's changes to files, and without --force".into(),
        );
    }
    let paths = actions.iter().map(|own| project.paths(own)).collect::<Result<Vec<_>, _>>();
    let Ok(paths) = paths else { return Some("the copies cannot be read".into()) };
    // A git folder that is gone as a whole comes back only as it was.
    let whole: Vec<_> = paths.iter().flatten().filter(|own| own.ends_with(".git")).collect();
    let meant = paths
        .iter()
        .flatten()
        .filter(|own| request.covers(own) && !whole.iter().any(|git| own.starts_with(git)));
    let write = |own: &std::path::PathBuf| {
        let target = Target { path: own.to_string_lossy().into(), real: None };
        Effect::from(Kind::Write { target, mode: WriteMode::Edit, recursive: false })
    };
    let effects: Vec<Effect> = meant.map(write).collect();
    let world = World::new(place, std::time::Instant::now() + super::KEEPING_TIME, &NoOwnWork);
    let judgement = policy
        .decide(&Action { effects: &effects, ..Action::new("Edit", &Value::Null, place) }, &world);
    let guards = |own: &&seamgate_policy::Opinion<'_>| {
        own.rule.is_some_and(|own| own.protects_the_gate() || own.id == HOOKS_RULE)
    };
    let path =
        judgement.opinions.iter().find(guards).map(|own| own.input.clone().unwrap_or_default());
    path.map(|path| {
        format!("only a person may undo a change to {path}; name the other files with --path")
    })
}
