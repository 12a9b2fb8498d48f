//! The audit trail.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Site, assert_has, text};

fn action(run: &str, command: &str) -> Value {
    json!({"event": "before_action", "run": run, "call": command, "tool": "Bash", "args": {"command": command}})
}

fn busy_site() -> Site {
    let site = Site::trusting("default: allow\ndeny: [{id: no-b, match: Bash(make b)}]");
    site.events(&[
        action("r1", "make a"),
        action("r1", "make b"),
        action("r2", "make b"),
        action("r2", "ls"),
    ]);
    site
}

fn sql(site: &Site, statement: &str) {
    site.run(&["log"], "");
    rusqlite::Connection::open(site.state.join("seamgate.db"))
        .unwrap()
        .execute_batch(statement)
        .unwrap();
}

#[test]
fn a_credential_without_a_name_beside_it_is_masked_too() {
    let site = Site::trusting("deny: [{match: login, when: int(args.password) < 9}]");
    let edit = json!({"file_path": ".env", "old_string": "A=1", "new_string": "A=hunter2"});
    site.events(&[
        json!({"event": "before_action", "tool": "login", "args": {"password": "hunter2"}}),
        json!({"event": "after_action", "tool": "Edit", "args": edit, "result": "B=hunter2"}),
    ]);
    let log = site.succeed(&["log", "--all", "--json"]);
    assert!(log.contains("is not a number") && log.contains(".env"), "{log}");
    assert!(!log.contains("hunter2"), "{log}");
}

#[test]
fn an_effect_is_joined_to_its_attempt() {
    let site = Site::new();
    site.claude(site.before("ls"));
    let mut after = site.payload("PostToolUse", "c1", "Bash", &json!({"command": "ls"}));
    after["tool_response"] = json!({"stdout": "README.md"});
    site.claude(after.to_string());
    let [attempt, effect] = &site.json(&["log"])[..] else { panic!() };
    assert_eq!([&attempt["event"], &effect["event"]], ["before_action", "after_action"]);
    assert_has(&attempt["execution_id"], "x_");
    assert_has(&attempt["policy"], "sha256:");
    assert_eq!(attempt["execution_id"], effect["execution_id"]);
    assert_eq!(effect["result"]["stdout"], "README.md");
    assert_eq!(site.state.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn pruning_hides_no_bad_record() {
    let site = busy_site();
    sql(&site, "UPDATE records SET time = time - 1 WHERE seq = 2");
    assert_has(site.fail(&["log", "prune", "--older-than", "0s"]), "bad record: 2");
    assert_eq!(site.json(&["log", "--all"])[0]["seq"], 1);
}

#[test]
fn filters_combine() {
    let site = busy_site();
    for (filter, count) in [
        ("--run r1", 2),
        ("--tool Bash --decision DENY", 2),
        ("--rule no-b --run r2", 1),
        ("--tool Read", 0),
        ("--since 1h --event before_action", 4),
        ("--until 1h", 0),
        ("--since 2999-01-01", 0),
        ("-n 3", 3),
    ] {
        let args: Vec<&str> = ["log"].into_iter().chain(filter.split(' ')).collect();
        assert_eq!(site.json(&args).len(), count, "{filter}");
    }
}

#[test]
fn following_prints_records_as_they_come() {
    let site = busy_site();
    let mut following =
        site.command(&["log", "--follow", "--json", "--run", "r2"]).spawn().unwrap();
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines();
    assert_has(lines.nth(1).unwrap().unwrap(), "\"ls\"");
    site.events(&[action("r1", "make c"), action("r2", "make d")]);
    assert_has(lines.next().unwrap().unwrap(), "make d");
    following.kill().unwrap();
    following.wait().unwrap();
}

#[test]
fn verify_names_the_first_bad_record() {
    for tampering in [
        "UPDATE records SET body = replace(body, '\"deny\"', '\"allow\"')",
        "UPDATE records SET time = time + 1 WHERE seq >= 3",
        "UPDATE records SET run = 'other' WHERE seq = 3",
        "DELETE FROM records WHERE seq = 3",
    ] {
        let site = busy_site();
        assert_eq!(site.json(&["log", "verify"])[0]["records"], 5);
        sql(&site, tampering);
        assert_eq!(site.run(&["log", "verify"], "").status.code(), Some(1));
        assert_eq!(site.json(&["log", "verify"])[0]["first_bad"], 3, "{tampering}");
    }
}

#[test]
fn a_kept_head_shows_a_log_cut_short_or_rewritten() {
    let site = busy_site();
    let head = site.succeed(&["log", "verify"]);
    let verify = || site.run(&["log", "verify", "--head", &head], "");
    site.events(&[action("r3", "ls")]);
    assert!(verify().status.success());
    sql(&site, "DELETE FROM records WHERE seq > 3");
    assert_has(text(&verify().stdout), "ends before the kept head");
    site.events(&[action("r4", "ls"), action("r5", "ls")]);
    assert_has(text(&verify().stdout), "rewritten");
    std::fs::remove_dir_all(&site.state).unwrap();
    assert!(!verify().status.success());
}

#[test]
fn credentials_never_reach_the_disk() {
    let site = Site::new();
    let command = "API_TOKEN=hunter2 deploy --password hunter2 https://me:hunter2@example.com";
    for (tool, input, response) in [
        ("Bash", json!({ "command": command }), json!({"stdout": "Authorization: Bearer hunter2"})),
        (
            "mcp__db__connect",
            json!({"options": {"password": "hunter2"}}),
            json!({"session_token": "hunter2"}),
        ),
        ("Read", json!({"file_path": "config/secrets/api.key"}), json!({"content": "hunter2"})),
    ] {
        site.claude(site.payload("PreToolUse", tool, tool, &input).to_string());
        let mut after = site.payload("PostToolUse", tool, tool, &input);
        after["tool_response"] = response;
        site.claude(after.to_string());
    }
    site.claude(site.before(&format!("{command}; rm -rf /")));
    assert!(
        !text(&std::fs::read(site.state.join("seamgate.journal")).unwrap()).contains("hunter2")
    );
    assert_eq!(site.json(&["log"]).len(), 7);
    for file in ["seamgate.db", "seamgate.db-wal"] {
        assert!(
            !text(&std::fs::read(site.state.join(file)).unwrap()).contains("hunter2"),
            "{file}"
        );
    }
}

#[test]
fn an_agents_text_cannot_steer_the_terminal() {
    let site = Site::new();
    site.events(&[action("r\u{1b}[2J", "echo \u{1b}]0;x\u{7}\u{202e}\n2027-01-01  forged")]);
    for shown in [site.succeed(&["log"]), site.succeed(&["tickets"]), site.succeed(&["runs"])] {
        assert!(
            !shown.contains(['\u{1b}', '\u{7}', '\u{202e}']) && !shown.contains("\n2027-01-01"),
            "{shown:?}"
        );
    }
}
