//! Puts an event to a server, with the facts that only this machine knows.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use seamgate_effects::Place;
use seamgate_policy::{Judgement, Level, MAX_CHECK_TIMEOUT};
use seamgate_world::{OwnWork, Touched, World};
use serde::Deserialize;

use super::{Failure, Remote};
use crate::judge::machine::Witness;
use crate::judge::{Mode, Situation};
use crate::vocabulary::question::{Answers, Touch};
use crate::vocabulary::wire::{ClientObjection, ClientReport, Inquiry, Request};
use crate::vocabulary::{Match, Timestamp, Verdict};

/// One answer can raise the next question, as a link leads to a link. Most events take one round.
const MAX_ROUNDS: usize = 64;

/// How much of the client's time is left for the server's commit, and the answer's way back.
const RETURN_TIME: Duration = Duration::from_millis(250);

/// A server's verdict, with the rules behind it if they were asked for.
#[derive(Deserialize)]
pub(crate) struct Ruling {
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(default)]
    pub matches: Vec<Match>,
}

struct Written(BTreeMap<String, Touch>);

impl OwnWork for Written {
    fn touched(&self, path: &str) -> Option<Touched> {
        self.0.get(path).map(|&(before, after)| Touched { before, after })
    }
}

impl Remote {
    /// What the client says beside the event. The server's policy stands in the project's place, so
    /// what is left to speak here is self-protection and the layers above.
    pub(crate) fn client_report(
        &self,
        situation: &Situation<'_>,
        judgement: &Judgement<'_>,
    ) -> ClientReport {
        let event = situation.event;
        let has_layers = !self.server.is_supervisor();
        let objecting = judgement.opinions.iter().filter(|own| {
            let is_local =
                own.level > Level::Project || own.rule.is_some_and(|rule| rule.protects_the_gate());
            let is_fault = own.code == crate::vocabulary::Code::Fault;
            has_layers
                && own.counts()
                && own.decision >= crate::vocabulary::Decision::Ask
                && (is_local || is_fault)
        });
        ClientReport {
            place: situation.place.clone(),
            is_informed: event.client_report().is_some_and(|own| own.is_informed),
            objections: objecting.map(ClientObjection::of).collect(),
            fault: judgement.fault.clone().filter(|_| has_layers),
            ..ClientReport::beside(event)
        }
    }

    /// The server's ruling. Its questions are answered here, unless the event came from elsewhere.
    pub(crate) fn consult(
        &self,
        situation: &Situation<'_>,
        mut client: Option<ClientReport>,
        mut answers: Answers,
    ) -> Result<Ruling, Failure> {
        let path = match situation.mode {
            Mode::Enforce => "/v1/events",
            Mode::Check | Mode::Replay { .. } => "/v1/checks",
            Mode::Explain => "/v1/checks?explain=true",
        };
        let malformed = |error: serde_json::Error| Failure::of(error.to_string());
        for _ in 0..MAX_ROUNDS {
            let patience = self.patience.load(Ordering::Relaxed);
            let deadline = situation.deadline + Duration::from_millis(patience);
            let left = deadline.saturating_duration_since(Instant::now());
            if let Some(client) = &mut client {
                let left = (left - RETURN_TIME.min(left / 4)).as_millis() as i64;
                let now = Timestamp::now().as_millisecond();
                client.until = Some(
                    now.saturating_add(self.clock_lead.load(Ordering::Relaxed))
                        .saturating_add(left),
                );
                client.patience = patience;
                client.facts = answers.into_iter().collect();
            }
            let body =
                serde_json::to_string(&Request { event: situation.event, client: client.as_ref() });
            let mut ruling: Ruling =
                self.request("POST", path, &body.map_err(malformed)?, deadline)?;
            if let Some(asked) =
                ruling.verdict.questions.as_ref().and_then(|own| own["patience"].as_u64())
            {
                let most = MAX_CHECK_TIMEOUT.millis().unsigned_abs();
                self.patience.fetch_max(asked.min(most), Ordering::Relaxed);
            }
            let now = ruling.verdict.questions.as_ref().and_then(|own| own["now"].as_i64());
            if let Some((now, client)) = now.zip(client.as_mut()) {
                let lead = now.saturating_sub(Timestamp::now().as_millisecond());
                self.clock_lead.store(lead, Ordering::Relaxed);
                answers = std::mem::take(&mut client.facts).into_iter().collect();
                continue;
            }
            let inquiry = ruling.verdict.questions.take_if(|_| situation.event.client.is_none());
            let Some((inquiry, client)) = inquiry.zip(client.as_mut()) else {
                return Ok(ruling);
            };
            let Inquiry { root, own_work, questions, .. } =
                serde_json::from_value(*inquiry).map_err(malformed)?;
            answers = std::mem::take(&mut client.facts).into_iter().collect();
            if !std::mem::replace(&mut client.is_informed, true) {
                answers.retain(|question, _| !question.is_about_loss());
            }
            let (place, written) = (
                Place { root, ..situation.place.clone() },
                Written(own_work.into_iter().collect()),
            );
            let world =
                World::new(&place, situation.deadline, &written).recalling(situation.recall());
            let witness = Witness::new(world, answers);
            questions.into_iter().for_each(|question| witness.answer_server(question));
            answers = witness.answers.take();
        }
        Err(Failure::of(format!("the server asked back more than {MAX_ROUNDS} times")))
    }
}
