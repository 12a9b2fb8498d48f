//! The tickets that a person ever rejected, or whose approval was taken back. A no holds whatever
//! span a report is about, so these are kept apart from the hours and days.

use std::collections::BTreeMap;

use seamgate::door::Outcome;
use seamgate::{Answer, MAX_PAGE, TicketStatus, visible};
use seamgate_store::{Paging, Result, Tables, TicketFilter, Topic};

use super::Index;
use crate::Insight;

/// One note holds the refusals among this many records.
const NOTE_RECORDS: i64 = 16_384;

/// One ticket for each call in each setting: its tool and its id, by the call's name.
type Note = BTreeMap<String, (String, String)>;

#[derive(Default)]
pub(super) struct Refused(BTreeMap<i64, Note>);

fn key(note: i64) -> String {
    format!("refused {note}")
}

fn read(tables: &Tables, note: i64) -> Result<Note> {
    Ok(tables.note("", Topic::Tally, &key(note))?.unwrap_or_default())
}

impl Refused {
    pub(super) fn add(&mut self, seq: i64, call: Option<&str>, tool: &str, ticket: &str) {
        let note = self.0.entry(seq / NOTE_RECORDS).or_default();
        note.insert(call.unwrap_or(ticket).to_owned(), (tool.to_owned(), ticket.to_owned()));
    }

    pub(super) fn write(&self, tables: &Tables, index: &mut Index) -> Result<()> {
        index.refused.extend(self.0.keys());
        self.0.iter().try_for_each(|(number, more)| {
            let mut note = read(tables, *number)?;
            note.extend(more.clone());
            tables.put_note("", Topic::Tally, &key(*number), &note)
        })
    }
}

impl Insight<'_> {
    /// The tool and the id of each refused ticket.
    pub(crate) fn refused(&self, index: &Index) -> Outcome<Vec<(String, String)>> {
        let mut all = Note::new();
        for note in &index.refused {
            all.extend(self.gate.read(|tables| read(tables, *note))?);
        }
        Ok(all.into_values().collect())
    }

    /// The refusals among the records that were pruned, whose tickets are kept.
    pub(super) fn refused_through(&self, pruned: i64) -> Outcome<Refused> {
        let mut refused = Refused::default();
        let mut next = (pruned > 0).then_some(Paging { cursor: None, limit: MAX_PAGE });
        while let Some(paging) = next {
            let page = self.gate.0.ticket_page(&TicketFilter::default(), paging)?;
            for ticket in page.items.iter().filter(|ticket| ticket.record <= pruned) {
                let has_no = ticket.decisions.iter().any(|own| own.decision != Answer::Approved);
                if has_no || ticket.status == TicketStatus::Rejected {
                    refused.add(ticket.record, None, &visible(&ticket.action.tool), &ticket.id);
                }
            }
            next = page.next.map(|cursor| Paging { cursor: Some(cursor), ..paging });
        }
        Ok(refused)
    }
}
