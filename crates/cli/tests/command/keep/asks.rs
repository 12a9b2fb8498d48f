//! When a person is asked about a loss, and what they are promised.

use std::fs;

use serde_json::json;

use super::{PATIENT, STATE, id_in};
use crate::support::{Site, assert_cases, assert_has, text};

#[test]
fn what_an_approved_command_destroyed_comes_back() {
    let site = Site::trusting(PATIENT);
    for command in ["rm -rf notes src", "git reset --hard", "git stash drop", "rm -rf .git"] {
        let (before, asked) = (site.sh(STATE), site.act("before_action", command));
        assert_has(&asked["reason"], "A copy of the work at risk will be kept for 7 days.");
        let approved = site.json(&["approve", asked["ticket"].as_str().unwrap()]);
        assert_eq!(approved[0]["copy"]["kept"], true);
        let execution = site.act("before_action", command)["execution_id"].take();
        site.sh(command);
        assert_has(site.succeed(&["undo", execution.as_str().unwrap()]), "is undone");
        assert_eq!(site.sh(STATE), before, "{command}");
    }
    assert_eq!(site.json(&["log", "--all", "--event", "undo"]).len(), 4);
}

#[test]
fn at_a_hosts_prompt_the_copy_is_made_before_the_answer() {
    let (site, command) = (Site::trusting(PATIENT), "echo gone > notes/ideas.md");
    let call = site.bash(command);
    let (decision, reason) = call.propose();
    assert_eq!(decision, "ask");
    site.sh(command);
    call.end();
    site.succeed(&["undo", id_in(&reason)]);
    assert_eq!(site.read("notes/ideas.md"), "an untracked idea\n");
}

#[test]
fn an_approval_that_counted_on_a_copy_lapses_without_one() {
    let (site, command) = (Site::trusting(PATIENT), "rm -r notes");
    let ticket = site.act("before_action", command)["ticket"].as_str().unwrap().to_owned();
    site.succeed(&["approve", &ticket]);
    let file = fs::OpenOptions::new().write(true).open(site.project.join("notes/ideas.md"));
    file.unwrap().set_len(101 << 20).unwrap();
    let again = site.act("before_action", command);
    assert!(again["decision"] == "ask" && again["ticket"] != ticket, "{again}");
    assert_has(&again["reason"], "No copy will be kept of notes/ideas.md");
    assert_has(site.succeed(&["tickets"]), "No copy will be kept");
    assert_has(site.bash("rm -r \"$(cat list)\"").propose().1, "No copy will be kept of what this");
}

#[test]
fn if_keeping_fails_that_is_said_once_and_a_foreseen_loss_still_asks() {
    let site = Site::trusting(&format!("{PATIENT}keep: {{on_loss: go}}\nallow: [Bash(make *)]"));
    fs::write(site.state.join("kept"), "").unwrap();
    let [first, second] = ["make", "make all"].map(|own| site.act("before_action", own));
    assert_eq!((&first["decision"], &second["notice"]), (&json!("allow"), &json!(null)));
    assert_has(&first["notice"], "Files are not being kept");
    let (decision, reason) = site.bash("rm src/wip.py").propose();
    assert_eq!(decision, "ask");
    assert_has(reason, "No copy will be kept: ");
}

#[test]
fn with_on_loss_go_only_a_loss_that_is_wholly_kept_goes_ahead() {
    let site = Site::new();
    site.write("seamgate.yaml", "keep: {on_loss: go}");
    assert_eq!(site.bash("rm -r notes").propose().0, "ask", "it needs trust");
    site.trust(&format!("{PATIENT}keep: {{on_loss: go, max_file: 1MB}}"));
    site.write("data/large.bin", vec![7; 2 << 20]);
    for command in ["rm -r data", "rm -r notes; git push --force", "rm -r \"$(cat list)\""] {
        assert_ne!(site.bash(command).propose().0, "defer", "{command}");
    }
    let call = site.bash("rm -r notes").begin();
    site.sh("rm -r notes");
    site.succeed(&["undo", id_in(&call.end())]);
    assert_has(site.read("notes/ideas.md"), "idea");
    assert_has(site.succeed(&["review"]), "rm -r notes");
}

#[test]
fn a_whole_file_write_asks_only_for_lines_that_the_run_has_not_seen() {
    let site = Site::trusting(PATIENT);
    let decision = |path, content| site.writing(path, content).propose().0;
    for path in ["notes/ideas.md", "src/wip.py", "data/app.db", "../Documents/thesis.txt"] {
        assert_eq!(decision(path, "other\n"), "ask", "{path}");
    }
    assert_ne!(decision(".env", "API_KEY=\n"), "defer");
    for (path, content) in [
        ("src/app.py", "other\n"),
        ("new.py", "other\n"),
        ("notes/ideas.md", "an untracked idea\nmore\n"),
    ] {
        assert_eq!(decision(path, content), "defer", "{path}");
    }
    site.call("Read", json!({"file_path": site.project.join("src/wip.py")})).begin().end();
    assert_eq!(site.writing("src/wip.py", "other\n").in_run("s2").propose().0, "ask");
    let call = site.writing("src/wip.py", "other\n").begin();
    site.write("src/wip.py", "other\n");
    assert_eq!(call.end(), "");
    site.write("src/wip.py", "other\nadded in an editor\n");
    assert_eq!(decision("src/wip.py", "third\n"), "ask");
    site.succeed(&["undo", "--last", "--force"]);
    assert_has(site.read("src/wip.py"), "UNSAVED");

    let write = json!({"path": site.project.join("notes/ideas.md"), "content": "other"});
    assert_eq!(site.check_tool("mcp__files__write_file", &write)["decision"], "ask");
    let patch = "*** Begin Patch\n*** Add File: notes/ideas.md\n+other\n*** End Patch";
    let payload = site.call("apply_patch", json!({ "command": patch })).in_run("s3").payload;
    let reply = site.run(&["hook", "codex"], payload.to_string());
    assert_has(text(&reply.stdout), "This would lose");
}

#[test]
fn what_an_earlier_run_made_may_go_until_somebody_changes_it() {
    let site = Site::trusting(PATIENT);
    site.unforeseen("mkdir out; echo one > out/a.txt; echo two > b.txt");
    let decision = |command| site.bash(command).in_run("s2").propose().0;
    site.write("b.txt", "two, and a person's words\n");
    assert_eq!([decision("rm -r out"), decision("rm b.txt")], ["defer", "ask"]);
}

#[test]
fn what_a_tool_writes_again_or_has_a_twin_may_go() {
    let site = Site::trusting(PATIENT);
    site.sh("echo one > yarn.lock; git add yarn.lock; git commit -qm lock yarn.lock; echo two > yarn.lock");
    site.sh("echo '# Generated at 10:02. Do not edit.' > src/app.py; echo rows > data/test.db
        cp notes/ideas.md 'notes/ideas (1).md'; echo other > 'notes/ideas copy.md'");
    assert_cases(
        &site,
        "defer rm yarn.lock src/app.py data/test.db 'notes/ideas (1).md'
        defer git checkout yarn.lock
        ask rm notes/ideas.md 'notes/ideas (1).md'
        ask rm 'notes/ideas copy.md'
        ask git checkout .",
    );
}

#[test]
fn a_write_that_never_ran_makes_nothing_the_runs_own() {
    let site = Site::trusting(PATIENT);
    site.writing("plan.md", "the agent's\n").begin();
    site.write("plan.md", "a person's\n");
    assert_eq!(site.bash("rm plan.md").propose().0, "ask");
}

#[test]
fn removing_a_worktree_asks_for_its_ignored_files() {
    let site = Site::trusting(PATIENT);
    site.sh("git worktree add -q ../second");
    assert_eq!(site.check("git worktree remove ../second")["decision"], "defer");
    site.sh("echo KEY=second > ../second/.env");
    for command in ["git worktree remove ../second", "git worktree remove --force ../second"] {
        let verdict = site.check(command);
        assert_eq!(verdict["decision"], "ask");
        let reason = verdict["reason"].as_str().unwrap();
        assert!(reason.contains(".env") && !verdict.to_string().contains("git clean"), "{verdict}");
    }
}

#[test]
fn a_write_that_leaves_the_rest_to_a_remark_is_told_of() {
    let site = Site::trusting(PATIENT);
    site.sh("seq -f 'step_%g = True' 30 >> src/wip.py");
    site.bash("cat src/wip.py").begin().end();
    let content = "STEP = 2\n# ... rest unchanged\n";
    let call = site.writing("src/wip.py", content).begin();
    site.write("src/wip.py", content);
    assert_has(call.end(), "existed nowhere else: src/wip.py");
}
