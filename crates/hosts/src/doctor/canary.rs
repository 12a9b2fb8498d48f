//! Runs the configured hook on an action that every policy refuses: writing into the gate's own store.
//! The store is a scratch one, and the action is only ever text.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use serde_json::{Value, json};

use super::{Exam, RUN_INIT};
use crate::Agent;
use crate::wiring::entry::{Runs, quoted};

/// Far longer than a gate's default deadline.
const PATIENCE: Duration = Duration::from_secs(15);

/// What the reason of every fault says.
const FAULT: &str = "could not evaluate";

/// How the hook answered.
struct Outcome {
    status: Option<ExitStatus>,
    stdout: String,
    stderr: String,
}

/// `file` is where the command is configured.
pub fn examine(exam: &mut Exam, file: &Path, runs: &Runs) {
    let text = runs.text();
    if exam.machine.is_projects(exam.agent, file) && !is_this_gate(exam, runs) {
        let what =
            format!("`{text}` came with the project and is not this seamgate; it was not run");
        return exam.off(what, "run `seamgate init --project`");
    }
    let outcome = match run(exam, runs) {
        Ok(outcome) => outcome,
        Err(error) => return exam.off(format!("`{text}` does not start: {error}"), RUN_INIT),
    };
    let said = outcome.stderr.lines().next().unwrap_or("it gave no reason");
    match (refusal(&outcome.stdout), outcome.status) {
        (Some(reason), _) if reason.contains(FAULT) => {
            exam.off(format!("the hook refuses everything: {reason}"), "mend what that names");
        }
        (Some(_), _) => exam.ok("the hook refused a test action".into()),
        (None, None) => exam.off(format!("`{text}` gave no answer in {PATIENCE:?}"), RUN_INIT),
        (None, Some(status)) if status.success() => exam.off(
            format!("`{text}` let a forbidden test action through"),
            "set `mode: enforce` in the policy, and run `seamgate init`",
        ),
        (None, Some(status)) => exam.off(format!("`{text}` failed ({status}): {said}"), RUN_INIT),
    }
}

/// A cloned repository must not get its own programs run by `doctor`.
fn is_this_gate(exam: &Exam, runs: &Runs) -> bool {
    let machine = exam.machine;
    let locate =
        |name: &str| if name.contains('/') { Some(name.into()) } else { machine.find(name) };
    let call = runs.plain_call(exam.agent).or_else(|| runs.plain_call(Agent::Claude));
    call.is_some_and(|call| {
        locate(&call.program).is_some_and(|path| machine.is_program(&path))
            && call.watchdog.is_none_or(|name| locate(&name) == machine.find("timeout"))
    })
}

fn run(exam: &Exam, runs: &Runs) -> io::Result<Outcome> {
    let machine = exam.machine;
    let scratch = tempfile::tempdir()?;
    let [store, input, stdout, stderr] =
        ["store", "input", "stdout", "stderr"].map(|name| scratch.path().join(name));
    let action = format!(": > {}/canary", quoted(&store.to_string_lossy()));
    fs::write(
        &input,
        payload(exam.agent, &machine.project.to_string_lossy(), &action).to_string(),
    )?;

    let words = match runs {
        Runs::Program(words) => words.clone(),
        Runs::Line(line) => ["/bin/sh", "-c", line].map(String::from).into(),
    };
    let (program, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut child = Command::new(program)
        .args(args)
        .current_dir(&machine.project)
        .env_clear()
        .envs(&machine.vars)
        .env("SEAMGATE_HOME", &store)
        .env_remove("SEAMGATE_SERVER")
        .env_remove("SEAMGATE_STORE")
        .env("CLAUDE_PROJECT_DIR", &machine.project)
        .stdin(File::open(&input)?)
        .stdout(File::create(&stdout)?)
        .stderr(File::create(&stderr)?)
        .spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() && started.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(2));
    }
    let status = child.try_wait()?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    let text = |file| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Outcome { status, stdout: text(&stdout)?, stderr: text(&stderr)? })
}

fn payload(agent: Agent, cwd: &str, command: &str) -> Value {
    let (run, args) = ("seamgate-doctor", json!({"command": command}));
    let (event, tool) = match agent {
        Agent::Claude | Agent::Codex | Agent::Copilot => ("PreToolUse", "Bash"),
        Agent::Gemini => ("BeforeTool", "run_shell_command"),
        Agent::Cursor => ("preToolUse", "Shell"),
        Agent::OpenCode => {
            let input = json!({"tool": "bash", "sessionID": run});
            return json!({"hook": "tool.execute.before", "cwd": cwd, "input": input, "output": {"args": args}});
        }
    };
    json!({"hook_event_name": event, "session_id": run, "cwd": cwd, "tool_name": tool, "tool_input": args})
}

/// The reason, if this output stops an action.
fn refusal(stdout: &str) -> Option<String> {
    let reply: Value = serde_json::from_str(stdout).ok()?;
    let reply = reply.get("hookSpecificOutput").unwrap_or(&reply);
    let first = |keys: [&str; 3]| keys.iter().find_map(|key| reply[key].as_str());
    let decision = first(["permissionDecision", "decision", "permission"])?;
    let reason = first(["permissionDecisionReason", "reason", "agent_message"])?;
    matches!(decision, "deny" | "ask").then(|| reason.into())
}
