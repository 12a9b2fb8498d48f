//! Duplicates, unknown outcomes and effects that do not fit their attempts.

use seamgate::RunState;
use serde_json::json;

use crate::bed::*;

fn once_per_order() -> Bed {
    Bed::new(&REFUNDS.replace("version: 2", "once_per: args.order\n    labels: [private]"))
}

#[test]
fn a_finished_call_gives_its_result_instead_of_running_again() {
    let bed = Bed::refunds("limits: [{match: refund, max: 1}]\nruns: {max_retries: 2}");
    let call = named("c1", &refund(20));
    let result = json!({"token": format!("ghp_{}", "a1B2".repeat(9)), "rows": "x".repeat(50_000)});
    bed.perform(&call, result.clone());
    for _ in 0..3 {
        let verdict = bed.expect(&call, "deny duplicate");
        assert!(verdict.replayed && verdict.result.as_ref() == Some(&result));
    }
    assert!(bed.pass(&seam("run_end")).refusals.is_empty());
}

#[test]
fn a_read_may_be_repeated() {
    let bed = Bed::refunds("");
    (0..2).for_each(|_| bed.perform(&named("c1", &lookup()), json!(1)));
}

#[test]
fn a_reused_id_names_a_new_call_and_each_is_still_made_once() {
    let bed = Bed::refunds("");
    let calls = [refund(20), refund(30), lookup(), refund(40)].map(|own| named("call_0", &own));
    for (number, call) in calls.iter().enumerate() {
        bed.perform(call, json!(number));
    }
    for number in [0, 1, 3] {
        let repeat = bed.expect(&calls[number], "deny duplicate");
        assert_eq!((repeat.result, repeat.replayed), (Some(json!(number)), true));
    }
    bed.expect(&in_run("r2", &calls[0]), "allow rule");
}

#[test]
fn calls_that_share_an_id_side_by_side_each_get_their_own_effect() {
    let bed = Bed::refunds("");
    let calls = [refund(20), refund(30)].map(|own| named("call_0", &own));
    let executions = calls.each_ref().map(|call| bed.pass(call).execution_id);
    assert_eq!(bed.pass(&done(&calls[1], json!("second"))).execution_id, executions[1]);
    let bare = json!({"event": "after_action", "call": "call_0", "result": "first"});
    assert_eq!(bed.pass(&bare).execution_id, executions[0]);
    assert_eq!(bed.send(&calls[0]).result, Some(json!("first")));
    bed.pass(&named("call_0", &refund(40)));
    bed.expect(&done(&named("call_0", &refund(4000)), json!(1)), "deny mismatch");
}

#[test]
fn a_retry_under_a_new_id_is_known_for_one_if_the_agent_missed_the_outcome() {
    let bed = Bed::refunds("");
    let call = |id, amount| named(id, &refund(amount));
    bed.pass(&call("a", 20));
    bed.pass(&with(&done(&call("a", 20), json!("paid")), json!({"late": true})));
    for _ in 0..2 {
        assert_eq!(bed.expect(&call("b", 20), "deny duplicate").result, Some(json!("paid")));
    }
    bed.perform(&call("c", 20), json!("paid again, on purpose"));

    bed.pass(&call("d", 30));
    bed.pass(&failed(&call("d", 30), json!("timed out")));
    bed.approve(&bed.expect(&call("e", 30), "ask unknown_outcome").ticket.unwrap());
    bed.perform(&call("e", 30), json!("paid"));
    bed.pass(&call("f", 30));
}

fn keyed(expression: &str) -> String {
    format!("allow: [pay]\ntools: {{pay: {{once_per: '{expression}', labels: [private]}}}}")
}

#[test]
fn a_key_holds_across_actors_and_its_outcome_does_not() {
    let bed = Bed::new(&keyed("args.order"));
    let pay = |order| action("pay", json!({ "order": order }));
    let by_other = |order| with(&pay(order), json!({"run": "r2", "actor": "other"}));
    bed.perform(&pay("A-1"), json!("card 4242"));
    bed.pass(&pay("A-2"));
    bed.pass(&failed(&pay("A-2"), json!("card 4242 is blocked")));
    for order in ["A-1", "A-2"] {
        let refusal = bed.expect(&by_other(order), "deny duplicate");
        assert!(!json!(refusal).to_string().contains("4242"), "{refusal:#?}");
        assert!(refusal.ticket.is_none_or(|id| !bed.ticket(&id).reason.contains("4242")));
    }
    assert!(bed.operator.run("r2").unwrap().run.labels.is_empty());
    assert_eq!(bed.send(&in_run("r3", &pay("A-1"))).result, Some(json!("card 4242")));
}

#[test]
fn editing_a_keys_expression_frees_no_old_key() {
    let bed = Bed::new(&keyed("args.order"));
    let pay = |order, invoice| action("pay", json!({"order": order, "invoice": invoice}));
    bed.perform(&pay("1", "2"), json!("paid"));
    for expression in ["args[\"order\"]", "\"order-\" + args.order", "args.invoice"] {
        bed.set_policy(&keyed(expression));
        assert_eq!(bed.expect(&pay("1", "2"), "deny duplicate").result, Some(json!("paid")));
    }
    // The invoice `1` is not the order `1`.
    bed.perform(&pay("3", "1"), json!("other"));
    let doubt = bed.expect(&pay("1", "4"), "ask duplicate");
    assert_says(&doubt, "the same `args.order`");
    bed.approve(&doubt.ticket.unwrap());
    bed.perform(&pay("1", "4"), json!("meant"));
    bed.set_policy(&keyed("args.order"));
    assert_eq!(bed.expect(&pay("3", "1"), "deny duplicate").result, Some(json!("other")));
}

#[test]
fn renaming_a_keys_argument_frees_no_old_key() {
    let bed = Bed::new(&keyed("args.order_id"));
    bed.perform(&action("pay", json!({"order_id": "A"})), json!("paid"));
    bed.set_policy(&keyed("args.order"));
    bed.expect(&action("pay", json!({"order": "A"})), "ask duplicate");
    bed.pass(&action("pay", json!({"order": "B"})));
}

#[test]
fn an_unknown_outcome_goes_to_a_person() {
    let call = named("c1", &refund(20));
    for error in [None, Some(json!("connect: Timed out")), Some(json!({"timeout": true}))] {
        let bed = Bed::refunds("");
        bed.pass(&call);
        error.into_iter().for_each(|error| drop(bed.pass(&failed(&call, error))));
        let id = bed.expect(&call, "ask unknown_outcome").ticket.unwrap();
        bed.approve(&id);
        bed.expect(&call, "allow approved");
        let again = bed.expect(&call, "ask unknown_outcome").ticket.unwrap();
        bed.operator.reject(&again, "lee", "The bank shows it paid").unwrap();
        assert_says(&bed.expect(&call, "deny rejected"), "The bank shows it paid");
    }
}

#[test]
fn a_late_report_settles_the_doubt() {
    let bed = Bed::refunds("");
    let call = named("c1", &refund(20));
    bed.pass(&call);
    bed.open_ticket(&call);
    bed.pass(&done(&call, json!("paid")));
    assert!(bed.queue().is_empty());
    assert_eq!(bed.expect(&call, "deny duplicate").result, Some(json!("paid")));
    assert!(bed.pass(&seam("run_end")).refusals.is_empty());
    assert_eq!(bed.state("r1"), RunState::Succeeded);
}

#[test]
fn a_failed_call_runs_again_only_if_approved_or_never_begun() {
    let bed = Bed::refunds("");
    let call = named("c1", &refund(20));
    bed.pass(&call);
    bed.pass(&never_ran(&call));
    bed.pass(&call);
    bed.pass(&failed(&call, json!("card declined")));
    let verdict = bed.expect(&call, "deny duplicate");
    assert_says(&verdict, "card declined");
    bed.approve(&verdict.ticket.unwrap());
    bed.expect(&call, "allow approved");
}

#[test]
fn a_key_has_one_effect_across_calls_and_runs() {
    let bed = once_per_order();
    bed.pass(&refund(20));
    bed.expect(&in_run("r2", &refund(30)), "ask unknown_outcome");
    bed.pass(&done(&refund(20), json!("paid")));
    let verdict = bed.expect(&in_run("r2", &refund(30)), "deny duplicate");
    assert!(!verdict.replayed && verdict.result == Some(json!("paid")));
    assert!(bed.queue().is_empty());
    assert_eq!(bed.operator.run("r2").unwrap().run.labels, ["private"], "it has seen the result");
    bed.expect(&action("refund", json!({"order": "A-2", "amount": 20})), "allow rule");
}

#[test]
fn a_key_is_free_if_its_call_never_ran_even_once_the_id_is_reused() {
    let bed = once_per_order();
    let first = named("c1", &refund(20));
    bed.pass(&first);
    bed.pass(&never_ran(&first));
    bed.perform(&named("c1", &action("refund", json!({"order": "A-2", "amount": 5}))), json!(2));
    bed.expect(&named("c2", &refund(20)), "allow rule");
}

#[test]
fn a_key_stays_taken_if_its_first_call_turns_out_to_have_run() {
    let bed = once_per_order();
    let [first, second, third] = ["c1", "c2", "c3"].map(|id| named(id, &refund(20)));
    bed.pass(&first);
    bed.approve(&bed.open_ticket(&second));
    bed.pass(&second);
    bed.pass(&done(&first, json!("paid")));
    bed.pass(&never_ran(&second));
    bed.expect(&third, "deny duplicate");
}

#[test]
fn an_effect_with_other_arguments_is_a_mismatch() {
    for id in [json!("c1"), json!(null)] {
        let bed = Bed::refunds("");
        let call = |amount| with(&refund(amount), json!({ "call": id }));
        let attempt = bed.pass(&call(600));
        let effect = bed.expect(&done(&call(9000), json!("paid")), "deny mismatch");
        assert_eq!(effect.execution_id, attempt.execution_id);
    }
}

#[test]
fn calls_without_ids_are_joined_by_their_arguments() {
    let bed = Bed::refunds("");
    let attempts = [1, 2, 1].map(|amount| bed.pass(&refund(amount)).execution_id);
    for (amount, position) in [(2, 1), (1, 0), (1, 2)] {
        assert_eq!(bed.pass(&done(&refund(amount), json!(""))).execution_id, attempts[position]);
    }
}

#[test]
fn an_effect_that_was_never_let_through_is_recorded_as_such_and_labels_the_run() {
    let bed = once_per_order();
    assert_eq!(bed.send(&done(&refund(20), json!("paid"))).execution_id, None);
    assert_eq!(bed.log()[0]["unjudged"], true);
    assert_eq!(bed.operator.run("r1").unwrap().run.labels, ["private"]);
}
