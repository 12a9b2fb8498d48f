//! `seamgate init` and `uninstall`.

use std::process::ExitCode;

use seamgate::{Operator, Options, lineage, local_user, starter_policy};
use seamgate_hosts::{Agent, Machine, Plan, Scope};
use serde_json::json;

use crate::output::{Outcome, Output};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  seamgate init\n  seamgate init --host codex --project --dry-run"
)]
pub struct Init {
    /// claude, codex, gemini, copilot, cursor or opencode; every host found if none is named
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<Agent>,
    /// Wire the project's settings, not your own
    #[arg(long)]
    project: bool,
    /// Write a policy that refuses whatever it does not allow
    #[arg(long)]
    strict: bool,
    /// Also start the MCP servers in your settings and the project's through the gateway
    #[arg(long)]
    mcp: bool,
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  seamgate uninstall\n  seamgate uninstall --host claude --project"
)]
pub struct Uninstall {
    /// claude, codex, gemini, copilot, cursor or opencode; all of them if none is named
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<Agent>,
    /// Unwire only the project's settings, and leave your own
    #[arg(long)]
    project: bool,
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
}

/// The hosts that are named, or else those found, or else Claude Code.
pub fn chosen(named: Vec<Agent>, machine: &Machine) -> Vec<Agent> {
    let mut hosts = if named.is_empty() { machine.agents() } else { named };
    hosts.sort();
    hosts.dedup();
    if hosts.is_empty() { vec![Agent::Claude] } else { hosts }
}

fn scopes(project_only: bool) -> &'static [Scope] {
    if project_only { &[Scope::Project] } else { &[Scope::Project, Scope::User] }
}

/// A user's settings serve the gate in their home folder too, whichever is named now.
fn require_person(options: &Options, project_only: bool) -> Outcome<()> {
    lineage::require_person(&options.state)?;
    if !project_only {
        lineage::require_person(&Options::usual_state(&options.home))?;
    }
    Ok(())
}

impl Init {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        if !self.dry_run {
            require_person(&options, self.project)?;
        }
        let machine = Machine::here()?;
        let scope = if self.project { Scope::Project } else { Scope::User };
        let hookless = self.hosts.is_empty().then_some(None);
        let hosts = chosen(self.hosts, &machine);
        let mut plan = Plan::default();
        for &host in &hosts {
            plan.install(&machine, host, scope).map_err(|error| {
                format!(
                    "{error}. Nothing was changed; mend the file, or name other hosts with --host."
                )
            })?;
        }

        let mut wrapping = plan.clone();
        let mut servers = Vec::new();
        for client in hosts.iter().copied().map(Some).chain(hookless) {
            for &scope in scopes(self.project) {
                match wrapping.route_servers(&machine, client, scope, false) {
                    Err(error) if self.mcp => {
                        return Err(format!("{error}. Nothing was changed.").into());
                    }
                    routed => servers.extend(routed.unwrap_or_default()),
                }
            }
        }
        if self.mcp {
            plan = wrapping;
        }

        let policy = machine.project.join("seamgate.yaml");
        let in_project = machine.project != machine.home && machine.project.parent().is_some();
        let what = if self.strict { "a policy that denies by default" } else { "a starter policy" };
        let is_new = in_project && plan.create(&policy, starter_policy(self.strict), what);
        carry_out(&plan, self.dry_run, output)?;
        if !self.mcp && !servers.is_empty() {
            let servers = servers.join(", ");
            output.line(format!(
                "To put the gateway before your MCP servers ({servers}), run this again with --mcp."
            ))?;
        }
        if self.strict && !is_new {
            let why = if in_project {
                "there is one; set `default: deny` in it"
            } else {
                "this is no project"
            };
            output.line(format!("No strict policy was written: {why}."))?;
        }
        if self.dry_run {
            return Ok(ExitCode::SUCCESS);
        }

        // Only what was written here is trusted here: a policy that was found may be a stranger's.
        if is_new {
            Operator::new(options).trust(&local_user())?;
        } else if in_project {
            output.line(format!("Kept {}; `seamgate trust` accepts it.", policy.display()))?;
        }
        let names: Vec<_> = hosts.iter().map(|host| host.name()).collect();
        let names = names.join(", ");
        output.line(format!(
            "Wired {names}. Restart any that is running; `seamgate doctor` checks the guard."
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Uninstall {
    pub fn run(self, options: &Options, output: &mut Output) -> Outcome {
        if !self.dry_run {
            require_person(options, self.project)?;
        }
        let machine = Machine::here()?;
        let hookless = self.hosts.is_empty().then_some(None);
        let hosts = if self.hosts.is_empty() { Agent::ALL.into() } else { self.hosts };
        let scopes = scopes(self.project);
        let mut plan = Plan::default();
        // One host's broken file must not keep the gate in the others.
        let mut broken = Vec::new();
        for &host in &hosts {
            broken.extend(
                scopes.iter().filter_map(|&scope| plan.uninstall(&machine, host, scope).err()),
            );
        }
        for client in hosts.into_iter().map(Some).chain(hookless) {
            let unwrap = |&scope| plan.route_servers(&machine, client, scope, true).err();
            let more: Vec<_> =
                scopes.iter().filter_map(unwrap).filter(|own| !broken.contains(own)).collect();
            broken.extend(more);
        }
        carry_out(&plan, self.dry_run, output)?;
        if !broken.is_empty() {
            let broken: Vec<_> = broken.iter().map(ToString::to_string).collect();
            return Err(format!("left as it is: {}", broken.join("; ")).into());
        }
        output.line("The policy and the log stay.")?;
        Ok(ExitCode::SUCCESS)
    }
}

fn carry_out(plan: &Plan, dry_run: bool, output: &mut Output) -> Outcome<()> {
    if !dry_run {
        plan.apply()?;
    }
    for change in &plan.changes {
        let (action, path, diff) =
            (change.action(), change.path.display().to_string(), change.diff());
        let row = json!({
            "host": change.host, "path": path, "action": action, "what": change.what,
            "diff": diff, "applied": !dry_run,
        });
        output.item(&row, |output, _| {
            output.line(format!("{action:6} {path}"))?;
            output.block("       ", &change.what)?;
            if dry_run { output.block("", &diff.replace("\r\n", "\n")) } else { Ok(()) }
        })?;
    }
    match (plan.changes.is_empty(), dry_run) {
        (true, _) => output.line("Nothing to change.")?,
        (false, true) => output.line("This was a dry run; nothing was changed.")?,
        (false, false) => {}
    }
    Ok(())
}
