//! What the store knows of an event's run before the transaction.

use std::borrow::Cow;

use seamgate_store::{Run, Tables};

use crate::{Event, Seam, settle};

#[derive(Default)]
pub(super) struct Known {
    pub run: Option<Run>,
    pub parent: Option<Run>,
    tool: Option<String>,
}

pub(super) fn know(tables: &Tables, event: &Event) -> seamgate_store::Result<Known> {
    let run = tables.run(&event.run)?;
    let parent = settle::parent(tables, event, run.as_ref())?;
    let lacks_tool =
        event.event == Seam::AfterAction && event.tool.is_none() && event.call.is_some();
    let call = lacks_tool.then(|| settle::reported(tables, event)).transpose()?.flatten();
    Ok(Known { run, parent, tool: call.map(|call| call.tool) })
}

impl Known {
    /// Fills in what `event` leaves to be understood from its run.
    pub(super) fn complete(&self, event: &mut Cow<'_, Event>) {
        for run in self.run.iter().chain(&self.parent) {
            if event.actor.is_none() && run.actor.is_some() {
                event.to_mut().actor = run.actor.clone();
            }
            if event.environment.is_none() && run.environment.is_some() {
                event.to_mut().environment = run.environment.clone();
            }
        }
        if self.tool.is_some() {
            event.to_mut().tool = self.tool.clone();
        }
    }
}
