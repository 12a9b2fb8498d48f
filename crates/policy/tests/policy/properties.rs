//! What holds for every policy, tried on seeded random ones.

use fastrand::Rng;
use seamgate_policy::{Code, Decision, Policy};
use serde_json::{Value, json};

use crate::{decide, load, policy};

const PATTERNS: [&str; 14] = [
    "Bash",
    "Bash(git *)",
    "Bash(git push *)",
    "Bash(git push --force *)",
    "Bash(git status)",
    "Bash(rm -rf *)",
    "Bash(cat *)",
    "Read",
    "Read(.env*)",
    "Read(a/**)",
    "Edit(a/**)",
    "Delete(b)",
    "pay",
    "Tier(irreversible)",
];
const CONDITIONS: [&str; 4] = ["true", "false", "args.amount > 500", "has(args.command)"];
const COMMANDS: [&str; 9] = [
    "git status",
    "git push",
    "git push -f",
    "rm -fr a",
    "rm b",
    "cat .env",
    "cat a/x > b",
    "echo 1",
    "eval $x",
];
const LISTS: [&str; 3] = ["allow", "ask", "deny"];

fn rule(random: &mut Rng) -> Value {
    let mut rule = json!({"match": random.choice(PATTERNS)});
    let except = random.choice(PATTERNS);
    match random.u8(..5) {
        0 if rule["match"] != json!(except) => rule["except"] = json!(except),
        1 => rule["when"] = json!(random.choice(CONDITIONS)),
        _ => {}
    }
    rule
}

fn file(random: &mut Rng) -> Value {
    let mut file = json!({
        "default": random.choice(["defer", "allow", "ask", "deny"]),
        "on_error": random.choice(["allow", "ask", "deny"]),
        "tools": {"pay": {"tier": random.choice(["read", "irreversible"])}},
    });
    for list in LISTS {
        file[list] = (0..random.usize(..4)).map(|_| rule(random)).collect();
    }
    file
}

fn call(random: &mut Rng) -> (&'static str, Value) {
    if random.u8(..4) == 0 {
        return ("pay", json!({"amount": random.choice([json!(5), json!(600), json!("600")])}));
    }
    let commands: Vec<_> =
        (0..random.usize(1..3)).filter_map(|_| random.choice(COMMANDS)).collect();
    ("Bash", json!({"command": commands.join(" && ")}))
}

fn outcome(
    policy: &Policy,
    (tool, args): &(&str, Value),
) -> (Decision, Option<(Code, Option<String>)>) {
    let judgement = decide(policy, tool, args);
    let winner = judgement.winner().map(|own| (own.code, own.rule.map(|rule| rule.id.clone())));
    (judgement.decision(), winner)
}

#[test]
fn the_order_of_rules_never_matters() {
    let mut random = Rng::with_seed(1);
    for _ in 0..150 {
        let mut file = file(&mut random);
        let written = policy(&file.to_string());
        LISTS.iter().for_each(|list| random.shuffle(file[list].as_array_mut().unwrap()));
        let shuffled = policy(&file.to_string());
        for call in (0..12).map(|_| call(&mut random)) {
            assert_eq!(outcome(&written, &call), outcome(&shuffled, &call), "{file} on {call:?}");
        }
    }
}

#[test]
fn adding_a_deny_never_loosens() {
    let mut random = Rng::with_seed(2);
    // Without a host, `defer` asks; so an allow is the loosest of all.
    let strictness = |decision| {
        [Decision::Allow, Decision::Defer, Decision::Ask, Decision::Deny]
            .iter()
            .position(|own| *own == decision)
    };
    for _ in 0..150 {
        let mut file = file(&mut random);
        let before = policy(&file.to_string());
        file["deny"].as_array_mut().unwrap().push(rule(&mut random));
        let after = policy(&file.to_string());
        for call in (0..12).map(|_| call(&mut random)) {
            let (was, is) = (outcome(&before, &call), outcome(&after, &call));
            assert!(
                strictness(is.0) >= strictness(was.0),
                "{file} on {call:?}: {was:?}, then {is:?}"
            );
        }
    }
}

#[test]
fn mangled_patterns_and_conditions_load_or_fail_cleanly() {
    let mut random = Rng::with_seed(3);
    let pieces = [
        "(", ")", "*", "**", "/", "/.", "..", "~", "{", "}", "[", "\\", "!", ":", " ", "é", "'",
        "|", ".",
    ];
    let mut loaded = 0;
    for _ in 0..1500 {
        let mut mangled = |text: &str| {
            let mut text = text.to_owned();
            for _ in 0..random.usize(..3) {
                text.insert_str(
                    text.floor_char_boundary(random.usize(..=text.len())),
                    pieces[random.usize(..pieces.len())],
                );
            }
            text
        };
        let rule = json!({"match": mangled(PATTERNS[loaded % PATTERNS.len()]), "when": mangled(CONDITIONS[3])});
        let text = json!({"deny": [rule]}).to_string();
        if load(&text).is_ok() {
            loaded += 1;
            assert_ne!(outcome(&policy(&text), &call(&mut random)).0, Decision::Allow);
        }
    }
    assert!(loaded > 100, "{loaded}");
}
