//! Settings that turn a host's hooks off, or its own permissions.

use std::fmt;
use std::path::PathBuf;

use serde_json::Value;

use crate::Agent;
use crate::config::Config;

/// Variables that make a host start without hooks.
pub const VARIABLES: [(Agent, &str); 4] = [
    (Agent::Claude, "CLAUDE_CODE_SIMPLE"),
    (Agent::Claude, "CLAUDE_CODE_SAFE_MODE"),
    (Agent::Gemini, "GEMINI_RESTRICTED_MODE"),
    (Agent::OpenCode, "OPENCODE_PURE"),
];

type Test = fn(&Value) -> bool;
type Switch = (Agent, &'static str, Test);

/// Settings that end the hooks, each with the values that do.
const OFF: [Switch; 11] = [
    (Agent::Claude, "disableAllHooks", is_true),
    (Agent::Claude, "allowManagedHooksOnly", is_true),
    (Agent::Claude, "env.CLAUDE_CODE_SIMPLE", is_set),
    (Agent::Claude, "env.CLAUDE_CODE_SAFE_MODE", is_set),
    (Agent::Codex, "features.hooks", is_false),
    (Agent::Codex, "features.codex_hooks", is_false),
    (Agent::Codex, "allow_managed_hooks_only", is_true),
    (Agent::Gemini, "hooksConfig.enabled", is_false),
    (Agent::Gemini, "hooksConfig.disabled", names_gate),
    (Agent::Copilot, "disableAllHooks", is_true),
    (Agent::Copilot, "disabledHooks", names_gate),
];

/// Settings under which the host runs, unasked, what the gate defers to it.
const BYPASS: [Switch; 5] = [
    (Agent::Claude, "permissions.defaultMode", |mode| mode == "bypassPermissions"),
    (Agent::Codex, "approval_policy", |policy| policy == "never"),
    (Agent::Codex, "sandbox_mode", |mode| mode == "danger-full-access"),
    (Agent::Gemini, "general.defaultApprovalMode", |mode| mode == "yolo" || mode == "auto_edit"),
    (Agent::OpenCode, "permission", |all| all == "allow" || all["*"] == "allow"),
];

/// Claude Code ignores a whole file if one setting has the wrong type. These are the common ones.
const CLAUDE_TYPES: [(&str, Test); 14] = [
    ("permissions", Value::is_object),
    ("permissions.allow", Value::is_array),
    ("permissions.ask", Value::is_array),
    ("permissions.deny", Value::is_array),
    ("permissions.additionalDirectories", Value::is_array),
    ("permissions.defaultMode", Value::is_string),
    ("env", Value::is_object),
    ("model", Value::is_string),
    ("statusLine", Value::is_object),
    ("enabledPlugins", Value::is_object),
    ("sandbox", Value::is_object),
    ("cleanupPeriodDays", Value::is_number),
    ("includeCoAuthoredBy", Value::is_boolean),
    ("disableAllHooks", Value::is_boolean),
];

/// A setting, and the file that has it.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub file: PathBuf,
    pub key: &'static str,
    pub value: Value,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} sets {} to {}", self.file.display(), self.key, self.value)
    }
}

/// The settings in force that end the host's hooks.
pub fn off(agent: Agent, configs: &[Config]) -> Vec<Setting> {
    thrown(&OFF, agent, configs)
}

/// The settings in force that bypass the host's own permissions.
pub fn bypassing(agent: Agent, configs: &[Config]) -> Vec<Setting> {
    thrown(&BYPASS, agent, configs)
}

/// The setting for which the host ignores this whole file.
pub fn voiding(agent: Agent, config: &Config) -> Option<Setting> {
    let wrong = |&(key, fits): &(_, Test)| get(config, key).filter(|set| !fits(&set.value));
    CLAUDE_TYPES.iter().filter(|_| agent == Agent::Claude).find_map(wrong)
}

/// The value in force for a dotted key.
pub fn effective(configs: &[Config], key: &'static str) -> Option<Setting> {
    configs.iter().rev().find_map(|config| get(config, key))
}

/// Whether a variable's value means yes.
pub fn means_yes(value: &str) -> bool {
    ["1", "true", "yes", "on"].iter().any(|yes| value.trim().eq_ignore_ascii_case(yes))
}

fn thrown(switches: &[Switch], agent: Agent, configs: &[Config]) -> Vec<Setting> {
    let find = |&(_, key, is_thrown): &Switch| {
        let mut given = configs.iter().rev().filter_map(|config| get(config, key)).peekable();
        // Lists add up across files; any other value overrides.
        let depth = if given.peek()?.value.is_array() { usize::MAX } else { 1 };
        given.take(depth).find(|setting| is_thrown(&setting.value))
    };
    switches.iter().filter(|(host, ..)| *host == agent).filter_map(find).collect()
}

fn get(config: &Config, key: &'static str) -> Option<Setting> {
    let value = key.split('.').try_fold(&config.value, |value, part| value.get(part))?;
    Some(Setting { file: config.path.clone(), key, value: value.clone() })
}

fn is_true(value: &Value) -> bool {
    *value == true
}

fn is_false(value: &Value) -> bool {
    *value == false
}

fn is_set(value: &Value) -> bool {
    means_yes(value.to_string().trim_matches('"'))
}

fn names_gate(list: &Value) -> bool {
    list.to_string().contains("seamgate")
}
