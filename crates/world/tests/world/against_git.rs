//! Random work trees, judged here and by git.

use std::collections::BTreeSet;

use fastrand::Rng;
use seamgate_effects::{Facts, GitQuestion, Stake};

use crate::fixture::Fixture;

const SEEDS: u64 = 45;
const FOLDERS: [&str; 6] = ["", "p/", "p/q/", "p-q/", "r/", "r/s/t/"];
const FILES: [&str; 4] = ["a.txt", "b.x", "c", "p.txt"];
const PATTERNS: [&str; 10] =
    ["*.x", "!b.x", "/c", "q/", "r", "r/*", "!s", "**/t", "p/*.txt", "!a*"];
const PATHSPECS: [&str; 9] = ["", "", ".", "p", "r/s", "*.txt", "p*", ":!p", ":(glob)*/c"];
const CLEAN_FLAGS: [&str; 9] =
    ["", "-d", "-x", "-d -x", "-X", "-d -X", "-d -ec", "-d -x -eq", "-d -X -ea.txt"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn random_tree(random: &mut Rng) -> Fixture {
    let mut script = String::from("git init -q --template=; put p/keep; git add p\n");
    for step in 0..30 {
        let (folder, name) = (pick(random, &FOLDERS), pick(random, &FILES));
        script += &match random.u8(..10) {
            _ if step == 14 => "save".into(),
            0 | 1 => format!("put {folder}.gitignore '{}'", pick(random, &PATTERNS)),
            2 => format!("rm -f {folder}{name}"),
            3 | 4 => format!("put {folder}{name} {step}; git add -f {folder}{name}"),
            _ => format!("put {folder}{name} {step}"),
        };
        script.push('\n');
    }
    Fixture::empty(&script)
}

fn lines(fixture: &Fixture, script: &str) -> BTreeSet<String> {
    fixture.run(script).lines().map(str::to_owned).collect()
}

fn quoted(words: &str) -> String {
    words.split_whitespace().map(|word| format!(" '{word}'")).collect()
}

/// The loss names all of `expected`, or five of them if there are more.
fn assert_loses(fixture: &Fixture, stake: &Stake, expected: &BTreeSet<String>, seed: u64) {
    let loss = fixture.world().loss(stake).unwrap();
    let expected: BTreeSet<_> = expected.iter().map(|path| fixture.path(path)).collect();
    let found: BTreeSet<_> = loss.items.into_iter().map(|lost| lost.what).collect();
    assert!(
        found.is_subset(&expected)
            && found.len() == expected.len().min(5)
            && loss.more == (expected.len() > 5),
        "seed {seed}: {stake:?}\nfound {found:?}\nexpected {expected:?}"
    );
}

#[test]
fn answers_agree_with_git() {
    for seed in 0..SEEDS {
        let random = &mut Rng::with_seed(seed);
        let fixture = random_tree(random);
        for (question, flags) in [
            (GitQuestion::Tracked, "-c"),
            (GitQuestion::Modified, "-m"),
            (GitQuestion::Untracked, "-o --exclude-standard"),
        ] {
            let answer = fixture.world().git(&fixture.path("."), &question).unwrap();
            assert_eq!(
                BTreeSet::from_iter(answer),
                lines(&fixture, &format!("git ls-files {flags}")),
                "seed {seed}"
            );
        }
        for _ in 0..6 {
            let (dir, pathspecs) = (pick(random, &[".", ".", "p"]), pick(random, &PATHSPECS));
            let script = format!(
                "git -C {dir} status --porcelain --no-renames -uno --{}",
                quoted(pathspecs)
            );
            let status = lines(&fixture, &script);
            let changed = |is_lost: fn(&[u8]) -> bool| {
                status
                    .iter()
                    .filter(|line| is_lost(line.as_bytes()))
                    .map(|line| line[3..].to_owned())
                    .collect()
            };
            let unstaged = changed(|line| line[1] == b'M');
            assert_loses(&fixture, &fixture.discard(dir, pathspecs, false), &unstaged, seed);
            let all = changed(|line| line[1] == b'M' || b"AM".contains(&line[0]));
            assert_loses(&fixture, &fixture.discard(dir, pathspecs, true), &all, seed);

            let arguments = format!("{} {pathspecs}", pick(random, &CLEAN_FLAGS));
            let script = format!(
                "cd {dir}; git clean -n{} | sed -n 's/^Would remove //p' | while read -r f; do find \"$PWD/$f\" -type f; done",
                quoted(&arguments)
            );
            assert_loses(
                &fixture,
                &fixture.clean(dir, &arguments),
                &lines(&fixture, &script),
                seed,
            );
        }
    }
}
