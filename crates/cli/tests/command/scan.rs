//! What `seamgate scan` prints, and how it exits.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, lines, text};

const AGENT: &str = "import requests\n@gate.tool()\ndef refund():\n    requests.post(u)\neval(x)\n";

#[test]
fn only_what_fails_is_a_row() {
    let site = Site::new();
    site.write("agent.py", AGENT);
    assert_has(site.succeed(&["scan"]), "agent.py:5:1: not seen: eval: text run as code");
    assert!(site.json(&["scan"]).is_empty());
    assert_eq!(site.json(&["scan", "--all"])[0]["status"], "gated");

    site.write("app/mail.ts", "\nawait fetch(u, { method: 'POST' });");
    let output = site.run(&["scan", "app", "--json"], "");
    assert_eq!(output.status.code(), Some(1));
    let row = json!({"path": "app/mail.ts", "line": 2, "column": 7, "call": "fetch", "kind": "http",
        "status": "ungated", "certain": true, "function": ""});
    assert_eq!(lines(&output.stdout), [row]);
    assert_has(text(&output.stderr), "Scanned 1 file: 1 ungated side effect.");

    assert_has(site.succeed(&["scan", "--update-baseline"]), "Wrote seamgate-baseline.jsonl.");
    let log: Value = serde_json::from_str(&site.succeed(&["scan", "--sarif"])).unwrap();
    assert_eq!(log["runs"][0]["results"][1]["suppressions"][0]["kind"], "external");
}

#[test]
fn a_file_that_does_not_parse_is_named() {
    let site = Site::new();
    site.write("broken.py", "def (");
    let output = site.run(&["scan", "--json"], "");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(lines(&output.stdout)[0]["status"], "error");
    assert_has(text(&output.stderr), "broken.py:1:5: error: does not parse: ");
}

#[test]
fn an_agent_may_scan_but_not_accept_its_own_findings() {
    let site = Site::trusting("default: allow");
    assert_eq!(site.check("seamgate scan --json")["decision"], "allow");
    for command in ["seamgate scan . --update-baseline", "echo x >> seamgate-baseline.jsonl"] {
        assert_eq!(site.check(command)["rule"], "self/settings", "{command}");
    }
}
