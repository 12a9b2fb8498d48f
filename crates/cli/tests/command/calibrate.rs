//! `report`, `replay`, `review`, CSV and tests from the log, as a person meets them.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, text};

const POLICY: &str = "# Ours.\r\ndefault: allow\r\ndeny: [{id: no-b, match: Bash(make b)}]\r\n";

fn bash(command: &str) -> Value {
    json!({"event": "before_action", "run": "r1", "tool": "Bash", "args": {"command": command}})
}

#[test]
fn a_replay_is_markdown_with_like_changes_grouped_and_agent_text_inert() {
    let site = Site::trusting(POLICY);
    let hostile = "make a '` [x](http://e.org) @all <img src=x> ``\n# Title \u{1b}[2J'";
    site.events(&["make a", "make a", hostile, "make b", "ls"].map(bash));
    assert_has(site.succeed(&["replay"]), "No change in 5 past verdicts.");
    assert!(site.json(&["replay", "--policy", "seamgate.yaml"]).is_empty());
    site.write("new.yaml", "default: allow\nask: [{id: a, match: Bash(make a *)}]");
    assert_eq!(
        site.succeed(&["replay", "--policy", "new.yaml"]),
        r#"## Replay under `new.yaml`

4 of 5 past verdicts would change: 1 looser, 3 tighter.

### Looser

- 1 × `Bash`: **deny** by `no-b` → **allow** (default)
  - `make b` (record 5)

### Tighter

- 3 × `Bash`: **allow** (default) → **ask** by `a`
  - `make a` (2 times from record 2)
  - ``` make a '` [x](http://e.org) @all <img src=x> ``\n# Title \u{1b}[2J' ``` (record 4)
"#
    );
    let changes = site.json(&["replay", "--policy", "new.yaml"]);
    assert_eq!((changes.len(), &changes[3]["now"]["decision"]), (4, &json!("allow")));
    assert_eq!(site.json(&["log", "--all"]).len(), 6);
    site.write("new.yaml", "deny: [Bash(");
    assert_has(text(&site.run(&["replay", "--policy", "new.yaml"], "").stderr), "new.yaml:1");
}

#[test]
fn a_replay_leaves_out_what_another_projects_policy_judged() {
    let site = Site::trusting(POLICY);
    let mut elsewhere = bash("make b");
    (elsewhere["run"], elsewhere["cwd"]) = (json!("r2"), json!(site.outside("other")));
    site.events(&[bash("make b"), elsewhere]);
    assert_has(site.succeed(&["replay"]), "No change in 1 past verdicts. Left out");
    assert_eq!(site.json(&["replay", "--all-projects"])[0]["run"], "r2");
}

#[test]
fn a_loss_is_replayed_as_it_stood() {
    let site = Site::trusting("default: allow");
    site.write("draft.txt", "a day's work");
    site.claude(site.before("rm draft.txt"));
    site.git(&["add", "-A"]);
    site.git(&["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "Keep"]);
    assert_eq!(site.check("rm draft.txt")["decision"], "allow");
    site.write("new.yaml", "default: allow\ndeny: [{id: keep, match: Delete, only_if: lost}]");
    let [change] = &site.json(&["replay", "--policy", "new.yaml"])[..] else { panic!() };
    assert_eq!([&change["was"]["decision"], &change["now"]["rule"]], ["ask", "keep"]);
}

#[test]
fn a_logged_action_becomes_a_test_that_passes() {
    let site = Site::trusting(POLICY);
    let mut in_folder = bash("cat ../.env");
    in_folder["cwd"] = json!(site.project.join("src"));
    let odd = json!({"event": "before_action", "tool": "post", "actor": "bot", "args": {"a": "it's\n\u{202e}: #", "n": 1.5}});
    let verdicts = site.events(&[bash("make b # it's\nls"), in_folder, odd]);
    site.claude(
        site.payload("PreToolUse", "c1", "Read", &json!({"file_path": site.project.join(".env")}))
            .to_string(),
    );
    assert_has(
        site.succeed(&["test", "--from", "5"]),
        r#"{tool: 'Read', args: {"file_path":".env"}, expect: ask"#,
    );
    let checked = site.run(&["check", "--from", "2"], "");
    assert_eq!(checked.status.code(), Some(2));
    assert_has(text(&checked.stdout), "expect: deny, rule: 'no-b'}");
    let ids = [
        "2",
        verdicts[1]["ticket"].as_str().unwrap(),
        verdicts[2]["execution_id"].as_str().unwrap(),
        "5",
    ];
    for (before, id) in ids.iter().enumerate() {
        assert_has(
            site.succeed(&["test", "--from", id, "--append"]),
            &format!(". {} test", before + 1),
        );
    }
    let edited = std::fs::read_to_string(site.project.join("seamgate.yaml")).unwrap();
    assert!(
        edited.starts_with(POLICY)
            && edited.matches('\n').count() == edited.matches("\r\n").count()
    );
    let wanted = site.run(&["test", "--from", "2", "--expect", "pass", "--append"], "");
    assert_has(text(&wanted.stdout), "5 tests, 1 failed");
    assert_has(
        text(&site.run(&["test", "--from", "1"], "").stderr),
        "there is no proposed action 1",
    );
}

#[test]
fn exported_text_cannot_become_a_formula() {
    let site = Site::new();
    let texts =
        ["=1+1", "+1+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a,\"=1", "x\n=1"];
    site.events(
        &texts.map(
            |own| json!({"event": "prompt", "run": own, "actor": own, "text": own, "cost": -1}),
        ),
    );
    let sheet = site.succeed(&["log", "--csv"]);
    assert!(sheet.starts_with("seq,time,event,") && sheet.lines().count() == texts.len() + 1);
    for row in csv::Reader::from_reader(sheet.as_bytes()).records() {
        let row = row.unwrap();
        let mut cells = row.iter().filter(|cell| *cell != "-1").flat_map(|cell| cell.split(';'));
        assert!(!cells.any(|cell| cell.trim().starts_with(['=', '+', '-', '@'])), "{row:?}");
    }
    assert_has(&sheet, ",'=1+1,");
    assert_eq!(site.succeed(&["log", "--csv", "-n", "2"]).lines().count(), 3);
}

#[test]
fn the_report_and_the_review_queue_read_well_and_show_agent_text_as_text() {
    let site =
        Site::trusting(&format!("{POLICY}flag: [{{id: look, match: Bash(ls *)}}]\nask: [idle]"));
    assert_has(site.succeed(&["review"]), "Nothing waits");
    let odd = json!({"event": "before_action", "tool": "x\u{1b}[2J\nRules"});
    site.events(&[bash("make b"), bash("make b"), bash("make b"), bash("ls \u{202e}"), odd]);
    let (report, queue) = (site.succeed(&["report"]), site.succeed(&["review"]));
    for part in
        ["3 denied", "never fired\n  idle\n", "keep leaning", "latency: median", "new, undeclared"]
    {
        assert_has(&report, part);
    }
    assert_has(&queue, "flagged by look");
    assert!(!(report + &queue).contains(['\u{1b}', '\u{202e}']));
    assert!(!site.run(&["review", "close", "5"], "").status.success());
    site.succeed(&["review", "close", "5", "--note", "Harmless."]);
    assert_eq!(site.json(&["report", "--since", "1h"])[0]["reviews"], 0);
}

#[test]
fn what_is_pruned_leaves_the_report_and_the_queue_and_the_rest_still_verifies() {
    let site = Site::trusting(&format!("{POLICY}flag: [Bash(ls *)]\nask: [Bash(make a)]"));
    let verdicts = site.events(&["ls old", "make a", "make b"].map(bash));
    site.succeed(&["approve", verdicts[1]["ticket"].as_str().unwrap()]);
    assert_eq!(site.json(&["report"])[0]["reviews"], 1);
    assert_has(site.succeed(&["log", "prune", "--older-than", "1h"]), "Removed 0 records");
    // Records are timed to the millisecond.
    std::thread::sleep(std::time::Duration::from_millis(5));
    assert_eq!(site.json(&["log", "prune", "--older-than", "0s"])[0]["records"], 6);
    site.events(&["ls new", "ls closed"].map(bash));
    site.succeed(&["review", "close", "9", "--note", "Fine."]);
    let report = &site.json(&["report"])[0];
    assert_eq!(report["verdicts"], json!({"allow": 2, "defer": 0, "ask": 0, "deny": 0}));
    let [review] = &site.json(&["review"])[..] else { panic!() };
    assert_eq!(review["record"]["args"]["command"], "ls new");
    assert_eq!(site.json(&["log", "verify"])[0]["records"], 4);
    assert_eq!(site.json(&["tickets", "--all"])[0]["status"], "approved");
    assert_has(site.succeed(&["replay"]), "No change in 2 past verdicts.");
}
