//! One event and its verdict, as the log holds them.

use serde::Serialize;
use serde_json::Value;

use crate::mask::{self, MASK, loggable, loggable_text};
use crate::{Code, Decision, Event, Fault, Match, Refusal, Verdict};

/// What a record holds besides the event and its verdict.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Remarks {
    /// The action's number in its run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
    /// An effect was reported for an action that was never let through.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unjudged: bool,
    /// The `flag` and shadow rules that matched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watched: Vec<Match>,
    /// The answers on which the verdict rested.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub facts: Value,
    /// The result is a credential file's content.
    #[serde(skip)]
    pub is_secret: bool,
}

#[derive(Serialize)]
struct Body<'a> {
    event: &'a str,
    run: &'a str,
    call: Option<&'a str>,
    actor: Option<&'a str>,
    tool: Option<&'a str>,
    args: Value,
    #[serde(flatten)]
    given: serde_json::Map<String, Value>,
    decision: Decision,
    code: Code,
    rule: Option<&'a str>,
    input: Option<&'a str>,
    reason: Option<Value>,
    execution_id: Option<&'a str>,
    ticket: Option<&'a str>,
    fault: Option<Fault>,
    policy: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    refusals: &'a [Refusal],
    #[serde(flatten)]
    remarks: &'a Remarks,
}

/// `name` is the seam, or what a person did.
pub(crate) fn body(
    name: &str,
    event: &Event,
    verdict: &Verdict,
    remarks: &Remarks,
) -> Result<String, seamgate_store::Error> {
    let is_secret = remarks.is_secret || mask::names_secret_file(&event.args);
    let outcome = |own: &Value| if is_secret { MASK.into() } else { loggable(own) };
    let text = |own: &Option<String>| own.as_deref().map(loggable_text);
    let given = [
        ("parent", text(&event.parent)),
        ("environment", text(&event.environment)),
        ("cwd", text(&event.cwd)),
        ("version", event.version.as_ref().map(loggable)),
        ("result", event.result.as_ref().map(outcome)),
        ("error", event.error.as_ref().map(outcome)),
        ("cost", event.cost.as_ref().map(loggable)),
        ("text", text(&event.text)),
        ("state", event.state.as_ref().map(loggable)),
        ("turn_end", event.turn_end.then_some(Value::Bool(true))),
    ];
    let unquoted = |own: &str| mask::without_echoes(own, &event.args);
    let fault = verdict.fault.as_ref();
    let fault = fault.map(|own| Fault::new(own.kind, mask::text(&unquoted(&own.message))));
    Ok(serde_json::to_string(&Body {
        event: name,
        run: &event.run,
        call: event.call.as_deref(),
        actor: event.actor.as_deref(),
        tool: event.tool.as_deref(),
        args: mask::loggable_arguments(&event.args),
        given: given.into_iter().filter_map(|(name, own)| Some((name.to_owned(), own?))).collect(),
        decision: verdict.decision,
        code: verdict.code,
        rule: verdict.rule.as_deref(),
        input: verdict.input.as_deref(),
        reason: match &verdict.fault {
            Some(_) => text(&verdict.reason.as_deref().map(unquoted)),
            None => text(&verdict.reason),
        },
        execution_id: verdict.execution_id.as_deref(),
        ticket: verdict.ticket.as_deref(),
        fault,
        policy: verdict.policy.as_deref(),
        refusals: &verdict.refusals,
        remarks,
    })?)
}
