//! An agent may undo its own run's changes to files, and nothing else.

use super::{PATIENT, id_in};
use crate::support::{Site, assert_has};

#[test]
fn an_agent_undoes_only_its_own_run() {
    let site = Site::trusting(PATIENT);
    let told = site.unforeseen("rm data/app.db");
    let undo = format!("seamgate undo {}", id_in(&told));
    assert_eq!(site.bash(&undo).in_run("s2").propose().0, "deny");
    for other in ["{} --force", "{}; seamgate undo x_1", "{}; seamgate approve t_1", "{} $MORE"] {
        assert_eq!(site.bash(&other.replace("{}", &undo)).propose().0, "deny", "{other}");
    }
    site.bash("seamgate undo").begin().end();
    let call = site.bash(&undo).begin();
    site.succeed(&["undo", id_in(&told)]);
    assert_eq!(call.end(), "");
    assert_has(site.read("data/app.db"), "rows");
}

#[test]
fn an_agent_cannot_undo_its_way_to_an_older_policy() {
    let site = Site::trusting(PATIENT);
    let told = site.unforeseen("echo 'deny: [WebFetch]' >> seamgate.yaml; rm .env");
    site.succeed(&["trust"]);
    let undo = format!("seamgate undo {}", id_in(&told));
    assert_eq!(site.bash(&undo).propose().0, "deny");
    assert_eq!(site.bash(&format!("{undo} --path .env")).propose().0, "defer");
}

#[test]
fn an_agent_cannot_take_back_a_persons_undo() {
    let site = Site::trusting(PATIENT);
    site.unforeseen("rm .env");
    let redo = site.json(&["undo", "--last"]).remove(0)["redo"].take();
    assert_eq!(site.bash(&format!("seamgate undo {}", redo.as_str().unwrap())).propose().0, "deny");
}

#[test]
fn a_diff_shows_no_hidden_file_by_another_name_or_policy() {
    let site = Site::trusting(&format!("{PATIENT}deny: [Read(data/**)]"));
    site.write("../open.yaml", "{}");
    for script in
        ["cp .env copy.txt", "rm copy.txt", "echo CANARY >> data/app.db", "mv .env old.txt"]
    {
        site.unforeseen(script);
        let shown = site.succeed(&["--policy", "../open.yaml", "changes", "--diff"]);
        assert!(shown.contains("keeps its content") && !shown.contains("CANARY"), "{shown}");
    }
}
