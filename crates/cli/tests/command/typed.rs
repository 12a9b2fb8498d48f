//! Files, events and arguments as people save and type them, and projects inside projects.

use serde_json::json;

use crate::support::{Site, assert_cases, assert_has, lines, text};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_file_in_another_encoding_is_named_as_such() {
    let cases: [(&str, &[&str]); 3] = [
        ("seamgate.yaml", &["test"]),
        ("seamgate-baseline.jsonl", &["scan"]),
        ("../.claude/settings.json", &["init", "--host", "Claude"]),
    ];
    for (file, command) in cases {
        let site = Site::new();
        for (bytes, cause) in [(utf16("{}"), "UTF-16"), (b"\n\xe9".into(), "line 2 is not UTF-8")] {
            site.write(file, bytes);
            let output = site.run(command, "");
            assert!(!output.status.success(), "{file}");
            assert_has(text(&output.stdout) + &text(&output.stderr), cause);
        }
    }
}

#[test]
fn events_are_read_as_saved_or_refused_with_the_cause() {
    let site = Site::new();
    let event = json!({"event": "before_action", "tool": "bash", "args": {"command": "rm -rf ~"}});
    let verdicts = |input: &[u8]| lines(&site.run(&["hook", "JSON"], input).stdout);
    let saved = verdicts(format!("\u{feff}\r\n{event}\r\n\t\r\n").as_bytes());
    assert_eq!(
        (saved.len(), &saved[0]["decision"], &saved[0]["code"]),
        (1, &json!("deny"), &json!("rule"))
    );
    for (input, cause) in [
        (utf16(&event.to_string()), "UTF-16"),
        (format!("{event:#}").into(), "one line"),
        (event.to_string().replace('"', "”").into(), "curly quotes"),
    ] {
        assert_has(&verdicts(&input)[0]["fault"]["message"], cause);
    }
}

#[test]
fn a_sweep_finds_a_protected_folder_whose_accent_is_encoded_another_way() {
    let site = Site::trusting("deny: [Read(/caf\u{e9}/**), Read(cle\u{301}.txt)]");
    site.write("cafe\u{301}/menu", "x");
    site.write("docs/cl\u{e9}.txt", "x");
    assert_cases(&site, "deny grep -r x docs \n defer grep -r x src");
    assert_eq!(site.check("grep -r x . --include=menu")["rule"], "Read(/caf\u{e9}/**)");
}

const OUTER: &str = "
default: deny
allow: [Bash(make *), Bash(cat *)]
deny: [Bash(make deploy), Read(/vendor/lib/keys/**)]";

fn decision_in(site: &Site, folder: &str, command: &str) -> String {
    let verdict = site.json(&["check", "--cwd", folder, command]).remove(0);
    assert!(verdict["fault"].is_null(), "{verdict}");
    verdict["decision"].as_str().unwrap().to_owned()
}

#[test]
fn a_nested_repository_hides_no_rule_and_gains_no_allow() {
    let site = Site::trusting(OUTER);
    site.git(&["init", "--quiet", "vendor/lib"]);
    let decision = |command| decision_in(&site, "vendor/lib", command);
    assert_eq!(decision("make deploy"), "deny");
    assert_eq!(decision("cat keys/a"), "deny");
    assert_eq!(decision("cmake ."), "deny");
    assert_eq!(decision("make all"), "defer");

    site.write("vendor/lib/seamgate.yaml", "allow: [Bash(make *)]\nask: [Read(/notes)]");
    let trusted = site.command(&["trust"]).current_dir(site.project.join("vendor/lib")).status();
    assert!(trusted.unwrap().success());
    assert_eq!(decision("make deploy"), "deny");
    assert_eq!(decision("make all"), "allow");
    assert_eq!(decision("cat notes"), "ask");
}

#[test]
fn a_policy_that_appears_around_a_repository_holds_at_once() {
    let site = Site::new();
    let decision = || site.claude(site.before("make deploy")).0;
    assert_eq!(decision(), "defer");
    site.write("../seamgate.yaml", "deny: [Bash(make deploy)]");
    assert_eq!(decision(), "deny");
}

#[test]
fn a_worktree_inside_its_repository_is_judged_as_that_repository() {
    let site = Site::trusting("default: deny\nallow: [Edit(src/**)]");
    site.git(&["add", "seamgate.yaml"]);
    site.git(&["commit", "--quiet", "--message", "Add a policy"]);
    site.git(&["worktree", "add", "--quiet", "trees/fix"]);
    assert_eq!(decision_in(&site, "trees/fix", "echo 1 > src/new.py"), "allow");
}

#[test]
fn a_ticket_is_found_by_its_id_as_it_is_copied() {
    let site = Site::new();
    let asked = site.events(&[json!({"event": "before_action", "run": "r", "tool": "pay"})]);
    let id = asked[0]["ticket"].as_str().unwrap();
    assert_has(site.succeed(&["approve", &format!("`{}`.", id.to_uppercase())]), id);
}

#[test]
fn a_baseline_holds_however_it_is_saved() {
    let site = Site::new();
    site.write("caf\u{e9}.py", "import os\ndef r\u{e9}gler():\n    os.remove('a')\n");
    assert!(!site.run(&["scan"], "").status.success());
    site.succeed(&["scan", "--update-baseline"]);
    let written = std::fs::read_to_string(site.project.join("seamgate-baseline.jsonl")).unwrap();
    let saved = written.replace('\u{e9}', "e\u{301}").replace('\n', "\r\n\r\n");
    site.write("seamgate-baseline.jsonl", format!("\u{feff}{saved}"));
    site.succeed(&["scan"]);
}
