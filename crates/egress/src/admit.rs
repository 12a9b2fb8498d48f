//! Puts a connection to the gate, and finds the addresses at which it may be made.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use hyper::StatusCode;
use seamgate::network::{EGRESS, Endpoint, is_public};
use seamgate::{Code, Decision, Event, Seam, TicketStatus, Verdict, lock};
use serde_json::{Value, json};

use crate::Egress;
use crate::refusal::Refusal;

/// How many of one command's connections may wait for a person at once.
const MAX_OPEN_TICKETS: usize = 20;
/// How many of a name's addresses are considered.
const MAX_ADDRESSES: usize = 8;

/// The open tickets, by the digest of what they are about.
#[derive(Default)]
pub(crate) struct Waiting(Mutex<HashMap<String, String>>);

/// A connection or request that the gate has let through.
pub(crate) struct Pass {
    pub endpoint: Endpoint,
    /// The only addresses that may be connected to, or why the name has none.
    pub addresses: Result<Vec<IpAddr>, String>,
    event: Event,
}

impl Egress {
    /// `details` are the event's arguments besides host and port. A connection that is open
    /// already is judged at its `known` addresses.
    pub(crate) async fn admit(
        self: &Arc<Self>,
        endpoint: Endpoint,
        mut details: Value,
        known: Option<Vec<IpAddr>>,
    ) -> Result<Pass, Refusal> {
        details["host"] = endpoint.host.clone().into();
        details["port"] = endpoint.port.into();
        details["program"] = self.session.program.clone().into();
        let event =
            Event { tool: Some(EGRESS.into()), args: details, ..self.session.clone().event() };
        self.blocking(move |egress| egress.judge(endpoint, event, known)).await
    }

    /// Records how the attempt ended. A rule about results may still refuse.
    pub(crate) async fn report(
        self: &Arc<Self>,
        pass: &Pass,
        outcome: Result<Value, &Refusal>,
    ) -> Result<(), Refusal> {
        let error = outcome.as_ref().err().map(|refusal| refusal.reason.clone().into());
        let event =
            Event { event: Seam::AfterAction, result: outcome.ok(), error, ..pass.event.clone() };
        let verdict = self.blocking(move |egress| Ok(egress.gate.handle(&event))).await?;
        if verdict.passes() { Ok(()) } else { Refusal::of(&verdict) }
    }

    /// Whether a halt or a cancellation has come since `pass` was given.
    pub(crate) async fn is_halted(self: &Arc<Self>, pass: &Pass) -> bool {
        let event = Event { call: None, ..pass.event.clone() };
        let verdict = self.blocking(move |egress| Ok(egress.gate.check(&event))).await;
        verdict.is_ok_and(|verdict| verdict.code == Code::Suspended)
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let egress = Arc::clone(self);
        let outcome = tokio::task::spawn_blocking(move || work(&egress)).await;
        outcome.map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
    }

    /// A lookup can itself carry data out, so it waits for a preview of the verdict. The one
    /// verdict that is recorded then covers the name and its address together.
    fn judge(
        &self,
        endpoint: Endpoint,
        mut event: Event,
        known: Option<Vec<IpAddr>>,
    ) -> Result<Pass, Refusal> {
        let preview = self.gate.check_afresh(&event);
        let look_up = || match known.clone().or(endpoint.address().map(|own| vec![own])) {
            Some(addresses) => Ok(addresses),
            None => self.dialer.resolve(&endpoint.host),
        };
        let found = Refusal::of(&preview).is_ok().then(|| {
            look_up().map(|addresses| match endpoint.address() {
                Some(_) => addresses,
                None => self.choose(addresses, &mut event),
            })
        });
        event.call = Some(format!("connection-{}", self.calls.fetch_add(1, Ordering::Relaxed)));
        let verdict = match preview.decision {
            Decision::Ask => self.ask(&mut event),
            _ => self.gate.handle(&event),
        };
        Refusal::of(&verdict)?;
        // A person has agreed since the preview, to a verdict that covers no private address.
        let unexpected = || {
            let is_covered = |own: &IpAddr| is_public(*own) || endpoint.address() == Some(*own);
            look_up().map(|addresses| addresses.into_iter().filter(is_covered).collect())
        };
        let addresses: io::Result<_> = found.unwrap_or_else(unexpected);
        Ok(Pass { addresses: addresses.map_err(|error| error.to_string()), endpoint, event })
    }

    /// The public addresses, or else the private ones that the policy names. Where a private one
    /// would be used, the event says so.
    fn choose(&self, addresses: Vec<IpAddr>, event: &mut Event) -> Vec<IpAddr> {
        let addresses = addresses.into_iter().map(|own| own.to_canonical());
        let (public, mut private): (Vec<_>, Vec<_>) = addresses.partition(|own| is_public(*own));
        private.truncate(MAX_ADDRESSES);
        let Some(first) = private.first().copied().filter(|_| public.is_empty()) else {
            return public.into_iter().take(MAX_ADDRESSES).collect();
        };
        private.retain(|address| {
            event.args["address"] = json!(address);
            Refusal::of(&self.gate.check(event)).is_ok()
        });
        event.args["address"] = json!(private.first().unwrap_or(&first));
        private
    }

    fn ask(&self, event: &mut Event) -> Verdict {
        let mut tickets = lock(&self.waiting.0);
        let subject = seamgate::value_digest(&event.args);
        if tickets.len() >= MAX_OPEN_TICKETS {
            tickets.retain(|_, id| {
                let ticket = self.gate.ticket(id).ok().flatten();
                ticket.is_some_and(|own| own.status == TicketStatus::Open)
            });
        }
        if tickets.len() >= MAX_OPEN_TICKETS && !tickets.contains_key(&subject) {
            event.args["queue_full"] = true.into();
        }
        let verdict = self.gate.handle(event);
        tickets.extend(verdict.ticket.clone().map(|id| (subject, id)));
        verdict
    }
}
