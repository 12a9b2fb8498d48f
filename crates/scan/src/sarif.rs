//! A report as SARIF 2.1.0, which code hosts show beside the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::{Value, json};

use crate::{Finding, Report, Status, digest};

impl Report {
    /// The log of one run. With `all`, gated calls are in it too, as passes.
    pub fn sarif(&self, all: bool) -> Value {
        let findings: Vec<_> =
            self.findings.iter().filter(|own| all || own.status != Status::Gated).collect();
        let kinds: BTreeSet<_> = findings.iter().map(|own| own.kind).collect();
        let rules = kinds
            .iter()
            .map(|kind| json!({"id": kind, "shortDescription": {"text": kind.describe()}}));
        let mut seen = BTreeMap::new();
        let results = findings.iter().map(|own| {
            let identity = format!("{}\n{}\n{}", own.project_path, own.function, own.call);
            let count: &mut usize = seen.entry(identity.clone()).or_default();
            *count += 1;
            result(own, &format!("{}:{count}", digest(&identity)))
        });
        let notes = self
            .notes()
            .into_iter()
            .map(|note| json!({"level": "warning", "message": {"text": note}}));
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {
                    "name": "seamgate",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": rules.collect::<Value>(),
                }},
                "invocations": [{
                    "executionSuccessful": self.count(Status::Error) == 0,
                    "toolExecutionNotifications": notes.collect::<Value>(),
                }],
                "columnKind": "unicodeCodePoints",
                "results": results.collect::<Value>(),
            }],
        })
    }
}

fn result(finding: &Finding, fingerprint: &str) -> Value {
    let file = match uri(&finding.project_path) {
        uri if uri.starts_with('/') => json!({"uri": format!("file://{uri}")}),
        uri => json!({"uri": uri, "uriBaseId": "%SRCROOT%"}),
    };
    let mut result = json!({
        "ruleId": finding.kind,
        "level": if finding.fails() { "error" } else { "note" },
        "message": {"text": finding.describe()},
        "locations": [{"physicalLocation": {
            "artifactLocation": file,
            "region": {"startLine": finding.line, "startColumn": finding.column},
        }}],
        "partialFingerprints": {"crossing/v1": fingerprint},
    });
    match finding.status {
        Status::Gated => (result["kind"], result["level"]) = ("pass".into(), "none".into()),
        Status::Allowed | Status::Baseline => {
            let reason = finding.reason.as_deref().unwrap_or("In the baseline.");
            result["suppressions"] = json!([{"kind": "external", "justification": reason}]);
        }
        _ => {}
    }
    result
}

fn uri(path: &str) -> String {
    path.bytes().fold(String::new(), |mut uri, byte| {
        if byte.is_ascii_alphanumeric() || b"/-._~@".contains(&byte) {
            uri.push(byte.into());
        } else {
            _ = write!(uri, "%{byte:02X}");
        }
        uri
    })
}
