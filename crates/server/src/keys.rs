//! The credentials, kept in memory and never trusted past their lease.
//!
//! However many requests come, good or bad, the store is asked about twice in each lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use seamgate::{Fault, FaultKind, KEYRING_LEASE, Keyring, Operator, OperatorError};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::report;

/// How long a request waits for a store that does not answer.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
struct Reading {
    began: Instant,
    /// The last that could be read.
    keyring: Arc<Keyring>,
    fault: Option<Fault>,
}

struct Shared {
    operator: Operator,
    latest: watch::Sender<Reading>,
    is_reading: AtomicBool,
}

pub(crate) struct Keys(Arc<Shared>);

impl Keys {
    pub fn read(operator: Operator) -> Result<Self, OperatorError> {
        let began = Instant::now();
        let keyring = operator.keyring(&Arc::default())?;
        let latest = watch::Sender::new(Reading { began, keyring, fault: None });
        Ok(Self(Arc::new(Shared { operator, latest, is_reading: false.into() })))
    }

    /// The credentials with every change that was complete when this was called; or else the last
    /// known ones, and why there are no newer.
    pub async fn current(&self) -> (Arc<Keyring>, Option<Fault>) {
        let asked = Instant::now();
        let holds = |own: &Reading| own.began + KEYRING_LEASE > asked;
        let mut reading = self.0.latest.borrow().clone();
        // Read ahead, so that a busy server's requests do not wait.
        if reading.began + KEYRING_LEASE / 2 < asked {
            self.refresh();
        }
        if !holds(&reading) {
            let mut updates = self.0.latest.subscribe();
            let renewed = timeout(PATIENCE, async {
                while !holds(&updates.borrow_and_update()) {
                    self.refresh();
                    let _ = updates.changed().await;
                }
            });
            let silence = Fault::new(FaultKind::Store, "the store does not answer");
            let silence = renewed.await.is_err().then_some(silence);
            reading = self.0.latest.borrow().clone();
            reading.fault = reading.fault.or(silence);
        }
        (reading.keyring, reading.fault)
    }

    fn refresh(&self) {
        if self.0.is_reading.swap(true, Ordering::AcqRel) {
            return;
        }
        let shared = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || {
            let (began, last) = (Instant::now(), shared.latest.borrow().clone());
            let (keyring, fault) = match shared.operator.keyring(&last.keyring) {
                Ok(keyring) => (keyring, None),
                // Letting an event in would make an empty store in its place.
                Err(error @ OperatorError::Unknown(_)) => {
                    (Arc::default(), Some(Fault::new(FaultKind::Store, error)))
                }
                Err(error) => (last.keyring, Some(Fault::new(FaultKind::Store, error))),
            };
            match (&last.fault, &fault) {
                (None, Some(fault)) => report(format_args!("{fault}; every verdict is a fault")),
                (Some(_), None) => report("the store is back"),
                _ => {}
            }
            // Whoever is woken must be able to start the next reading.
            shared.latest.send_modify(|latest| {
                *latest = Reading { began, keyring, fault };
                shared.is_reading.store(false, Ordering::Release);
            });
        });
    }
}
