//! A real host with its own interface, in tmux, and a person's keys.

use std::time::{Duration, Instant};
use std::{fs, thread};

use seamgate_hosts::Agent;
use serde_json::{Value, json};

use crate::site::{Mode, Site, printed, write};

/// A host that takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(150);
/// Keys that follow each other faster are taken for a paste, or for one key's escape sequence.
const BETWEEN_KEYS: Duration = Duration::from_millis(500);

const ENDED: &str = "The host has ended";

pub struct Terminal<'a> {
    site: &'a Site,
}

impl<'a> Terminal<'a> {
    /// Starts the host in a mode in which it asks before `touch`.
    pub fn open(site: &'a Site) -> Self {
        let (args, ready) = match site.agent {
            Agent::Claude => ("--permission-mode default", "? for shortcuts"),
            Agent::Codex => ("--dangerously-bypass-approvals-and-sandbox", "GPT-5.5 default"),
            Agent::Gemini => ("-m gemini-2.5-pro", "Type your message"),
            Agent::Copilot => ("--no-auto-update", "? help"),
            Agent::OpenCode | Agent::Cursor => ("", "Ask anything"),
        };
        skip_greetings(site);
        let terminal = Self { site };
        let line =
            format!("{} {} {args}; echo {ENDED}; cat", site.launch(Mode::Usual).0, site.agent);
        terminal.tmux(&["-u", "new-session", "-d", "-x", "200", "-y", "100", &line]);
        terminal.await_text(ready);
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        let mut tmux = self.site.command("tmux");
        tmux.env("SHELL", "/bin/bash").env("LANG", "C.UTF-8");
        let run = tmux.arg("-S").arg(self.site.home.join("tmux")).args(args).output().unwrap();
        assert!(run.status.success() || thread::panicking(), "tmux {args:?}: {}", printed(&run));
        printed(&run)
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    pub fn press(&self, key: &str) {
        thread::sleep(BETWEEN_KEYS);
        self.tmux(&["send-keys", key]);
        thread::sleep(BETWEEN_KEYS);
    }

    /// Types a line, which must not be on the screen yet.
    pub fn enter(&self, line: &str) {
        self.tmux(&["send-keys", "-l", line]);
        self.await_text(line);
        self.press("Enter");
    }

    pub fn await_text(&self, text: &str) {
        self.until(text, || self.screen().contains(text));
    }

    pub fn await_no_text(&self, text: &str) {
        self.until(&format!("the end of {text}"), || !self.screen().contains(text));
    }

    pub fn until(&self, what: &str, has_come: impl Fn() -> bool) {
        let start = Instant::now();
        while !has_come() {
            let screen = self.screen();
            let is_over = start.elapsed() > PATIENCE || screen.contains(ENDED);
            assert!(!is_over, "{what} never came:\n{}", screen.trim());
            thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
        if self.site.agent == Agent::Codex {
            self.site.command("codex").args(["app-server", "daemon", "stop"]).output().ok();
        }
    }
}

/// Answers what a host asks at its first start.
fn skip_greetings(site: &Site) {
    let project = site.project.to_str().unwrap();
    let old = |file: &str| fs::read_to_string(site.home.join(file)).unwrap();
    let (file, text) = match site.agent {
        Agent::Claude => {
            let answers = json!({
                "hasCompletedOnboarding": true,
                "customApiKeyResponses": {"approved": ["k"]},
                "projects": {project: {"hasTrustDialogAccepted": true}},
            });
            (".claude.json", answers.to_string())
        }
        Agent::Codex => {
            let answers = format!(
                "[notice.model_migrations]\n'gpt-5.5' = 'gpt-6-sol'\n\
                 [projects.'{project}']\ntrust_level = 'trusted'\n"
            );
            (".codex/config.toml", format!("{}\n{answers}", old(".codex/config.toml")))
        }
        Agent::Copilot => {
            (".copilot/config.json", json!({"trustedFolders": [project]}).to_string())
        }
        Agent::OpenCode => {
            let file = ".config/opencode/opencode.json";
            let mut config: Value = serde_json::from_str(&old(file)).unwrap();
            config["permission"] = json!({"bash": "ask"});
            (file, config.to_string())
        }
        Agent::Gemini | Agent::Cursor => return,
    };
    write(&site.home.join(file), &text);
}
