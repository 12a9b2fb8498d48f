//! Proves that a host calls the gate and that the gate refuses, or says why not.

mod canary;
mod folder_trust;
mod gate;
mod hooks;
mod modes;
mod opencode;

use std::path::Path;

use serde::Serialize;

pub use self::gate::examine_gate;
use crate::config::{self, Config};
use crate::{Agent, Machine, switches};

/// What mends most faults of the wiring.
const RUN_INIT: &str = "run `seamgate init`";

/// How a finding bears on the guard, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// As it should be.
    Ok,
    /// The guard is on, with a weakness.
    Warning,
    /// Actions can run unjudged, or none can run.
    Off,
}

/// One thing that was checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The host that it is about, if it is about one.
    pub host: Option<Agent>,
    /// How it bears on the guard.
    pub status: Status,
    /// What was found.
    pub what: String,
    /// How to mend it.
    pub mend: Option<String>,
}

/// One host's examination.
struct Exam<'a> {
    machine: &'a Machine,
    agent: Agent,
    findings: Vec<Finding>,
}

/// Checks the host's settings, and runs its hook on an action that must be refused.
pub fn examine(machine: &Machine, agent: Agent) -> Vec<Finding> {
    let mut exam = Exam { machine, agent, findings: Vec::new() };
    let configs = exam.read_settings();
    let managed = match agent {
        Agent::OpenCode => {
            opencode::examine(&mut exam, &configs);
            false
        }
        _ => hooks::examine(&mut exam, &configs),
    };
    exam.switches(&configs, managed);
    exam.findings
}

impl Exam<'_> {
    fn read_settings(&mut self) -> Vec<Config> {
        let mut configs = Vec::new();
        for file in self.machine.settings_files(self.agent) {
            match Config::read(self.agent, &file) {
                Ok(None) => {}
                Ok(Some(config)) => match switches::voiding(self.agent, &config) {
                    Some(setting) => self.warn(
                        format!("{setting}; that is the wrong type, so the whole file is ignored"),
                        "correct the setting",
                    ),
                    None => configs.push(config),
                },
                Err(broken) => self.warn(format!("{broken}; no hook in it runs"), "mend the file"),
            }
        }
        configs
    }

    /// `managed`: an administrator installed the hook, and users' switches do not reach it.
    fn switches(&mut self, configs: &[Config], managed: bool) {
        let (machine, agent) = (self.machine, self.agent);
        // In one of Copilot's hook files, a switch covers that file alone.
        let general = |config: &&Config| !config::is_hooks_only(&config.path);
        let general: Vec<Config> = configs.iter().filter(general).cloned().collect();
        for setting in switches::off(agent, &general) {
            let by_administrator = setting.file.starts_with(&machine.etc);
            let only_managed = setting.key.to_lowercase().contains("managed");
            let reaches = match (managed, only_managed) {
                (true, true) => false,
                (false, false) => true,
                _ => by_administrator,
            };
            if reaches {
                self.off(format!("hooks are off: {setting}"), "remove that setting");
            }
        }
        for (_, name) in switches::VARIABLES.iter().filter(|(host, _)| *host == agent) {
            if machine.var(name).is_some_and(switches::means_yes) {
                self.off(format!("hooks are off: {name} is set"), format!("unset {name}"));
            }
        }

        for key in ["env.SEAMGATE_POLICY", "env.SEAMGATE_HOME"] {
            if let Some(setting) = switches::effective(configs, key) {
                self.warn(
                    format!(
                        "{setting}, so the hook may not use the policy and store examined here"
                    ),
                    "remove that setting, or run `seamgate doctor` with the same variable",
                );
            }
        }

        let mut bypasses: Vec<_> =
            switches::bypassing(agent, configs).iter().map(ToString::to_string).collect();
        if agent == Agent::Copilot
            && machine.var("COPILOT_ALLOW_ALL").is_some_and(switches::means_yes)
        {
            bypasses.push("COPILOT_ALLOW_ALL is set".into());
        }
        if agent == Agent::OpenCode && switches::effective(configs, "permission").is_none() {
            bypasses.push("OpenCode has no `permission` setting".into());
        }
        for bypass in bypasses {
            self.warn(
                format!("bypass mode: {bypass}, so what the gate defers runs unasked"),
                "set `default: ask` or `default: deny` in the policy, if that is not what you want",
            );
        }
    }

    fn ok(&mut self, what: String) {
        self.findings.push(Finding {
            host: Some(self.agent),
            status: Status::Ok,
            what,
            mend: None,
        });
    }

    fn warn(&mut self, what: String, mend: impl Into<String>) {
        self.report(Status::Warning, what, mend);
    }

    fn off(&mut self, what: String, mend: impl Into<String>) {
        self.report(Status::Off, what, mend);
    }

    fn report(&mut self, status: Status, what: String, mend: impl Into<String>) {
        self.findings.push(Finding {
            host: Some(self.agent),
            status,
            what,
            mend: Some(mend.into()),
        });
    }

    fn not_installed(&mut self) {
        let mend = format!("run `seamgate init --host {}`", self.agent);
        self.off("the hook is not installed".into(), mend);
    }

    fn judged_twice(&mut self, second: &Path) {
        let file = second.display();
        self.warn(
            format!(
                "{file} calls the gate too; each action gets one verdict, and waits for both hooks"
            ),
            "keep one of them: `seamgate uninstall --project` removes the project's",
        );
    }

    fn could_rewrite(&mut self, other: String) {
        self.warn(
            format!("{other} could rewrite an action after its verdict"),
            "remove it, or move it under `checks` in the policy, unless you know that it does not",
        );
    }
}
