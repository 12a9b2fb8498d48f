//! Tickets, runs and records, a page at a time. Each page answers promptly however large the store
//! is, so a page of a search may be short or empty and still have a `next`.

use crate::operator::{Outcome, age};
use crate::settle::refresh;
use crate::{Filter, Head, Operator, Order, Page, Paging, Record, Run, Ticket, TicketFilter};

impl Operator {
    /// The open tickets, oldest first; or all, newest first.
    pub fn ticket_page(&self, filter: &TicketFilter, paging: Paging) -> Outcome<Page<Ticket>> {
        if let Some(remote) = &self.remote {
            let query =
                vec![("status", (!filter.open).then(|| "all".into())), ("run", filter.run.clone())];
            let mut page: Page<Ticket> = remote.page("tickets", &query, paging)?;
            page.items.retain(|own| filter.actor.is_none() || own.action.actor == filter.actor);
            return Ok(page);
        }
        let now = (self.options.clock)();
        let mut page = self.read(|tables| tables.ticket_page(filter, now, paging))?;
        page.items.iter_mut().for_each(|ticket| age(ticket, now));
        Ok(page)
    }

    /// The runs, or one actor's; the latest to have begun first.
    pub fn run_page(&self, actor: Option<&str>, paging: Paging) -> Outcome<Page<Run>> {
        if let Some(remote) = &self.remote {
            let mut page: Page<Run> = remote.page("runs", &vec![], paging)?;
            page.items.retain(|own| actor.is_none() || own.actor.as_deref() == actor);
            return Ok(page);
        }
        let now = (self.options.clock)();
        self.read(|tables| {
            let mut page = tables.run_page(actor, paging)?;
            page.items.iter_mut().try_for_each(|run| refresh(tables, run, now)).map(|()| page)
        })
    }

    /// The records that `filter` selects, whatever its `latest`. A cursor is a `seq`.
    pub fn record_page(
        &self,
        filter: &Filter,
        order: Order,
        paging: Paging,
    ) -> Outcome<Page<Record>> {
        if let Some(remote) = &self.remote {
            return remote.record_page(filter, order, paging);
        }
        self.read(|tables| tables.record_page(filter, order, paging))
    }

    /// The end of the log. No record will ever appear at or before it that is not there now.
    pub fn head(&self) -> Outcome<Head> {
        if let Some(remote) = &self.remote {
            return remote.head();
        }
        self.read(|tables| tables.head())
    }
}
