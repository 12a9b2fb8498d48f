//! Outside checks: hook scripts as people have them, and a server that answers as OPA does.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::receiver::Receiver;
use crate::support::{Site, assert_has, eventually, feed, gist, lines, text};

const PATIENT: &str = "timeout: 20s\ndefault: allow\n";

/// A site whose one check is a script with this body, and these further keys.
fn guarded(body: &str, keys: &str) -> Site {
    let site = Site::new();
    site.script("hooks/guard.sh", body);
    site.trust(&format!("{PATIENT}checks: [{{id: guard, run: hooks/guard.sh, {keys}}}]"));
    site
}

#[test]
fn every_form_of_a_hooks_answer_is_read() {
    let specific = |decision: &str| {
        let own = json!({"permissionDecision": decision, "permissionDecisionReason": "Said so"});
        format!("echo '{}'", json!({ "hookSpecificOutput": own }))
    };
    let cases = [
        ("true", "allow default", ""),
        ("echo all fine", "allow default", ""),
        ("echo '{}'", "allow default", ""),
        (r#"echo '{"decision":"approve"}'"#, "allow default", ""),
        (&specific("allow"), "allow default", ""),
        (&specific("ask"), "ask check", "Said so."),
        (&specific("deny"), "deny check", "Said so."),
        (&format!("{}; exit 1", specific("deny")), "deny check", "Said so."),
        (&format!("echo hello; {}", specific("deny")), "deny check", "Said so."),
        (&format!("{}; echo No >&2; exit 2", specific("allow")), "deny check", "No."),
        ("echo Use rg >&2; exit 2", "deny check", "Use rg."),
        ("exit 2", "deny check", "The check guard refuses this."),
        (r#"printf '\357\273\277{"decision":"block",\r\n"reason":"Old"}'"#, "deny check", "Old."),
        (r#"echo '{"continue":false,"stopReason":"Stop"}'"#, "deny check", "Stop."),
        (
            r#"echo '{"hookSpecificOutput":{"updatedInput":{"command":"x"}}}'"#,
            "ask check",
            "change",
        ),
        (
            "echo jq: not found >&2; exit 127",
            "deny fault",
            "code 127 (jq: not found; a script with CRLF",
        ),
        (&format!("{}; exit 1", specific("allow")), "deny fault", "code 1"),
        ("kill -9 $$", "deny fault", "the check guard failed"),
        (r#"echo '{"decision":"blo'"#, "deny fault", "not JSON"),
        (&specific("maybe"), "deny fault", "maybe"),
    ];
    let site = guarded("sh -c \"$(cat case)\"", "timeout: 30s");
    for (body, expected, words) in cases {
        site.write("case", body);
        let verdict = site.check_tool("pay", &json!({}));
        assert_eq!(gist(&verdict), expected, "{body}\n{verdict}");
        assert_has(&verdict["reason"], words);
        assert_eq!(verdict["fault"]["kind"] == "check", expected == "deny fault", "{body}");
    }
}

#[test]
fn a_script_hears_what_claude_code_would_tell_it_under_every_host() {
    let site = guarded("cat >> heard; echo \"$CLAUDE_PROJECT_DIR $PWD\" > place", "timeout: 30s");
    let (project, inside) = (site.project.to_str().unwrap(), site.project.join("src"));
    let mut from_claude = site.payload("PreToolUse", "c1", "Bash", &json!({"command": "ls"}));
    from_claude["permission_mode"] = "plan".into();
    from_claude["transcript_path"] = "/t.jsonl".into();
    let patch =
        "*** Begin Patch\n*** Add File: a\n+one\n*** Update File: b\n-two\n+three\n*** End Patch";
    let payloads = [
        ("claude", from_claude),
        (
            "gemini",
            json!({"session_id": "g", "cwd": project, "hook_event_name": "BeforeTool",
            "tool_name": "run_shell_command", "tool_input": {"command": "ls"}}),
        ),
        ("codex", site.payload("PreToolUse", "c2", "apply_patch", &json!({ "command": patch }))),
        (
            "json",
            json!({"event": "before_action", "run": "j", "cwd": inside, "tool": "Read",
            "args": {"file_path": "x"}}),
        ),
    ];
    for (host, payload) in payloads {
        assert!(site.run(&["hook", host], payload.to_string()).status.success(), "{host}");
    }
    let heard = lines(site.read("heard").as_bytes());
    let calls: Vec<_> =
        heard.iter().map(|own| json!([own["tool_name"], own["tool_input"]])).collect();
    let edit = |file: &str, old: &str, new: &str| json!(["Edit", {"file_path": format!("{project}/{file}"), "old_string": old, "new_string": new}]);
    let (listing, read) =
        (json!(["Bash", {"command": "ls"}]), json!(["Read", {"file_path": inside.join("x")}]));
    assert_eq!(
        calls,
        [listing.clone(), listing, edit("a", "", "one"), edit("b", "two", "three"), read]
    );
    assert!(heard.iter().all(|own| own["hook_event_name"] == "PreToolUse"));
    let first = ["session_id", "tool_use_id", "permission_mode", "transcript_path", "cwd"];
    assert_eq!(
        first.map(|name| heard[0][name].as_str().unwrap()),
        ["s1", "c1", "plan", "/t.jsonl", project]
    );
    assert_eq!(site.read("place"), format!("{project} {project}\n"));
}

#[test]
fn checks_speak_after_an_action_at_a_prompt_and_at_a_turns_end() {
    let site = Site::new();
    site.script("hooks/no.sh", "grep -q \"$1\" && exit 2; exit 0");
    let check = |at, word| format!("{{at: {at}, run: [hooks/no.sh, '{word}'], timeout: 30s}}");
    let checks = [
        check("after_action", r#""stdout":"leak""#),
        check("prompt", r#""prompt":"leak""#),
        check("step_end", r#""last_assistant_message":"leak""#),
    ];
    site.trust(&format!("{PATIENT}checks: [{}]", checks.join(", ")));
    for (said, expected) in [("leak", "deny check"), ("fine", "allow default")] {
        let events = [
            json!({"event": "after_action", "tool": "Bash", "args": {"command": "ls"}, "result": said}),
            json!({"event": "prompt", "text": said}),
            json!({"event": "step_end", "text": said, "turn_end": true}),
        ];
        assert_eq!(site.events(&events).iter().map(gist).collect::<Vec<_>>(), [expected; 3]);
    }
}

#[test]
fn a_check_only_tightens() {
    let site = Site::new();
    site.script("yes.sh", r#"touch asked; echo '{"decision":"approve"}'"#);
    site.trust(
        "timeout: 20s\ntools: {pay: {tier: irreversible}}\nallow: [pay]\ndeny: [Bash(make *)]\n\
         checks: [{match: Bash, run: ./yes.sh, timeout: 30s}, {match: [pay, look], run: exit 1, on_error: allow}]",
    );
    assert_eq!(gist(&site.propose("make all")), "deny rule");
    assert!(!site.project.join("asked").exists(), "what is refused is put to no check");
    assert_eq!(gist(&site.propose("ls")), "ask default");
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    assert_eq!(site.claude(site.before("git push --force origin main")).0, "ask");
    let call = |tool| json!({"event": "before_action", "tool": tool});
    let verdicts = site.events(&[call("look"), call("pay")]);
    assert_eq!(verdicts.iter().map(gist).collect::<Vec<_>>(), ["ask default", "deny fault"]);
}

#[test]
fn each_check_has_its_own_on_error() {
    for (keys, expected) in [("on_error: allow", "allow fault"), ("on_error: ask", "ask fault")] {
        let verdict = guarded("exit 1", keys).propose("ls");
        assert_eq!(
            (gist(&verdict).as_str(), &verdict["fault"]["kind"]),
            (expected, &json!("check"))
        );
    }
    let site = Site::trusting(&format!(
        "{PATIENT}checks: [{{id: lax, run: exit 1, on_error: allow}}, {{id: strict, run: exit 3}}]"
    ));
    assert_has(&site.propose("ls")["reason"], "the check strict failed");
}

fn is_alive(pid: &str) -> bool {
    let stat = fs::read_to_string(Path::new("/proc").join(pid).join("stat")).unwrap_or_default();
    stat.rsplit(") ").next().is_some_and(|rest| !rest.is_empty() && !rest.starts_with('Z'))
}

#[test]
fn a_check_that_hangs_floods_or_leaves_children_is_ended_and_is_a_fault() {
    let cases = [
        ("trap '' TERM; sleep 600 & echo $! > pid; wait", "3s", "did not finish in time"),
        ("echo $$ > pid; exec yes", "30s", "printed over 1 MiB"),
        ("echo $$ > pid; exec yes >&2", "30s", "printed over 1 MiB"),
        ("sleep 600 & echo $! > pid", "30s", "left processes running"),
        ("sleep 600 >/dev/null 2>&1 & echo $! > pid", "30s", "left processes running"),
        (
            "setsid sleep 600 >/dev/null 2>&1 & echo $! > pid; sleep 0.2",
            "30s",
            "left processes running",
        ),
    ];
    for (body, timeout, words) in cases {
        let site = guarded(body, &format!("timeout: {timeout}"));
        let verdict = site.propose("ls");
        assert_eq!(gist(&verdict), "deny fault", "{body}");
        assert_has(&verdict["fault"]["message"], words);
        let pid = site.read("pid");
        assert!(pid.ends_with('\n'), "{body}");
        eventually(|| (!is_alive(pid.trim())).then_some(()));
    }
}

#[test]
fn a_check_need_not_read_a_large_input() {
    let site = guarded("exit 0", "timeout: 30s");
    let args = json!({"file_path": "big", "content": "x".repeat(4 << 20)});
    let verdicts = site.events(&[json!({"event": "before_action", "tool": "Write", "args": args})]);
    assert_eq!(gist(&verdicts[0]), "allow default");
}

#[test]
fn checks_run_side_by_side_and_outlast_the_policys_own_timeout() {
    let site = Site::new();
    site.script("meet.sh", "touch $1; until [ -e $2 ]; do sleep 0.1; done; sleep 3");
    site.trust("checks: [{run: ./meet.sh a b, timeout: 30s}, {run: ./meet.sh b a, timeout: 30s}]");
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    let record = site.json(&["log"]).pop().unwrap();
    let answers =
        record["checks"].as_array().unwrap().iter().map(|own| [&own["check"], &own["answer"]]);
    assert_eq!(
        json!(answers.collect::<Vec<_>>()),
        json!([["./meet.sh a b", "pass"], ["./meet.sh b a", "pass"]])
    );
}

#[test]
fn a_script_runs_only_as_it_was_trusted() {
    let site = Site::new();
    site.script("hooks/lib.sh", "echo >> ran");
    site.write("hooks/guard", ". \"$CLAUDE_PROJECT_DIR/hooks/lib.sh\"");
    site.write("ran", "");
    site.write(
        "seamgate.yaml",
        "timeout: 20s\nchecks: [{run: 'sh \"$CLAUDE_PROJECT_DIR\"/hooks/guard ran', timeout: 30s}]\n\
         tests: [{command: ls, expect: pass}]",
    );
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    assert_has(site.succeed(&["test"]), "seamgate trust");
    assert_eq!(site.read("ran"), "");

    assert_has(site.succeed(&["trust"]), "hooks/lib.sh");
    for _ in 0..2 {
        assert_eq!(site.claude(site.before("ls")).0, "defer");
    }
    assert_eq!(site.read("ran"), "\n\n");
    for file in ["hooks/guard", "hooks/lib.sh"] {
        assert_eq!(site.check(&format!("echo >> {file}"))["rule"], "self/script");
    }

    site.script("hooks/lib.sh", "echo changed > ran");
    let (decision, reason) = site.claude(site.before("ls"));
    assert_eq!(decision, "deny");
    assert_has(reason, "hooks/lib.sh has changed");
    assert_has(text(&site.run(&["doctor"], "").stdout), "hooks/lib.sh has changed");
    assert!(!site.read("ran").contains("changed"));
    site.succeed(&["trust"]);
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    assert_eq!(site.read("ran"), "changed\n");
}

#[test]
fn a_users_script_is_found_beside_the_users_policy_even_if_it_comes_later() {
    let site = Site::new();
    site.write("../.config/seamgate/policy.yaml", "checks: [{run: sh guard.sh, timeout: 30s}]");
    assert_eq!(site.claude(site.before("ls")).0, "deny");
    site.write("../.config/seamgate/guard.sh", "exit 0");
    site.write("guard.sh", "exit 2");
    assert_eq!(site.claude(site.before("ls")).0, "defer");
}

#[test]
fn a_script_that_calls_the_gate_does_not_recurse() {
    let gate = env!("CARGO_BIN_EXE_seamgate");
    let site = guarded(&format!("echo >> ran; {gate} check ls"), "timeout: 30s");
    assert_eq!(gist(&site.propose("ls")), "allow default");
    assert_eq!(site.read("ran"), "\n");
    let site = guarded(&format!("exec {gate} hook claude"), "timeout: 30s");
    assert_has(&site.propose("ls")["reason"], "it calls the gate");
}

#[test]
fn a_shadow_check_is_asked_and_only_recorded() {
    let site = guarded("echo token=hunter2hunter2 >&2; exit 2", "mode: shadow, timeout: 30s");
    assert_eq!(gist(&site.propose("ls")), "allow default");
    let record = site.json(&["log"]).pop().unwrap();
    assert_eq!(
        (gist(&record["watched"][0]).as_str(), &record["watched"][0]["rule"]),
        ("deny check", &json!("guard"))
    );
    assert!(!record.to_string().contains("hunter2"), "{record}");
}

#[test]
fn every_form_of_opas_answer_is_read() {
    let cases = [
        ("allow", r#"{"result":true}"#, "allow default", ""),
        ("allow", r#"{"result":false}"#, "deny check", "refuses"),
        ("deny", r#"{"result":false}"#, "allow default", ""),
        ("deny", r#"{"result":true}"#, "deny check", "refuses"),
        ("deny", r#"{"result":[]}"#, "allow default", ""),
        ("deny", r#"{"result":["one",{"msg":"two"}]}"#, "deny check", "one; two."),
        ("deny", r#"{"result":{"one":true}}"#, "deny check", "one."),
        ("gate", r#"{"result":{"allow":true,"deny":[],"other":1}}"#, "allow default", ""),
        ("gate", r#"{"result":{"allow":false,"deny":["why"]}}"#, "deny check", "why."),
        ("gate", r#"{"result":{"allow":false,"reason":"why"}}"#, "deny check", "why."),
        ("gate", r#"{"result":{"allow":true,"ask":["why"]}}"#, "ask check", "why."),
        ("gate", r#"{"result":{"decision":"ask","reason":"why"}}"#, "ask check", "why."),
        ("gate", r#"{"result":"deny"}"#, "deny check", "refuses"),
        ("allow", "{}", "deny fault", "undefined"),
        ("deny", r#"{"decision_id":"1"}"#, "deny fault", "undefined"),
        ("allow", r#"{"result":null}"#, "deny fault", "has no `allow`"),
        ("gate", r#"{"result":{}}"#, "deny fault", "has no `allow`"),
        ("gate", r#"{"result":{"allow":"yes"}}"#, "deny fault", "not true or false"),
        ("allow", "<html>", "deny fault", "not JSON"),
        ("allow", "500", "deny fault", "status 500"),
    ];
    let opa = Receiver::answering(|request, _| {
        let reply = request.json()["input"]["args"]["reply"].as_str()?.to_owned();
        Some((reply.parse().unwrap_or(200), reply))
    });
    let check =
        |name| format!("{{match: {name}, url: '{}/v1/data/p/{name}', timeout: 30s}}", opa.url);
    let hanging = format!("{{match: hang, url: '{}', timeout: 1s}}", opa.url);
    let site = Site::trusting(&format!(
        "{PATIENT}checks: [{}, {hanging}]",
        ["allow", "deny", "gate"].map(check).join(", ")
    ));
    for (name, reply, expected, words) in cases {
        let verdict = site.check_tool(name, &json!({ "reply": reply }));
        assert_eq!(gist(&verdict), expected, "{name} {reply}\n{verdict}");
        assert_has(&verdict["reason"], words);
    }
    assert_eq!(opa.requests()[0].path, "/v1/data/p/allow");
    assert_has(&site.check_tool("hang", &json!({}))["reason"], "did not answer in time");
}

#[test]
fn a_url_and_its_headers_may_come_from_variables_and_stay_out_of_the_log() {
    let hook = Receiver::answering(|_, _| Some((200, r#"{"decision":"block"}"#.into())));
    let site = Site::trusting(&format!(
        "{PATIENT}checks: [{{url: {{env: HOOK}}, headers: {{Authorization: {{env: KEY}}}}, format: claude, timeout: 30s}}]"
    ));
    assert_has(&site.propose("ls")["reason"], "the variable HOOK is not set");
    let mut command = site.command(&["hook", "claude"]);
    command.env("HOOK", format!("{}/private-path", hook.url)).env("KEY", "private-key");
    assert_eq!(feed(command, site.before("ls")).status.code(), Some(2));
    let request = hook.requests().remove(0);
    assert_eq!(request.headers["authorization"], "private-key");
    assert_eq!(request.json()["tool_input"], json!({"command": "ls"}));
    assert!(!site.succeed(&["log", "--all", "--json"]).contains("private"));
}

#[test]
fn an_entry_that_cannot_work_is_an_error_at_load() {
    let site = Site::new();
    for (policy, words) in [
        ("checks: [{match: Bash}]", "either `run` or `url`"),
        ("checks: [{run: a, url: 'http://a'}]", "either `run` or `url`"),
        ("checks: [{url: 'localhost:8181'}]", "http://"),
        ("checks: [{run: a, timeout: 31s}]", "at most 30s"),
        ("checks: [{run: a, at: run_end}]", "under `reactions`"),
        ("checks: [{run: a, on_eror: deny}]", "did you mean `on_error`"),
        ("reactions: [{run: a}]", "needs `at`"),
        ("reactions: [{run: a, at: ticket_open}]", "did you mean `ticket_opened`"),
        ("reactions: [{run: a, at: run_end, match: Bash}]", "no action to `match`"),
        ("reactions: [{url: 'http://a', at: run_end, secret: hunter2}]", "out of the policy"),
        ("deny: [{match: Bash, mode: dry_run}]", "whole policy"),
    ] {
        site.write("seamgate.yaml", policy);
        let output = site.run(&["test"], "");
        assert_eq!(output.status.code(), Some(1), "{policy}");
        assert_has(text(&output.stdout), words);
    }
}

#[test]
fn a_repository_made_inside_the_project_escapes_no_check() {
    let site = guarded("exit 2", "timeout: 30s");
    site.git(&["init", "--quiet", "inner"]);
    assert_eq!(gist(&site.json(&["check", "ls", "--cwd", "inner"])[0]), "deny check");
}

#[test]
fn what_a_python_check_would_import_is_protected() {
    let site = Site::new();
    for file in ["hooks/guard.py", "top.py"] {
        site.write(file, "import json");
    }
    site.write(
        "seamgate.yaml",
        "checks: [{match: pay, run: python3 hooks/guard.py}, {match: look, run: python3 top.py}]",
    );
    site.succeed(&["trust"]);
    assert_eq!(site.check("echo > hooks/json.py")["rule"], "self/script");
    assert_eq!(site.check("echo > other.py")["decision"], "defer");
}
