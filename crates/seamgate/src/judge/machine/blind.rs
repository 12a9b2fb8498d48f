//! The machine of a caller that sends no facts. Whatever it destroys may be lost.

use seamgate_effects::{
    Effect, EntryKind, FactError, GitQuestion, Kind, Loss, Lost, LostKind, Stake, Stat, WriteMode,
    is_known, path,
};
use seamgate_policy::{Action, Policy};
use serde_json::{Value, json};

use super::{Asking, Machine, Question};

const CAUSE: &str = "the caller sent no facts about its files";

pub(crate) struct Blind;

impl Machine for Blind {
    fn answer(&self, question: Question) -> Option<Value> {
        match question {
            Question::Loss(stake) => Some(json!({ "Ok": loss(stake) })),
            Question::WholeLoss(stakes) => {
                let items = stakes.into_iter().flat_map(|stake| loss(stake).items).collect();
                Some(json!(Loss { items, more: false }))
            }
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

/// A machine on which whatever may be a folder is one.
struct AllFolders;

impl Machine for AllFolders {
    fn answer(&self, question: Question) -> Option<Value> {
        let has_ending = |file: &str| path::name(file).rfind('.').is_some_and(|dot| dot > 0);
        match &question {
            Question::Stat(file) if !has_ending(file) => {
                Some(json!(Stat { kind: EntryKind::Folder, size: 0, modified: 0 }))
            }
            _ => Blind.answer(question),
        }
    }
}

fn loss(stake: Stake) -> Loss {
    let what = format!("{} ({CAUSE})", stake.place());
    Loss { items: vec![Lost { kind: LostKind::Unexamined, what, version: None }], more: false }
}

/// Adds to `effects` what they would be if their paths existed: the stakes of a delete or an
/// overwrite, and the reads beneath a folder.
pub(crate) fn assume_the_worst(effects: &mut Vec<Effect>, policy: &Policy, action: &Action<'_>) {
    let (root, overwrites) = (&*action.place.root, !matches!(action.tool, "Write" | "Edit"));
    let sweeps = |own: &Kind| matches!(own, Kind::Read(read) if read.sweep.is_some());
    if effects.iter().any(|own| matches!(own.kind, Kind::Read(_) | Kind::Write { .. })) {
        let (of_folders, _) = crate::judge::tools::effects(policy, action, &Asking(&AllFolders));
        effects.extend(of_folders.into_iter().map(|own| own.kind).filter(sweeps).map(Effect::from));
    }
    for effect in effects.iter_mut().filter(|effect| effect.stakes.is_empty()) {
        let target = match &effect.kind {
            Kind::Delete { target, moved: false, .. } => &target.path,
            Kind::Write { target, mode: WriteMode::Replace, .. } if overwrites => &target.path,
            _ => continue,
        };
        let holds = |folder: &str| path::within(folder, target).is_some();
        let is_scratch = (holds("/dev") || path::TEMPORARY.into_iter().any(holds))
            && (root == "/" || !holds(root));
        if is_known(target) && !is_scratch {
            effect.stakes.push(Stake::Files { path: target.clone(), spared: vec![], named: true });
        }
    }
}
