//! What the gate found in the policy, as it bears on these hosts.

use seamgate::{Fault, Findings};

use super::{Finding, Status};
use crate::Agent;

/// The policy's own findings, and each rule that needs a seam which one of `hosts` lacks.
pub fn examine_policy(found: Result<Findings, Fault>, hosts: &[Agent]) -> Vec<Finding> {
    let finding = |status, what: String, mend: Option<&str>| Finding {
        host: None,
        status,
        what,
        mend: mend.map(Into::into),
    };
    let broken = |what| finding(Status::Off, what, Some("correct it, then run `seamgate test`"));
    let doubt = |what| finding(Status::Warning, what, Some("correct or remove the rule"));
    let found = match found {
        Ok(found) => found,
        Err(fault) => return vec![broken(fault.message)],
    };

    let mut findings: Vec<_> = found.errors.iter().map(|error| broken(error.to_string())).collect();
    if findings.is_empty() {
        let what = match found.files.as_slice() {
            [] => "there is no policy file, so the built-in packs apply".into(),
            files => format!("loaded {}", files.join(", ")),
        };
        findings.push(finding(Status::Ok, what, None));
    }
    findings.extend(found.notice.map(|notice| finding(Status::Warning, notice, None)));
    findings.extend(found.warnings.iter().map(|warning| doubt(warning.to_string())));
    for (rule, by) in &found.shadowed {
        findings.push(doubt(format!("`{rule}` is shadowed: `{by}` always overrules it")));
    }
    for (rule, seam) in &found.seams {
        for &host in hosts.iter().filter(|host| !host.seams().contains(seam)) {
            let seam = serde_json::json!(seam).to_string().replace('"', "`");
            let what = format!("`{rule}` never fires here: {host} has no {seam} seam");
            let mend = Some("move the rule to a seam that this host has");
            findings.push(Finding { host: Some(host), ..finding(Status::Warning, what, mend) });
        }
    }
    findings
}
