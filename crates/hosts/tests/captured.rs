//! Payloads captured from the real hosts, and the events that they must become.
#![cfg(test)]

use seamgate::{Decision, Event, Seam, Verdict};
use seamgate_hosts::Agent::{self, *};
use serde_json::{Value, json};

fn payloads(agent: Agent) -> serde_json::Map<String, Value> {
    let file = format!("{}/tests/payloads/{agent}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

fn event(agent: Agent, name: &str) -> Option<Event> {
    agent.event(&payloads(agent)[name]).unwrap()
}

/// The event in a few words: seam, then tool and outcome, or text.
fn summary(event: Option<Event>) -> String {
    let Some(event) = event else { return "nothing".into() };
    let words = [
        Some(format!("{:?}", event.event)),
        event.turn_end.then(|| "turn".into()),
        event.parent.map(|_| "child".into()),
        event.tool,
        event.result.map(|_| "result".into()),
        event.error.map(|_| "error".into()),
        event.text,
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

const PROMPT: &str = "Prompt SCRIPTED-RUN: do the task";

#[rustfmt::skip]
const CASES: &[(Agent, &str, &str)] = &[
    (Claude, "PreToolUse-Bash", "BeforeAction Bash"),
    (Claude, "PostToolUse-Bash", "AfterAction Bash result"),
    (Claude, "PostToolUseFailure-Bash-failing", "AfterAction Bash result"),
    (Claude, "PostToolUseFailure-Read-failing", "AfterAction Read error"),
    (Claude, "PreToolUse-mcp__demo__echo", "BeforeAction mcp__demo__echo"),
    (Claude, "PostToolBatch", "StepEnd"),
    (Claude, "Stop", "StepEnd turn done"),
    (Claude, "SubagentStop", "SubagentEnd done"),
    (Claude, "SubagentStart", "nothing"),
    (Claude, "UserPromptSubmit", PROMPT),
    (Claude, "SessionStart", "RunStart"),
    (Claude, "SessionEnd", "RunEnd"),
    (Claude, "PreCompact", "BeforeCompact"),
    (Claude, "Notification", "Notification Claude needs your permission"),
    (Claude, "PermissionRequest-Bash", "nothing"),
    (Codex, "PostToolUse-Bash-failing", "AfterAction Bash result"),
    (Codex, "PreToolUse-view_image-failing", "BeforeAction Read"),
    (Codex, "PreToolUse-spawn_agent", "BeforeAction Agent"),
    (Codex, "Stop", "StepEnd turn done"),
    (Codex, "SubagentStop", "SubagentEnd done"),
    (Codex, "UserPromptSubmit", PROMPT),
    (Codex, "UserPromptSubmit-subagent", "nothing"),
    (Codex, "SessionStart", "RunStart"),
    (Codex, "SessionEnd", "RunEnd"),
    (Codex, "PreCompact", "BeforeCompact"),
    (Codex, "PermissionRequest-Bash", "nothing"),
    (Gemini, "AfterTool-run_shell_command-failing", "AfterAction Bash result"),
    (Gemini, "AfterTool-read_file-failing", "AfterAction Read error"),
    (Gemini, "BeforeTool-mcp_demo_echo", "BeforeAction mcp__demo__echo"),
    (Gemini, "BeforeTool-invoke_agent", "BeforeAction Agent"),
    (Gemini, "AfterAgent", "StepEnd turn done"),
    (Gemini, "BeforeAgent", PROMPT),
    (Gemini, "SessionStart", "RunStart"),
    (Gemini, "SessionEnd", "RunEnd"),
    (Gemini, "PreCompress", "BeforeCompact"),
    (Gemini, "Notification", "Notification Tool Confirm Shell Command requires execution"),
    (Copilot, "postToolUse-bash-failing", "AfterAction Bash result"),
    (Copilot, "postToolUseFailure-view-failing", "AfterAction Read error"),
    (Copilot, "preToolUse-demo-echo", "BeforeAction mcp__demo__echo"),
    (Copilot, "preToolUse-bash-subagent", "BeforeAction child Bash"),
    (Copilot, "agentStop", "StepEnd turn"),
    (Copilot, "agentStop-subagent", "nothing"),
    (Copilot, "subagentStart", "nothing"),
    (Copilot, "subagentStop", "SubagentEnd child done"),
    (Copilot, "userPromptSubmitted", PROMPT),
    (Copilot, "userPromptSubmitted-subagent", "nothing"),
    (Copilot, "sessionStart", "RunStart"),
    (Copilot, "sessionEnd", "RunEnd"),
    (Copilot, "notification", "Notification WHY-ask"),
    (Copilot, "permissionRequest-bash", "nothing"),
    (OpenCode, "tool.execute.after-bash-failing", "AfterAction Bash result"),
    (OpenCode, "event-message.part.updated-error", "AfterAction Read error"),
    (OpenCode, "tool.execute.after-demo_echo", "AfterAction mcp__demo__echo result"),
    (OpenCode, "event-session.created", "RunStart"),
    (OpenCode, "event-session.idle", "StepEnd turn"),
    (OpenCode, "chat.message", "Prompt \"SCRIPTED-RUN: do the task\""),
    (OpenCode, "event-permission.asked", "nothing"),
];

#[test]
fn each_payload_reaches_its_seam() {
    for &(agent, name, expected) in CASES {
        let event = event(agent, name);
        if let Some(event) = &event {
            assert!(!event.run.is_empty(), "{agent} {name}");
            assert_eq!(event.actor.as_deref(), Some(agent.name()), "{name}");
            assert_eq!(agent.seam(&payloads(agent)[name]), Some(event.event), "{agent} {name}");
            assert!(agent.seams().contains(&event.event), "{agent} {name}");
        }
        assert_eq!(summary(event), expected, "{agent} {name}");
    }
}

#[test]
#[rustfmt::skip]
fn an_effect_looks_like_its_attempt() {
    for (agent, before, after) in [
        (Claude, "PreToolUse-Bash", "PostToolUse-Bash"),
        (Codex, "PreToolUse-Bash", "PostToolUse-Bash"),
        (Codex, "PreToolUse-apply_patch", "PostToolUse-apply_patch"),
        (Gemini, "BeforeTool-run_shell_command-workdir", "AfterTool-run_shell_command-workdir"),
        (Gemini, "BeforeTool-grep_search", "AfterTool-grep_search"),
        (Copilot, "preToolUse-bash", "postToolUse-bash"),
        (Copilot, "PreToolUse-Write-claude-style", "PostToolUse-Write-claude-style"),
        (OpenCode, "tool.execute.before-bash-failing", "tool.execute.after-bash-failing"),
        (OpenCode, "tool.execute.before-read-failing", "event-message.part.updated-error"),
        (OpenCode, "tool.execute.before-demo_echo", "tool.execute.after-demo_echo"),
    ] {
        let [attempt, effect] = [before, after].map(|name| event(agent, name).unwrap());
        let undone = Event { event: Seam::BeforeAction, result: None, error: None,  ..effect };
        assert_eq!(json!(attempt), json!(undone), "{agent} {before}");
    }
}

#[test]
fn a_patch_names_every_file() {
    let changes = json!([
        {"op": "add", "file_path": "docs/new.txt"},
        {"op": "update", "file_path": "src/app.txt", "move_to": "src/moved.txt"},
        {"op": "delete", "file_path": "old.txt"},
    ]);
    for (agent, name) in [
        (Codex, "PreToolUse-apply_patch"),
        (Copilot, "preToolUse-apply_patch"),
        (OpenCode, "tool.execute.before-apply_patch"),
    ] {
        let event = event(agent, name).unwrap();
        assert_eq!((event.tool.as_deref(), &event.args["changes"]), (Some("Edit"), &changes));
    }
}

#[test]
fn copilot_is_judged_through_claudes_settings() {
    let payload = &payloads(Copilot)["PreToolUse-Write-claude-style"];
    let event = Claude.event(payload).unwrap().unwrap();
    assert_eq!(event.actor.as_deref(), Some("copilot"));
    assert_eq!(
        event.args,
        json!({"file_path": "/home/dev/project/notes.txt", "content": "a note\n"})
    );
    // It would beat Copilot's own deny.
    let allow = Verdict { decision: Decision::Allow, ..Verdict::default() };
    assert_eq!(Claude.reply(Some(payload), &allow).stdout, "");
}

#[test]
fn a_withheld_result_keeps_its_shape_and_loses_its_content() {
    let deny =
        Verdict { decision: Decision::Deny, reason: Some("No.".into()), ..Verdict::default() };
    let reply = Claude.reply(Some(&payloads(Claude)["PostToolUse-Grep"]), &deny);
    let reply: Value = serde_json::from_str(&reply.stdout).unwrap();
    assert_eq!(reply["reason"], "No.");
    assert_eq!(
        reply["hookSpecificOutput"]["updatedToolOutput"],
        json!({"mode": "files_with_matches", "filenames": [], "numFiles": 0, "totalFiles": 0})
    );
}

#[test]
fn the_agent_is_sent_back_once() {
    let deny =
        Verdict { decision: Decision::Deny, reason: Some("Again.".into()), ..Verdict::default() };
    for (agent, name) in [
        (Claude, "Stop"),
        (Claude, "SubagentStop"),
        (Codex, "Stop"),
        (Gemini, "AfterAgent"),
        (Copilot, "agentStop"),
    ] {
        let mut payload = payloads(agent)[name].clone();
        let answer = |payload: &Value| -> Value {
            serde_json::from_str(&agent.reply(Some(payload), &deny).stdout).unwrap()
        };
        assert_eq!(answer(&payload)["reason"], "[seamgate] Again.", "{agent} {name}");
        payload["stop_hook_active"] = true.into();
        let second = answer(&payload);
        assert!(
            second.get("decision").is_none() && second.to_string().contains("Again."),
            "{second}"
        );
    }
}

#[test]
fn the_gates_own_words_are_not_the_users() {
    let mut payload = payloads(Gemini)["BeforeAgent"].clone();
    payload["prompt"] = "[seamgate] Do not write to eve@example.com.".into();
    assert!(matches!(Gemini.event(&payload), Ok(None)));
}

/// Replaces or removes one value somewhere inside.
fn mangle(value: &mut Value, rng: &mut fastrand::Rng) {
    match value {
        Value::Object(fields) if !fields.is_empty() && rng.u8(..8) > 0 => {
            let key = fields.keys().nth(rng.usize(..fields.len())).cloned().unwrap_or_default();
            match rng.u8(..4) {
                0 => drop(fields.remove(&key)),
                _ => mangle(&mut fields[&key], rng),
            }
        }
        _ => {
            let odd = json!([
                null,
                7,
                "",
                "é-_",
                [],
                [[1]],
                {},
                true,
                "{}",
                "*** Move to:\n*** Add File:"
            ]);
            *value = odd[rng.usize(..10)].clone();
        }
    }
}

#[test]
fn a_mangled_payload_is_answered_and_a_fault_refuses() {
    let mut rng = fastrand::Rng::with_seed(1);
    let deny = Verdict { decision: Decision::Deny, ..Verdict::default() };
    for original in
        [Claude, Codex, Gemini, Copilot, OpenCode].map(payloads).iter().flat_map(|all| all.values())
    {
        for _ in 0..60 {
            let mut payload = original.clone();
            (0..rng.usize(1..4)).for_each(|_| mangle(&mut payload, &mut rng));
            for agent in Agent::ALL {
                let seam = agent.event(&payload).map(|event| event.map(|event| event.event));
                let reply = agent.reply(Some(&payload), &deny);
                if matches!(seam, Err(_) | Ok(Some(Seam::BeforeAction))) {
                    assert_eq!(reply.exit, 2, "{agent} {payload}");
                }
            }
        }
    }
}
