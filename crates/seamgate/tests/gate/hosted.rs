//! Tickets and limits under an agent host, which never reports a no.

use seamgate::{Host, RunState, TicketStatus};
use serde_json::{Value, json};

use crate::bed::*;

const ONE_ASKED_REFUND: &str = "ask: [refund]\nlimits: [{match: refund, max: 1}]";

fn prompting(reports_all: bool) -> Host {
    Host { prompts: true, reports_all, ..Host::default() }
}

fn turn_end() -> Value {
    json!({"event": "step_end", "turn_end": true})
}

#[test]
fn the_prompt_reserves_and_the_effect_settles_the_ticket() {
    let bed = Bed::refunds(ONE_ASKED_REFUND).under(prompting(true));
    let first = named("c1", &refund(1));
    let id = bed.expect(&first, "ask rule").ticket.unwrap();
    bed.expect(&named("c2", &refund(2)), "deny limit");
    bed.pass(&done(&first, json!("paid")));
    let ticket = bed.ticket(&id);
    assert_eq!(ticket.status, TicketStatus::Spent);
    assert_eq!(ticket.decided_by, Some(seamgate::local_user()));
    assert_eq!(bed.pass(&turn_end()).refusals.len(), 1);
    bed.expect(&named("c3", &refund(3)), "deny limit");
}

#[test]
fn silence_closes_the_ticket_and_frees_only_what_surely_did_not_run() {
    for (reports_all, expected) in [(true, "ask rule"), (false, "deny limit")] {
        let bed = Bed::refunds(ONE_ASKED_REFUND).under(prompting(reports_all));
        let id = bed.open_ticket(&named("c1", &refund(1)));
        bed.pass(&turn_end());
        assert_eq!(bed.ticket(&id).status, TicketStatus::Closed);
        assert_eq!(bed.state("r1"), RunState::Waiting);
        bed.expect(&named("c2", &refund(1)), expected);
    }
}

#[test]
fn a_sub_agents_end_is_the_end_of_its_turn() {
    let bed = Bed::refunds(ONE_ASKED_REFUND).under(prompting(true));
    let child = json!({"run": "child", "parent": "r1"});
    bed.open_ticket(&with(&named("c1", &refund(1)), child.clone()));
    bed.pass(&with(&seam("subagent_end"), child));
    assert!(bed.queue().is_empty());
    bed.expect(&named("c2", &refund(1)), "ask rule");
}

#[test]
fn an_effect_reported_after_the_turn_is_charged_again() {
    let bed = Bed::refunds(ONE_ASKED_REFUND).under(prompting(true));
    let late = named("c1", &refund(1));
    bed.open_ticket(&late);
    bed.pass(&turn_end());
    bed.pass(&done(&late, json!("paid")));
    bed.expect(&named("c2", &refund(1)), "deny limit");
}

#[test]
fn with_no_prompt_or_with_named_approvers_the_action_is_refused_with_its_ticket() {
    for (policy, host) in [("ask: [refund]", Host::default()), (BIG_REFUNDS_ASK, prompting(true))] {
        let bed = Bed::refunds(policy).under(host);
        let verdict = bed.expect(&named("c1", &refund(600)), "deny rule");
        assert_says(&verdict, "retry the same call");
        bed.pass(&turn_end());
        bed.approve(&verdict.ticket.unwrap());
        bed.expect(&with(&refund(600), json!({"run": "r2", "actor": "other"})), "deny rule");
        bed.expect(&in_run("r3", &refund(600)), "defer approved");
        bed.expect(&in_run("r3", &refund(600)), "deny rule");
    }
}

#[test]
fn a_later_run_waits_on_the_same_ticket() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK).under(Host::default());
    let id = bed.open_ticket(&refund(600));
    assert_eq!(bed.open_ticket(&in_run("r2", &refund(600))), id);
    assert_eq!(bed.state("r2"), RunState::WaitingOnHuman);
    bed.approve(&id);
    assert_eq!(bed.state("r2"), RunState::Waiting);
}

#[test]
fn asks_that_a_host_must_refuse_are_not_retries() {
    let bed = Bed::refunds("ask: [refund]\nruns: {max_retries: 2}").under(Host::default());
    (0..4).for_each(|_| drop(bed.expect(&refund(1), "deny rule")));
}

#[test]
fn defaults_that_a_host_adds_are_no_mismatch() {
    let bed = Bed::refunds("").under(prompting(true));
    let judged = named("c1", &action("lookup", json!({"order": "A-1"})));
    for (ran, expected) in [
        (json!({"order": "A-1", "page": 1}), "defer default"),
        (json!({"order": "A-2"}), "defer mismatch"),
    ] {
        bed.pass(&judged);
        bed.expect(&done(&with(&judged, json!({ "args": ran })), json!("")), expected);
    }
}

#[test]
fn time_at_the_hosts_own_prompt_is_not_the_runs() {
    let bed = Bed::refunds("runs: {timeout: 1h}").under(prompting(true));
    bed.pass(&lookup());
    bed.pass(&saying("notification", "Your permission is needed"));
    bed.advance(2 * HOUR);
    bed.pass(&done(&lookup(), json!("")));
    bed.pass(&lookup());
}

#[test]
fn a_ticket_at_the_hosts_prompt_is_decided_there_alone() {
    let mut bed = Bed::new("ask: [Bash]").under(Host::default());
    let queued = bed.open_ticket(&in_run("headless", &bash("make")));
    bed.host = Some(Host { prompts: true, reports_all: true, ..Host::default() });
    let id = bed.open_ticket(&named("a", &bash("make")));
    assert_eq!((bed.queue(), bed.ticket(&id).prompt), (vec![id.clone()], Some("bot".into())));
    assert!(bed.operator.approve(&queued, "lee", None).is_err());
    for decided in [bed.operator.approve(&id, "lee", None), bed.operator.reject(&id, "lee", "No")] {
        assert!(decided.unwrap_err().to_string().contains("at the prompt of bot"));
    }

    // Meanwhile another run's ticket for the same action has nothing to do with that prompt.
    let prompting = bed.host.replace(Host::default());
    let other = bed.open_ticket(&in_run("headless", &bash("make")));
    bed.operator.reject(&other, "lee", "No").unwrap();
    bed.host = prompting;
    bed.pass(&done(&named("a", &bash("make")), json!("")));
    assert_eq!(
        json!([bed.ticket(&id).status, bed.ticket(&other).status]),
        json!(["spent", "rejected"])
    );
}

#[test]
fn a_session_that_has_ended_waits_for_nobody() {
    let bed = Bed::new("ask: [Bash]\nruns: {max_actions: 1}").under(Host::default());
    let id = bed.open_ticket(&bash("make"));
    bed.pass(&seam("run_end"));
    assert_eq!((bed.state("r1"), bed.queue()), (RunState::Failed, vec![id]));

    bed.perform(&in_run("r2", &lookup()), json!(1));
    bed.expect(&in_run("r2", &lookup()), "deny suspended");
    bed.pass(&in_run("r2", &seam("run_end")));
    assert_eq!(bed.state("r2"), RunState::Failed);
}
