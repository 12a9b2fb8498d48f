//! What the log adds up to.

use std::time::{Duration, Instant};

use seamgate::{Host, Operator, Options, Timestamp};
use seamgate_insight::{Insight, Report, Step};
use seamgate_store::{Store, Tables, Topic};
use serde_json::{Value, json};

use crate::bed::{
    BIG_REFUNDS_ASK, Bed, DAY, HOUR, MINUTE, action, bash, done, handle_all, in_run, lookup, named,
    refund, with,
};

fn report(bed: &Bed) -> Report {
    bed.insight().report(None).unwrap()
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
        let (report, left) = (bed.insight().report(since).unwrap(), 400 - skipped as u64);
        assert_eq!(report.verdicts.deny, left);
        assert_eq!(report.periods.iter().map(|own| own.verdicts.deny).sum::<u64>(), left);
        let stats = bed.insight().stats(since).unwrap();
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
            handle_all(&bed.gate, chunk);
            bed.advance(HOUR);
        }
        sent += count;
        let report = || Insight::of(&Operator::new(bed.options.clone())).report(None).unwrap();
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
    handle_all(&bed.gate, &events);
    let report = report(&bed);
    assert!(report.truncated && report.tools.len() <= 4096);
    assert_eq!((report.verdicts.deny, &*report.tools[0].tool), (6010, "t"));
    assert_eq!((&*report.leaning[0].run, report.leaning[0].denied), ("pushy", 10));
    assert_eq!(report.never_fired, ["idle"]);
}

/// Writes to the bed's own SQLite store, and gives an operator on that.
fn written(bed: &Bed, write: impl Fn(&Tables) -> seamgate_store::Result<()>) -> Operator {
    let deadline = Instant::now() + Duration::from_secs(600);
    Store::open(&bed.options.state, deadline).unwrap().transact(deadline, true, write).unwrap();
    Operator::new(Options { store: None, ..bed.options.clone() })
}

/// Appends each record so many seconds after the start.
fn logged(bed: &Bed, records: &[(i64, Value)]) -> Operator {
    written(bed, |tables| {
        records.iter().try_for_each(|(seconds, body)| {
            tables.append(
                after(*seconds).unwrap(),
                body["run"].as_str().unwrap(),
                &body.to_string(),
            )
        })
    })
}

#[test]
fn a_name_that_gathers_slowly_among_many_is_counted_exactly() {
    let bed = Bed::new("default: deny\nruns: {max_retries: 9999}");
    let spend = |name: &str, cost: f64| {
        let refused = json!({"run": name, "actor": name, "tool": name, "args": {}});
        [refused.clone(), with(&done(&refused, json!(1)), json!({ "cost": cost }))]
            .map(|own| bed.event(&own))
    };
    for round in 0..20 {
        let others = (0..40).map(|n| spend(&format!("other {round} {n}"), 1.0));
        handle_all(&bed.gate, &others.chain([spend("slow", 0.3)]).flatten().collect::<Vec<_>>());
        bed.advance(25 * MINUTE);
    }
    for (since, rounds, cost) in [(None, 20, 6.0), (after(MINUTE), 19, 5.7)] {
        let report = bed.insight().report(since).unwrap();
        for costs in [&report.cost.runs, &report.cost.actors, &report.cost.tools] {
            assert_eq!((&*costs[0].name, costs[0].cost), ("slow", cost));
        }
        assert_eq!((&*report.leaning[0].run, report.leaning[0].denied), ("slow", rounds));
        assert!(!report.truncated, "{:?}", report.bounds);
    }
}

#[test]
fn past_the_names_that_a_sum_holds_figures_stay_exact_and_a_doubtful_list_says_so() {
    let spend = |run: String, cost: f64| json!({"event": "step_end", "run": run, "cost": cost});
    let mut records = Vec::new();
    for n in 0..36_000 {
        records.push((n / 9000 * HOUR, spend(format!("r{n}"), 1.0)));
        if n % 9000 == 0 {
            records.push((n / 9000 * HOUR, spend("slow".into(), 0.5)));
        }
    }
    records.push((4 * HOUR, spend("slow".into(), 4.0)));
    records.push((4 * HOUR, spend("r9999".into(), 2.0)));
    let bed = Bed::new("");
    bed.advance(5 * HOUR);
    let report = Insight::of(&logged(&bed, &records)).report(None).unwrap();
    let costs: Vec<_> = report.cost.runs.iter().map(|own| own.cost).collect();
    assert_eq!((&costs[..3], report.cost.total), (&[6.0, 3.0, 1.0][..], 36_008.0));
    assert_eq!(report.bounds, [""; 0]);

    let more: Vec<_> = (0..18_000).map(|n| (4 * HOUR, spend(format!("s{n}"), 1.0))).collect();
    let report = Insight::of(&logged(&bed, &more)).report(None).unwrap();
    assert_eq!((report.cost.runs[0].cost, report.truncated), (6.0, true));
    assert!(report.bounds[0].contains("which runs cost most"), "{:?}", report.bounds);
}

#[test]
fn a_charted_rule_is_counted_in_a_period_where_many_stopped_more() {
    let deny = |rule: String| json!({"event": "before_action", "run": "r", "decision": "deny", "code": "rule", "rule": rule});
    let crowd = (0..600).map(|n| (0, deny(format!("rule {}", n / 2))));
    let steady = (0..10).map(|n| (HOUR * n.min(1), deny("steady".into())));
    let bed = Bed::new("");
    bed.advance(HOUR);
    let stats =
        Insight::of(&logged(&bed, &crowd.chain(steady).collect::<Vec<_>>())).stats(None).unwrap();
    let charted: Vec<_> =
        stats.periods.iter().map(|own| own.rules.get("steady").copied()).collect();
    assert_eq!(charted, [Some(1), Some(9)]);
}

#[test]
fn the_tallies_of_the_first_format_are_made_again() {
    let bed = Bed::new("");
    logged(&bed, &[(0, json!({"event": "step_end", "run": "r", "cost": 6}))]);
    let day = 1_800_000_000_000_i64 / 86_400_000 * 86_400_000;
    let operator = written(&bed, |tables| {
        let index = json!({"format": 1, "after": 0, "through": 1, "days": [day]});
        let hour = json!({"positions": [1, 1], "tally": {"cost_by_run": [{"r": "2.7"}, true]}});
        tables.put_note("", Topic::Tally, "3600000 1800000000000", &hour)?;
        tables.put_note("", Topic::Tally, "", &index)
    });
    assert_eq!(Insight::of(&operator).report(None).unwrap().cost.runs[0].cost, 6.0);
}

#[test]
fn a_rejection_that_overturned_an_approval_counts_as_the_only_answer() {
    let record = |event: &str| {
        let asked = json!({"rule": "big", "opened": after(0), "remedy": {"layers": ["project"]}});
        (0, json!({"event": event, "run": "r", "tool": "pay", "ticket": "t_1", "asked": asked}))
    };
    let records = ["before_action", "ticket_approved", "ticket_rejected"].map(record);
    let report = Insight::of(&logged(&Bed::new(""), &records)).report(None).unwrap();
    let seamgate_insight::Approvals { opened, approved, rejected, withdrawn, wait_ms, .. } =
        report.approvals;
    assert_eq!([opened, approved, rejected, withdrawn, wait_ms.unwrap().count], [1, 0, 1, 1, 1]);
    assert_eq!((report.rules[0].counts.approved, report.rules[0].counts.rejected), (0, 1));
}

#[test]
fn tickets_that_were_opened_before_the_span_count_among_its_asks() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let tickets: Vec<_> = (0..10).map(|n| bed.open_ticket(&refund(600 + n))).collect();
    bed.advance(10 * MINUTE);
    tickets[..5].iter().for_each(|ticket| bed.approve(ticket));
    bed.advance(HOUR);
    tickets[5..].iter().for_each(|ticket| bed.approve(ticket));
    bed.open_ticket(&refund(900));
    let advice = bed.insight().report(after(MINUTE)).unwrap().nearly_always_approved;
    assert_eq!((advice[0].approved, advice[0].asked), (10, 11));
}

#[test]
fn a_ticket_counts_as_it_stands_after_a_withdrawal() {
    // The tallies may be brought up to date at any point between a ticket's records.
    for is_tallied_between in [false, true] {
        let bed = Bed::refunds(BIG_REFUNDS_ASK);
        let wait = || {
            bed.advance(2 * HOUR);
            is_tallied_between.then(|| report(&bed));
        };
        let tickets = [600, 700, 800].map(|amount| bed.open_ticket(&refund(amount)));
        wait();
        tickets.iter().for_each(|ticket| bed.approve(ticket));
        wait();
        tickets.iter().for_each(|own| drop(bed.operator.withdraw(own, "lee", None).unwrap()));
        wait();
        bed.approve(&tickets[0]);
        bed.operator.reject(&tickets[1], "lee", "No.").unwrap();
        for (since, expected) in [
            (None, [3, 1, 1, 3, 3]),
            (after(2 * HOUR), [0, 1, 1, 3, 3]),
            (after(4 * HOUR - 1), [0, 1, 1, 3, 0]),
            (after(5 * HOUR), [0, 1, 1, 0, 0]),
        ] {
            let Report { approvals: own, rules, .. } = bed.insight().report(since).unwrap();
            let waits = own.wait_ms.map_or(0, |own| own.count);
            assert_eq!([own.opened, own.approved, own.rejected, own.withdrawn, waits], expected);
            let counts =
                ["asked", "approved", "rejected"].map(|own| find(&rules, "big")[own].clone());
            assert_eq!(counts, expected[..3]);
        }
    }
}
