//! Where an event's facts come from, and where it is settled, if either is not here.

use std::time::Instant;

use seamgate_effects::Place;
use seamgate_store::{Run, Topic};
use seamgate_world::{NoOwnWork, World};
use serde_json::json;

use super::conclude::without_store;
use super::surroundings::Surroundings;
use crate::history::Touch;
use crate::judge::{Judged, Mode, Moment};
use crate::machine::{Answers, Blind, Machine, Playback, Question, Witness};
use crate::remote::Remote;
use crate::remote::wire::{Inquiry, Testimony};
use crate::shared_store::SharedStore;
use crate::{Code, Decision, Event, Fault, Seam, Verdict, checks, digest, settle, wording};

/// How many of a run's own files a client is told of. The rest count as someone else's.
const MAX_OWN_WORK: usize = 10_000;

pub(super) enum Site<'a> {
    Here,
    /// Here, for a server to judge.
    Witnessed(Box<Witness<'a>>),
    /// On a client's machine.
    Told(Playback<'a>),
    Blind,
}

impl<'a> Site<'a> {
    /// `run` is the one that holds the event's own work, if it has begun.
    pub(super) fn of(
        event: &'a Event,
        place: &Place,
        run: Option<&Run>,
        is_for_server: bool,
        deadline: Instant,
    ) -> Self {
        match (&event.client, event.testimony()) {
            (Some(client), Some(told)) => {
                // A client that asks of its own accord knows neither the run's root nor its work.
                let is_sound = |question: &Question, answer: &serde_json::Value| {
                    !question.is_about_loss()
                        || told.place.root == place.root && answer["Ok"]["items"] == json!([])
                };
                let is_informed = told.is_informed || run.is_none();
                let doubts = !is_informed && !client.facts.iter().all(|own| is_sound(own.0, own.1));
                Self::Told(Playback::new(&client.facts).doubting_loss(doubts))
            }
            (Some(_), None) => Self::Blind,
            (None, _) if is_for_server => {
                let world = World::new(place, deadline, &NoOwnWork);
                Self::Witnessed(Box::new(Witness::new(world, Answers::new())))
            }
            (None, _) => Self::Here,
        }
    }

    pub(super) fn machine(&self) -> Option<&dyn Machine> {
        match self {
            Self::Here => None,
            Self::Witnessed(witness) => Some(&**witness),
            Self::Told(playback) => Some(playback),
            Self::Blind => Some(&Blind),
        }
    }

    /// The answer to a client that must first tell more, or wait longer. Without a `store`, it is asked only what
    /// judging needed, and not what settling will.
    pub(super) fn inquiry(
        &self,
        moment: &Moment<'_>,
        judged: &Judged<'_>,
        store: Option<&SharedStore>,
        topmost: &str,
    ) -> Option<Verdict> {
        let Self::Told(playback) = self else { return None };
        // A store that fails here fails again when the event is settled.
        store.map(|own| {
            own.read(moment.deadline, |tables| settle::rehearse(tables, moment, judged))
        });
        let timeouts =
            checks::due(moment, judged).into_iter().map(|due| due.check.timeout.millis());
        let (questions, patience) =
            (playback.lacking(), timeouts.max().unwrap_or(0).unsigned_abs());
        if questions.is_empty()
            && moment.event.testimony().is_none_or(|own| own.patience >= patience)
        {
            return None;
        }
        let asks_loss = questions.iter().any(Question::is_about_loss);
        let own_work = store.filter(|_| asks_loss).and_then(|store| {
            let notes = |tables: &seamgate_store::Tables| {
                tables.keyed_notes::<Touch>(topmost, Topic::Touched, "", MAX_OWN_WORK)
            };
            store.read(moment.deadline, notes).ok()
        });
        let root = moment.place.root.clone();
        let own_work = own_work.unwrap_or_default();
        Some(Inquiry { root, own_work, questions, patience, now: None }.into())
    }

    /// The server's verdict. `unreadable` is why the input was not judged here, if it was not.
    pub(super) fn refer(
        &self,
        remote: &Remote,
        moment: &Moment<'_>,
        surroundings: &Surroundings,
        judged: &mut Judged<'_>,
        portable: bool,
        unreadable: Option<Fault>,
    ) -> Verdict {
        let event = moment.event;
        let answers = match (self, &event.client) {
            (Self::Witnessed(witness), _) => witness.answers.take(),
            (_, client) => client.as_ref().map(|own| own.facts.clone()).unwrap_or_default(),
        };
        let project = surroundings.project.clone();
        let is_action = moment.mode == Mode::Enforce && event.event == Seam::BeforeAction;
        let request = is_action.then(|| digest::fresh_id("", 12).ok()).flatten();
        let told = Testimony {
            request: request.clone(),
            project,
            portable,
            unreadable,
            ..remote.testimony(moment, &judged.judgement)
        };
        match remote.consult(moment, Some(told).filter(|_| !event.is_blind()), answers) {
            Ok(ruling) => {
                judged.told_matches = Some(ruling.matches);
                ruling.verdict
            }
            Err(failure) => {
                let unanswered = request.filter(|_| failure.may_have_acted);
                Verdict { unanswered, ..without_server(moment, judged, failure.into()) }
            }
        }
    }
}

/// The verdict when the server has failed. Its policy is unknown, and so are the contracts in it:
/// only a host's own tools can be left to a local `on_error`.
fn without_server(moment: &Moment<'_>, judged: &mut Judged<'_>, fault: Fault) -> Verdict {
    let event = moment.event;
    let is_built_in = seamgate_policy::BUILT_IN_TOOLS.contains(&event.tool());
    let is_lenient = moment.policy.on_error() < Decision::Deny;
    let needs_verdict = match event.event {
        Seam::BeforeAction => !is_built_in || !is_lenient || event.host.is_none(),
        // A result may be one to withhold, or one that marks the run; a reply, one to stop.
        Seam::AfterAction | Seam::SubagentEnd | Seam::RunEnd | Seam::Checkpoint => {
            event.host.is_none()
        }
        _ => false,
    };
    if needs_verdict {
        let refusal = Verdict::refusing(fault);
        return Verdict { notice: refusal.reason.clone(), ..refusal };
    }
    let mut verdict = without_store(moment, judged, fault.clone());
    if verdict.decision == Decision::Ask && event.host.as_ref().is_some_and(|host| !host.prompts) {
        verdict.decision = Decision::Deny;
    }
    let code = if verdict.passes() { Code::Fault } else { verdict.code };
    Verdict { code, notice: Some(wording::fault(&fault)), fault: Some(fault), ..verdict }
}
