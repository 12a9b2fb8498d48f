//! Puts the hook into hosts' settings, and takes it out again.

mod change;
pub(crate) mod codex_trust;
pub(crate) mod entry;
mod json;
pub(crate) mod plugin;

use std::path::Path;

pub use change::Change;

use self::entry::Launch;
use crate::config::{self, FileError};
use crate::servers::{self, ServerFile};
use crate::{Agent, Machine, Scope};

/// Changes to files, worked out in full before any is made.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The files that would differ.
    pub changes: Vec<Change>,
}

impl Plan {
    /// Adds what it takes for the host to call the gate. Nothing, if it already does.
    pub fn install(
        &mut self,
        machine: &Machine,
        agent: Agent,
        scope: Scope,
    ) -> Result<(), FileError> {
        let launch = Launch::new(machine, agent, scope)?;
        self.rewire(machine, agent, scope, Some(&launch))
    }

    /// Adds what it takes to remove the gate's hooks from the host, and nothing else.
    pub fn uninstall(
        &mut self,
        machine: &Machine,
        agent: Agent,
        scope: Scope,
    ) -> Result<(), FileError> {
        self.rewire(machine, agent, scope, None)
    }

    /// Adds what it takes to start the MCP servers of a host through the gateway, or `directly`
    /// again. `None` is the clients that have no hooks. Gives the names of the servers that change.
    pub fn route_servers(
        &mut self,
        machine: &Machine,
        agent: Option<Agent>,
        scope: Scope,
        directly: bool,
    ) -> Result<Vec<String>, FileError> {
        let gate = Launch::new(machine, agent.unwrap_or(Agent::Claude), scope)?.program;
        let mut changed = Vec::new();
        for file in ServerFile::all(machine, agent).iter().filter(|file| file.scope == scope) {
            let planned = self.changes.iter_mut().find(|change| change.path == file.path);
            let text = planned
                .as_ref()
                .map_or_else(|| config::read(&file.path), |own| Ok(own.after.clone()))?;
            let Some(text) = text else { continue };
            let (edited, names) = servers::edit(file, &text, &gate, directly)?;
            let what = format!(
                "start {} {}",
                names.join(", "),
                if directly { "directly" } else { "through the gateway" }
            );
            match planned {
                _ if names.is_empty() => {}
                Some(change) => {
                    (change.what, change.after) = (format!("{}\n{what}", change.what), Some(edited))
                }
                None => self.add(agent, &file.path, &what, Some(text), Some(edited)),
            }
            changed.extend(names);
        }
        Ok(changed)
    }

    /// Adds a new file, unless one is there. Returns whether it did.
    pub fn create(&mut self, path: &Path, text: &str, what: &str) -> bool {
        let absent = path.symlink_metadata().is_err();
        if absent {
            self.add(None, path, what, None, Some(text.into()));
        }
        absent
    }

    /// Makes the changes. Each file is replaced in one step, and none is until all are ready.
    pub fn apply(&self) -> Result<(), FileError> {
        let staged: Vec<_> = self.changes.iter().map(Change::stage).collect::<Result<_, _>>()?;
        staged.into_iter().try_for_each(change::Staged::commit)
    }

    fn rewire(
        &mut self,
        machine: &Machine,
        agent: Agent,
        scope: Scope,
        launch: Option<&Launch>,
    ) -> Result<(), FileError> {
        let path = machine.hook_file(agent, scope);
        if self.changes.iter().any(|change| change.path == path) {
            return Ok(());
        }
        let before = config::read(&path)?;
        let after = match agent {
            Agent::OpenCode => plugin::edit(&path, before.as_deref(), launch)?,
            _ => json::edit(machine, agent, &path, before.as_deref(), launch)?,
        };
        if agent == Agent::Codex {
            let trust = machine.folder(agent).join("config.toml");
            // An earlier part of this plan may have changed it.
            let planned = self.changes.iter().position(|change| change.path == trust);
            let (old, current) = match planned.map(|index| self.changes.remove(index)) {
                Some(change) => (change.before, change.after),
                None => config::read(&trust).map(|text| (text.clone(), text))?,
            };
            let hooks = [&before, &after].map(|text| text.as_deref().unwrap_or_default());
            let new = codex_trust::edit(machine, &trust, current.as_deref(), &path, hooks)?;
            let what = if launch.is_some() { "approve the hooks" } else { "drop their approval" };
            self.add(Some(agent), &path, &describe(agent, launch), before, after);
            self.add(Some(agent), &trust, what, old, new);
        } else {
            self.add(Some(agent), &path, &describe(agent, launch), before, after);
        }
        Ok(())
    }

    fn add(
        &mut self,
        host: Option<Agent>,
        path: &Path,
        what: &str,
        before: Option<String>,
        after: Option<String>,
    ) {
        if before != after {
            self.changes.push(Change { host, path: path.into(), what: what.into(), before, after });
        }
    }
}

fn describe(agent: Agent, launch: Option<&Launch>) -> String {
    let Some(launch) = launch else { return "remove seamgate's hooks".into() };
    let mut events: Vec<_> = agent.hooks().iter().map(|(name, _)| *name).collect();
    events.dedup();
    format!("call `{}` at {}", launch.line(), events.join(", "))
}

/// Edits `text` as if it had no byte order mark, and keeps the mark and the line ends.
pub(crate) fn keeping_encoding(
    text: &str,
    edit: impl FnOnce(&str) -> Result<String, FileError>,
) -> Result<String, FileError> {
    let body = text.trim_start_matches(config::BOM);
    let mut edited = edit(body)?;
    if body.contains("\r\n") && body.matches('\n').count() == body.matches("\r\n").count() {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(text.strip_suffix(body).unwrap_or_default().to_owned() + &edited)
}
