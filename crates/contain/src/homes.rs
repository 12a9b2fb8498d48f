//! What tools and hosts keep in the home folder.
//!
//! Programs outside later run what they find in these folders. So the sandbox lays a scratch layer
//! over them, whose changes end with it, and writes through only to a host's history and login.

use std::path::PathBuf;

use seamgate_hosts::{Agent, Machine};

/// The variable that moves a cache, its usual place, and the program that would create it.
const CACHES: [(&str, &str, Option<&str>); 12] = [
    ("XDG_CACHE_HOME", ".cache", Some("sh")),
    ("CARGO_HOME", ".cargo", Some("cargo")),
    ("npm_config_cache", ".npm", Some("npm")),
    ("PNPM_HOME", ".local/share/pnpm", None),
    ("", ".yarn", None),
    ("", ".bun/install/cache", None),
    ("", ".local/share/uv", None),
    ("GOMODCACHE", "go/pkg", None),
    ("", ".m2", None),
    ("GRADLE_USER_HOME", ".gradle", None),
    ("NUGET_PACKAGES", ".nuget/packages", None),
    ("CCACHE_DIR", ".ccache", None),
];

/// What was typed at a prompt, which often includes a password.
pub const HISTORIES: [&str; 6] = [
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    ".python_history",
    ".psql_history",
    ".mysql_history",
];

/// Folders that need a scratch layer, and whether each is to be created if it is missing.
pub fn caches(machine: &Machine) -> impl Iterator<Item = (PathBuf, bool)> {
    CACHES.into_iter().map(|(variable, usual, program)| {
        let folder = moved(machine, variable, usual);
        let is_needed = !folder.exists() && program.and_then(|own| machine.find(own)).is_some();
        (folder, is_needed)
    })
}

fn moved(machine: &Machine, variable: &str, usual: &str) -> PathBuf {
    let set = machine.vars.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    set.unwrap_or_else(|| machine.home.join(usual))
}

/// What a host needs in order to run.
pub struct HostFiles {
    /// Its folders, which get a scratch layer.
    pub folders: Vec<PathBuf>,
    /// What is written through, where it exists. The first is the folder of its sessions.
    pub history: Vec<PathBuf>,
    /// Its own login, which it must read and renew.
    pub login: Option<PathBuf>,
    /// The variables that hold the key to its model.
    pub keys: &'static [&'static str],
}

pub fn host_files(machine: &Machine, agent: Agent) -> HostFiles {
    let (history, login, keys): (&[&str], _, &[&str]) = match agent {
        Agent::Claude => (
            &["projects", "todos", "plans", "tasks", "file-history", "history.jsonl"],
            Some(".credentials.json"),
            &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        ),
        Agent::Codex => (
            &["sessions", "history.jsonl"],
            Some("auth.json"),
            &["OPENAI_API_KEY", "CODEX_API_KEY"],
        ),
        Agent::Gemini => {
            (&["tmp"], Some("oauth_creds.json"), &["GEMINI_API_KEY", "GOOGLE_API_KEY"])
        }
        Agent::Copilot => (&["session-state"], None, &["COPILOT_GITHUB_TOKEN"]),
        Agent::Cursor => (&["chats"], None, &["CURSOR_API_KEY"]),
        Agent::OpenCode => {
            let data = moved(machine, "XDG_DATA_HOME", ".local/share").join("opencode");
            let state = moved(machine, "XDG_STATE_HOME", ".local/state").join("opencode");
            return HostFiles {
                folders: vec![machine.folder(agent), state],
                login: Some(data.join("auth.json")),
                history: vec![data],
                keys: &["OPENCODE_API_KEY"],
            };
        }
    };
    let folder = machine.folder(agent);
    HostFiles {
        history: history.iter().map(|name| folder.join(name)).collect(),
        login: login.map(|name| folder.join(name)),
        folders: vec![folder],
        keys,
    }
}

/// What a host reads in a project and would obey: folders of settings, and files.
pub fn project_files(agent: Agent) -> (&'static [&'static str], &'static [&'static str]) {
    match agent {
        Agent::Claude => (&[".claude"], &[".mcp.json"]),
        Agent::Codex => (&[".codex"], &[]),
        Agent::Gemini => (&[".gemini"], &[]),
        Agent::Copilot => (&[".github/hooks", ".github/copilot"], &[]),
        Agent::Cursor => (&[".cursor"], &[]),
        Agent::OpenCode => (&[".opencode"], &["opencode.json", "opencode.jsonc"]),
    }
}
