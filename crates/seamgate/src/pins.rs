//! Pins: a tool that changes its definition stops until a person has seen the difference.

use std::time::Instant;

use seamgate_store::{Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::operator::{Outcome, log, said};
use crate::wording::Objection;
use crate::{Code, Decision, Event, Fault, Gate, Operator, Verdict, digest};

/// A tool's definition as it was first seen, or last accepted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    /// The tool's full name.
    pub tool: String,
    /// The definition that holds.
    pub pinned: Value,
    /// The definition that was last offered, if it differs.
    pub offered: Option<Value>,
}

/// Pins a new tool, or notes how a known one differs. Says whether it does.
fn sight(tables: &Tables, tool: &str, definition: &Value) -> seamgate_store::Result<bool> {
    let known: Option<Pin> = tables.note("", Topic::Pin, tool)?;
    let pinned = known.as_ref().map_or(definition, |pin| &pin.pinned);
    let differs = pinned != definition && digest::of_value(pinned) != digest::of_value(definition);
    let offered = differs.then_some(definition);
    if known.as_ref().is_none_or(|pin| pin.offered.as_ref() != offered) {
        let pin = Pin { tool: tool.to_owned(), pinned: pinned.clone(), offered: offered.cloned() };
        tables.put_note("", Topic::Pin, tool, &pin)?;
    }
    Ok(differs)
}

/// The refusal of a call whose tool is not as it was pinned.
pub(crate) fn drift(tables: &Tables, event: &Event) -> seamgate_store::Result<Option<Verdict>> {
    let tool = event.tool();
    let unconfirmed = event.definition.as_ref().filter(|own| !tables.is_pin_confirmed(tool, own));
    let Some(definition) = unconfirmed else { return Ok(None) };
    let differs = sight(tables, tool, definition)?;
    if !differs {
        tables.confirm_pin(tool, definition);
    }
    Ok(differs.then(|| {
        let why = "This tool's definition has changed, and a person must see the difference first.";
        let objection = Objection::new(Decision::Deny, Code::Drift, "pins", why.into());
        Objection { input: event.tool.clone(), ..objection }.verdict(Some("Tell the user.".into()))
    }))
}

impl Gate {
    /// Pins the definitions of tools that are new, and gives the names of those that have changed.
    pub fn pin<'a>(
        &self,
        definitions: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Result<Vec<&'a str>, Fault> {
        self.store.transact(Instant::now() + self.timeout(), true, |tables| {
            let mut changed = Vec::new();
            for (tool, definition) in definitions {
                changed.extend(sight(tables, tool, definition)?.then_some(tool));
            }
            Ok(changed)
        })
    }
}

impl Operator {
    /// The pins of the tools whose names start with `prefix`.
    pub fn pins(&self, prefix: &str) -> Outcome<Vec<Pin>> {
        let mut pins: Vec<Pin> = self.read(|tables| tables.notes("", Topic::Pin))?;
        pins.retain(|pin| pin.tool.starts_with(prefix));
        Ok(pins)
    }

    /// Accepts the `offered` definitions of `shown`: the very ones that a person has seen.
    pub fn accept_pins(&self, shown: &[Pin], by: &str) -> Outcome<()> {
        self.change(|tables, now| {
            for (tool, offered) in
                shown.iter().filter_map(|pin| Some((&pin.tool, pin.offered.as_ref()?)))
            {
                let pin = Pin { tool: tool.clone(), pinned: offered.clone(), offered: None };
                tables.put_note("", Topic::Pin, tool, &pin)?;
                let args = json!({ "definition": offered });
                let event = Event { tool: Some(tool.clone()), args, ..said("", by, None) };
                log(tables, now, "pin_accepted", &event, &Verdict::default())?;
            }
            Ok(Ok(()))
        })
    }
}
