//! Answers about a repository, beside git's own.

use seamgate_effects::{Facts, GitQuestion};

use crate::fixture::{Fixture, words};

fn ask(fixture: &Fixture, dir: &str, question: GitQuestion) -> Vec<String> {
    fixture.world().git(&fixture.path(dir), &question).unwrap()
}

#[test]
fn root_branch_and_refs_follow_the_worktree() {
    let fixture = Fixture::new("git worktree add -qb a/b ../w; git pack-refs --all; git branch c");
    assert_eq!(ask(&fixture, "src/missing", GitQuestion::Root), [fixture.path(".")]);
    assert_eq!(ask(&fixture, "../w/src", GitQuestion::Root), [fixture.path("../w")]);
    assert_eq!(ask(&fixture, "..", GitQuestion::Root), [""; 0]);
    assert_eq!(ask(&fixture, "../w", GitQuestion::Branch), ["a/b"]);
    assert_eq!(ask(&fixture, "../origin.git", GitQuestion::Branch), ["main"]);
    let heads = ask(&fixture, "../w", GitQuestion::Refs("refs/heads/".into()));
    assert_eq!(heads, ["refs/heads/a/b", "refs/heads/c", "refs/heads/main"]);
    fixture.run("git checkout -q --detach");
    assert_eq!(ask(&fixture, ".", GitQuestion::Branch), [""; 0]);
}

#[test]
fn configuration_reads_as_git_reads_it() {
    let fixture = Fixture::new(
        r#"cat >~/.gitconfig <<'END'
[Alias] co = global ; note
  quoted = "a ; b" c\"\\  # note
  long = one \
two
[includeIf "gitdir:~/project/"]
  path = here
[includeIf "gitdir:elsewhere/"]
  path = never
[includeIf "onbranch:ma*"]
  path = ~/here
[includeIf "hasconfig:remote.*.url:**/origin.git"]
  path = here
[remote "Up.Stream"]
  Push = +main
END
        put ~/here '[alias] co = included'; put ~/never '[alias] co = never'
        git config alias.co local"#,
    );
    for key in words("alias.co ALIAS.Quoted alias.long remote.Up.Stream.push remote.up.stream.push")
    {
        let expected = fixture.run(&format!("git config --get-all {key} || true"));
        assert_eq!(
            ask(&fixture, "src", GitQuestion::Config(key)),
            Vec::from_iter(expected.lines())
        );
    }
    assert_eq!(ask(&fixture, "..", GitQuestion::Config("alias.co".into())), ["global"]);
}

#[test]
fn revisions_resolve_as_in_git() {
    let fixture = Fixture::new(
        "git tag -am v v1; git checkout -qb b; git checkout -q main; put a; git stash -qu",
    );
    let short = fixture.run("git rev-parse --short HEAD; git rev-parse --short HEAD:src");
    for revision in words(&format!(
        "{short} HEAD @ main v1 v1^{{}} origin/main origin HEAD~ HEAD~2 HEAD^0 HEAD^2 main^^ @{{u}} b@{{u}}
        @{{-1}} @{{-9}} HEAD@{{1}} main@{{9}} stash stash@{{0}}^3 src README.md config ../HEAD . abcdef é~é"
    )) {
        let script = format!("git rev-parse -q --verify '{revision}^{{commit}}' || true");
        let answer = ask(&fixture, ".", GitQuestion::Revision(revision.clone()));
        assert_eq!(answer.is_empty(), fixture.run(&script).is_empty(), "{revision}");
    }
}
