//! Files that have lost what they held, and a disk that is full.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Site, answer, assert_has, feed, gist, lines, text};

const PATIENT: &str = "timeout: 20s\n";
const DENYING: &str = "timeout: 20s\ndeny: [Bash(make b)]";
const PAGE: u64 = 2048;

fn cut(file: &Path, length: u64) {
    File::options().write(true).open(file).unwrap().set_len(length).unwrap();
}

#[test]
fn an_emptied_policy_keeps_its_denials_in_every_layer() {
    for layer in ["user", "included", "named", "managed", "project"] {
        let site = Site::new();
        let etc = site.outside("etc");
        let file = match layer {
            "user" => site.home.join(".config/seamgate/policy.yaml"),
            "included" => {
                site.write("../.config/seamgate/policy.yaml", "include: [more.yaml]");
                site.home.join(".config/seamgate/more.yaml")
            }
            "named" => site.outside("named.yaml"),
            "managed" => etc.join("seamgate/policy.yaml"),
            _ => site.project.join("seamgate.yaml"),
        };
        let hook = |command: &str| {
            let mut hook = site.command(&["hook", "claude"]);
            if layer == "named" {
                hook.env("SEAMGATE_POLICY", &file);
            } else if layer == "managed" {
                let mounts = ["--dev-bind", "/", "/", "--bind", etc.to_str().unwrap(), "/etc"];
                hook = site.program("bwrap", &mounts);
                hook.args([env!("CARGO_BIN_EXE_seamgate"), "hook", "claude"]);
            }
            feed(hook, site.before(command))
        };
        let decisions = || ["make a", "make b"].map(|command| answer(&hook(command)).0);
        let write = |text: &str| site.write(file.to_str().unwrap(), text);

        write(DENYING);
        assert_eq!(decisions(), ["defer", "deny"], "{layer}");
        write("");
        assert_has(
            text(&hook("ls").stdout),
            &format!("{} is empty", file.file_name().unwrap().display()),
        );
        for blank in ["", " \n\t\r\n", "\u{feff}\n"] {
            write(blank);
            assert_eq!(decisions(), ["defer", "deny"], "{layer} {blank:?}");
        }

        write("{}");
        if layer == "project" {
            site.succeed(&["trust"]);
        }
        assert_eq!(decisions(), ["defer", "defer"], "{layer}");
    }
}

#[test]
fn a_policy_that_never_held_anything_stops_nothing_and_is_pointed_out() {
    let site = Site::trusting(PATIENT);
    site.write("../.config/seamgate/policy.yaml", "");
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    assert_has(&site.check("ls")["notice"], "policy.yaml is empty, so it holds no rules");
}

/// A store with a halt on `rogue`, and some pages of each table in its main file.
fn used() -> Site {
    let site = Site::trusting(&format!("{PATIENT}default: allow"));
    site.succeed(&["halt", "--actor", "rogue"]);
    let event = |run| json!({"event": "before_action", "run": format!("r{run}"), "tool": "look"});
    site.events(&(0..40).map(event).collect::<Vec<_>>());
    site.succeed(&["halt", "--actor", "other"]);
    site
}

fn act(site: &Site, actor: &str) -> Value {
    let event = json!({"event": "before_action", "run": actor, "actor": actor, "tool": "look"});
    site.events(&[event]).remove(0)
}

fn doctor_on_the_store(site: &Site) -> Option<Value> {
    let findings = site.json(&["doctor", "--host", "claude"]);
    findings.into_iter().find(|own| own["status"] == "off" && own["host"].is_null())
}

/// Follows the way back that `doctor` names, which must keep the damaged file.
#[track_caller]
fn repair(site: &Site) -> Value {
    assert_has(&doctor_on_the_store(site).unwrap()["mend"], "`seamgate repair`");
    let damaged = fs::read(site.state.join("seamgate.db")).ok();
    let repaired = site.json(&["repair"]).remove(0);
    let kept = PathBuf::from(repaired["kept"].as_str().unwrap());
    assert!(fs::read(kept.join("seamgate.db")).ok() == damaged);
    if ["notes", "records"].iter().all(|own| repaired["incomplete"].to_string().contains(own)) {
        assert_eq!(gist(&act(site, "rogue")), "deny suspended");
        site.succeed(&["halt", "--lift"]);
    }
    assert_eq!(gist(&act(site, "bot")), "allow default");
    assert_eq!(doctor_on_the_store(site), None);
    repaired
}

#[track_caller]
fn assert_damaged(verdict: &Value) {
    assert_eq!(gist(verdict), "deny fault");
    assert_has(&verdict["reason"], "`seamgate repair`");
    assert!(!verdict["reason"].to_string().contains("space"), "{verdict}");
}

#[test]
fn a_store_that_is_cut_lifts_no_halt() {
    for length in [0, 1, 100, 3 * PAGE] {
        let site = used();
        cut(&site.state.join("seamgate.db"), length);
        (0..2).for_each(|_| assert_damaged(&act(&site, "rogue")));
        assert_has(text(&site.run(&["tickets"], "").stderr), "is damaged");
        assert_has(&repair(&site)["incomplete"], "notes");
    }
}

#[test]
fn what_the_write_ahead_log_holds_outlives_its_database() {
    for lose in [|file: &Path| cut(file, 0), |file: &Path| fs::remove_file(file).unwrap()] {
        let site = Site::new();
        site.write("../.config/seamgate/policy.yaml", format!("{PATIENT}default: allow"));
        act(&site, "bot");
        let log = fs::read(site.state.join("seamgate.db-wal")).unwrap();
        lose(&site.state.join("seamgate.db"));
        assert_damaged(&act(&site, "bot"));
        let kept = PathBuf::from(repair(&site)["kept"].as_str().unwrap());
        assert!(!log.is_empty() && fs::read(kept.join("seamgate.db-wal")).unwrap() == log);
    }
}

#[test]
fn a_halt_outlives_the_write_ahead_log_but_not_a_deleted_state_folder() {
    let site = used();
    for file in ["seamgate.db-wal", "seamgate.db-shm"] {
        fs::remove_file(site.state.join(file)).unwrap();
    }
    assert_eq!(gist(&act(&site, "other")), "deny suspended");
    fs::remove_dir_all(&site.state).unwrap();
    assert_eq!(site.claude(site.before("ls")).0, "defer");
    assert_eq!(doctor_on_the_store(&site), None);
    assert_has(site.succeed(&["repair"]), "not damaged");
}

/// Zeroes the page whose number `sql` gives.
fn zero_page(site: &Site, sql: &str) {
    let file = site.state.join("seamgate.db");
    let answer = feed(site.program("sqlite3", &[file.to_str().unwrap(), sql]), "");
    let page: u64 = text(&answer.stdout).trim().parse().unwrap();
    let file = File::options().write(true).open(file).unwrap();
    file.write_all_at(&[0; PAGE as usize], (page - 1) * PAGE).unwrap();
}

#[test]
fn a_zeroed_page_is_found_and_all_else_is_saved() {
    for (name, lost) in
        [("notes", json!(["notes"])), ("runs", json!(["runs"])), ("records_by_run", json!([]))]
    {
        let site = used();
        let head = site.succeed(&["log", "verify"]);
        zero_page(&site, &format!("SELECT rootpage FROM sqlite_schema WHERE name = '{name}'"));
        // The index is not needed until the journal is folded.
        if name != "records_by_run" {
            assert_damaged(&act(&site, "bot"));
        }
        assert_eq!(repair(&site)["incomplete"], lost);
        assert_eq!(gist(&act(&site, "rogue")), "deny suspended");
        site.succeed(&["log", "verify", "--head", head.trim()]);
    }
}

#[test]
fn a_spoilt_start_of_the_file_costs_nothing() {
    for length in [16, PAGE as usize] {
        let site = used();
        let (head, file) = (site.succeed(&["log", "verify"]), site.state.join("seamgate.db"));
        feed(
            site.program("sqlite3", &[file.to_str().unwrap(), "PRAGMA wal_checkpoint(TRUNCATE)"]),
            "",
        );
        File::options().write(true).open(file).unwrap().write_all_at(&vec![0; length], 0).unwrap();
        assert_eq!(repair(&site)["incomplete"], json!([]));
        assert_eq!(gist(&act(&site, "rogue")), "deny suspended");
        site.succeed(&["log", "verify", "--head", head.trim()]);
    }
}

#[test]
fn a_gap_in_the_log_is_told_and_can_be_pruned_away() {
    let site = used();
    let before = site.json(&["log", "--all"]).len() as u64;
    let leaves = "dbstat WHERE name = 'records' AND pagetype = 'leaf' ORDER BY path";
    zero_page(&site, &format!("SELECT pageno FROM {leaves} LIMIT 1 OFFSET 2"));
    let repaired = repair(&site);
    assert_eq!(repaired["incomplete"], json!(["records"]));
    assert!((before - 12..before).contains(&repaired["records"].as_u64().unwrap()), "{repaired}");
    assert_has(&site.json(&["log", "verify"])[0]["flaw"], "missing");
    site.succeed(&["log", "prune", "--older-than", "0s"]);
    site.succeed(&["log", "verify"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_neither_a_pause_nor_pruning() {
    for way_out in ["pause --for 10m", "log prune --older-than 0s"] {
        let site = Site::new();
        site.write("../.config/seamgate/policy.yaml", format!("{PATIENT}default: allow"));
        let event =
            json!({"event": "before_action", "tool": "look", "args": {"a": "a ".repeat(400)}});
        site.write("event", format!("{event}\n"));
        site.write("events", format!("{event}\n").repeat(300));
        let script = format!(
            r#""$0" hook json <events >/dev/null
            cat /dev/zero >"$SEAMGATE_HOME/filler"
            "$0" hook json <events | tail -1
            "$0" log verify >&2 || exit
            "$0" {way_out} >&2 || exit
            "$0" hook json <event
            "$0" log -n 2 --json
            "$0" log verify >&2"#
        );
        let disk = ["--size", "4194304", "--tmpfs", site.state.to_str().unwrap()];
        let mut sandbox = site.program("bwrap", &["--dev-bind", "/", "/"]);
        sandbox.args(disk).args(["sh", "-c", &script, env!("CARGO_BIN_EXE_seamgate")]);
        let output = feed(sandbox, "");
        assert!(output.status.success(), "{}", text(&output.stderr));
        let [full, freed, record, _] = &lines(&output.stdout)[..] else { panic!("{output:?}") };
        assert_has(&full["reason"], "free space");
        assert_eq!(gist(freed), "allow default");
        assert_eq!(
            record["event"],
            if way_out.starts_with("log") { "log_pruned" } else { "pause" }
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_effect_waits_out_a_full_disk() {
    let site = Site::new();
    site.write("../.config/seamgate/policy.yaml", format!("{PATIENT}default: allow"));
    let event = |seam| json!({"event": seam, "run": "r", "call": "c", "tool": "look", "result": "a ".repeat(4000)});
    site.write(
        "before",
        format!("{}\n", json!({"event": "before_action", "run": "r", "call": "c", "tool": "look"})),
    );
    site.write("after", format!("{}\n", event("after_action")));
    let script = r#""$0" hook json <before >/dev/null
        cat /dev/zero >"$SEAMGATE_HOME/filler"
        for _ in 1 2 3; do "$0" hook json <before >/dev/null; done
        "$0" hook json <after
        rm "$SEAMGATE_HOME/filler"
        "$0" hook json <before >/dev/null
        "$0" log --event after_action --json"#;
    let mut sandbox = site.program("bwrap", &["--dev-bind", "/", "/", "--size", "4194304"]);
    sandbox.args([
        "--tmpfs",
        site.state.to_str().unwrap(),
        "sh",
        "-c",
        script,
        env!("CARGO_BIN_EXE_seamgate"),
    ]);
    let output = feed(sandbox, "");
    let [refused, record] = &lines(&output.stdout)[..] else { panic!("{output:?}") };
    assert_has(&refused["fault"], "free space");
    assert_eq!(record["call"], "c");
}

#[test]
fn a_pause_that_cannot_be_recorded_says_so() {
    let site = used();
    let script = r#"ulimit -f 1; exec "$0" pause --for 10m"#;
    let output = feed(site.program("sh", &["-c", script, env!("CARGO_BIN_EXE_seamgate")]), "");
    assert!(output.status.success(), "{output:?}");
    assert_has(text(&output.stderr), "this is not in the log");
    assert_has(site.succeed(&["pause"]), "only watch until");
}
