//! Lists give each item once, in order, whatever the size of a page.

use std::ops::ControlFlow;

use seamgate_store::{Filter, Order, Paging, Run, TicketFilter, TicketStatus};
use serde_json::json;

use crate::bed::*;

const RECORDS: i64 = 3000;

/// Record `n` is written at second `n`.
fn logged() -> Bed {
    let bed = Bed::new();
    bed.change(|tables| {
        (1..=RECORDS).try_for_each(|n| {
            let body = json!({
                "decision": if n % 100 == 0 { "deny" } else { "allow" },
                "args": {"decision": "deny", "text": if n == 77 { "Grüße 100% \"Zoë\" a_b" } else { "axb" }},
            });
            tables.append(at(n), &format!("r{}", n % 1300), &body.to_string())
        })
    });
    bed
}

fn saying(text: &str) -> Filter {
    Filter { text: Some(text.into()), ..Filter::default() }
}

#[test]
fn records_are_found_in_either_order() {
    let (bed, none) = (logged(), Filter::default);
    let denied = || Filter { fields: vec![("decision", "deny".into())], ..none() };
    let cases: [(Filter, Vec<i64>); 11] = [
        (none(), (1..=RECORDS).collect()),
        (denied(), (100..=RECORDS).step_by(100).collect()),
        (Filter { run: Some("r5".into()), ..none() }, vec![5, 1305, 2605]),
        (Filter { run: Some("r".into()), ..none() }, vec![]),
        (Filter { since: Some(at(200)), until: Some(at(400)), ..denied() }, vec![200, 300]),
        (Filter { after: 2800, through: Some(2999), ..denied() }, vec![2900]),
        (saying("GRÜßE  \"zoË\""), vec![77]),
        (saying("a_b"), vec![77]),
        (saying("0%"), vec![77]),
        (saying("grüße axb"), vec![]),
        (saying("gröne\0"), vec![]),
    ];
    for (filter, mut expected) in cases {
        for order in [Order::Ascending, Order::Descending] {
            for limit in [7, 1000] {
                let found = bed.all(limit, |own, paging| own.record_page(&filter, order, paging));
                let found: Vec<_> = found.iter().map(|record| record.seq).collect();
                assert_eq!(found, expected, "{filter:?} {order:?} {limit}");
            }
            expected.reverse();
        }
    }
}

#[test]
fn the_latest_records_come_oldest_first() {
    let bed = logged();
    for (latest, first) in [(0, RECORDS + 1), (3, RECORDS - 2), (1500, 1501), (usize::MAX, 1)] {
        let mut found = Vec::new();
        bed.read(|tables| {
            tables.records(&Filter { latest: Some(latest), ..Filter::default() }, |record| {
                found.push(record.seq);
                ControlFlow::Continue(())
            })
        });
        assert_eq!(found, (first..=RECORDS).collect::<Vec<_>>());
    }
}

#[test]
fn a_runs_records_are_found_however_far_apart() {
    let bed = Bed::new();
    bed.change(|tables| (0..3).try_for_each(|_| tables.append(at(0), "r", "{}")));
    bed.read(|tables| tables.head());
    bed.sql("UPDATE records SET seq = seq * 1000000000000");
    let filter = Filter { run: Some("r".into()), ..Filter::default() };
    for order in [Order::Ascending, Order::Descending] {
        let found = bed.all(9, |tables, paging| tables.record_page(&filter, order, paging));
        assert_eq!(found.len(), 3);
    }
}

#[test]
fn a_cursor_past_either_end_gives_an_empty_page() {
    let bed = logged();
    for (order, cursor) in [(Order::Ascending, i64::MAX), (Order::Descending, i64::MIN)] {
        let paging = Paging { cursor: Some(cursor), limit: 0 };
        assert_eq!(bed.read(|own| own.record_page(&<_>::default(), order, paging)), <_>::default());
    }
}

#[test]
fn large_items_make_a_short_page() {
    let bed = Bed::new();
    let large = |n: u8| {
        let mut ticket = ticket(&format!("t{n}"));
        ticket.action.args = "x".repeat(1 << 20).into();
        ticket
    };
    bed.change(|tables| (0..6).try_for_each(|n| open(tables, large(n))));
    let (filter, paging) = (TicketFilter::default(), Paging { cursor: None, limit: 50 });
    assert!(bed.read(|tables| tables.ticket_page(&filter, at(0), paging)).items.len() < 6);
    assert_eq!(bed.all(50, |tables, paging| tables.ticket_page(&filter, at(0), paging)).len(), 6);
}

#[test]
fn tickets_keep_their_places_when_they_are_decided() {
    let bed = Bed::new();
    for (id, run, actor, expiry) in
        [("a", "r1", "x", 9), ("b", "r2", "y", 5), ("c", "r1", "y", 9), ("d", "r1", "x", 9)]
    {
        let mut ticket = ticket(id);
        (ticket.run, ticket.action.actor) = (run.into(), Some(actor.into()));
        ticket.expires_at = at(expiry);
        bed.change(|tables| open(tables, ticket.clone()));
    }
    bed.change(|tables| {
        let mut first = tables.ticket("a")?.unwrap();
        first.status = TicketStatus::Approved;
        tables.put_ticket(&first)
    });
    for (open, run, actor, expected) in [
        (false, None, None, "d4 c3 b2 a1"),
        (true, None, None, "c3 d4"),
        (false, Some("r1"), None, "d4 c3 a1"),
        (false, None, Some("y"), "c3 b2"),
        (true, Some("r1"), Some("x"), "d4"),
        (true, Some("r2"), None, ""),
    ] {
        let filter = TicketFilter { open, run: run.map(Into::into), actor: actor.map(Into::into) };
        let found = bed.all(1, |tables, paging| tables.ticket_page(&filter, at(5), paging));
        let found: Vec<_> = found.iter().map(|own| format!("{}{}", own.id, own.record)).collect();
        assert_eq!(found.join(" "), expected, "{filter:?}");
    }
}

#[test]
fn runs_are_paged_by_their_start_and_listed_by_their_last_event() {
    let bed = Bed::new();
    for (second, (id, actor)) in (1..).zip([("b", "x"), ("c", "y"), ("a", "x"), ("b", "x")]) {
        let actor = Some(actor.into());
        let run = Run { id: id.into(), actor, updated: at(second), ..Run::default() };
        bed.change(|tables| tables.put_run(run.clone()));
    }
    let ids = |runs: Vec<Run>| runs.into_iter().map(|run| run.id).collect::<String>();
    assert_eq!(ids(bed.all(2, |tables, paging| tables.run_page(None, paging))), "acb");
    assert_eq!(ids(bed.all(1, |tables, paging| tables.run_page(Some("x"), paging))), "ab");
    assert_eq!(ids(bed.read(|tables| tables.runs(2))), "ab");
}
