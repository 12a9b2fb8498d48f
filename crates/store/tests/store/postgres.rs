//! What only a database server can do, or get wrong.

use std::time::{Duration, Instant};

use seamgate_store::{Error, Location, Run, Tables};

use crate::bed::*;
use crate::scratch::sql;

fn on_server() -> (Bed, String) {
    let bed = Bed::new();
    let url = bed.url.clone().expect("run this under scripts/with-postgres");
    (bed, url)
}

fn touch(tables: &Tables, id: &str) -> seamgate_store::Result<()> {
    tables.run(id)?;
    tables.put_run(Run { id: id.into(), ..Run::default() })?;
    tables.append(at(0), id, "{}")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_that_is_stuck_holds_up_no_other_and_no_reader() {
    let (bed, _) = on_server();
    bed.change(|stuck| {
        touch(stuck, "a")?;
        stuck.ticket("to send what is queued")?;
        bed.change(|tables| touch(tables, "b"));
        assert_eq!(bed.read(|tables| tables.head()).seq, 1);
        let soon = Instant::now() + Duration::from_millis(200);
        let same = bed.open().transact(soon, true, |tables| touch(tables, "a"));
        assert!(matches!(same, Err(Error::Late)), "{same:?}");
        Ok(())
    });
    assert_eq!(bed.read(|tables| tables.head()).seq, 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_is_made_anew_unless_a_transaction_was_under_way() {
    let (bed, url) = on_server();
    let disconnect = || {
        let others = "datname = current_database() AND pid <> pg_backend_pid()";
        sql(
            &url,
            &format!(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {others}"
            ),
        );
    };
    let mut store = bed.open();
    for _ in 0..2 {
        store.transact(deadline(), true, |tables| tables.append(at(0), "r", "{}")).unwrap();
        disconnect();
    }
    assert_eq!(store.read(deadline()).head().unwrap().seq, 2);
    let broken = store.transact(deadline(), true, |tables| {
        touch(tables, "a")?;
        disconnect();
        // Even work that ignores the failure must not be committed without its locks.
        assert!(tables.ticket("t").is_err());
        tables.append(at(0), "r", "{}")
    });
    assert!(broken.is_err());
    assert_eq!(store.read(deadline()).head().unwrap().seq, 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_writer_seals_without_any_reader() {
    let (bed, url) = on_server();
    let sealed = || sql(&url, "SELECT count(*) FROM records");
    (0..3).for_each(|_| bed.change(|tables| touch(tables, "a")));
    let limit = deadline();
    while sealed() != "3" {
        assert!(Instant::now() < limit);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sslmode_is_honoured() {
    let (_bed, by_address) = on_server();
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let own = format!("sslrootcert={}/server.crt", std::env::var("SEAMGATE_TEST_CLUSTER").unwrap());
    let encrypted =
        "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name";
    for (number, (url, query, expected)) in [
        (&by_address, "sslmode=disable".into(), "f"),
        (&by_address, "sslmode=prefer".into(), "t"),
        (&by_address, "sslmode=require&channel_binding=require".into(), "t"),
        (&by_address, format!("sslmode=verify-ca&{own}"), "t"),
        (&by_name, format!("sslmode=verify-full&{own}"), "t"),
        (&by_address, format!("sslmode=verify-full&{own}"), "certificate"),
        (&by_name, "sslmode=verify-full".into(), "certificate"),
        (&by_name, "sslmode=verify-ca".into(), "certificate"),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("tls{number}");
        let opened =
            Location::server(&format!("{url}?application_name={name}&{query}")).open(deadline());
        match opened.and_then(|store| store.read(deadline()).head().map(|_| store)) {
            Ok(_open) => assert_eq!(sql(&by_address, &format!("{encrypted} = '{name}'")), expected),
            Err(error) => assert!(
                expected.len() > 1 && error.to_string().contains(expected),
                "{query}: {error}"
            ),
        }
    }
}
