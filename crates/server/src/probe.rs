//! Whether the store takes writes. A full disk or a read-only database still answers readings.

use std::sync::Arc;
use std::time::Duration;

use seamgate::Operator;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::report;

/// Anyone may ask for the server's health, so the store is tried at most this often.
const FRESHNESS: Duration = Duration::from_millis(250);
/// How long an answer is waited for. A verdict usually has less.
const PATIENCE: Duration = Duration::from_secs(5);

struct Latest {
    operator: Operator,
    ended: Option<Instant>,
    works: bool,
}

pub(crate) struct Probe(Arc<Mutex<Latest>>);

impl Probe {
    pub fn new(operator: Operator) -> Self {
        Self(Arc::new(Mutex::new(Latest { operator, ended: None, works: true })))
    }

    pub async fn can_record(&self) -> bool {
        let answer = async {
            let mut latest = Arc::clone(&self.0).lock_owned().await;
            if latest.ended.is_some_and(|ended| ended.elapsed() < FRESHNESS) {
                return latest.works;
            }
            // It keeps the lock to its end, though the request may be gone.
            tokio::task::spawn_blocking(move || latest.renew()).await.unwrap_or(false)
        };
        timeout(PATIENCE, answer).await.unwrap_or(false)
    }
}

impl Latest {
    fn renew(&mut self) -> bool {
        let outcome = self.operator.probe_store();
        match (self.works, &outcome) {
            (true, Err(error)) => report(format_args!("no verdict can be recorded: {error}")),
            (false, Ok(())) => report("the store takes writes again"),
            _ => {}
        }
        (self.ended, self.works) = (Some(Instant::now()), outcome.is_ok());
        self.works
    }
}
