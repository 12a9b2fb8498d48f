//! What a report says.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use seamgate::{Level, Timestamp};
use serde::{Deserialize, Serialize};

use crate::tally::merge_fields;

/// Verdicts and rules over time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    /// From when on records were counted: a whole hour.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// How long each period is.
    pub step: Step,
    /// Over all periods.
    pub verdicts: Verdicts,
    /// The rules that stopped most, most first.
    pub rules: Vec<String>,
    /// Oldest first, with no gaps.
    pub periods: Vec<PeriodCounts>,
    /// Each says which figures are only bounds, or which list may lack a name. All else is exact.
    #[serde(default)]
    pub bounds: Vec<String>,
}

/// The length of a period. Days are those of UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// For a span of up to three days.
    #[default]
    Hour,
    /// For a longer one.
    Day,
}

/// What happened in one hour or day.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeriodCounts {
    /// When it begins.
    #[schemars(with = "String")]
    pub start: Timestamp,
    /// Its proposed actions.
    pub verdicts: Verdicts,
    /// Events that the gate could not evaluate.
    pub faults: u64,
    /// What its events say that they cost.
    pub cost: f64,
    /// How many distinct tools were proposed.
    pub tools: u64,
    /// How many of them for the first time.
    pub new_tools: u64,
    /// How many of them have no contract.
    pub undeclared_tools: u64,
    /// What each of the leading rules stopped.
    pub rules: BTreeMap<String, u64>,
}

/// Proposed actions, by decision.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verdicts {
    /// Allowed.
    pub allow: u64,
    /// Left to a host's own permissions.
    pub defer: u64,
    /// Put to a person.
    pub ask: u64,
    /// Refused.
    pub deny: u64,
}
merge_fields!(Verdicts: allow, defer, ask, deny);

/// Which rules earn their interruptions, and what else the log shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// From when on records were counted; from the first, if `None`.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// How many there are.
    pub records: u64,
    /// Their proposed actions.
    pub verdicts: Verdicts,
    /// How long each period is.
    pub step: Step,
    /// Oldest first, with no gaps.
    pub periods: Vec<PeriodCounts>,
    /// What each rule did, most stops first.
    pub rules: Vec<RuleReport>,
    /// What shadow rules would have done.
    pub shadow: Vec<ShadowReport>,
    /// The rules and limits of today's policy that no record names. The packs are left out.
    pub never_fired: Vec<String>,
    /// Why today's policy could not be read for that.
    pub policy_error: Option<String>,
    /// Asks that do not earn their interruption.
    pub nearly_always_approved: Vec<Advice>,
    /// What became of tickets.
    pub approvals: Approvals,
    /// The runs that were refused most.
    pub leaning: Vec<Leaning>,
    /// What the gate could not evaluate, by kind.
    pub faults: Vec<FaultReport>,
    /// What events say that they cost.
    pub cost: Costs,
    /// The time from a proposed action to its record, in microseconds.
    pub latency_us: Option<Spread>,
    /// Each tool that was proposed, most calls first.
    pub tools: Vec<ToolReport>,
    /// How many reviews are open, whatever their age.
    pub reviews: u64,
    /// There are `bounds`.
    pub truncated: bool,
    /// Each says which figures are only bounds, or which list may lack a name. All else is exact,
    /// but for percentiles.
    #[serde(default)]
    pub bounds: Vec<String>,
}

/// What one rule did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RuleReport {
    /// Its id, or the key of the policy that a check enforces.
    pub rule: String,
    /// How often.
    #[serde(flatten)]
    pub counts: RuleCounts,
    /// When a record last named it.
    #[schemars(with = "String")]
    pub last: Timestamp,
}

/// How often a rule did what.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RuleCounts {
    /// It refused.
    pub denied: u64,
    /// It asked, anew or again.
    pub asked: u64,
    /// A person said yes to its ticket, and nobody took that back.
    pub approved: u64,
    /// A person said no.
    pub rejected: u64,
    /// It allowed.
    pub allowed: u64,
    /// It sent a record to review.
    pub flagged: u64,
    /// It matched, and the verdict names another.
    pub outranked: u64,
}
merge_fields!(RuleCounts: denied, asked, approved, rejected, allowed, flagged, outranked);

impl RuleCounts {
    /// Its refusals and asks.
    pub fn stops(&self) -> u64 {
        self.denied + self.asked
    }
}

/// What one shadow rule would have done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ShadowReport {
    /// Its id.
    pub rule: String,
    /// How often.
    #[serde(flatten)]
    pub counts: ShadowCounts,
}

/// How often a rule that only watches would have done what.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShadowCounts {
    /// It would have refused.
    pub would_deny: u64,
    /// It would have asked.
    pub would_ask: u64,
    /// It could not be evaluated.
    pub faults: u64,
}
merge_fields!(ShadowCounts: would_deny, would_ask, faults);

/// Asks of one rule about one tool that people nearly always approve.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// The rule that asked.
    pub rule: String,
    /// The tool.
    pub tool: String,
    /// How many tickets were opened or answered.
    pub asked: u64,
    /// How many were approved, by a command or at a host's prompt.
    pub approved: u64,
    /// How many were rejected. A host does not report a no.
    pub rejected: u64,
    /// At least this many of the approved would have been spared by the changes.
    pub ends: u64,
    /// All of these together end them. They were tried by replay, under today's policy.
    pub changes: Vec<PolicyChange>,
    /// Why some asks are not ended, and what to know about the changes.
    pub note: Option<String>,
}

/// Text to put into a policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyChange {
    /// Whose file it goes in.
    pub layer: Level,
    /// The rule that it goes in; the file's top level, if `None`.
    pub rule: Option<String>,
    /// The same, in words.
    pub place: String,
    /// Its lists join those that are there, and a `when` replaces the one that is.
    pub yaml: String,
}

/// What became of tickets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approvals {
    /// How many were opened.
    pub opened: u64,
    /// How many were approved, less the approvals that were taken back.
    pub approved: u64,
    /// How many of those at a host's prompt.
    pub at_prompt: u64,
    /// How many were rejected.
    pub rejected: u64,
    /// How many approvals were taken back.
    #[serde(default)]
    pub withdrawn: u64,
    /// The time to a person's first answer, in milliseconds. Hosts do not report that of a prompt.
    pub wait_ms: Option<Spread>,
}

/// How some numbers are spread. A percentile may be up to 3% low.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spread {
    /// How many there are.
    pub count: u64,
    /// The 50th percentile.
    pub median: u64,
    /// The 90th.
    pub p90: u64,
    /// The 99th.
    pub p99: u64,
    /// The highest.
    pub max: u64,
}

/// A run that keeps trying what is refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Leaning {
    /// Its id.
    pub run: String,
    /// Who acts in it.
    pub actor: Option<String>,
    /// How many of its actions were refused.
    pub denied: u64,
    /// The rules that refused most.
    pub rules: Vec<String>,
    /// When it was last refused.
    #[schemars(with = "String")]
    pub last: Timestamp,
}

/// The faults of one kind.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FaultReport {
    /// The kind.
    pub kind: String,
    /// How many there were.
    pub count: u64,
    /// The latest one's message.
    pub message: String,
    /// Its time.
    #[schemars(with = "String")]
    pub last: Timestamp,
}

/// What events say that they cost.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Costs {
    /// All of it.
    pub total: f64,
    /// The dearest actors.
    pub actors: Vec<Cost>,
    /// The dearest tools.
    pub tools: Vec<Cost>,
    /// The dearest runs.
    pub runs: Vec<Cost>,
}

/// What one actor, tool or run cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    /// Its name.
    pub name: String,
    /// The sum.
    pub cost: f64,
}

/// A tool that was proposed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolReport {
    /// Its name.
    pub tool: String,
    /// How often.
    pub calls: u64,
    /// When the log first names it.
    #[schemars(with = "String")]
    pub first_seen: Timestamp,
    /// That lies within the report's span, and within the last seven days.
    pub new: bool,
    /// At its last call it had neither a contract in the policy nor a tier of its own.
    pub undeclared: bool,
}
