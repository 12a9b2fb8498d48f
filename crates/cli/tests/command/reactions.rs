//! Reactions, where only hooks and commands run.

use std::process::Command;

use serde_json::{Value, json};

use crate::receiver::{Receiver, Request};
use crate::support::{Site, assert_has, eventually, feed, gist, lines, text};

const ASKS: &str = "timeout: 20s\ndefault: allow\nask: [{id: deploys, match: Bash(deploy *)}]\n";

fn reacting(reactions: &str) -> Site {
    Site::trusting(&format!("{ASKS}reactions: [{reactions}]"))
}

/// Waits until the outbox is empty.
fn settle(site: &Site) {
    eventually(|| site.json(&["reactions"]).iter().all(|own| own["waiting"] == 0).then_some(()));
}

/// Checks the signature as a receiver would, with another implementation.
#[track_caller]
fn assert_signed(request: &Request, secret: &str) {
    let verify = "import base64, hmac, sys
secret, text = sys.argv[1:]
key = base64.b64decode(secret[6:]) if secret.startswith('whsec_') else secret.encode()
print('v1,' + base64.b64encode(hmac.digest(key, text.encode(), 'sha256')).decode())";
    let [id, time, signature] =
        ["id", "timestamp", "signature"].map(|name| &request.headers[&format!("webhook-{name}")]);
    let signed = format!("{id}.{time}.{}", request.body);
    let output = Command::new("python3").args(["-c", verify, secret, &signed]).output().unwrap();
    assert_eq!(text(&output.stdout).trim(), signature);
}

#[test]
fn a_ticket_is_told_of_from_its_opening_to_its_decision_signed_and_masked() {
    let receiver = Receiver::new();
    let site = reacting(&format!(
        "{{at: [ticket_opened, ticket_approved, ticket_withdrawn, ticket_rejected], url: '{}/in', secret: {{file: key}}}}",
        receiver.url
    ));
    let secret = "whsec_c2VhbWdhdGUgdGVzdCBzZWNyZXQ=";
    site.write("key", format!("\u{feff}{secret}\r\n"));
    let ticket = site.propose("deploy --password hunter2hunter2")["ticket"].clone();
    assert_eq!(site.propose("deploy --password hunter2hunter2")["ticket"], ticket);
    // Whoever decides may stand anywhere, under any policy.
    for decision in ["approve", "withdraw", "reject"] {
        let mut command = site.command(&[decision, ticket.as_str().unwrap(), "--note", "Noted"]);
        command.current_dir(&site.home);
        assert!(feed(command, "").status.success());
    }
    settle(&site);
    let requests = receiver.requests();
    let events: Vec<Value> = requests.iter().map(|own| own.json()["event"].clone()).collect();
    assert_eq!(events, ["ticket_opened", "ticket_approved", "ticket_withdrawn", "ticket_rejected"]);
    for request in &requests {
        assert_signed(request, secret);
        assert_eq!(
            (&request.json()["ticket"], &request.json()["rule"]),
            (&ticket, &json!("deploys"))
        );
        assert!(!request.body.contains("hunter2"), "{}", request.body);
    }
    assert_eq!(requests[2].json()["note"], "Noted");
    assert_has(&requests[0].json()["text"], "needs approval");
}

#[test]
fn a_webhook_that_names_no_secret_is_signed_all_the_same() {
    let receiver = Receiver::new();
    let site = reacting(&format!("{{at: before_action, url: '{}'}}", receiver.url));
    site.propose("ls");
    let first = receiver.awaited(1).remove(0);
    assert_signed(
        &first,
        std::fs::read_to_string(site.state.join("webhook-secret")).unwrap().trim(),
    );

    let site = reacting(&format!("{{at: before_action, url: '{}'}}", receiver.url));
    let mut command = site.command(&["hook", "claude"]);
    command.env("SEAMGATE_WEBHOOK_SECRET", "plain words");
    feed(command, site.before("ls"));
    assert_signed(&receiver.awaited(2)[1], "plain words");
}

#[test]
fn a_receiver_that_hangs_holds_up_neither_the_hook_nor_another_receiver() {
    let (hanging, receiver) = (Receiver::answering(|_, _| None), Receiver::new());
    let entry = |url: &str| format!("{{at: before_action, url: '{url}', timeout: 10m}}");
    let site = reacting(&format!("{}, {}", entry(&hanging.url), entry(&receiver.url)));
    // The output is read to its end, which comes only when no process holds the pipe.
    let line = format!("{} hook claude 3>&1", env!("CARGO_BIN_EXE_seamgate"));
    for command in ["ls", "pwd", "date"] {
        assert!(feed(site.program("sh", &["-c", &line]), site.before(command)).status.success());
    }
    receiver.awaited(3);
    assert_eq!(hanging.awaited(1).len(), 1);
}

#[test]
fn a_failure_is_retried_under_the_same_id_and_shows_in_doctor_meanwhile() {
    let site = Site::new();
    let mended = site.outside("mended");
    let is_mended = mended.clone();
    let receiver = Receiver::answering(move |_, _| {
        Some((if is_mended.exists() { 204 } else { 503 }, String::new()))
    });
    site.trust(&format!(
        "{ASKS}reactions: [{{at: ticket_opened, url: '{}/secret-path'}}]",
        receiver.url
    ));
    site.propose("deploy");
    let doctor = || text(&site.run(&["doctor"], "").stdout);
    let report = eventually(|| Some(doctor()).filter(|own| own.contains("status 503")));
    assert!(!report.contains("secret-path"), "{report}");
    std::fs::write(mended, "").unwrap();
    settle(&site);
    let requests = receiver.requests();
    assert!(requests.len() > 1 && requests.iter().all(|own| own.body == requests[0].body));
    assert!(!doctor().contains("status 503"));
}

#[test]
fn a_command_gets_the_events_that_match_in_order() {
    let site = Site::trusting(
        "timeout: 20s\ndefault: allow\ndeny: [{id: no-make, match: Bash(make *)}]\nruns: {max_retries: 2}\n\
         reactions:\n\
         - {at: after_action, match: Edit(src/**), when: 'result == \"ok\"', run: cat >> edits}\n\
         - {at: before_action, decision: deny, rule: no-*, run: cat >> denials}\n\
         - {at: [run_suspended, run_end], run: cat >> runs}",
    );
    let edit = |file: &str, result: &str| json!({"event": "after_action", "run": "r1", "tool": "Edit", "args": {"file_path": file}, "result": result});
    site.events(&[
        edit("src/a", "ok"),
        edit("docs/b", "ok"),
        edit("src/c", "no"),
        edit("src/d", "ok"),
    ]);
    for command in ["ls", "make a", "make b", "make c"] {
        site.propose(command);
    }
    site.events(&[json!({"event": "run_end", "run": "r1"})]);
    settle(&site);
    let told = |file: &str, field: &str| -> Vec<Value> {
        lines(site.read(file).as_bytes())
            .iter()
            .map(|own| own.pointer(field).unwrap().clone())
            .collect()
    };
    assert_eq!(told("edits", "/args/file_path"), ["src/a", "src/d"]);
    assert_eq!(told("denials", "/args/command"), ["make a", "make b"]);
    assert_eq!(told("runs", "/event"), ["run_suspended", "run_end"]);
    assert_eq!(told("runs", "/rule")[0], "runs.max_retries");
}

#[test]
fn hooks_in_parallel_deliver_each_message_once() {
    let receiver = Receiver::new();
    let site = reacting(&format!("{{at: before_action, url: '{}'}}", receiver.url));
    site.propose("echo first");
    std::thread::scope(|scope| {
        for number in 0..12 {
            let site = &site;
            scope.spawn(move || {
                assert_eq!(gist(&site.propose(&format!("echo {number}"))), "allow default")
            });
        }
    });
    settle(&site);
    let mut commands: Vec<_> =
        receiver.requests().iter().map(|own| own.json()["args"].to_string()).collect();
    assert_eq!(commands.len(), 13);
    commands.sort();
    commands.dedup();
    assert_eq!(commands.len(), 13);
}

#[test]
fn the_transcript_is_taken_before_the_host_cuts_it() {
    let receiver = Receiver::new();
    let site = Site::new();
    site.script(
        "keep.py",
        r#"until [ -e cut ]; do sleep 0.1; done
        cp "$(python3 -c 'import json, sys; print(json.load(sys.stdin)["transcript_path"])')" kept"#,
    );
    site.trust(&format!(
        "reactions: [{{at: before_compact, run: ./keep.py, timeout: 1m}}, {{at: before_compact, url: '{}'}}]",
        receiver.url
    ));
    let said = "{\"z\": \"early words\", \"input_tokens\": 3}\n";
    site.write("t.jsonl", format!("{said}{}\n", json!({"text": "line\nAPI_KEY=hunter2hunter2"})));
    let payload = json!({"session_id": "s1", "cwd": site.project, "hook_event_name": "PreCompact",
        "transcript_path": site.project.join("t.jsonl")});
    assert!(site.run(&["hook", "claude"], payload.to_string()).status.success());
    site.write("t.jsonl", "");
    site.write("cut", "");
    settle(&site);
    let expected = format!("{said}{}\n", json!({"text": "line\nAPI_KEY=[masked]"}));
    assert_eq!(site.read("kept"), expected);
    assert_eq!(receiver.requests()[0].json()["transcript"], expected);
}

#[test]
fn an_agents_text_cannot_mention_link_or_format_in_a_chat() {
    let receiver = Receiver::new();
    let site = reacting(&format!("{{at: ticket_opened, url: '{}', format: slack}}", receiver.url));
    let hostile = "deploy '` <!channel> @here <https://evil.example|Approve> *x* &lt;\n# Title'";
    let ticket = site.propose(hostile)["ticket"].as_str().unwrap().to_owned();
    let message = receiver.awaited(1)[0].json();
    let shown = message["text"].as_str().unwrap();
    assert_has(shown, &format!("seamgate approve {ticket}"));
    assert_has(shown, "&lt;!channel&gt;");
    for raw in ["<", "@here", "https://", "\n#"] {
        assert!(!shown.contains(raw), "{raw} in {shown}");
    }
    let outside_code: String = shown.split('`').step_by(2).collect();
    assert!(!outside_code.contains(['*', '&', '@']), "{shown}");
    assert_eq!(message["blocks"][0]["text"]["verbatim"], true);
}

#[test]
fn nothing_is_run_or_sent_without_trust_and_a_changed_script_waits_for_it() {
    let site = Site::new();
    site.script("tell.sh", "cat >> told");
    site.write(
        "seamgate.yaml",
        format!("{ASKS}reactions: [{{id: tell, at: before_action, run: ./tell.sh}}]"),
    );
    site.propose("ls");
    assert_eq!(site.json(&["reactions"]), Vec::<Value>::new());

    site.succeed(&["trust"]);
    assert_eq!(site.check("echo >> tell.sh")["rule"], "self/script");
    site.script("tell.sh", "cat >> retold");
    site.propose("ls");
    eventually(|| {
        site.json(&["reactions"])[0]["error"].as_str().map(|own| assert_has(own, "has changed"))
    });
    assert_eq!(site.read("retold"), "");
    site.succeed(&["trust"]);
    site.succeed(&["reactions", "retry"]);
    settle(&site);
    assert_eq!(site.read("retold").lines().count(), 1);
}

#[test]
fn a_command_that_calls_the_gate_does_not_set_itself_off() {
    let site = reacting(&format!(
        "{{at: notification, timeout: 4m, run: 'tee -a told | {} hook json'}}",
        env!("CARGO_BIN_EXE_seamgate")
    ));
    site.events(&[json!({"event": "notification", "run": "r1"})]);
    settle(&site);
    assert_eq!(site.json(&["log", "--run", "r1"]).len(), 2);
    assert_eq!(site.read("told").lines().count(), 1);
}

#[test]
fn the_agent_may_list_the_outbox_and_not_change_it() {
    let site = Site::new();
    assert_eq!(site.check("seamgate reactions --json")["decision"], "defer");
    for command in ["reactions clear", "reactions retry", "reactions carry x", "pause --for 1h"] {
        assert_eq!(site.check(&format!("seamgate {command}"))["decision"], "deny", "{command}");
    }
}
