//! A person's decisions on tickets.

use seamgate_effects::text::is_same;
use seamgate_policy::Occasion;
use serde_json::json;

use super::{Operator, OperatorError, Outcome, said, unknown};
use crate::record::{self, Asked, Remarks};
use crate::settle::refresh;
use crate::settle::tickets::is_live;
use crate::{Code, Decision, Event, Ticket, TicketStatus, Timestamp, Verdict, reactions};

impl Operator {
    /// The open tickets, or `all`; oldest first.
    pub fn tickets(&self, all: bool) -> Outcome<Vec<Ticket>> {
        if let Some(remote) = &self.remote {
            let query = vec![("status", all.then(|| "all".into()))];
            let mut tickets: Vec<Ticket> = remote.list("tickets", &query, usize::MAX)?;
            tickets.sort_by_key(|ticket| ticket.record);
            return Ok(tickets);
        }
        let now = (self.options.clock)();
        let mut tickets = self.read(|tables| tables.tickets(all))?;
        tickets.iter_mut().for_each(|ticket| age(ticket, now));
        tickets.retain(|ticket| all || ticket.status == TicketStatus::Open);
        Ok(tickets)
    }

    /// One ticket.
    pub fn ticket(&self, id: &str) -> Outcome<Ticket> {
        if let Some(remote) = &self.remote {
            return remote.get(&["tickets", id], &vec![]);
        }
        let mut ticket =
            self.read(|tables| tables.ticket(id))?.ok_or_else(|| unknown("ticket", id))?;
        age(&mut ticket, (self.options.clock)());
        Ok(ticket)
    }

    /// Lets the ticket's action go ahead, once.
    pub fn approve(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Ticket> {
        self.decide(id, by, note.filter(|note| !note.trim().is_empty()), TicketStatus::Approved)
    }

    /// Refuses the ticket's action, or withdraws an approval that is not yet spent.
    pub fn reject(&self, id: &str, by: &str, note: &str) -> Outcome<Ticket> {
        if note.trim().is_empty() {
            return Err(OperatorError::NoNote);
        }
        self.decide(id, by, Some(note), TicketStatus::Rejected)
    }

    fn decide(
        &self,
        id: &str,
        by: &str,
        note: Option<&str>,
        status: TicketStatus,
    ) -> Outcome<Ticket> {
        if let Some(remote) = &self.remote {
            let verb = if status == TicketStatus::Approved { "approve" } else { "reject" };
            return remote.post(&["tickets", id, verb], &json!({ "note": note }));
        }
        // Under PostgreSQL, only a look outside a transaction finds a new ticket's record.
        self.ticket(id)?;
        let (ticket, mut lanes) = self.change(|tables, now| {
            let Some(mut ticket) = tables.ticket(id)? else {
                return Ok(Err(unknown("ticket", id)));
            };
            is_live(tables, &mut ticket, now)?;
            if let Err(refusal) = may_decide(&ticket, by, status) {
                return Ok(Err(refusal));
            }
            (ticket.status, ticket.note) = (status, note.map(str::to_owned));
            (ticket.decided_by, ticket.decided_at) = (Some(by.to_owned()), Some(now));
            tables.put_ticket(&ticket)?;
            if let Some(mut run) = tables.run(&ticket.run)? {
                refresh(tables, &mut run, now)?;
                tables.put_run(&run)?;
            }
            let (occasion, decision, code) = match status {
                TicketStatus::Approved => {
                    (Occasion::TicketApproved, Decision::Allow, Code::Approved)
                }
                _ => (Occasion::TicketRejected, Decision::Deny, Code::Rejected),
            };
            let event =
                Event { tool: Some(ticket.action.tool.clone()), ..said(&ticket.run, by, note) };
            let (rule, id) = (Some(ticket.rule.clone()), Some(ticket.id.clone()));
            let verdict = Verdict { decision, code, rule, ticket: id, ..Verdict::default() };
            let remarks = Remarks { asked: Some(Asked::of(&ticket)), ..Remarks::default() };
            tables.append(
                now,
                &event.run,
                &record::body(&occasion.to_string(), &event, &verdict, &remarks)?,
            )?;
            let lanes = reactions::message::tell_decision(tables, &ticket, occasion, now)?;
            Ok(Ok((ticket, lanes)))
        })?;
        reactions::wake(&self.options, &mut lanes);
        Ok(ticket)
    }
}

fn may_decide(ticket: &Ticket, by: &str, wanted: TicketStatus) -> Outcome<()> {
    let Ticket { id, status, .. } = ticket;
    let withdraws = *status == TicketStatus::Approved && wanted == TicketStatus::Rejected;
    if *status != TicketStatus::Open && !withdraws {
        let decider =
            ticket.decided_by.as_ref().map(|by| format!(" (decided by {by})")).unwrap_or_default();
        let status = format!("{status:?}").to_lowercase();
        Err(OperatorError::Settled(format!("ticket {id} is already {status}{decider}")))
    } else if by.trim().is_empty() || ticket.action.actor.iter().any(|actor| is_same(actor, by)) {
        Err(OperatorError::Forbidden(format!(
            "ticket {id} needs a named person other than its own actor"
        )))
    } else if !ticket.local && !ticket.approvers.iter().any(|person| is_same(person, by)) {
        let people = ticket.approvers.join(" or ");
        Err(OperatorError::Forbidden(format!(
            "{by} is not an approver of ticket {id}; {people} may decide it"
        )))
    } else {
        Ok(())
    }
}

/// Shows a ticket whose time has run out as expired, though nothing has yet retired it.
pub(crate) fn age(ticket: &mut Ticket, now: Timestamp) {
    if matches!(ticket.status, TicketStatus::Open | TicketStatus::Approved)
        && now >= ticket.expires_at
    {
        ticket.status = TicketStatus::Expired;
    }
}
