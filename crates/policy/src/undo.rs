//! What takes a reversible tool's call back.

use serde::{Deserialize, Serialize};

use crate::{Period, Policy, Target, Tier, Tool};

/// A contract's `undo`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Compensation {
    pub(crate) tool: String,
    /// What is run or called.
    pub target: Target,
    /// How long it may take.
    pub timeout: Period,
}

impl Policy {
    /// The highest trusted layer's compensation for `tool`, unless a layer says that its calls are
    /// for good.
    pub fn compensation(&self, tool: &str) -> Option<&Compensation> {
        let mut named = self.trusted().flat_map(|layer| &layer.compensations);
        let is_reversible =
            || self.tier(Tool { name: tool, declared: None }) == Ok(Some(Tier::Reversible));
        named.find(|own| own.tool == tool).filter(|_| is_reversible())
    }
}
