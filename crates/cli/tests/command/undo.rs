//! `seamgate undo`.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::support::{Site, assert_has, feed, text};

const PATIENT: &str = "timeout: 20s\n";
/// All that an undo should bring back: entries, modes, content, the index, refs and stashes.
const STATE: &str = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + \
    | grep -av 'node_modules\\|/build' | LC_ALL=C sort; git ls-files -s; git for-each-ref; git stash list";

impl Site {
    /// Runs `line` with no network, where only the scratch folder can be written.
    fn sh(&self, line: &str) -> String {
        let scratch = self.home.parent().unwrap();
        let mut sandbox = self.program("bwrap", &["--unshare-all", "--ro-bind", "/", "/"]);
        sandbox
            .args(["--dev", "/dev", "--bind"])
            .args([scratch, scratch])
            .args(["sh", "-ec", line]);
        let output = feed(sandbox, "");
        assert!(output.status.success(), "{line}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    fn act(&self, seam: &str, command: &str) -> Value {
        let args = json!({ "command": command });
        let event =
            json!({"event": seam, "run": "r1", "cwd": self.project, "tool": "Bash", "args": args});
        self.events(&[event]).remove(0)
    }

    /// Has `command` approved and runs it. Gives its execution's id.
    fn approved(&self, command: &str) -> String {
        let asked = self.act("before_action", command);
        assert_has(&asked["reason"], "A copy of the work at risk will be kept for 7 days.");
        assert_eq!(
            self.json(&["approve", asked["ticket"].as_str().unwrap()])[0]["copy"]["kept"],
            true
        );
        let execution =
            self.act("before_action", command)["execution_id"].as_str().unwrap().to_owned();
        self.sh(command);
        execution
    }

    pub fn fail(&self, args: &[&str]) -> String {
        let output = self.run(args, "");
        assert_eq!(output.status.code(), Some(1), "{args:?}: {}", text(&output.stdout));
        text(&[output.stdout, output.stderr].concat())
    }

    fn copies(&self) -> usize {
        fs::read_dir(self.state.join("kept")).map_or(0, Iterator::count)
    }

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

#[test]
fn what_an_approved_command_destroyed_comes_back_as_it_was() {
    let site = Site::trusting(PATIENT);
    site.sh(
        r#"mkdir -p notes/empty notes/private/deep; echo key > notes/private/deep/key; : > notes/blank
        printf odd > "notes/$(printf 'caf\351 \n.txt')"; ln -s ideas.md notes/link; ln -s /nowhere notes/broken
        echo 'exit 0' > notes/run.sh; chmod 750 notes/run.sh; chmod 400 notes/private/deep/key; chmod 700 notes/private
        git checkout -qb topic; mkdir lib; echo a > lib/a; git add lib; git commit -qm a; git checkout -q main
        echo local > docs/local.md; git add docs; git commit -qm local
        echo staged >> README.md; echo new > src/new.py; git add README.md src/new.py; echo more >> README.md
        chmod +x src/wip.py"#,
    );
    for command in [
        "rm -rf notes src node_modules",
        "git checkout -- .",
        "git reset --hard",
        "git reset --hard HEAD~1",
        "git clean -fdx -e seamgate.yaml",
        "git rm -f README.md",
        "git stash drop",
        "git branch -D topic",
        "rm -rf .git",
    ] {
        let before = site.sh(STATE);
        let execution = site.approved(command);
        if command != "rm -rf .git" {
            assert_ne!(site.sh(STATE), before, "{command}");
            site.sh("git -c gc.refs/stash.reflogExpire=never -c gc.refs/stash.reflogExpireUnreachable=never \
                -c gc.reflogExpire=now gc -q --prune=now");
        }
        assert_eq!(site.json(&["undo"])[0]["execution_id"], execution);
        assert_has(site.succeed(&["undo", &execution]), "is undone");
        assert_eq!(site.sh(STATE), before, "{command}");
        site.git(&["fsck", "--connectivity-only"]);
        assert_has(site.fail(&["undo", &execution]), "was undone by");
        assert_eq!(site.copies(), 0, "{command}");
    }
    assert_eq!(site.json(&["log", "--all", "--event", "undo"]).len(), 9);
    assert_eq!(site.check("seamgate undo x_1")["decision"], "deny");
}

#[test]
fn at_a_hosts_prompt_the_copy_is_made_before_the_answer() {
    let (site, command) = (Site::trusting(PATIENT), "echo gone > notes/ideas.md");
    let (decision, reason) = site.claude(site.before(command));
    assert_eq!(decision, "ask");
    let execution = reason.split("`seamgate undo ").nth(1).unwrap().trim_end_matches("`.");
    assert_has(site.fail(&["undo", execution]), "still in place");
    assert_has(site.succeed(&["undo"]), "not known to have run");
    site.sh(command);
    let mut after = site.payload("PostToolUse", "c1", "Bash", &json!({ "command": command }));
    after["tool_response"] = json!({"stdout": ""});
    site.claude(after.to_string());

    assert_eq!(site.json(&["undo"])[0]["has_run"], true);
    site.write("notes/ideas.md", "mine\n");
    assert_has(site.fail(&["undo", execution]), "ideas.md: something newer is there");
    site.write("notes/ideas.md", "gone\n");
    let replaced = site.json(&["undo", execution])[0]["moved_aside"][0].clone();
    assert_eq!(site.read(replaced.as_str().unwrap().split(", as ").nth(1).unwrap()), "gone\n");
    assert_eq!(site.read("notes/ideas.md"), "an untracked idea\n");
}

#[test]
fn newer_work_is_never_overwritten_and_no_link_is_followed() {
    let site = Site::trusting(PATIENT);
    let execution = site.approved("rm -r notes data src/wip.py");
    site.write("notes/ideas.md", "newer");
    let elsewhere = site.outside("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    symlink(&elsewhere, site.project.join("data")).unwrap();
    let undone = site.json(&["undo", &execution]).remove(0);
    assert_eq!(undone["left"].as_array().unwrap().len(), 2, "{undone}");
    assert_eq!(site.read("notes/ideas.md"), "newer");
    assert_has(site.read("src/wip.py"), "UNSAVED");

    site.succeed(&["undo", &execution, "--force"]);
    assert_eq!(site.sh("cat notes/ideas.md notes/*.newer-*"), "an untracked idea\nnewer");
    assert_has(site.read("data/app.db"), "rows");
    assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);

    site.sh("git commit -qam old");
    let execution = site.approved("git reset --hard HEAD~1");
    site.sh("git commit -q --allow-empty -m newer");
    site.succeed(&["undo", &execution]);
    assert_eq!(
        site.sh(&format!("git show -s --format=%s main restored-{execution}/main")),
        "newer\nold\n"
    );
}

#[test]
fn an_approval_that_counted_on_a_copy_lapses_without_one() {
    let (site, command) = (Site::trusting(PATIENT), "rm -r notes");
    let ticket = site.act("before_action", command)["ticket"].as_str().unwrap().to_owned();
    assert_eq!(site.copies(), 0, "nothing is kept for an action that does not go ahead");
    site.succeed(&["approve", &ticket]);
    let file = fs::OpenOptions::new().write(true).open(site.project.join("notes/ideas.md"));
    file.unwrap().set_len(101 << 20).unwrap();
    let again = site.act("before_action", command);
    assert!(again["decision"] == "ask" && again["ticket"] != ticket, "{again}");
    assert_has(&again["reason"], "No copy will be kept: it is over 100 MiB");
    assert_has(site.succeed(&["tickets"]), "No copy will be kept");
    site.succeed(&["approve", again["ticket"].as_str().unwrap()]);
    let execution = site.act("before_action", command)["execution_id"].clone();
    assert_has(site.fail(&["undo", execution.as_str().unwrap()]), "no inverse");

    assert_has(
        site.claude(site.before("rm -r \"$(cat list)\"")).1,
        "No copy will be kept: what this",
    );
    fs::remove_dir(site.state.join("kept")).unwrap();
    fs::write(site.state.join("kept"), "").unwrap();
    assert_has(site.claude(site.before("rm src/wip.py")).1, "No copy will be kept: ");
}

#[test]
fn a_large_folder_keeps_what_is_lost_for_seven_days() {
    let site = Site::trusting(PATIENT);
    (0..10_001).for_each(|name| site.write(&format!("notes/many/{name}"), ""));
    let execution = site.approved("rm -r notes");
    site.succeed(&["undo", &execution]);
    assert_eq!(site.sh("find notes"), "notes\nnotes/ideas.md\n");

    let execution = site.approved("rm -r notes");
    site.sh(&format!("touch -d '8 days ago' '{}'/kept/*", site.state.display()));
    assert_has(site.fail(&["undo", &execution]), "a copy lasts 7 days");
    assert_eq!(site.copies(), 0);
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
