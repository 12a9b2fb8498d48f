//! A new connection's settings, and the migrations.

use tokio_postgres::Client;

use super::locks::MIGRATION;
use crate::{Error, Result};

/// Each leads to the next format. One that has been released is never changed.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// - A read that follows its lock must see what the last holder committed.
/// - Every statement has an index, which a plan made while the tables were small would not use.
/// - A process that freezes must not keep its locks, nor one that has left its place in a queue.
/// - A verdict is given only once its record is on the disk.
const SETTINGS: &str = "SET search_path = seamgate;
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan;
    SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '30s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// An administrator may have made the schema for a user who cannot.
const MAKE_SCHEMA: &str = "DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'seamgate') THEN
        CREATE SCHEMA seamgate;
    END IF; END $$";

pub(super) async fn prepare(client: &Client) -> Result<()> {
    client.batch_execute(SETTINGS).await?;
    if due(client).await?.is_empty() {
        return Ok(());
    }
    let encoding = client.query_typed_one("SHOW server_encoding", &[]).await?;
    let encoding: &str = encoding.try_get(0)?;
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        return Err(Error::Server(format!("its encoding is {encoding}, and must be UTF8")));
    }
    let begin = format!("BEGIN; SELECT pg_advisory_xact_lock({MIGRATION}); {MAKE_SCHEMA}");
    client.batch_execute(&begin).await?;
    // Another server may have been first.
    let script = due(client).await?.concat();
    let format = MIGRATIONS.len();
    Ok(client
        .batch_execute(&format!("{script} UPDATE format SET number = {format}; COMMIT"))
        .await?)
}

async fn due(client: &Client) -> Result<&'static [&'static str]> {
    let made = "SELECT FROM pg_tables WHERE schemaname = 'seamgate' AND tablename = 'format'";
    if client.query_typed_opt(made, &[]).await?.is_none() {
        return Ok(&MIGRATIONS);
    }
    let format = client.query_typed_one("SELECT number FROM format", &[]).await?;
    crate::migrations_after(&MIGRATIONS, format.try_get(0)?)
}
