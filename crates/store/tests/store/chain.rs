//! The chain shows every change to the log but a pruning that it tells of.

use seamgate_store::{Filter, Head, Order, PRUNING_EVENT, Pruning};
use serde_json::json;

use crate::bed::*;

/// More than are checked, or sealed, at once. Record `n` is written at second `n`.
fn logged() -> Bed {
    let bed = Bed::new();
    bed.change(|tables| (1..=2500).try_for_each(|n| tables.append(at(n), "r", "{}")));
    assert_eq!(first_bad(&bed, None), None);
    bed
}

fn first_bad(bed: &Bed, kept: Option<Head>) -> Option<i64> {
    bed.read(|tables| tables.verify(kept, |_, _| {})).flaw.map(|flaw| flaw.0)
}

fn head_before(bed: &Bed, second: i64) -> Head {
    bed.read(|tables| tables.verify_before(at(second))).head
}

fn cut(bed: &Bed, second: i64, is_recorded: bool) {
    let last = head_before(bed, second);
    bed.change(|tables| {
        let args = json!({"through": tables.cut_log(last)?.to_string()});
        // An agent can put anything into its arguments, but cannot name the event.
        let (event, text) = (if is_recorded { PRUNING_EVENT } else { "prompt" }, PRUNING_EVENT);
        tables.append(
            at(9000),
            "",
            &json!({"event": event, "args": args, "text": text}).to_string(),
        )
    });
}

#[test]
fn a_change_is_named_by_its_position() {
    let bed = logged();
    let kept = bed.read(|tables| tables.head());
    bed.sql("DELETE FROM records WHERE seq > 2400");
    assert_eq!([first_bad(&bed, None), first_bad(&bed, Some(kept))], [None, Some(2401)]);
    for (change, seq) in [
        ("UPDATE records SET body = '{ }' WHERE seq = 2300", 2300),
        ("DELETE FROM records WHERE seq = 2049", 2049),
        ("UPDATE records SET run = 'x' WHERE seq = 900", 900),
        ("UPDATE records SET time = 1 WHERE seq = 800", 800),
        ("DELETE FROM records WHERE seq < 10", 1),
    ] {
        bed.sql(change);
        assert_eq!(first_bad(&bed, None), Some(seq), "{change}");
    }
}

#[test]
fn a_pruned_log_verifies_from_where_it_was_cut() {
    let bed = logged();
    let [gone, last, later] = [100, 1501, 2000].map(|second| head_before(&bed, second));
    cut(&bed, 1501, true);
    let mut pruning = Pruning::new(at(1501), at(9000));
    // It may be cut short after any step.
    while !pruning.is_done() {
        let found = bed.read(|tables| tables.verify(Some(later), |_, _| {}));
        assert_eq!((found.pruned, found.head.seq, found.flaw), (1500, 2501, None));
        let all = bed
            .all(1000, |own, paging| own.record_page(&Filter::default(), Order::Ascending, paging));
        assert_eq!(all[0].seq, 1501);
        pruning = bed.change(|tables| pruning.step(tables));
    }
    assert_eq!(pruning.pruned.records, 1500);
    assert_eq!([first_bad(&bed, Some(last)), first_bad(&bed, Some(gone))], [None, Some(99)]);
    bed.sql("DELETE FROM records WHERE seq = 1501");
    assert_eq!(first_bad(&bed, None), Some(1501));
}

#[test]
fn the_chain_goes_on_after_all_of_it_was_cut() {
    let bed = logged();
    cut(&bed, 8000, true);
    bed.change(|tables| (0..3).try_fold(Pruning::new(at(0), at(0)), |own, _| own.step(tables)));
    assert_eq!((first_bad(&bed, None), bed.read(|tables| tables.head()).seq), (None, 2501));
}

#[test]
fn a_cut_that_no_record_tells_of_is_a_flaw() {
    let bed = logged();
    cut(&bed, 11, true);
    cut(&bed, 21, false);
    assert_eq!(first_bad(&bed, None), Some(20));
}

#[test]
fn a_pruning_during_the_walk_is_no_flaw() {
    let bed = logged();
    let mut is_first = true;
    let prune = |_, _| {
        if std::mem::take(&mut is_first) {
            cut(&bed, 2401, true);
            bed.sql("DELETE FROM records WHERE seq <= 2400");
        }
    };
    let found = bed.read(|tables| tables.verify(None, prune));
    assert_eq!((found.pruned, found.flaw), (2400, None));
}
