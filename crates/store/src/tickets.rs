//! Tickets: actions that wait for a person.

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Result, Tables};

/// Where a ticket stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TicketStatus {
    /// It waits for a person.
    #[default]
    Open,
    /// The next identical action goes ahead.
    Approved,
    /// The action is refused.
    Rejected,
    /// It was approved, and the action went ahead.
    Spent,
    /// Its time ran out.
    Expired,
    /// It no longer needs a decision.
    Closed,
}

/// The action that a ticket is about, whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TicketAction {
    /// The tool.
    pub tool: String,
    /// The version of its contract.
    pub version: Option<String>,
    /// Its arguments.
    pub args: Value,
    /// The folder in which it starts.
    pub cwd: Option<String>,
    /// Who acts.
    pub actor: Option<String>,
    /// Where the actor is deployed.
    pub environment: Option<String>,
}

/// An action that waits for a person, or that a person has decided.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ticket {
    /// Its id.
    pub id: String,
    /// The run that asked.
    pub run: String,
    /// The action's number in that run.
    pub step: u64,
    /// The action.
    pub action: TicketAction,
    /// The rule that asked, or else the check.
    pub rule: String,
    /// The input that it fired on.
    pub input: Option<String>,
    /// Why it asked.
    pub reason: String,
    /// The tier in the tool's contract.
    pub tier: Option<String>,
    /// What the action does, in words.
    pub effects: Vec<String>,
    /// What the action would destroy.
    pub loss: Vec<String>,
    /// The people who may decide.
    pub approvers: Vec<String>,
    /// The groups that the rules named.
    pub groups: Vec<String>,
    /// Whether no rule named anyone, which leaves it to the local user.
    pub local: bool,
    /// Where it stands.
    pub status: TicketStatus,
    /// Who decided.
    pub decided_by: Option<String>,
    /// When.
    pub decided_at: Option<Timestamp>,
    /// What they said.
    pub note: Option<String>,
    /// When it was opened.
    pub opened_at: Timestamp,
    /// When it lapses, decided or not.
    pub expires_at: Timestamp,
    /// Everything that asked. An approval answers these and no others.
    pub concerns: Vec<String>,
    /// The digest of the action.
    pub digest: String,
    /// The digest of the scripts that it runs.
    pub scripts: Option<String>,
    /// The runs that it speaks to, for as long as it does.
    pub binds: Option<String>,
    /// The position of the record that opened it.
    pub record: i64,
}

impl Tables {
    /// The ticket with this id.
    pub fn ticket(&self, id: &str) -> Result<Option<Ticket>> {
        Ok(self.documents("SELECT body FROM tickets WHERE id = $1", [id])?.pop())
    }

    /// The ticket that speaks to `binds` about the action with this digest.
    pub fn ticket_for(&self, binds: &str, digest: &str) -> Result<Option<Ticket>> {
        let sql = "SELECT body FROM tickets WHERE live = $1 AND digest = $2";
        Ok(self.documents(sql, [binds, digest])?.pop())
    }

    /// Whether any ticket speaks to `binds`.
    pub fn has_tickets(&self, binds: &str) -> Result<bool> {
        let memo = self.memo();
        if memo.as_ref().is_some_and(|memo| memo.without_tickets.as_deref() == Some(binds)) {
            return Ok(false);
        }
        let sql = "SELECT 1 FROM tickets WHERE live = $1";
        let has_any = self.connection.prepare_cached(sql)?.exists([binds])?;
        if let Some(mut memo) = memo.filter(|_| !has_any) {
            memo.without_tickets = Some(binds.to_owned());
        }
        Ok(has_any)
    }

    /// The tickets that speak to `binds`.
    pub fn tickets_for(&self, binds: &str) -> Result<Vec<Ticket>> {
        self.documents("SELECT body FROM tickets WHERE live = $1", [binds])
    }

    /// The tickets that still speak to some run, or `all`; oldest first.
    pub fn tickets(&self, all: bool) -> Result<Vec<Ticket>> {
        let sql = match all {
            true => "SELECT body FROM tickets",
            false => "SELECT body FROM tickets WHERE live > ''",
        };
        let mut tickets: Vec<Ticket> = self.documents(sql, [])?;
        tickets.sort_by_key(|ticket| ticket.record);
        Ok(tickets)
    }

    /// Saves `ticket`.
    pub fn put_ticket(&self, ticket: &Ticket) -> Result<()> {
        if let Some(mut memo) = self.memo_to_change() {
            memo.without_tickets = None;
        }
        let row = params![ticket.id, ticket.binds, ticket.digest, serde_json::to_string(ticket)?];
        self.execute("REPLACE INTO tickets VALUES ($1, $2, $3, $4)", row).map(drop)
    }
}
