//! What no rule foresees is told of and comes back, and ordinary work says nothing.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use super::{PATIENT, STATE, UNSEEN, for_agent, id_in};
use crate::support::{Site, assert_has};

const WORK: &str = r#"
mkdir -p notes/empty notes/private/deep; echo key > notes/private/deep/key; : > notes/blank
printf odd > "notes/$(printf 'caf\351 \n.txt')"; ln -s ideas.md notes/link; ln -s /nowhere notes/broken
echo 'exit 0' > notes/run.sh; chmod 750 notes/run.sh; chmod 400 notes/private/deep/key; chmod 700 notes/private
seq -f 'thought number %g of the draft' 40 > notes/draft.md; echo drawn > notes/logo.orig
git checkout -qb topic; mkdir lib; echo a > lib/a; git add lib; git commit -qm a; git checkout -q main
echo local > docs/local.md; git add docs; git commit -qm local
echo staged >> README.md; echo new > src/new.py; git add README.md src/new.py; echo more >> README.md
git init -q tools/inner; cd tools/inner; echo inner > file; git add file; git commit -qm inner; cd ../..
sqlite3 data/dev.db 'create table users(name); insert into users values (1), (2), (3), (4)'
"#;

fn at_work() -> Site {
    let site = Site::trusting(PATIENT);
    site.sh(WORK);
    site
}

/// Each line is an accident, which the next finds undone.
#[track_caller]
fn assert_saved(site: &Site, state: &str, accidents: &str) {
    for accident in accidents.lines().map(str::trim).filter(|own| !own.is_empty()) {
        println!("{accident}");
        let before = site.sh(state);
        let told = site.unforeseen(accident);
        assert_has(site.succeed(&["undo", id_in(&told)]), "is undone");
        assert_eq!(site.sh(state), before, "{accident}");
    }
}

#[test]
fn lost_files_are_told_of_and_come_back_as_they_were() {
    let accidents = "
        rm -rf notes src node_modules
        rm .env
        cp .env.example .env
        : > notes/draft.md
        sort notes/draft.md > notes/draft.md
        head -3 notes/draft.md > cut; mv cut notes/draft.md
        mv notes/ideas.md notes/draft.md
        git archive HEAD | tar x
        rm -r notes/private; echo file > notes/private
        rm -rf tools
        rm notes/logo.orig
        tar cf notes/draft.md README.md
        sqlite3 data/dev.db 'drop table users'
        sqlite3 data/dev.db 'delete from users'
        find . -mindepth 1 -delete";
    assert_saved(&at_work(), STATE, accidents);
}

#[test]
fn what_git_drops_comes_back_even_after_a_collection() {
    let accidents = "
        git checkout -- .
        git reset --hard
        git reset --hard HEAD~1
        git clean -fdx -e seamgate.yaml
        git stash clear
        git branch -D topic
        git branch -D topic; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now
        rm -rf .git
        rm -rf .git; git init -q
        rm -rf tools/inner/.git";
    let state =
        format!("{STATE}; git fsck --connectivity-only --no-dangling; git -C tools/inner log");
    assert_saved(&at_work(), &state, accidents);
}

#[test]
fn a_project_without_git_is_kept_whole() {
    let site = Site::trusting(PATIENT);
    site.sh("rm -rf .git");
    let state = "find . -type f -exec cksum {} + | grep -v 'node_modules\\|/build' | sort";
    assert_saved(&site, state, "rm -r src docs\n: > README.md");
}

#[test]
fn ordinary_work_says_nothing() {
    let site = at_work();
    for work in [
        "echo 'one more' >> notes/draft.md",
        "sed -i 's/number 7 /no. 7 /' notes/draft.md",
        "fmt -w 30 notes/draft.md > tidy; mv tidy notes/draft.md",
        "tail -n +4 notes/draft.md > notes/rest.md; sed -i '4,$d' notes/draft.md",
        "mv notes/draft.md docs/draft.md",
        "mv notes thoughts",
        "rm -rf build node_modules; mkdir build; echo new > build/app.js",
        "rm docs/guide.md deploy/prod.yaml",
        "echo scratch > scratch.txt",
        "rm scratch.txt",
        "echo PORT=1 >> .env",
        "sqlite3 data/dev.db 'insert into users values (5); vacuum'",
        "git stash -q",
        "git stash pop -q --index",
        "git commit -qam work",
        "git commit -q --amend -m better",
        "git checkout -q topic",
        "git gc -q",
        "echo other > README.md; git commit -qam other; git merge -q main || true",
    ] {
        assert_eq!(site.unforeseen(work), "", "{work}");
    }
}

#[test]
fn a_database_that_a_program_seeded_is_missed_unless_it_is_a_tests() {
    let site = Site::trusting(PATIENT);
    site.unforeseen(
        "for name in seeded test; do sqlite3 data/$name.db \"create table $name(x)\"; done",
    );
    assert_has(site.unforeseen("rm data/seeded.db data/test.db"), "else: data/seeded.db. ");
}

#[test]
fn what_a_tool_writes_again_is_no_loss() {
    let site = Site::trusting(PATIENT);
    site.sh("git stash -q; git checkout -qb topic; echo one > README.md; git commit -qam one; git checkout -q main
        echo two > README.md; git commit -qam two; git merge topic || true
        echo old > src/app.py.orig; echo versions > yarn.lock");
    assert_eq!(
        site.unforeseen("git merge --abort; rm src/app.py.orig; echo others > yarn.lock"),
        ""
    );
    site.succeed(&["undo", "--last"]);
    assert_eq!(site.read("yarn.lock"), "versions\n");
    site.sh("echo a resolution by hand > README.md");
    assert_has(site.unforeseen("git merge --abort"), "README.md");
}

#[test]
fn a_loss_by_a_command_that_was_let_through_is_told_too() {
    let site = Site::trusting(&format!("{PATIENT}mode: shadow"));
    site.sh("mkdir a b; echo the first summary > a/sum.md; echo nothing alike > b/sum.md
        echo '{\"port\": 8080, \"host\": \"shop.example\"}' > config.json
        echo newer >> README.md; git stash push -q README.md");
    for command in [
        "git checkout src/wip.py",
        "mv a/sum.md notes/; mv b/sum.md notes/",
        "sed 's/.*/null/' config.json > config.tmp && mv config.tmp config.json",
        "git stash drop -q 'stash@{1}'",
    ] {
        let (before, call) = (site.sh(STATE), site.bash(command).begin());
        site.sh(command);
        println!("{command}");
        site.succeed(&["undo", id_in(&call.end())]);
        assert_eq!(site.sh(STATE), before);
    }
}

#[test]
fn the_record_and_the_rules_have_the_changes() {
    let rule = "allow: [Bash(make *)]\ndeny: [{at: after_action, match: Bash, reason: Docs are frozen., \
        when: \"changes.exists(c, c.path.startsWith('docs/'))\"}]";
    let site = Site::trusting(&format!("{PATIENT}{rule}"));
    let told = site.unforeseen("rm .env; echo a > new.txt; echo '# b' >> src/app.py");
    assert_has(&told, "existed nowhere else: .env.");
    let change =
        |path, change, lost| json!({"path": path, "change": change, "lost": lost, "kept": true});
    let expected = [
        change(".env", "deleted", true),
        change("new.txt", "created", false),
        change("src/app.py", "modified", false),
    ];
    assert_eq!(site.recorded_changes(), json!(expected));
    let shown = site.succeed(&["changes", id_in(&told), "--diff"]);
    assert!(shown.contains("+# b") && !shown.contains("CANARY"), "{shown}");

    site.act("before_action", UNSEEN);
    site.sh("echo more >> docs/guide.md");
    assert_has(&site.act("after_action", UNSEEN)["reason"], "Docs are frozen.");
}

#[test]
fn a_loss_is_seen_when_the_command_fails_or_is_never_reported() {
    let site = Site::trusting(PATIENT);
    let failing = site.bash(UNSEEN).begin();
    site.sh("rm .env");
    let reply = failing.report("PostToolUseFailure", "error", json!("Exit code 2"));
    assert_has(&reply["systemMessage"], ".env");
    site.succeed(&["undo", id_in(&for_agent(&reply))]);
    assert_has(site.read(".env"), "CANARY");

    let unreported = site.bash(UNSEEN).begin();
    site.sh("rm notes/ideas.md");
    let reply = unreported.report("Stop", "stop_hook_active", json!(false));
    assert_eq!(site.recorded_changes()[0]["path"], "notes/ideas.md");
    let id = id_in(reply["systemMessage"].as_str().unwrap());
    assert_eq!(id_in(&site.unforeseen("true")), id, "the agent hears at its next result");
    site.succeed(&["undo", id]);
    assert_eq!(site.read("notes/ideas.md"), "an untracked idea\n");
}

#[test]
fn a_database_that_is_in_use_comes_back_with_what_was_committed() {
    let site = Site::trusting(PATIENT);
    let mut server = site.sandboxed("exec sqlite3 data/live.db").spawn().unwrap();
    let script = "pragma journal_mode=wal; create table t(x); insert into t values (1), (2);\n\
        pragma cache_size=1; begin; insert into t select zeroblob(900000); select 'ready';";
    writeln!(server.stdin.as_mut().unwrap(), "{script}").unwrap();
    let mut said = BufReader::new(server.stdout.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap() == "ready"));
    let told = site.unforeseen("rm data/live.db*");
    drop(server.stdin.take());
    server.wait().unwrap();
    site.succeed(&["undo", id_in(&told)]);
    assert_eq!(
        site.sh("sqlite3 data/live.db 'pragma integrity_check; select x from t'"),
        "ok\n1\n2\n"
    );
}

#[test]
fn keeping_writes_nothing_to_the_project() {
    let site = at_work();
    let stamps = "find . -printf '%p %T@ %C@\\n' | sort";
    let before = site.sh(stamps);
    assert_eq!(site.unforeseen("true"), "");
    assert_eq!(site.sh(stamps), before);
}

#[test]
fn a_database_that_stays_open_gets_its_rows_back() {
    let site = Site::trusting(PATIENT);
    let mut server = site.sandboxed("exec sqlite3 data/live.db").spawn().unwrap();
    let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    let mut said = BufReader::new(output).lines().map(Result::unwrap);
    writeln!(
        input,
        "pragma journal_mode=wal; create table t(x); insert into t values (1), (2); select 'ready';"
    )
    .unwrap();
    assert!(said.any(|line| line == "ready"));
    site.succeed(&["undo", id_in(&site.unforeseen("sqlite3 data/live.db 'delete from t'"))]);
    writeln!(input, "select count(*) from t;").unwrap();
    assert_eq!(said.next().unwrap(), "2");
    drop(input);
    server.wait().unwrap();
}

#[test]
fn a_file_that_git_stores_through_a_filter_comes_back_as_it_was() {
    let site = Site::trusting(PATIENT);
    site.sh("for way in clean smudge; do git config filter.turn.$way 'tr a-z n-za-m'; done
        echo '*.r filter=turn' > .gitattributes; echo hello > x.r; touch -d yesterday x.r
        git add .gitattributes x.r; git commit -qm turned");
    site.unforeseen("rm x.r");
    site.succeed(&["undo", "--last"]);
    assert_eq!(site.read("x.r"), "hello\n");
}
