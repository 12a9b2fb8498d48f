//! Asks the policy's outside checks, side by side, before the transaction.

mod hook;
mod opa;
mod payload;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use seamgate_http::Headers;
use seamgate_policy::{Answer, Check, Due, Program, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::payload::Question;
use crate::base::text::clipped;
use crate::base::{digest, mask};
use crate::judge::{Judged, Mode, Situation};
use crate::outside::{self, Job};
use crate::vocabulary::wording::sentence;
use crate::vocabulary::{Decision, Level, Seam};

/// How long what a check started may take to exit after it.
const LINGERING: Duration = Duration::from_millis(250);
/// How many checks one process runs at once. This also ends a check that asks the same server.
const MAX_RUNNING: usize = 256;
const MAX_REASON_BYTES: usize = 2000;

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// A check's answer, as the log holds it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Heard {
    pub check: String,
    pub layer: Level,
    /// Of its command or URL, so that an answer is never taken for another check's.
    pub digest: String,
    #[serde(flatten)]
    pub answer: Answer,
    pub ms: u64,
}

/// The checks whose answers are wanted. What is refused already is put to none.
pub(crate) fn due<'a>(situation: &Situation<'_>, judged: &Judged<'a>) -> Vec<Due<'a>> {
    let event = situation.event;
    // A host's `Stop` hooks expect only a turn's end.
    let is_mid_turn = event.event == Seam::StepEnd && event.host().is_some() && !event.turn_end;
    let is_wanted = !is_mid_turn && judged.judgement.decision() < Decision::Deny;
    // A script may ask what the gate thinks, and then its own say is not wanted.
    let is_own = |due: &Due<'_>| {
        matches!(situation.mode, Mode::Check | Mode::Explain) && is_asking(due.check)
    };
    judged.judgement.checks.iter().copied().filter(|due| is_wanted && !is_own(due)).collect()
}

/// Asks the checks that are due, adds their answers to the judgement, and gives the time that
/// this took. They have timeouts of their own, so it does not count toward the policy's.
pub(crate) fn consult<'a>(situation: &Situation<'a>, judged: &mut Judged<'a>) -> Duration {
    let due = due(situation, judged);
    let Some((first, others)) = due.split_first() else { return Duration::ZERO };
    let started = Instant::now();
    let question =
        Question { event: situation.event, place: situation.place, effects: &judged.effects };
    let heard: Vec<Heard> = thread::scope(|scope| {
        let start = |&due| thread::Builder::new().spawn_scoped(scope, move || ask(due, question));
        let started: Vec<_> = others.iter().map(start).collect();
        let rest = started.into_iter().zip(others).map(|(thread, due)| {
            let lost = || heard(*due, Answer::Fault("it could not be started".into()), 0);
            thread.ok().and_then(|own| own.join().ok()).unwrap_or_else(lost)
        });
        std::iter::once(ask(*first, question)).chain(rest).collect()
    });
    let answers = due.iter().copied().zip(heard.iter().map(|own| own.answer.clone()));
    situation.policy.hear(&mut judged.judgement, situation.event.called(), answers);
    judged.checks = heard;
    started.elapsed()
}

/// Like [`consult`], with the answers that a record holds. Says whether it holds all that are due.
pub(crate) fn recall<'a>(
    situation: &Situation<'a>,
    judged: &mut Judged<'a>,
    heard: &[Heard],
) -> bool {
    let due = due(situation, judged);
    let answered = due.iter().filter_map(|due| {
        let digest = digest_of(due.check);
        Some((*due, heard.iter().find(|own| own.digest == digest)?.answer.clone()))
    });
    let answers: Vec<_> = answered.collect();
    let is_whole = answers.len() == due.len();
    situation.policy.hear(&mut judged.judgement, situation.event.called(), answers);
    is_whole
}

fn digest_of(check: &Check) -> String {
    let named = match &check.target {
        Target::Run(program) => json!(program.written),
        Target::Url { url, .. } => json!(url),
    };
    digest::of_value(&named)[..16].to_owned()
}

/// Whether this very process was started by `check`.
fn is_asking(check: &Check) -> bool {
    outside::is_within(&digest_of(check))
}

fn ask(due: Due<'_>, question: Question<'_>) -> Heard {
    let (check, started) = (due.check, Instant::now());
    let deadline = started + check.timeout.duration();
    let answer = match &check.target {
        _ if RUNNING.fetch_add(1, Ordering::Relaxed) >= MAX_RUNNING => {
            Err(format!("{MAX_RUNNING} checks are running already"))
        }
        Target::Run(_) if is_asking(check) => Err("it calls the gate, which would call it".into()),
        Target::Run(program) => {
            for_each_payload(question, |payload| run(check, program, payload, deadline))
        }
        Target::Url { url, headers } => {
            let post = |body: &Value| {
                let reply =
                    outside::post(url, headers, Headers::default(), body.to_string(), deadline);
                reply.map(|own| String::from_utf8_lossy(&own.body).into_owned())
            };
            match check.is_hook {
                true => for_each_payload(question, |own| hook::printed(&post(own)?, own)),
                false => (post(&json!({"input": question.input()})))
                    .and_then(|reply| opa::answer(&reply, &outside::reveal(url)?)),
            }
        }
    };
    RUNNING.fetch_sub(1, Ordering::Relaxed);
    let tidy = |text: String| {
        let text = mask::without_echoes(&text, &question.event.args);
        clipped(&mask::text(&text), MAX_REASON_BYTES).into_owned()
    };
    let reason = |given: Option<String>| {
        given.filter(|own| !own.trim().is_empty()).map(|own| sentence(&tidy(own)))
    };
    let answer = match answer {
        Ok(Answer::Ask(given)) => Answer::Ask(reason(given)),
        Ok(Answer::Deny(given)) => Answer::Deny(reason(given)),
        Ok(Answer::Pass) => Answer::Pass,
        Ok(Answer::Fault(cause)) | Err(cause) if Instant::now() >= deadline => {
            Answer::Fault(format!("{} (its timeout is {})", tidy(cause), check.timeout))
        }
        Ok(Answer::Fault(cause)) | Err(cause) => Answer::Fault(tidy(cause)),
    };
    heard(due, answer, started.elapsed().as_millis() as u64)
}

fn heard(due: Due<'_>, answer: Answer, ms: u64) -> Heard {
    let (check, digest) = (due.check.rule.id.clone(), digest_of(due.check));
    Heard { check, layer: due.level, digest, answer, ms }
}

/// The strictest answer to any of the event's payloads.
fn for_each_payload(
    question: Question<'_>,
    ask: impl Fn(&Value) -> Result<Answer, String>,
) -> Result<Answer, String> {
    let mut strictest = Answer::Pass;
    for payload in question.hook_payloads() {
        match ask(&payload) {
            Ok(Answer::Pass) => {}
            Ok(denial @ Answer::Deny(_)) => return Ok(denial),
            Ok(asking) => strictest = asking,
            // Under `on_error: allow`, a failure must not undo what was already said.
            Err(_) if strictest != Answer::Pass => break,
            Err(cause) => return Err(cause),
        }
    }
    Ok(strictest)
}

fn run(
    check: &Check,
    program: &Program,
    payload: &Value,
    deadline: Instant,
) -> Result<Answer, String> {
    let (input, mark) = (format!("{payload}\n"), &digest_of(check));
    let job = Job { program, input: input.as_bytes(), deadline, lingering: LINGERING, mark };
    hook::answer(&job.run()?, payload)
}
