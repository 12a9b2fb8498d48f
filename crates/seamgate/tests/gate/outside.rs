//! Checks and reactions in a gate that stays, as in a package or a server.

use std::time::Duration;
use std::{fs, thread};

use seamgate::{Event, ReactionStatus, Sweeper};
use serde_json::{Value, json};

use crate::bed::*;

fn told(bed: &Bed, file: &str) -> Vec<Value> {
    let text = fs::read_to_string(bed.options.cwd.join(file)).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The first reaction's status, once it is as wanted. `meanwhile` runs between looks.
#[track_caller]
fn awaited(
    bed: &Bed,
    is_wanted: fn(&ReactionStatus) -> bool,
    meanwhile: impl Fn(),
) -> ReactionStatus {
    let look = |_| {
        thread::sleep(Duration::from_millis(20));
        meanwhile();
        bed.operator.reactions().unwrap().into_iter().next().filter(is_wanted)
    };
    (0..3000).find_map(look).expect("it did not happen within a minute")
}

fn delivered(bed: &Bed) {
    awaited(bed, |status| status.waiting == 0, || {});
}

#[test]
fn a_check_runs_once_and_never_on_a_thread_that_cannot_wait() {
    let bed = Bed::new("default: allow\nchecks: [{match: pay, run: cat >> asked, timeout: 30s}]");
    let (look, pay) = (bed.event(&lookup()), bed.event(&action("pay", json!({}))));
    bed.gate.handle(&look);
    assert_eq!(bed.gate.handle_at_once(&look).is_some(), bed.options.store.is_none());
    assert!(bed.gate.handle_at_once(&pay).is_none() && bed.gate.check_at_once(&pay).is_none());
    let events = [look.clone(), pay, look];
    assert_eq!((bed.gate.handle_batch(&events).len(), told(&bed, "asked").len()), (1, 0));
    assert!(handle_all(&bed.gate, &events).iter().all(|verdict| verdict.passes()));
    assert_eq!(told(&bed, "asked").len(), 1);
}

#[test]
fn verdicts_at_every_pace_are_told_of_and_a_check_is_not() {
    let bed = Bed::new("default: allow\nreactions: [{at: before_action, run: cat >> told}]");
    let event = |call: &str| bed.event(&named(call, &lookup()));
    bed.gate.handle(&event("a"));
    bed.gate.check(&event("unrecorded"));
    handle_all(&bed.gate, &[event("b"), event("c")]);
    bed.gate.handle_at_once(&event("d")).unwrap_or_else(|| bed.gate.handle(&event("d")));
    delivered(&bed);
    let calls: Vec<Value> = told(&bed, "told").iter().map(|own| own["call"].clone()).collect();
    assert_eq!(calls, ["a", "b", "c", "d"]);
}

#[test]
fn a_message_is_given_up_after_its_last_attempt_and_can_be_retried() {
    let bed =
        Bed::new("reactions: [{at: run_end, run: 'cat >> tried; test -e mended', timeout: 10m}]");
    bed.send(&seam("run_end"));
    // A status is read in several steps, so one look may see the message on its way.
    awaited(&bed, |status| (status.waiting, status.failed) == (0, 1), || bed.advance(HOUR));
    assert_eq!(awaited(&bed, |_| true, || {}).error.as_deref(), Some("it exited with code 1"));
    assert_eq!(told(&bed, "tried").len(), 12);

    bed.write("mended", "");
    assert_eq!(bed.operator.retry_reactions().unwrap(), 1);
    assert_eq!(awaited(&bed, |status| status.waiting == 0, || {}).failed, 0);
    assert_eq!(told(&bed, "tried").len(), 13);
}

#[test]
fn a_server_links_to_the_ticket_and_never_reads_a_clients_path() {
    let bed = Bed::new(
        "reactions: [{at: [ticket_opened, before_compact], run: cat >> told}]
checks: [{run: cat >> asked, timeout: 30s}]",
    );
    bed.write("private", "the server's own file");
    let send = |mut fields: Value| {
        fields["transcript_path"] = json!(bed.options.cwd.join("private"));
        bed.gate.handle(&Event::from_client(fields.to_string().as_bytes(), Some("bot")).unwrap())
    };
    Sweeper::new(&bed.options, "https://gate.example/").sweep();
    let ticket = send(json!({"event": "before_action", "tool": "pay"})).ticket.unwrap();
    send(seam("before_compact"));
    delivered(&bed);
    let told = [told(&bed, "told"), told(&bed, "asked")].concat();
    assert_eq!(told[0]["link"], format!("https://gate.example/#/tickets/{ticket}"));
    assert_eq!(
        (&told[1]["event"], &told[1]["transcript"]),
        (&json!("before_compact"), &Value::Null)
    );
    assert_eq!(told[2]["transcript_path"], "");
}
