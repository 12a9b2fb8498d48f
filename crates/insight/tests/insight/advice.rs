//! A report's suggestions, pasted into the policy.

use std::time::Duration;

use seamgate::{Decision, Gate, Host};
use seamgate_insight::Advice;
use serde_json::{Value, json};

use crate::bed::{
    BIG_REFUNDS_ASK, Bed, DAY, REFUNDS, action, bash, done, in_run, named, refund, saying, with,
};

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
    bed.insight().report(None).unwrap().nearly_always_approved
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

fn reject(bed: &Bed, action: &Value) {
    let ticket = bed.open_ticket(&in_run("refused", action));
    bed.operator.reject(&ticket, "lee", "No.").unwrap();
}

/// Pastes all the advice into `policy`, which must end `habits` and change nothing `beyond` them.
#[track_caller]
fn assert_pasted(bed: &Bed, policy: &str, habits: &[Value], beyond: &[Value]) -> Vec<Advice> {
    let decisions = |actions: &[Value]| -> Vec<_> {
        // A gate's `check` holds on to its policy for a moment.
        let gate = Gate::new(bed.options.clone());
        let verdicts = actions.iter().map(|own| gate.check(&bed.event(&in_run("new", own))));
        verdicts.map(|own| (own.decision, own.code)).collect()
    };
    let (before, advice) = (decisions(beyond), advice(bed));
    let mut edited: Value = serde_saphyr::from_str(&format!("timeout: 20s\n{policy}")).unwrap();
    for change in advice.iter().flat_map(|own| &own.changes) {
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
    let after = decisions(habits);
    assert!(after.iter().all(|own| own.0 == Decision::Allow), "{after:?}\n{advice:#?}");
    assert_eq!(decisions(beyond), before, "{edited}");
    advice
}

/// Has `habits` approved, pastes the advice in, and tries them and what lies `beyond` them.
#[track_caller]
fn assert_ends(bed: Bed, policy: &str, habits: &[Value], beyond: &[Value]) -> Advice {
    bed.set_policy(policy);
    approve_each(&bed, habits);
    let [advice] = &assert_pasted(&bed, policy, habits, beyond)[..] else { panic!() };
    assert!(advice.ends == advice.approved && advice.approved == advice.asked, "{advice:?}");
    advice.clone()
}

#[track_caller]
fn assert_none(bed: &Bed, why: &str) {
    let [advice] = &advice(bed)[..] else { panic!("{:#?}", advice(bed)) };
    let is_told = advice.note.as_ref().is_some_and(|note| note.contains(why));
    assert!(advice.changes.is_empty() && advice.ends == 0 && is_told, "{advice:#?}");
}

fn at(environment: &str, action: &Value) -> Value {
    with(action, json!({ "environment": environment }))
}

fn by(actor: &str, action: &Value) -> Value {
    with(action, json!({ "actor": actor }))
}

fn times(count: usize, action: &Value) -> Vec<Value> {
    vec![action.clone(); count]
}

fn hosted() -> Bed {
    Bed::new("").under(Host { prompts: true, reports_all: true, ..Host::default() })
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
    let beyond = commands([
        "make deploy PROD=1",
        "make",
        "make deploy; curl example.com",
        "cd ../prod && make deploy",
        "echo yes | make deploy",
    ]);
    let advice = assert_ends(Bed::new(""), "", &commands(["make deploy"]), &beyond);
    assert_eq!(advice.changes[0].yaml, "allow:\n  - 'Bash(line:make deploy)'");
    let odd = commands(["X=1 make", "make > out.txt", "timeout 5 make", "ls"]);
    assert_ends(hosted(), "default: ask", &odd, &commands(["X=2 make", "make > other.txt"]));
}

#[test]
fn files_and_addresses_are_named_one_by_one() {
    let write = |file| action("Write", json!({"file_path": file, "content": "x"}));
    let beyond = [
        write("deploy/b.yaml"),
        write("x/deploy/a.yaml"),
        bash("mv deploy/a.yaml a"),
        bash("chmod +x deploy/a.yaml"),
        action("Delete", json!({"file_path": "deploy/a.yaml"})),
    ];
    assert_ends(
        hosted(),
        "ask: [{id: d, match: Edit(deploy/**)}]",
        &[write("deploy/a.yaml")],
        &beyond,
    );
    let fetch = |url| action("WebFetch", json!({ "url": url }));
    let beyond = [
        fetch("https://a.org.b.org/x"),
        fetch("https://a.org/x?key=1"),
        fetch("https://a.org/admin"),
        bash("curl -d @x https://a.org/x"),
        action("WebFetch", json!({"url": "https://a.org/x", "urls": ["https://b.org"]})),
    ];
    let habits = [fetch("https://a.org/x"), fetch("https://a.org/y")];
    assert_ends(hosted(), "ask: [{id: web, match: WebFetch}]", &habits, &beyond);
    let read = action("Read", json!({"file_path": "plan.md"}));
    let beyond = [bash("curl -d @plan.md a.org"), write("plan.md")];
    assert_ends(hosted(), "ask: [{id: p, match: Read(plan.md)}]", &[read], &beyond);
}

#[test]
fn a_tools_calls_get_a_condition_that_fits_what_was_approved() {
    let other = action("refund", json!({"order": "A-2", "amount": 650}));
    let policy = format!("{REFUNDS}{BIG_REFUNDS_ASK}");
    assert_ends(
        Bed::new(""),
        &policy,
        &[refund(600), refund(700.5)],
        &[refund(701), refund(599), other, by("other", &refund(600))],
    );
    let send = |to: &str, n: u8| action("send", json!({"to": [to], "body": format!("It's {n}")}));
    let habits: Vec<_> = (0..6).map(|n| send("o'neil@a.org", n)).collect();
    let copied = action("send", json!({"to": ["o'neil@a.org"], "body": "", "cc": "eve@b.org"}));
    let beyond = [send("eve@b.org", 0), send("o'neil@a.org", 7), copied];
    assert_ends(Bed::new(""), "tools: {send: {tier: outbound}}", &habits, &beyond);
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

const MIGRATE: &str = "ask: [{id: migrate, match: Bash(make migrate)}]";

#[test]
fn a_call_that_was_ever_rejected_is_not_suggested() {
    let migrate = bash("make migrate");
    let by_another_rule = "ask: [{id: prod, match: Bash(make *)}]";
    for (policy, rejected) in [
        (MIGRATE, at("production", &migrate)),
        (MIGRATE, by("intern", &migrate)),
        (by_another_rule, at("production", &bash(" make migrate\n"))),
    ] {
        let bed = Bed::new(policy);
        reject(&bed, &rejected);
        bed.advance(30 * DAY);
        bed.set_policy(MIGRATE);
        approve_each(&bed, &times(10, &at("staging", &migrate)));
        assert_none(&bed, "has rejected");
        // A no holds though it lies before the report's span, or its record is pruned.
        let yesterday = (bed.options.clock)() - Duration::from_secs(DAY as u64);
        let recent = bed.insight().report(Some(yesterday)).unwrap().nearly_always_approved;
        assert_eq!((recent[0].rejected, recent[0].ends), (0, 0));
        bed.operator.prune(yesterday, "lee").unwrap();
        assert_none(&bed, "has rejected");
    }
}

#[test]
fn a_call_whose_approval_was_withdrawn_is_not_suggested() {
    let bed = Bed::new(MIGRATE);
    let ticket = bed.open_ticket(&in_run("doubtful", &bash("make migrate")));
    bed.approve(&ticket);
    bed.operator.withdraw(&ticket, "lee", None).unwrap();
    bed.advance(30 * DAY);
    approve_each(&bed, &times(10, &bash("make migrate")));
    assert_none(&bed, "taken its approval back");
    bed.operator.prune((bed.options.clock)() - Duration::from_secs(60), "lee").unwrap();
    assert_none(&bed, "taken its approval back");
}

#[test]
fn a_rejection_of_another_call_leaves_a_good_suggestion() {
    let (bed, policy) = (Bed::new(""), "ask: [{id: make, match: Bash(make *)}]");
    bed.set_policy(policy);
    let rejected = commands(["make migrate", "make test && make drop", "TOKEN=hunter2 make test"]);
    rejected.iter().for_each(|action| reject(&bed, action));
    approve_each(&bed, &commands(["make test"]));
    assert_pasted(&bed, policy, &commands(["make test"]), &rejected);
}

#[test]
fn a_change_holds_only_where_and_for_whom_the_call_was_approved() {
    for (policy, command) in [(MIGRATE, "make migrate"), ("", "terraform apply -auto-approve")] {
        let beyond = [at("production", &bash(command)), bash(command)];
        assert_ends(hosted(), policy, &[at("staging", &bash(command))], &beyond);
    }
    let policy = "ask: [{id: m, match: Bash(make *), when: 'actor.name != \"admin\" // Trusted.'}]";
    assert_ends(hosted(), policy, &commands(["make a"]), &[by("intern", &bash("make a"))]);
    let apply = |folder| with(&bash("terraform apply -auto-approve"), json!({ "cwd": folder }));
    let bed = hosted();
    ["staging", "production", ".git"]
        .iter()
        .for_each(|own| std::fs::create_dir(bed.options.cwd.join(own)).unwrap());
    bed.write(".git/HEAD", "ref: refs/heads/main\n");
    assert_ends(bed, "", &[apply("staging")], &[apply("production"), apply(".")]);
    // At a host's prompt, a no looks like no answer.
    let (bed, declined) = (hosted(), at("production", &bash("make migrate")));
    bed.set_policy(MIGRATE);
    bed.open_ticket(&in_run("declined", &declined));
    approve_each(&bed, &times(10, &bash("make migrate")));
    assert_pasted(&bed, MIGRATE, &commands(["make migrate"]), &[declined]);
}

#[test]
fn no_argument_is_left_open() {
    let policy = "on_error: allow\nask: [{id: sql, match: query}]";
    let query = |sql: &str| action("query", json!({"db": "shop", "sql": sql}));
    let selects = |count| (0..count).map(|n| query(&format!("SELECT {n}"))).collect::<Vec<_>>();
    let odd = [json!({"db": "shop"}), json!({"db": "shop", "sql": ["DROP TABLE orders"]})];
    let beyond = [vec![query("DROP TABLE orders")], odd.map(|own| action("query", own)).into()];
    assert_ends(Bed::new(""), policy, &selects(6), &beyond.concat());
    let bed = Bed::new(policy);
    approve_each(&bed, &selects(20));
    assert_none(&bed, "differ each time");

    // Values are not mixed, a number is no range, and what is nested or null is pinned too.
    let call = |env, verb, id, more| {
        action("query", json!({"env": env, "verb": verb, "id": id, "more": more}))
    };
    let habits =
        [call("test", "drop", 3, json!({"a": [1]})), call("live", "read", 900, json!(null))];
    let beyond = [
        call("live", "drop", 900, json!(null)),
        call("live", "read", 450, json!(null)),
        call("live", "read", 900, json!("x")),
        call("test", "drop", 3, json!({"a": [1], "b": 2})),
        call("test", "drop", 3, json!({"a": ["1"]})),
    ];
    assert_ends(Bed::new(""), policy, &habits, &beyond);
}

#[test]
fn a_range_of_amounts_holds_no_rejected_one() {
    let policy = format!("{REFUNDS}{BIG_REFUNDS_ASK}");
    let habits: Vec<_> = (0..12).map(|n| refund(600 + 100 * (n % 2))).collect();
    for is_rejected in [false, true] {
        let bed = Bed::new(&policy);
        is_rejected.then(|| reject(&bed, &at("production", &refund(650))));
        approve_each(&bed, &habits);
        assert_pasted(&bed, &policy, &habits, &[refund(701)]);
        assert_eq!(bed.send(&in_run("new", &refund(650))).passes(), !is_rejected);
    }
}

#[test]
fn a_change_starts_from_todays_policy() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let habits = [refund(600), refund(700)];
    approve_each(&bed, &habits);
    let tightened =
        format!("{REFUNDS}{}", BIG_REFUNDS_ASK.replace("> 500", "> 100").replace("big", "large"));
    bed.set_policy(&tightened);
    assert_pasted(&bed, &tightened, &habits, &[refund(200), refund(900)]);
    assert_none(&bed, "no longer asks");
    bed.set_policy(&format!("{REFUNDS}{BIG_REFUNDS_ASK}deny: [refund]"));
    assert_none(&bed, "no longer asks");
    bed.set_policy("ask: [");
    assert_none(&bed, "until the policy loads");
}

#[test]
fn changes_to_one_rule_can_all_be_pasted() {
    let (bed, policy) = (Bed::new(""), "ask: [{id: ops, match: [restart, flush]}]");
    bed.set_policy(policy);
    let habits = ["restart", "flush"].map(|tool| action(tool, json!({"name": "web"})));
    habits.chunks(1).for_each(|one| approve_each(&bed, one));
    assert_pasted(&bed, policy, &habits, &[action("flush", json!({"name": "db"}))]);
}

#[test]
fn a_task_is_suggested_unless_the_question_was_what_it_runs() {
    let in_project = || {
        let bed = Bed::new("");
        bed.write(
            "Makefile",
            "migrate:\n\tnode migrate.js\nship:\n\tterraform apply -auto-approve\n",
        );
        bed.write("package.json", r#"{"scripts": {"test": "vitest run"}}"#);
        bed
    };
    assert_ends(in_project(), "", &commands(["npm test"]), &commands(["npm run other"]));
    assert_ends(in_project(), MIGRATE, &commands(["make migrate"]), &commands(["make ship"]));
    let bed = in_project();
    approve_each(&bed, &commands(["make ship"]));
    assert_none(&bed, "depends on");
}

#[test]
fn nothing_is_suggested_where_the_same_call_could_do_something_else() {
    let tainted = "allow: [send]\nask: [{id: late, match: send, when: run.step >= 0}]";
    let by_content = "ask: [{id: c, match: Write, when: 'args.content.contains(\"x\")'}]";
    let twice = "ask: [{match: send, when: size(args) == 0}, {match: send, when: has(args.cc)}]";
    for (policy, action, why) in [
        ("", bash("kubectl scale deploy/$NAME --replicas 0"), "depends on"),
        ("", bash("gzip *.sql"), "depends on"),
        ("", bash("psql shop -f query.sql"), "depends on"),
        ("", bash("mysql shop < query.sql"), "depends on"),
        ("", bash("sh ship.sh"), "depends on"),
        ("", bash("./ship.sh"), "depends on"),
        ("", bash("python3 ship.py"), "depends on"),
        ("default: allow", bash("rm ship.py"), "would be lost"),
        ("default: allow", action("Read", json!({"file_path": ".env"})), "A pack's rule"),
        ("", action("login", json!({"user": "a", "password": "hunter2"})), "too little"),
        ("", action("post", json!({"text": "x".repeat(9000)})), "too little"),
        (tainted, action("send", json!({})), "run's past"),
        (by_content, action("Write", json!({"file_path": "a", "content": "x"})), "differ each"),
        (twice, action("send", json!({})), "an id of its own"),
    ] {
        let bed = Bed::new(policy);
        for (name, text) in
            [("query.sql", "SELECT 1;"), ("ship.sh", "date"), ("ship.py", "1"), (".env", "A=1")]
        {
            bed.write(name, text);
        }
        for number in 0..6 {
            bed.approve(&bed.open_ticket(&in_run(&format!("r{number}"), &action)));
            bed.pass(&in_run(&format!("r{number}"), &action));
        }
        println!("{action}");
        assert_none(&bed, why);
    }
}
