//! One action, one path or a whole run is taken back, and never at the cost of newer work.

use std::fs;
use std::os::unix::fs::symlink;

use super::{PATIENT, STATE, UNSEEN, id_in};
use crate::support::{Site, assert_has};

#[test]
fn a_path_an_action_and_a_run_are_undone_and_so_is_an_undo() {
    let site = Site::trusting(PATIENT);
    let start = site.sh(STATE);
    site.unforeseen("echo one >> notes/ideas.md; mkdir made; echo one > made/file");
    let told = site.unforeseen("rm -r notes data");
    let (id, after) = (id_in(&told), site.sh(STATE));

    assert_has(site.succeed(&["undo", id, "--dry-run"]), "Would restore");
    assert_eq!(site.sh(STATE), after);
    assert_has(site.fail(&["undo", id, "--path", "src"]), "nothing was changed at");
    site.succeed(&["undo", id, "--path", "data/app.db"]);
    assert!(site.read("data/app.db").contains("rows") && !site.project.join("notes").exists());

    let redo = site.json(&["undo", id]).remove(0)["redo"].take();
    assert_eq!(site.read("notes/ideas.md"), "an untracked idea\none\n");
    assert_has(site.fail(&["undo", id]), "was undone by");
    site.succeed(&["undo", redo.as_str().unwrap()]);
    assert!(!site.project.join("notes").exists());

    site.succeed(&["undo", "--run", "s1"]);
    assert_eq!(site.sh(STATE), start);
}

#[test]
fn last_goes_back_one_action_at_a_time() {
    let site = Site::trusting(PATIENT);
    site.unforeseen("echo one > file");
    site.unforeseen("echo two >> file");
    site.unforeseen("true");
    site.succeed(&["undo", "--last"]);
    assert_eq!(site.read("file"), "one\n");
    site.succeed(&["undo", "--last"]);
    assert!(!site.project.join("file").exists());
}

#[test]
fn what_a_person_did_between_actions_stays() {
    let site = Site::trusting(PATIENT);
    site.unforeseen("rm .env");
    site.sh("echo mine > mine.txt; echo mine >> README.md");
    site.unforeseen("rm data/app.db");
    site.succeed(&["undo", "--run", "s1"]);
    assert_eq!(
        site.sh("cat mine.txt; tail -1 README.md; ls .env data"),
        "mine\nmine\n.env\n\ndata:\napp.db\n"
    );
}

#[test]
fn newer_work_is_never_overwritten_and_no_link_is_followed() {
    let site = Site::trusting(PATIENT);
    let told = site.unforeseen("rm -r notes data src/wip.py");
    site.write("notes/ideas.md", "newer");
    let elsewhere = site.outside("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    symlink(&elsewhere, site.project.join("data")).unwrap();
    assert_has(site.fail(&["undo", id_in(&told)]), "is not wholly undone");
    assert_eq!(site.read("notes/ideas.md"), "newer");
    assert_has(site.read("src/wip.py"), "UNSAVED");

    site.succeed(&["undo", id_in(&told), "--force"]);
    assert_eq!(site.sh("cat notes/ideas.md notes/*.newer-*"), "an untracked idea\nnewer");
    assert_has(site.read("data/app.db"), "rows");
    assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);

    site.sh("git commit -qam old");
    let told = site.unforeseen("git reset --hard HEAD~1");
    site.sh("git commit -q --allow-empty -m newer");
    site.run(&["undo", id_in(&told)], "");
    let show = format!("git show -s --format=%s main restored-{}/main", id_in(&told));
    assert_eq!(site.sh(&show), "newer\nold\n");
}

#[test]
fn what_appears_where_an_unreported_action_only_deleted_is_newer_work() {
    let site = Site::trusting(&format!("{PATIENT}keep: {{on_loss: go}}"));
    site.bash("rm -r notes").begin();
    site.sh("rm -r notes; mkdir notes; echo newer > notes/ideas.md");
    assert_has(site.fail(&["undo", "--last"]), "something newer is there");
    assert_eq!(site.read("notes/ideas.md"), "newer\n");
}

#[test]
fn actions_at_once_lose_nothing_and_are_all_undone() {
    let site = Site::trusting(PATIENT);
    site.sh("for n in 0 1 2 3 4 5; do seq -f \"line %g of note $n\" 30 > notes/$n; done");
    let before = site.sh(STATE);
    std::thread::scope(|scope| {
        for number in 0..6 {
            let site = &site;
            scope.spawn(move || {
                let call = site.bash(UNSEEN).begin();
                site.sh(&format!("rm notes/{number}; echo made > made-{number}"));
                call.end();
            });
        }
    });
    let undos: Vec<_> =
        (0..2).map(|_| site.command(&["undo", "--run", "s1"]).spawn().unwrap()).collect();
    let won = undos.into_iter().filter_map(|own| own.wait_with_output().ok());
    assert_eq!(won.filter(|own| own.status.success()).count(), 1);
    assert_eq!(site.sh(STATE), before);
}

#[test]
fn a_checkout_is_not_half_undone_once_the_repository_has_moved_on() {
    let site = Site::trusting(PATIENT);
    site.sh("git checkout -qb topic; echo a > file; git add file; git commit -qm a; git checkout -q main");
    site.unforeseen("git checkout -q topic");
    site.sh("git commit -q --allow-empty -m newer");
    let before = site.sh(STATE);
    assert_has(site.fail(&["undo", "--last"]), "has moved on");
    assert_eq!(site.sh(STATE), before);
}

#[test]
fn nothing_is_restored_to_where_a_project_no_longer_is() {
    let mut site = Site::trusting(PATIENT);
    let told = site.unforeseen("rm .env");
    fs::rename(&site.project, site.home.join("moved")).unwrap();
    site.project = site.home.join("moved");
    assert_has(site.fail(&["undo", id_in(&told)]), "is no longer at");
    assert!(!site.home.join("project").exists());
}
