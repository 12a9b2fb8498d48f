//! The subcommands that drop stashes, refs and the means to recover them.

use seamgate_effects::{GitQuestion, Hazard, Stake, is_known};

use super::{ask, config, repository};
use crate::call::Launch;

/// Points `refs` at another revision, or deletes them.
pub fn move_refs(call: &mut Launch, refs: Vec<String>, to: Option<&str>) {
    let mut named = Vec::new();
    for name in refs {
        // A name that is partly unknown may be any ref that starts in the same way.
        match name.split_once(seamgate_effects::UNKNOWN) {
            Some((start, _)) => {
                named.extend(ask(call, GitQuestion::Refs(start.to_owned())).unwrap_or(vec![name]));
            }
            None => named.push(name),
        }
    }
    if !named.is_empty() {
        let to = to.filter(|revision| is_known(revision)).map(str::to_owned);
        let stake = Stake::Commits { dir: repository(call), refs: named, to };
        call.hazard(Hazard::DiscardCommits, vec![stake]);
    }
}

fn drop_stash(call: &mut Launch, index: Option<usize>) {
    call.hazard(Hazard::DiscardStash, vec![Stake::Stash { dir: repository(call), index }]);
}

/// The position in `stash@{2}` or `2`.
fn stash_index(name: &str) -> Option<usize> {
    match name.trim_start_matches("refs/") {
        "stash" => Some(0),
        name => name.trim_start_matches("stash@{").trim_end_matches('}').parse().ok(),
    }
}

pub fn stash(call: &mut Launch, action: &str) {
    match action {
        "drop" => drop_stash(call, call.args.first().map_or(Some(0), stash_index)),
        "clear" => drop_stash(call, None),
        _ => {}
    }
}

pub fn branch_or_tag(call: &mut Launch, kind: &str) {
    let args = call.args;
    let space = match kind {
        "tag" => "tags",
        _ if args.has("--remotes") => "remotes",
        _ => "heads",
    };
    let full = |name: &&str| format!("refs/{space}/{name}");
    // Without force, git keeps a branch that is not merged.
    if args.has("--delete") && (kind == "tag" || args.has("--force")) {
        move_refs(call, args.operands.iter().map(full).collect(), None);
    } else if args.has("--force") {
        match (args.has("--move --copy"), &args.operands[..]) {
            (_, [name]) => move_refs(call, vec![full(name)], Some("HEAD")),
            (true, [start, name]) | (false, [name, start]) => {
                move_refs(call, vec![full(name)], Some(start));
            }
            _ => {}
        }
    }
}

pub fn update_ref(call: &mut Launch) {
    let args = call.args;
    if args.has("--stdin") {
        let input = call.content("-").text;
        for line in input.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["update", name, to, ..] => change_ref(call, name, Some(to)),
                ["delete", name, ..] => change_ref(call, name, None),
                [unknown, ..] if !is_known(unknown) => change_ref(call, unknown, None),
                _ => {}
            }
        }
    } else if let Some(name) = args.first() {
        change_ref(call, name, args.after(1).first().copied().filter(|_| !args.has("-d")));
    }
}

fn change_ref(call: &mut Launch, name: &str, to: Option<&str>) {
    if name == "refs/stash" {
        drop_stash(call, None);
    } else {
        move_refs(call, vec![name.to_owned()], to);
    }
}

/// The subcommands that erase the reflog or unreachable objects.
pub fn forget(call: &mut Launch, name: &str, action: &str) {
    let args = call.args;
    let is_soon = |date: &str| {
        let far = ["never", "false", "week", "month", "year", "days"];
        !far.iter().any(|word| date.contains(word)) || date.starts_with('0')
    };
    let configured = |key| config::value(call, key).is_some_and(|date| is_soon(&date));
    let erases = match (name, action) {
        ("reflog", "expire") => args.values("--expire --expire-unreachable").any(is_soon),
        ("reflog", "delete" | "drop") => true,
        ("gc", _) if args.value("--prune").is_some() => args.values("--prune").any(is_soon),
        ("gc", _) => ["gc.pruneExpire", "gc.reflogExpire", "gc.reflogExpireUnreachable"]
            .into_iter()
            .any(configured),
        ("prune", _) => args.value("--expire").is_none_or(is_soon),
        ("filter-repo", _) => !args.has("--analyze"),
        _ => false,
    };
    if !erases {
        return;
    }
    if name == "reflog" {
        // The list of stashes is a reflog.
        let stash = args.operands.iter().find(|name| name.contains("stash"));
        if stash.is_some() || args.has("--all") {
            drop_stash(call, stash.filter(|_| action == "delete").and_then(|n| stash_index(n)));
        }
    }
    call.hazard(Hazard::DiscardRecovery, Vec::new());
}
