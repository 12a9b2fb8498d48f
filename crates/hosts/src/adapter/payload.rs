//! The payload that Claude Code introduced and other hosts follow.

use std::path::Path;

use seamgate::{Event, Fault, Host, Origin, Seam};
use serde_json::Value;

use super::bad_input;
use crate::Agent;

/// Events that carry a tool call which another event has the gate judge.
const ECHOES: [&str; 2] = ["PermissionRequest", "PermissionDenied"];

/// Fields that the gate has no use for, and that a hook script run as a check may look at.
const FOR_CHECKS: [&str; 5] =
    ["permission_mode", "agent_id", "agent_type", "model", "stop_hook_active"];

/// The first of these fields that is there.
pub fn field<'a>(payload: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().filter_map(|key| payload.get(key)).find(|value| !value.is_null())
}

/// The first of these fields that holds text.
pub fn text(payload: &Value, keys: &[&str]) -> Option<String> {
    let mut texts = keys.iter().filter_map(|key| payload[key].as_str());
    texts.find(|text| !text.is_empty()).map(Into::into)
}

/// The seam that `hook_event_name` names.
pub fn seam(agent: Agent, payload: &Value) -> Result<Option<Seam>, Fault> {
    let Some(name) = payload["hook_event_name"].as_str() else {
        return Ok(Some(Seam::BeforeAction));
    };
    match agent.seam_of(name) {
        // Most likely another host was wired to this adapter, and silence would let it all run.
        None if payload.get("tool_name").is_some() && !ECHOES.contains(&name) => Err(bad_input(
            format!("`{name}` is not a {agent} event; run `seamgate init` to mend the hook"),
        )),
        seam => Ok(seam),
    }
}

/// An event with the fields that these hosts name alike. Its tool is still the host's own.
pub fn event(seam: Seam, payload: &Value, host: Host) -> Event {
    let mut event = Event {
        event: seam,
        run: text(payload, &["conversation_id", "session_id", "sessionId"]).unwrap_or_default(),
        cwd: text(payload, &["cwd"]),
        turn_end: seam == Seam::StepEnd,
        transcript_path: text(payload, &["transcript_path", "transcriptPath"]),
        origin: Origin::Host(host),
        ..Event::default()
    };
    let passed_on =
        FOR_CHECKS.iter().filter_map(|&key| Some((key.to_owned(), payload.get(key)?.clone())));
    event.host_fields.extend(passed_on);
    match seam {
        Seam::BeforeAction | Seam::AfterAction => {
            event.call = text(payload, &["tool_use_id"]);
            event.tool = text(payload, &["tool_name", "toolName"]);
            event.args = field(payload, &["tool_input", "toolArgs"]).cloned().unwrap_or_default();
        }
        Seam::Prompt => event.text = text(payload, &["prompt"]),
        Seam::Notification => event.text = text(payload, &["message"]),
        Seam::StepEnd | Seam::SubagentEnd => {
            let reply = ["last_assistant_message", "prompt_response", "response", "summary"];
            event.text = text(payload, &reply);
        }
        _ => {}
    }
    event
}

/// Records how the action ended. A tool that returned nothing still has a result.
pub fn conclude(event: &mut Event, result: Option<&Value>, error: Option<&Value>) {
    if event.event == Seam::AfterAction {
        event.error = error.cloned();
        event.result = error.is_none().then(|| result.cloned().unwrap_or_else(|| "".into()));
    }
}

/// The value inside JSON that a host has sent as a string.
pub fn unquoted(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(Value::is_object).unwrap_or(value)
}

/// Moves the event to `folder`, which may be relative to where it was.
pub fn enter(event: &mut Event, folder: &str) {
    let from = event.cwd.as_deref().map(Into::into).or_else(|| std::env::current_dir().ok());
    let to = from.unwrap_or_default().join(Path::new(folder));
    event.cwd = Some(to.to_string_lossy().into_owned());
}
