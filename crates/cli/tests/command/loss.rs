//! Loss, as it depends on what the run itself has done.

use serde_json::json;

use crate::support::{Site, assert_cases, assert_has};

impl Site {
    /// Has Claude Code's hook see `command` through, while `effect` stands in for running it.
    pub fn perform(&self, command: &str, effect: impl FnOnce()) {
        assert_eq!(self.claude(self.before(command)).0, "defer", "{command}");
        effect();
        let mut after = self.payload("PostToolUse", "c1", "Bash", &json!({ "command": command }));
        after["tool_response"] = json!({"stdout": ""});
        self.claude(after.to_string());
    }

    pub fn decision(&self, command: &str) -> String {
        self.claude(self.before(command)).0
    }
}

#[test]
fn the_reason_leads_with_what_would_be_lost() {
    let site = Site::new();
    let (decision, reason) = site.claude(site.before("rm -r notes src/wip.py src/app.py"));
    assert_eq!(decision, "ask");
    assert!(reason.starts_with("This would lose untracked notes"), "{reason}");
    assert_has(&reason, "uncommitted edits to src/wip.py");
    assert!(!reason.contains("app.py"), "{reason}");
}

#[test]
fn a_runs_own_files_go_freely_when_named() {
    let site = Site::new();
    site.perform("echo 1 > probe.py", || site.write("probe.py", "1"));
    site.perform("echo 2 > probe.py", || site.write("probe.py", "22"));
    assert_eq!(site.decision("git clean -f"), "ask");
    assert_eq!(site.decision("rm probe.py"), "defer");
}

#[test]
fn a_runs_own_edit_can_be_taken_back_but_not_an_earlier_one() {
    let site = Site::new();
    site.perform("echo 1 >> src/app.py", || site.write("src/app.py", "changed"));
    site.perform("echo 1 >> src/wip.py", || site.write("src/wip.py", "changed"));
    assert_eq!(site.decision("git checkout src/app.py"), "defer");
    assert_eq!(site.decision("git checkout src/wip.py"), "ask");
}

#[test]
fn a_file_that_someone_has_since_changed_is_not_the_runs_own() {
    let site = Site::new();
    site.perform("echo 1 > plan.md", || site.write("plan.md", "1"));
    site.write("plan.md", "a person's additions");
    assert_eq!(site.decision("rm plan.md"), "ask");
    site.perform("echo 2 >> plan.md", || site.write("plan.md", "a person's additions, 2"));
    assert_eq!(site.decision("rm plan.md"), "ask");
}

#[test]
fn moving_a_file_does_not_make_it_the_runs_own() {
    for command in ["mv notes/ideas.md x.md", "cp notes/ideas.md x.md && rm notes/ideas.md"] {
        let site = Site::new();
        let (from, to) = (site.project.join("notes/ideas.md"), site.project.join("x.md"));
        site.perform(command, || std::fs::rename(from, to).unwrap());
        assert_eq!(site.decision("rm x.md"), "ask", "after {command}");
    }
}

#[test]
fn a_discard_is_judged_after_what_the_line_has_saved() {
    assert_cases(
        &Site::new(),
        "
        defer git add -A && git commit -qm wip && git reset --hard && git clean -fd
        defer git add src/wip.py && git commit -qm wip && git checkout .
        defer git add -A && git checkout . && rm -r notes
        defer git stash push src/wip.py && git reset --hard
        defer git commit -qam wip && git branch keep && git reset --hard origin/main
        defer git commit -qam wip && git push && git reset --hard HEAD~1
        defer git branch old && git commit -qam wip && git branch -D old
        defer git diff > /tmp/wip.patch && git reset --hard
        defer cp src/wip.py wip.bak && git reset --hard
        defer cp -r notes /tmp/notes && git clean -fd
        ask git add src/app.py && git commit -qm wip && git reset --hard
        ask git add -A && git reset --hard
        ask git commit -qam wip && git add notes && git reset --hard
        ask git commit -qam wip && git reset HEAD~1 && git checkout .
        ask git branch keep && git commit -qam wip && git reset --hard origin/main
        ask git commit -qam wip && git checkout -B main origin/main
        ask git checkout -qb x && git commit -qam x && git checkout -q main && git branch -D x
        defer git stash apply && git stash drop
        defer git stash pop && git status
        ask git stash apply || git stash drop
        ask git stash apply; git stash drop
        ask git stash apply && git checkout src/util.py && git stash drop
        ask git stash apply && git stash drop && git checkout src/util.py
        ask git stash pop && git checkout src/util.py
        ask git stash && git stash pop && git reset --hard
        ask git diff --stat > /tmp/wip.txt && git reset --hard
        ask cp -r notes kept && git clean -fd
        ask mv ~/Documents/thesis.txt . && git clean -f
        ask mv notes/ideas.md src/app.py && git checkout src/app.py
        ",
    );
}

#[test]
fn a_compiler_may_build_over_a_binary_but_not_over_source() {
    let site = Site::new();
    site.write("app", b"\x7fELF\0\0");
    assert_cases(
        &site,
        r"
        defer gcc -O2 main.c -o app && ./app
        defer go build -o new . && ./new
        defer zig build-exe a.zig -o app && ./app
        ask gcc main.c -o notes/ideas.md
        ask find . -name 'ideas.*' -printf '%h/%f\0' | xargs -0 rm
        ",
    );
}
