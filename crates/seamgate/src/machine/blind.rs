//! The machine of a caller that sends no facts. Whatever it destroys may be lost.

use seamgate_effects::{
    Effect, FactError, GitQuestion, Kind, Loss, Lost, LostKind, Stake, WriteMode, is_known, path,
};
use serde_json::{Value, json};

use super::{Machine, Question};

const CAUSE: &str = "the caller sent no facts about its files";
/// Nothing in these is anybody's work.
const SCRATCH: [&str; 3] = ["/tmp", "/var/tmp", "/dev"];

pub(crate) struct Blind;

impl Machine for Blind {
    fn answer(&self, question: Question) -> Option<Value> {
        match question {
            Question::Loss(stake) => Some(json!({ "Ok": loss(stake) })),
            // Without a repository, git's discards would put nothing at stake.
            Question::Git(dir, GitQuestion::Root) => Some(json!({ "Ok": [dir] })),
            Question::Git(_, GitQuestion::Revision(name)) => {
                Some(json!({ "Ok": [name] })).filter(|_| !name.contains('.'))
            }
            Question::Swept(folder, ..) => {
                Some(json!({ "Ok": format!("{folder}/{}", seamgate_effects::UNKNOWN) }))
            }
            Question::List(_) | Question::Walk(_) => {
                Some(json!({ "Err": FactError::Unavailable(CAUSE.into()) }))
            }
            _ => None,
        }
    }
}

fn loss(stake: Stake) -> Loss {
    let (Stake::Files { path: place, .. }
    | Stake::Edits { dir: place, .. }
    | Stake::Untracked { dir: place, .. }
    | Stake::Stash { dir: place, .. }
    | Stake::Commits { dir: place, .. }) = stake;
    let what = format!("{place} ({CAUSE})");
    Loss { items: vec![Lost { kind: LostKind::Unexamined, what }], more: false }
}

/// Puts at stake what `effects` delete, or with `overwrites` replace, as if it were there.
pub(crate) fn assume_the_worst(effects: &mut [Effect], root: &str, overwrites: bool) {
    for effect in effects.iter_mut().filter(|effect| effect.stakes.is_empty()) {
        let target = match &effect.kind {
            Kind::Delete { target, moved: false, .. } => &target.path,
            Kind::Write { target, mode: WriteMode::Replace, .. } if overwrites => &target.path,
            _ => continue,
        };
        let holds = |folder: &str| path::within(folder, target).is_some();
        let is_scratch = SCRATCH.into_iter().any(holds) && (root == "/" || !holds(root));
        if is_known(target) && !is_scratch {
            effect.stakes.push(Stake::Files { path: target.clone(), spared: vec![], named: true });
        }
    }
}
