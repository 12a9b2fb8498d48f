//! Transactions that race behave as if they had taken turns.

use std::ops::ControlFlow;

use rust_decimal::Decimal;
use seamgate_store::{Filter, Result, Run, Tables, Topic};

use crate::bed::*;

const THREADS: u64 = 4;
const ROUNDS: u64 = 25;

/// Runs `work` with each thread's number and round.
fn race(bed: &Bed, work: impl Fn(&Tables, u64, u64) -> Result<()> + Sync) {
    let rounds = |thread| {
        let mut store = bed.open();
        for round in 0..ROUNDS {
            store.transact(deadline(), true, |tables| work(tables, thread, round)).unwrap();
        }
    };
    std::thread::scope(|scope| {
        (0..THREADS).for_each(|thread| drop(scope.spawn(move || rounds(thread))))
    });
}

fn step(tables: &Tables, id: &str) -> Result<u64> {
    let step = tables.run(id)?.unwrap_or_default().step + 1;
    tables.put_run(Run { id: id.into(), step, ..Run::default() }).map(|()| step)
}

#[test]
fn no_change_is_lost_whatever_the_order_of_the_locks() {
    let bed = Bed::new();
    bed.change(|tables| open(tables, ticket("t")));
    let count = |tables: &Tables, scope, key, seen: Option<u64>| {
        tables.put_note(scope, Topic::Pin, key, &(seen.unwrap_or_default() + 1))
    };
    race(&bed, |tables, thread, round| {
        // One change alone shows that it has a lock of its own; several, that they do not deadlock.
        let mut parts = [0, 1, 2, 3, 4, 5];
        fastrand::Rng::with_seed(thread * ROUNDS + round).shuffle(&mut parts);
        parts[..1 + round as usize % 3].iter().try_for_each(|part| {
            tables.append(at(0), &part.to_string(), "{}")?;
            match part {
                0 => step(tables, "a").map(drop),
                1 => count(tables, "b", "", tables.note("b", Topic::Pin, "")?),
                2 => count(tables, "", "k", tables.note("", Topic::Pin, "k")?),
                3 => tables.charge("c", at(0), &format!("{thread} {round}"), Decimal::ONE),
                4 => step(tables, "d").map(drop),
                _ => {
                    let mut ticket = tables.tickets_for("run r1")?.remove(0);
                    ticket.step += 1;
                    tables.put_ticket(&ticket)
                }
            }
        })
    });
    let counted = bed.read(|tables| {
        Ok([
            tables.run("a")?.unwrap().step,
            tables.note("b", Topic::Pin, "")?.unwrap(),
            tables.note("", Topic::Pin, "k")?.unwrap(),
            tables.used("c", None)?.try_into().unwrap(),
            tables.run("d")?.unwrap().step,
            tables.ticket("t")?.unwrap().step,
        ])
    });
    let logged = [0, 1, 2, 3, 4, 5].map(|part| bodies(&bed, &part.to_string()).len() as u64);
    assert_eq!(counted, logged);
}

fn bodies(bed: &Bed, run: &str) -> Vec<String> {
    let mut bodies = Vec::new();
    bed.read(|tables| {
        tables.records(&Filter { run: Some(run.into()), ..Filter::default() }, |record| {
            bodies.push(record.body);
            ControlFlow::Continue(())
        })
    });
    bodies
}

#[test]
fn a_listed_note_is_taken_once() {
    let bed = Bed::new();
    let keys: Vec<_> = (0..THREADS * ROUNDS).map(|number| format!("{number:03}")).collect();
    bed.change(|tables| keys.iter().try_for_each(|key| tables.put_note("", Topic::Pin, key, &0)));
    race(&bed, |tables, _, _| {
        let (key, _) = tables.keyed_notes::<u8>("", Topic::Pin, "", 1)?.remove(0);
        tables.remove_note("", Topic::Pin, &key)?;
        tables.append(at(0), "r", &key)
    });
    assert_eq!(bodies(&bed, "r"), keys);
}

#[test]
fn one_action_gets_one_ticket() {
    let bed = Bed::new();
    race(&bed, |tables, thread, round| {
        let mut wanted = ticket(&format!("{thread} {round}"));
        wanted.digest = round.to_string();
        match tables.ticket_for("run r1", &wanted.digest)? {
            None => open(tables, wanted),
            Some(_) => Ok(()),
        }
    });
    let mut tickets =
        bed.all(99, |tables, paging| tables.ticket_page(&<_>::default(), at(0), paging));
    tickets.sort_by_key(|ticket| ticket.record);
    assert!(tickets.iter().map(|ticket| ticket.record as u64).eq(1..=ROUNDS), "{tickets:?}");
}

#[test]
fn the_chain_keeps_each_run_in_order_while_it_is_read() {
    let bed = Bed::new();
    let write = |tables: &Tables, thread, _| {
        let run = format!("r{}", thread % 2);
        tables.append(at(0), &run, &step(tables, &run)?.to_string())
    };
    std::thread::scope(|scope| {
        let writers = scope.spawn(|| race(&bed, write));
        while !writers.is_finished() {
            assert_eq!(bed.read(|tables| tables.verify(None, |_, _| {})).flaw, None);
        }
    });
    let steps: Vec<_> = (1..=THREADS * ROUNDS / 2).map(|step| step.to_string()).collect();
    assert_eq!([bodies(&bed, "r0"), bodies(&bed, "r1")], [steps.clone(), steps]);
    assert_eq!(bed.read(|tables| tables.head()).seq as u64, THREADS * ROUNDS);
}
