//! The scripts that an action runs, to whose text its approval is bound.

use seamgate_effects::{Kind, Run, path};
use serde_json::{Value, json};

use crate::judge::{Judged, Situation};
use crate::outside::scripts::INTERPRETERS;

pub(super) fn digest(situation: &Situation<'_>, judged: &Judged<'_>) -> Option<String> {
    let runs = judged.effects.iter().filter_map(|effect| match &effect.kind {
        Kind::Run(run) => Some(run),
        _ => None,
    });
    let existing = |run| candidates(run).filter_map(|file| situation.script(file)).take(2);
    let mut scripts: Vec<Value> = runs.flat_map(existing).collect();
    scripts.extend(judged.texts.iter().map(|text| json!(text)));
    (!scripts.is_empty()).then(|| crate::base::digest::of_value(&scripts.into()))
}

/// The program that `run` names by path, and whatever may be the file that it interprets.
fn candidates(run: &Run) -> impl Iterator<Item = String> {
    let program = run.words.first().filter(|word| word.contains('/'));
    let interprets = INTERPRETERS.contains(&run.invocation.program.as_str());
    let files = program.into_iter().chain(run.words.iter().skip(1).filter(move |_| interprets));
    files.map(|file| path::join(&run.cwd, file))
}
