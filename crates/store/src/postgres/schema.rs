//! A new connection's settings, and the migrations.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::locks::MIGRATION;
use crate::{Error, Result};

/// Each leads to the next format. One that has been released is never changed.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// - A read that follows its lock must see what the last holder committed.
/// - Every statement has an index, which a plan made while the tables were small would not use.
/// - A process that freezes must not keep its locks, nor one that has left its place in a queue.
/// - A verdict is given only once its record is on the disk.
const SETTINGS: &str = "(VALUES
    ('search_path', 'seamgate'), ('default_transaction_isolation', 'read committed'),
    ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'),
    ('plan_cache_mode', 'force_generic_plan'),
    ('idle_in_transaction_session_timeout', '10s'), ('lock_timeout', '30s'),
    ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))
    ) settings (name, value)";

pub(super) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// A server process has a setting from its `client` only if that was in the message that started
/// it. A pooler starts its processes itself, and then uses `SET` for each client that it lends one.
const IS_OURS: &str = "SELECT count(*) = 2 FROM pg_settings WHERE source = 'client' AND
    (name = 'client_encoding' OR name = 'application_name' AND setting = $1)";

/// An administrator may have made the schema for a user who cannot.
const MAKE_SCHEMA: &str = "DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'seamgate') THEN
        CREATE SCHEMA seamgate;
    END IF; END $$";

/// The statement that makes the settings, for one transaction or for good.
pub(super) fn settings(is_local: bool) -> String {
    format!("SELECT count(set_config(name, value, {is_local})) FROM {SETTINGS}")
}

/// Says whether other clients may get the same server process. Then nothing is left set on it.
pub(super) async fn prepare(client: &Client, application: &str) -> Result<bool> {
    let is_ours = client.query_typed_one(IS_OURS, &[(&application, Type::TEXT)]).await?;
    let is_pooled = !is_ours.try_get::<_, bool>(0)?;
    if !is_pooled {
        client.batch_execute(&settings(false)).await?;
    }
    migrate(client).await.map(|()| is_pooled)
}

async fn migrate(client: &Client) -> Result<()> {
    if due(client).await?.is_empty() {
        return Ok(());
    }
    let encoding = client.query_typed_one("SHOW server_encoding", &[]).await?;
    let encoding: &str = encoding.try_get(0)?;
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        return Err(Error::Server(format!("its encoding is {encoding}, and must be UTF8")));
    }
    let settings = settings(true);
    let begin =
        format!("{BEGIN}; {settings}; SELECT pg_advisory_xact_lock({MIGRATION}); {MAKE_SCHEMA}");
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
    let format = client.query_typed_one("SELECT number FROM seamgate.format", &[]).await?;
    crate::migrations_after(&MIGRATIONS, format.try_get(0)?)
}
