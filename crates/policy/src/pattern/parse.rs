//! From a pattern's text to its compiled form.

use seamgate_effects::text::is_curly_quote;
use seamgate_effects::{Hazard, Opacity};

use super::command::{CommandPattern, split_unquoted};
use super::path::{PathPattern, escape};
use super::{Access, Pattern, Reach};
use crate::Tier;
use crate::load::problem::{closest, suggest};

/// The names that take something in parentheses other than `parameter:value`.
const FORMS: [&str; 15] = [
    "Bash", "Read", "Edit", "Write", "Delete", "Replace", "Chmod", "WebFetch", "Does", "Opaque",
    "Tier", "Skill", "Agent", "Grep", "Glob",
];
const BASH_PARAMETERS: [&str; 4] =
    ["description", "timeout", "run_in_background", "dangerouslyDisableSandbox"];

/// Why a pattern cannot match.
pub(crate) struct Flaw {
    pub message: String,
    /// The pattern that was plainly meant.
    pub meant: Option<String>,
}

fn flaw(message: impl Into<String>, meant: Option<String>) -> Flaw {
    Flaw { message: message.into(), meant }
}

impl Pattern {
    /// `slash` is the folder that a path's single leading `/` stands for, if not the project's root.
    pub(crate) fn parse(text: &str, reach: Reach, slash: Option<&str>) -> Result<Self, Flaw> {
        // Text copied from a web page has no-break spaces, and spaces that have no width.
        let text =
            text.replace(['\u{a0}', '\t'], " ").replace(['\u{200b}', '\u{2060}', '\u{feff}'], "");
        let text = text.trim();
        if text.starts_with(is_curly_quote) {
            let meant = text.trim_matches(is_curly_quote).to_owned();
            return Err(flaw("only straight quotes quote", Some(meant)));
        }
        let Some((name, rest)) = text.split_once('(') else { return bare(text) };
        let Some(inner) = rest.strip_suffix(')').map(str::trim) else {
            return Err(flaw("the closing `)` is missing", Some(format!("{text})"))));
        };
        if name.ends_with(' ') {
            return Err(flaw("a space stands before `(`", Some(format!("{}({rest}", name.trim()))));
        }
        if inner.is_empty() {
            return Err(flaw("the parentheses are empty", Some(name.to_owned())));
        }
        let access = match name {
            "Glob" | "LS" if matches!(reach, Reach::Strict | Reach::Exception) => Access::List,
            "Read" | "Grep" | "Glob" | "LS" => Access::Read,
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => Access::Edit,
            "Delete" => Access::Delete,
            "Replace" => Access::Replace,
            "Chmod" => Access::Chmod,
            _ => return other(name, inner),
        };
        if inner == "*" {
            return bare(if name == "Write" { "Edit" } else { name });
        }
        if inner.starts_with('!') {
            return Err(flaw("exempt a path with the rule's `except`, not with `!`", None));
        }
        let inner = inner.strip_prefix("file_path:").unwrap_or(inner);
        if let Some(folder) = inner.strip_suffix(":*") {
            return Err(flaw("`:*` means nothing in a path", Some(format!("{name}({folder}*)"))));
        }
        let is_quote = |character| matches!(character, '"' | '\'') || is_curly_quote(character);
        if let Some(path) = inner.strip_prefix(is_quote).and_then(|own| own.strip_suffix(is_quote))
        {
            return Err(flaw("a path takes no quotes", Some(format!("{name}({path})"))));
        }
        if is_windows_path(inner) {
            let meant = format!("{name}({})", inner.replace('\\', "/"));
            return Err(flaw("folders are separated by `/`", Some(meant)));
        }
        if let Some(rest) = inner.strip_prefix("$HOME/").or(inner.strip_prefix("${HOME}/")) {
            return Err(flaw("variables are not expanded", Some(format!("{name}(~/{rest})"))));
        }
        match PathPattern::parse(inner, reach, slash) {
            Ok(path) => Ok(Self::File(access, Some(path))),
            Err(message) => Err(flaw(message, Some(format!("{name}({})", escape(inner))))),
        }
    }
}

/// Whether a backslash stands where it cannot be an escape.
fn is_windows_path(path: &str) -> bool {
    let mut escaped = path.split("\\\\").flat_map(|part| part.split('\\').skip(1));
    !path.contains('/')
        && escaped.any(|own| own.starts_with(char::is_alphanumeric) || own.starts_with("**"))
}

/// The command as it was typed, if a word processor has since changed its dashes or quotes.
fn uncorrected(command: &str) -> Option<String> {
    let restore = |word: &str| {
        let word = match word.strip_prefix(['\u{2013}', '\u{2014}']) {
            Some(letter) if letter.len() == 1 => format!("-{letter}"),
            Some(name) if name.starts_with(char::is_alphabetic) => format!("--{name}"),
            _ => word.to_owned(),
        };
        word.replace(['\u{201c}', '\u{201d}'], "\"")
    };
    let words = split_unquoted(command, |character| character == ' ');
    let is_plain = |word: &&str| word.starts_with(['"', '\'']) || restore(word) == **word;
    (!words.iter().all(is_plain))
        .then(|| words.into_iter().map(restore).collect::<Vec<_>>().join(" "))
}

fn bare(name: &str) -> Result<Pattern, Flaw> {
    Ok(match name {
        "" => return Err(flaw("the pattern is empty", None)),
        "Read" => Pattern::File(Access::Read, None),
        "Edit" => Pattern::File(Access::Edit, None),
        "Delete" => Pattern::File(Access::Delete, None),
        "Replace" => Pattern::File(Access::Replace, None),
        "Chmod" => Pattern::File(Access::Chmod, None),
        "WebFetch" => Pattern::Domain("*".into()),
        "Task" => Pattern::Tool("Agent".into()),
        _ if name.contains([' ', ')']) => {
            return Err(flaw("this is not a tool's name", Some(format!("Bash({name})"))));
        }
        _ if name.starts_with(['.', '/', '~']) => {
            return Err(flaw("this is a path, not a tool", Some(format!("Read({name})"))));
        }
        _ => match name.strip_prefix("mcp__") {
            Some(server) if !server.contains("__") && !server.contains('*') => {
                Pattern::Tool(format!("{name}__*"))
            }
            _ => Pattern::Tool(name.into()),
        },
    })
}

fn other(name: &str, inner: &str) -> Result<Pattern, Flaw> {
    let argument = |tool: &str, name: &str, value: &str| {
        let value = value.strip_suffix(":*").map_or(value.to_owned(), |head| format!("{head}*"));
        Ok(Pattern::Argument { tool: tool.into(), name: name.into(), value })
    };
    let parameter = inner.split_once(':').filter(|(parameter, _)| {
        !parameter.is_empty() && parameter.chars().all(|c| c.is_alphanumeric() || c == '_')
    });
    let miscased = FORMS.iter().find(|form| form.eq_ignore_ascii_case(name) && **form != name);
    match (name, parameter) {
        _ if miscased.is_some() => {
            let meant = miscased.map(|form| format!("{form}({inner})"));
            Err(flaw("tool names are case-sensitive", meant))
        }
        ("Bash", _) if let Some(typed) = uncorrected(inner) => {
            Err(flaw("a shell reads only plain dashes and quotes", Some(format!("Bash({typed})"))))
        }
        ("Does", _) => named(inner, Hazard::ALL, Hazard::name).map(Pattern::Does),
        ("Opaque", _) => named(inner, Opacity::ALL, Opacity::name).map(Pattern::Opaque),
        ("Tier", _) => named(inner, &Tier::ALL, Tier::name).map(Pattern::Tier),
        _ if inner == "*" => bare(name),
        ("Bash", Some((key, value))) if BASH_PARAMETERS.contains(&key) => {
            argument(name, key, value)
        }
        ("Bash", Some(("line", text))) if !text.trim().is_empty() => Ok(line(text.trim())),
        ("Bash", Some(("command", text))) if text != "*" => Ok(command(text)),
        ("Bash", Some((program, rest))) if rest != "*" => {
            let meant = format!("Bash({program} {})", rest.trim_start());
            Err(flaw("a colon is special only in a final `:*`", Some(meant)))
        }
        ("Bash", _) => Ok(command(inner)),
        ("WebFetch", Some((key @ ("url" | "prompt"), value))) => argument(name, key, value),
        ("WebFetch", _) => domain(inner),
        ("Skill", _) => argument(name, "skill", inner),
        ("PowerShell", _) => argument(name, "command", inner),
        ("Agent" | "Task", None) => argument("Agent", "subagent_type", inner),
        (_, Some((key, value))) if closest(name, FORMS).is_none() || FORMS.contains(&name) => {
            argument(name, key, value)
        }
        _ => Err(match closest(name, FORMS) {
            Some(form) => flaw(format!("`{name}` is unknown"), Some(format!("{form}({inner})"))),
            None => flaw(format!("`{name}` takes `parameter:value`, or a `when` condition"), None),
        }),
    }
}

fn named<T: Copy>(text: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, Flaw> {
    all.iter().copied().find(|value| name(*value).eq_ignore_ascii_case(text)).ok_or_else(|| {
        let help = suggest(text, all.iter().copied().map(name));
        flaw(format!("`{text}` is unknown; {help}"), None)
    })
}

fn command(text: &str) -> Pattern {
    match line(text) {
        Pattern::Line(whole, parts) if parts.len() < 2 && !text.starts_with(['>', '<']) => {
            Pattern::Command(whole)
        }
        several => several,
    }
}

/// In an `allow` or an `except`, this names the very same line and no other.
fn line(text: &str) -> Pattern {
    let masked = text.replace(">&", ">\0").replace("&>", "\0>");
    let parts = split_unquoted(&masked, |character| matches!(character, '|' | '&' | ';'));
    let parts = parts.iter().map(|part| CommandPattern::parse(&part.replace('\0', "&")));
    Pattern::Line(CommandPattern::parse(text), parts.collect())
}

fn domain(inner: &str) -> Result<Pattern, Flaw> {
    let inner = inner.to_lowercase();
    let given = inner.strip_prefix("domain:").map(str::trim_start);
    let address = given.unwrap_or(&inner).trim();
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let host = address.split(['/', ':']).next().unwrap_or_default();
    if given == Some(host) && !host.is_empty() {
        return Ok(Pattern::Domain(seamgate_effects::url::canonical(host)));
    }
    let meant = (!host.is_empty()).then(|| format!("WebFetch(domain:{host})"));
    Err(flaw("WebFetch takes `domain:` and a host name alone", meant))
}
