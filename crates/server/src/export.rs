//! Sends records to an OpenTelemetry collector, as OTLP/HTTP logs in JSON.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use seamgate::Record;
use seamgate_http::{Client, Headers, JSON, Url, is_field_name};
use seamgate_insight::{EXPORT_TURN, Insight};
use serde_json::{Value, json};

use crate::site::Team;
use crate::{Error, report};

/// The most records that one request carries.
const MAX_RECORDS: usize = 512;
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// How long the export rests when it is up to date, and at most after failures.
const REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(60);
/// The fields of a record that can be searched without reading its body.
const ATTRIBUTES: [&str; 10] = [
    "run",
    "call",
    "actor",
    "environment",
    "tool",
    "decision",
    "code",
    "rule",
    "ticket",
    "execution_id",
];

/// An OTLP/HTTP endpoint for logs.
pub struct Collector {
    endpoint: String,
    client: Client,
    /// How many records the next request may carry.
    size: usize,
    /// How many requests in a row have failed.
    failures: u32,
}

struct Failure {
    cause: String,
    retry_after: Option<Duration>,
}

impl Collector {
    /// `/v1/logs` is added to a `url` that does not end so. `headers` are `NAME=VALUE,…` with
    /// percent-encoded values, as in `OTEL_EXPORTER_OTLP_HEADERS`.
    pub fn new(url: &str, headers: &str) -> Result<Self, Error> {
        let bad = |cause: &dyn std::fmt::Display| Error(format!("for the export, {cause}"));
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let base = base.trim_end_matches('/').trim_end_matches("/v1/logs");
        let endpoint = format!("{base}/v1/logs{query}");
        let url: Url = endpoint.parse().map_err(|cause| bad(&cause))?;
        let mut fields = Headers::default();
        for pair in headers.split(',').filter(|pair| !pair.trim().is_empty()) {
            let pair = pair.split_once('=').filter(|(name, _)| is_field_name(name.trim()));
            let (name, value) = pair.ok_or_else(|| bad(&"headers are written NAME=VALUE,…"))?;
            let value = percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy();
            fields.set(&name.trim().to_ascii_lowercase(), value);
        }
        let client = Client::new(url, fields).map_err(|error| bad(&error))?;
        Ok(Self { endpoint, client, size: MAX_RECORDS, failures: 0 })
    }

    /// Sends what is next, and says how long to rest.
    pub(crate) fn step(&mut self, team: &Team) -> Duration {
        let mut failure = None;
        let sent = Insight::of(&team.operator).export(&self.endpoint, self.size, |records| {
            failure = self.send(records).err();
            failure.is_none()
        });
        if let Some(Failure { cause, retry_after }) = failure {
            team.judges.metrics.count_export_failure();
            if self.failures == 0 {
                report(format_args!("records wait to be exported: {cause}"));
            }
            // In case it was their number or weight.
            (self.size, self.failures) = (self.size.div_ceil(2), self.failures + 1);
            let jitter = 0.5 + (RandomState::new().hash_one(()) % 500) as f64 / 1000.0;
            let backoff = (REST * (1 << (self.failures - 1).min(6))).mul_f64(jitter);
            return retry_after.map_or(backoff, |asked| asked.max(REST)).min(LONGEST_REST);
        }
        // A lost store is reported by those who need it more.
        let sent = sent.unwrap_or_default();
        let is_behind = sent == self.size;
        if sent > 0 {
            team.judges.metrics.count_exported(sent);
            if std::mem::take(&mut self.failures) > 0 {
                report("the export goes on");
            }
            self.size = MAX_RECORDS.min(self.size + self.size.div_ceil(8));
        }
        if is_behind { Duration::ZERO } else { REST }
    }

    fn send(&self, records: &[Record]) -> Result<(), Failure> {
        let (headers, body) = (Headers::default().with("content-type", JSON), request(records));
        let deadline = Instant::now() + EXPORT_TURN * 2 / 3;
        let reply = self.client.fetch("POST", "", headers, &body, deadline, MAX_ANSWER_BYTES);
        let reply =
            reply.map_err(|error| Failure { cause: error.to_string(), retry_after: None })?;
        let told: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if !(200..300).contains(&reply.status) {
            let words = told["message"].as_str().unwrap_or_default();
            let cause = format!("the collector answered with status {} {words:.200}", reply.status);
            let seconds = reply.headers.get("retry-after").and_then(|own| own.parse().ok());
            return Err(Failure { cause, retry_after: seconds.map(Duration::from_secs) });
        }
        // The protocol forbids sending these again, and does not say which they were.
        if let Some(words) =
            told["partialSuccess"]["errorMessage"].as_str().filter(|own| !own.is_empty())
        {
            report(format_args!("the collector took records only in part: {words:.200}"));
        }
        Ok(())
    }
}

fn attribute(key: &str, text: &str) -> Value {
    json!({"key": key, "value": {"stringValue": text}})
}

/// An `ExportLogsServiceRequest`.
fn request(records: &[Record]) -> String {
    let version = env!("CARGO_PKG_VERSION");
    let resource = [attribute("service.name", "seamgate"), attribute("service.version", version)];
    // One record at a time, since a tree of them all would weigh megabytes.
    let records: Vec<_> = records.iter().map(|record| log_record(record).to_string()).collect();
    format!(
        r#"{{"resourceLogs":[{{"resource":{},"scopeLogs":[{{"scope":{},"logRecords":[{}]}}]}}]}}"#,
        json!({"attributes": resource}),
        json!({"name": "seamgate", "version": version}),
        records.join(","),
    )
}

fn log_record(record: &Record) -> Value {
    let fields: Value = serde_json::from_str(&record.body).unwrap_or_default();
    let (severity, word) = match fields["decision"].as_str() {
        _ if !fields["fault"].is_null() => (17, "ERROR"),
        Some("ask" | "deny") => (13, "WARN"),
        _ => (9, "INFO"),
    };
    let mut attributes = vec![
        attribute("log.record.uid", &record.hash),
        json!({"key": "seamgate.seq", "value": {"intValue": record.seq.to_string()}}),
    ];
    let given = |name| Some(attribute(&format!("seamgate.{name}"), fields[name].as_str()?));
    attributes.extend(ATTRIBUTES.into_iter().filter_map(given));
    let time = record.time.as_nanosecond().to_string();
    json!({
        "timeUnixNano": time,
        "observedTimeUnixNano": time,
        "severityNumber": severity,
        "severityText": word,
        "eventName": format!("seamgate.{}", fields["event"].as_str().unwrap_or_default()),
        "body": {"stringValue": record.to_json()},
        "attributes": attributes,
    })
}
