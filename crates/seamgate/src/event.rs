//! What a runtime tells the gate.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use seamgate_policy::Seam;

/// One moment in an agent's run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Which moment it is.
    pub event: Seam,
    /// The run's id. An unknown run starts by itself.
    #[serde(default)]
    pub run: String,
    /// The run whose labels and limits this one shares, if it is a sub-agent's.
    pub parent: Option<String>,
    /// The id that joins an action's attempt to its effect. Without one, tool and arguments do.
    pub call: Option<String>,
    /// Who acts. Under a hook, the host's name.
    pub actor: Option<String>,
    /// Where the actor is deployed, such as `prod`.
    pub environment: Option<String>,
    /// The folder in which the action starts.
    pub cwd: Option<String>,
    /// The tool, under Claude Code's name if it is a built-in one.
    pub tool: Option<String>,
    /// The version of the tool's contract that the caller was written for.
    pub version: Option<Value>,
    /// The tool's arguments.
    #[serde(default)]
    pub args: Value,
    /// What the tool returned.
    pub result: Option<Value>,
    /// How the tool failed.
    pub error: Option<Value>,
    /// What the action or step cost.
    pub cost: Option<Value>,
    /// The user's prompt, a notification, or the reply that ends a step, sub-agent or run.
    pub text: Option<String>,
    /// A checkpoint's state.
    pub state: Option<Value>,
    /// At `step_end`: the agent has finished its turn and waits for the user.
    #[serde(default)]
    pub turn_end: bool,
    /// The agent host behind the event, if there is one.
    #[serde(skip)]
    pub host: Option<Host>,
}

/// What an agent host can do with a verdict. A host has permissions of its own to defer to, and
/// chooses its runs' ids itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Host {
    /// It can put an `ask` to a person, who is there now.
    pub prompts: bool,
    /// It reports every tool that ran, failures included.
    pub reports_all: bool,
    /// The folder in which it was started, if it says.
    pub project: Option<String>,
}
