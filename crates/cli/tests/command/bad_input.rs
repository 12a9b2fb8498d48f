//! Whatever goes wrong ends in a well-formed refusal that names the cause.

use std::fs;
use std::io::Write;

use serde_json::json;

use crate::support::{Site, answer, assert_has, feed, lines, text};

/// Tests must not depend on how busy the machine is.
const PATIENT: &str = "timeout: 20s\n";

#[track_caller]
fn assert_fault((decision, reason): (String, String), cause: &str) {
    assert_eq!(decision, "deny", "{reason}");
    assert_has(&reason, "could not evaluate");
    assert_has(&reason, cause);
}

/// The hook's answer from a shell that has run `setup`.
fn after_setup(site: &Site, setup: &str, payload: &str) -> (String, String) {
    let script = format!("{setup}; exec \"$0\" hook claude");
    answer(&feed(site.program("bash", &["-c", &script, env!("CARGO_BIN_EXE_seamgate")]), payload))
}

#[test]
fn broken_json_is_refused_and_recorded() {
    let site = Site::new();
    let whole = site.before("git status");
    let doubled = whole.replace(r#""command":"#, r#""command":"rm -rf ~","command":"#);
    let cases = [
        ("", "empty"),
        (&whole[..whole.len() - 1], "EOF"),
        (&doubled, "duplicate key `command`"),
        (&"[".repeat(5000), "recursion"),
        (&whole.replace(r#""git status""#, "7"), "`command`"),
    ];
    for (input, cause) in cases {
        assert_fault(site.claude(input), cause);
    }
    assert_eq!(site.json(&["log", "--decision", "deny"]).len(), cases.len());
}

#[test]
fn hook_json_answers_every_line_and_goes_on() {
    let site = Site::trusting("default: allow");
    let good = r#"{"event":"before_action","run":"r","tool":"pay","args":{"amount":5}}"#;
    let bad = [
        (good.replace("args", "arg"), "did you mean `args`"),
        (good.replace("before_action", "before"), "unknown variant"),
        (good.replace(":5", ":500.00000000000000001"), "cannot be held exactly"),
        (good.replace(r#""tool":"pay","#, ""), "names no `tool`"),
        (good.replace("pay", " pay"), "white space"),
        ("[]".to_owned(), "JSON object"),
    ];
    let input: String = bad.iter().map(|(line, _)| format!("{line}\r\n\r\n")).collect();
    let verdicts = lines(&site.run(&["hook", "json"], format!("\u{feff}{input}{good}")).stdout);
    assert_eq!(verdicts.len(), bad.len() + 1);
    for (verdict, (_, cause)) in verdicts.iter().zip(&bad) {
        assert_eq!([&verdict["decision"], &verdict["code"]], ["deny", "fault"]);
        assert_has(&verdict["fault"]["message"], cause);
    }
    assert_eq!(verdicts[bad.len()]["decision"], "allow");
    assert_eq!(lines(&site.run(&["hook", "json"], "").stdout)[0]["decision"], "deny");
}

#[test]
fn a_broken_or_missing_policy_refuses() {
    let site = Site::new();
    site.write("seamgate.yaml", "version: 1\ndney: [Bash]\n");
    assert_fault(
        site.claude(site.before("ls")),
        "seamgate.yaml:2:1: unknown key `dney`; did you mean `deny`?",
    );
    assert_fault(
        after_setup(&site, "export SEAMGATE_POLICY=gone.yaml", &site.before("ls")),
        "does not exist",
    );
    assert_fault(
        after_setup(&site, "rm seamgate.yaml; mkfifo seamgate.yaml", &site.before("ls")),
        "regular file",
    );
}

#[test]
fn seams_that_only_record_fail_open_and_say_so() {
    let site = Site::new();
    fs::write(&site.state, "").unwrap();
    let stop = json!({"session_id": "s", "cwd": site.project, "hook_event_name": "Stop"});
    let output = site.run(&["hook", "claude"], stop.to_string());
    assert!(output.status.success());
    let reply = lines(&output.stdout).remove(0);
    assert!(reply["decision"].is_null());
    assert_has(&reply["systemMessage"], "could not evaluate");
}

#[test]
fn an_unwritable_or_full_disk_refuses() {
    let site = Site::new();
    let hook_on = |mount: &[&str]| {
        let state =
            [site.state.to_str().unwrap(), env!("CARGO_BIN_EXE_seamgate"), "hook", "claude"];
        answer(&feed(
            site.program("bwrap", &[&["--dev-bind", "/", "/"], mount, &state].concat()),
            site.before("ls"),
        ))
    };
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    assert_fault(hook_on(&["--ro-bind", site.state.to_str().unwrap()]), "store");
    assert_fault(hook_on(&["--size", "4096", "--tmpfs"]), "store");
    assert_fault(after_setup(&site, "ulimit -f 0", &site.before("ls")), "store");
}

#[test]
fn on_error_weakens_no_other_verdict() {
    let policy =
        "on_error: allow\ndeny: [Bash(make b)]\ntools: {pay: {tier: irreversible}}\nallow: [pay]";
    let mut site = Site::new();
    site.write("own.yaml", policy);
    site.state = site.project.join("README.md");
    let with_policy =
        |payload: &str| after_setup(&site, "export SEAMGATE_POLICY=own.yaml", payload).0;
    assert_eq!(with_policy(&site.before("make a")), "defer");
    assert_eq!(with_policy(&site.before("make b")), "deny");
    assert_eq!(with_policy(&site.before(&"$(".repeat(2000))), "ask");
    assert_eq!(
        with_policy(&site.payload("PreToolUse", "c", "pay", &json!({})).to_string()),
        "deny"
    );
}

#[test]
fn a_missed_deadline_refuses() {
    let site = Site::trusting("timeout: 200ms");
    let holder = fs::File::open(site.state.join("seamgate.journal")).unwrap();
    holder.lock().unwrap();
    assert_fault(site.claude(site.before("ls")), "locked");
    drop(holder);

    let mut hook = site.command(&["hook", "claude"]).spawn().unwrap();
    let _never_closed = hook.stdin.take();
    assert_fault(answer(&hook.wait_with_output().unwrap()), "the input did not end");
    assert_eq!(site.json(&["log"]).pop().unwrap()["fault"]["kind"], "deadline");
}

#[test]
fn a_hook_that_is_stuck_at_its_first_file_refuses() {
    let site = Site::new();
    let setup = "mkdir -p $SEAMGATE_HOME; mkfifo $SEAMGATE_HOME/server.json";
    assert_fault(after_setup(&site, setup, &site.before("ls")), "no verdict came");
}

/// The tracer holds the main thread alone. Like one on a stalled file system, it handles no signal.
#[cfg(target_os = "linux")]
#[test]
fn a_hook_that_is_held_in_the_kernel_refuses_whatever_on_error_says() {
    let site = Site::trusting("on_error: allow");
    let policy = site.project.join("seamgate.yaml");
    let hold = ["-o", "/dev/null", "-e", "inject=all:delay_enter=3600s", "-P"];
    let hook = [policy.to_str().unwrap(), env!("CARGO_BIN_EXE_seamgate"), "hook", "claude"];
    let mut tracer = site.program("strace", &[&hold[..], &hook].concat()).spawn().unwrap();
    tracer.stdin.take().unwrap().write_all(site.before("ls").as_bytes()).unwrap();
    let reply = std::io::read_to_string(tracer.stdout.take().unwrap()).unwrap();
    tracer.kill().and_then(|()| tracer.wait()).unwrap();
    let [reply] = &lines(reply.as_bytes())[..] else { panic!("{reply}") };
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_has(reply, "no verdict came");
}

#[test]
fn monstrous_commands_are_refused_within_the_memory_cap() {
    let site = Site::trusting(PATIENT);
    let capped = |command: String| after_setup(&site, "ulimit -v 2000000", &site.before(&command));
    assert_fault(capped(format!("{}ls{}", "$(".repeat(2000), ")".repeat(2000))), "nest");
    assert_fault(capped(format!("echo {}", "{a,b}".repeat(64))), "brace");
    assert_fault(capped(format!("echo {}", "x".repeat(10 << 20))), "MiB");
    assert_eq!(
        capped(format!("cat > new.txt <<'E'\n{}E", "rm -rf $(x)\n".repeat(90_000))).0,
        "defer"
    );
    assert!(site.json(&["log"]).iter().all(|record| record.to_string().len() < 10_000));
}

#[test]
fn racing_hooks_on_an_empty_store_lose_nothing() {
    let site = Site::new();
    site.write(
        "seamgate.yaml",
        format!("{PATIENT}deny: [Bash(make b)]\nruns: {{max_retries: 100}}"),
    );
    // An unoptimised build compiles the policy too slowly for 64 at once, so that is done first.
    site.run(&["hook", "claude", "--policy", "seamgate.yaml"], site.before("ls"));
    for file in ["seamgate.db", "seamgate.db-wal", "seamgate.db-shm", "seamgate.journal"] {
        fs::remove_file(site.state.join(file)).unwrap();
    }
    let mut hooks: Vec<_> = (0..64)
        .map(|_| site.command(&["hook", "claude", "--policy", "seamgate.yaml"]).spawn().unwrap())
        .collect();
    for (number, hook) in hooks.iter_mut().enumerate() {
        let command = json!({"command": if number % 2 == 0 { "make a" } else { "make b" }});
        let payload = site.payload("PreToolUse", &number.to_string(), "Bash", &command);
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    }
    for (number, hook) in hooks.into_iter().enumerate() {
        let (decision, reason) = answer(&hook.wait_with_output().unwrap());
        assert_eq!(decision, if number % 2 == 0 { "defer" } else { "deny" }, "{reason}");
        assert!(!reason.contains("could not evaluate"), "{reason}");
    }
    assert_eq!(site.json(&["log", "verify"])[0]["records"], 64);
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let site = Site::new();
    site.claude(site.before("ls"));
    let file = site.state.join("seamgate.db");
    rusqlite::Connection::open(&file).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    let before = fs::read(&file).unwrap();
    let journal = site.state.join("seamgate.journal");
    let later = [b"seamgat9", &fs::read(&journal).unwrap()[8..]].concat();
    fs::write(&journal, &later).unwrap();
    assert_fault(site.claude(site.before("ls")), "newer seamgate");
    assert_eq!(fs::read(&journal).unwrap(), later);
    fs::remove_file(journal).unwrap();
    assert_fault(site.claude(site.before("ls")), "newer seamgate");
    assert_has(text(&site.run(&["log"], "").stderr), "newer seamgate");
    assert_eq!(fs::read(&file).unwrap(), before);
}

#[test]
fn a_user_with_no_account_and_no_home_gets_an_answer() {
    let site = Site::new();
    let stranger =
        ["--dev-bind", "/", "/", "--unshare-user", "--uid", "54321", "--unsetenv", "HOME"];
    let hook = [env!("CARGO_BIN_EXE_seamgate"), "hook", "claude"];
    let output =
        feed(site.program("bwrap", &[&stranger[..], &hook].concat()), site.before("rm -r notes"));
    assert_eq!(answer(&output).0, "ask");
}
