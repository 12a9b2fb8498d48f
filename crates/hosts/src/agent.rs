//! The hosts that can call the gate.

use std::fmt;
use std::str::FromStr;

use seamgate::Seam;
use serde::Serialize;

/// A coding agent's host program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// Codex CLI.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// Copilot CLI.
    Copilot,
    /// Cursor.
    Cursor,
    /// OpenCode.
    OpenCode,
}

impl Agent {
    /// Every host.
    pub const ALL: [Self; 6] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot, Self::Cursor, Self::OpenCode];

    /// Its name on the command line and as an actor.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Cursor => "cursor",
            Self::OpenCode => "opencode",
        }
    }

    /// The seams at which it calls the gate.
    pub fn seams(self) -> Vec<Seam> {
        let mut seams: Vec<Seam> = self.hooks().iter().map(|(_, seam)| *seam).collect();
        seams.dedup();
        seams
    }

    /// The host's own names for the events that the gate hears, grouped by seam.
    pub(crate) fn hooks(self) -> &'static [(&'static str, Seam)] {
        use Seam::*;
        match self {
            Self::Claude => &[
                ("PreToolUse", BeforeAction),
                ("PostToolUse", AfterAction),
                ("PostToolUseFailure", AfterAction),
                ("PostToolBatch", StepEnd),
                ("Stop", StepEnd),
                ("SubagentStop", SubagentEnd),
                ("UserPromptSubmit", Prompt),
                ("SessionStart", RunStart),
                ("SessionEnd", RunEnd),
                ("PreCompact", BeforeCompact),
                ("Notification", Notification),
                ("ConfigChange", Notification),
            ],
            Self::Codex => &[
                ("PreToolUse", BeforeAction),
                ("PostToolUse", AfterAction),
                ("Stop", StepEnd),
                ("SubagentStop", SubagentEnd),
                ("UserPromptSubmit", Prompt),
                ("SessionStart", RunStart),
                ("SessionEnd", RunEnd),
                ("PreCompact", BeforeCompact),
            ],
            Self::Gemini => &[
                ("BeforeTool", BeforeAction),
                ("AfterTool", AfterAction),
                ("AfterAgent", StepEnd),
                ("BeforeAgent", Prompt),
                ("SessionStart", RunStart),
                ("SessionEnd", RunEnd),
                ("PreCompress", BeforeCompact),
                ("Notification", Notification),
            ],
            Self::Copilot => &[
                ("preToolUse", BeforeAction),
                ("postToolUse", AfterAction),
                ("postToolUseFailure", AfterAction),
                ("agentStop", StepEnd),
                ("subagentStop", SubagentEnd),
                ("userPromptSubmitted", Prompt),
                ("sessionStart", RunStart),
                ("sessionEnd", RunEnd),
                ("preCompact", BeforeCompact),
                ("notification", Notification),
            ],
            Self::Cursor => &[
                ("preToolUse", BeforeAction),
                ("beforeMCPExecution", BeforeAction),
                ("postToolUse", AfterAction),
                ("postToolUseFailure", AfterAction),
                ("afterMCPExecution", AfterAction),
                ("stop", StepEnd),
                ("subagentStop", SubagentEnd),
                ("beforeSubmitPrompt", Prompt),
                ("sessionStart", RunStart),
                ("sessionEnd", RunEnd),
                ("preCompact", BeforeCompact),
            ],
            Self::OpenCode => &[
                ("tool.execute.before", BeforeAction),
                ("tool.execute.after", AfterAction),
                ("message.part.updated", AfterAction),
                ("session.idle", StepEnd),
                ("session.idle", SubagentEnd),
                ("chat.message", Prompt),
                ("session.created", RunStart),
                ("experimental.session.compacting", BeforeCompact),
            ],
        }
    }

    /// The seam of the event that the host calls `name`.
    pub(crate) fn seam_of(self, name: &str) -> Option<Seam> {
        self.hooks().iter().find(|(hook, _)| *hook == name).map(|(_, seam)| *seam)
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is no host's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown host `{0}`; the hosts are {hosts}", hosts = Agent::ALL.map(Agent::name).join(", "))]
pub struct UnknownAgent(String);

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Self, UnknownAgent> {
        let known =
            Self::ALL.into_iter().find(|agent| agent.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| UnknownAgent(name.into()))
    }
}
