//! Scratch databases on the server that `scripts/with-postgres` starts.

use std::process::Command;

/// The URL of a new, empty database, if the tests are to run on PostgreSQL.
pub fn database() -> Option<String> {
    let server = std::env::var("SEAMGATE_TEST_POSTGRES").ok()?;
    // The server gives no transaction's number twice, however many processes ask at once.
    let name = sql(&server, "SELECT 'test_' || txid_current()");
    psql(&server, &["-c", &format!("CREATE DATABASE {name}")]);
    Some(format!("{}/{name}", server.rsplit_once('/').unwrap().0))
}

/// Runs `statements` beside the store, and gives what they print.
pub fn sql(url: &str, statements: &str) -> String {
    psql(url, &["-1", "-c", "SET LOCAL search_path = seamgate", "-c", statements])
}

fn psql(url: &str, arguments: &[&str]) -> String {
    let output = Command::new("psql").arg("-XAtq").args(arguments).arg(url).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
