//! `seamgate contain`, and what `seamgate doctor` says of it.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use seamgate::{Level, Options, visible};
use seamgate_contain::{Error, Holds, Job, REFUSED, Report};
use seamgate_hosts::{Agent, Finding, Status};
use serde_json::json;

use crate::output::{Output, count, name};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  seamgate contain -- claude\n  seamgate contain -- npm test\n\n\
    The exit code is the command's, or 125 if the sandbox cannot be built."
)]
pub struct Contain {
    /// A host that the command starts under another name, and that needs its history and login
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<Agent>,
    /// The actor of everything inside, whatever an event says
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Contain {
    pub fn run(self, options: Options) -> ExitCode {
        let job = Job { command: self.command, hosts: self.hosts, actor: self.actor };
        seamgate_contain::run(options, &job, &tell).map_or_else(refuse, ExitCode::from)
    }
}

/// The sandbox's first process.
pub fn init(arguments: &[OsString]) -> ExitCode {
    seamgate_contain::init(arguments).map_or_else(refuse, |()| ExitCode::SUCCESS)
}

fn tell(notice: &str) {
    eprintln!("seamgate: {}", visible(notice));
}

fn refuse(error: Error) -> ExitCode {
    tell(&format!("no sandbox: {error}"));
    REFUSED.into()
}

/// What keeps a sandbox from starting here, or weakens it.
pub fn findings(report: &Result<Report, Error>) -> Vec<Finding> {
    let finding = |status, what| Finding { host: None, status, what, mend: None };
    let refusal = |why: &str| {
        finding(Status::Warning, format!("`seamgate contain` cannot start here: {why}"))
    };
    match report {
        Err(error) => vec![refusal(&error.to_string())],
        Ok(Report { obstacle: Some(why), .. }) => vec![refusal(why)],
        Ok(report) => {
            let weaknesses =
                report.weaknesses.iter().map(|what| finding(Status::Warning, what.clone()));
            weaknesses
                .chain([finding(Status::Ok, "`seamgate contain` can start here".into())])
                .collect()
        }
    }
}

/// What is still true if the hook is removed.
pub fn show(report: &Report, output: &mut Output) -> io::Result<()> {
    output.line("")?;
    output.line("If the hook is removed, under `seamgate contain`:")?;
    let mut unlisted = 0;
    for rule in &report.rules {
        let is_listed = rule.level != Level::Pack || rule.holds != Holds::Filtered;
        unlisted += usize::from(!is_listed);
        output.item(rule, |output, rule| match is_listed {
            true => output.line(format!("{:10} {}: {}", name(&rule.holds), rule.rule, rule.why)),
            false => Ok(()),
        })?;
    }
    let others = count(unlisted, "other built-in rule");
    output.line(format!(
        "{:10} {others}, and contracts, tiers, limits and checks of tool calls",
        "filtered"
    ))?;
    output.line("The boundary is drawn when the sandbox starts: a secret that is written later is not hidden.")?;

    output.line("")?;
    let kinds = [("file", &report.credential_files), ("variable", &report.credential_variables)];
    let none = if kinds.iter().all(|(_, names)| names.is_empty()) { " none found" } else { "" };
    output.line(format!("Credentials that an agent can reach without it:{none}"))?;
    for (kind, names) in kinds {
        for name in names {
            let credential = json!({"credential": name, "kind": kind});
            output.item(&credential, |output, _| output.line(format!("{kind:10} {name}")))?;
        }
    }
    Ok(())
}
