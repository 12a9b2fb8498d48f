//! One connection to PostgreSQL, on which statements go out together and no wait outlasts a deadline.

use std::collections::HashMap;
use std::pin::Pin;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::future::poll_immediate;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::{Client, Row, RowStream, Statement};

use super::address::Address;
use super::schema;
use super::values::Value;
use crate::{Error, Result};

/// How much of an answer is held at a time.
const PORTION_BYTES: usize = 1 << 20;

pub(super) struct Step {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Step {
    pub fn new(sql: &str, values: impl IntoIterator<Item = Value>) -> Self {
        Self { sql: sql.to_owned(), values: values.into_iter().collect() }
    }

    pub fn only_reads(&self) -> bool {
        self.sql.starts_with("SELECT")
    }
}

/// The rows of a statement, as far as they have come.
#[derive(Default)]
pub(super) struct Answer {
    pub rows: Vec<Row>,
    pub rest: Option<Pin<Box<RowStream>>>,
    pub changed: u64,
}

impl Answer {
    async fn take(mut stream: Pin<Box<RowStream>>) -> Result<Self> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while let Some(row) = stream.next().await.transpose()? {
            bytes += row.raw_size_bytes();
            rows.push(row);
            if bytes > PORTION_BYTES {
                return Ok(Self { rows, rest: Some(stream), changed: 0 });
            }
        }
        Ok(Self { rows, rest: None, changed: stream.rows_affected().unwrap_or_default() })
    }
}

pub(super) struct Session {
    client: Client,
    prepared: HashMap<String, Statement>,
    driver: Driver,
}

impl Session {
    pub fn open(address: &Address, deadline: Instant) -> Result<Self> {
        seamgate_http::prepare_lookups();
        let driver = Driver(Some(Builder::new_current_thread().enable_all().build()?));
        let client = driver.run(deadline, async {
            let connected = address.config.connect(address.tls.clone()).await;
            let (client, connection) = connected.map_err(|own| Error::Unreachable(causes(&own)))?;
            tokio::spawn(connection);
            schema::prepare(&client).await.map(|()| client)
        })?;
        Ok(Self { client, prepared: HashMap::new(), driver })
    }

    /// Sends `steps` in one round trip, once their statements are prepared, and gives an answer for
    /// each. Only the last may have many rows.
    pub fn exchange(&mut self, steps: &[Step], deadline: Instant) -> Result<Vec<Answer>> {
        let Self { client, prepared, driver } = self;
        driver.run(deadline, async {
            for Step { sql, .. } in steps {
                if !prepared.contains_key(sql) {
                    prepared.insert(sql.clone(), client.prepare(sql).await?);
                }
            }
            let mut sent = Vec::with_capacity(steps.len());
            for step in steps {
                // A first poll queues the request. If it fails at that, no commit may follow it.
                let mut request = Box::pin(client.query_raw(&prepared[&step.sql], &step.values));
                sent.push((poll_immediate(&mut request).await.transpose()?, request));
            }
            let mut answers = Vec::with_capacity(steps.len());
            for (early, request) in sent {
                let stream = if let Some(stream) = early { stream } else { request.await? };
                answers.push(Answer::take(Box::pin(stream)).await?);
            }
            Ok(answers)
        })
    }

    /// The next portion of a long answer.
    pub fn more(&self, rest: Pin<Box<RowStream>>, deadline: Instant) -> Result<Answer> {
        self.driver.run(deadline, Answer::take(rest))
    }
}

/// A runtime that has no thread, and works only while its caller waits.
struct Driver(Option<Runtime>);

impl Driver {
    fn run<T: Send>(
        &self,
        deadline: Instant,
        work: impl Future<Output = Result<T>> + Send,
    ) -> Result<T> {
        let run = || {
            let timed = async { tokio::time::timeout_at(deadline.into(), work).await };
            self.0.as_ref().and_then(|own| own.block_on(timed).ok()).unwrap_or(Err(Error::Late))
        };
        if Handle::try_current().is_err() {
            return run();
        }
        // The caller has a runtime of its own, inside which another must not be driven.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, run)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // One more turn lets the connection say goodbye, which keeps the server's log clean.
        let turn = async {
            tokio::task::yield_now().await;
            Ok(())
        };
        drop(self.run(Instant::now() + Duration::from_millis(10), turn));
        // A plain drop would wait for a name that is still being looked up.
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// The error, with what led to it.
pub(super) fn causes(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(told), _) => told.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let conflicts = [SqlState::T_R_DEADLOCK_DETECTED, SqlState::T_R_SERIALIZATION_FAILURE];
        match error.as_db_error() {
            Some(told) if conflicts.contains(told.code()) => Self::Conflict,
            Some(told) if told.parsed_severity() == Some(Severity::Error) => {
                Self::Server(causes(&error))
            }
            _ => Self::Unreachable(causes(&error)),
        }
    }
}
