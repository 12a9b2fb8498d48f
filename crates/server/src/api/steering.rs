//! Runs, halts and pins.

use schemars::JsonSchema;
use seamgate::{Halt, Operator, Pin, Run, RunDetails};
use serde::Deserialize;

use super::{Listing, Note, paging, unknown};
use crate::answer::{Answer, Json, Page};
use crate::call::{Approver, Call, Form, Holder, NoQuery, Unread, object};
use crate::site::Team;

type Steering<B> = Call<Team, Approver, NoQuery, Form<B>>;

pub(super) async fn runs(call: Call<Team, Holder, Listing>) -> Answer<Json<Page<Run>>> {
    let (Holder(caller), paging) = (call.who, paging(call.query.limit, call.query.cursor));
    call.site.operate(move |own| own.run_page(caller.actor(), paging)).await.map(Json::from)
}

pub(super) async fn run(call: Call<Team, Holder>) -> Answer<Json<RunDetails>> {
    let id = call.id.clone();
    let found = call.site.operate(move |own| own.run(&id)).await?;
    let is_seen = call.who.0.sees(found.run.actor.as_deref());
    is_seen.then_some(Json(found)).ok_or_else(|| unknown("run", &call.id))
}

pub(super) async fn resume(call: Steering<Note>) -> Answer<Json<Run>> {
    let Call { site, who: Approver(by), id, body: Form(Note { note }), .. } = call;
    site.operate(move |own| own.resume(&id, &by, note.as_deref())).await.map(Json)
}

pub(super) async fn cancel(call: Steering<Note>) -> Answer<Json<Run>> {
    let Call { site, who: Approver(by), id, body: Form(Note { note }), .. } = call;
    site.operate(move |own| own.cancel(&id, &by, note.as_deref())).await.map(Json)
}

/// Whose work is meant.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Whose {
    /// Everyone's, unless given.
    actor: Option<String>,
    /// For the log.
    note: Option<String>,
}

pub(super) async fn halts(call: Call<Team, Approver>) -> Answer<Json<Page<Halt>>> {
    call.site.operate(Operator::halts).await.map(Json::from)
}

pub(super) async fn halt(call: Steering<Whose>) -> Answer<Json<Halt>> {
    let Call { site, who: Approver(by), body: Form(Whose { actor, note }), .. } = call;
    site.operate(move |own| own.halt(actor.as_deref(), &by, note.as_deref())).await.map(Json)
}

pub(super) async fn lift(call: Steering<Whose>) -> Answer<Json<Page<Halt>>> {
    let Call { site, who: Approver(by), body: Form(Whose { actor, note }), .. } = call;
    let lifted = site.operate(move |own| own.lift_halt(actor.as_deref(), &by, note.as_deref()));
    lifted.await.map(Json::from)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Prefix {
    /// Only the tools whose names start with this.
    #[serde(default)]
    prefix: String,
}

pub(super) async fn pins(call: Call<Team, Approver, Prefix>) -> Answer<Json<Page<Pin>>> {
    let prefix = call.query.prefix;
    call.site.operate(move |own| own.pins(&prefix)).await.map(Json::from)
}

/// The pins as the approver saw them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Shown {
    pins: Vec<Pin>,
}

pub(super) async fn accept(
    call: Call<Team, Approver, NoQuery, Unread<Shown>>,
) -> Answer<Json<Page<Pin>>> {
    let Call { site, who: Approver(by), body: Unread(bytes, ..), .. } = call;
    let Shown { pins } = site.pages.run(move || object(&bytes)).await??;
    site.operate(move |own| own.accept_pins(&pins, &by).map(|()| pins)).await.map(Json::from)
}
