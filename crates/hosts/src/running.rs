//! The running host that has called this hook.

use std::os::unix::process::parent_id;
use std::path::Path;

use seamgate::lineage::{History, HostProcess, Process};
use seamgate::{Event, Options, Server};

use crate::{Agent, Machine};

/// What runs the hosts that come as scripts.
const INTERPRETERS: [&str; 3] = ["node", "nodejs", "bun"];

/// The host that has called this hook, whose processes must be told from a person's.
pub struct Caller {
    agent: Agent,
    process: HostProcess,
}

impl Caller {
    /// `None` if the caller is no host, such as a test that plays one, or is in the sandbox.
    pub fn find(options: &Options) -> Option<Self> {
        if options.server.as_ref().is_some_and(Server::is_supervisor) {
            return None;
        }
        let (agent, process) = host()?;
        Some(Self { agent, process: HostProcess::of_hook(process, options) })
    }

    /// Call it before the host hears the verdict. `may_run` is whether an action can go ahead.
    pub fn note(&self, event: &Event, may_run: bool) {
        self.process.note(event, may_run, || self.history(event));
    }

    fn history(&self, event: &Event) -> Option<History> {
        let file = |name| Machine::here().ok().map(|own| own.folder(self.agent).join(name));
        Some(match self.agent {
            Agent::Claude => History::Records(file("history.jsonl")?, "/display".into()),
            Agent::Codex => History::Records(file("history.jsonl")?, "/text".into()),
            Agent::Copilot => {
                History::Document(file("command-history-state.json")?, "/commandHistory/0".into())
            }
            Agent::Gemini => {
                let mut folders = Path::new(event.transcript_path.as_ref()?).ancestors();
                let chats = folders.find(|own| own.ends_with("chats"))?;
                History::Lines(chats.with_file_name("shell_history"))
            }
            // OpenCode reports the end of every action, and runs no command beside one.
            Agent::OpenCode | Agent::Cursor => return None,
        })
    }
}

/// The host that writes this process's input. One further up has only started a program that
/// calls the hook.
fn host() -> Option<(Agent, Process)> {
    let mut process = Process::find(parent_id())?;
    loop {
        if let Some(agent) = started_as(&process.words()) {
            return Some((agent, process));
        } else if !process.is_go_between() {
            return Some((named(&process.program()?)?, process));
        }
        process = process.parent()?;
    }
}

fn started_as(words: &[String]) -> Option<Agent> {
    let (program, arguments) = words.split_first()?;
    if !INTERPRETERS.iter().any(|name| Path::new(program).ends_with(name)) {
        return named(program.as_ref());
    }
    named(arguments.iter().find(|word| !word.starts_with('-'))?.as_ref())
}

/// The host whose program this is. Cursor's hooks and commands come from different processes.
fn named(program: &Path) -> Option<Agent> {
    // Claude Code's installer names each binary after its version.
    if program.parent().is_some_and(|folder| folder.ends_with("claude/versions")) {
        return Some(Agent::Claude);
    }
    let file = program.file_name()?.to_str()?;
    let is_named = |agent: &Agent| {
        file.strip_prefix(agent.name()).is_some_and(|rest| {
            matches!(rest, "" | ".exe" | ".js")
                || rest.starts_with('-') && (rest.contains("-linux") || rest.contains("-darwin"))
        })
    };
    Agent::ALL.into_iter().filter(|agent| *agent != Agent::Cursor).find(is_named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_known_by_its_program_and_not_by_a_likeness() {
        for (line, agent) in [
            ("claude -p Go", Some(Agent::Claude)),
            ("/home/u/.local/share/claude/versions/2.1.358", Some(Agent::Claude)),
            ("/opt/codex-x86_64-unknown-linux-musl exec", Some(Agent::Codex)),
            ("/usr/bin/node --max-old-space-size=12051 /usr/bin/gemini", Some(Agent::Gemini)),
            ("copilot-linux-x64", Some(Agent::Copilot)),
            ("bin/opencode.exe", Some(Agent::OpenCode)),
            ("target/debug/deps/claude-5f2c1a --exact codex", None),
            ("node claude.test.js", None),
            ("node test.js claude", None),
            ("pytest claude", None),
            ("timeout 55 seamgate hook claude", None),
        ] {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(started_as(&words), agent, "{line}");
        }
    }
}
