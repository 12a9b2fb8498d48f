//! Shadow mode, a dry run and a pause, with what only the store can tell.

use seamgate::{Event, Period, RunState};
use serde_json::{Value, json};

use crate::bed::*;

/// What the last record says would have happened, as `rule decision code`.
fn watched(bed: &Bed) -> Vec<String> {
    let record = bed.log().pop().unwrap();
    let said = |own: &Value| format!("{} {} {}", own["rule"], own["decision"], own["code"]);
    record["watched"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|own| said(own).replace('"', ""))
        .collect()
}

fn shell(command: &str) -> Value {
    action("Bash", json!({ "command": command }))
}

#[test]
fn a_shadow_policy_stops_nothing_and_records_all_that_it_would_have() {
    let bed = Bed::new(
        "mode: shadow
tools:
  pay: {tier: irreversible, once_per: args.id, schema: {properties: {id: {type: integer}}}}
  look: {tier: read}
deny: [{id: odd, match: look, when: args.missing}]
limits: [{id: once, match: mail, max: 1}]
runs: {max_actions: 7, max_retries: 1}",
    );
    let would = |event: &Value| {
        bed.pass(event);
        watched(&bed)
    };
    assert_eq!(would(&action("mail", json!({}))), ["default ask default"]);
    assert!(would(&action("mail", json!({}))).contains(&"once deny limit".into()));
    assert_eq!(would(&action("pay", json!({"id": "x"}))), ["tools.pay deny contract"]);
    let pay = action("pay", json!({"id": 1}));
    assert_eq!(would(&pay), ["tools.pay ask tier"]);
    bed.pass(&done(&pay, json!("paid")));
    assert!(would(&pay).contains(&"tools.pay deny duplicate".into()));
    assert!(would(&action("look", json!({}))).contains(&"odd deny fault".into()));
    assert!(would(&shell("terraform destroy"))[0].starts_with("cloud/"));
    assert!(would(&shell("ls")).contains(&"runs.max_actions deny suspended".into()));
    assert_eq!((bed.queue(), bed.state("r1")), (vec![], RunState::Executing));
    bed.expect(&shell("seamgate trust"), "deny rule");
}

#[test]
fn a_tools_own_contract_only_watches_under_a_shadow_policy() {
    let bed = Bed::new("mode: shadow");
    let contract = seamgate::Contract::declare("pay", &json!({"tier": "irreversible"})).unwrap();
    let event = Event { contract: Some(contract.into()), ..bed.event(&action("pay", json!({}))) };
    assert!(bed.gate.handle(&event).passes());
    assert_eq!(watched(&bed), ["tools.pay ask tier"]);
}

#[test]
fn one_entry_may_differ_from_its_policys_mode() {
    let bed = Bed::new(
        "mode: shadow\ndeny: [a, {match: b, mode: enforce}]\nlimits: [{match: c, max: 0, mode: enforce}]",
    );
    bed.pass(&action("a", json!({})));
    bed.expect(&action("b", json!({})), "deny rule");
    bed.expect(&action("c", json!({})), "deny limit");

    bed.set_policy(
        "allow: [{match: a, mode: shadow}, c]\nlimits: [{match: c, max: 0, mode: shadow}]",
    );
    bed.expect(&action("a", json!({})), "ask default");
    assert_eq!(watched(&bed), ["a allow rule"]);
    bed.pass(&action("c", json!({})));
    assert_eq!(watched(&bed), ["c deny limit"]);
}

fn under_managed(policy: &str) -> Bed {
    let bed = Bed::new(policy);
    std::fs::create_dir(&bed.options.state).unwrap();
    bed.write(
        "state/managed.yaml",
        "deny: [wire]\npacks: {lock: [cloud]}\nlimits: [{match: mail, max: 1}]",
    );
    bed
}

fn assert_the_managed_layer_holds(bed: &Bed) {
    bed.expect(&action("wire", json!({})), "deny rule");
    bed.expect(&shell("terraform destroy"), "ask rule");
    bed.pass(&action("mail", json!({})));
    bed.expect(&action("mail", json!({})), "deny limit");
    bed.pass(&shell("npm publish"));
}

#[test]
fn a_higher_layer_holds_over_a_shadow_policy() {
    assert_the_managed_layer_holds(&under_managed("mode: shadow"));
}

#[test]
fn a_pause_leaves_the_managed_layer_halts_and_clients_alone_and_ends_by_itself() {
    let bed = under_managed(
        "deny: [own]\nlimits: [{id: none, match: own, max: 0}]\nruns: {max_actions: 1}",
    );
    let own = action("own", json!({}));
    bed.operator.pause(Period::seconds(600), "lee", None).unwrap();
    bed.pass(&own);
    assert_eq!(watched(&bed), ["own deny rule", "none deny limit"]);
    assert_the_managed_layer_holds(&bed);

    let sent = br#"{"event": "before_action", "run": "far", "tool": "own"}"#;
    assert_eq!(
        gist(&bed.gate.handle(&Event::from_client(sent, Some("far")).unwrap())),
        "deny rule"
    );
    bed.operator.halt(None, "lee", None).unwrap();
    bed.expect(&own, "deny suspended");
    bed.operator.lift_halt(None, "lee", None).unwrap();

    bed.advance(10 * MINUTE - 1);
    bed.pass(&own);
    bed.advance(1);
    bed.expect(&in_run("r2", &own), "deny rule");
    assert_eq!(bed.operator.current_pause(), None);
}

#[test]
fn a_dry_run_says_so_opens_no_ticket_and_never_suspends() {
    let bed = Bed::refunds(&format!(
        "{BIG_REFUNDS_ASK}mode: dry_run\non_error: allow\nruns: {{max_retries: 2}}"
    ));
    assert!(bed.gate.is_dry_run() && !Bed::refunds("").gate.is_dry_run());
    for amount in [10, 600, 10] {
        assert_says(&bed.expect(&refund(amount), "deny dry_run"), "dry run");
    }
    bed.expect(&json!({"tool": "other", "args": "no object"}), "deny fault");
    bed.expect(&lookup(), "allow tier");
    bed.operator.pause(Period::seconds(600), "lee", None).unwrap();
    bed.expect(&refund(10), "deny dry_run");
    assert_eq!(bed.queue(), Vec::<String>::new());
}
