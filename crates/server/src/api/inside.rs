//! What an agent may read over its socket.

use seamgate::{Fault, Gate, RunDetails, Ticket};

use super::unknown;
use crate::answer::{Answer, Json};
use crate::call::{ApiRequest, Holder};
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
