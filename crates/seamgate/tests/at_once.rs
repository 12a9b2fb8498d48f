//! What a thread that cannot wait is answered, and what it is not.
#![cfg(test)]

use std::time::Instant;

use seamgate::{Code, Decision, Event, Gate, Operator, Options};
use serde_json::json;

const POLICY: &str = "
tools: {look: {tier: read}, pay: {tier: irreversible}, open: {tier: read, reads: [args.path]}}";

fn options(folder: &tempfile::TempDir) -> Options {
    let policy = folder.path().join("seamgate.yaml");
    std::fs::write(&policy, POLICY).unwrap();
    let state = folder.path().join("state");
    Options { policy: Some(policy), state, ..Options::from_environment() }
}

#[test]
fn it_gives_way_to_another_writer_and_records_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (gate, operator) = (Gate::new(options(&folder)), Operator::new(options(&folder)));
    let look = Event::action("look", json!({}));
    assert_eq!(gate.handle_at_once(&look), None, "the store is not open yet");
    assert!(gate.handle(&look).passes());

    let mut other = seamgate_store::Store::open(&options(&folder).state, Instant::now()).unwrap();
    let meanwhile = other.transact(Instant::now(), true, |_| Ok(gate.handle_at_once(&look)));
    assert_eq!(meanwhile.unwrap(), None);
    assert!(gate.handle_at_once(&look).unwrap().execution_id.is_some());
    assert_eq!(operator.verify(None).unwrap().head.seq, 2);
}

#[test]
fn it_spends_no_approval_and_looks_at_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (gate, operator) = (Gate::new(options(&folder)), Operator::new(options(&folder)));
    let pay = Event::action("pay", json!({}));
    assert_eq!(gate.check_at_once(&pay).unwrap().decision, Decision::Ask);
    operator.approve(&gate.handle(&pay).ticket.unwrap(), "dana", None).unwrap();
    assert_eq!(gate.handle_at_once(&pay), None);
    assert_eq!(gate.handle(&pay).code, Code::Approved);

    let path = json!({"path": "notes"});
    let events = [Event::action("open", path.clone()), Event::action("Read", path)];
    for event in events.into_iter().chain([Event::command("ls")]) {
        assert_eq!(gate.check_at_once(&event), None, "{event:?}");
    }
}
