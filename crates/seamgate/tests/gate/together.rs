//! Events that share a transaction, and what a gate keeps in memory between transactions.

use std::sync::Arc;

use seamgate::{Event, Gate};
use serde_json::{Value, json};

use crate::bed::*;

const POLICY: &str = r#"
tools:
  inbox: {tier: read, labels: [untrusted]}
  lookup: {tier: read}
  pay: {tier: irreversible}
  open: {tier: read, reads: [args.path]}
deny:
  - {match: lookup, when: '"untrusted" in run.labels'}
"#;

fn inbox() -> Value {
    action("inbox", json!({}))
}

/// A gate keeps rows in memory from its second commit on.
fn warm() -> Bed {
    let bed = Bed::new(POLICY);
    bed.perform(&lookup(), json!(1));
    bed.perform(&lookup(), json!(1));
    bed
}

#[test]
fn together_they_get_the_verdicts_and_records_that_they_get_alone() {
    let child = |fields: &Value| with(fields, json!({"run": "r2", "parent": "r1"}));
    let events = [
        lookup(),
        child(&inbox()),
        action("open", json!({"path": "notes"})),
        action("pay", json!({})),
        in_run("r3", &lookup()),
        child(&done(&inbox(), json!("mail"))),
        lookup(),
        in_run("r3", &lookup()),
    ];
    let (alone, together) = (warm(), warm());
    let expected: Vec<_> = events.iter().map(|own| gist(&alone.send(own))).collect();
    let verdicts = handle_all(&together.gate, &events.map(|own| together.event(&own)));
    assert_eq!(verdicts.iter().map(gist).collect::<Vec<_>>(), expected);
    assert!(verdicts[0].passes() && !verdicts[6].passes() && verdicts[7].passes());

    let log = |bed: &Bed| -> Vec<_> {
        let kept = ["event", "run", "tool", "decision", "step", "unjudged"];
        bed.log().iter().map(|own| kept.map(|key| own[key].clone())).collect()
    };
    assert_eq!(log(&together), log(&alone));
    assert_eq!(together.operator.verify(None).unwrap().flaw, None);
    for id in ["r1", "r2", "r3"] {
        let [one, other] = [&alone, &together].map(|bed| bed.operator.run(id).unwrap().run);
        assert_eq!((one.step, one.used, one.labels), (other.step, other.used, other.labels));
    }
}

#[test]
fn what_another_gate_writes_is_in_force_at_once() {
    let bed = warm();
    let other = Gate::new(bed.options.clone());
    handle_all(&other, &[bed.event(&inbox()), bed.event(&done(&inbox(), json!("mail")))]);
    bed.expect(&lookup(), "deny rule");
    assert_eq!(bed.operator.verify(None).unwrap().flaw, None);
}

#[test]
fn a_pin_that_was_confirmed_still_drifts() {
    let bed = warm();
    let offering = |text: &str| Event {
        definition: Some(Arc::new(json!({"description": text}))),
        ..bed.event(&lookup())
    };
    let (old, new) = (offering("old"), offering("new"));
    let verdicts = handle_all(&bed.gate, &[old.clone(), old.clone(), new.clone()]);
    assert!(verdicts[1].passes());
    assert_eq!(gist(&verdicts[2]), "deny drift");
    let shown = bed.operator.pins("").unwrap();
    assert!(bed.gate.handle(&old).passes());
    bed.operator.accept_pins(&shown, "lee").unwrap();
    assert_eq!(gist(&bed.gate.handle(&old)), "deny drift");
    assert!(bed.gate.handle(&new).passes());
}
