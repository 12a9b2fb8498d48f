//! Keeping files around an action, telling of a loss, and `seamgate undo`.

mod accidents;
mod agents;
mod asks;
mod bounds;
mod places;
mod released;
mod undoing;

use std::process::{Command, Output};
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::support::{Site, feed, lines, text};

pub const PATIENT: &str = "timeout: 20s\n";
/// All that an undo should bring back: entries, modes, content, the index, refs and stashes.
const STATE: &str = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + \
    | grep -av 'node_modules\\|/build' | LC_ALL=C sort; git ls-files -s; git for-each-ref; git stash list";
/// The gate cannot tell what this does.
const UNSEEN: &str = "make test";

/// One call of a tool under Claude Code.
struct Call<'a> {
    site: &'a Site,
    payload: Value,
}

impl Call<'_> {
    fn in_run(mut self, run: &str) -> Self {
        self.payload["session_id"] = run.into();
        self
    }

    fn propose(&self) -> (String, String) {
        self.site.claude(self.payload.to_string())
    }

    #[track_caller]
    fn begin(self) -> Self {
        let (decision, reason) = self.propose();
        assert!(["defer", "allow"].contains(&&*decision), "{}: {reason}", self.payload);
        self
    }

    /// Claude Code's reply at `event`, or null.
    fn report(&self, event: &str, field: &str, value: Value) -> Value {
        let mut payload = self.payload.clone();
        (payload["hook_event_name"], payload[field]) = (event.into(), value);
        let output = self.site.run(&["hook", "claude"], payload.to_string());
        lines(&output.stdout).pop().unwrap_or_default()
    }

    /// What the agent is told with the result.
    fn end(&self) -> String {
        for_agent(&self.report("PostToolUse", "tool_response", json!({"stdout": ""})))
    }
}

fn for_agent(reply: &Value) -> String {
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().into()
}

/// The execution that `message` says to undo.
#[track_caller]
fn id_in(message: &str) -> &str {
    message.split("`seamgate undo ").nth(1).and_then(|own| own.split('`').next()).expect(message)
}

impl Site {
    /// Runs with no network, where only the scratch folder can be written.
    fn sandboxed(&self, line: &str) -> Command {
        let scratch = self.home.parent().unwrap();
        let mut sandbox = self.program("bwrap", &["--unshare-all", "--ro-bind", "/", "/"]);
        sandbox.args(["--dev", "/dev", "--die-with-parent", "--bind"]).args([scratch, scratch]);
        sandbox.args(["sh", "-ec", line]).env("TMPDIR", scratch);
        sandbox
    }

    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let output = feed(self.sandboxed(line), "");
        assert!(output.status.success(), "{line}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    #[track_caller]
    pub fn fail(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.run(args, "");
        assert_eq!(status.code(), Some(1), "{args:?}: {}", text(&stdout));
        text(&[stdout, stderr].concat())
    }

    fn call(&self, tool: &str, input: Value) -> Call<'_> {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let id = format!("call-{}", CALLS.fetch_add(1, Ordering::Relaxed));
        Call { site: self, payload: self.payload("PreToolUse", &id, tool, &input) }
    }

    fn bash(&self, command: &str) -> Call<'_> {
        self.call("Bash", json!({ "command": command }))
    }

    fn writing(&self, path: &str, content: &str) -> Call<'_> {
        self.call("Write", json!({"file_path": self.project.join(path), "content": content}))
    }

    /// Runs `script` within an action that does not show it. Gives what the agent is told.
    #[track_caller]
    fn unforeseen(&self, script: &str) -> String {
        let call = self.bash(UNSEEN).begin();
        self.sh(script);
        call.end()
    }

    fn act(&self, seam: &str, command: &str) -> Value {
        let args = json!({ "command": command });
        let event =
            json!({"event": seam, "run": "r1", "cwd": self.project, "tool": "Bash", "args": args});
        self.events(&[event]).remove(0)
    }

    /// The `changes` in the latest record of an action's end.
    fn recorded_changes(&self) -> Value {
        self.json(&["log", "--all", "--event", "after_action"]).pop().unwrap()["changes"].take()
    }

    fn kept_bytes(&self) -> u64 {
        let sizes = self.sh("find \"$SEAMGATE_HOME/kept\" -type f -printf '%s\\n'");
        sizes.lines().map(|own| own.parse::<u64>().unwrap()).sum()
    }
}
