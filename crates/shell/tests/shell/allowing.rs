//! What an `allow` rule has to cover.

use seamgate_effects::Kind;

/// Whether a rule for exactly `git status` covers every run in `command`.
fn is_covered(command: &str) -> bool {
    crate::read(command).unwrap().iter().all(|effect| match &effect.kind {
        Kind::Run(run) => !run.needs_rule || run.spellings.iter().any(|text| text == "git status"),
        _ => true,
    })
}

#[test]
fn harmless_spellings_are_covered() {
    for command in [
        "'git' \"status\" 2>&1 | head -3",
        "cd src && echo hi; true; git status",
        "NODE_ENV=test TZ=UTC GIT_PAGER=cat git status",
        "export CI=1; x=status; git $x",
        "env LANG=C timeout 5 git status",
        "command /usr/bin/git status",
        "f() { git status; }; f",
    ] {
        assert!(is_covered(command), "{command}");
    }
}

#[test]
fn whatever_changes_what_runs_is_not() {
    for command in [
        "PATH=. git status",
        "PATH=.:$PATH; git status",
        "LD_PRELOAD=x.so timeout 5 git status",
        "export GIT_SSH_COMMAND=x; git status",
        "declare -x ANYTHING=1; git status",
        "set -a; ANYTHING=1; git status",
        "read PATH <<< .; git status",
        "for PATH in .; do git status; done",
        "env NODE_OPTIONS=x git status",
        "GIT_PAGER=evil git status",
        "f() { git status; }; BASH_ENV=x f",
        "git() { evil; }; git status",
        "alias git=evil\ngit status",
        "git status; PATH=.",
        "./git status",
        "'git status'",
        "git status | ./head",
        "git status | PATH=. head",
        "git status $(evil)",
    ] {
        assert!(!is_covered(command), "{command}");
    }
}

#[test]
fn a_script_on_disk_needs_one_rule() {
    let effects = crate::read("./build.sh").unwrap();
    let needing = effects.iter().filter_map(|effect| match &effect.kind {
        Kind::Run(run) if run.needs_rule => Some(run.text.as_str()),
        _ => None,
    });
    assert_eq!(needing.collect::<Vec<_>>(), ["./build.sh"]);
}
