//! Scratch databases on the server that `scripts/with-postgres` starts.

use std::process::Command;

/// The URL of a new, empty database, if the tests are to run on PostgreSQL.
pub fn database() -> Option<String> {
    let server = std::env::var("SEAMGATE_TEST_POSTGRES").ok()?;
    // The server gives no transaction's number twice, however many processes ask at once.
    let name = sql(&server, "SELECT 'test_' || txid_current()");
    sql(&server, &format!("CREATE DATABASE {name}"));
    Some(format!("{}/{name}", server.rsplit_once('/').unwrap().0))
}

/// Runs `statements` beside the store, and gives what they print.
pub fn sql(url: &str, statements: &str) -> String {
    let mut psql = Command::new("psql");
    psql.env("PGOPTIONS", "-c search_path=seamgate").args(["-XAtq", "-c", statements, url]);
    let output = psql.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
