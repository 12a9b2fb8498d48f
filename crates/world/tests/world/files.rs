//! What removing files loses.

use seamgate_effects::Stake;

use crate::fixture::{Fixture, SUBMODULE, check};

#[rustfmt::skip]
#[test]
fn tracked_files_lose_only_what_git_lacks() {
    check(&[
        ("", "src", ""),
        ("", "missing/file", ""),
        ("touch src/app.py; chmod +x src/util.py", "src", ""),
        ("put src/app.py x", "src", "Edits src/app.py"),
        ("put src/app.py x", "src/util.py", ""),
        ("put src/app.py x; git add -A", "src/app.py", ""),
        ("put src/app.py x; git add -A; put src/app.py y", "src/app.py", "Edits src/app.py"),
        ("put src/app.py x; put src/new.py; git stash -qu; git stash apply -q", "src", ""),
        ("git rm -q --cached src/app.py", "src", ""),
        (": >src/app.py", "src", ""),
        ("put tools/build/make.py x", "tools/build", "Edits tools/build/make.py"),
        ("put tools/build/new.py", "tools/build", "Untracked tools/build/new.py"),
        ("put src/new.py; git add -N src", "src", "Edits src/new.py"),
        ("git update-index --assume-unchanged src/app.py; put src/app.py x", "src", "Edits src/app.py"),
        ("git update-index --skip-worktree src/app.py; put src/app.py x", "src", "Edits src/app.py"),
        ("cp -p src/app.py ../was; tr a-z A-Z <../was >src/app.py; touch -r ../was src/app.py", "src", "Edits src/app.py"),
        ("git config core.autocrlf true; rm src/*; git checkout -q src; touch src/*", "src", ""),
        ("rm src/app.py; put src/app.py/inner", "src", "Untracked src/app.py/inner"),
        ("git update-index --split-index; put src/app.py x; git add src; put src/util.py x", "src", "Edits src/util.py"),
        ("git update-index --index-version 4; put src/util.py x", "src", "Edits src/util.py"),
        ("git sparse-checkout set --sparse-index src; put tools/new", "tools", "Untracked tools/new"),
        ("rm .git/index; put src/util.py x", "src", "Untracked src/util.py"),
    ], Fixture::removal);
}

#[rustfmt::skip]
#[test]
fn other_files_are_lost_unless_a_tool_makes_them() {
    check(&[
        ("put notes/a.md", "notes", "Untracked notes/a.md"),
        ("put .env", ".env", "Ignored .env"),
        ("put data/rows.csv; put data/z.db", "data", "Ignored data/z.db, Ignored data/rows.csv"),
        ("put data/cache/only-copy.csv", "data", "Ignored data/cache/only-copy.csv"),
        ("put node_modules/a/index.js; put node_modules/a/test.pem", "node_modules", ""),
        ("put node_modules/.env", "node_modules", "Ignored node_modules/.env"),
        ("put build/js/app.js", "build", ""),
        ("put build/js/app.js", "build/js/app.js", ""),
        ("put build/js/app.js; put build/state/prod.db", "build", "Ignored build/state/prod.db"),
        ("put dist/app.js", "dist", ""),
        ("put notes/build/plan.md", "notes", "Untracked notes/build/plan.md"),
        ("put web/package.json; put web/dist/a.js", "web/dist", ""),
        ("put logs/today.txt", "logs", ""),
        ("put tmp/draft.md", "tmp", "Untracked tmp/draft.md"),
        ("put lib/a.py; save; put lib/mine.local", "lib", "Ignored lib/mine.local"),
        ("put src/__pycache__/a.pyc; put src/.a.swp; put src/run.log.1; put src/a.o", "src", ""),
        ("put env3/pyvenv.cfg; put env3/lib/a.py", "env3", ""),
        (r"printf '\177ELF..' >app; chmod +x app", "app", ""),
        ("put run.sh; chmod +x run.sh", "run.sh", "Untracked run.sh"),
        ("mkdir -p a/b; touch a/empty; ln -s ../.. a/link; ln -s loop a/loop; mkfifo a/pipe", "a", ""),
        ("put notes/a.md; ln -s notes link", "link", ""),
        ("put notes/a.md; ln -s notes link", "link/a.md", "Untracked notes/a.md"),
        ("put ~/skip '*.x'; git config --global core.excludesFile '~/skip'; put a.x", "a.x", "Ignored a.x"),
        ("put 'n/a b*\"c'", "n", "Untracked n/a b*\"c"),
        ("put notes/a.md", "notes/\u{FFFD}.md", "Untracked notes/a.md"),
        ("put notes/a.md", "notes/\u{FFFD}.txt", ""),
        ("for n in 1 2 3 4 5 6 7; do put n/$n; done", "n", "Untracked n/1, Untracked n/2, Untracked n/3, Untracked n/4, Untracked n/5, more"),
        ("put ~/Documents/thesis.txt", "../Documents", "Unversioned ~/Documents/thesis.txt"),
        ("put ~/build/plan.txt; put ~/lab.log", "../build", "Unversioned ~/build/plan.txt"),
        ("put ~/.cache/pip/a.db", "../.cache", ""),
        ("put ~/.npm/_cacache/a", "../.npm/_cacache", ""),
        ("put ~/../scratch/a", "../../scratch", ""),
    ], Fixture::removal);
}

#[rustfmt::skip]
#[test]
fn repositories_lose_what_no_remote_has() {
    check(&[
        ("", ".git", "Repository .git"),
        ("put src/app.py x; put a.md; put .env", ".", "Repository .git, Edits src/app.py, Ignored .env, Untracked a.md"),
        ("", ".git/objects", "Repository .git/objects"),
        ("", ".git/HEAD", "Repository .git/HEAD"),
        ("put .git/index.lock", ".git/index.lock", ""),
        ("put .git/hooks/pre-push.sample", ".git/hooks", ""),
        ("", "../origin.git", "Repository ~/origin.git"),
        ("git clone -q ~/origin.git c", "c", ""),
        ("git clone -q ~/origin.git c", "c/.git", ""),
        ("git tag v1; git clone -q --depth 1 -b v1 file://$PWD c", "c", ""),
        ("git clone -q ~/origin.git c; cd c; put a; save; git tag mine", "c", "Repository c/.git"),
        ("git clone -q ~/origin.git c; cd c; put a; git add a", "c", "Edits c/a"),
        ("git clone -q ~/origin.git c; cd c; put a; git stash -qu", "c", "Repository c/.git"),
        ("git init -q build/c; cd build/c; put a; save", "build", "Repository build/c/.git"),
        ("git init -q c", "c", ""),
        ("git worktree add -q ../w", "../w", ""),
        ("git worktree add -q ../w; put ../w/src/app.py x", "../w", "Edits ~/w/src/app.py"),
        ("git worktree add -q --detach ../w; cd ../w; put a; save", "../w", "Commits 1 commit on HEAD"),
        (SUBMODULE, "sub", ""),
        (SUBMODULE, ".git/modules/sub", ""),
        (&format!("git clone -q ~/origin.git c; cd c; {SUBMODULE}; git push -q"), "c", ""),
        (&format!("git clone -q ~/origin.git c; cd c; {SUBMODULE}; git push -q; cd sub; put a; save"), "c", "Repository c/.git"),
        (&format!("{SUBMODULE}; put sub/README.md x"), "sub", "Edits sub/README.md"),
        ("git init -q --object-format=sha256 c; cd c; put a; put b; save; put b x; touch a", "c", "Repository c/.git, Edits c/b"),
    ], Fixture::removal);
}

#[test]
fn a_folder_above_the_project_leads_with_the_repository() {
    let fixture = Fixture::new("rm -r ~/origin.git; put ~/a.txt");
    for above in ["..", "../.."] {
        assert_eq!(fixture.lost(&fixture.removal(above)), "Repository .git, Unversioned ~/a.txt");
    }
}

#[test]
fn a_project_inside_a_cache_folder_is_still_judged() {
    let mut fixture = Fixture::empty("put ~/.cache/job/notes.md");
    fixture.place.root = fixture.path("../.cache/job");
    assert_eq!(fixture.lost(&fixture.removal("..")), "Unversioned notes.md");
}

#[test]
fn spared_paths_are_not_lost() {
    let fixture = Fixture::new("put src/app.py x; put src/new/a; put src/b");
    let spared = vec![fixture.path("src/app.py"), fixture.path("src/new")];
    let stake = Stake::Files { path: fixture.path("src"), spared, named: true };
    assert_eq!(fixture.lost(&stake), "Untracked src/b");
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_are_examined() {
    let fixture = Fixture::new(r#"put "$(printf 'n/\377')"; save; put "$(printf 'n/\377')" x"#);
    for path in ["n", "n/\u{FFFD}"] {
        assert_eq!(fixture.lost(&fixture.removal(path)), "Edits n/\u{FFFD}");
    }
}
