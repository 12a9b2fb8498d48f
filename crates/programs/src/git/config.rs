//! git's configuration: aliases, and the settings that name a program to run.

use seamgate_effects::{GitQuestion, Opacity, Step, Stream, UNKNOWN, WriteMode, is_known};

use super::{ask_one, from_top};
use crate::call::Launch;
use crate::text::{beneath, split_words, wildcard};

/// Keys whose value is a command.
const COMMAND_KEYS: &str = "core.pager core.editor core.sshcommand core.fsmonitor core.askpass \
    core.gitproxy sequence.editor diff.external pager.* credential*.helper *.textconv *.cmd \
    diff.*.command merge.*.driver filter.*.clean filter.*.smudge filter.*.process gpg*.program \
    remote.*.uploadpack remote.*.receivepack interactive.difffilter";

/// Other keys that change what later commands run or destroy.
const RISKY_KEYS: &str = "core.hookspath core.worktree include.path includeif.* init.templatedir \
    url.*insteadof protocol*.allow clean.requireforce remote.*.mirror remote.*.push \
    gc.pruneexpire gc.reflogexpire*";

/// Commands that are no risk as a pager, an editor or a credential helper.
const USUAL_COMMANDS: &str = "true false : cat less more vi vim nvim nano emacs code delta \
    store cache osxkeychain manager";

const COMMAND_VARIABLES: &str = "GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_PAGER GIT_EDITOR \
    GIT_SEQUENCE_EDITOR";

fn key_among(key: &str, patterns: &str) -> bool {
    let key = key.to_lowercase();
    patterns.split(' ').any(|pattern| wildcard(pattern, &key))
}

/// The settings that the command line and the environment give.
fn overrides(call: &Launch) -> Vec<(String, String)> {
    let args = call.args;
    let variable = |name: &str| call.context.variable(name);
    let count = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    let numbered = (0..count).map_while(|n: usize| {
        variable(&format!("GIT_CONFIG_KEY_{n}")).zip(variable(&format!("GIT_CONFIG_VALUE_{n}")))
    });
    let flags = args.given("-c --config-env").filter(|flag| flag.at < args.subcommand_at);
    let given = flags.filter_map(|flag| {
        let setting = flag.value?;
        let (key, value) = setting.split_once('=').unwrap_or((setting, "true"));
        let value = if flag.name == "-c" { Some(value.to_owned()) } else { variable(value) };
        Some((key.to_owned(), value.unwrap_or(UNKNOWN.into())))
    });
    numbered.chain(given).collect()
}

/// The value in force.
pub fn value(call: &Launch, key: &str) -> Option<String> {
    let given = overrides(call).into_iter().rfind(|(name, _)| name.eq_ignore_ascii_case(key));
    given.map(|(_, value)| value).or_else(|| ask_one(call, GitQuestion::Config(key.to_owned())))
}

pub fn run_named_programs(call: &mut Launch) {
    let settings = overrides(call).into_iter().filter(|(key, _)| key_among(key, COMMAND_KEYS));
    let variables = COMMAND_VARIABLES.split(' ').filter_map(|name| call.context.variable(name));
    for command in settings.map(|(_, value)| value).chain(variables).collect::<Vec<_>>() {
        if !is_usual(&command) {
            call.shell(Stream::literal(command.trim_start_matches('!')), true);
        }
    }
}

fn is_usual(command: &str) -> bool {
    let mut words = command.split_whitespace();
    let is_flag = |word: &str| word.starts_with('-') && !word.contains([';', '$', '`', '|', '&']);
    words.next().is_none_or(|word| crate::args::among(word, USUAL_COMMANDS)) && words.all(is_flag)
}

pub fn expand_alias(call: &mut Launch, name: &str) {
    let args = call.args;
    if !is_known(name) {
        return call.opaque(Opacity::Code, "is given its subcommand only at run time");
    }
    let Some(alias) = value(call, &format!("alias.{name}")) else { return };
    let (before, from) = args.words.split_at(args.subcommand_at.min(args.words.len()));
    let after = from.get(1..).unwrap_or_default();
    if let Some(code) = alias.strip_prefix('!') {
        call.enter(&from_top(call, ""));
        return call.shell_with(code, from.to_vec());
    }
    let expanded = call.nested(&[before, &split_words(&alias), after].concat());
    call.invocation = expanded.invocation;
    call.steps = expanded.steps;
}

/// `git config` counts as a write only when the setting could do harm later.
pub fn write(call: &mut Launch) {
    let args = call.args;
    let skip = usize::from(args.first() == Some("set"));
    let reads = args.has("--get --get-all --get-regexp --list --unset --unset-all");
    let risky = match args.after(skip) {
        ["get" | "list" | "unset", ..] => false,
        [key, value, ..] => !reads && is_risky(call, key, value),
        _ => false,
    };
    let file = match args.value("--file") {
        Some(file) => {
            call.read(file, !risky && args.operands.len() < 2);
            if args.operands.len() > 1 && !reads {
                call.write(file, WriteMode::Edit);
            }
            return;
        }
        None if !risky => return,
        None if args.has("--global") => beneath(&call.context.place().home, ".gitconfig"),
        None if args.has("--system") => "/etc/gitconfig".to_owned(),
        None => from_top(call, ".git/config"),
    };
    call.write(&file, WriteMode::Edit);
}

fn is_risky(call: &Launch, key: &str, value: &str) -> bool {
    if key_among(key, "alias.*") {
        let words = [vec!["git".to_owned()], split_words(value)].concat();
        let harmless = "status log diff show commit branch checkout switch add fetch pull";
        let expanded = call.nested(&words);
        let subcommand = expanded.invocation.subcommand.join(" ");
        return !crate::args::among(&subcommand, harmless)
            || expanded
                .steps
                .iter()
                .any(|step| !matches!(step, Step::Git { .. } | Step::Read { .. }))
            || expanded.invocation.flags.iter().any(|flag| flag.name == "--force");
    }
    !is_known(key)
        || key_among(key, RISKY_KEYS)
        || (key_among(key, COMMAND_KEYS) && !is_usual(value))
}
