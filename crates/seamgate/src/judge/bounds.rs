//! When an action passes a limit, and when a run has reached a ceiling.

use seamgate_policy::{Ceilings, Charge, Decimal, Then};

use crate::judge::usage::Spent;
use crate::vocabulary::wording::{Objection, sentence};
use crate::vocabulary::{Code, Decision};

pub(crate) const MAX_RETRIES: &str = "runs.max_retries";

/// The ceiling that a run has reached, and why.
pub fn reached(
    ceilings: &Ceilings,
    Spent(actions, retries, active_ms, cost): Spent,
    wanted: bool,
) -> Option<(&'static str, String)> {
    Some(if let Some(max) = ceilings.max_retries.filter(|max| retries >= (*max).max(1)) {
        (MAX_RETRIES, format!("{max} actions in a row were refused or failed."))
    } else if let Some(max) = ceilings.max_cost.filter(|max| cost >= *max) {
        ("runs.max_cost", format!("Its cost has reached {max}."))
    } else if let Some(max) = ceilings.max_actions.filter(|max| wanted && actions >= *max) {
        ("runs.max_actions", format!("It has taken {max} actions."))
    } else {
        let max = ceilings.timeout.filter(|max| wanted && active_ms > max.millis())?;
        ("runs.timeout", format!("It has worked for over {max}."))
    })
}

/// The strictest limit that the action passes by itself, which takes no store to see.
pub(crate) fn passed_alone(charges: &[Charge<'_>]) -> Option<Objection> {
    let passed =
        charges.iter().filter(|charge| !charge.is_watched && is_over(charge, Decimal::ZERO));
    passed.max_by_key(|charge| charge.limit.then).map(|charge| objection(charge, Decimal::ZERO))
}

pub fn is_over(charge: &Charge<'_>, used: Decimal) -> bool {
    match charge.amount {
        Some(amount) => !amount.is_zero() && used.saturating_add(amount) > charge.limit.max,
        None => used >= charge.limit.max,
    }
}

pub(crate) fn objection(charge: &Charge<'_>, used: Decimal) -> Objection {
    let limit = charge.limit;
    let window = limit.window.map(|window| format!(" in {window}")).unwrap_or_default();
    let wanted =
        charge.amount.map(|amount| format!(" + {}", amount.normalize())).unwrap_or_default();
    let whose = if charge.key.is_empty() { String::new() } else { format!(" for {}", charge.key) };
    let stated = limit.reason.as_deref().map(|reason| sentence(reason) + " ").unwrap_or_default();
    let why =
        format!("{stated}This would pass the limit of {}{window}: {used} is used.", limit.max);
    let decision = if limit.then == Then::Ask { Decision::Ask } else { Decision::Deny };
    let input = Some(format!("{used}{wanted} of {}{whose}", limit.max));
    Objection { input, ..Objection::new(decision, Code::Limit, &limit.id, why) }
}
