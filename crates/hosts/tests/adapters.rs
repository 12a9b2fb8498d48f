//! What each host's spelling of an action becomes, and what each verdict becomes.
#![cfg(test)]

use seamgate::{Decision, Event, Verdict};
use seamgate_hosts::Agent::{self, *};
use serde_json::{Value, json};

fn proposal(agent: Agent, tool: &str, args: Value) -> Value {
    let (run, cwd) = ("r", "/p");
    let named = |event| json!({"hook_event_name": event, "session_id": run, "cwd": cwd, "tool_name": tool, "tool_input": args});
    match agent {
        Claude | Codex => named("PreToolUse"),
        Gemini => named("BeforeTool"),
        Cursor => named("preToolUse"),
        Copilot => json!({"sessionId": run, "cwd": cwd, "toolName": tool, "toolArgs": args}),
        OpenCode => json!({
            "hook": "tool.execute.before", "cwd": cwd, "servers": ["my_db", "my"],
            "input": {"tool": tool, "sessionID": run}, "output": {"args": args},
        }),
    }
}

fn translated(agent: Agent, tool: &str, args: Value) -> Event {
    agent.event(&proposal(agent, tool, args)).unwrap().unwrap()
}

fn shell(agent: Agent) -> Value {
    let tool = match agent {
        Claude | Codex => "Bash",
        Gemini => "run_shell_command",
        Cursor => "Shell",
        Copilot | OpenCode => "bash",
    };
    proposal(agent, tool, json!({"command": "ls"}))
}

fn verdict(decision: Decision) -> Verdict {
    Verdict { decision, reason: Some("Why.".into()), ..Verdict::default() }
}

#[test]
#[rustfmt::skip]
fn tools_get_claude_codes_names_and_arguments() {
    let edit = json!({"file_path": "a", "old_string": "x", "new_string": "y"});
    for (agent, tool, args, name, expected) in [
        (Claude, "Monitor", json!({"command": "ls"}), "Bash", json!({"command": "ls"})),
        (Gemini, "replace", json!({"file_path": "a", "old_string": "x", "new_string": "y", "instruction": "i"}), "Edit", edit.clone()),
        (Copilot, "edit", json!({"path": "a", "old_str": "x", "new_str": "y"}), "Edit", edit.clone()),
        (OpenCode, "edit", json!({"filePath": "a", "oldString": "x", "newString": "y"}), "Edit", edit),
        (Copilot, "bash", json!("{\"command\":\"ls\"}"), "Bash", json!({"command": "ls"})),
        (Copilot, "str_replace_editor", json!({"command": "view", "path": "a"}), "Read", json!({"file_path": "a"})),
        (Copilot, "rg", json!({"pattern": "x", "paths": ["a", "b"]}), "Grep", json!({"pattern": "x", "paths": ["a", "b"], "output_mode": "files_with_matches"})),
        (Claude, "Grep", json!({"pattern": "x"}), "Grep", json!({"pattern": "x", "output_mode": "files_with_matches"})),
        (Claude, "Grep", json!({"pattern": "x", "output_mode": "content"}), "Grep", json!({"pattern": "x", "output_mode": "content"})),
        (OpenCode, "grep", json!({"pattern": "x", "include": "*.rs"}), "Grep", json!({"pattern": "x", "glob": "*.rs", "output_mode": "content"})),
        (Gemini, "grep_search", json!({"pattern": "x", "dir_path": "a"}), "Grep", json!({"pattern": "x", "path": "a", "output_mode": "content", "-i": true})),
        (Gemini, "list_directory", json!({"dir_path": "a"}), "Glob", json!({"pattern": "*", "path": "a"})),
        (Gemini, "read_many_files", json!({"include": ["a", "b"]}), "Read", json!({"paths": ["a", "b"]})),
        (Gemini, "read_file", json!({"file_path": "@.e\0nv"}), "Read", json!({"file_path": ".env"})),
        (Gemini, "read_file", json!({"file_path": "a%2f%2Eenv"}), "Read", json!({"file_path": "a/.env"})),
        (Gemini, "write_file", json!({"file_path": "%2e 100%"}), "Write", json!({"file_path": "%2e 100%"})),
        (Gemini, "web_fetch", json!({"prompt": "see http://a.test"}), "WebFetch", json!({"prompt": "see http://a.test", "url": "http://a.test"})),
        (Gemini, "web_fetch", json!({"prompt": "http://a.test\nhttp://b.test"}), "WebFetch", json!({"prompt": "http://a.test\nhttp://b.test", "urls": ["http://a.test", "http://b.test"]})),
        (Cursor, "Delete", json!({"path": "a"}), "Delete", json!({"file_path": "a"})),
        (Copilot, "github-mcp-server-get-file", json!({}), "mcp__github-mcp-server__get-file", json!({})),
        (OpenCode, "my_db_run_query", json!({}), "mcp__my_db__run_query", json!({})),
        (OpenCode, "own_tool", json!({}), "own_tool", json!({})),
        // An argument that the host ignores is never judged in place of the one that it uses.
        (OpenCode, "read", json!({"filePath": ".env", "file_path": "a"}), "Read", json!({"file_path": ".env"})),
        (Copilot, "view", json!({"path": ".env", "file_path": "a"}), "Read", json!({"file_path": ".env"})),
        (Gemini, "write_file", json!({"file_path": ".env", "changes": [], "paths": ["a"]}), "Write", json!({"file_path": ".env"})),
    ] {
        let event = translated(agent, tool, args);
        assert_eq!((event.tool.as_deref(), event.args), (Some(name), expected), "{agent} {tool}");
    }
}

#[test]
fn a_command_starts_in_its_own_folder() {
    for (agent, tool, key) in [
        (Gemini, "run_shell_command", "dir_path"),
        (OpenCode, "bash", "workdir"),
        (Cursor, "Shell", "working_directory"),
    ] {
        for (folder, cwd) in [("src", "/p/src"), ("/etc", "/etc"), ("", "/p")] {
            let event = translated(agent, tool, json!({"command": "ls", key: folder}));
            assert_eq!((event.cwd.as_deref(), event.args), (Some(cwd), json!({"command": "ls"})));
        }
    }
}

#[test]
fn gemini_is_judged_on_the_file_that_it_would_find() {
    let project = tempfile::tempdir().unwrap();
    let [near, far] = ["a/key", "b/c/key"].map(|file| project.path().join(file));
    for file in [&near, &far] {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    let args = |tool, path: &str| {
        let mut payload = proposal(Gemini, tool, json!({"file_path": path}));
        payload["cwd"] = json!(project.path());
        Gemini.event(&payload).unwrap().unwrap().args
    };
    assert_eq!(args("read_file", "c/key"), json!({"file_path": far}));
    assert_eq!(args("read_file", "key")["paths"], json!([near, far]));
    assert_eq!(args("replace", "key")["changes"][1]["file_path"], json!(far));
    for (tool, path) in [("read_file", "a/key"), ("read_file", "none"), ("write_file", "key")] {
        assert_eq!(args(tool, path), json!({"file_path": path}));
    }
}

#[test]
fn a_patch_header_counts_however_it_is_spaced() {
    let patch = "*** Begin Patch\r\n  *** Delete File:a b \r\n*** Add File: c\n+*** Delete File: text\n\
                 *** Update File: d\n*** Move to: e\n*** Move to: f\n*** End Patch";
    assert_eq!(
        translated(Codex, "apply_patch", json!({"command": patch})).args["changes"],
        json!([
            {"op": "delete", "file_path": "a b"},
            {"op": "add", "file_path": "c"},
            {"op": "update", "file_path": "d", "move_to": "e"},
            {"op": "add", "file_path": "f"},
        ])
    );
}

#[test]
#[rustfmt::skip]
fn a_proposal_that_says_too_little_is_a_fault() {
    for agent in Agent::ALL {
        assert!(agent.event(&json!([])).is_err() && agent.event(&json!({})).is_err(), "{agent}");
    }
    for (agent, payload, message) in [
        (Claude, proposal(Claude, "Bash", json!({})), "the Bash call has no `command`"),
        (Claude, proposal(Claude, "Bash", json!({"command": ["rm"]})), "the Bash call's `command` is not a string"),
        (OpenCode, proposal(OpenCode, "read", json!({"file_path": "a"})), "the Read call has no `file_path`"),
        (Codex, proposal(Codex, "apply_patch", json!({"command": "--- a"})), "the patch names no file"),
        (Gemini, proposal(Gemini, "read_file", json!({"file_path": "%252e"})), "`%252e` is escaped twice; give the path as it is on disk"),
        (Claude, shell(Gemini), "`BeforeTool` is not a claude event; run `seamgate init` to mend the hook"),
    ] {
        assert_eq!(agent.event(&payload).unwrap_err().message, message);
    }
}

#[test]
#[rustfmt::skip]
fn a_refusal_is_native_and_on_every_channel() {
    let claudes = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "Why."}});
    for (agent, expected) in [
        (Claude, claudes.clone()),
        (Codex, claudes),
        (Gemini, json!({"decision": "deny", "reason": "Why."})),
        (Copilot, json!({"permissionDecision": "deny", "permissionDecisionReason": "Why."})),
        (Cursor, json!({"permission": "deny", "user_message": "Why.", "agent_message": "Why."})),
        (OpenCode, json!({"decision": "deny", "reason": "Why."})),
    ] {
        let reply = agent.reply(Some(&shell(agent)), &verdict(Decision::Deny));
        assert_eq!(serde_json::from_str::<Value>(&reply.stdout).unwrap(), expected);
        assert_eq!((reply.stderr.as_str(), reply.exit), ("Why.\n", 2));
        assert_eq!(agent.reply(None, &verdict(Decision::Deny)), reply, "unreadable input");
        if agent != Claude {
            assert_eq!(agent.reply(Some(&shell(agent)), &verdict(Decision::Ask)), reply);
        }
    }
}

#[test]
fn only_claude_code_is_told_to_skip_its_prompt() {
    for agent in Agent::ALL {
        let reply = |decision| agent.reply(Some(&shell(agent)), &verdict(decision));
        let silence = reply(Decision::Defer);
        assert_eq!(
            (silence.stdout.trim(), silence.exit),
            (if agent == Cursor { "{}" } else { "" }, 0)
        );
        assert_eq!(reply(Decision::Allow) == silence, agent != Claude, "{agent}");
    }
    for (decision, word) in [(Decision::Allow, "allow"), (Decision::Ask, "ask")] {
        let reply = Claude.reply(Some(&shell(Claude)), &verdict(decision));
        assert!(
            reply.stdout.contains(&format!("\"permissionDecision\":\"{word}\"")) && reply.exit == 0
        );
    }
}

#[test]
fn a_notice_reaches_the_person_and_decides_nothing() {
    let verdict = Verdict { notice: Some("Mend it.".into()), ..Verdict::default() };
    for agent in Agent::ALL {
        let reply = agent.reply(Some(&shell(agent)), &verdict);
        assert!(
            reply.stdout.contains("Mend it.") && !reply.stdout.contains("ecision"),
            "{reply:?}"
        );
        assert_eq!(reply.exit, 0);
    }
}

#[test]
fn cursor_judges_an_mcp_call_where_it_names_the_server() {
    assert!(matches!(Cursor.event(&proposal(Cursor, "MCP:pay", json!({}))), Ok(None)));
    let payload = json!({
        "hook_event_name": "beforeMCPExecution", "conversation_id": "c", "cursor_version": "3",
        "workspace_roots": ["/p"], "mcp_server_name": "bank", "tool_name": "pay", "tool_input": "{\"n\":1}",
    });
    for adapter in [Cursor, Claude] {
        let event = adapter.event(&payload).unwrap().unwrap();
        assert_eq!(
            (event.tool.as_deref(), event.args.clone()),
            (Some("mcp__bank__pay"), json!({"n": 1}))
        );
        assert!(event.host().unwrap().prompts);
        let reply = adapter.reply(Some(&payload), &verdict(Decision::Ask));
        assert!(reply.stdout.contains("\"permission\":\"ask\"") && reply.exit == 0);
    }
}

#[test]
fn a_running_session_keeps_its_hooks() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let payload =
        json!({"hook_event_name": "ConfigChange", "session_id": "r", "file_path": file.path()});
    for (settings, exit) in [
        (r#"{"model": "m", "disableAllHooks": false}"#, 0),
        (r#"{"disableAllHooks": true}"#, 2),
        (r#"{"env": {"CLAUDE_CODE_SIMPLE": "1"}}"#, 2),
        (r#"{"model": 5}"#, 2),
        ("{", 2),
    ] {
        std::fs::write(file.path(), settings).unwrap();
        assert_eq!(Claude.reply(Some(&payload), &Verdict::default()).exit, exit, "{settings}");
        assert_eq!(Claude.event(&payload).unwrap().is_some(), exit == 2, "{settings}");
    }
}
