//! Repositories that are damaged, unusual or hostile never read as safe.

use std::time::Instant;

use seamgate_effects::{FactError, Facts, GitQuestion, Stake};
use seamgate_world::{NoOwnWork, World, stat};

use crate::fixture::{Fixture, check};

#[rustfmt::skip]
#[test]
fn what_cannot_be_read_is_unexamined() {
    check(&[
        ("echo junk >.git/index", "src", "Unexamined src"),
        (": >.git/index", "src", "Unexamined src"),
        ("rm .git/index; mkfifo .git/index", "src", "Unexamined src"),
        ("echo '[core' >>.git/config", "src", "Unexamined src"),
        ("git config include.path config", "src", "Unexamined src"),
        ("rm -rf .git/objects/??", "README.md", "Unexamined README.md"),
        ("mkdir -p .git/objects/info; mkfifo .git/objects/info/alternates", "src", "Unexamined src"),
        ("put a/.git junk; put a/b", "a", "Unexamined a"),
        ("mkfifo src/.gitignore; put src/new", "src", "Untracked src/new"),
        ("rm src/app.py; mkfifo src/app.py", "src", ""),
        ("rm .git/HEAD", "README.md", "Unversioned README.md"),
    ], Fixture::removal);
    check(&[
        ("echo junk >.git/refs/heads/main", "", "Unexamined ."),
        ("echo 'ref: refs/heads/main' >.git/refs/heads/main", "", "Unexamined ."),
        ("for f in .git/objects/??/*; do rm -f $f; echo junk >$f; done", "", "Unexamined ."),
        ("for f in .git/objects/??/*; do rm -f $f; mkfifo $f; done", "", "Unexamined ."),
        ("mkdir .git/reftable; echo 'ref: refs/heads/.invalid' >.git/HEAD", "", "Unexamined ."),
        ("git config core.worktree ~", "", "Unexamined ."),
    ], |fixture, pathspecs| fixture.discard(".", pathspecs, true));
}

#[test]
fn a_tree_past_the_depth_limit_is_not_passed() {
    let fixture = Fixture::new(&format!("put {}file", "d/".repeat(200)));
    assert!(fixture.lost(&fixture.removal("d")).starts_with("Unexamined d/d/"));
}

#[test]
fn a_folder_that_cannot_be_listed_is_not_passed() {
    let fixture = Fixture::new("put a/b/c; chmod 0 a/b");
    let lost = fixture.lost(&fixture.removal("a"));
    fixture.run("chmod 700 a/b");
    // The superuser can list it all the same.
    assert!(["Unexamined a/b", "Untracked a/b/c"].contains(&lost.as_str()), "{lost}");
}

#[test]
fn mangled_git_files_never_hide_an_edit() {
    let fixture = Fixture::new("git gc -q; put src/app.py x");
    let mut random = fastrand::Rng::with_seed(7);
    for file in fixture.run("ls .git/index .git/packed-refs .git/objects/pack/*.[ip][da]*").lines()
    {
        fixture.run(&format!("chmod u+w {file}"));
        let (file, whole) = (fixture.path(file), std::fs::read(fixture.path(file)).unwrap());
        for _ in 0..200 {
            let mut bytes = whole.clone();
            let at = random.usize(..bytes.len());
            if random.bool() {
                bytes[at] = random.u8(..)
            } else {
                bytes.truncate(at)
            }
            std::fs::write(&file, bytes).unwrap();
            assert_ne!(fixture.lost(&fixture.discard(".", "", true)), "", "{file} at {at}");
        }
        std::fs::write(&file, whole).unwrap();
    }
}

#[test]
fn a_passed_deadline_is_an_error() {
    let fixture = Fixture::new("");
    let world = World::new(&fixture.place, Instant::now(), &NoOwnWork);
    assert_eq!(world.loss(&fixture.removal("src")), Err(FactError::Deadline));
}

#[test]
fn nothing_that_the_configuration_names_is_run() {
    let fixture = Fixture::new(
        r#"printf '#!/bin/sh\ntouch "%s/ran"\n' "$HOME" >~/spy; chmod +x ~/spy
        echo '* filter=spy diff=spy' >.gitattributes; save
        for key in core.fsmonitor filter.spy.clean filter.spy.smudge diff.spy.textconv core.pager
        do git config $key ~/spy; done
        touch README.md; put src/app.py x"#,
    );
    let (world, root) = (fixture.world(), fixture.path("."));
    for stake in [fixture.removal("src"), fixture.discard(".", "", true)] {
        assert_eq!(fixture.lost(&stake), "Edits src/app.py");
    }
    assert_eq!(fixture.lost(&Stake::Stash { dir: root.clone(), index: None }), "");
    assert_eq!(fixture.lost(&fixture.clean(".", "-d -x")), "");
    assert_eq!(world.git(&root, &GitQuestion::Modified).unwrap(), ["src/app.py"]);
    assert_eq!(stat(&fixture.path("../ran")), None);
    fixture.run("git status");
    assert!(stat(&fixture.path("../ran")).is_some(), "git itself runs the spy");
}
