//! A scratch home with the fixture's project in it, and ways to call the command there.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

pub struct Site {
    folder: tempfile::TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    pub state: PathBuf,
}

pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

impl Site {
    pub fn new() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let made = Command::new("bash")
            .arg(repository().join("bench/fixture.sh"))
            .arg(folder.path())
            .status();
        assert!(made.unwrap().success());
        let top = folder.path().canonicalize().unwrap();
        let home = top.join("home");
        Self { project: home.join("project"), state: top.join("state"), home, folder }
    }

    /// With a trusted project policy.
    pub fn trusting(policy: &str) -> Self {
        let site = Self::new();
        site.trust(policy);
        site
    }

    /// `path` is relative to the project.
    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, path: &str, body: &str) {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.project.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    pub fn trust(&self, policy: &str) {
        self.write("seamgate.yaml", policy);
        self.succeed(&["trust"]);
    }

    /// The verdict of `hook json` on a shell command.
    pub fn propose(&self, command: &str) -> Value {
        let args = json!({ "command": command });
        self.events(&[json!({"event": "before_action", "run": "r1", "tool": "Bash", "args": args})])
            .remove(0)
    }

    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.project).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", &self.home).env("SEAMGATE_HOME", &self.state);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_seamgate"), args)
    }

    pub fn git(&self, args: &[&str]) {
        assert!(feed(self.program("git", args), "").status.success(), "git {args:?}");
    }

    pub fn run(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        feed(self.command(args), input)
    }

    pub fn succeed(&self, args: &[&str]) -> String {
        let output = self.run(args, "");
        assert!(
            output.status.success(),
            "{args:?}: {}{}",
            text(&output.stdout),
            text(&output.stderr)
        );
        text(&output.stdout)
    }

    pub fn json(&self, args: &[&str]) -> Vec<Value> {
        lines(&self.run(&[args, &["--json"]].concat(), "").stdout)
    }

    pub fn check(&self, command: &str) -> Value {
        self.json(&["check", command]).remove(0)
    }

    pub fn check_tool(&self, tool: &str, args: &Value) -> Value {
        self.json(&["check", "--tool", tool, "--args", &args.to_string()]).remove(0)
    }

    /// The verdicts of `hook json`.
    pub fn events(&self, events: &[Value]) -> Vec<Value> {
        let input: String = events.iter().map(|event| format!("{event}\n")).collect();
        lines(&self.run(&["hook", "json"], input).stdout)
    }

    /// What Claude Code sends around a tool call.
    pub fn payload(&self, event: &str, call: &str, tool: &str, input: &Value) -> Value {
        json!({
            "session_id": "s1", "cwd": self.project, "hook_event_name": event,
            "permission_mode": "default", "tool_use_id": call, "tool_name": tool, "tool_input": input,
        })
    }

    pub fn before(&self, command: &str) -> String {
        self.payload("PreToolUse", "c1", "Bash", &json!({ "command": command })).to_string()
    }

    /// The decision and reason that Claude Code gets; `defer` if the hook gives none.
    pub fn claude(&self, payload: impl AsRef<[u8]>) -> (String, String) {
        answer(&self.run(&["hook", "claude"], payload))
    }
}

pub fn answer(output: &Output) -> (String, String) {
    let reply = lines(&output.stdout).pop().unwrap_or_default();
    let field = |name: &str| reply["hookSpecificOutput"][name].as_str().map(str::to_owned);
    assert!(field("permissionDecision").is_some() || output.status.success(), "{output:?}");
    (
        field("permissionDecision").unwrap_or("defer".into()),
        field("permissionDecisionReason").unwrap_or_default(),
    )
}

pub fn feed(mut command: Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    std::thread::scope(|scope| {
        // A command that reads nothing may be gone already.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

/// Waits for something that another process does in its own time.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let mut looks = (0..3000).map(|_| {
        look().or_else(|| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            None
        })
    });
    looks.find_map(|found| found).expect("it did not happen within a minute")
}

/// The decision and the code, as in `ask rule`.
pub fn gist(verdict: &Value) -> String {
    format!("{} {}", verdict["decision"], verdict["code"]).replace('"', "")
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn lines(bytes: &[u8]) -> Vec<Value> {
    text(bytes).lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Checks lines of `DECISION COMMAND` or `DECISION TOOL {ARGS}`, and reports all that are wrong.
#[track_caller]
pub fn assert_cases(site: &Site, cases: &str) {
    let wrong: Vec<String> = (cases.lines().map(str::trim).filter(|line| !line.is_empty()))
        .filter_map(|line| {
            let (expected, action) = line.split_once(' ').unwrap();
            let action = action.trim().replace("{project}", site.project.to_str().unwrap());
            let verdict = match action.split_once(" {\"") {
                Some((tool, args)) if !tool.contains(' ') => {
                    site.check_tool(tool, &serde_json::from_str(&format!("{{\"{args}")).unwrap())
                }
                _ => site.check(&action),
            };
            let is_right = verdict["decision"] == expected && verdict["fault"].is_null();
            (!is_right)
                .then(|| format!("{line}\n    got {} by {}", verdict["decision"], verdict["rule"]))
        })
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
