//! Runs a reversible tool's compensation, at most once.

use std::time::{Duration, Instant};

use seamgate_http::Headers;
use seamgate_policy::{Compensation, Target};
use seamgate_store::CallStatus;
use serde_json::{Value, json};

use crate::commit::undo::{Attempt, Compensable, Note};
use crate::operator::Operator;
use crate::outside::{self, Job};
use crate::sources::{InForce, Purpose};
use crate::vocabulary::{OperatorError, Options, Outcome, Timestamp};

/// What a compensation's processes are known by.
const MARK: &str = "UNDO";
/// How long past its timeout an attempt is taken to be still under way.
const RECORDING_TIME: Duration = Duration::from_secs(15);

impl Operator {
    /// The claim is on disk before the compensation starts, so neither a race nor a crash repeats it.
    pub(super) fn compensate(&self, note: &Note, by: &str, force: bool) -> Outcome<Value> {
        let (id, tool) = (&note.about.execution_id, &note.about.tool);
        let in_force = self.policy_for(note.compensable.as_ref())?;
        let compensation = in_force.policy.compensation(tool).ok_or_else(|| {
            let hint = in_force.notice.as_ref().or(in_force.reminder.as_ref());
            let hint = hint.map(|own| format!(". {own}")).unwrap_or_default();
            OperatorError::Settled(format!("the policy in force names no `undo` for {tool}{hint}"))
        })?;
        let failure = |cause| format!("the compensation of {id} ({}) {cause}", compensation.target);
        rehearse(&compensation.target).map_err(|cause| {
            OperatorError::Settled(failure(format!("was not started: {cause}")))
        })?;
        let mut claimed = self.change(|tables, now| {
            let Some(mut note) = Note::read(tables, id)? else {
                return Ok(Err(OperatorError::Unknown(format!("execution {id}"))));
            };
            if let Some(hindrance) = hindrance(&note, now, force) {
                return Ok(Err(OperatorError::Settled(format!("{id} {hindrance}"))));
            }
            let end = now.checked_add(compensation.timeout.duration() + RECORDING_TIME);
            note.compensable.get_or_insert_default().attempt = Attempt::Started(end.unwrap_or(now));
            note.record(tables, now, ("undo_started", by), Ok(None))?;
            Ok(Ok(note))
        })?;
        let outcome = call(compensation, input(&claimed, by).to_string(), id);
        self.change(|tables, now| {
            let is_whole = outcome.is_ok();
            claimed.about.undone = is_whole.then(|| (by.to_owned(), now));
            claimed.compensable = Some(match (&outcome, claimed.compensable.take()) {
                (Ok(_), _) => Compensable { attempt: Attempt::Done, ..Compensable::default() },
                (Err(cause), kept) => Compensable {
                    attempt: Attempt::Failed(cause.clone()),
                    ..kept.unwrap_or_default()
                },
            });
            let outcome = outcome.clone().map(Some).map_err(Value::from);
            claimed.record(tables, now, ("undo", by), outcome).map(Ok)
        })?;
        outcome.map_err(|cause| OperatorError::Settled(failure(format!("failed: {cause}"))))
    }

    /// The policy that is in force now where the call was judged.
    fn policy_for(&self, compensable: Option<&Compensable>) -> Outcome<InForce> {
        let policy = self.options.policy.clone().or_else(|| compensable?.policy.clone());
        let options = Options { policy, ..self.options.clone() };
        let root = compensable.and_then(|own| own.root.as_deref()).unwrap_or(".");
        let in_force = InForce::find(&options, &options.project(root), Purpose::Preview)?;
        in_force.fault.clone().map_or(Ok(in_force), |fault| Err(fault.into()))
    }
}

/// Why the compensation may not start now.
fn hindrance(note: &Note, now: Timestamp, force: bool) -> Option<String> {
    let doubt = match (note.compensable.as_ref().map(|own| &own.attempt), note.status) {
        (None | Some(Attempt::Done), _) => return Some("is undone already".into()),
        (Some(Attempt::Started(end)), _) if now < *end => {
            return Some(format!("is being undone already; that ends by {end:.0}"));
        }
        (_, CallStatus::Released) => return Some("never ran, so there is nothing to undo".into()),
        (Some(Attempt::Started(_)), _) => {
            "was being undone, and nobody knows how that ended".into()
        }
        (Some(Attempt::Failed(cause)), _) => format!("had its compensation run, and {cause}"),
        (_, CallStatus::Done) => return None,
        (_, CallStatus::Failed) => "failed, so there may be nothing to undo".into(),
        _ => "reported no result, so it may not have happened".to_owned(),
    };
    (!force).then(|| format!("{doubt}. Look into it; --force runs the compensation all the same"))
}

/// Finds, before the one attempt is used, what would keep it from starting.
fn rehearse(target: &Target) -> Result<(), String> {
    match target {
        Target::Run(program) => outside::scripts::verify(program),
        Target::Url { url, headers } => {
            let mut given = headers.iter().map(|(_, value)| value).chain([url]);
            given.try_for_each(|own| outside::reveal(own).map(drop))
        }
    }
}

fn input(note: &Note, by: &str) -> Value {
    let Compensable { actor, environment, args, result, error, .. } =
        note.compensable.clone().unwrap_or_default();
    json!({
        "execution_id": note.about.execution_id, "run": note.about.run, "tool": note.about.tool,
        "actor": actor, "environment": environment, "args": args, "result": result, "error": error,
        "undone_by": by,
    })
}

/// What it answered: JSON, or else text.
fn call(compensation: &Compensation, input: String, execution: &str) -> Result<Value, String> {
    let deadline = Instant::now() + compensation.timeout.duration();
    let answer = match &compensation.target {
        Target::Run(program) => {
            let (input, lingering) = (input.as_bytes(), compensation.timeout.duration());
            let ended = Job { program, input, deadline, lingering, mark: MARK }.run()?;
            if !ended.status.success() {
                return Err(ended.failure());
            }
            ended.stdout
        }
        Target::Url { url, headers } => {
            let own = Headers::default().with("idempotency-key", format!("undo-{execution}"));
            String::from_utf8_lossy(&outside::post(url, headers, own, input, deadline)?.body).into()
        }
    };
    Ok(serde_json::from_str(&answer).unwrap_or_else(|_| answer.trim().into()))
}
