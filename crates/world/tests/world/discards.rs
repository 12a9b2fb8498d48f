//! What git's own commands discard.

use seamgate_effects::Stake;

use crate::fixture::{Fixture, SUBMODULE, check, words};

const CONFLICT: &str = "git checkout -qb side; put README.md a; put new; save; git checkout -q main
    put README.md b; save; git merge -q side || true";

#[rustfmt::skip]
#[test]
fn a_hard_reset_loses_staged_and_unstaged_edits() {
    check(&[
        ("put new; put .env", "", ""),
        ("rm src/app.py; git rm -q README.md", "", ""),
        ("put src/app.py x", "", "Edits src/app.py"),
        ("put src/app.py x; git add -A", "", "Edits src/app.py"),
        ("put a/b/new; git add -A; rm -r a", "", "Edits a/b/new"),
        ("put src/app.py x; git add -A; git write-tree", "", "Edits src/app.py"),
        ("git reset -q --soft HEAD~", "", "Edits README.md"),
        ("git rm -rq --cached src; put src/app.py x", "", "Edits src/app.py"),
        ("put src/app.py x; git stash -q; git stash apply -q", "", ""),
        ("put src/app.py x; git stash -q; put b; save; git stash pop -q", "", "Edits src/app.py"),
        ("rm README.md; put README.md/inner", "", "Untracked README.md/inner"),
        ("git checkout -q --orphan fresh", "tools", "Edits tools/build/make.py"),
        ("git sparse-checkout set --sparse-index src; put src/a; git add src", "", "Edits src/a"),
        (&format!("{CONFLICT}; put README.md resolved"), "README.md", "Edits README.md"),
        (&format!("{CONFLICT}; git checkout -q --theirs README.md"), "README.md", ""),
        (&format!("{SUBMODULE}; put sub/README.md x"), "", ""),
        (&format!("{SUBMODULE}; put sub/README.md x; git config submodule.recurse true"), "", "Edits sub/README.md"),
    ], |fixture, pathspecs| fixture.discard(".", pathspecs, true));
}

#[test]
fn pathspecs_narrow_a_checkout() {
    let fixture =
        Fixture::new("put README.md x; put src/app.py x; put src/util.py x; git add src/util.py");
    let (readme, app, both) =
        ("Edits README.md", "Edits src/app.py", "Edits README.md, Edits src/app.py");
    for (dir, pathspecs, expected) in [
        ("src", "", both),
        ("src", ".", app),
        ("src", "util.py", ""),
        ("src", "../README.md", readme),
        ("src", ":/", both),
        ("src", ":(top)*.md", readme),
        ("src", ":!app.py", readme),
        (".", "*.py", app),
        (".", ":(glob)*.py", ""),
        (".", ":(literal)*.py", ""),
        (".", ":(icase)readme.MD", readme),
        (".", ". :^src", readme),
        (".", "sr", ""),
        (".", "src/\u{FFFD}", app),
        ("src", "\u{FFFD}", both),
        (".", &fixture.path("src"), app),
    ] {
        assert_eq!(fixture.lost(&fixture.discard(dir, pathspecs, false)), expected, "{pathspecs}");
    }
}

#[test]
fn a_clean_loses_what_no_tool_makes() {
    let fixture = Fixture::new(
        "put a.md; put notes/b.md; put .env; put build/a.js; put node_modules/a/b.js; put a.log
        put data/a.db; git init -q nested; cd nested; put a; save",
    );
    for (arguments, expected) in [
        ("", "Untracked a.md"),
        ("-d", "Untracked a.md, Untracked notes/b.md"),
        ("notes", "Untracked notes/b.md"),
        ("-d -e*.md", ""),
        ("-d -X", "Ignored .env, Ignored data/a.db"),
        ("-X *.pyc", "Ignored data/a.db"),
        ("-X dat", ""),
        ("-d -x -e.env -enotes -edata", "Untracked a.md"),
        ("-d -x build node_modules", ""),
        ("-d -f nested", "Repository nested/.git"),
    ] {
        assert_eq!(fixture.lost(&fixture.clean(".", arguments)), expected, "{arguments}");
    }
}

#[rustfmt::skip]
#[test]
fn dropped_stashes_are_lost() {
    let two = "put README.md a; git stash -qm one; put README.md b; git stash -qm two";
    check(&[
        ("", "all", ""),
        (two, "all", "Stash stash@{0}: On main: two, Stash stash@{1}: On main: one"),
        (two, "1", "Stash stash@{1}: On main: one"),
        (two, "2", ""),
    ], |fixture, index| Stake::Stash { dir: fixture.path("."), index: index.parse().ok() });
}

#[rustfmt::skip]
#[test]
fn commits_are_lost_when_no_other_ref_reaches_them() {
    let topic = |then| format!("git checkout -qb topic; put a; save; put b; save; git checkout -q main; {then}");
    check(&[
        (&topic(""), "refs/heads/topic", "Commits 2 commits on topic"),
        (&topic("git gc -q"), "refs/heads/topic", "Commits 2 commits on topic"),
        (&topic("git branch half topic~"), "refs/heads/topic", "Commits 1 commit on topic"),
        (&topic("git merge -q --no-ff -m m topic; put c; save"), "refs/heads/topic", ""),
        (&topic("git push -q origin topic"), "refs/heads/topic", ""),
        (&topic("git tag -am v v1 topic; git pack-refs --all"), "refs/heads/topic", ""),
        (&topic("git branch b topic"), "refs/heads/topic refs/heads/b", "Commits 2 commits on b, Commits 2 commits on topic"),
        (&topic(""), "refs/heads/\u{FFFD}", "Commits 2 commits on topic"),
        ("", "refs/heads/missing", ""),
        ("", "HEAD>HEAD~1", ""),
        ("put a; save; put b; save", "HEAD>HEAD^", "Commits 1 commit on main"),
        ("put a; save; put b; save", "HEAD>@{u}", "Commits 2 commits on main"),
        ("put a; save", "HEAD>HEAD", ""),
        ("put a; save", "HEAD>nowhere", "Commits 1 commit on main"),
        ("git checkout -q --detach; put a; save", "HEAD>main", "Commits 1 commit on HEAD"),
        ("git checkout -q --orphan fresh", "HEAD", ""),
    ], |fixture, change| {
        let (refs, to) = change.split_once('>').map_or((change, None), |(refs, to)| (refs, Some(to.into())));
        Stake::Commits { dir: fixture.path("."), refs: words(refs), to }
    });
}

#[test]
fn an_untouched_conflict_comes_back_by_merging_again() {
    let fixture = Fixture::new(CONFLICT);
    // Older versions of git do not record what the merge wrote.
    let is_recorded = seamgate_world::stat(&fixture.path(".git/AUTO_MERGE")).is_some();
    assert_eq!(fixture.lost(&fixture.discard(".", "", true)).is_empty(), is_recorded);
}

#[test]
fn large_jobs_find_what_small_ones_do() {
    let fixture = Fixture::new(
        "for d in $(seq 100); do mkdir -p w/$d; for f in $(seq 45); do echo >w/$d/$f; done; done
        save; put w/99/45 x; put w/98/new",
    );
    assert_eq!(fixture.lost(&fixture.discard(".", "", true)), "Edits w/99/45");
    assert_eq!(fixture.lost(&fixture.clean(".", "-d")), "Untracked w/98/new");
    assert_eq!(fixture.lost(&fixture.removal("w")), "Edits w/99/45, Untracked w/98/new");
}
