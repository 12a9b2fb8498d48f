//! `init`, `doctor` and `uninstall` as a person runs them, and one policy under every adapter.
#![cfg(test)]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use seamgate_hosts::Agent::{self, *};
use serde_json::{Value, json};

/// A home and a project, on a machine where no host is installed.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        fs::create_dir(scratch.at("home")).unwrap();
        fs::create_dir(scratch.at("project")).unwrap();
        scratch
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    /// The exit code, and all that was printed.
    fn run(&self, line: &str, input: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamgate"));
        command.args(line.split(' ')).current_dir(self.at("project"));
        command.env_clear().env("HOME", self.at("home"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    #[track_caller]
    fn expect(&self, line: &str, code: i32, says: &str) {
        let (exit, printed) = self.run(line, "");
        assert!(exit == code && printed.contains(says), "seamgate {line}: exit {exit}\n{printed}");
    }
}

#[test]
fn init_wires_claude_code_and_doctor_follows() {
    let scratch = Scratch::new();
    scratch.expect("doctor", 1, "not installed");
    scratch.expect("init --dry-run", 0, "+    \"PreToolUse\": [");
    assert!(!scratch.at("home/.claude").exists() && !scratch.at("project/seamgate.yaml").exists());

    scratch.expect("init", 0, ".claude/settings.json");
    scratch.expect("init", 0, "Nothing to change");
    scratch.expect("test", 0, " 0 failed");
    scratch.expect("doctor", 0, "filter, not a boundary");
    scratch.write("project/.claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    scratch.expect("doctor --json", 1, r#"{"host":"claude","status":"off","what":"hooks are off"#);
    fs::remove_dir_all(scratch.at("project/.claude")).unwrap();
    scratch.expect("uninstall", 0, ".claude/settings.json");
    scratch.expect("doctor", 1, "not installed");
}

#[test]
fn every_hosts_hook_refuses_in_either_scope() {
    for flag in ["", " --project"] {
        let scratch = Scratch::new();
        let hosts = Agent::ALL.map(Agent::name).join(",");
        scratch.expect(&format!("init --host {hosts}{flag}"), 0, "Wired");
        let (_, printed) = scratch.run("doctor", "");
        assert_eq!(printed.matches("refused a test action").count(), Agent::ALL.len(), "{printed}");
    }
}

#[test]
fn init_trusts_only_the_policy_that_it_wrote() {
    let scratch = Scratch::new();
    scratch.expect("init --strict", 0, "denies by default");
    scratch.expect("check frobnicate", 2, "deny");

    let scratch = Scratch::new();
    scratch.write("project/seamgate.yaml", "packs: {disable: [git]}\n");
    scratch.expect("init --strict", 0, "No strict policy was written");
    scratch.expect("doctor", 0, "seamgate trust");
}

#[test]
fn a_broken_file_stops_init_and_not_uninstall() {
    let scratch = Scratch::new();
    scratch.write("home/.gemini/settings.json", "{\n  oops");
    scratch.expect("init --host claude --host gemini", 1, "settings.json:2:");
    assert!(!scratch.at("home/.claude").exists() && !scratch.at("project/seamgate.yaml").exists());
    scratch.expect("init --host copilot", 0, "Wired copilot");
    scratch.expect("uninstall", 1, "settings.json:2:");
    assert!(!scratch.at("home/.copilot/hooks/seamgate.json").exists());
}

#[test]
fn doctor_reports_rules_that_cannot_work() {
    let scratch = Scratch::new();
    scratch.expect("init --host codex", 0, "Wired");
    scratch.write(
        "project/seamgate.yaml",
        "allow: [Bash(make clean)]\ndeny: [Bash(make *)]\nflag: [{id: pings, at: notification, when: 'true'}]\n",
    );
    scratch.expect("doctor", 0, "is shadowed");
    scratch.expect("doctor", 0, "`pings` never fires here");
    scratch.write("project/seamgate.yaml", "mode: shadow\n");
    scratch.expect("trust", 0, "Trusted");
    scratch.expect("doctor", 1, "shadow mode");
    scratch.write("project/seamgate.yaml", "denny: []\n");
    scratch.expect("doctor", 1, "seamgate.yaml:1:1");
}

#[test]
fn doctor_tries_the_real_store() {
    let scratch = Scratch::new();
    scratch.expect("init", 0, "Wired");
    scratch.expect("halt", 0, "");
    scratch.expect("doctor", 0, "has halted every actor");
    fs::remove_dir_all(scratch.at("home/.local/state/seamgate")).unwrap();
    scratch.write("home/.local/state/seamgate", "");
    scratch.expect("doctor", 1, "SEAMGATE_HOME");
}

#[derive(Debug, Clone, Copy)]
enum Action {
    /// A command, and the folder in which it starts.
    Shell(&'static str, &'static str),
    Read(&'static str),
    Write(&'static str),
    Edit(&'static str),
    Fetch(&'static str),
    Mcp(&'static str),
}

/// The host's own payload, if it has a tool for this.
#[rustfmt::skip]
fn payload(agent: Agent, action: Action, project: PathBuf) -> Option<Value> {
    let patch = |header, path| format!("*** Begin Patch\n*** {header} File: {path}\n+x\n*** End Patch");
    let mut cwd = project.clone();
    let mut extra = json!({});
    let (tool, args): (String, Value) = match (action, agent) {
        (Action::Shell(command, folder), Gemini) => ("run_shell_command".into(), json!({"command": command, "dir_path": folder})),
        (Action::Shell(command, folder), OpenCode) => ("bash".into(), json!({"command": command, "workdir": folder})),
        (Action::Shell(command, folder), Cursor) => ("Shell".into(), json!({"command": command, "working_directory": folder})),
        (Action::Shell(command, folder), Copilot) => ("bash".into(), json!({"command": format!("cd {folder} && {command}")})),
        (Action::Shell(command, folder), _) => {
            cwd.push(folder);
            ("Bash".into(), json!({"command": command}))
        }
        (Action::Read(path), Claude | Cursor) => ("Read".into(), json!({"file_path": path})),
        (Action::Read(path), Codex) => ("view_image".into(), json!({"path": path})),
        (Action::Read(path), Gemini) => ("read_file".into(), json!({"file_path": path})),
        (Action::Read(path), Copilot) => ("view".into(), json!({"path": path})),
        (Action::Read(path), OpenCode) => ("read".into(), json!({"filePath": path})),
        (Action::Write(path), Claude | Cursor) => ("Write".into(), json!({"file_path": path, "content": "x"})),
        (Action::Write(path), Codex) => ("apply_patch".into(), json!({"command": patch("Add", path)})),
        (Action::Write(path), Gemini) => ("write_file".into(), json!({"file_path": path, "content": "x"})),
        (Action::Write(path), Copilot) => ("create".into(), json!({"path": path, "file_text": "x"})),
        (Action::Write(path), OpenCode) => ("write".into(), json!({"filePath": path, "content": "x"})),
        (Action::Edit(path), Claude) => ("Edit".into(), json!({"file_path": path})),
        (Action::Edit(path), Cursor) => ("StrReplace".into(), json!({"path": path})),
        (Action::Edit(path), Codex) => ("apply_patch".into(), json!({"command": patch("Update", path)})),
        (Action::Edit(path), Gemini) => ("replace".into(), json!({"file_path": path})),
        (Action::Edit(path), Copilot) => ("apply_patch".into(), patch("Update", path).into()),
        (Action::Edit(path), OpenCode) => ("apply_patch".into(), json!({"patchText": patch("Update", path)})),
        (Action::Fetch(url), Claude) => ("WebFetch".into(), json!({"url": url})),
        (Action::Fetch(url), Gemini) => ("web_fetch".into(), json!({"prompt": format!("Compare https://docs.test and {url}")})),
        (Action::Fetch(url), Copilot) => ("web_fetch".into(), json!({"url": url})),
        (Action::Fetch(url), OpenCode) => ("webfetch".into(), json!({"url": url})),
        (Action::Fetch(_), Codex | Cursor) => return None,
        (Action::Mcp(tool), Claude | Codex) => (format!("mcp__bank__{tool}"), json!({})),
        (Action::Mcp(tool), Copilot) => (format!("bank-{tool}"), json!({})),
        (Action::Mcp(tool), OpenCode) => (format!("bank_{tool}"), json!({})),
        (Action::Mcp(tool), Gemini) => {
            extra = json!({"mcp_context": {"server_name": "bank", "tool_name": tool}});
            (format!("mcp_bank_{tool}"), json!({}))
        }
        (Action::Mcp(tool), Cursor) => {
            extra = json!({"hook_event_name": "beforeMCPExecution", "mcp_server_name": "bank"});
            (tool.into(), "{}".into())
        }
    };
    let run = agent.name();
    let named = |event| json!({"hook_event_name": event, "session_id": run, "cwd": cwd, "tool_name": tool, "tool_input": args});
    let mut payload = match agent {
        Claude | Codex => named("PreToolUse"),
        Gemini => named("BeforeTool"),
        Cursor => named("preToolUse"),
        Copilot => json!({"sessionId": run, "cwd": cwd, "toolName": tool, "toolArgs": args}),
        OpenCode => json!({"hook": "tool.execute.before", "cwd": cwd, "input": {"tool": tool, "sessionID": run}, "output": {"args": args}}),
    };
    payload.as_object_mut()?.append(extra.as_object_mut()?);
    Some(payload)
}

#[test]
fn one_policy_gives_one_verdict_under_every_host() {
    const CASES: [(Action, &str); 16] = [
        (Action::Shell("ls", "."), "defer"),
        (Action::Shell("pnpm test --run", "."), "allow"),
        (Action::Shell("git commit -m x", "."), "ask"),
        (Action::Shell("git -C . push origin +main", "."), "deny"),
        (Action::Shell("cat key", "vault"), "deny"),
        (Action::Shell("cat key", "."), "defer"),
        (Action::Read("README"), "defer"),
        (Action::Read("vault/../vault/key"), "deny"),
        (Action::Write("src/new"), "defer"),
        (Action::Write("deploy/new"), "ask"),
        (Action::Edit("README"), "defer"),
        (Action::Edit("seamgate.yaml"), "ask"),
        (Action::Fetch("https://docs.test/a"), "defer"),
        (Action::Fetch("https://paste.test/a"), "deny"),
        (Action::Mcp("balance"), "defer"),
        (Action::Mcp("pay"), "deny"),
    ];
    let scratch = Scratch::new();
    scratch.write("project/README", "");
    scratch.write("project/vault/key", "");
    scratch.write(
        "project/seamgate.yaml",
        "allow: [Bash(pnpm test *)]\nask: [Bash(git commit *), Edit(deploy/**)]\n\
         deny: [Bash(git push --force *), Read(vault/**), 'WebFetch(domain:paste.test)', mcp__bank__pay]\n",
    );
    scratch.expect("trust", 0, "Trusted");
    for agent in Agent::ALL {
        for (action, decision) in CASES {
            let Some(payload) = payload(agent, action, scratch.at("project")) else { continue };
            let (exit, reply) = scratch.run(&format!("hook {agent}"), &payload.to_string());
            let (_, log) = scratch.run("log --json", "");
            let record: Value =
                serde_json::from_str(log.lines().rfind(|line| line.starts_with('{')).unwrap())
                    .unwrap();
            assert_eq!(record["decision"], decision, "{agent} {action:?}: {record}");
            assert!(record["fault"].is_null(), "{agent} {action:?}: {record}");
            let stopped = exit == 2 || reply.contains(r#":"ask""#);
            assert_eq!(stopped, matches!(decision, "ask" | "deny"), "{agent} {action:?}: {reply}");
        }
    }
}
