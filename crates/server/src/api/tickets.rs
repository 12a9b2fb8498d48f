//! The queue of tickets, and decisions on them.

use schemars::JsonSchema;
use seamgate::{Ticket, TicketFilter};
use serde::Deserialize;
use serde_json::Value;

use super::{Cursor, Limit, Note, Reason, paging, unknown};
use crate::answer::{Answer, Json, Page};
use crate::call::{ApiRequest, Approver, Form, Holder, NoQuery};
use crate::site::Team;

/// How much of each text a brief ticket keeps, and how many values.
const BRIEF_BYTES: usize = 400;
const BRIEF_VALUES: usize = 100;

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Status {
    #[default]
    Open,
    All,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    /// `open` unless given.
    #[serde(default)]
    status: Status,
    /// Only this run's.
    run: Option<String>,
    #[serde(default)]
    brief: Brief,
    limit: Option<Limit>,
    cursor: Option<Cursor>,
}

pub(super) async fn list(call: ApiRequest<Team, Holder, Wanted>) -> Answer<Json<Page<Ticket>>> {
    let Wanted { status, run, brief, limit, cursor } = call.query;
    let actor = call.who.0.actor().map(str::to_owned);
    let filter = TicketFilter { open: status == Status::Open, run, actor };
    let page = call.site.operate(move |own| own.ticket_page(&filter, paging(limit, cursor)));
    let mut page = page.await?;
    page.items.iter_mut().for_each(|ticket| brief.apply(ticket));
    Ok(page.into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Showing {
    #[serde(default)]
    brief: Brief,
}

pub(super) async fn show(call: ApiRequest<Team, Holder, Showing>) -> Answer<Json<Ticket>> {
    let id = call.id.clone();
    let mut ticket = call.site.operate(move |own| own.ticket(&id)).await?;
    if !call.who.0.sees(ticket.action.actor.as_deref()) {
        return Err(unknown("ticket", &call.id));
    }
    call.query.brief.apply(&mut ticket);
    Ok(Json(ticket))
}

pub(super) async fn approve(
    call: ApiRequest<Team, Approver, NoQuery, Form<Note>>,
) -> Answer<Json<Ticket>> {
    let ApiRequest { site, who: Approver(by), id, body: Form(Note { note }), .. } = call;
    site.operate(move |own| own.approve(&id, &by, note.as_deref())).await.map(Json)
}

pub(super) async fn reject(
    call: ApiRequest<Team, Approver, NoQuery, Form<Reason>>,
) -> Answer<Json<Ticket>> {
    let ApiRequest { site, who: Approver(by), id, body: Form(Reason { note }), .. } = call;
    site.operate(move |own| own.reject(&id, &by, &note)).await.map(Json)
}

pub(super) async fn withdraw(
    call: ApiRequest<Team, Approver, NoQuery, Form<Note>>,
) -> Answer<Json<Ticket>> {
    let ApiRequest { site, who: Approver(by), id, body: Form(Note { note }), .. } = call;
    site.operate(move |own| own.withdraw(&id, &by, note.as_deref())).await.map(Json)
}

/// Cut the action's long arguments short, for a list. Nobody should decide from such a ticket.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct Brief(bool);

impl Brief {
    fn apply(self, ticket: &mut Ticket) {
        if self.0 {
            shorten(&mut ticket.action.args, &mut { BRIEF_VALUES });
            ticket.loss.truncate(BRIEF_VALUES);
        }
    }
}

/// `left` is how many more values may be kept within lists and objects.
fn shorten(value: &mut Value, left: &mut usize) {
    let mut take = |length: usize| {
        let kept = length.min(*left).min(BRIEF_VALUES / 4);
        *left -= kept;
        kept
    };
    match value {
        Value::String(text) if text.len() > BRIEF_BYTES => {
            *text = format!("{}…", &text[..text.floor_char_boundary(BRIEF_BYTES)]);
        }
        Value::Array(items) => {
            items.truncate(take(items.len()));
            items.iter_mut().for_each(|item| shorten(item, left));
        }
        Value::Object(fields) => {
            let (kept, all) = (take(fields.len()), std::mem::take(fields).into_iter());
            *fields = all.filter(|(name, _)| name.len() <= BRIEF_BYTES).take(kept).collect();
            fields.values_mut().for_each(|field| shorten(field, left));
        }
        _ => {}
    }
}
