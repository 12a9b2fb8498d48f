//! `seamgate doctor`.

use std::io;
use std::process::ExitCode;

use seamgate::Options;
use seamgate_hosts::{Agent, Finding, Machine, Status, examine, examine_gate};

use super::contain;
use super::init::chosen;
use crate::output::{Outcome, Output, Tone, name};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate doctor\n  seamgate doctor --host claude --json")]
pub struct Doctor {
    /// claude, codex, gemini, copilot, cursor or opencode; every host found if none is named
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<Agent>,
}

impl Doctor {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let machine = Machine::here()?;
        let hosts = chosen(self.hosts, &machine);
        let mut findings: Vec<_> = hosts.iter().flat_map(|&host| examine(&machine, host)).collect();
        findings.extend(examine_gate(options.clone(), &hosts));
        let containment = seamgate_contain::report(options);
        findings.extend(contain::findings(&containment));
        for finding in &findings {
            output.item(finding, show)?;
        }
        containment.iter().try_for_each(|report| contain::show(report, output))?;

        let is_off = findings.iter().any(|finding| finding.status == Status::Off);
        output.line("")?;
        output.toned(&[if is_off {
            (Tone::Bad, "The guard is off where marked.")
        } else {
            (Tone::Good, "The guard is on.")
        }])?;
        output.line("It is a filter, not a boundary: it judges what an agent proposes, not all that a program then does.")?;
        output.line("Only `seamgate contain` is a boundary.")?;
        Ok(if is_off { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn show(output: &mut Output, finding: &Finding) -> io::Result<()> {
    let subject = finding.host.map_or("gate", Agent::name);
    output.headed(
        &format!("{:8}", name(&finding.status)),
        format!(" {subject:9} {}", finding.what),
    )?;
    finding.mend.iter().try_for_each(|mend| output.line(format!("{:18} To mend: {mend}", "")))
}
