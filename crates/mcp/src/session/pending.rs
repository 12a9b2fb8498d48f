//! Requests that wait for their answer. Each gets exactly one, unless it is cancelled.

use std::time::{Duration, Instant};

use seamgate_http::Line;
use serde_json::Value;

use super::{Audience, MAX_OPEN, Reply, Request, Session};
use crate::ledger::Attempt;
use crate::message::Message;
use crate::protocol::{self, INTERNAL_ERROR, INVALID_REQUEST};
use crate::upstream::Failure;

/// How long a server may take over a request that does no work, its own start included.
const QUICK_TIME: Duration = Duration::from_secs(60);
/// How long the late answer to a request that was given up is still recorded.
const AFTERMATH: Duration = Duration::from_secs(60);

pub(super) struct Pending {
    /// Tells this request from a later one with the same id.
    pub serial: u64,
    /// The id as the client wrote it.
    pub id: Value,
    pub method: String,
    pub is_modern: bool,
    /// `None` once it has been given up.
    pub reply: Option<Reply>,
    /// Whether the gateway itself asks.
    pub is_own: bool,
    pub is_sent: bool,
    /// The progress token as the server sees it, and as the client wrote it.
    pub token: Option<(Value, Value)>,
    pub progress: f64,
    /// The task that it is about, or the page of a list that it asks for.
    pub subject: Option<String>,
    pub patience: Option<Duration>,
    pub since: Instant,
    pub line: Line,
    pub attempt: Option<Attempt>,
}

/// Whose doing it is that a request is given up. The others must be told.
#[derive(Clone, Copy, PartialEq)]
enum Quitter {
    Client,
    Server,
    Gateway,
}

impl Session {
    /// Notes that `request` is open, and gives it an id that no other has at the server.
    pub(super) fn admit(&self, request: &mut Request, is_own: bool) -> Result<(), Message> {
        let Request { message, reply, .. } = request;
        let (id, method) = (message.id().clone(), message.method().to_owned());
        let mut state = self.state();
        let holder = state.pending.get(&id.to_string());
        let is_shared = self.audience == Audience::Shared;
        if let Some(cause) = self.end() {
            return Err(Message::error(&id, INTERNAL_ERROR, cause));
        } else if !is_shared && holder.is_some_and(|own| own.reply.is_some()) {
            return Err(Message::error(
                &id,
                INVALID_REQUEST,
                "a request with this id is in flight",
            ));
        } else if holder.is_some() {
            message.set(&["id"], Some(self.own_id()));
        }
        if state.pending.len() >= MAX_OPEN {
            state.pending.retain(|_, own| own.reply.is_some());
        }
        if state.pending.len() >= MAX_OPEN {
            let cause = format!("{MAX_OPEN} requests are in flight already");
            return Err(Message::error(&id, INTERNAL_ERROR, &cause));
        }
        let token = |message: &Message| message.params()["_meta"].get("progressToken").cloned();
        let given = token(message);
        let is_taken = |own: &Pending| own.token.as_ref().map(|own| &own.0) == given.as_ref();
        if is_shared && given.is_some() && state.pending.values().any(is_taken) {
            message.set(&["params", "_meta", "progressToken"], Some(self.own_id()));
        }
        let timeout = self.gateway.config.timeout;
        let patience = match method.as_str() {
            "subscriptions/listen" | "tasks/result" => None,
            method if protocol::JUDGED.contains(&method) => Some(timeout),
            _ => Some(timeout.min(QUICK_TIME)),
        };
        let params = message.params();
        request.serial = self.next_serial();
        let pending = Pending {
            serial: request.serial,
            is_modern: message.is_modern(),
            reply: Some(reply.clone()),
            is_sent: false,
            token: token(message).zip(given),
            progress: f64::MIN,
            subject: params["taskId"].as_str().or(params["cursor"].as_str()).map(str::to_owned),
            since: Instant::now(),
            line: Line::default(),
            attempt: None,
            id,
            method,
            is_own,
            patience,
        };
        state.pending.insert(message.id().to_string(), pending);
        Ok(())
    }

    /// Whether the client still waits for `request`.
    pub(super) fn is_awaited(&self, request: &Request) -> bool {
        let state = self.state();
        state.pending.get(&request.key()).is_some_and(|own| own.serial == request.serial)
    }

    /// Sends `request` to the server, unless it has been given up.
    pub(super) fn forward(&self, request: Request, mut attempt: Option<Attempt>) {
        let id = request.message.id().clone();
        let mut state = self.state();
        let pending = state.pending.get_mut(&request.key());
        let line = pending.filter(|own| own.serial == request.serial).map(|pending| {
            (pending.is_sent, pending.attempt, pending.since) =
                (true, attempt.take(), Instant::now());
            pending.line.clone()
        });
        drop(state);
        let headers = request.headers.unwrap_or_default();
        if let Some(attempt) = attempt {
            self.gateway.ledger.record(attempt, (&Failure::unsent("it was given up first")).into());
        } else if let Some(Err(failure)) =
            line.map(|line| self.upstream().request(request.message, headers, line))
        {
            self.fail(&id, &failure);
        }
    }

    /// Answers `request` in the server's place.
    pub(super) fn answer(&self, request: &Request, answer: Message, status: u16) {
        let _answering = self.answering.clone();
        let (mut state, key) = (self.state(), request.key());
        let is_awaited = state.pending.get(&key).is_some_and(|own| own.serial == request.serial);
        let pending = is_awaited.then(|| state.pending.remove(&key)).flatten();
        drop(state);
        pending.inspect(|pending| pending.answer(answer, status));
    }

    /// Answers the request that the server knows as `id` with an error.
    pub fn fail(&self, id: &Value, failure: &Failure) {
        self.give_up(&id.to_string(), failure, Quitter::Server);
    }

    pub(super) fn fail_all(&self, failure: &Failure) {
        let keys: Vec<_> = self.state().pending.keys().cloned().collect();
        keys.iter().for_each(|key| self.give_up(key, failure, Quitter::Server));
    }

    /// The client no longer wants the request with this `serial`.
    pub fn cancel(&self, serial: u64) {
        let _turn = crate::lock(&self.turn);
        let key =
            self.state().pending.iter().find(|own| own.1.serial == serial).map(|own| own.0.clone());
        self.withdraw_approval(serial);
        if let Some(key) = key {
            self.give_up(
                &key,
                &Failure::unknown("the client cancelled the request"),
                Quitter::Client,
            );
        }
    }

    fn give_up(&self, key: &str, failure: &Failure, quitter: Quitter) {
        let _answering = self.answering.clone();
        let mut state = self.state();
        let Some(pending) = state.pending.get_mut(key) else { return };
        let Some(reply) = pending.reply.take() else { return };
        (pending.patience, pending.since) = (Some(AFTERMATH), Instant::now());
        let failure = Failure { was_sent: failure.was_sent && pending.is_sent, ..failure.clone() };
        let (id, line, is_modern) = (pending.id.clone(), pending.line.clone(), pending.is_modern);
        let is_opening = pending.method == protocol::INITIALIZE;
        pending.attempt.iter_mut().for_each(Attempt::give_up);
        let attempt = pending.attempt.clone();
        if !failure.was_sent {
            state.pending.remove(key);
        }
        drop(state);
        let mut cause = failure.cause.clone();
        if let Some(attempt) = attempt {
            self.gateway.ledger.record(attempt, (&failure).into());
            if failure.was_sent {
                cause += ". Whether the call took effect is unknown; find out before repeating it";
            }
        }
        if quitter != Quitter::Server && failure.was_sent {
            let cancellation =
                Message::cancellation(&key.parse().unwrap_or_default(), &failure.cause);
            // An `initialize` cannot be cancelled, only hung up on.
            if is_opening {
                line.cut()
            } else {
                self.upstream().cancel(cancellation, &line, is_modern)
            }
        }
        if quitter != Quitter::Client {
            reply.answer(Message::error(&id, INTERNAL_ERROR, &cause).text, failure.status);
        }
    }

    pub(super) fn expire_requests(&self, now: Instant) {
        let mut state = self.state();
        // The server is not silent while it waits for the client's model or user.
        let is_waiting = state.questions.values().any(|own| own.attempt.is_some());
        let mut late = Vec::new();
        state.pending.retain(|key, own| {
            if is_waiting && own.reply.is_some() {
                own.since = now;
            }
            match own.patience.filter(|patience| now - own.since > *patience) {
                Some(patience) if own.reply.is_some() => late.push((key.clone(), patience)),
                Some(_) => {
                    own.line.cut();
                    return false;
                }
                None => {}
            }
            true
        });
        drop(state);
        for (key, patience) in late {
            let cause = format!("the server timed out: no answer came within {patience:?}");
            self.give_up(&key, &Failure::unknown(cause), Quitter::Gateway);
        }
    }
}

impl Pending {
    pub fn answer(&self, mut answer: Message, status: u16) {
        if *answer.id() != self.id {
            answer.set(&["id"], Some(self.id.clone()));
        }
        if let Some(reply) = &self.reply {
            reply.answer(answer.text, status);
        }
    }
}
