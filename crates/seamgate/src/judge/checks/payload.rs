//! What a check is told: under any host or interface, what Claude Code would tell a hook.

use seamgate_effects::{Effect, Place, path};
use serde_json::{Value, json};

use crate::base::digest::scalar_text;
use crate::vocabulary::{Event, Seam};

/// An event that is put to checks.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub event: &'a Event,
    pub place: &'a Place,
    pub effects: &'a [Effect],
}

impl Question<'_> {
    /// OPA's `input`: the event's own fields, beside a hook's.
    pub(super) fn input(self) -> Value {
        let event = self.event;
        let mut input = self.hook_payload(event.tool(), event.arguments().clone());
        let own = json!({
            "event": event.event, "run": event.run, "call": event.call, "actor": event.actor,
            "environment": event.environment, "root": self.place.root, "tool": event.tool,
            "args": event.arguments(), "result": event.result, "error": event.error,
            "text": event.text, "effects": self.effects,
        });
        extend(&mut input, own);
        input
    }

    /// One payload; or one for each file of a patch, since a hook expects one file.
    pub(super) fn hook_payloads(self) -> impl Iterator<Item = Value> {
        let (tool, args) = (self.event.tool(), self.event.arguments());
        let changes = args["changes"].as_array().filter(|own| tool == "Edit" && !own.is_empty());
        let files =
            changes.into_iter().flatten().flat_map(|own| [&own["file_path"], &own["move_to"]]);
        let edits = files.filter_map(Value::as_str).map(move |file| {
            let [old, new] = ['-', '+'].map(|sign| patched_lines(&args["patch"], file, sign));
            json!({"file_path": file, "old_string": old, "new_string": new})
        });
        let whole = changes.is_none().then(|| args.clone());
        whole.into_iter().chain(edits).map(move |input| self.hook_payload(tool, input))
    }

    fn hook_payload(self, tool: &str, mut input: Value) -> Value {
        let event = self.event;
        let mut payload = json!({"permission_mode": "default"});
        extend(&mut payload, event.host_fields.clone().into());
        // A client's path would name a file on this machine, which is not its own.
        let transcript = event.transcript_path.as_deref().filter(|_| event.client.is_none());
        let is_file_tool = seamgate_policy::BUILT_IN_TOOLS.contains(&tool);
        if let Some(file) =
            input["file_path"].as_str().filter(|own| is_file_tool && !own.starts_with('/'))
        {
            input["file_path"] = match path::within("~", file) {
                Some(rest) => path::join(&self.place.home, rest).into(),
                None => path::join(&self.place.cwd, file).into(),
            };
        }
        let stop = |name: &str| {
            let reply = event.text.clone().or_else(|| event.result.as_ref().map(scalar_text));
            let is_again = payload["stop_hook_active"] == true;
            json!({
                "hook_event_name": name, "stop_hook_active": is_again,
                "last_assistant_message": reply.unwrap_or_default(),
            })
        };
        let mut own = match (event.event, &event.error) {
            (Seam::BeforeAction, _) => json!({"hook_event_name": "PreToolUse"}),
            (Seam::AfterAction, Some(error)) => {
                json!({"hook_event_name": "PostToolUseFailure", "error": scalar_text(error)})
            }
            (Seam::AfterAction, None) => {
                json!({"hook_event_name": "PostToolUse", "tool_response": self.response()})
            }
            (Seam::Prompt, _) => {
                json!({"hook_event_name": "UserPromptSubmit", "prompt": event.text})
            }
            (Seam::SubagentEnd, _) => stop("SubagentStop"),
            _ => stop("Stop"),
        };
        if matches!(event.event, Seam::BeforeAction | Seam::AfterAction) {
            let call = event.call.as_deref().unwrap_or_default();
            extend(&mut own, json!({"tool_name": tool, "tool_input": input, "tool_use_id": call}));
        }
        extend(&mut payload, own);
        let (cwd, transcript) = (&self.place.cwd, transcript.unwrap_or_default());
        extend(
            &mut payload,
            json!({"session_id": event.run, "cwd": cwd, "transcript_path": transcript}),
        );
        payload
    }

    fn response(self) -> Value {
        match self.event.result.clone().unwrap_or_default() {
            Value::String(stdout) if self.event.tool() == "Bash" => {
                json!({"stdout": stdout, "stderr": "", "interrupted": false})
            }
            result => result,
        }
    }
}

fn extend(object: &mut Value, more: Value) {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
}

/// The lines that `patch` adds to `file`, or with the sign `-` removes from it.
fn patched_lines(patch: &Value, file: &str, sign: char) -> String {
    let mut is_inside = false;
    let lines = patch.as_str().unwrap_or_default().lines().filter_map(|line| {
        if let Some((header, named)) =
            line.trim().strip_prefix("*** ").and_then(|own| own.split_once(':'))
        {
            is_inside = named.trim() == file || is_inside && header == "Move to";
        }
        line.strip_prefix(sign).filter(|_| is_inside)
    });
    lines.collect::<Vec<_>>().join("\n")
}
