//! Modern calls that take several requests, because the server asks for input in between.
//!
//! Each `input_required` result lets one more request through: the same action with the same
//! state. So the whole call has one verdict, one approval and one effect.

use std::time::{Duration, Instant};

use seamgate::{Code, Decision, Event, Verdict};
use serde_json::Value;

use super::{MAX_OPEN, Session};
use crate::ledger::{Attempt, failed};
use crate::upstream::Failure;

/// How long the client may take to come back. Servers forget their state after this too.
const ROUND_TIME: Duration = Duration::from_secs(600);

/// The server's questions that were let through, each with its key.
pub(super) type Asked = Vec<(String, Attempt)>;

pub(super) struct Round {
    attempt: Attempt,
    state: Value,
    asked: Asked,
    until: Instant,
}

impl Session {
    /// Judges what the server asks in `result`, and unless that is refused waits for the client.
    pub(super) fn await_input(&self, attempt: Attempt, result: &Value) -> Option<Verdict> {
        let mut asked = Asked::new();
        if let Some(verdict) = self.judge_inputs(&result["inputRequests"], &mut asked) {
            self.gateway.ledger.record(attempt, failed("what the server asked was refused"));
            return Some(verdict);
        }
        let until = Instant::now() + ROUND_TIME;
        let round = Round { attempt, state: result["requestState"].clone(), asked, until };
        self.state().rounds.push_back(round);
        None
    }

    /// Judges the `requests` that are not yet among `asked`. One refusal stops them all.
    pub(super) fn judge_inputs(&self, requests: &Value, asked: &mut Asked) -> Option<Verdict> {
        let known = asked.len();
        for (key, request) in requests.as_object().into_iter().flatten() {
            let args = super::action::without_envelope(&request["params"]);
            if asked[..known].iter().any(|own| own.0 == *key && own.1.admitted.event.args == args) {
                continue;
            }
            match self.judge_question(request) {
                Ok(attempt) => asked.extend(attempt.map(|attempt| (key.clone(), attempt))),
                Err(verdict) => {
                    let unsent = Failure::unsent("another question was refused");
                    for (_, attempt) in asked.drain(known..) {
                        self.gateway.ledger.record(attempt, (&unsent).into());
                    }
                    return Some(*verdict);
                }
            }
        }
        None
    }

    /// Records the client's `responses`. Gives the verdict that withholds one, if there is any.
    pub(super) fn record_inputs(&self, asked: Asked, responses: &Value) -> Option<Verdict> {
        let record = |(key, attempt): (String, Attempt)| {
            let effect = responses.get(key).map(|own| seamgate::Ending::Returned(own.clone()));
            self.gateway
                .ledger
                .record(attempt, effect.unwrap_or_else(|| failed("it was not answered")))
        };
        asked.into_iter().map(record).fold(None, Option::or)
    }

    /// The attempt that this request carries on, unless it begins a new one.
    pub(super) fn next_round(
        &self,
        event: &Event,
        params: &Value,
    ) -> Option<Result<Attempt, Box<Verdict>>> {
        params.get("requestState").or(params.get("inputResponses"))?;
        let is_same = |round: &Round| {
            let first = &round.attempt.admitted.event;
            round.state == params["requestState"]
                && (&first.tool, &first.args, &first.definition)
                    == (&event.tool, &event.args, &event.definition)
        };
        let mut state = self.state();
        let position = state.rounds.iter().position(is_same)?;
        let Round { attempt, asked, .. } = state.rounds.remove(position)?;
        drop(state);
        let ledger = &self.gateway.ledger;
        ledger.catch_up();
        // The call has had its approval and been counted, but a halt or a new rule still stops it.
        let is_stopped = |own: &Verdict| {
            own.decision == Decision::Deny && ![Code::Limit, Code::Duplicate].contains(&own.code)
        };
        let withheld = self.record_inputs(asked, &params["inputResponses"]);
        Some(
            match withheld
                .or_else(|| Some(ledger.gate.check(&attempt.admitted.event)).filter(is_stopped))
            {
                None => Ok(attempt),
                Some(verdict) => {
                    ledger.record(attempt, failed(verdict.reason.as_deref().unwrap_or_default()));
                    Err(Verdict { notice: None, ..verdict }.into())
                }
            },
        )
    }

    pub(super) fn abandon_round(&self, round: Round) {
        self.record_inputs(round.asked, &Value::Null);
        self.gateway.ledger.record(round.attempt, failed("the server's input never came"));
    }

    pub(super) fn expire_rounds(&self, now: Instant) {
        let oldest = || {
            let rounds = &mut self.state().rounds;
            let is_full = rounds.len() > MAX_OPEN;
            rounds.pop_front_if(|round| is_full || now > round.until)
        };
        std::iter::from_fn(oldest).for_each(|round| self.abandon_round(round));
    }
}
