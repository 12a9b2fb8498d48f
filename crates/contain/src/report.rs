//! What is still true if the hook is removed.

use seamgate::Level;
use serde::Serialize;

/// What a sandbox in the working folder would hold.
#[derive(Debug)]
pub struct Report {
    /// Why it could not start on this machine.
    pub obstacle: Option<String>,
    /// Where this machine's boundary is weaker than it could be.
    pub weaknesses: Vec<String>,
    /// Each `deny` and `ask` rule.
    pub rules: Vec<RuleReport>,
    /// The files and folders of credentials that an agent can reach outside it.
    pub credential_files: Vec<String>,
    /// The variables that an agent inherits outside it, and that look secret.
    pub credential_variables: Vec<String>,
}

/// How much of one rule holds without the hook.
#[derive(Debug, Serialize)]
pub struct RuleReport {
    /// The rule's id.
    pub rule: String,
    /// Whose it is.
    pub level: Level,
    /// How much of it holds.
    pub holds: Holds,
    /// What holds, and why the rest does not.
    pub why: String,
}

/// How much of a rule the sandbox enforces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holds {
    /// The paths and hosts that it names.
    Contained,
    /// Some of what it names.
    Partly,
    /// Nothing: it needs the hook.
    Filtered,
}
