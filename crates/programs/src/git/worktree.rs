//! The subcommands that overwrite or remove files in a work tree.

use seamgate_effects::{
    GitQuestion, Hazard, Ignored, Opacity, Stake, Step, WriteMode, is_known, path,
};

use super::refs::move_refs;
use super::{ask, ask_one, config, from_top, named_work_tree, pathspecs, select, work_folder};
use crate::call::Launch;
use crate::{files, patch};

/// How many of the files that `git rm` removes are listed one by one.
const MAX_REMOVED_FILES: usize = 500;

/// A pathspec that cannot be seen may name anything.
fn widened(pathspecs: Vec<String>) -> Vec<String> {
    if pathspecs.iter().all(|spec| is_known(spec)) { pathspecs } else { Vec::new() }
}

fn discard_edits(call: &mut Launch, pathspecs: Vec<String>, staged: bool) {
    let stake = Stake::Edits { dir: work_folder(call), pathspecs: widened(pathspecs), staged };
    call.hazard(Hazard::DiscardEdits, vec![stake]);
}

/// Puts back the paths that the command names.
fn revert(call: &mut Launch, pathspecs: Vec<String>, staged: bool) {
    for spec in pathspecs.iter().filter(|spec| !spec.starts_with(':')) {
        call.write(spec, WriteMode::Edit);
    }
    discard_edits(call, pathspecs, staged);
}

/// Whether it would wait for a person to pick each change.
fn only_prompts(call: &Launch) -> bool {
    call.args.has("--patch --interactive") && !call.is_answered()
}

pub fn reset(call: &mut Launch) {
    let args = call.args;
    let mode = args.given("--hard --merge --keep --soft --mixed").next_back();
    match mode.map(|flag| &*flag.name) {
        Some("--hard") => discard_edits(call, Vec::new(), true),
        Some("--merge") => {
            // It keeps, or refuses to touch, every file with unstaged changes.
            let kept = ask(call, GitQuestion::Modified).unwrap_or_default();
            let kept = kept.iter().map(|file| format!(":(top,literal,exclude){file}"));
            discard_edits(call, [":/".to_owned()].into_iter().chain(kept).collect(), true);
        }
        Some("--keep") => {}
        _ => return,
    }
    if let Some(revision) = args.first().filter(|&revision| !matches!(revision, "HEAD" | "@")) {
        move_refs(call, vec!["HEAD".to_owned()], Some(revision));
    }
}

pub fn checkout(call: &mut Launch) {
    let args = call.args;
    if only_prompts(call) {
        return;
    }
    if let Some(branch) = args.value("-B --force-create") {
        let is_current = ask_one(call, GitQuestion::Branch).as_deref() == Some(branch);
        let name = if is_current { "HEAD".to_owned() } else { format!("refs/heads/{branch}") };
        move_refs(call, vec![name], args.first().or(Some("HEAD")));
    }
    let switches = args.subcommand == ["switch"] || args.has("-b -B --orphan --detach --track");
    let revisions = match (args.dashes, args.first()) {
        _ if switches => args.operands.len(),
        (Some(before), _) => before,
        (None, Some(first)) => usize::from(is_revision(call, first)),
        (None, None) => 0,
    };
    let specs = pathspecs(call, args.after(revisions));
    if !specs.is_empty() || args.has("--patch") {
        revert(call, specs, revisions > 0);
    } else if args.has("--force") {
        discard_edits(call, Vec::new(), true);
    }
}

/// Whether `git checkout` takes its first operand for a revision.
fn is_revision(call: &Launch, word: &str) -> bool {
    let alone = call.args.operands.len() == 1;
    if word == "-" || !is_known(word) {
        return true;
    }
    if word.starts_with([':', '.', '/']) || word.contains(['*', '?', '[']) {
        return false;
    }
    // A name that is no file is a branch, perhaps one that is yet to be fetched or made.
    let is_file = call.kind(word).is_some();
    (alone && !is_file) || ask_one(call, GitQuestion::Revision(word.to_owned())).is_some()
}

pub fn restore(call: &mut Launch) {
    let args = call.args;
    let specs = pathspecs(call, &args.operands);
    let staged = args.has("--staged");
    let names_files = !specs.is_empty() || args.has("--patch");
    if names_files && (!staged || args.has("--worktree")) && !only_prompts(call) {
        revert(call, specs, staged);
    }
}

pub fn clean(call: &mut Launch) {
    let args = call.args;
    let force = args.given("--force").count();
    let unguarded = || {
        let setting = config::value(call, "clean.requireForce");
        setting.is_some_and(|value| !matches!(&*value.to_lowercase(), "true" | "yes" | "on" | "1"))
    };
    if only_prompts(call) || (force == 0 && !args.has("--interactive") && !unguarded()) {
        return;
    }
    let top = || ask_one(call, GitQuestion::Root);
    if let Some(tree) = named_work_tree(call).filter(|tree| Some(tree) != top().as_ref()) {
        // The repository tracks nothing in a folder that is not its own.
        return call.steps.push(Step::Delete { path: tree, recursive: true, named: false });
    }
    let ignored = match (args.has("-X"), args.has("-x")) {
        (true, _) => Ignored::Only,
        (_, true) => Ignored::Also,
        _ => Ignored::Kept,
    };
    let stake = Stake::Untracked {
        dir: work_folder(call),
        pathspecs: widened(pathspecs(call, &args.operands)),
        folders: args.has("-d") || !args.operands.is_empty(),
        ignored,
        exclude: args.values("--exclude").map(str::to_owned).collect(),
        repositories: force > 1,
    };
    call.hazard(Hazard::DiscardUntracked, vec![stake]);
}

/// Without `--force`, `git rm` refuses to remove a file that has changes.
pub fn remove(call: &mut Launch) {
    let args = call.args;
    let specs = pathspecs(call, &args.operands);
    if args.has("--cached") || specs.is_empty() {
        return;
    }
    let changed = || select(call, GitQuestion::Modified, &specs).is_none_or(|f| !f.is_empty());
    if args.has("--force") {
        discard_edits(call, specs.clone(), true);
    } else if changed() {
        return;
    }
    let tracked = select(call, GitQuestion::Tracked, &specs).unwrap_or_default();
    for file in tracked.iter().take(MAX_REMOVED_FILES) {
        call.delete(file, false);
    }
}

pub fn rename(call: &mut Launch) {
    let overwrite = call.args.has("--force");
    for (from, to) in files::destinations(call) {
        call.steps.push(Step::Move { from: from.to_owned(), to, overwrite });
    }
}

/// `read-tree` and `checkout-index`.
pub fn plumbing(call: &mut Launch) {
    let args = call.args;
    if args.has("--reset") && args.has("-u") {
        discard_edits(call, Vec::new(), true);
    } else if args.has("--force") && args.value("--prefix").is_none_or(str::is_empty) {
        if args.has("--all --stdin") {
            discard_edits(call, vec![".".to_owned()], false);
        } else if !args.operands.is_empty() {
            revert(call, pathspecs(call, &args.operands), false);
        }
    }
}

pub fn apply(call: &mut Launch) {
    let args = call.args;
    if args.has("--cached --abort --continue --skip --quit")
        || (args.has("--check --stat") && !args.has("--apply"))
    {
        return;
    }
    let strip = args.value("-p").and_then(|count| count.parse().ok()).or(Some(1));
    for source in if args.operands.is_empty() { &["-"] } else { &args.operands[..] } {
        patch::apply(call, source, strip);
    }
}

/// Everything uncommitted in another work tree.
fn discard_tree(call: &mut Launch, dir: String, untracked: bool) {
    let edits = Stake::Edits { dir: dir.clone(), pathspecs: Vec::new(), staged: true };
    call.hazard(Hazard::DiscardEdits, vec![edits]);
    if untracked {
        let stake = Stake::Untracked {
            dir,
            pathspecs: Vec::new(),
            folders: true,
            ignored: Ignored::Kept,
            exclude: Vec::new(),
            repositories: true,
        };
        call.hazard(Hazard::DiscardUntracked, vec![stake]);
    }
}

/// `git worktree`.
pub fn linked(call: &mut Launch, action: &str) {
    let args = call.args;
    let Some(folder) = args.first() else { return };
    if action == "add" {
        call.steps.push(Step::MakeFolder { path: folder.to_owned() });
        if let Some(branch) = args.value("-B") {
            let start = args.after(1).first().copied().or(Some("HEAD"));
            move_refs(call, vec![format!("refs/heads/{branch}")], start);
        }
    } else if action == "remove" {
        let (dir, is_forced) = (call.absolute(folder), args.has("--force"));
        if let Some(found) = find_work_tree(call, dir.clone(), folder) {
            discard_work_tree(call, found, is_forced);
        } else if is_forced && !is_known(&dir) {
            call.opaque(Opacity::Delete, "removes a work tree that is named only at run time");
        } else if is_forced && call.is_folder(&dir) {
            // The same line has added it, and may have moved files into it.
            call.delete(&dir, true);
        } else if is_forced {
            call.opaque(Opacity::Delete, "removes by force a work tree that cannot be found");
        }
    }
}

/// Without force git refuses a work tree that has changes, and still removes what it ignores there.
fn discard_work_tree(call: &mut Launch, dir: String, is_forced: bool) {
    if is_forced {
        discard_tree(call, dir.clone(), false);
    }
    let files = Stake::Untracked {
        dir,
        pathspecs: Vec::new(),
        folders: true,
        ignored: if is_forced { Ignored::Also } else { Ignored::Only },
        exclude: Vec::new(),
        repositories: true,
    };
    call.hazard(Hazard::DiscardWorktree, vec![files]);
}

/// A linked work tree is named by its path, or by the last part of that.
fn find_work_tree(call: &Launch, dir: String, name: &str) -> Option<String> {
    if !is_known(&dir) {
        return None;
    } else if call.kind(&path::join(&dir, ".git")).is_some() {
        return Some(dir);
    }
    let record = from_top(call, &format!(".git/worktrees/{}/gitdir", path::name(name)));
    let link = call.facts().text(&record).ok()??;
    path::parent(link.trim_end()).map(str::to_owned)
}

pub fn submodules(call: &mut Launch, action: &str) {
    let args = call.args;
    let discards = matches!(action, "deinit" | "update") && args.has("--force");
    if !discards && action != "foreach" {
        return;
    }
    let list = call.facts().text(&from_top(call, ".gitmodules")).ok().flatten().unwrap_or_default();
    let settings = list.lines().filter_map(|line| line.split_once('='));
    let paths = settings.filter(|(key, _)| key.trim() == "path");
    let folders: Vec<String> = paths.map(|(_, folder)| from_top(call, folder.trim())).collect();
    for dir in folders {
        let names =
            |spec: &&str| !is_known(spec) || path::within(&call.absolute(spec), &dir).is_some();
        if !discards {
            call.enter(&dir);
            call.shell(call.joined(args.positions.first().map_or(usize::MAX, |&at| at)), false);
        } else if args.operands.is_empty() || args.operands.iter().any(names) {
            discard_tree(call, dir, action == "deinit");
        }
    }
}
