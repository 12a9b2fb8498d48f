//! The subcommands that put work into git or take it out again, which later discards depend on.

use seamgate_effects::{GitChange, Step, is_known};

use super::work_folder;
use crate::call::Launch;

pub fn changes(call: &mut Launch, name: &str, action: &str) {
    let args = call.args;
    let is_partial =
        args.has("--patch --interactive --intent-to-add --staged --pathspec-from-file");
    let is_plain =
        |word: &&str| is_known(word) && !word.starts_with(':') && !word.contains(['*', '?', '[']);
    let named = if action == "save" { &[] } else { &args.operands[..] };
    let paths: Vec<String> =
        named.iter().copied().filter(is_plain).map(|own| call.absolute(own)).collect();
    let saves = !is_partial && paths.is_empty() == named.is_empty();
    let changes = match (name, action) {
        ("add", _) if saves && (!paths.is_empty() || args.has("--all --update")) => {
            vec![GitChange::Stage { paths, untracked: !args.has("--update") }]
        }
        ("commit", _) if saves && (!paths.is_empty() || args.has("--all")) => {
            vec![GitChange::Stage { paths, untracked: false }, GitChange::Commit]
        }
        ("commit", _) => vec![GitChange::Commit],
        ("stash", "" | "push" | "save") if saves => {
            vec![GitChange::Stash { paths, untracked: args.has("--include-untracked --all") }]
        }
        ("stash", "apply") if named.is_empty() => vec![GitChange::Apply],
        ("stash", "drop") if named.is_empty() => vec![GitChange::Unstash],
        ("stash", "pop" | "branch") => vec![GitChange::Unstash],
        ("reset", _) if !args.has("--hard --keep --merge") => vec![GitChange::Unstage],
        ("restore" | "rm", _) if args.has("--staged --cached") => vec![GitChange::Unstage],
        ("branch" | "tag", _)
            if !args.has("--delete --move --list") && matches!(named, [_] | [_, "HEAD"]) =>
        {
            args.first().map(|own| GitChange::Keep { name: own.to_owned() }).into_iter().collect()
        }
        ("push", _) if !args.has("--delete --tags") && matches!(named, [] | [_] | [_, "HEAD"]) => {
            vec![GitChange::Keep { name: String::new() }]
        }
        ("checkout" | "switch", _) => {
            let made = args.value("-b -B --create --force-create --orphan");
            let existing = || {
                args.first().filter(|own| {
                    named.len() == 1 && args.dashes.is_none() && call.kind(own).is_none()
                })
            };
            let branch = made.or_else(existing).filter(|own| is_known(own) && *own != "-");
            branch.map(|own| GitChange::Switch { branch: own.to_owned() }).into_iter().collect()
        }
        _ => Vec::new(),
    };
    for change in changes {
        call.steps.push(Step::Git { dir: work_folder(call), change });
    }
}
