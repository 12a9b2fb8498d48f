//! Tickets and runs, as an approver handles them.

use serde_json::{Value, json};

use crate::support::{Site, answer, assert_has, feed, repository, text};

const POLICY: &str = "
tools: {lookup: {tier: read}, refund: {tier: irreversible}}
approvers: {finance: [dana]}
ask: [{id: big, match: refund, when: args.amount > 500, approvers: [finance]}]
runs: {max_actions: 2}
";

fn send(site: &Site, tool: &str, args: Value) -> Value {
    let event =
        json!({"event": "before_action", "run": "r1", "actor": "bot", "tool": tool, "args": args});
    site.events(&[event]).remove(0)
}

fn refund(site: &Site, amount: u32) -> Value {
    send(site, "refund", json!({"amount": amount, "memo": "first line\nsecond line"}))
}

fn ticket(site: &Site, amount: u32) -> String {
    refund(site, amount)["ticket"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_refused(site: &Site, args: &[&str], cause: &str) {
    let output = site.run(args, "");
    assert_eq!(output.status.code(), Some(1), "{args:?}");
    assert_has(text(&output.stderr), cause);
}

#[test]
fn an_approver_sees_the_whole_action_and_what_came_before() {
    let site = Site::trusting(POLICY);
    send(&site, "lookup", json!({"order": "A-1001"}));
    let id = ticket(&site, 20);
    assert_has(site.succeed(&["tickets"]), &id);
    let shown = site.succeed(&["tickets", &id]);
    for part in ["amount: 20", "| second line", "tools.refund", "r1, step 2", "A-1001"] {
        assert_has(&shown, part);
    }
}

#[test]
fn a_decided_ticket_leaves_the_queue_and_cannot_be_decided_again() {
    let site = Site::trusting(POLICY);
    let [approved, rejected, others] = [20, 30, 600].map(|amount| ticket(&site, amount));
    site.succeed(&["approve", &approved, "--note", "Checked"]);
    assert_refused(&site, &["reject", &rejected], "--note");
    site.succeed(&["reject", &rejected, "--note", "Offer a voucher"]);
    assert_eq!(refund(&site, 20)["code"], "approved");
    assert_has(&refund(&site, 30)["reason"], "Offer a voucher");

    assert_refused(&site, &["approve", &approved], "already spent");
    assert_refused(&site, &["approve", &others], "dana may decide it");
    assert_refused(&site, &["approve", "t_nosuch"], "there is no ticket");
    assert_eq!(site.json(&["tickets"]).len(), 1);
    let all = site.json(&["tickets", "--all"]);
    assert_eq!(Vec::from_iter(all.iter().map(|own| &own["status"])), ["spent", "rejected", "open"]);
    assert_eq!(all[0]["decided_by"], seamgate::local_user());
}

#[test]
fn approve_without_an_id_walks_the_queue_and_silence_decides_nothing() {
    let site = Site::trusting(POLICY);
    for amount in [1, 2, 600, 3] {
        ticket(&site, amount);
    }
    site.succeed(&["approve"]);
    assert_eq!(site.json(&["tickets"]).len(), 4);
    let output = site.run(&["approve"], "a\nwhat?\nr\n\nr\nToo late\ns\n");
    assert_has(text(&output.stdout), "1 ticket for others");
    let codes = [1, 2, 600, 3].map(|amount| refund(&site, amount)["code"].take());
    assert_eq!(codes, ["approved", "rejected", "rule", "tier"]);
}

#[test]
fn a_run_is_shown_resumed_halted_and_cancelled() {
    let site = Site::trusting(POLICY);
    let lookup = || send(&site, "lookup", json!({}))["code"].take();
    site.events(&[json!({"event": "checkpoint", "run": "r1", "state": {"page": 7}})]);
    assert_eq!([lookup(), lookup(), lookup()], ["tier", "tier", "suspended"]);
    assert_has(site.succeed(&["runs"]), "runs.max_actions");
    let shown = site.json(&["runs", "show", "r1"]).remove(0);
    assert_eq!(shown["state"], "waiting_on_human");
    assert_eq!(shown["checkpoint"], json!({"page": 7}));
    assert_eq!(shown["steps"].as_array().unwrap().len(), 3);

    site.succeed(&["runs", "resume", "r1"]);
    assert_refused(&site, &["runs", "resume", "r1"], "not suspended");
    site.succeed(&["halt", "--actor", "bot"]);
    assert_eq!(lookup(), "suspended");
    site.succeed(&["halt", "--lift"]);
    assert_eq!(lookup(), "tier");

    site.succeed(&["runs", "cancel", "r1"]);
    assert_eq!(lookup(), "suspended");
    assert_eq!(site.json(&["runs"])[0]["state"], "failed");
    assert_refused(&site, &["runs", "show", "r2"], "there is no run r2");
}

#[test]
fn the_agentdojo_policies_load_without_warnings() {
    let site = Site::new();
    for suite in ["workspace", "travel", "banking", "slack"] {
        let policy = repository().join(format!("bench/agentdojo/{suite}.yaml"));
        let output = site.run(&["--policy", policy.to_str().unwrap(), "test"], "");
        let said = text(&output.stdout) + &text(&output.stderr);
        assert!(output.status.success() && said.lines().count() == 1, "{said}");
    }
}

#[test]
fn an_approval_binds_the_whole_loss_and_its_ticket_lists_all_of_it() {
    let site = Site::trusting("timeout: 20s");
    let draft = |number: u32| format!("drafts/{number:02}.md");
    (0..30).for_each(|number| site.write(&draft(number), "unsaved"));
    let asked = site.propose("rm -r drafts");
    assert_has(&asked["reason"], "and 25 more");
    let id = asked["ticket"].as_str().unwrap();
    assert_eq!(site.json(&["tickets"])[0]["loss_count"], 30);
    let shown = site.succeed(&["tickets", id]);
    (0..30).for_each(|number| assert_has(&shown, &draft(number)));
    site.succeed(&["approve", id]);

    std::fs::remove_file(site.project.join(draft(29))).unwrap();
    site.write("drafts/zz.md", "newer");
    let again = site.propose("rm -r drafts");
    assert_eq!(again["decision"], "ask");
    site.succeed(&["approve", again["ticket"].as_str().unwrap()]);
    // Less is covered, also where that brings other names to the front.
    std::fs::remove_file(site.project.join(draft(0))).unwrap();
    assert_eq!(site.propose("rm -r drafts")["code"], "approved");
}

#[test]
fn an_approval_does_not_cover_other_history_under_the_same_name() {
    let commit = "echo $$ >f; git add f; git commit -qm same";
    for (command, prepare, change) in [
        ("git stash drop", commit, "echo 1 >>f; git stash -q; echo $$ >>f; git stash -q"),
        (
            "git branch -D topic",
            commit,
            "git branch -f topic $(git commit-tree -p HEAD -m $$ HEAD^{tree})",
        ),
        ("rm -rf .git", commit, commit),
    ] {
        let site = Site::trusting("timeout: 20s");
        let sh = |script: &str| {
            let who = "git init -q; git config user.name a; git config user.email a@example.com";
            let output = feed(site.program("sh", &["-ec", &format!("{who}; {script}")]), "");
            assert!(output.status.success(), "{output:?}");
        };
        [prepare, change].into_iter().for_each(sh);
        let approve =
            || site.succeed(&["approve", site.propose(command)["ticket"].as_str().unwrap()]);
        approve();
        sh(change);
        assert_eq!(site.propose(command)["decision"], "ask", "{command}");
        approve();
        assert_eq!(site.propose(command)["code"], "approved", "{command}");
    }
}

#[test]
fn a_persons_next_prompt_lifts_a_suspension_for_retries_and_a_scripts_does_not() {
    for (attended, then) in [("1", "defer"), ("0", "deny")] {
        let site = Site::trusting("timeout: 20s\nruns: {max_retries: 2}");
        let hook = |payload: Value| {
            let mut command = site.command(&["hook", "claude"]);
            command.env("CLAUDE_CODE_SESSION_ATTENDED", attended);
            answer(&feed(command, payload.to_string())).0
        };
        let read = json!({"file_path": "missing.txt"});
        for call in ["a", "b"] {
            hook(site.payload("PreToolUse", call, "Read", &read));
            let mut failure = site.payload("PostToolUseFailure", call, "Read", &read);
            failure["error"] = json!("File does not exist.");
            hook(failure);
        }
        let list = |call| hook(site.payload("PreToolUse", call, "Bash", &json!({"command": "ls"})));
        assert_eq!(list("c"), "deny");
        hook(
            json!({"session_id": "s1", "hook_event_name": "UserPromptSubmit", "prompt": "Go on."}),
        );
        assert_eq!(list("d"), then);
    }
}

#[test]
fn the_run_ids_that_the_log_prints_name_their_runs() {
    let site = Site::new();
    let runs = [
        "019a3f2e-11aa-7000-8000-00000000000a",
        "019a3f2e-22bb-7000-8000-00000000000b",
        "support-4711",
    ];
    site.events(
        &runs.map(|run| json!({"event": "prompt", "run": run, "actor": "bot", "text": "Hello"})),
    );
    for (line, run) in site.succeed(&["log"]).lines().zip(runs) {
        let printed = line.split_whitespace().find(|word| run.starts_with(word)).unwrap();
        assert_eq!(site.json(&["log", "--run", printed])[0]["run"], run);
        assert_eq!(site.json(&["runs", "show", printed])[0]["id"], run);
        assert_has(site.succeed(&["replay", "--run", printed]), " 1 past");
    }
    assert_has(text(&site.run(&["runs", "show", "019a3f2e"], "").stderr), runs[1]);
    assert!(!site.run(&["runs", "cancel", "support-47"], "").status.success());
    assert_eq!(site.json(&["runs", "cancel", "019a3f2e-11aa"])[0]["id"], runs[0]);
    assert_has(site.succeed(&["halt", "--actor", "bto"]), "No recent run is by bto");
}

#[cfg(target_os = "linux")]
#[test]
fn what_must_outlast_a_loss_of_power_is_flushed_before_its_verdict() {
    let site = Site::trusting(
        "timeout: 20s\nallow: [pay]\nkeep: {on_loss: go}\ndefault: allow\ntools: {pay: {tier: irreversible}}",
    );
    let flushed = |tool: &str, args: Value| {
        let trace =
            ["-fy", "-e", "fsync,fdatasync", env!("CARGO_BIN_EXE_seamgate"), "hook", "json"];
        let event = json!({"event": "before_action", "run": "r1", "tool": tool, "args": args});
        text(&feed(site.program("strace", &trace), event.to_string()).stderr)
    };
    assert_has(flushed("pay", json!({})), "seamgate.db-wal");
    assert_has(flushed("Bash", json!({"command": "rm -r notes"})), "/vault.db-wal");
}
