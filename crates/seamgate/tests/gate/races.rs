//! Several gates on one store, each taking events singly and in groups.

use std::collections::BTreeSet;

use seamgate::{Code, Event, Gate, Verdict};
use serde_json::{Value, json};

use crate::bed::*;

const GATES: usize = 4;
const EVENTS: usize = 24;

/// Each gate's events come from `fields`, given a number that no other event has.
fn race(bed: &Bed, fields: impl Fn(usize) -> Event + Sync) -> Vec<Verdict> {
    let start = std::sync::Barrier::new(GATES);
    let send = |number: usize| {
        let gate = Gate::new(bed.options.clone());
        let events: Vec<_> = (0..EVENTS).map(|own| fields(own * GATES + number)).collect();
        gate.check(&events[0]);
        start.wait();
        events.chunks(number + 1).flat_map(|group| handle_all(&gate, group)).collect::<Vec<_>>()
    };
    let before = bed.log().len();
    let verdicts: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..GATES).map(|number| scope.spawn(move || send(number))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(verdicts.iter().find_map(|verdict| verdict.fault.clone()), None);
    assert_eq!(bed.log().len() - before, verdicts.len());
    assert_eq!(bed.operator.verify(None).unwrap().flaw, None);
    verdicts
}

fn passed(verdicts: &[Verdict]) -> usize {
    verdicts.iter().filter(|verdict| verdict.passes()).count()
}

fn in_own_run(bed: &Bed, number: usize, fields: &Value) -> Event {
    bed.event(&in_run(&format!("r{number}"), fields))
}

#[test]
fn budgets_hold_across_runs() {
    let bed = Bed::refunds(
        "limits:
  - {id: sum, match: refund, sum: args.amount, max: 300, window: 1h, then: deny}
  - {id: count, match: [refund, lookup], max: 1000, then: deny}",
    );
    assert_eq!(passed(&race(&bed, |number| in_own_run(&bed, number, &refund(10)))), 30);
}

#[test]
fn a_ceiling_holds_across_sub_agents() {
    let bed = Bed::refunds("runs: {max_actions: 40}");
    let child = with(&lookup(), json!({"parent": "top"}));
    assert_eq!(passed(&race(&bed, |number| in_own_run(&bed, number % 7, &child))), 40);
}

#[test]
fn a_key_is_used_once() {
    let bed = Bed::new("tools: {pay: {tier: irreversible, once_per: args.order}}\nallow: [pay]");
    let pay = |number: usize| action("pay", json!({"order": number / GATES}));
    assert_eq!(passed(&race(&bed, |number| in_own_run(&bed, number, &pay(number)))), EVENTS);
}

#[test]
fn runs_that_share_a_ticket_open_it_once_and_spend_it_once() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let asking = |number: usize| Event {
        origin: seamgate::Origin::Session,
        ..in_own_run(&bed, number, &refund(1000 + number / GATES))
    };
    let tickets: BTreeSet<_> = race(&bed, asking).into_iter().flat_map(|own| own.ticket).collect();
    assert_eq!(tickets.len(), EVENTS);
    tickets.iter().for_each(|ticket| bed.approve(ticket));
    let verdicts = race(&bed, asking).into_iter().filter(|verdict| verdict.code == Code::Approved);
    let mut spent: Vec<_> = verdicts.flat_map(|verdict| verdict.ticket).collect();
    spent.sort();
    assert_eq!(spent, Vec::from_iter(tickets));
}
