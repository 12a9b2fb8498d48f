use serde_json::json;

use crate::bed::*;

fn limited(limit: &str) -> Bed {
    Bed::refunds(&format!("limits: [{{id: cap, {limit}}}]"))
}

#[test]
fn a_loop_of_successful_calls_is_stopped() {
    let bed = limited("match: lookup, max: 5, per: run, then: suspend");
    (0..5).for_each(|_| bed.perform(&lookup(), json!("the same again")));
    assert_eq!(bed.expect(&lookup(), "deny limit").input.unwrap(), r#"5 + 1 of 5 for "r1""#);
    bed.expect(&refund(1), "deny suspended");
    bed.pass(&in_run("r2", &lookup()));
}

#[test]
fn a_job_that_restarts_as_a_new_run_is_stopped() {
    let bed = limited("match: refund, max: 3, per: actor, window: 1h");
    let restart = |number: usize| {
        bed.advance(10 * MINUTE);
        bed.send(&in_run(&format!("job-{number}"), &refund(1))).passes()
    };
    let passed: Vec<_> = (0..8).map(restart).collect();
    assert_eq!(passed, [true, true, true, false, false, false, true, true]);
    bed.pass(&with(&refund(1), json!({"actor": "other"})));
}

#[test]
fn sums_are_exact_and_a_negative_amount_refunds_nothing() {
    let bed = limited("match: refund, sum: args.amount, max: 0.3");
    for amount in [0.1, 0.2, -5.0, 0.0] {
        bed.pass(&refund(amount));
    }
    bed.expect(&refund(0.000_000_001), "deny limit");
}

#[test]
fn any_expression_can_have_its_own_counter() {
    let bed = limited("match: refund, sum: args.amount, max: 500, per: args.order");
    bed.pass(&refund(200));
    bed.pass(&in_run("r2", &refund(200)));
    bed.expect(&refund(200), "deny limit");
    bed.pass(&action("refund", json!({"order": "A-2", "amount": 200})));
}

#[test]
fn what_never_ran_uses_nothing() {
    let bed = Bed::refunds(&format!(
        "{BIG_REFUNDS_ASK}deny: [{{match: refund, when: args.amount == 400}}]
limits: [{{match: refund, sum: args.amount, max: 600}}]"
    ));
    bed.expect(&refund(600), "ask rule");
    bed.expect(&refund(400), "deny rule");
    bed.expect(&refund(700), "deny limit");
    assert!(bed.gate.check(&bed.event(&refund(500))).passes());
    bed.pass(&named("c1", &refund(500)));
    (0..2).for_each(|_| drop(bed.pass(&never_ran(&named("c1", &refund(500))))));
    bed.pass(&refund(500));
    bed.pass(&failed(&refund(500), json!("it may have been paid")));
    bed.expect(&refund(101), "deny limit");
}

#[test]
fn going_past_a_limit_can_be_approved_one_action_at_a_time() {
    let bed = limited("match: refund, max: 1, then: ask, approvers: [legal]");
    bed.pass(&refund(1));
    let id = bed.expect(&refund(1), "ask limit").ticket.unwrap();
    assert_eq!(bed.ticket(&id).approvers, ["lee", "sam"]);
    bed.approve(&id);
    bed.expect(&refund(1), "allow approved");
    assert_says(&bed.expect(&refund(1), "ask limit"), "2 is used");
}

#[test]
fn cost_counts_once_from_actions_and_steps() {
    let bed = limited("sum: cost, max: 1, per: actor, window: 24h");
    let call = named("c1", &lookup());
    bed.pass(&call);
    (0..2).for_each(|_| drop(bed.pass(&with(&done(&call, json!(1)), json!({"cost": 0.7})))));
    bed.pass(&json!({"event": "step_end", "cost": -9}));
    bed.pass(&lookup());
    bed.pass(&json!({"event": "step_end", "cost": "0.3"}));
    bed.expect(&in_run("r2", &lookup()), "deny limit");
    bed.advance(DAY);
    bed.pass(&lookup());
}

#[test]
fn a_sub_agent_shares_its_parents_limits_and_ceilings() {
    let under = |run, parent| with(&lookup(), json!({"run": run, "parent": parent}));
    for (policy, expected) in [
        ("limits: [{max: 3, per: run}]", "deny limit"),
        ("runs: {max_actions: 3}", "deny suspended"),
    ] {
        let bed = Bed::refunds(policy);
        bed.pass(&under("child", "r1"));
        bed.pass(&under("grandchild", "child"));
        bed.pass(&lookup());
        bed.expect(&under("another", "r1"), expected);
        bed.expect(&in_run("child", &lookup()), expected);
    }
}

#[test]
fn check_knows_of_limits_before_there_is_a_store() {
    let bed = limited("match: refund, sum: args.amount, max: 500");
    assert_eq!(gist(&bed.gate.check(&bed.event(&refund(501)))), "deny limit");
    assert!(!bed.options.state.exists());
}
