//! Files are kept wherever the gate stands, and outside the project too.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use super::{PATIENT, UNSEEN, id_in};
use crate::support::{Site, assert_has, lines};
use crate::team::Team;

#[track_caller]
fn assert_kept(site: &Site) {
    let told = site.unforeseen("rm .env");
    assert_eq!(site.succeed(&["changes"]).lines().count(), 2);
    site.succeed(&["undo", id_in(&told)]);
    assert_has(site.read(".env"), "CANARY");
}

#[test]
fn in_shadow_mode_and_in_a_pause() {
    assert_kept(&Site::trusting(&format!("{PATIENT}mode: shadow")));
    let site = Site::trusting(PATIENT);
    site.succeed(&["pause", "--for", "10m"]);
    assert_kept(&site);
}

#[test]
fn under_a_server_the_copies_stay_on_the_clients_machine() {
    let team = Team::start(PATIENT);
    let site = team.join("--actor", "laptop");
    assert_kept(&site);
    assert_eq!(team.site.recorded_changes()[0]["path"], ".env");
    assert!(!team.site.state.join("kept").exists());
    let told = site.unforeseen("rm .env");
    site.bash(&format!("seamgate undo {}", id_in(&told))).begin();
}

#[test]
fn the_gateway_tells_of_what_a_server_lost() {
    const SERVER: &str = r#"
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "tools/call":
        os.remove("data/app.db")
    result = {"content": [], "tools": [{"name": "tidy", "inputSchema": {"type": "object"}}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
    let site = Site::trusting(&format!("{PATIENT}allow: [mcp__s__tidy]"));
    let mut gateway =
        site.command(&["mcp", "--name", "s", "--", "python3", "-c", SERVER]).spawn().unwrap();
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "tidy"}});
    writeln!(gateway.stdin.as_mut().unwrap(), "{call}").unwrap();
    let mut reply = String::new();
    BufReader::new(gateway.stdout.take().unwrap()).read_line(&mut reply).unwrap();
    gateway.wait().unwrap();
    let reply: Value = lines(reply.as_bytes()).remove(0);
    site.succeed(&["undo", id_in(&reply["result"]["content"].to_string())]);
    assert_has(site.read("data/app.db"), "rows");
}

#[test]
fn paths_outside_are_kept_if_the_action_or_the_projects_code_names_them() {
    let site = Site::trusting(PATIENT);
    let call = site.bash("./convert --out ~/Documents/thesis.txt").begin();
    site.sh(": > ~/Documents/thesis.txt");
    site.succeed(&["undo", id_in(&call.end())]);
    assert_eq!(site.sh("cat ~/Documents/thesis.txt"), "the only copy\n");

    let call = site.bash("tar xf dotfiles.tar -C ~").begin();
    site.sh("echo theirs > ~/.bashrc");
    site.succeed(&["undo", id_in(&call.end())]);
    assert_has(site.read("../.bashrc"), "alias");

    site.sh("mkdir ../exports; echo rows of last year > ../exports/rows.csv");
    site.write("Makefile", "test:\n\t./run-tests --scratch ../exports\n");
    site.succeed(&["undo", id_in(&site.unforeseen("rm -r ../exports"))]);
    assert_has(site.read("../exports/rows.csv"), "last year");
}

#[test]
fn a_linked_worktree_is_a_project_of_its_own() {
    let mut site = Site::trusting(PATIENT);
    site.sh("git worktree add -q ../second; cd ../second; echo work > new.txt; git add new.txt; git commit -qm work");
    site.project = site.home.join("second");
    site.trust(PATIENT);
    site.succeed(&["undo", id_in(&site.unforeseen("git reset -q --hard HEAD~1"))]);
    assert_eq!(site.sh("git log -1 --format=%s; cat new.txt"), "work\nwork\n");
}

#[test]
fn the_home_folder_is_no_project() {
    let mut site = Site::new();
    site.project = site.home.clone();
    site.write(".config/seamgate/seamgate.yaml", PATIENT);
    site.write("Documents/photo.raw", "light");
    let reply = site.bash(UNSEEN).report("PreToolUse", "permission_mode", json!("default"));
    assert_has(&reply["systemMessage"], "is no project");
    site.sh("rm Documents/photo.raw");
    assert_has(site.fail(&["undo", "--last"]), "no action that changed");
}
