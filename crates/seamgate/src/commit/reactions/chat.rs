//! A message for Slack, or for a chat that takes Slack's webhooks.

use serde_json::{Value, json};

use crate::base::digest::scalar_text;
use crate::base::text::visible;

/// Slack refuses a section of over 3,000 characters.
const NAME_BYTES: usize = 120;
const TEXT_BYTES: usize = 600;

/// What `body` tells, in Slack's markup.
pub(super) fn text(body: &Value) -> String {
    let name = |field: &str| quoted(&body[field], NAME_BYTES);
    let ticket = body["ticket"].as_str().unwrap_or_default();
    let (actor, decider) = (name("actor").unwrap_or("An agent".into()), name("decided_by"));
    let decider = decider.unwrap_or("A person".into());
    let event = body["event"].as_str().unwrap_or_default();
    let heading = match (event, body["decision"].as_str()) {
        ("ticket_opened", _) => format!("{actor} needs approval: ticket {ticket}"),
        ("ticket_approved", _) => format!("{decider} approved ticket {ticket}"),
        ("ticket_rejected", _) => format!("{decider} rejected ticket {ticket}"),
        ("ticket_withdrawn", _) => format!("{decider} withdrew the approval of ticket {ticket}"),
        ("run_suspended", _) => format!("{actor} is suspended"),
        (_, Some(decision @ ("ask" | "deny"))) => format!("{actor}: {decision} at `{event}`"),
        _ => format!("{actor}: `{event}`"),
    };
    let args = &body["args"];
    let main = ["command", "file_path", "url"].iter().find_map(|own| args.get(own));
    let action = name("tool").map(|tool| {
        format!("{tool} {}", quoted(main.unwrap_or(args), TEXT_BYTES).unwrap_or_default())
    });
    let parts = [
        ("Action", action),
        ("Why", quoted(&body["reason"], TEXT_BYTES).or_else(|| quoted(&body["text"], TEXT_BYTES))),
        ("Rule", name("rule")),
        ("Run", name("run")),
        ("Approvers", name("approvers").filter(|_| event == "ticket_opened")),
        ("Note", quoted(&body["note"], TEXT_BYTES / 2)),
    ];
    let mut lines = vec![heading];
    lines.extend(parts.into_iter().filter_map(|(label, text)| Some(format!("{label}: {}", text?))));
    let (link, page) = (body["link"].as_str(), if ticket.is_empty() { "run" } else { "ticket" });
    let link = link.filter(|own| own.len() < TEXT_BYTES);
    lines.extend(link.map(|link| format!("<{link}|Open the {page}>")));
    if event == "ticket_opened" {
        lines.push(format!("To approve at a terminal: `seamgate approve {ticket}`"));
    }
    lines.join("\n")
}

pub(super) fn message(body: &Value) -> Value {
    let text = text(body);
    // `verbatim` keeps Slack from finding links and names by itself.
    let section = json!({"type": "mrkdwn", "text": text, "verbatim": true});
    json!({
        "text": text, "blocks": [{"type": "section", "text": section}],
        "unfurl_links": false, "unfurl_media": false,
    })
}

/// `value` as a span of code that it cannot end, and in which nothing mentions or links.
fn quoted(value: &Value, most: usize) -> Option<String> {
    let text = match value {
        Value::Null => return None,
        Value::Array(items) => items.iter().map(scalar_text).collect::<Vec<_>>().join(", "),
        other => scalar_text(
            other.get("excerpt").filter(|_| other["sha256"].is_string()).unwrap_or(other),
        ),
    };
    let mut span = String::from('`');
    for character in visible(text.trim()).chars() {
        if span.len() > most {
            span.push('…');
            break;
        }
        match character {
            '&' => span.push_str("&amp;"),
            '<' => span.push_str("&lt;"),
            '>' => span.push_str("&gt;"),
            '`' => span.push('ˋ'),
            // An invisible joiner spoils `@channel` and `://` in chats that ignore `verbatim`.
            '@' => span.push_str("@\u{2060}"),
            '/' if span.ends_with(':') => span.push_str("\u{2060}/"),
            other => span.push(other),
        }
    }
    (span.len() > 1).then(|| span + "`")
}
