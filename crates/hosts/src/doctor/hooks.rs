//! Examines the hosts that have command hooks.

use std::path::Path;

use seamgate::Seam;
use serde_json::Value;

use super::{Exam, RUN_INIT, Status, canary, folder_trust};
use crate::Agent;
use crate::config::Config;
use crate::wiring::codex_trust;
use crate::wiring::entry::{self, Listed, Runs};

/// A hook in one of the host's files.
struct Found<'a> {
    config: &'a Config,
    hook: Listed<'a>,
    runs: Option<Runs<'a>>,
}

/// Returns whether an administrator installed the hook.
pub fn examine(exam: &mut Exam, configs: &[Config]) -> bool {
    let (machine, agent) = (exam.machine, exam.agent);
    let switched_off =
        |config: &Config| agent == Agent::Copilot && config.value["disableAllHooks"] == true;
    let all = configs.iter().filter(|config| !switched_off(config)).flat_map(|config| {
        let found = move |hook| Found::new(config, hook);
        entry::listed(&config.value).into_iter().map(found)
    });
    let (ours, others): (Vec<_>, Vec<_>) = all.partition(|found| calls_gate(exam, found));

    let Some(&(before_action, _)) = agent.hooks().first() else { return false };
    let guards: Vec<_> = ours.iter().filter(|found| found.is_at(before_action)).collect();
    let Some(guard) = guards.first() else {
        exam.not_installed();
        return false;
    };
    let file = &guard.config.path;
    exam.ok(format!("the hook is installed in {}", file.display()));
    if let [_, second, ..] = guards[..] {
        exam.judged_twice(&second.config.path);
    }

    examine_guard(exam, guard);
    let wired = |event: &str| ours.iter().any(|found| found.is_at(event));
    let missing: Vec<_> =
        agent.hooks().iter().map(|(name, _)| *name).filter(|name| !wired(name)).collect();
    if !missing.is_empty() {
        exam.warn(format!("the gate does not hear {}", missing.join(", ")), RUN_INIT);
    }
    if agent == Agent::Codex {
        examine_approvals(exam, configs, &ours);
    }
    folder_trust::examine(exam, configs, machine.is_projects(agent, file));

    for other in others.iter().filter(|found| found.can_rewrite(agent, before_action)) {
        let name =
            other.runs.as_ref().map_or_else(|| other.hook.entry["type"].to_string(), Runs::text);
        exam.could_rewrite(format!("the hook `{name}` in {}", other.config.path.display()));
    }
    guards.iter().any(|guard| guard.config.path.starts_with(&machine.etc))
}

impl<'a> Found<'a> {
    fn new(config: &'a Config, hook: Listed<'a>) -> Self {
        Self { config, hook, runs: Runs::of(hook.entry) }
    }

    /// Copilot also runs events that are spelled as Claude Code spells them.
    fn is_at(&self, event: &str) -> bool {
        self.hook.event.eq_ignore_ascii_case(event)
    }

    fn can_rewrite(&self, agent: Agent, before_action: &str) -> bool {
        self.is_at(before_action) || (agent == Agent::Claude && self.is_at("PermissionRequest"))
    }
}

/// Whether the hook calls the gate for this host, perhaps inside a command of the user's own.
fn calls_gate(exam: &Exam, found: &Found) -> bool {
    let claudes = found.config.path.parent().is_some_and(|folder| folder.ends_with(".claude"));
    let adapter = if claudes { Agent::Claude } else { exam.agent };
    let text = found.runs.as_ref().map(Runs::text).unwrap_or_default();
    entry::is_ours(exam.machine, adapter, found.hook.entry)
        || (text.contains("seamgate") && text.contains(&format!("hook {adapter}")))
}

fn examine_guard(exam: &mut Exam, guard: &Found) {
    let Listed { entry, matcher, .. } = guard.hook;
    let Some(runs) = &guard.runs else { return };
    let narrowed = matcher.filter(|only| !["", "*", ".*"].contains(only)).or(entry["if"].as_str());
    if let Some(only) = narrowed {
        exam.off(format!("the hook sees only `{only}`; everything else runs unjudged"), RUN_INIT);
    }
    if entry["async"] == true || entry["asyncRewake"] == true {
        exam.off("the hook is `async`, so the host does not wait for its verdict".into(), RUN_INIT);
    }

    let text = runs.text();
    let crash_refuses = match entry::fail_closed_switch(exam.agent) {
        Some((key, on)) => entry[key] == on,
        None => exam.agent == Agent::Copilot || text.contains("exit 2"),
    };
    if !crash_refuses {
        exam.warn("the hook fails open: if it crashes, the action runs".into(), RUN_INIT);
    } else if entry::fail_closed_switch(exam.agent).is_none() && !text.contains("timeout") {
        let mend = "put coreutils' `timeout` on PATH and run `seamgate init`";
        exam.warn("the hook fails open if it hangs past its own deadline".into(), mend);
    }
    canary::examine(exam, &guard.config.path, runs);
}

fn examine_approvals(exam: &mut Exam, configs: &[Config], ours: &[Found]) {
    let user = exam.machine.folder(Agent::Codex).join("config.toml");
    let config = configs.iter().find(|config| config.path == user);
    let config = config.map_or(&Value::Null, |config| &config.value);
    let managed = |file: &Path| file.starts_with(&exam.machine.etc);
    let skipped = |Found { config: Config { path, .. }, hook, .. }: &&Found| {
        !managed(path) && !codex_trust::approved(config, path, hook)
    };
    let skipped: Vec<_> = ours.iter().filter(skipped).map(|found| found.hook.event).collect();
    if !skipped.is_empty() {
        let guard =
            skipped.iter().any(|name| Agent::Codex.seam_of(name) == Some(Seam::BeforeAction));
        exam.report(
            if guard { Status::Off } else { Status::Warning },
            format!(
                "Codex skips {}: not trusted, or disabled, in {}",
                skipped.join(", "),
                user.display()
            ),
            "run `seamgate init`, or approve them under /hooks in Codex",
        );
    }
}
