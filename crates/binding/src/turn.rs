//! The moments between an agent's actions, which both an adapter and its program may report.
//!
//! Each is recorded once, whoever tells of it first. Nothing is passed over that was not judged.

use std::collections::HashMap;
use std::sync::Mutex;

use seamgate::{Decision, Event, FaultKind, Seam, Verdict, lock};
use serde::Deserialize;

use crate::{Gate, Run};

/// Frameworks choose runs' ids, so what is kept for them is bounded.
const MAX_RUNS: usize = 10_000;

/// What an adapter has seen. As JSON: `{"report": "prompt", "text": "Refund it."}`.
#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "report", rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant names its fields")]
pub enum Report {
    /// The user's `text` is about to reach the model.
    Prompt { text: String },
    /// A batch of actions is over. Told again under the same `id`, it gets the same verdict.
    StepEnd { id: Option<String> },
    /// This `text` is about to be shown, and may prove to be the reply. Nothing is recorded.
    Preview { text: String },
    /// This `text` is about to be shown as the reply. It ends the run only if it is stopped.
    Draft { text: String },
    /// The agent has finished, with this `text`.
    Reply { text: String },
    /// An agent that a tool runs has finished, with this `text`.
    InnerReply { text: String },
    /// The agent has ended on this `error`.
    Failure { error: String },
    /// The agent has stopped to wait for a person.
    Pause,
    /// The program leaves the block that began with `run_start`, on an `error` or not. It has
    /// `finished` if it has ended the run itself, or means to leave it waiting.
    Leave { error: Option<String>, finished: bool },
}

/// What this process has reported of a run since the user last spoke.
#[derive(Default)]
struct Turn {
    /// The program has started the run, and will end it.
    is_in_block: bool,
    /// The program reports prompts. It knows better than an adapter which words are the user's.
    has_own_prompt: bool,
    is_paused: bool,
    /// There have been actions since the last step's end.
    has_acted: bool,
    /// That end, unless it is still to be settled or there have been actions since.
    step: Option<Step>,
    /// A reply that may be shown, and is left for the block's end to record.
    reply: Option<String>,
    /// The run's end, if nothing has happened since.
    end: Option<End>,
}

struct Step {
    is_adapters: bool,
    id: Option<String>,
    verdict: Verdict,
}

struct End {
    is_adapters: bool,
    text: Option<String>,
    verdict: Verdict,
}

/// By run.
#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<String, Turn>>);

impl Turns {
    fn with<T>(&self, run: &str, work: impl FnOnce(&mut Turn) -> T) -> T {
        let mut all = lock(&self.0);
        if let Some(turn) = all.get_mut(run) {
            return work(turn);
        }
        if all.len() >= MAX_RUNS {
            all.retain(|_, turn| turn.is_in_block);
        }
        work(all.entry(run.to_owned()).or_default())
    }

    pub(crate) fn note_action(&self, run: &str) {
        self.with(run, |turn| (turn.has_acted, turn.step, turn.end) = (true, None, None));
    }
}

impl Gate {
    /// Judges what an adapter has seen. There is no verdict where that is left to the program.
    pub fn report(&self, run: &Run, report: Report) -> Option<Verdict> {
        match report {
            Report::Prompt { text } => {
                let is_told = self.turns.with(&run.id, |turn| {
                    let is_told = turn.has_own_prompt;
                    turn.has_own_prompt &= turn.is_in_block;
                    is_told
                });
                // A sub-agent's prompt is the model's words.
                let is_users = !is_told && run.parent.is_none();
                let verdict = is_users.then(|| self.tell(self.moment(run, Seam::Prompt, text)));
                if verdict.as_ref().is_none_or(|own| own.fault.is_none()) {
                    self.judged_seams();
                }
                verdict
            }
            Report::StepEnd { id } => Some(self.end_step(run, id)),
            Report::Preview { text } => Some(self.preview(run, text)),
            Report::Draft { text } => self.draft(run, text),
            Report::Reply { text } => self.reply(run, text),
            Report::InnerReply { text } => {
                let verdict = self.core.handle(&self.moment(run, Seam::SubagentEnd, text));
                Some(self.unless_needless(Seam::SubagentEnd, verdict))
            }
            Report::Failure { error } => self.fail(run, error),
            Report::Pause => {
                self.turns.with(&run.id, |turn| turn.is_paused = true);
                None
            }
            Report::Leave { error, finished } => self.leave(run, error, finished),
        }
    }

    /// The seams between actions at which the policy has a say. With the server away they are
    /// those that it last named, and unknown if it never has.
    pub fn judged_seams(&self) -> Option<Vec<Seam>> {
        let fresh = self.core.judged_seams();
        let mut known = lock(&self.seams);
        *known = fresh.or_else(|| known.take());
        known.clone()
    }

    /// Judges and records a program's own event, unless an adapter has just reported the same.
    pub(crate) fn hear(&self, event: Event) -> Verdict {
        let is_bare = event.cost.is_none() && event.error.is_none() && event.result.is_none();
        let told = self.turns.with(&event.run, |turn| match event.event {
            Seam::StepEnd if is_bare && event.text.is_none() && !event.turn_end => {
                let step = turn.step.as_mut().filter(|own| own.is_adapters)?;
                step.is_adapters = false;
                Some(step.verdict.clone())
            }
            _ if is_bare && ends_run(&event) => {
                let is_same = |own: &&mut End| event.text.is_none() || event.text == own.text;
                let end = turn.end.as_mut().filter(|own| own.is_adapters).filter(is_same)?;
                end.is_adapters = false;
                Some(end.verdict.clone())
            }
            _ => None,
        });
        told.unwrap_or_else(|| self.record_moment(event, false))
    }

    fn tell(&self, event: Event) -> Verdict {
        self.record_moment(event, true)
    }

    fn record_moment(&self, mut event: Event, is_adapters: bool) -> Verdict {
        let run = event.run.clone();
        let is_end = ends_run(&event);
        if is_end || event.event == Seam::Prompt {
            match self.turns.with(&run, |turn| turn.reply.take()) {
                reply if is_end => event.text = event.text.or(reply),
                // The block's last turn is over. Its reply was judged before it was shown.
                Some(reply) => {
                    let last = Event { event: ending(&event), text: Some(reply), ..event.clone() };
                    let _recorded = self.core.handle(&Event { cost: None, ..last });
                }
                None => {}
            }
        }
        let verdict = self.core.handle(&event);
        let is_settled = verdict.decision != Decision::Ask && verdict.fault.is_none();
        self.turns.with(&run, |turn| match event.event {
            Seam::RunStart if verdict.passes() => {
                (turn.is_in_block, turn.is_paused, turn.end) = (true, false, None);
            }
            Seam::Prompt => {
                turn.has_own_prompt |= !is_adapters && verdict.passes();
                (turn.is_paused, turn.step, turn.end) = (false, None, None);
            }
            Seam::BeforeAction => (turn.has_acted, turn.step, turn.end) = (true, None, None),
            Seam::StepEnd => {
                turn.has_acted = !is_settled && !verdict.passes();
                (turn.is_paused, turn.end) = (false, None);
                turn.step =
                    is_settled.then(|| Step { is_adapters, id: None, verdict: verdict.clone() });
            }
            _ if is_end => {
                turn.is_paused = is_adapters && verdict.decision == Decision::Ask;
                turn.has_own_prompt &= turn.is_in_block;
                let text = event.text.take();
                turn.end = is_settled.then(|| End { is_adapters, text, verdict: verdict.clone() });
            }
            _ => {}
        });
        if is_end { self.unless_needless(event.event, verdict) } else { verdict }
    }

    fn end_step(&self, run: &Run, id: Option<String>) -> Verdict {
        let told = self.turns.with(&run.id, |turn| {
            turn.is_paused = false;
            let step = turn.step.as_ref().filter(|own| own.id.is_none() || own.id == id);
            step.map(|own| own.verdict.clone())
        });
        let event = || self.place_in(run, Event { event: Seam::StepEnd, ..Event::default() });
        let verdict = told.unwrap_or_else(|| self.tell(event()));
        self.turns.with(&run.id, |turn| turn.step.iter_mut().for_each(|own| own.id = id.clone()));
        verdict
    }

    fn preview(&self, run: &Run, text: String) -> Verdict {
        // As when it is recorded, an event that names no run is in the gate's own.
        let event = self.ending(run, Some(text), None);
        let origin = if event.run.is_empty() { seamgate::Origin::Session } else { event.origin };
        let event = Event { origin, ..event };
        self.unless_needless(event.event, self.core.check(&event))
    }

    fn draft(&self, run: &Run, text: String) -> Option<Verdict> {
        let is_stopped = !self.preview(run, text.clone()).passes();
        is_stopped.then(|| self.tell(self.ending(run, Some(text), None)))
    }

    fn reply(&self, run: &Run, text: String) -> Option<Verdict> {
        // A tool can end the turn, with no model left to send back.
        if self.turns.with(&run.id, |turn| turn.has_acted) {
            let verdict = self.end_step(run, None);
            if verdict.decision == Decision::Deny {
                self.fail(run, verdict.reason.clone().unwrap_or_default());
            }
            if !verdict.passes() {
                return Some(verdict);
            }
        }
        let (is_in_block, has_ended) = self.turns.with(&run.id, |turn| {
            turn.is_paused = false;
            (turn.is_in_block, turn.end.as_ref().is_some_and(|own| !own.is_adapters))
        });
        if !is_in_block && !has_ended {
            return Some(self.tell(self.ending(run, Some(text), None)));
        }
        let verdict = self.draft(run, text.clone());
        if verdict.is_none() && !has_ended {
            self.turns.with(&run.id, |turn| (turn.reply, turn.end) = (Some(text), None));
        }
        verdict
    }

    /// In a block, the program may yet recover.
    fn fail(&self, run: &Run, error: String) -> Option<Verdict> {
        let is_left = self.turns.with(&run.id, |turn| {
            turn.is_paused = false;
            turn.is_in_block || turn.end.is_some()
        });
        (!is_left).then(|| self.tell(self.ending(run, None, Some(error))))
    }

    fn leave(&self, run: &Run, error: Option<String>, finished: bool) -> Option<Verdict> {
        let (is_paused, has_ended) = self.turns.with(&run.id, |turn| {
            (turn.is_in_block, turn.has_own_prompt) = (false, false);
            let has_new_reply = turn.reply.is_some() && error.is_none();
            (turn.is_paused, !has_new_reply && (finished || turn.end.is_some()))
        });
        if has_ended {
            None
        } else if is_paused {
            let refusals = self.preview(run, String::new()).refusals;
            Some(Verdict { decision: Decision::Allow, refusals, ..Verdict::default() })
        } else {
            Some(self.record_moment(self.ending(run, None, error), false))
        }
    }

    /// A server that is away withholds no reply, if its policy is known to have no say in that.
    fn unless_needless(&self, seam: Seam, verdict: Verdict) -> Verdict {
        let is_away = verdict.fault.as_ref().is_some_and(|own| own.kind == FaultKind::Server);
        match is_away && lock(&self.seams).as_ref().is_some_and(|own| !own.contains(&seam)) {
            true => Verdict { decision: Decision::Allow, ..verdict },
            false => verdict,
        }
    }

    fn moment(&self, run: &Run, seam: Seam, text: String) -> Event {
        self.place_in(run, Event { event: seam, text: Some(text), ..Event::default() })
    }

    fn ending(&self, run: &Run, text: Option<String>, error: Option<String>) -> Event {
        let event =
            self.place_in(run, Event { text, error: error.map(Into::into), ..Event::default() });
        Event { event: ending(&event), ..event }
    }
}

fn ending(event: &Event) -> Seam {
    if event.parent.is_some() { Seam::SubagentEnd } else { Seam::RunEnd }
}

fn ends_run(event: &Event) -> bool {
    event.event == Seam::RunEnd || event.event == ending(event)
}
