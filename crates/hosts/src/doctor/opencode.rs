//! Examines OpenCode's plugin.

use super::{Exam, RUN_INIT, canary};
use crate::config::{self, Config};
use crate::machine::files_in;
use crate::wiring::entry::Runs;
use crate::wiring::plugin;
use crate::{Agent, Scope};

pub fn examine(exam: &mut Exam, configs: &[Config]) {
    let mut files = [Scope::User, Scope::Project]
        .map(|scope| exam.machine.hook_file(Agent::OpenCode, scope))
        .to_vec();
    files.dedup();
    let installed: Vec<_> =
        files.iter().filter_map(|file| Some((file, config::read(file).ok()??))).collect();
    let Some((file, text)) = installed.first() else { return exam.not_installed() };
    if let Some((second, _)) = installed.get(1) {
        exam.judged_twice(second);
    }

    // OpenCode skips a plugin that does not load, so only a known text proves anything.
    match plugin::program(text).filter(|program| plugin::text(program) == *text) {
        Some(program) => {
            exam.ok(format!("the plugin is installed at {}", file.display()));
            let call = Runs::Program(vec![program, "hook".into(), Agent::OpenCode.name().into()]);
            canary::examine(exam, file, &call);
        }
        None => {
            exam.off(format!("{} was edited, or is another version's", file.display()), RUN_INIT)
        }
    }

    for folder in files.iter().filter_map(|file| file.parent()?.parent()) {
        let plugins = ["plugin", "plugins"].map(|name| files_in(&folder.join(name), &["js", "ts"]));
        for other in plugins.concat().iter().filter(|other| !files.contains(other)) {
            exam.could_rewrite(format!("the plugin {}", other.display()));
        }
    }
    for config in configs {
        for other in config.value["plugin"].as_array().into_iter().flatten() {
            exam.could_rewrite(format!("the plugin {other} in {}", config.path.display()));
        }
    }
}
