//! What one machine can ask another about its files.

use std::collections::BTreeMap;

use seamgate_effects::{GitQuestion, Stake, Stat, Sweep, Walk};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A call of `Facts`, or a look at the script or the whole loss that an approval is bound to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    Variable(String),
    Stat(String),
    RealPath(String),
    List(String),
    Walk(Walk),
    Text(String),
    Swept(String, Sweep, Vec<String>, Vec<String>),
    Git(String, GitQuestion),
    Loss(Stake),
    Script(String),
    WholeLoss(Vec<Stake>),
}

impl Question {
    /// Its answer depends on the run's root and its own work.
    pub(crate) fn is_about_loss(&self) -> bool {
        matches!(self, Self::Loss(_) | Self::WholeLoss(_))
    }
}

/// What each call returned, as JSON.
pub(crate) type Answers = BTreeMap<Question, Value>;

/// How a file that the run wrote was before, and how the run left it.
pub(crate) type Touch = (Option<Stat>, Option<Stat>);
