//! A host that has two hooks wired, and so tells the gate of everything twice.

use serde_json::{Value, json};

use crate::support::{Site, feed, lines};

const POLICY: &str =
    "timeout: 20s\nask: [Bash(deploy *)]\nlimits: [{id: one, match: Bash(deploy *), max: 1}]";

/// Gives each hook its payload, all at once, and says whether they refused. They must agree.
fn is_refused(site: &Site, hooks: &[(&str, Value)]) -> bool {
    let outputs = std::thread::scope(|scope| {
        let ask = |(host, payload): &(&str, Value)| {
            let (mut command, payload) = (site.command(&["hook", host]), payload.to_string());
            command.env("CLAUDE_CODE_SESSION_ATTENDED", "0");
            scope.spawn(move || feed(command, payload))
        };
        hooks
            .iter()
            .map(ask)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|own| own.join().unwrap())
            .collect::<Vec<_>>()
    });
    assert!(outputs.iter().all(|own| own.status == outputs[0].status), "{outputs:?}");
    !outputs[0].status.success()
}

/// `proposal` gives the hooks that hear of the call with this number.
fn spends_one_approval(proposal: impl Fn(&Site, u32) -> Vec<(&'static str, Value)>) {
    let site = Site::trusting(POLICY);
    assert!(is_refused(&site, &proposal(&site, 1)));
    let [ticket] = &site.json(&["tickets"])[..] else { panic!("not one ticket") };
    site.succeed(&["approve", ticket["id"].as_str().unwrap()]);
    assert!(!is_refused(&site, &proposal(&site, 2)));
    assert!(is_refused(&site, &proposal(&site, 3)));
    let records = site.json(&["log", "--event", "before_action"]);
    assert_eq!(
        records.iter().map(|own| &own["code"]).collect::<Vec<_>>(),
        ["rule", "approved", "limit"]
    );
}

#[test]
fn a_call_with_an_id_gets_one_verdict_and_one_record() {
    for host in ["claude", "codex"] {
        spends_one_approval(|site, call| {
            let payload = site.payload(
                "PreToolUse",
                &format!("c{call}"),
                "Bash",
                &json!({"command": "deploy it"}),
            );
            vec![(host, payload); 3]
        });
    }
}

#[test]
fn cursor_may_also_run_the_hook_in_claude_codes_settings() {
    spends_one_approval(|site, call| {
        let payload = json!({
            "cursor_version": "2", "conversation_id": "s", "hook_event_name": "preToolUse", "workspace_roots": [site.project],
            "tool_use_id": format!("c{call}"), "tool_name": "Shell", "tool_input": {"command": "deploy it"},
        });
        vec![("cursor", payload.clone()), ("claude", payload)]
    });
}

#[test]
fn a_call_without_an_id_is_known_by_its_time_or_by_the_hook_that_has_not_asked() {
    let args = json!({"command": "deploy it"});
    spends_one_approval(|site, call| {
        let payload = json!({
            "session_id": "s", "cwd": site.project, "hook_event_name": "BeforeTool",
            "timestamp": format!("2027-01-02T10:00:0{call}.000Z"), "tool_name": "run_shell_command", "tool_input": args,
        });
        vec![("gemini", payload); 2]
    });
    spends_one_approval(|site, call| {
        let own = json!({"sessionId": "s", "cwd": site.project, "timestamp": call, "toolName": "bash", "toolArgs": args});
        let as_claude = json!({
            "session_id": "s", "cwd": site.project, "hook_event_name": "PreToolUse",
            "timestamp": format!("2027-01-02T10:00:0{call}.000Z"), "tool_name": "Bash", "tool_input": args,
        });
        vec![("copilot", own), ("claude", as_claude)]
    });
}

#[test]
fn every_seam_has_one_record_and_a_prompt_has_one_ticket() {
    let site = Site::trusting(POLICY);
    for _ in 0..2 {
        for event in ["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch", "Stop"] {
            let command =
                if site.json(&["tickets", "--all"]).iter().any(|own| own["status"] == "spent") {
                    "ls"
                } else {
                    "deploy it"
                };
            let payload =
                site.payload(event, "call_0", "Bash", &json!({ "command": command })).to_string();
            let [first, second] =
                [(); 2].map(|()| lines(&site.run(&["hook", "claude"], &payload).stdout));
            assert_eq!(first, second);
        }
    }
    // The end of a batch has none, since no rule is about it.
    assert_eq!(site.json(&["log", "--run", "s1"]).len(), 8);
    assert_eq!(site.json(&["tickets", "--all"]).len(), 1);
}

#[test]
fn a_halt_between_the_two_is_heeded() {
    let site = Site::trusting(POLICY);
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    site.succeed(&["halt"]);
    assert_eq!(site.claude(site.before("ls")).0, "deny");
}

#[test]
fn a_numbered_call_that_the_model_repeats_is_a_new_attempt() {
    let site = Site::trusting("timeout: 20s\nlimits: [{id: one, match: Bash(deploy *), max: 1}]");
    let mut payload =
        site.payload("PreToolUse", "call_0", "Bash", &json!({"command": "deploy it"}));
    payload["transcript_path"] = json!(site.project.join("rollout.jsonl"));
    let hooks = vec![("codex", payload); 2];
    site.write("rollout.jsonl", "");
    assert!(!is_refused(&site, &hooks));
    let output = json!({"type": "function_call_output", "call_id": "call_0", "output": "running"});
    site.write("rollout.jsonl", json!({"timestamp": "1", "payload": output}).to_string());
    assert!(is_refused(&site, &hooks));
    assert_eq!(site.json(&["log", "--event", "before_action"]).len(), 2);
}
