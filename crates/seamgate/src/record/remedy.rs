//! What it would take for a policy to stop asking about one action, and about no other.

use std::collections::{BTreeMap, BTreeSet};

use seamgate_effects::{Effect, Kind, Place, is_known, path};
use seamgate_policy::{Opinion, is_shell_tool};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::judge::{Judged, Moment};
use crate::{Code, Decision, Level, Seam, Ticket, Timestamp, mask, visible};

/// A longer command, path or value is not written into a suggestion.
const MAX_TEXT_BYTES: usize = 300;
const MAX_ARGUMENTS: usize = 16;
/// As a pattern, one of these names means more than one tool.
const FORMS: [&str; 8] = ["Read", "Edit", "Delete", "Replace", "Chmod", "WebFetch", "Task", "Bash"];

/// An ask, in the record that opens its ticket and in the one that answers it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub rule: String,
    pub opened: Timestamp,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub remedy: Value,
}

impl Asked {
    pub(crate) fn of(ticket: &Ticket) -> Self {
        Self { rule: ticket.rule.clone(), opened: ticket.opened_at, remedy: ticket.remedy.clone() }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Remedy {
    /// The rules that must pass over the action.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Asker>,
    /// The layers that must allow it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub layers: BTreeSet<Level>,
    /// The action as an `except`, and as an `allow`. Without them, a condition must name it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patterns: Option<(String, String)>,
    /// The arguments for that condition: null, where a value cannot be written into one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, Value>,
    /// It was asked about because work would be lost.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub loses: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Asker {
    pub id: String,
    pub layer: Level,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
}

impl Remedy {
    /// `None` where no change is both narrow and sure to work. `leading` is the check that asked.
    pub(crate) fn of(moment: &Moment<'_>, judged: &Judged<'_>, leading: Code) -> Option<Self> {
        let is_curable = |code| matches!(code, Code::Rule | Code::Tier | Code::Default);
        let saying = |decision| {
            let opinions = judged.judgement.opinions.iter();
            opinions.filter(move |own| own.counts() && own.decision == decision)
        };
        let is_fixed = |own: &Opinion<'_>| {
            own.level == Level::Pack && own.rule.is_some_and(|rule| moment.policy.locks(&rule.id))
        };
        if moment.event.event != Seam::BeforeAction
            || moment.event.is_connection()
            || !is_curable(leading)
            || saying(Decision::Ask).any(|own| !is_curable(own.code) || is_fixed(own))
            || judged.effects.iter().any(|own| matches!(own.kind, Kind::Opaque { .. }))
        {
            return None;
        }
        let mut remedy = Self {
            patterns: patterns(moment, &judged.effects),
            loses: saying(Decision::Ask).any(|own| !own.loss.items.is_empty()),
            ..Self::default()
        };
        for opinion in saying(Decision::Ask) {
            remedy.layers.extend(Some(opinion.level).filter(|own| *own != Level::Pack));
            remedy.rules.extend(opinion.rule.map(|rule| Asker {
                id: rule.id.clone(),
                layer: opinion.level,
                when: rule.condition().filter(|_| remedy.patterns.is_none()).map(str::to_owned),
            }));
        }
        // Without an allow, the question would only pass to the host or the default.
        if remedy.layers.is_empty() {
            remedy.layers.insert(Level::Project);
        }
        for allowing in saying(Decision::Allow).filter(|own| own.code == Code::Rule) {
            remedy.layers.remove(&allowing.level);
        }
        if remedy.patterns.is_none() {
            // A pack's rule takes no condition.
            let takes_condition = remedy.rules.iter().all(|rule| rule.layer != Level::Pack);
            remedy.values = values(moment).filter(|_| takes_condition)?;
        }
        Some(remedy)
    }
}

fn is_quotable(text: &str) -> bool {
    text.len() <= MAX_TEXT_BYTES && visible(text) == text && mask::text(text) == text
}

fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|own| own.is_ascii_alphanumeric() || marks.contains(own))
}

fn patterns(moment: &Moment<'_>, effects: &[Effect]) -> Option<(String, String)> {
    let (tool, args) = (moment.event.tool(), &moment.event.args);
    let pattern = match (tool, effects) {
        _ if is_shell_tool(tool) => return command(args["command"].as_str()?.trim(), effects),
        ("Read", [Effect { kind: Kind::Read(read), .. }]) if read.target.real.is_none() => {
            format!("Read({})", anchored(&read.target.path, moment.place)?)
        }
        ("Edit" | "Write" | "MultiEdit", [Effect { kind: Kind::Write { target, .. }, .. }])
            if target.real.is_none() =>
        {
            format!("Edit({})", anchored(&target.path, moment.place)?)
        }
        ("WebFetch", [Effect { kind: Kind::Fetch { .. }, .. }]) => {
            let (scheme, rest) = args["url"].as_str()?.split_once("://")?;
            let (host, any) = rest.split_once('/').map_or((rest, ""), |(host, _)| (host, "/*"));
            let is_plain = is_made_of(scheme, "") && is_made_of(host, ".-:");
            is_plain.then(|| format!("WebFetch(url:{scheme}://{host}{any})"))?
        }
        _ => return None,
    };
    is_quotable(&pattern).then(|| (pattern.clone(), pattern))
}

/// An ordinary `except` would pass over the command with any flag added, `--force` included.
fn command(line: &str, effects: &[Effect]) -> Option<(String, String)> {
    let exact = format!("Bash(line:{line})");
    let mut runs = effects.iter().filter_map(|effect| match &effect.kind {
        Kind::Run(run) => Some(run),
        _ => None,
    });
    let is_simple = is_made_of(line, " -_./=@,+")
        && runs.next().is_some_and(|run| run.needs_rule && run.spellings.iter().any(|s| s == line))
        && runs.next().is_none();
    let allow = if is_simple { format!("Bash({line})") } else { exact.clone() };
    let is_sayable = !line.is_empty() && !line.ends_with(":*") && !line.contains('\u{a0}');
    (is_sayable && is_quotable(line)).then_some((exact, allow))
}

fn anchored(file: &str, place: &Place) -> Option<String> {
    let is_literal = is_known(file) && !file.contains(['*', '?', '[', ']', '{', '}', '\\', '!']);
    let rest = path::within(&place.root, file).unwrap_or(file);
    (is_literal && rest.trim() == rest && !rest.is_empty()).then(|| format!("/{rest}"))
}

fn values(moment: &Moment<'_>) -> Option<BTreeMap<String, Value>> {
    let (tool, args) = (moment.event.tool(), moment.event.arguments());
    let is_one_tool = is_made_of(tool, "_-")
        && !FORMS.contains(&tool)
        && !is_shell_tool(tool)
        && !["Write", "MultiEdit", "NotebookEdit"].contains(&tool)
        && tool.strip_prefix("mcp__").is_none_or(|rest| rest.contains("__"));
    let fields = args.as_object().filter(|own| is_one_tool && own.len() <= MAX_ARGUMENTS)?;
    let logged = mask::loggable_arguments(args);
    let values = fields.iter().map(|(name, value)| {
        let is_plain = match value {
            Value::Array(items) => items.iter().all(Value::is_string),
            other => !other.is_object(),
        };
        let is_shown = is_plain && logged[name] == *value && is_quotable(&value.to_string());
        (is_made_of(name, "_-") && is_quotable(name))
            .then(|| (name.clone(), if is_shown { value.clone() } else { Value::Null }))
    });
    values.collect()
}
