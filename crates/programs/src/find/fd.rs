//! fd, which passes over hidden and ignored files unless told otherwise.

use std::collections::HashSet;

use seamgate_effects::{EntryKind, GitQuestion, Stream, Walk, is_known, path};

use super::{MAX_FOUND, run_on, unknown_beneath};
use crate::call::Launch;
use crate::regex::{self, Syntax};
use crate::text::{beneath, terminated, wildcard};

/// The position of `--exec`'s first word, and the operands that come before it.
fn own_operands<'a>(call: &Launch<'a>) -> (Option<usize>, &'a [&'a str]) {
    let args = call.args;
    let command = args.given("--exec --exec-batch").next().map(|flag| flag.at);
    let own = args.positions.iter().take_while(|&&at| command.is_none_or(|start| at < start));
    (command, args.operands.split_at(own.count()).0)
}

/// The files that git does not ignore; `None` if nothing is passed over.
fn not_ignored(call: &Launch, folder: &str) -> Option<HashSet<String>> {
    let ask = |question| call.facts().git(folder, &question).ok();
    let top = (!call.args.has("--no-ignore")).then(|| ask(GitQuestion::Root))??.pop()?;
    let files = [ask(GitQuestion::Tracked)?, ask(GitQuestion::Untracked)?].concat();
    Some(files.iter().map(|file| beneath(&top, file)).collect())
}

fn walk(call: &Launch, search: &str, start: &str) -> Option<Vec<String>> {
    let args = call.args;
    let folder = Some(call.absolute(start)).filter(|folder| is_known(folder))?;
    let syntax = if args.has("--fixed-strings") { Syntax::Fixed } else { Syntax::Perl };
    let regex = if args.has("--glob") { None } else { Some(regex::compile(search, syntax, true)?) };
    let names = args.values("--extension").map(|e| format!("*.{}", e.trim_start_matches('.')));
    let max_depth = args.value("--max-depth").and_then(|depth| depth.parse().ok());
    let visible = not_ignored(call, &folder);
    let entries =
        call.facts().walk(&Walk { folder: folder.clone(), names: names.collect(), max_depth });
    let selected = entries.ok()?.into_iter().filter(|entry| {
        let (full, is_folder) = (beneath(&folder, &entry.path), entry.kind == EntryKind::Folder);
        let subject = if args.has("--full-path") { &full } else { path::name(&full) };
        let is_hidden =
            |name: &str| name.is_empty() || (name.starts_with('.') && !args.has("--hidden"));
        let is_excluded = |name: &str| args.values("--exclude").any(|glob| wildcard(glob, name));
        let other_type = if is_folder { 'f' } else { 'd' };
        !entry.path.split('/').any(|name| is_hidden(name) || is_excluded(name))
            && (!args.has("--type") || !args.values("--type").all(|t| t.starts_with(other_type)))
            && regex.as_ref().map_or_else(|| wildcard(search, subject), |r| r.is_match(subject))
            && (is_folder || visible.as_ref().is_none_or(|files| files.contains(&full)))
    });
    let paths: Vec<_> = selected.map(|entry| beneath(start, &entry.path)).collect();
    (paths.len() <= MAX_FOUND).then_some(paths)
}

fn found(call: &Launch) -> Vec<String> {
    let (search, starts) = own_operands(call).1.split_first().unwrap_or((&"", &[]));
    let starts = if starts.is_empty() { &["."] } else { starts };
    let each = |start: &&str| walk(call, search, start).unwrap_or(vec![unknown_beneath(start)]);
    starts.iter().flat_map(each).collect()
}

pub fn fd(call: &mut Launch) {
    let Some(rest) = own_operands(call).0.and_then(|at| call.args.words.get(at..)) else { return };
    let mut words: Vec<String> = rest.iter().take_while(|word| *word != ";").cloned().collect();
    if !words.iter().any(|word| word.contains('{')) {
        words.push("{}".to_owned());
    }
    run_on(call, &words, &found(call), call.args.has("--exec-batch"));
}

pub fn prints(call: &Launch) -> Option<Stream> {
    let end = if call.args.has("--print0") { '\0' } else { '\n' };
    own_operands(call).0.is_none().then(|| Stream::literal(terminated(found(call), end)))
}
