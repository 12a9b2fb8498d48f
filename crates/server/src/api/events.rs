//! What an agent's runtime asks.

use std::time::Instant;

use schemars::JsonSchema;
use seamgate::{Event, Explanation, Fault, FaultKind, Gate, Offer, Standing, TokenRole, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::answer::{Answer, Json, Shaped};
use crate::call::{Actor, ApiRequest, Holder, NoQuery, SMALL_BYTES, Unread};
use crate::site::Backend;

pub(super) async fn handle<S: Backend>(
    call: ApiRequest<S, Actor, NoQuery, Unread<Event>>,
) -> Answer<Json<Verdict>> {
    let (Actor(caller, doubt), bytes, judges) = (call.who, call.body.0, call.site.judges());
    let (started, is_small) = (Instant::now(), bytes.len() <= SMALL_BYTES);
    let (event, flaw) = match is_small {
        true => read(&bytes, caller.token_owner(), caller.actor())?,
        false => {
            judges.alone(move |_| read(&bytes, caller.token_owner(), caller.actor())).await??
        }
    };
    let seam = event.event;
    let verdict = match doubt.or(flaw) {
        Some(fault) => judges.alone(move |gate| gate.handle_fault(&event, fault)).await?,
        None if is_small => judges.handle(event).await?,
        None => judges.alone(move |gate| gate.handle(&event)).await?,
    };
    if verdict.questions.is_none() {
        judges.metrics.count_verdict(seam, &verdict, started.elapsed());
    }
    unless_foreign(&verdict)?;
    Ok(Json(verdict))
}

/// An event; or the outline of one that is well formed and still cannot be judged, such as for a
/// number that would be rounded, and why not. That is an attempt, so it is recorded in its run.
fn read(
    bytes: &[u8],
    owner: Option<&str>,
    actor: Option<&str>,
) -> Result<(Event, Option<Fault>), Fault> {
    let parse = |bytes: &[u8]| {
        let event = Event::from_client(bytes, owner)?;
        Ok::<_, Fault>(Event { actor: actor.map(str::to_owned).or(event.actor), ..event })
    };
    parse(bytes).map(|event| (event, None)).or_else(|fault| {
        let is_object = bytes.trim_ascii_start().starts_with(b"{");
        let is_readable = is_object && bytes.len() <= SMALL_BYTES;
        let loose = is_readable.then(|| serde_json::from_slice(bytes).ok()).flatten();
        let Some(Event { event, run, call, tool, .. }) = loose else { return Err(fault) };
        let outline = json!({"event": event, "run": run, "call": call, "tool": tool}).to_string();
        Ok((parse(outline.as_bytes())?, Some(fault)))
    })
}

/// An event in another actor's run gets no verdict.
fn unless_foreign(verdict: &Verdict) -> Answer<()> {
    let fault = verdict.fault.as_ref().filter(|own| own.kind == FaultKind::Identity);
    fault.map_or(Ok(()), |fault| Err(fault.clone().into()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Checking {
    /// Add the action's effects, and every rule that spoke.
    #[serde(default)]
    explain: bool,
}

/// A verdict, with its reasons if they were asked for.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Checked {
    Explained(Explanation),
    Plain(Verdict),
}

/// An approver may ask on behalf of the actor that the event names.
pub(super) async fn check<S: Backend>(
    call: ApiRequest<S, Holder, Checking, Unread<Event>>,
) -> Answer<Json<Checked>> {
    let (Holder(caller), bytes, explains) = (call.who, call.body.0, call.query.explain);
    let check = move |gate: &Gate| {
        let (mut event, mut flaw) = read(&bytes, caller.token_owner(), caller.actor())?;
        if let (TokenRole::Approver, Some(named)) = (caller.role(), event.actor.clone()) {
            (event, flaw) = read(&bytes, Some(&named), None)?;
        }
        if let Some(fault) = flaw {
            let verdict = Verdict::refusing(fault);
            let (effects, matches) = <_>::default();
            Ok(Checked::Explained(Explanation { verdict, effects, matches }))
        } else if explains {
            let explanation = gate.explain(&event);
            unless_foreign(&explanation.verdict).map(|()| Checked::Explained(explanation))
        } else {
            let verdict = gate.check(&event);
            unless_foreign(&verdict).map(|()| Checked::Plain(verdict))
        }
    };
    call.site.judges().alone(check).await?.map(Json)
}

pub(super) async fn offer<S: Backend>(
    call: ApiRequest<S, Actor, NoQuery, Unread<Offer>>,
) -> Answer<Shaped<Standing>> {
    let (Actor(caller, doubt), bytes) = (call.who, call.body.0);
    doubt.map_or(Ok(()), Err)?;
    let standing =
        call.site.judges().alone(move |gate| gate.offer(&bytes, caller.token_owner())).await??;
    Ok(Shaped::new(Json(standing)))
}
