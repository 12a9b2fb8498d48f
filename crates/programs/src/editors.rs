//! Editors that take their commands from arguments or standard input.

use seamgate_effects::{Stream, WriteMode};

use crate::call::Launch;
use crate::regex::Syntax;
use crate::sed;

/// ed, ex and vim.
pub fn edit(call: &mut Launch) {
    let args = call.args;
    let (plus, mut files): (Vec<&str>, Vec<&str>) =
        args.operands.iter().partition(|w| w.starts_with('+'));
    let input = call.context.stdin().unwrap_or_default().text;
    let given = args.values("-c --cmd").chain(plus.iter().map(|word| word.trim_start_matches('+')));
    let lines = given.chain(input.lines()).map(|line| line.trim_start_matches([':', ' ']));
    let (mut writes, mut empties, mut prints, mut inserting) = (false, false, false, false);
    let mut renamed = None;
    // The edits as a sed script, which is not the whole story if one of them adds text.
    let (mut edits, mut adds) = (String::new(), false);
    for line in lines {
        if inserting {
            inserting = line != ".";
        } else if let Some(command) = line.trim_start_matches("silent ").strip_prefix('!') {
            call.shell(Stream::literal(command), false);
        } else {
            for command in line.split('|').map(str::trim) {
                let verb =
                    command.trim_start_matches(|c: char| c.is_ascii_digit() || "%,$.".contains(c));
                let everything = matches!(command.strip_suffix(verb), Some("%" | "," | "1,$"));
                if verb == "d" || verb.starts_with("s/") || verb.starts_with("g/") {
                    let range = if everything {
                        ""
                    } else {
                        command.strip_suffix(verb).unwrap_or_default()
                    };
                    let is_placed = everything || !range.is_empty() || verb.starts_with('g');
                    let range = if is_placed {
                        range
                    } else if args.program == "vi" {
                        "1"
                    } else {
                        "$"
                    };
                    edits += &format!("{range}{}\n", verb.strip_prefix('g').unwrap_or(verb));
                }
                adds |= matches!(verb, "a" | "i" | "c");
                match verb.split_once(' ').unwrap_or((verb, "")) {
                    ("w" | "w!" | "wq" | "wq!" | "x" | "x!", "") => writes = true,
                    ("w" | "w!" | "wq" | "wq!" | "saveas", file) => {
                        prints = true;
                        call.write(file, WriteMode::Replace);
                    }
                    ("e" | "e!" | "E" | "edit", file) => files.push(file),
                    ("f" | "file", file) if !file.is_empty() => renamed = Some(file),
                    ("r" | "read", file) => call.read(file, true),
                    ("d" | "delete", _) => empties |= everything,
                    ("norm" | "normal" | "normal!", keys) => empties |= keys == "ggdG",
                    ("a" | "i" | "c", "") => {
                        (inserting, empties) = (true, empties || (everything && verb == "c"))
                    }
                    (verb, _) => prints |= verb.ends_with(['p', 'n', 'l']) || verb == "print",
                }
            }
        }
    }
    for file in files {
        if let Some(other) = renamed.filter(|_| writes) {
            call.read(file, true);
            call.write(other, WriteMode::Replace);
        } else if writes {
            let empties = empties || (!adds && sed::erases(call, file, &edits, Syntax::Basic));
            call.rewrite(file, prints, empties);
        } else {
            call.read(file, true);
        }
    }
}

/// jq and yq, whose first operand is a program.
pub fn query(call: &mut Launch) {
    let args = call.args;
    let verb = usize::from(matches!(args.first(), Some("e" | "eval" | "ea" | "eval-all")));
    let is_file = args.program == "yq"
        && args.first().is_some_and(|word| word != "." && call.kind(word).is_some());
    let skip = verb + usize::from(!args.has("--from-file") && !is_file);
    let program = args.after(verb).first().copied().unwrap_or_default();
    match ["env", "$ENV"].iter().find_map(|table| program.strip_prefix(table)) {
        Some("") => call.print_environment(None),
        Some(rest) if let Some(name) = rest.strip_prefix('.') => call.print_environment(Some(name)),
        _ => {}
    }
    for flag in args.given("--rawfile --slurpfile") {
        call.read(args.words.get(flag.at + 1).map_or("", String::as_str), true);
    }
    for file in args.after(skip).iter().filter(|_| !args.has("--args")) {
        call.read(file, !args.has("--inplace"));
        if args.has("--inplace") {
            call.write(file, WriteMode::Edit);
        }
    }
}
