//! What git prints, where that often feeds another command.

use std::collections::HashSet;

use seamgate_effects::{EntryKind, GitQuestion, Stream, Taint, UNKNOWN, Walk, path};

use super::{ask, ask_one, from_top, select};
use crate::call::Launch;
use crate::find::MAX_FOUND;
use crate::text::{beneath, owned, terminated, wildcard};

pub fn prints(call: &Launch) -> Option<Stream> {
    let args = call.args;
    let lines = match args.subcommand[..] {
        ["archive"] => return archive(call),
        ["rev-parse"] if args.has("--show-toplevel") => vec![ask_one(call, GitQuestion::Root)?],
        ["rev-parse"] if args.has("--git-dir --git-common-dir --absolute-git-dir") => {
            vec![from_top(call, ".git")]
        }
        ["rev-parse"] if args.has("--abbrev-ref") && args.operands == ["HEAD"] => branch(call)?,
        ["symbolic-ref"] if args.has("--short") && args.operands == ["HEAD"] => branch(call)?,
        ["branch"] if args.has("--show-current") => branch(call)?,
        ["branch"] if args.only("--list") => branches(call)?,
        ["ls-files"] => listed_files(call)?,
        ["diff"] if args.has("--name-only") && !args.has("--cached --diff-filter") => {
            changed_files(call)?
        }
        _ => return Some(Stream::unknown(Taint::default())),
    };
    Some(Stream::literal(terminated(lines, if args.has("-z") { '\0' } else { '\n' })))
}

fn branch(call: &Launch) -> Option<Vec<String>> {
    Some(vec![ask_one(call, GitQuestion::Branch)?])
}

fn branches(call: &Launch) -> Option<Vec<String>> {
    let current = ask_one(call, GitQuestion::Branch);
    let patterns = &call.args.operands;
    let refs = ask(call, GitQuestion::Refs("refs/heads/".to_owned()))?;
    let names = refs.iter().map(|name| name.trim_start_matches("refs/heads/"));
    let listed = names.filter(|n| patterns.is_empty() || patterns.iter().any(|p| wildcard(p, n)));
    let marker = |name: &str| if current.as_deref() == Some(name) { '*' } else { ' ' };
    Some(listed.map(|name| format!("{} {name}", marker(name))).collect())
}

/// The selected files, relative to `base` where they lie beneath it.
fn files(call: &Launch, question: GitQuestion, specs: &[&str], base: &str) -> Option<Vec<String>> {
    let specs = if specs.is_empty() { vec![base.to_owned()] } else { owned(specs) };
    let relative = |file: &String| path::within(base, file).unwrap_or(file).to_owned();
    Some(select(call, question, &specs)?.iter().map(relative).collect())
}

fn listed_files(call: &Launch) -> Option<Vec<String>> {
    let args = call.args;
    if !args.only("-C -z --cached --modified --others --ignored --exclude-standard") {
        return None;
    }
    if args.has("--ignored") || (args.has("--others") && !args.has("--exclude-standard")) {
        return args.has("--others").then(|| with_ignored(call))?;
    }
    let questions = [
        (args.has("--others"), GitQuestion::Untracked),
        (args.has("--modified"), GitQuestion::Modified),
        (args.has("--cached") || !args.has("--others --modified"), GitQuestion::Tracked),
    ];
    let wanted = questions.into_iter().filter(|(wanted, _)| *wanted);
    let lists = wanted.map(|(_, question)| files(call, question, &args.operands, &call.cwd));
    Some(lists.collect::<Option<Vec<_>>>()?.concat())
}

/// The untracked files with the ignored ones, or with `--ignored` only those.
fn with_ignored(call: &Launch) -> Option<Vec<String>> {
    let args = call.args;
    let mut others: HashSet<_> =
        files(call, GitQuestion::Tracked, &[], &call.cwd)?.into_iter().collect();
    if args.has("--ignored") {
        others.extend(files(call, GitQuestion::Untracked, &[], &call.cwd)?);
    }
    let entries = call.facts().walk(&Walk { folder: call.cwd.clone(), ..Walk::default() }).ok()?;
    let is_named = |file: &str| {
        let names = |spec: &&str| {
            path::within(&call.absolute(spec), &call.absolute(file)).is_some()
                || wildcard(spec, file)
        };
        args.operands.is_empty() || args.operands.iter().any(names)
    };
    let files =
        entries.into_iter().filter(|entry| entry.kind != EntryKind::Folder).map(|entry| entry.path);
    let listed =
        files.filter(|file| !file.starts_with(".git/") && !others.contains(file) && is_named(file));
    Some(listed.collect()).filter(|listed: &Vec<_>| listed.len() <= MAX_FOUND)
}

fn changed_files(call: &Launch) -> Option<Vec<String>> {
    let args = call.args;
    let only_paths = args.dashes == Some(0) || args.operands.iter().all(|f| call.kind(f).is_some());
    only_paths.then(|| files(call, GitQuestion::Modified, &args.operands, &from_top(call, "")))?
}

pub fn archive(call: &Launch) -> Option<Stream> {
    let prefix = call.args.value("--prefix").unwrap_or_default();
    let members = files(call, GitQuestion::Tracked, call.args.after(1), &call.cwd);
    let members = members.unwrap_or(vec![UNKNOWN.into()]);
    Some(crate::archives::holding(members.iter().map(|name| beneath(prefix, name))))
}
