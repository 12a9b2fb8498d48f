//! A database server that fails gives faults.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use seamgate::{Code, Gate, Options, Verdict};

use crate::bed::*;

fn is_fault(verdict: &Verdict) -> bool {
    verdict.code == Code::Fault && !verdict.passes()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_never_answers_costs_a_group_one_deadline() {
    let bed = Bed::refunds("");
    bed.write("policy.yaml", REFUNDS);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let store = Some(format!("postgres://ann:hunter2@{}/gate", silent.local_addr().unwrap()));
    let gate = Gate::new(Options { store, ..bed.options.clone() });
    let started = Instant::now();
    let verdicts = handle_all(&gate, &vec![bed.event(&refund(1)); 100]);
    assert!(started.elapsed() < Duration::from_secs(100));
    assert!(verdicts.iter().all(is_fault), "{verdicts:?}");
    drop(silent);
    let refused = gate.handle(&bed.event(&lookup()));
    assert!(is_fault(&refused) && !format!("{verdicts:?}{refused:?}").contains("hunter2"));
}

/// Passes on connections to `server`, and cuts each in the place of confirming a commit.
fn relay(listener: &TcpListener, server: &str) {
    for client in listener.incoming() {
        let (mut client, mut server) = (client.unwrap(), TcpStream::connect(server).unwrap());
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = server.read(&mut buffer)
            && !buffer[..length].windows(7).any(|own| own == b"COMMIT\0")
        {
            client.write_all(&buffer[..length]).unwrap();
        }
        client.shutdown(Shutdown::Both).unwrap();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_in_doubt_is_a_fault_and_is_not_sent_again() {
    let bed = Bed::refunds("");
    bed.pass(&lookup());
    let url = bed.options.store.clone().expect("run this under scripts/with-postgres");
    let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let relayed = url.replace(&server, &listener.local_addr().unwrap().to_string());
    std::thread::spawn(move || relay(&listener, &server));

    let store = Some(format!("{relayed}?sslmode=disable"));
    let gate = Gate::new(Options { store, ..bed.options.clone() });
    let [first, second, third] = [1, 2, 3].map(|amount| bed.event(&refund(amount)));
    let mut verdicts = gate.handle_batch(&[first, second]);
    verdicts.push(gate.handle(&third));
    for verdict in verdicts {
        assert!(is_fault(&verdict), "{verdict:?}");
        assert_says(&verdict, "not confirmed");
    }
    let amounts: Vec<_> = bed.log()[1..].iter().map(|own| own["args"]["amount"].clone()).collect();
    assert_eq!(amounts, [1, 2, 3]);
}
