use seamgate::{Gate, OperatorError, RunState, TicketStatus};
use serde_json::json;

use crate::bed::*;

#[test]
fn a_run_goes_through_its_states() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let expect = |event, state| {
        let verdict = bed.send(&event);
        assert_eq!(bed.state("r1"), state, "{event}");
        verdict
    };
    expect(seam("run_start"), RunState::Waiting);
    expect(saying("prompt", "Refund A-1."), RunState::Planning);
    expect(lookup(), RunState::Executing);
    expect(done(&lookup(), json!(1)), RunState::Planning);
    bed.approve(&expect(refund(600), RunState::WaitingOnHuman).ticket.unwrap());
    expect(refund(600), RunState::Executing);
    expect(done(&refund(600), json!(1)), RunState::Planning);
    assert!(expect(seam("run_end"), RunState::Succeeded).refusals.is_empty());
    expect(json!({"event": "run_end", "error": "crashed"}), RunState::Failed);
}

#[test]
fn blocked_work_never_looks_done() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    bed.expect(&refund("600"), "deny contract");
    assert_says(&bed.pass(&seam("run_end")), "1 action did not go ahead: refund (tools.refund)");
    assert_eq!(bed.state("r1"), RunState::Failed);

    let id = bed.open_ticket(&in_run("r2", &refund(600)));
    bed.open_ticket(&in_run("r2", &refund(600)));
    let refusals = bed.pass(&in_run("r2", &seam("run_end"))).refusals;
    assert_eq!(refusals.into_iter().map(|own| own.ticket).collect::<Vec<_>>(), [Some(id)]);
    assert_eq!(bed.state("r2"), RunState::WaitingOnHuman);
}

#[test]
fn a_run_waits_for_as_long_as_any_of_its_tickets_is_open() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    bed.open_ticket(&refund(600));
    bed.approve(&bed.open_ticket(&refund(700)));
    assert_eq!(bed.state("r1"), RunState::WaitingOnHuman);
    bed.advance(7 * DAY);
    assert_eq!(bed.operator.runs(1).unwrap()[0].state, RunState::Waiting);
}

#[test]
fn a_checkpoint_is_kept_whole_for_a_later_process() {
    let bed = Bed::refunds("");
    let state = json!({"password": "hunter2-hunter2", "big": u64::MAX, "text": "x".repeat(99_999)});
    assert_eq!(bed.gate.run("r1").last_checkpoint().unwrap(), None);
    bed.gate.run("r1").checkpoint(json!("earlier")).unwrap();
    bed.gate.run("r1").checkpoint(state.clone()).unwrap();
    assert_eq!(Gate::new(bed.options.clone()).run("r1").last_checkpoint().unwrap(), Some(state));
}

#[test]
fn a_ceiling_suspends_the_run_until_a_person_resumes_it() {
    for ceiling in ["max_actions: 2", "max_cost: 0.2", "timeout: 90s"] {
        let bed = Bed::refunds(&format!("runs: {{{ceiling}}}"));
        for _ in 0..2 {
            for _ in 0..2 {
                bed.pass(&lookup());
                bed.advance(MINUTE);
                bed.pass(&with(&done(&lookup(), json!(1)), json!({"cost": 0.1})));
            }
            let rule = bed.expect(&lookup(), "deny suspended").rule.unwrap();
            assert!(ceiling.starts_with(rule.trim_start_matches("runs.")), "{rule}");
            assert_eq!(bed.state("r1"), RunState::WaitingOnHuman);
            bed.advance(DAY);
            bed.operator.resume("r1", "lee", None).unwrap();
        }
    }
}

#[test]
fn twenty_denials_and_failures_in_a_row_suspend_the_run() {
    let bed = Bed::refunds("");
    let deny =
        |times| (0..times).for_each(|n| drop(bed.expect(&refund(format!("{n}")), "deny contract")));
    deny(19);
    bed.perform(&lookup(), json!(1));
    deny(19);
    bed.pass(&lookup());
    bed.pass(&failed(&lookup(), json!("no such order")));
    bed.expect(&lookup(), "deny suspended");
}

#[test]
fn asks_faults_and_exit_codes_are_not_retries() {
    let bed = Bed::new(
        "default: allow
runs: {max_retries: 1}
ask: [refund]
deny: [{match: lookup, when: args.missing}, {at: step_end, when: result > 1}]",
    );
    let shell = action("Bash", json!({"command": "false"}));
    bed.expect(&refund(1), "ask rule");
    bed.expect(&lookup(), "deny fault");
    bed.expect(&seam("step_end"), "deny fault");
    bed.pass(&shell);
    bed.pass(&failed(&shell, json!("exit code 1")));
    bed.pass(&shell);
}

#[test]
fn waiting_for_a_person_is_not_the_runs_time() {
    let bed = Bed::refunds(&format!("{BIG_REFUNDS_ASK}runs: {{timeout: 1h}}"));
    let id = bed.open_ticket(&refund(600));
    bed.advance(DAY);
    bed.approve(&id);
    bed.advance(DAY);
    bed.perform(&refund(600), json!(1));

    bed.advance(DAY);
    bed.pass(&saying("prompt", "And the next one."));
    bed.perform(&lookup(), json!(1));

    bed.operator.halt(None, "lee", None).unwrap();
    bed.expect(&lookup(), "deny suspended");
    bed.advance(DAY);
    bed.operator.lift_halt(None, "lee", None).unwrap();
    bed.pass(&lookup());
}

#[test]
fn a_cancelled_run_is_over_and_so_are_its_tickets_and_sub_agents() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let child = with(&refund(600), json!({"run": "child", "parent": "r1"}));
    let ids = [bed.open_ticket(&refund(600)), bed.open_ticket(&child)];
    bed.approve(&ids[0]);
    bed.operator.cancel("r1", "lee", Some("Handled by phone.")).unwrap();
    assert_eq!(ids.map(|id| bed.ticket(&id).status), [TicketStatus::Closed; 2]);
    assert_says(&bed.expect(&refund(600), "deny suspended"), "Handled by phone.");
    bed.expect(&child, "deny suspended");
    assert_eq!(bed.state("r1"), RunState::Failed);
    assert!(matches!(bed.operator.resume("r1", "lee", None), Err(OperatorError::Settled(_))));
}

#[test]
fn a_halt_stops_one_actor_with_its_sub_agents_or_everyone() {
    let bed = Bed::refunds("");
    let other = with(&lookup(), json!({"run": "r2", "actor": "other"}));
    bed.operator.halt(Some("bot"), "lee", None).unwrap();
    bed.expect(&lookup(), "deny suspended");
    bed.expect(&with(&other, json!({"run": "child", "parent": "r1"})), "deny suspended");
    bed.pass(&other);
    bed.operator.halt(None, "lee", None).unwrap();
    bed.expect(&other, "deny suspended");
    assert_eq!(bed.operator.lift_halt(None, "lee", None).unwrap().len(), 2);
    bed.pass(&lookup());
}

#[test]
fn resuming_renews_the_limit_that_suspended_the_run_for_that_run_alone() {
    for scope in ["per: run", "per: actor, window: 1h"] {
        let bed = Bed::refunds(&format!("limits: [{{id: loop, max: 2, {scope}, then: suspend}}]"));
        for _ in 0..3 {
            (0..2).for_each(|_| bed.perform(&lookup(), json!(1)));
            bed.expect(&lookup(), "deny limit");
            bed.expect(&lookup(), "deny suspended");
            bed.operator.resume("r1", "lee", None).unwrap();
        }
        assert_eq!(bed.send(&in_run("r2", &lookup())).passes(), scope == "per: run");
    }
}

#[test]
fn a_halt_names_its_actor_in_any_letter_case() {
    let bed = Bed::refunds("");
    bed.operator.halt(Some("Bot "), "lee", None).unwrap();
    assert_says(&bed.expect(&lookup(), "deny suspended"), "lee has halted the work of Bot");
    bed.pass(&with(&lookup(), json!({"run": "r2", "actor": "other"})));
    assert_eq!(bed.operator.lift_halt(Some("BOT"), "lee", None).unwrap().len(), 1);
    bed.pass(&lookup());
    assert!(bed.operator.halt(Some(""), "lee", None).is_err());
}

#[test]
fn a_run_that_succeeded_cannot_be_cancelled() {
    let bed = Bed::refunds("");
    bed.perform(&lookup(), json!(1));
    bed.pass(&seam("run_end"));
    assert!(bed.operator.cancel("r1", "lee", None).is_err());
    assert_eq!(bed.state("r1"), RunState::Succeeded);
}
