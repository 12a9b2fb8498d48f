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
fn an_id_cannot_be_used_for_another_action() {
    let bed = Bed::refunds("");
    bed.perform(&named("c1", &refund(20)), json!("paid"));
    for other in [refund(30), lookup()] {
        assert_eq!(bed.expect(&named("c1", &other), "deny duplicate").result, None);
    }
    bed.expect(&in_run("r2", &named("c1", &refund(20))), "allow rule");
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
