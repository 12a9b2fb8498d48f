//! How a verdict came about.

use schemars::JsonSchema;
use seamgate_effects::Effect;
use seamgate_policy::{Judgement, Opinion};
use serde::{Deserialize, Serialize};

use crate::vocabulary::{Code, Decision, Event, Level, Role, Verdict, wording};

/// A verdict, with the effects and the rules behind it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Explanation {
    /// The verdict.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What the action does.
    #[schemars(with = "Vec<serde_json::Value>")]
    pub effects: Vec<Effect>,
    /// Every rule and check that spoke, the winner first.
    pub matches: Vec<Match>,
}

impl From<Verdict> for Explanation {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, effects: Vec::new(), matches: Vec::new() }
    }
}

/// What one rule or check said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    /// The rule, or the key of the policy that the check enforces.
    pub rule: String,
    /// What it would have the runtime do.
    pub decision: Decision,
    /// The check that spoke.
    pub code: Code,
    /// The layer that it stands in.
    #[schemars(with = "String")]
    pub layer: Level,
    /// How it counts.
    #[schemars(with = "String")]
    pub role: Role,
    /// The input that it fired on.
    pub input: Option<String>,
}

impl Match {
    pub(crate) fn all(
        judgement: &Judgement<'_>,
        event: &Event,
        keep: fn(&Opinion<'_>) -> bool,
    ) -> Vec<Self> {
        let opinions = judgement.opinions.iter().filter(|opinion| keep(opinion));
        let matches = opinions.map(|opinion| Self {
            rule: wording::rule_name(opinion, event),
            decision: opinion.decision,
            code: opinion.code,
            layer: opinion.level,
            role: opinion.role,
            input: opinion.input.as_deref().or(opinion.detail.as_deref()).map(wording::plain),
        });
        matches.collect()
    }
}
