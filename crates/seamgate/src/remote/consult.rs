//! Puts an event to a server, with the facts that only this machine knows.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use seamgate_effects::Place;
use seamgate_policy::{Judgement, Level, MAX_CHECK_TIMEOUT};
use seamgate_world::{OwnWork, Touched, World};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::{Inquiry, Offer, OfferedTool, Protest, Standing, Testimony};
use super::{Failure, Remote};
use crate::history::Touch;
use crate::judge::{Mode, Moment};
use crate::machine::{Answers, Witness};
use crate::{Event, Fault, Match, Timestamp, Verdict};

/// One answer can raise the next question, as a link leads to a link. Most events take one round.
const MAX_ROUNDS: usize = 64;

/// How much of the client's time is left for the server's commit, and the answer's way back.
const RETURN_TIME: Duration = Duration::from_millis(250);

/// An event as a server reads it.
#[derive(Serialize)]
pub(crate) struct Request<'a> {
    #[serde(flatten)]
    pub event: &'a Event,
    pub client: Option<&'a Testimony>,
}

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
    pub(crate) fn testimony(&self, moment: &Moment<'_>, judgement: &Judgement<'_>) -> Testimony {
        let event = moment.event;
        let has_layers = !self.server.is_supervisor();
        let protesting = judgement.opinions.iter().filter(|own| {
            let is_local =
                own.level > Level::Project || own.rule.is_some_and(|rule| rule.protects_the_gate());
            let is_fault = own.code == crate::Code::Fault;
            has_layers
                && own.counts()
                && own.decision >= crate::Decision::Ask
                && (is_local || is_fault)
        });
        Testimony {
            place: moment.place.clone(),
            is_informed: event.testimony().is_some_and(|own| own.is_informed),
            protests: protesting.map(Protest::of).collect(),
            fault: judgement.fault.clone().filter(|_| has_layers),
            ..Testimony::beside(event)
        }
    }

    /// The server's ruling. Its questions are answered here, unless the event came from elsewhere.
    pub(crate) fn consult(
        &self,
        moment: &Moment<'_>,
        mut client: Option<Testimony>,
        mut answers: Answers,
    ) -> Result<Ruling, Failure> {
        let path = match moment.mode {
            Mode::Enforce => "/v1/events",
            Mode::Check | Mode::Replay { .. } => "/v1/checks",
            Mode::Explain => "/v1/checks?explain=true",
        };
        let malformed = |error: serde_json::Error| Failure::of(error.to_string());
        for _ in 0..MAX_ROUNDS {
            let patience = self.patience.load(Ordering::Relaxed);
            let deadline = moment.deadline + Duration::from_millis(patience);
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
                serde_json::to_string(&Request { event: moment.event, client: client.as_ref() });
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
            let inquiry = ruling.verdict.questions.take_if(|_| moment.event.client.is_none());
            let Some((inquiry, client)) = inquiry.zip(client.as_mut()) else {
                return Ok(ruling);
            };
            let Inquiry { root, own_work, questions, .. } =
                serde_json::from_value(*inquiry).map_err(malformed)?;
            answers = std::mem::take(&mut client.facts).into_iter().collect();
            if !std::mem::replace(&mut client.is_informed, true) {
                answers.retain(|question, _| !question.is_about_loss());
            }
            let (place, written) =
                (Place { root, ..moment.place.clone() }, Written(own_work.into_iter().collect()));
            let world = World::new(&place, moment.deadline, &written);
            let witness = Witness::new(world, answers);
            questions.into_iter().for_each(|question| witness.answer_server(question));
            answers = witness.answers.take();
        }
        Err(Failure::of(format!("the server asked back more than {MAX_ROUNDS} times")))
    }

    pub(crate) fn always_denies(&self, event: &Event, deadline: Instant) -> Result<bool, Fault> {
        let contract = event.contract.as_ref().and_then(|own| own.entry.clone());
        let tools = vec![OfferedTool { tool: event.tool().to_owned(), contract, definition: None }];
        let standing = self.offer(&Offer { actor: event.actor.clone(), tools }, deadline)?;
        Ok(!standing.always_denied.is_empty())
    }

    pub(crate) fn pin<'a>(
        &self,
        definitions: Vec<(&'a str, &Value)>,
        deadline: Instant,
    ) -> Result<Vec<&'a str>, Fault> {
        let tools = definitions.iter().map(|&(tool, definition)| OfferedTool {
            tool: tool.to_owned(),
            contract: None,
            definition: Some(definition.clone()),
        });
        let Standing { changed, .. } =
            self.offer(&Offer { actor: None, tools: tools.collect() }, deadline)?;
        let names = definitions.into_iter().map(|own| own.0);
        Ok(names.filter(|name| changed.iter().any(|own| own == name)).collect())
    }

    pub(crate) fn judged_seams(&self, deadline: Instant) -> Option<Vec<crate::Seam>> {
        self.offer(&Offer { actor: None, tools: Vec::new() }, deadline).ok()?.judged_seams
    }

    fn offer(&self, offer: &Offer, deadline: Instant) -> Result<Standing, Fault> {
        Ok(self.request("POST", "/v1/tools", &serde_json::json!(offer).to_string(), deadline)?)
    }
}
