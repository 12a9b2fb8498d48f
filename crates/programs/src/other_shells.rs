//! Shells whose language is not bash's.

use seamgate_effects::{EntryKind, Opacity, Step, Stream, UNKNOWN};

use crate::args::among;
use crate::call::Launch;
use crate::shells;
use crate::text::owned;

/// What running `code` in `shell` does: something unseen, and whatever can be made out by reading
/// it as bash, so that a plain `git push --force` still meets its rule.
pub fn unread(shell: &str, code: Stream) -> Vec<Step> {
    let why = format!("it is written for {shell}");
    vec![
        Step::Opaque { opacity: Opacity::Shell, why },
        Step::Shell { code, arguments: Vec::new(), covered: false },
    ]
}

/// fish, csh and the others that take their options as `sh` does.
pub fn other(call: &mut Launch) {
    let args = call.args;
    let mut texts: Vec<_> = args.values("--init-command --command").collect();
    texts.extend(args.first().filter(|_| args.has("-c")));
    if args.has("--no-execute") {
        return args.first().into_iter().for_each(|file| call.read(file, false));
    }
    for text in &texts {
        let at = args.words.iter().position(|word| word.ends_with(text)).unwrap_or_default();
        run(call, call.word_stream(text, at));
    }
    match args.first().filter(|_| !args.has("-s")) {
        _ if args.has("-c --command") => {}
        Some(file) if is_on_disk(call, file) => {
            call.steps.push(Step::Script { path: file.into(), arguments: owned(args.after(1)) });
        }
        Some(file) => run(call, call.content(file)),
        None => run_stdin(call),
    }
}

/// Its options have any case, and may be cut short.
pub fn powershell(call: &mut Launch) {
    let words = call.args.words;
    let mut first_operand = None;
    for (at, word) in words.iter().enumerate().skip(1) {
        let option = word.strip_prefix(['-', '/']).map(|own| own.trim_start_matches('-'));
        let option = option.unwrap_or_default().to_lowercase();
        let is = |name: &str| !option.is_empty() && name.starts_with(&option);
        let next = words.get(at + 1).map_or("-", String::as_str);
        if words.len() == 2 && (is("version") || is("help") || option == "?") {
            return;
        } else if is("commandwithargs") || option == "cwa" {
            return if next == "-" { run_stdin(call) } else { run(call, call.joined(at + 1)) };
        } else if is("encodedcommand") || option == "ec" {
            return run(call, call.word_stream(&UNKNOWN.to_string(), at));
        } else if is("file") {
            return script(call, next);
        } else if !word.starts_with('-') {
            // Windows PowerShell takes its operands for a command, and `pwsh` for a file.
            if call.args.program == "pwsh" && word.to_lowercase().ends_with(".ps1") {
                return script(call, word);
            }
            first_operand.get_or_insert(at);
        }
    }
    match first_operand {
        Some(at) => run(call, call.joined(at)),
        None => run_stdin(call),
    }
}

/// Windows's `cmd`. Many a project builds a program of that name, which takes no `/c`.
pub fn cmd(call: &mut Launch) {
    let words = call.args.words;
    let text = words.iter().enumerate().skip(1).find_map(|(at, word)| {
        let (switch, rest) = word.strip_prefix('/')?.trim_start_matches('/').split_at_checked(1)?;
        let is_switch = rest.is_empty() || rest.starts_with([' ', '"']) || is_exe(call);
        (among(switch, "c C k K r R") && is_switch).then_some((at, rest))
    });
    if let Some((at, rest)) = text {
        let code = call.joined(at + 1);
        run(call, Stream { text: format!("{rest} {}", code.text), ..code });
    } else if is_exe(call) || words == ["cmd"] && call.context.stdin().is_some() {
        run_stdin(call);
    }
}

fn is_exe(call: &Launch) -> bool {
    call.args.words.first().is_some_and(|word| word.ends_with(".exe"))
}

/// A script that was there before the command is a program like any other.
fn is_on_disk(call: &Launch, file: &str) -> bool {
    matches!(call.kind(file), Some(EntryKind::File | EntryKind::Link))
        && !call.is_fresh(file)
        && !["/dev/", "/proc/"].iter().any(|folder| file.starts_with(folder))
}

fn script(call: &mut Launch, file: &str) {
    if is_on_disk(call, file) { call.read(file, false) } else { run(call, call.content(file)) }
}

fn run_stdin(call: &mut Launch) {
    match call.context.stdin() {
        Some(code) => run(call, code),
        None => shells::read_stdin(call, Vec::new()),
    }
}

fn run(call: &mut Launch, code: Stream) {
    call.steps.extend(unread(call.args.program, code));
}
