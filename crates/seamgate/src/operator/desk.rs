//! Where a person's requests go: to the store itself, or to a server. That is chosen once.

use super::LocalDesk;
use crate::authority::remote::Remote;
use crate::commit::pins::Pin;
use crate::vocabulary::{
    Answer, Filter, Halt, Head, Order, Outcome, Page, Paging, Record, Run, RunDetails, Ticket,
    TicketFilter, Verification,
};

/// Who makes a change, and what they say to it. On a server, the token's owner makes it.
#[derive(Clone, Copy)]
pub(crate) struct Signed<'a> {
    pub by: &'a str,
    pub note: Option<&'a str>,
}

/// What a person can do to a run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Steering {
    Resume,
    Cancel,
}

pub(crate) trait Desk: Send + Sync {
    /// What has no request of its own must not fall back on this machine's store unnoticed.
    fn local(&self) -> Outcome<&LocalDesk>;

    /// For what a server works out from its own log.
    fn server(&self) -> Option<&Remote>;

    fn ticket(&self, id: &str) -> Outcome<Ticket>;
    fn ticket_page(&self, filter: &TicketFilter, paging: Paging) -> Outcome<Page<Ticket>>;
    fn decide(&self, id: &str, answer: Answer, signed: Signed<'_>) -> Outcome<Ticket>;

    fn run(&self, id: &str) -> Outcome<RunDetails>;
    fn runs(&self, latest: usize) -> Outcome<Vec<Run>>;
    fn run_page(&self, actor: Option<&str>, paging: Paging) -> Outcome<Page<Run>>;
    fn runs_starting_with(&self, prefix: &str, most: usize) -> Outcome<Vec<Run>>;
    fn steer(&self, id: &str, steering: Steering, signed: Signed<'_>) -> Outcome<Run>;

    fn halts(&self) -> Outcome<Vec<Halt>>;
    fn halt(&self, actor: Option<&str>, signed: Signed<'_>) -> Outcome<Halt>;
    fn lift_halt(&self, actor: Option<&str>, signed: Signed<'_>) -> Outcome<Vec<Halt>>;

    fn pins(&self, prefix: &str) -> Outcome<Vec<Pin>>;
    fn accept_pins(&self, shown: &[Pin], by: &str) -> Outcome<()>;

    fn record_page(&self, filter: &Filter, order: Order, paging: Paging) -> Outcome<Page<Record>>;
    fn head(&self) -> Outcome<Head>;
    fn verify(
        &self,
        kept: Option<Head>,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Outcome<Verification>;

    fn close(&self);
}

/// The first `most` items of a list that comes in pages.
pub(crate) fn gather<T>(most: usize, page: impl Fn(Paging) -> Outcome<Page<T>>) -> Outcome<Vec<T>> {
    let (mut all, mut cursor) = (Vec::new(), None);
    while all.len() < most {
        let Page { items, next } = page(Paging { cursor, limit: most - all.len() })?;
        all.extend(items);
        cursor = next;
        if cursor.is_none() {
            break;
        }
    }
    Ok(all)
}
