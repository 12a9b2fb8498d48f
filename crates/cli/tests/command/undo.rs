//! `seamgate undo` of a call whose tool has a compensation.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::keep::PATIENT;
use crate::support::{Site, assert_has, text};

impl Site {
    /// Has a call of `tool` let through, and reports `outcome` for it. Gives its execution's id.
    fn called(&self, tool: &str, args: &Value, outcome: Option<(&str, Value)>) -> String {
        let mut event = json!({"event": "before_action", "run": "r1", "tool": tool, "args": args});
        static CALLS: AtomicU64 = AtomicU64::new(0);
        event["call"] = format!("call-{}", CALLS.fetch_add(1, Ordering::Relaxed)).into();
        let execution = self.events(std::slice::from_ref(&event))[0]["execution_id"].clone();
        if let Some((field, value)) = outcome {
            (event["event"], event[field]) = ("after_action".into(), value);
            self.events(&[event]);
        }
        execution.as_str().unwrap().to_owned()
    }
}

const DRAFTS: &str = "timeout: 20s
tools:
  draft: {tier: reversible, undo: sh undo.sh}
  note: {tier: reversible}
  look: {tier: read}
";

fn drafting(script: &str) -> Site {
    let site = Site::new();
    site.write("undo.sh", format!("cat >> calls; echo >> calls; {script}"));
    site.write("seamgate.yaml", DRAFTS);
    site.succeed(&["trust"]);
    site
}

#[test]
fn a_compensation_gets_the_call_whole_and_runs_once_in_a_race() {
    let site = drafting("echo '{\"deleted\": 17}'");
    let args = json!({"title": "$(touch run) ".repeat(2000), "password": "not-in-the-log"});
    let execution = site.called("draft", &args, Some(("result", json!({"id": 17}))));
    let racers: Vec<_> =
        (0..8).map(|_| site.command(&["undo", &execution]).spawn().unwrap()).collect();
    let won = racers
        .into_iter()
        .filter_map(|own| own.wait_with_output().ok())
        .filter(|own| own.status.success());
    assert_eq!(won.count(), 1);
    site.fail(&["undo", &execution, "--force"]);
    let told: Value = serde_json::from_str(&site.read("calls")).unwrap();
    assert_eq!((&told["args"], &told["result"]["id"]), (&args, &json!(17)));
    let [record] = &site.json(&["log", "--event", "undo"])[..] else { panic!() };
    assert_eq!(
        (&record["execution_id"], &record["result"]["deleted"]),
        (&json!(execution), &json!(17))
    );

    for tool in ["note", "look"] {
        let execution = site.called(tool, &json!({}), Some(("result", json!(1))));
        assert_has(site.fail(&["undo", &execution]), "no inverse");
    }
    assert_has(site.fail(&["undo", "x_none"]), "there is no execution x_none");
}

#[test]
fn a_compensation_is_not_repeated_after_a_failure_or_a_crash() {
    let site = drafting(". ./ending");
    let done = || site.called("draft", &json!({}), Some(("result", json!(1))));
    let (failing, crashing) = (done(), done());
    site.write("ending", "echo busy >&2; exit 3");
    assert_has(site.fail(&["undo", &failing]), "code 3 (busy)");
    assert_has(site.fail(&["undo", &failing]), "--force");
    assert_eq!(site.read("calls").lines().count(), 1);

    site.write("ending", "echo > started; until [ -e go ]; do sleep 0.05; done");
    site.sh("mkfifo started");
    let mut undoing = site.command(&["undo", &crashing]).spawn().unwrap();
    site.read("started");
    undoing.kill().and_then(|()| undoing.wait()).unwrap();
    site.write("go", "");
    site.fail(&["undo", &crashing]);
    assert_eq!(site.read("calls").lines().count(), 2);

    site.write("ending", "true");
    for outcome in [None, Some(("error", json!("refused")))] {
        assert_has(site.fail(&["undo", &site.called("draft", &json!({}), outcome)]), "--force");
    }
    site.succeed(&["undo", &failing, "--force"]);
    assert_eq!(site.read("calls").lines().count(), 3);
}

#[test]
fn pruning_forgets_what_an_old_compensation_would_be_told() {
    let site = drafting("true");
    let execution = site.called("draft", &json!({}), Some(("result", json!(1))));
    site.succeed(&["log", "prune", "--older-than", "1h"]);
    assert_has(site.succeed(&["undo", "--json"]), &execution);
    site.succeed(&["log", "prune", "--older-than", "0s"]);
    site.fail(&["undo", &execution]);
}

#[test]
fn a_compensation_runs_only_as_it_was_trusted() {
    let site = drafting("");
    let execution = site.called("draft", &json!({}), Some(("result", json!(1))));
    site.write("undo.sh", "touch calls");
    assert_has(site.fail(&["undo", &execution]), "trust");
    assert!(!site.project.join("calls").exists());
    site.succeed(&["trust"]);
    site.succeed(&["undo", &execution]);
    assert!(site.project.join("calls").exists());

    site.write("seamgate.yaml", "tools:\n  pay: {tier: irreversible, undo: refund}");
    assert_has(site.fail(&["test"]), "2:35: only a tool with `tier: reversible`");
}

#[test]
fn a_compensation_can_be_a_url() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let (mut stream, mut request, mut byte) = (listener.accept().unwrap().0, Vec::new(), [0]);
        while serde_json::from_str::<Value>(text(&request).split("\r\n\r\n").nth(1).unwrap_or(""))
            .is_err()
        {
            stream.read_exact(&mut byte).unwrap();
            request.extend(byte);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\ngone").unwrap();
        text(&request)
    });
    let contract = format!("{{tier: reversible, undo: {{url: 'http://{address}/undo'}}}}");
    let site = Site::trusting(&format!("{PATIENT}tools: {{label: {contract}}}"));
    let execution = site.called("label", &json!({"name": "bug"}), Some(("result", json!(1))));
    assert_eq!(site.json(&["undo", &execution])[0]["compensation"], "gone");
    let request = server.join().unwrap();
    for part in
        ["POST /undo ", &format!("idempotency-key: undo-{execution}"), r#""args":{"name":"bug"}"#]
    {
        assert_has(&request, part);
    }
}
