//! Some hosts run hooks only in a folder that the user trusts.

use std::path::Path;

use super::Exam;
use crate::config::Config;
use crate::{Agent, switches};

/// `in_project`: the hook is in the project's own settings.
pub fn examine(exam: &mut Exam, configs: &[Config], in_project: bool) {
    let (machine, agent) = (exam.machine, exam.agent);
    let project = machine.project.display();
    let mend = format!("start {agent} in {project} and trust the folder");
    let users: Vec<_> =
        configs.iter().filter(|c| !machine.is_projects(agent, &c.path)).cloned().collect();
    let trusted = match agent {
        Agent::Gemini => gemini_trusts(exam, &users),
        Agent::Codex if in_project => Some(users.iter().any(|config| {
            config.value["projects"][project.to_string()]["trust_level"] == "trusted"
        })),
        Agent::Copilot | Agent::Cursor if in_project => {
            let listed = |config: &Config| {
                let folders =
                    ["trustedFolders", "trusted_folders"].map(|key| config.value[key].as_array());
                let mut folders =
                    folders.into_iter().flatten().flatten().filter_map(|dir| dir.as_str());
                folders.any(|folder| machine.project.starts_with(folder))
            };
            users.iter().any(listed).then_some(true)
        }
        _ => Some(true),
    };
    match trusted {
        Some(true) => {}
        Some(false) => exam.off(format!("the hook does not run: {project} is not trusted"), mend),
        None => exam.warn(format!("the hook runs only once {project} is trusted"), mend),
    }
}

/// `None` if Gemini has yet to ask. In a folder that it distrusts, the user's hooks are off too.
fn gemini_trusts(exam: &Exam, configs: &[Config]) -> Option<bool> {
    let machine = exam.machine;
    if let Some(forced) = machine.var("GEMINI_CLI_TRUST_WORKSPACE").and_then(|v| v.parse().ok()) {
        return Some(forced);
    }
    if switches::effective(configs, "security.folderTrust.enabled")
        .is_some_and(|on| on.value == false)
    {
        return Some(true);
    }
    let file = machine.folder(Agent::Gemini).join("trustedFolders.json");
    let rules = Config::read(Agent::Gemini, &file).ok()??.value;
    let covers = |(path, level): &(&String, &serde_json::Value)| {
        let path = Path::new(path);
        let folder = if *level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        machine.project.starts_with(folder.canonicalize().as_deref().unwrap_or(folder))
    };
    let (_, level) = rules.as_object()?.iter().filter(covers).max_by_key(|(path, _)| path.len())?;
    Some(level != "DO_NOT_TRUST")
}
