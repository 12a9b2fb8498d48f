//! Counts, in Prometheus's text format. No label holds anything that a client chose.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use seamgate::{Code, Decision, Seam, Verdict, lock};

/// The upper ends of the latency buckets, in seconds.
const BUCKETS: [f64; 12] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.0, f64::INFINITY];

#[derive(Default)]
pub(crate) struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    requests: BTreeMap<(u16, &'static str), u64>,
    verdicts: BTreeMap<(u8, Decision, Code), (Seam, u64)>,
    faults: BTreeMap<String, u64>,
    latencies: [u64; BUCKETS.len()],
    latency_sum: Duration,
    exported: u64,
    export_failures: u64,
}

/// A page of metrics.
#[derive(Default)]
pub(crate) struct Exposition(pub String);

impl Exposition {
    /// Each sample is what follows the name, and its value.
    fn family<V: Display>(
        &mut self,
        (name, kind): (&str, &str),
        help: &str,
        samples: impl IntoIterator<Item = (String, V)>,
    ) {
        let _ = writeln!(self.0, "# HELP seamgate_{name} {help}\n# TYPE seamgate_{name} {kind}");
        for (labels, value) in samples {
            let _ = writeln!(self.0, "seamgate_{name}{labels} {value}");
        }
    }

    pub fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.family((name, "gauge"), help, [(String::new(), value)]);
    }
}

impl Metrics {
    pub fn count_request(&self, route: &'static str, status: StatusCode) {
        *lock(&self.0).requests.entry((status.as_u16(), route)).or_default() += 1;
    }

    pub fn count_verdict(&self, seam: Seam, verdict: &Verdict, took: Duration) {
        let mut counts = lock(&self.0);
        let key = (seam as u8, verdict.decision, verdict.code);
        counts.verdicts.entry(key).or_insert((seam, 0)).1 += 1;
        if let Some(fault) = &verdict.fault {
            *counts.faults.entry(fault.kind.to_string()).or_default() += 1;
        }
        counts.latencies[BUCKETS.partition_point(|end| *end < took.as_secs_f64())] += 1;
        counts.latency_sum += took;
    }

    pub fn count_exported(&self, records: usize) {
        lock(&self.0).exported += records as u64;
    }

    pub fn count_export_failure(&self) {
        lock(&self.0).export_failures += 1;
    }

    pub fn exposition(&self) -> Exposition {
        let (counts, mut page) = (lock(&self.0), Exposition::default());
        let requests = counts.requests.iter().map(|((status, route), count)| {
            (format!(r#"{{route="{route}",status="{status}"}}"#), count)
        });
        page.family(("http_requests_total", "counter"), "Requests answered.", requests);
        let verdicts = counts.verdicts.iter().map(|((_, decision, code), (seam, count))| {
            (format!(r#"{{event="{seam}",decision="{decision}",code="{code}"}}"#), count)
        });
        page.family(("verdicts_total", "counter"), "Verdicts given.", verdicts);
        let faults = counts.faults.iter().map(|own| (format!(r#"{{kind="{}"}}"#, own.0), own.1));
        page.family(("faults_total", "counter"), "Verdicts that carried a fault.", faults);

        let (mut total, mut samples) = (0, Vec::new());
        for (end, count) in BUCKETS.iter().zip(counts.latencies) {
            total += count;
            let end = if end.is_finite() { end.to_string() } else { "+Inf".into() };
            samples.push((format!(r#"_bucket{{le="{end}"}}"#), total as f64));
        }
        samples.push(("_sum".into(), counts.latency_sum.as_secs_f64()));
        samples.push(("_count".into(), total as f64));
        let help = "Time from an event's arrival to its committed verdict.";
        page.family(("verdict_duration_seconds", "histogram"), help, samples);

        for (name, help, count) in [
            ("exported_records_total", "Records that the collector took.", counts.exported),
            ("export_failures_total", "Exports that failed.", counts.export_failures),
        ] {
            page.family((name, "counter"), help, [(String::new(), count)]);
        }
        page
    }
}
