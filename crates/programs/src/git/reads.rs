//! The subcommands that print or copy the content of files.

use seamgate_effects::{Sweep, WriteMode, path};

use super::{from_top, pathspecs, prints};
use crate::args::among;
use crate::call::Launch;

/// Flags with which a diff shows names and counts, but no lines.
const SUMMARIES: &str = "--stat --numstat --shortstat --name-only --name-status --quiet \
    --no-patch --summary --raw -t -e -s";

pub fn show(call: &mut Launch, name: &str) {
    let args = call.args;
    let exposes = match name {
        "diff" | "show" | "cat-file" | "difftool" => args.has("--patch") || !args.has(SUMMARIES),
        "log" | "whatchanged" | "diff-tree" | "diff-index" | "diff-files" => args.has("--patch"),
        "blame" | "annotate" | "format-patch" => true,
        "hash-object" => args.has("-w"),
        _ => return,
    };
    for range in args.values("-L").filter(|_| name == "log") {
        call.read(range.rsplit(':').next().unwrap_or(range), true);
    }
    if name == "diff" && compares_files(call) {
        return args.operands.iter().for_each(|f| call.read_tree(f, exposes, Sweep::default()));
    }
    for (index, &operand) in args.operands.iter().enumerate() {
        let is_path = args.dashes.map(|before| index >= before);
        match operand.rsplit_once(':') {
            Some((_, file)) if is_path != Some(true) && among(name, "show cat-file diff") => {
                let relative = file.starts_with("./") || file.starts_with("../");
                let file = if relative { file.to_owned() } else { from_top(call, file) };
                call.read(&file, exposes || name == "show");
            }
            _ if exposes && is_path.unwrap_or_else(|| call.kind(operand).is_some()) => {
                call.read(operand, true);
            }
            _ => {}
        }
    }
}

/// Whether `git diff` compares two paths on disk, as it does if one is outside the project.
fn compares_files(call: &Launch) -> bool {
    let root = &call.context.place().root;
    let inside = |file: &str| path::within(root, &call.absolute(file)).is_some();
    let operands = &call.args.operands;
    call.args.has("--no-index")
        || (operands.len() == 2 && inside(".") && !operands.iter().all(|file| inside(file)))
}

/// Forcing an ignored file into the index is the first step to publishing it.
pub fn add(call: &mut Launch) {
    let args = call.args;
    if !args.has("--force") {
        return;
    }
    let mut specs = pathspecs(call, &args.operands);
    if specs.is_empty() && args.has("--all") {
        specs.push(from_top(call, ""));
    }
    for spec in specs {
        call.read_tree(&spec, true, Sweep::default());
    }
}

pub fn archive(call: &mut Launch) {
    let args = call.args;
    let tracked = Sweep { skip_untracked: true, ..Sweep::default() };
    for spec in if args.operands.len() < 2 { &["."] } else { args.after(1) } {
        call.read_tree(spec, true, tracked.clone());
    }
    if let Some(file) = args.value("--output") {
        call.write_content(file, WriteMode::Replace, prints::archive(call));
    }
}
