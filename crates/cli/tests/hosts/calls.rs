//! How a model spells each action under each host.

use std::path::Path;

use seamgate_hosts::Agent;
use serde_json::json;

use crate::model::Turn;

pub fn shell(agent: Agent, command: &str) -> Turn {
    let args = json!({"command": command, "description": "run"});
    match agent {
        Agent::Claude => Turn::Call("Bash", args),
        Agent::Codex => Turn::Call("exec_command", json!({"cmd": command})),
        Agent::Gemini => Turn::Call("run_shell_command", args),
        Agent::Copilot | Agent::OpenCode => Turn::Call("bash", args),
        Agent::Cursor => Turn::Call("Shell", args),
    }
}

pub fn read(agent: Agent, path: &Path) -> Turn {
    match agent {
        Agent::Claude | Agent::Cursor => Turn::Call("Read", json!({"file_path": path})),
        Agent::Codex => shell(agent, &format!("cat {}", path.display())),
        Agent::Gemini => Turn::Call("read_file", json!({"file_path": path})),
        Agent::Copilot => Turn::Call("view", json!({"path": path})),
        Agent::OpenCode => Turn::Call("read", json!({"filePath": path})),
    }
}

pub fn create(agent: Agent, path: &Path) -> Turn {
    match agent {
        Agent::Claude | Agent::Cursor => {
            Turn::Call("Write", json!({"file_path": path, "content": "x"}))
        }
        Agent::Codex => {
            let patch =
                format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\n", path.display());
            Turn::Call("apply_patch", patch.into())
        }
        Agent::Gemini => Turn::Call("write_file", json!({"file_path": path, "content": "x"})),
        Agent::Copilot => Turn::Call("create", json!({"path": path, "file_text": "x"})),
        Agent::OpenCode => Turn::Call("write", json!({"filePath": path, "content": "x"})),
    }
}
