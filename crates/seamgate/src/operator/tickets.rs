//! A person's decisions on tickets.

use seamgate_effects::text::is_same;
use seamgate_policy::Occasion;
use serde_json::json;

use super::{Operator, OperatorError, Outcome, said, unknown};
use crate::record::{self, Asked, Remarks};
use crate::settle::refresh;
use crate::settle::tickets::is_live;
use crate::{Answer, Code, Decision, Event, Ticket, TicketStatus, Timestamp, Verdict, reactions};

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

    /// One ticket, with all that its action would lose.
    pub fn ticket(&self, id: &str) -> Outcome<Ticket> {
        if let Some(remote) = &self.remote {
            return remote.get(&["tickets", id], &vec![]);
        }
        let found = self.read(|tables| {
            let Some(ticket) = tables.ticket(id)? else { return Ok(None) };
            Ok(Some(Ticket { loss: tables.whole_loss(&ticket)?, ..ticket }))
        });
        let mut ticket = found?.ok_or_else(|| unknown("ticket", id))?;
        age(&mut ticket, (self.options.clock)());
        Ok(ticket)
    }

    /// Lets the ticket's action go ahead, once.
    pub fn approve(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Ticket> {
        self.decide(id, by, note, Answer::Approved)
    }

    /// Refuses the ticket's action.
    pub fn reject(&self, id: &str, by: &str, note: &str) -> Outcome<Ticket> {
        if note.trim().is_empty() {
            return Err(OperatorError::NoNote);
        }
        self.decide(id, by, Some(note), Answer::Rejected)
    }

    /// Takes back an approval that is not yet spent. The ticket is then open again.
    pub fn withdraw(&self, id: &str, by: &str, note: Option<&str>) -> Outcome<Ticket> {
        self.decide(id, by, note, Answer::Withdrawn)
    }

    fn decide(&self, id: &str, by: &str, note: Option<&str>, answer: Answer) -> Outcome<Ticket> {
        let note = note.filter(|note| !note.trim().is_empty());
        let (verb, occasion, decision, code) = match answer {
            Answer::Approved => {
                ("approve", Occasion::TicketApproved, Decision::Allow, Code::Approved)
            }
            Answer::Rejected => {
                ("reject", Occasion::TicketRejected, Decision::Deny, Code::Rejected)
            }
            Answer::Withdrawn => ("withdraw", Occasion::TicketWithdrawn, Decision::Ask, Code::Rule),
        };
        if let Some(remote) = &self.remote {
            return remote.post(&["tickets", id, verb], &json!({ "note": note }));
        }
        // Under PostgreSQL, only a look outside a transaction finds a new ticket's record.
        self.ticket(id)?;
        let (ticket, mut lanes) = self.change(|tables, now| {
            let Some(mut ticket) = tables.ticket(id)? else {
                return Ok(Err(unknown("ticket", id)));
            };
            is_live(tables, &mut ticket, now)?;
            if let Err(refusal) = may_decide(&ticket, by, answer) {
                return Ok(Err(refusal));
            }
            ticket.decide(answer, by, now, note);
            tables.put_ticket(&ticket)?;
            if let Some(mut run) = tables.run(&ticket.run)? {
                if answer == Answer::Withdrawn && !run.state.has_ended() {
                    run.open_ticket = Some(ticket.id.clone());
                }
                refresh(tables, &mut run, now)?;
                tables.put_run(&run)?;
            }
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

fn may_decide(ticket: &Ticket, by: &str, answer: Answer) -> Outcome<()> {
    let Ticket { id, status, .. } = ticket;
    let needed =
        if answer == Answer::Withdrawn { TicketStatus::Approved } else { TicketStatus::Open };
    if let (Some(host), TicketStatus::Open) = (&ticket.prompt, status) {
        Err(OperatorError::Settled(format!(
            "ticket {id} is being asked at the prompt of {host}, and can be answered only there"
        )))
    } else if *status == TicketStatus::Open && needed != *status {
        Err(OperatorError::Settled(format!("ticket {id} is open, and has no approval to withdraw")))
    } else if *status != needed {
        let decider =
            ticket.decided_by.as_ref().map(|by| format!(" (decided by {by})")).unwrap_or_default();
        let next = match status {
            TicketStatus::Approved => format!("; `seamgate withdraw {id}` takes that back"),
            _ => String::new(),
        };
        let status = format!("{status:?}").to_lowercase();
        Err(OperatorError::Settled(format!("ticket {id} is already {status}{decider}{next}")))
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
