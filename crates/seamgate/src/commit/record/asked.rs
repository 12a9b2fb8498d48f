//! An ask, in the record that opens its ticket and in those that answer it.

use serde::{Deserialize, Serialize};

use crate::vocabulary::{Ticket, Timestamp};

#[derive(Debug, Serialize, Deserialize)]
pub struct Asked {
    pub rule: String,
    pub opened: Timestamp,
}

impl Asked {
    pub(crate) fn of(ticket: &Ticket) -> Self {
        Self { rule: ticket.rule.clone(), opened: ticket.opened_at }
    }
}
