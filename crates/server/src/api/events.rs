//! What an agent's runtime asks.

use std::time::Instant;

use schemars::JsonSchema;
use seamgate::{Event, Explanation, Fault, FaultKind, Gate, Offer, Standing, Verdict};
use serde::{Deserialize, Serialize};

use crate::answer::{Answer, Json, Shaped};
use crate::call::{Actor, Call, Holder, NoQuery, SMALL_BYTES, Unread};
use crate::site::Site;

pub(super) async fn handle<S: Site>(
    call: Call<S, Actor, NoQuery, Unread<Event>>,
) -> Answer<Json<Verdict>> {
    let (Actor(caller, doubt), bytes, judges) = (call.who, call.body.0, call.site.judges());
    let (started, is_usual) = (Instant::now(), bytes.len() <= SMALL_BYTES && doubt.is_none());
    let (seam, verdict) = if is_usual {
        let event = Event::from_client(&bytes, caller.actor())?;
        (event.event, judges.handle(event).await?)
    } else {
        let judge = move |gate: &Gate| {
            let event = Event::from_client(&bytes, caller.actor())?;
            let verdict = match doubt {
                Some(fault) => gate.handle_fault(&event, fault),
                None => gate.handle(&event),
            };
            Ok::<_, Fault>((event.event, verdict))
        };
        judges.alone(judge).await??
    };
    if verdict.questions.is_none() {
        judges.metrics.count_verdict(seam, &verdict, started.elapsed());
    }
    unless_foreign(&verdict)?;
    Ok(Json(verdict))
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
pub(super) async fn check<S: Site>(
    call: Call<S, Holder, Checking, Unread<Event>>,
) -> Answer<Json<Checked>> {
    let (Holder(caller), bytes, explains) = (call.who, call.body.0, call.query.explain);
    let check = move |gate: &Gate| {
        let event = Event::from_client(&bytes, caller.actor())?;
        if explains {
            let explanation = gate.explain(&event);
            unless_foreign(&explanation.verdict).map(|()| Checked::Explained(explanation))
        } else {
            let verdict = gate.check(&event);
            unless_foreign(&verdict).map(|()| Checked::Plain(verdict))
        }
    };
    call.site.judges().alone(check).await?.map(Json)
}

pub(super) async fn offer<S: Site>(
    call: Call<S, Actor, NoQuery, Unread<Offer>>,
) -> Answer<Shaped<Standing>> {
    let (Actor(caller, doubt), bytes) = (call.who, call.body.0);
    doubt.map_or(Ok(()), Err)?;
    let standing =
        call.site.judges().alone(move |gate| gate.offer(&bytes, caller.actor())).await??;
    Ok(Shaped::new(Json(standing)))
}
