//! The queue of spot checks.

use seamgate::OperatorError;
use seamgate_insight::Why;
use serde_json::json;

use crate::bed::{Bed, action, done, lookup, named};

const TOOLS: &str = "tools: {lookup: {tier: read}, tag: {tier: reversible}}\n";

fn queue(bed: &Bed) -> Vec<i64> {
    let (mut open, mut cursor) = (Vec::new(), None);
    loop {
        let page = bed.insight().reviews(cursor, 7).unwrap();
        open.extend(page.items.iter().map(|review| review.seq));
        cursor = page.next;
        if cursor.is_none() {
            assert_eq!(page.open, open.len() as u64);
            return open;
        }
    }
}

#[test]
fn reversible_writes_are_sampled_at_the_policys_rate_and_always_the_same() {
    let sampled = |setting: &str| {
        let bed = Bed::new(&format!("{TOOLS}{setting}"));
        (0..100).for_each(|_| drop(bed.pass(&action("tag", json!({})))));
        (0..20).for_each(|_| drop(bed.pass(&lookup())));
        queue(&bed)
    };
    assert!((9..=11).contains(&sampled("").len()));
    assert_eq!(sampled(""), sampled("review: {sample: 0.1}"));
    assert_eq!(sampled("review: {sample: 1}"), (1..=100).collect::<Vec<_>>());
    assert!(sampled("review: {sample: 0}").is_empty());
    let fault = Bed::new("review: {sample: 5}").send(&lookup()).fault.unwrap();
    assert!(fault.message.contains("from 0 to 1"), "{fault}");
}

#[test]
fn a_review_shows_the_effect_and_a_person_closes_it_once_with_a_note() {
    let flag = "flag: [{id: unsure, at: after_action, match: lookup, when: result.score < 0.6}]";
    let bed = Bed::new(&format!("{TOOLS}review: {{sample: 1}}\n{flag}\ndeny: ['tag(name:no)']"));
    bed.perform(&named("a", &action("tag", json!({"name": "vip"}))), json!("tagged"));
    bed.pass(&done(&lookup(), json!({"score": 0.2})));
    bed.pass(&done(&lookup(), json!({"score": 0.9})));
    bed.expect(&action("tag", json!({"name": "no"})), "deny rule");
    let [sample, flagged] = &bed.insight().reviews(None, 10).unwrap().items[..] else { panic!() };
    assert_eq!(
        (sample.why, &sample.effect.as_ref().unwrap()["result"]),
        (Why::Sample, &json!("tagged"))
    );
    assert_eq!((flagged.why, &*flagged.rules[0], flagged.seq), (Why::Flag, "unsure", 3));

    let close = |seq, by, note| bed.insight().close_review(seq, by, note);
    assert!(matches!(close(1, "lee", " "), Err(OperatorError::NoNote)));
    assert!(matches!(close(1, "bot", "Mine."), Err(OperatorError::Forbidden(_))));
    for seq in [2, 99, 0, -1, i64::MAX, i64::MIN] {
        assert!(matches!(close(seq, "lee", "Fine."), Err(OperatorError::Unknown(_))), "{seq}");
    }
    close(1, "lee", "Right customer.").unwrap();
    assert!(matches!(close(1, "lee", "Again."), Err(OperatorError::Settled(_))));
    assert_eq!(queue(&bed), [3]);
    let record = bed.log().pop().unwrap();
    assert_eq!(
        ["event", "actor", "text"].map(|field| record[field].clone()),
        ["review_closed", "lee", "Right customer."]
    );
}
