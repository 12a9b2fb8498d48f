use seamgate::{Gate, OperatorError, TicketStatus};
use serde_json::json;

use crate::bed::*;

#[test]
fn an_ask_opens_one_ticket_which_shows_the_whole_action() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    bed.perform(&lookup(), json!("found"));
    let verdict = bed.expect(&named("c1", &refund(600)), "ask rule");
    assert_eq!((verdict.input.as_deref(), &verdict.execution_id), (Some("amount = 600"), &None));
    let id = bed.open_ticket(&named("c2", &refund(600)));
    assert_says(&verdict, &id);
    let ticket = bed.ticket(&id);
    assert_eq!((ticket.run.as_str(), ticket.step, ticket.rule.as_str()), ("r1", 2, "big"));
    assert_eq!(ticket.action.args, refund(600)["args"]);
    assert_eq!(ticket.approvers, ["dana", "lee"]);
    assert_eq!(bed.queue(), [id]);
}

#[test]
fn an_approval_is_spent_once_on_the_same_values() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let id = bed.open_ticket(&refund(600));
    bed.approve(&id);
    for other in [
        refund(9000),
        in_run("r2", &refund(600)),
        with(&refund(600), json!({"actor": "other"})),
        with(&refund(600), json!({"environment": "prod"})),
        with(&refund(600), json!({"cwd": "/elsewhere"})),
    ] {
        assert_ne!(bed.open_ticket(&other), id);
    }
    assert_eq!(gist(&bed.gate.check(&bed.event(&refund(600)))), "allow approved");
    let verdict = bed.expect(&named("any", &refund(600.0)), "allow approved");
    assert!(verdict.execution_id.is_some() && verdict.ticket.as_ref() == Some(&id));
    assert_eq!(bed.ticket(&id).status, TicketStatus::Spent);
    assert_ne!(bed.open_ticket(&refund(600)), id);
}

#[test]
fn of_racing_gates_one_spends_the_approval() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    bed.approve(&bed.open_ticket(&refund(600)));
    let race = || Gate::new(bed.options.clone()).handle(&bed.event(&refund(600)));
    let mut gists: Vec<_> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..4).map(|_| scope.spawn(race)).collect();
        racers.into_iter().map(|racer| gist(&racer.join().unwrap())).collect()
    });
    gists.sort();
    assert_eq!(gists, ["allow approved", "ask rule", "ask rule", "ask rule"]);
}

#[test]
fn every_other_check_runs_again_when_an_approval_is_spent() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    bed.approve(&bed.open_ticket(&refund(600)));
    let asking = format!("{REFUNDS}{BIG_REFUNDS_ASK}");
    for (policy, expected) in [
        (format!("{asking}deny: [refund]"), "deny rule"),
        (format!("{asking}limits: [{{max: 0}}]"), "deny limit"),
        (format!("{asking}actors: {{bot: {{tools: [lookup]}}}}"), "deny allowlist"),
        (asking.replace("version: 2", "version: 3"), "ask rule"),
        (format!("{asking}  - {{id: new, match: refund}}"), "ask rule"),
    ] {
        bed.set_policy(&policy);
        bed.expect(&refund(600), expected);
    }
}

#[test]
fn an_approval_lapses_with_its_approver() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    bed.approve(&bed.open_ticket(&refund(600)));
    bed.set_policy(&format!("{REFUNDS}{BIG_REFUNDS_ASK}").replace("[dana, lee]", "[dana]"));
    assert_eq!(bed.ticket(&bed.open_ticket(&refund(600))).approvers, ["dana"]);
}

#[test]
fn an_approval_is_bound_to_the_script_that_runs() {
    let bed = Bed::new("ask: [Bash(sh deploy.sh)]");
    let deploy = |why| action("Bash", json!({"command": "sh deploy.sh", "description": why}));
    bed.write("deploy.sh", "echo staging");
    bed.approve(&bed.open_ticket(&deploy("first")));
    bed.write("deploy.sh", "echo prod");
    bed.approve(&bed.open_ticket(&deploy("first")));
    bed.expect(&deploy("worded otherwise"), "allow approved");
}

#[test]
fn a_rejection_reaches_the_agent_and_holds_until_the_user_speaks() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let id = bed.open_ticket(&refund(600));
    assert!(matches!(bed.operator.reject(&id, "dana", " "), Err(OperatorError::NoNote)));
    bed.operator.reject(&id, "dana", "Offer a voucher").unwrap();
    assert_says(&bed.expect(&refund(600), "deny rejected"), "dana rejected this: Offer a voucher.");
    bed.set_policy(REFUNDS);
    bed.expect(&refund(600), "deny rejected");
    bed.pass(&saying("prompt", "Refund it after all."));
    bed.expect(&refund(600), "allow rule");
}

#[test]
fn a_decision_is_not_overturned_but_an_approval_can_be_withdrawn() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let id = bed.open_ticket(&refund(600));
    assert!(bed.operator.withdraw(&id, "lee", None).is_err());
    bed.operator.approve(&id, "lee", Some("Checked")).unwrap();
    let late = bed.operator.reject(&id, "dana", "No").unwrap_err().to_string();
    assert!(late.contains("already approved (decided by lee)"), "{late}");
    assert!(bed.operator.withdraw(&id, "kim", None).is_err());

    bed.operator.withdraw(&id, "dana", Some("Wrong order")).unwrap();
    assert_eq!(
        (bed.queue(), bed.state("r1")),
        (vec![id.clone()], seamgate::RunState::WaitingOnHuman)
    );
    assert_says(&bed.expect(&refund(600), "ask rule"), "dana withdrew the approval: Wrong order.");
    bed.approve(&id);
    bed.expect(&refund(600), "allow approved");
    assert!(bed.operator.withdraw(&id, "lee", None).is_err());
    let decisions = bed.ticket(&id).decisions;
    let decisions: Vec<_> =
        decisions.iter().map(|own| json!([own.decision, own.by, own.note])).collect();
    assert_eq!(
        json!(decisions),
        json!([
            ["approved", "lee", "Checked"],
            ["withdrawn", "dana", "Wrong order"],
            ["approved", "lee", null]
        ])
    );
}

#[test]
fn tickets_last_a_week_unless_the_rule_says() {
    for (expires, lifetime) in [("", 7 * DAY), (", expires: 10m", 10 * MINUTE)] {
        let bed = Bed::refunds(&format!("ask: [{{match: refund{expires}}}]"));
        let ids = [1, 2, 3].map(|amount| bed.open_ticket(&refund(amount)));
        bed.approve(&ids[1]);
        bed.operator.reject(&ids[2], "dana", "No").unwrap();
        bed.advance(lifetime - 1);
        assert_eq!(bed.open_ticket(&refund(1)), ids[0]);
        bed.advance(1);
        assert!(bed.queue().is_empty());
        for (amount, id) in (1..).zip(&ids) {
            assert_ne!(bed.expect(&refund(amount), "ask rule").ticket.as_ref(), Some(id));
        }
    }
}

#[test]
fn only_those_whom_every_rule_accepts_may_decide() {
    let bed = Bed::refunds(&format!(
        "{BIG_REFUNDS_ASK}
  - {{id: huge, match: refund, when: args.amount > 5000, approvers: [legal], reason: Over 5000.}}
  - {{id: vast, match: refund, when: args.amount > 50000, approvers: [board]}}"
    ));
    let ticket = bed.ticket(&bed.open_ticket(&refund(6000)));
    assert_eq!(ticket.approvers, ["lee"]);
    assert_eq!(ticket.reason, "Over 500. Over 5000.");
    assert_says(&bed.expect(&refund(60000), "deny rule"), "no approver in common");
}

#[test]
fn a_ticket_that_names_nobody_is_the_local_users_and_never_its_actors() {
    let bed = Bed::refunds("ask: [refund]");
    let id = bed.open_ticket(&refund(1));
    assert_eq!(bed.ticket(&id).approvers, [seamgate::local_user()]);
    assert!(matches!(bed.operator.approve(&id, "bot", None), Err(OperatorError::Forbidden(_))));
    let ticket = bed.operator.approve(&id, "dana", Some("Checked")).unwrap();
    assert!(ticket.decided_at.is_some());
    assert_says(&bed.expect(&refund(1), "allow approved"), "dana approved this. Checked.");
    let events: Vec<_> = bed.log().iter().map(|record| record["event"].clone()).collect();
    assert_eq!(events, ["before_action", "ticket_approved", "before_action"]);
}

#[test]
fn no_copy_is_promised_of_a_clients_files() {
    let bed = Bed::new("");
    bed.write("draft", "the server's own file");
    let event = json!({"event": "before_action", "run": "r1", "tool": "Bash", "args": {"command": "rm draft"}});
    let event = seamgate::Event::from_client(event.to_string().as_bytes(), Some("bot")).unwrap();
    let ticket = bed.operator.ticket(&bed.gate.handle(&event).ticket.unwrap()).unwrap();
    let copy = ticket.copy.unwrap();
    assert!(!copy.kept && copy.text.contains("another machine"), "{copy:?}");
    assert!(!bed.options.state.join("kept").exists());
}
