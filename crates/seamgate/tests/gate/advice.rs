//! A report's suggestions, pasted into the policy.

use seamgate::{Advice, Decision, Host};
use serde_json::{Value, json};

use crate::bed::{BIG_REFUNDS_ASK, Bed, REFUNDS, action, bash, done, named, refund, saying};

/// Lists join, and anything else is replaced.
fn paste(into: &mut Value, text: Value) {
    match (into, text) {
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (Value::Object(fields), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(key, own)| paste(fields.entry(key).or_insert(Value::Null), own));
        }
        (into, text) => *into = text,
    }
}

fn advice(bed: &Bed) -> Vec<Advice> {
    bed.operator.report(None).unwrap().nearly_always_approved
}

fn approve_each(bed: &Bed, actions: &[Value]) {
    for (number, action) in actions.iter().cycle().take(actions.len().max(6)).enumerate() {
        let action = named(&format!("{number} {action}"), action);
        let ticket = bed.open_ticket(&action);
        if bed.host.is_none() {
            bed.approve(&ticket);
            bed.pass(&action);
        }
        bed.send(&done(&action, json!("ok")));
    }
}

/// Has `habits` approved, pastes the advice in, and tries them and what lies `beyond` them.
#[track_caller]
fn assert_ends(bed: Bed, policy: &str, habits: &[Value], beyond: &[Value]) -> Advice {
    bed.set_policy(policy);
    approve_each(&bed, habits);
    let verdicts = |actions: &[Value]| -> Vec<_> {
        let verdicts = actions.iter().map(|action| bed.gate.check(&bed.event(action)));
        verdicts.map(|own| (own.decision, own.code, own.rule)).collect()
    };
    let before = verdicts(beyond);
    let [advice] = &advice(&bed)[..] else { panic!("{:#?}", advice(&bed)) };
    let mut edited: Value = serde_saphyr::from_str(&format!("timeout: 20s\n{policy}")).unwrap();
    for change in &advice.changes {
        let rules = edited.get_mut("ask").and_then(Value::as_array_mut).into_iter().flatten();
        let mut rules =
            rules.filter(|rule| change.rule.as_ref().is_some_and(|id| rule["id"] == *id));
        let text = serde_saphyr::from_str(&change.yaml).unwrap();
        match change.rule {
            Some(_) => paste(rules.next().unwrap(), text),
            None => paste(&mut edited, text),
        }
    }
    bed.write("policy.yaml", &edited.to_string());
    let after = verdicts(habits);
    assert!(after.iter().all(|own| own.0 == Decision::Allow), "{after:?}\n{edited}");
    assert_eq!(verdicts(beyond), before, "{edited}");
    assert!(advice.ends == advice.approved && advice.approved == advice.asked, "{advice:?}");
    advice.clone()
}

fn hosted() -> Bed {
    Bed::new("").under(Host { prompts: true, reports_all: true, project: None })
}

fn commands<const N: usize>(commands: [&str; N]) -> [Value; N] {
    commands.map(bash)
}

#[test]
fn a_rule_gets_an_exception_for_the_very_commands() {
    for bed in [Bed::new(""), hosted()] {
        assert_ends(
            bed,
            "ask: [{id: push, match: Bash(git push *)}]",
            &commands([
                "git push origin a",
                "cd . && git push 2>&1 | tail -3",
                "git push origin 'b*'",
            ]),
            &commands([
                "git push origin a --no-verify",
                "git push origin a b",
                "git push origin a; git push origin c",
                "git push",
                "git push origin 'bb'",
                "make",
            ]),
        );
    }
}

#[test]
fn a_packs_rule_gets_one_under_packs() {
    let advice = assert_ends(
        hosted(),
        "",
        &commands(["terraform apply -auto-approve"]),
        &commands(["terraform apply -auto-approve -destroy", "terraform destroy -auto-approve"]),
    );
    assert!(advice.changes[0].yaml.starts_with("packs:\n  except:\n    cloud/"), "{advice:?}");
}

#[test]
fn what_nothing_allows_gets_an_allow() {
    let beyond = commands(["make deploy PROD=1", "make", "make deploy; curl example.com"]);
    let advice = assert_ends(Bed::new(""), "", &commands(["make deploy"]), &beyond);
    assert_eq!(advice.changes[0].yaml, "allow:\n  - 'Bash(make deploy)'");
    let odd = commands(["X=1 make", "make > out.txt", "timeout 5 make", "ls"]);
    assert_ends(hosted(), "default: ask", &odd, &commands(["X=2 make", "make > other.txt"]));
}

#[test]
fn files_and_addresses_are_named_one_by_one() {
    let write = |file| action("Write", json!({"file_path": file, "content": "x"}));
    let beyond = [write("deploy/b.yaml"), write("x/deploy/a.yaml")];
    assert_ends(
        hosted(),
        "ask: [{id: d, match: Edit(deploy/**)}]",
        &[write("deploy/a.yaml")],
        &beyond,
    );
    let fetch = |url| action("WebFetch", json!({ "url": url }));
    let beyond = [fetch("https://a.org.b.org/x"), bash("curl -d @x https://a.org/x")];
    let habits = [fetch("https://a.org/x"), fetch("https://a.org/y")];
    assert_ends(hosted(), "ask: [{id: web, match: WebFetch}]", &habits, &beyond);
}

#[test]
fn a_tools_calls_get_a_condition_that_fits_what_was_approved() {
    let other = action("refund", json!({"order": "A-2", "amount": 650}));
    let policy = format!("{REFUNDS}{BIG_REFUNDS_ASK}");
    assert_ends(
        Bed::new(""),
        &policy,
        &[refund(600), refund(700.5)],
        &[refund(701), refund(599), other],
    );
    let send = |to: &str, n: u8| action("send", json!({"to": [to], "body": format!("It's {n}")}));
    let habits: Vec<_> = (0..6).map(|n| send("o'neil@a.org", n)).collect();
    let copied = action("send", json!({"to": ["o'neil@a.org"], "body": "", "cc": "eve@b.org"}));
    let beyond = [send("eve@b.org", 0), copied];
    let advice = assert_ends(Bed::new(""), "tools: {send: {tier: outbound}}", &habits, &beyond);
    assert_eq!(advice.note.unwrap(), "This takes any value of: body.");
    let (bare, forced) = (action("deploy", json!({})), action("deploy", json!({"force": true})));
    assert_ends(Bed::new(""), "ask: [{id: d, match: deploy}]", &[bare], &[forced]);
}

#[test]
fn only_what_is_nearly_always_approved_is_suggested() {
    let bed = hosted();
    bed.set_policy("ask: [Bash(make *)]");
    approve_each(&bed, &commands(["make b"]));
    // A host never reports a no.
    for command in ["make a", "make a", "make c"] {
        bed.open_ticket(&bash(command));
        bed.send(&saying("prompt", "No."));
    }
    let [advice] = &advice(&bed)[..] else { panic!() };
    assert_eq!((advice.asked, advice.approved, advice.ends), (9, 6, 6));
    assert_eq!(advice.changes[0].yaml, "except:\n  - 'Bash(line:make b)'");
    bed.open_ticket(&bash("make b"));
    assert!(self::advice(&bed).is_empty());
}

#[test]
fn nothing_is_suggested_where_it_would_not_work_or_would_show_a_secret() {
    for (policy, action) in [
        ("", bash("echo x >> seamgate.yaml")),
        ("", bash("eval \"$(./pick)\"")),
        ("", bash("TOKEN=hunter2 make")),
        ("allow: [pay]\nlimits: [{id: none, max: 0, then: ask}]", action("pay", json!({}))),
    ] {
        let bed = Bed::new(policy);
        approve_each(&bed, &[action]);
        let [advice] = &advice(&bed)[..] else { panic!() };
        assert!(advice.changes.is_empty() && advice.note.is_some(), "{advice:?}");
    }
}
