//! `seamgate scan`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use seamgate::Options;
use seamgate_scan::{Finding, Report, Request, Status};

use crate::output::{Outcome, Output, Tone, count, name, progress};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate scan\n  seamgate scan src --sarif > scan.sarif")]
pub struct Scan {
    /// Files and folders of Python, JavaScript and TypeScript; by default the current folder
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also list what is gated, allowed or in the baseline
    #[arg(long)]
    all: bool,
    /// Print a SARIF 2.1.0 log
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Accept today's ungated side effects, so that only new ones fail
    #[arg(long)]
    update_baseline: bool,
    /// Write the list of every side effect, which later scans must agree with
    #[arg(long)]
    update_crossings: bool,
}

impl Scan {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let Self { paths, all, sarif, update_baseline, update_crossings } = self;
        let Options { cwd, home, policy, .. } = options;
        let request = Request { paths, cwd, home, policy, update_baseline, update_crossings };
        let bar = progress("Scanning");
        let report = seamgate_scan::scan_telling(&request, &|files| {
            bar.set_length(files as u64);
            bar.inc(1);
        })?;
        drop(bar);
        if sarif {
            output.json = true;
            output.verbatim(&format!("{:#}", report.sarif(all)))?;
        } else {
            for finding in report.findings.iter().filter(|own| own.status == Status::Unseen && !all)
            {
                show(output, finding)?;
            }
            for finding in report.findings.iter().filter(|own| all || own.fails()) {
                output.item(finding, show)?;
            }
        }
        if output.json {
            let mut errors = report.findings.iter().filter(|own| own.status == Status::Error);
            errors.try_for_each(|error| show(output, error))?;
        }
        output.flush()?;
        summarise(&report, update_baseline || update_crossings, output)?;
        Ok(if report.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn show(output: &mut Output, finding: &Finding) -> io::Result<()> {
    let place = format!("{}:{}:{}: ", finding.path, finding.line, finding.column);
    output.toned(&[(Tone::Plain, &place), (Tone::of(&name(&finding.status)), &finding.describe())])
}

fn summarise(report: &Report, updates: bool, output: &mut Output) -> io::Result<()> {
    report.notes().iter().try_for_each(|note| output.line(note))?;
    report.written.iter().try_for_each(|file| output.line(format!("Wrote {file}.")))?;
    if updates && report.written.is_empty() {
        output.line("Nothing was written, because some files could not be scanned.")?;
    }
    let others = [
        (Status::Gated, "gated"),
        (Status::Allowed, "allowed"),
        (Status::Baseline, "in the baseline"),
        (Status::Unseen, "not seen"),
        (Status::Error, "could not be scanned"),
    ];
    let others = others.iter().map(|(status, name)| (report.count(*status), name));
    let others: String =
        others.filter(|own| own.0 > 0).map(|(number, name)| format!(", {number} {name}")).collect();
    let ungated = report.count(Status::Ungated);
    output.line(format!(
        "Scanned {}: {}{others}.",
        count(report.files, "file"),
        count(ungated, "ungated side effect")
    ))?;
    if ungated > 0 {
        output.line("Put each behind gate.tool, or name it with a reason under scan.allow in seamgate.yaml.")?;
    }
    if !report.unlisted.is_empty() || !report.gone.is_empty() {
        output.line("Run `seamgate scan --update-crossings`, and commit the list for review.")?;
    }
    Ok(())
}
