//! Reads what a Claude Code hook answers.

use seamgate_policy::Answer;
use serde_json::Value;

use crate::outside::Ended;
use crate::vocabulary::wording::plain;

const BLOCKS: i32 = 2;

/// An objection counts however the script ended. A pass counts only from one that ended well.
pub(super) fn answer(ended: &Ended, payload: &Value) -> Result<Answer, String> {
    match (ended.status.code(), printed(&ended.stdout, payload)) {
        (Some(BLOCKS), Ok(Answer::Deny(Some(reason)))) => Ok(Answer::Deny(Some(reason))),
        (Some(BLOCKS), _) => {
            let is_text = !ended.stdout.trim_start().starts_with('{');
            let said = Some(&ended.stderr).filter(|own| !own.trim().is_empty());
            Ok(Answer::Deny(said.or(is_text.then_some(&ended.stdout)).cloned()))
        }
        (_, Ok(objection @ Answer::Deny(_))) => Ok(objection),
        (Some(0), Ok(Answer::Pass)) if ended.left_children => {
            Err("it left processes running, which were ended".into())
        }
        (Some(0), answer) | (_, answer @ Ok(Answer::Ask(_))) => answer,
        _ => Err(ended.failure()),
    }
}

/// The decision in a hook's output. Text that holds no JSON is a pass.
pub(super) fn printed(output: &str, payload: &Value) -> Result<Answer, String> {
    let output = output.trim_start_matches('\u{feff}').trim();
    // A shell's profile may have printed a greeting first.
    let start = if output.starts_with('{') { Some(0) } else { output.find("\n{") };
    let Some(start) = start else { return Ok(Answer::Pass) };
    let mut values = serde_json::Deserializer::from_str(&output[start..]).into_iter::<Value>();
    let mut answer = match values.next() {
        Some(Ok(first)) => decision(&first, payload)?,
        Some(Err(error)) if start == 0 => return Err(format!("its answer is not JSON: {error}")),
        _ => return Ok(Answer::Pass),
    };
    for next in values.map_while(Result::ok) {
        answer = stricter(answer, decision(&next, payload)?);
    }
    Ok(answer)
}

pub(super) fn stricter(one: Answer, other: Answer) -> Answer {
    match (one, other) {
        (denial @ Answer::Deny(_), _) | (_, denial @ Answer::Deny(_)) => denial,
        (Answer::Pass, answer) | (answer, _) => answer,
    }
}

fn decision(reply: &Value, payload: &Value) -> Result<Answer, String> {
    let specific = &reply["hookSpecificOutput"];
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let said = [
        (&specific["permissionDecision"], &specific["permissionDecisionReason"]),
        (&reply["permissionDecision"], &reply["permissionDecisionReason"]),
        (&reply["decision"], &reply["reason"]),
    ];
    let mut answer = match reply["continue"].as_bool() {
        Some(false) => Answer::Deny(text(&reply["stopReason"]).or_else(|| text(&reply["reason"]))),
        _ => Answer::Pass,
    };
    let mut unknown = None;
    for (word, reason) in said.into_iter().filter(|own| !own.0.is_null()) {
        match named(word, text(reason).or_else(|| text(&reply["systemMessage"]))) {
            Ok(said) => answer = stricter(said, answer),
            Err(cause) => unknown = Some(cause),
        }
    }
    // The script has agreed only to an action that will not be the one that runs.
    let mut changes = specific["updatedInput"].as_object().into_iter().flatten();
    if changes.any(|(name, value)| payload["tool_input"][name] != *value) {
        let why = "A check would change this action's arguments, which a check cannot do.";
        answer = stricter(answer, Answer::Ask(Some(why.into())));
    }
    unknown.filter(|_| answer == Answer::Pass).map_or(Ok(answer), Err)
}

/// The answer that a decision's `word` stands for.
pub(super) fn named(word: &Value, reason: Option<String>) -> Result<Answer, String> {
    match word.as_str().unwrap_or_default().to_ascii_lowercase().as_str() {
        "deny" | "block" => Ok(Answer::Deny(reason)),
        "ask" => Ok(Answer::Ask(reason)),
        "allow" | "approve" | "defer" => Ok(Answer::Pass),
        _ => Err(format!("its decision {} is not allow, ask or deny", plain(&word.to_string()))),
    }
}
