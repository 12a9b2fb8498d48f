//! Where each host keeps its settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::Agent;

/// Whose settings a hook goes into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The user's, for every project.
    User,
    /// The project's, for everyone who works on it.
    Project,
}

/// The surroundings in which hosts are looked for.
#[derive(Debug, Clone)]
pub struct Machine {
    /// The user's home folder.
    pub home: PathBuf,
    /// The project's root.
    pub project: PathBuf,
    /// The folder of managed settings, `/etc`.
    pub etc: PathBuf,
    /// The seamgate binary that hooks call.
    pub program: PathBuf,
    /// The environment.
    pub vars: BTreeMap<String, String>,
}

impl Machine {
    /// This process's surroundings. The project is the one around the current folder.
    pub fn here() -> io::Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute());
        let home = home.ok_or_else(|| io::Error::other("HOME is not set to an absolute path"))?;
        let cwd = env::current_dir()?;
        let root = PathBuf::from(seamgate_world::project(&cwd.to_string_lossy()).root);
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let mut machine = Self {
            // A repository of dotfiles does not make the whole home folder one project.
            project: if root == home { cwd } else { root },
            home,
            etc: "/etc".into(),
            program: env::current_exe()?,
            vars: env::vars_os().filter_map(text).collect(),
        };
        // A package manager's link outlives the versioned file behind it.
        if let Some(link) = machine.find("seamgate").filter(|link| machine.is_program(link)) {
            machine.program = link;
        }
        Ok(machine)
    }

    /// The hosts that have a settings folder, or a program on `PATH`.
    pub fn agents(&self) -> Vec<Agent> {
        let present = |&agent: &Agent| {
            self.folder(agent).is_dir()
                || self.hook_file(agent, Scope::Project).exists()
                || self.find(agent.name()).is_some()
                || (agent == Agent::Cursor && self.find("cursor-agent").is_some())
        };
        Agent::ALL.into_iter().filter(present).collect()
    }

    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The program of this name on `PATH`.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let folders = env::split_paths(self.var("PATH")?).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).find(|file| file.is_file())
    }

    /// Whether `path` leads to the same file as [`Self::program`].
    pub(crate) fn is_program(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| Some(real) == self.program.canonicalize().ok())
    }

    /// The folder of the user's settings.
    pub fn folder(&self, agent: Agent) -> PathBuf {
        let moved = |name| self.var(name).and_then(|folder| std::path::absolute(folder).ok());
        let (moved, usual) = match agent {
            Agent::Claude => (moved("CLAUDE_CONFIG_DIR"), ".claude"),
            // Codex resolves links in this, and the result is part of each hook's trust key.
            Agent::Codex => {
                (moved("CODEX_HOME").map(|dir| dir.canonicalize().unwrap_or(dir)), ".codex")
            }
            Agent::Gemini => (moved("GEMINI_CLI_HOME").map(|dir| dir.join(".gemini")), ".gemini"),
            Agent::Copilot => (moved("COPILOT_HOME"), ".copilot"),
            Agent::Cursor => (None, ".cursor"),
            Agent::OpenCode => {
                (moved("XDG_CONFIG_HOME").map(|dir| dir.join("opencode")), ".config/opencode")
            }
        };
        moved.unwrap_or_else(|| self.home.join(usual))
    }

    /// The file that `init` writes the hook into.
    pub fn hook_file(&self, agent: Agent, scope: Scope) -> PathBuf {
        let folder = match (scope, agent) {
            (Scope::User, _) => self.folder(agent),
            (Scope::Project, Agent::Copilot) => self.project.join(".github"),
            (Scope::Project, _) => self.project.join(format!(".{agent}")),
        };
        folder.join(match agent {
            Agent::Claude | Agent::Gemini => "settings.json",
            Agent::Codex | Agent::Cursor => "hooks.json",
            Agent::Copilot => "hooks/seamgate.json",
            Agent::OpenCode => "plugins/seamgate.js",
        })
    }

    /// Every file that may hold the host's hooks or switches. A later one overrides an earlier.
    pub fn settings_files(&self, agent: Agent) -> Vec<PathBuf> {
        let (user, project, managed): (&[&str], &[&str], &[&str]) = match agent {
            Agent::Claude => (
                &["settings.json"],
                &[".claude/settings.json", ".claude/settings.local.json"],
                &["claude-code/managed-settings.json", "claude-code/managed-settings.d/*"],
            ),
            Agent::Codex => (
                &["config.toml", "hooks.json"],
                &[".codex/config.toml", ".codex/hooks.json"],
                &["codex/requirements.toml"],
            ),
            Agent::Gemini => {
                (&["settings.json"], &[".gemini/settings.json"], &["gemini-cli/settings.json"])
            }
            Agent::Copilot => (
                &["hooks/*", "config.json", "settings.json"],
                &[
                    ".github/hooks/*",
                    ".claude/settings.json",
                    ".claude/settings.local.json",
                    ".github/copilot/settings.json",
                    ".github/copilot/settings.local.json",
                ],
                &["github-copilot/policy.d/*"],
            ),
            Agent::Cursor => (&["hooks.json"], &[".cursor/hooks.json"], &["cursor/hooks.json"]),
            Agent::OpenCode => {
                let config = &["opencode.json", "opencode.jsonc"];
                (config, config, &["opencode/opencode.json"])
            }
        };
        let mut files = Vec::new();
        for (base, names) in
            [(&self.folder(agent), user), (&self.project, project), (&self.etc, managed)]
        {
            for name in names {
                let found = match name.strip_suffix("/*") {
                    Some(folder) => files_in(&base.join(folder), &["json"]),
                    None => vec![base.join(name)],
                };
                // In the home folder, the project's files are the user's.
                for file in found {
                    if !files.contains(&file) {
                        files.push(file);
                    }
                }
            }
        }
        files
    }

    /// Whether the file came with the project, and so perhaps from a stranger.
    pub(crate) fn is_projects(&self, agent: Agent, file: &Path) -> bool {
        !file.starts_with(self.folder(agent)) && !file.starts_with(&self.etc)
    }
}

/// The files in `folder` that have one of these extensions, in order.
pub(crate) fn files_in(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted =
        |file: &PathBuf| extensions.iter().any(|ext| file.extension() == Some(ext.as_ref()));
    let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(wanted).collect();
    files.sort();
    files
}
