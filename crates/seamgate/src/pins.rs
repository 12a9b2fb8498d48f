//! Pins: a tool that changes its definition stops until a person has seen the difference.

use std::time::Instant;

use schemars::JsonSchema;
use seamgate_store::{Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::operator::{Outcome, log, said};
use crate::wording::Objection;
use crate::{Code, Decision, Event, Fault, Gate, Operator, Page, Verdict, digest};

/// A tool's definition as it was first seen, or last accepted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    /// The tool's full name.
    pub tool: String,
    /// On a server, the actor that is offered it. Two may have different tools of one name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// The definition that holds.
    pub pinned: Value,
    /// The definition that was last offered, if it differs.
    pub offered: Option<Value>,
}

fn key(actor: Option<&str>, tool: &str) -> String {
    actor.map_or_else(|| tool.to_owned(), |actor| format!("{tool}\n{actor}"))
}

/// Pins a new tool, or notes how a known one differs. Says whether it does.
fn sight(
    tables: &Tables,
    actor: Option<&str>,
    tool: &str,
    definition: &Value,
) -> seamgate_store::Result<bool> {
    let known: Option<Pin> = tables.note("", Topic::Pin, &key(actor, tool))?;
    let pinned = known.as_ref().map_or(definition, |pin| &pin.pinned);
    let differs = pinned != definition && digest::of_value(pinned) != digest::of_value(definition);
    let offered = differs.then_some(definition);
    if known.as_ref().is_none_or(|pin| pin.offered.as_ref() != offered) {
        let pin = Pin {
            tool: tool.to_owned(),
            actor: actor.map(str::to_owned),
            pinned: pinned.clone(),
            offered: offered.cloned(),
        };
        tables.put_note("", Topic::Pin, &key(actor, tool), &pin)?;
    }
    Ok(differs)
}

/// The refusal of a call whose tool is not as it was pinned.
pub(crate) fn drift(tables: &Tables, event: &Event) -> seamgate_store::Result<Option<Verdict>> {
    let Some(definition) = &event.definition else { return Ok(None) };
    let key = key(event.token_owner(), event.tool());
    if tables.is_pin_confirmed(&key, definition) {
        return Ok(None);
    }
    let differs = sight(tables, event.token_owner(), event.tool(), definition)?;
    if !differs {
        tables.confirm_pin(&key, definition);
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
        self.pin_for(None, definitions.into_iter().collect())
    }

    /// Like [`Self::pin`], for the owner of a token.
    pub(crate) fn pin_for<'a>(
        &self,
        actor: Option<&str>,
        definitions: Vec<(&'a str, &Value)>,
    ) -> Result<Vec<&'a str>, Fault> {
        let deadline = Instant::now() + self.timeout();
        if definitions.is_empty() {
            return Ok(Vec::new());
        } else if let Some(remote) = &self.remote {
            return remote.pin(definitions, deadline);
        }
        self.store.transact(deadline, true, |tables| {
            let mut changed = Vec::new();
            for &(tool, definition) in &definitions {
                changed.extend(sight(tables, actor, tool, definition)?.then_some(tool));
            }
            Ok(changed)
        })
    }
}

impl Operator {
    /// The pins of the tools whose names start with `prefix`.
    pub fn pins(&self, prefix: &str) -> Outcome<Vec<Pin>> {
        if let Some(remote) = &self.remote {
            let query = vec![("prefix", Some(prefix.to_owned()))];
            return remote.get(&["pins"], &query).map(|page: Page<Pin>| page.items);
        }
        let mut pins: Vec<Pin> = self.read(|tables| tables.notes("", Topic::Pin))?;
        pins.retain(|pin| pin.tool.starts_with(prefix));
        Ok(pins)
    }

    /// Accepts the `offered` definitions of `shown`: the very ones that a person has seen.
    pub fn accept_pins(&self, shown: &[Pin], by: &str) -> Outcome<()> {
        if let Some(remote) = &self.remote {
            return remote.post::<Value>(&["pins", "accept"], &json!({ "pins": shown })).map(drop);
        }
        self.change(|tables, now| {
            for Pin { tool, actor, offered, .. } in shown {
                let Some(offered) = offered else { continue };
                let pin = Pin {
                    tool: tool.clone(),
                    actor: actor.clone(),
                    pinned: offered.clone(),
                    offered: None,
                };
                tables.put_note("", Topic::Pin, &key(actor.as_deref(), tool), &pin)?;
                let args = json!({ "definition": offered });
                let event = Event { tool: Some(tool.clone()), args, ..said("", by, None) };
                log(tables, now, "pin_accepted", &event, &Verdict::default())?;
            }
            Ok(Ok(()))
        })
    }
}
