//! What the gate is not enforcing or not delivering just now: modes, a pause, checks and reactions.

use seamgate::{Findings, Operator, ReactionStatus};

use super::gate::finding;
use super::{Finding, Status};

pub(super) fn in_policy(found: &Findings) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut say =
        |status, what: &str, mend| findings.push(finding(status, what.into(), Some(mend)));
    if found.is_shadow {
        say(
            Status::Off,
            "the policy is in shadow mode: actions still execute, and what its rules and the packs \
             would have stopped is only recorded",
            "when `seamgate report` looks right, set `mode: enforce` and run `seamgate trust`",
        );
    }
    if found.is_dry_run {
        say(
            Status::Warning,
            "this is a dry run: only reads go through, but an uncontained agent keeps its \
             credentials, and what goes around the gate can still use them",
            "start the agent with `seamgate contain`",
        );
    }
    for flaw in &found.programs {
        say(Status::Warning, flaw, "see to the script, then run `seamgate trust`");
    }
    findings
}

/// A store that cannot be read is reported elsewhere.
pub(super) fn in_state(operator: &Operator) -> Vec<Finding> {
    let pause = operator.current_pause().map(|pause| {
        let (by, until) = (pause.by, pause.until);
        let what = format!(
            "a pause is on until {until:.0}, called by {by}: their own rules only watch, and \
             actions still execute"
        );
        finding(Status::Warning, what, Some("run `seamgate pause --lift`"))
    });
    let failing = operator.reactions().unwrap_or_default().into_iter().filter_map(|status| {
        let ReactionStatus { reaction, waiting, failed, error, .. } = status;
        let what = format!(
            "the reaction {reaction} fails: {} (messages waiting: {waiting}, given up: {failed})",
            error?
        );
        let mend = "see to the receiver, then run `seamgate reactions retry`, or `clear`";
        Some(finding(Status::Warning, what, Some(mend)))
    });
    pause.into_iter().chain(failing).collect()
}
