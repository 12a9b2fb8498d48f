//! What the log adds up to.

use seamgate::{Host, Operator, Report, Step, Timestamp};
use serde_json::{Value, json};

use crate::bed::{
    BIG_REFUNDS_ASK, Bed, DAY, HOUR, MINUTE, action, bash, done, in_run, lookup, named, refund,
    with,
};

fn report(bed: &Bed) -> Report {
    bed.operator.report(None).unwrap()
}

fn after(seconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(1_800_000_000 + seconds).ok()
}

/// The one of `items` that is known by `name`.
fn find(items: impl serde::Serialize, name: &str) -> Value {
    let is_named = |own: &&Value| ["rule", "tool"].iter().any(|field| own[field] == name);
    json!(items).as_array().unwrap().iter().find(is_named).cloned().unwrap_or_default()
}

#[test]
fn each_rule_is_credited_with_what_it_did() {
    let bed = Bed::refunds(&format!(
        "{BIG_REFUNDS_ASK}
deny:
  - {{id: huge, match: refund, when: args.amount > 5000}}
  - {{id: idle, match: Bash(shutdown *)}}
  - {{id: trial, match: refund, when: args.amount > 100, mode: shadow}}
  - {{id: broken, match: lookup, when: args.x > 1, mode: shadow}}
limits: [{{id: roomy, max: 1000}}]"
    ));
    bed.pass(&refund(50));
    bed.pass(&lookup());
    let tickets = [600, 700].map(|amount| bed.open_ticket(&refund(amount)));
    bed.open_ticket(&refund(600));
    bed.advance(2 * MINUTE);
    bed.approve(&tickets[0]);
    bed.pass(&refund(600));
    bed.advance(HOUR);
    bed.operator.reject(&tickets[1], "lee", "No.").unwrap();
    (0..3).for_each(|_| drop(bed.send(&in_run("pushy", &refund(9000)))));
    bed.send(&in_run("once", &refund(9000)));
    bed.send(&action("Bash", json!({})));

    let report = report(&bed);
    assert_eq!(json!(report.verdicts), json!({"allow": 3, "defer": 0, "ask": 3, "deny": 5}));
    let counts = |rule, fields: [&str; 2]| fields.map(|own| find(&report.rules, rule)[own].clone());
    assert_eq!(counts("huge", ["denied", "asked"]), [4, 0]);
    assert_eq!(counts("big", ["asked", "outranked"]), [3, 4]);
    assert_eq!(counts("big", ["approved", "rejected"]), [1, 1]);
    assert_eq!(counts("refund", ["allowed", "outranked"]), [1, 8]);
    assert_eq!(find(&report.shadow, "trial")["would_deny"], 8);
    assert_eq!(find(&report.shadow, "broken")["faults"], 1);
    assert_eq!(report.never_fired, ["idle", "roomy"]);
    let waits = report.approvals.wait_ms.unwrap();
    assert_eq!((report.approvals.opened, waits.count, waits.max), (2, 2, 62 * 60_000));
    assert!((116_000..=120_000).contains(&waits.median), "{waits:?}");
    let [run] = &report.leaning[..] else { panic!("{:?}", report.leaning) };
    assert_eq!((&*run.run, run.denied, &*run.rules[0]), ("pushy", 3, "huge"));
    assert_eq!((&*report.faults[0].kind, report.faults[0].count), ("input", 1));
    assert_eq!(report.latency_us.unwrap().count, 11);
}

#[test]
fn a_yes_at_a_hosts_prompt_counts_once() {
    let bed = Bed::new("ask: [Bash]").under(Host { prompts: true, ..Host::default() });
    for call in ["a", "b"] {
        bed.open_ticket(&named(call, &bash("make")));
        (0..2).for_each(|_| drop(bed.send(&done(&named(call, &bash("make")), json!("")))));
    }
    let approvals = report(&bed).approvals;
    assert_eq!((approvals.opened, approvals.approved, approvals.at_prompt), (2, 2, 2));
}

#[test]
fn costs_add_up_exactly_and_a_repeated_report_costs_nothing() {
    let bed = Bed::refunds("");
    let effect = with(&done(&named("a", &lookup()), json!(1)), json!({"cost": 0.1}));
    bed.pass(&named("a", &lookup()));
    bed.pass(&effect);
    bed.pass(&effect);
    bed.pass(&json!({"event": "step_end", "run": "r2", "cost": "0.2"}));
    let runs = json!([{"name": "r2", "cost": 0.2}, {"name": "r1", "cost": 0.1}]);
    let (actors, tools) =
        (json!([{"name": "bot", "cost": 0.3}]), json!([{"name": "lookup", "cost": 0.1}]));
    assert_eq!(
        json!(report(&bed).cost),
        json!({"total": 0.3, "actors": actors, "tools": tools, "runs": runs})
    );
}

#[test]
fn tools_are_counted_over_time_with_the_new_and_the_undeclared() {
    let bed = Bed::refunds("");
    bed.send(&lookup());
    bed.send(&bash("ls"));
    bed.advance(10 * DAY);
    bed.send(&lookup());
    bed.send(&action("mcp__x__drop", json!({})));
    let report = report(&bed);
    let marks = |tool| ["new", "undeclared"].map(|mark| find(&report.tools, tool)[mark].clone());
    assert_eq!(
        ["lookup", "Bash", "mcp__x__drop"].map(marks),
        [[false, false], [false, false], [true, true]]
    );
    let tools = |at: usize| {
        let period = &report.periods[at];
        (period.tools, period.new_tools, period.undeclared_tools)
    };
    assert_eq!((report.step, report.periods.len()), (Step::Day, 11));
    assert_eq!([0, 5, 10].map(tools), [(2, 2, 0), (0, 0, 0), (2, 1, 1)]);
}

#[test]
fn a_report_starts_exactly_where_it_is_asked_to_and_stats_at_that_hour() {
    let bed = Bed::new("deny: [{id: no, match: x}]\nruns: {max_retries: 9999}");
    for _ in 0..400 {
        bed.send(&action("x", json!({})));
        bed.advance(20 * MINUTE);
    }
    for skipped in [0, 1, 2, 3, 50, 71, 200, 399, 400] {
        let since = after(skipped * 20 * MINUTE);
        let (report, left) = (bed.operator.report(since).unwrap(), 400 - skipped as u64);
        assert_eq!(report.verdicts.deny, left);
        assert_eq!(report.periods.iter().map(|own| own.verdicts.deny).sum::<u64>(), left);
        let stats = bed.operator.stats(since).unwrap();
        let charted: u64 = stats.periods.iter().flat_map(|own| own.rules.get("no")).sum();
        assert_eq!(charted, left + skipped as u64 % 3);
        assert_eq!(stats.step == Step::Hour, skipped >= 200);
    }
}

#[test]
fn racing_tallies_count_each_record_once() {
    let bed = Bed::new("default: allow");
    assert_eq!(report(&bed).records, 0);
    assert!(!bed.options.state.exists());
    let mut sent = 0;
    for count in [1, 2500, 40] {
        let event =
            |n| bed.event(&in_run(&format!("r{n}"), &action(&format!("t{}", n % 50), json!({}))));
        for chunk in (0..count).map(event).collect::<Vec<_>>().chunks(30) {
            bed.gate.handle_all(chunk);
            bed.advance(HOUR);
        }
        sent += count;
        let report = || Operator::new(bed.options.clone()).report(None).unwrap();
        let reports = std::thread::scope(|scope| {
            [(); 3].map(|()| scope.spawn(report)).map(|own| own.join().unwrap())
        });
        assert!(reports.iter().all(|own| own.verdicts.allow == sent && *own == reports[0]));
    }
}

#[test]
fn ever_new_names_do_not_grow_a_report() {
    let bed = Bed::new("default: deny\ndeny: [{id: idle, match: idle}]");
    let event = |run: String, tool: String| bed.event(&in_run(&run, &action(&tool, json!({}))));
    let pushy = (0..10).map(|_| event("pushy".into(), "t".into()));
    let events: Vec<_> =
        pushy.chain((0..6000).map(|n| event(format!("r{n}"), format!("t{n}")))).collect();
    bed.gate.handle_all(&events);
    let report = report(&bed);
    assert!(report.truncated && report.tools.len() <= 4096);
    assert_eq!((report.verdicts.deny, &*report.tools[0].tool), (6010, "t"));
    assert_eq!((&*report.leaning[0].run, report.leaning[0].denied), ("pushy", 10));
    assert_eq!(report.never_fired, ["idle"]);
}
