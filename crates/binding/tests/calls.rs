//! The layer as a package uses it.
#![cfg(test)]

use std::time::Duration;

use seamgate_binding::*;
use serde_json::{Value, json};

const POLICY: &str = "
tools: {refund: {tier: irreversible}}
allow: [{match: refund, when: args.amount <= 500}]";

fn open(policy: &str) -> (tempfile::TempDir, Gate, Operator) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("seamgate.yaml");
    std::fs::write(&file, policy).unwrap();
    let home = Some(folder.path().join("state"));
    let settings = Settings { policy: Some(file), home, ..Settings::default() };
    (folder, Gate::open(settings.clone()).unwrap(), Operator::open(&settings))
}

fn refund(amount: u32) -> Proposal {
    Proposal::new(Tool::named("refund"), json!({ "amount": amount }))
}

/// `ran`, the replayed result, or the code that stopped the call.
fn make(gate: &Gate, run: &Run, proposal: Proposal, outcome: Outcome) -> Value {
    match gate.before(run, proposal) {
        Admission::Go(call) => {
            assert!(gate.after(*call, outcome, None).passes());
            json!("ran")
        }
        Admission::Replayed(result) => result,
        Admission::Stopped(verdict) => json!(verdict.code),
    }
}

#[test]
fn a_second_pass_repeats_nothing_in_whatever_order() {
    let (_folder, gate, _) = open(POLICY);
    let pass = |amounts: &[u32]| {
        let run = Run::new("r");
        let each = amounts.iter().zip(0..);
        let made =
            each.map(|(own, n)| make(&gate, &run, refund(*own), Outcome::Returned(n.into())));
        Value::from_iter(made)
    };
    assert_eq!(pass(&[5, 5, 7]), json!(["ran", "ran", "ran"]));
    assert_eq!(pass(&[7, 5, 5, 5]), json!([2, 0, 1, "ran"]));
}

#[test]
fn a_retry_is_the_same_call() {
    let (_folder, gate, _) = open(POLICY);
    let cases = [
        (Outcome::Unknown("cancelled".into()), "unknown_outcome"),
        (Outcome::Failed("declined".into()), "duplicate"),
        (Outcome::NotRun("no connection".into()), "ran"),
    ];
    for (outcome, retried) in cases {
        let run = Run::new(retried);
        assert_eq!(make(&gate, &run, refund(5), outcome.clone()), "ran");
        assert_eq!(make(&gate, &run, refund(5), outcome), retried);
    }
}

#[test]
fn a_pause_opens_one_ticket_and_spends_no_approval() {
    for run in [Run::new("r"), Run::default()] {
        let (_folder, gate, operator) = open(POLICY);
        assert_eq!(gate.pause(&run, refund(5)), None);
        let ticket = || gate.pause(&run, refund(600)).and_then(|verdict| verdict.ticket);
        let id = ticket().unwrap();
        assert_eq!(ticket().unwrap(), id);
        operator.execute_json(json!({"command": "approve", "id": id}), Some("dana")).unwrap();
        assert_eq!(ticket(), None);
        assert_eq!(make(&gate, &run, refund(600), Outcome::Returned(Value::Null)), "ran");
        assert_eq!(gate.wait(&id, Duration::ZERO).unwrap().status, TicketStatus::Spent);
    }
}

#[test]
fn a_declared_contract_supplies_what_the_policy_lacks() {
    let (_folder, gate, _) = open("");
    let entry = json!({"tier": "read", "schema": {"properties": {"id": {"type": "string"}}}});
    let tool = Tool::declare("find", &entry).unwrap();
    let code = |args| gate.check(&Run::default(), Proposal::new(tool.clone(), args)).code;
    assert_eq!([code(json!({"id": "a"})), code(json!({"id": 1}))], [Code::Tier, Code::Contract]);
    assert_eq!(Tool::declare("find", &json!({"tier": "safe"})).unwrap_err().kind, "policy");
}

#[test]
fn a_checkpoint_is_kept_and_bad_input_recorded() {
    let (_folder, gate, operator) = open("on_error: allow");
    let run = Run::new("r");
    assert!(gate.send(&run, json!({"event": "checkpoint", "state": [1]})).passes());
    assert_eq!(gate.last_checkpoint(&run), Ok(Some(json!([1]))));
    assert!(!gate.refuse_input(&run, Tool::named("find"), "`id` is NaN").passes());
    let log = operator.execute_json(json!({"command": "log", "run": "r"}), None).unwrap();
    assert_eq!(log[1]["fault"]["message"], "`id` is NaN");
}

#[test]
fn a_policy_that_does_not_load_is_an_error() {
    let settings = Settings { policy: Some("missing.yaml".into()), ..Settings::default() };
    assert_eq!(Gate::open(settings).err().unwrap().kind, "policy");
}

#[test]
fn a_durable_step_is_repeated_until_it_succeeds() {
    let (_folder, gate, _) = open("tools: {find: {tier: read}}");
    let step = Proposal { durable: true, ..Proposal::new(Tool::named("find"), json!({})) };
    let pass = |outcome| make(&gate, &Run::new("r"), step.clone(), outcome);
    assert_eq!(pass(Outcome::Failed("busy".into())), "ran");
    assert_eq!(pass(Outcome::Unknown("cancelled".into())), "ran");
    assert_eq!(pass(Outcome::Returned(json!(1))), "ran");
    assert_eq!(pass(Outcome::Returned(json!(2))), 1);
}

#[test]
fn a_block_records_each_reply_once_and_leaves_a_paused_run_open() {
    let (_folder, gate, operator) = open(POLICY);
    let run = Run::new("chat");
    let leave = || gate.report(&run, Report::Leave { error: None, finished: false });
    let log = || {
        let log = operator.execute(Command::Log { run: None, latest: None }, None).unwrap();
        let told = |own: &Value| own["text"].as_str().or(own["event"].as_str()).map(str::to_owned);
        log.as_array().unwrap().iter().filter_map(told).collect::<Vec<_>>()
    };
    assert!(gate.send(&run, json!({"event": "run_start"})).passes());
    for (prompt, reply) in [("one?", "One."), ("two?", "Two.")] {
        assert!(gate.report(&run, Report::Prompt { text: prompt.into() }).unwrap().passes());
        assert_eq!(gate.report(&run, Report::Reply { text: reply.into() }), None);
    }
    assert!(leave().unwrap().passes());
    assert_eq!(log(), ["run_start", "one?", "One.", "two?", "Two."]);

    assert!(gate.send(&run, json!({"event": "run_start"})).passes());
    assert_eq!(make(&gate, &run, refund(600), Outcome::Returned(json!(1))), json!("tier"));
    gate.report(&run, Report::Pause);
    assert_eq!(leave().unwrap().refusals.len(), 1);
    assert_eq!(log()[5..], ["run_start", "before_action"]);
}
