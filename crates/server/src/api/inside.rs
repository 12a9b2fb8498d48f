//! What an agent may read and undo over its socket.

use seamgate::{
    ChangesRequest, Fault, Gate, ListedChange, Operator, RunDetails, Ticket, UndoRequest, Undone,
};

use super::unknown;
use crate::answer::{Answer, Json};
use crate::call::{ApiRequest, Form, Holder, NoQuery};
use crate::site::{Backend, Socket};

pub(super) async fn ticket(call: ApiRequest<Socket, Holder>) -> Answer<Json<Ticket>> {
    let id = call.id.clone();
    let find = move |gate: &Gate| {
        let Some(ticket) = gate.ticket(&id)? else { return Ok(None) };
        Ok::<_, Fault>(gate.claimed_run(&ticket.run)?.map(|_| ticket))
    };
    let found = call.site.judges().alone(find).await??;
    found.map(Json).ok_or_else(|| unknown("ticket", &call.id))
}

pub(super) async fn run(call: ApiRequest<Socket, Holder>) -> Answer<Json<RunDetails>> {
    let id = call.id.clone();
    let found = call.site.judges().alone(move |gate| gate.claimed_run(&id)).await??;
    found.map(Json).ok_or_else(|| unknown("run", &call.id))
}

pub(super) async fn changes(
    call: ApiRequest<Socket, Holder, NoQuery, Form<ChangesRequest>>,
) -> Answer<Json<Vec<ListedChange>>> {
    let request = call.body.0;
    Ok(Json(
        call.site
            .judges()
            .alone(move |gate| Operator::for_sandbox(gate).changes(&request))
            .await??,
    ))
}

pub(super) async fn undo(
    call: ApiRequest<Socket, Holder, NoQuery, Form<UndoRequest>>,
) -> Answer<Json<Undone>> {
    let request = call.body.0;
    Ok(Json(
        call.site
            .judges()
            .alone(move |gate| Operator::for_sandbox(gate).take_back(&request, ""))
            .await??,
    ))
}
