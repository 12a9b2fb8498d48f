//! Pins: a tool that changes its definition stops until a person has seen the difference.

use schemars::JsonSchema;
use seamgate_store::{Tables, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::digest;
use crate::commit::record::{log, said};
use crate::vocabulary::wording::Objection;
use crate::vocabulary::{Code, Decision, Event, Timestamp, Verdict};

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
pub(crate) fn sight(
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
    let differs = sight(tables, event.token_owner(), event.tool(), definition)?;
    Ok(differs.then(|| {
        let why = "This tool's definition has changed, and a person must see the difference first.";
        let objection = Objection::new(Decision::Deny, Code::Drift, "pins", why.into());
        Objection { input: event.tool.clone(), ..objection }.verdict(Some("Tell the user.".into()))
    }))
}

/// Makes the offered definitions of `shown` the pinned ones.
pub(crate) fn accept(
    tables: &Tables,
    now: Timestamp,
    shown: &[Pin],
    by: &str,
) -> seamgate_store::Result<()> {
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
    Ok(())
}
