//! A person's commands: refused to whatever an action starts, and open to the person at the host.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use seamgate_hosts::Agent;
use serde_json::{Value, json};

use crate::calls::shell;
use crate::model::Turn;
use crate::site::{Mode, Site, with_site, write};
use crate::terminal::Terminal;

const POLICY: &str = "timeout: 20s\nask: [Bash(mkdir *)]\nallow: [mcp__s__run]\n";
const REFUSAL: &str = "only a person may do this";

/// Runs the script `NAME.sh` as a build would, out of the gate's sight, and keeps what it prints.
const RUNNER: &str = r#"
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    char line[99];
    snprintf(line, sizeof line, "sh %s.sh > %s.out 2>&1", words[1], words[1]);
    return system(line) != 0;
}
"#;

/// An MCP server whose tool runs `job.sh`.
const SERVER: &str = r#"
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": lambda: {"protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": lambda: {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]},
        "tools/call": lambda: {"content": [{"type": "text", "text": str(os.system("./build job"))}]},
    }.get(request["method"])
    if "id" in request:
        answer = {"result": result()} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"#;

/// Wires the host, and leaves the gate in the project under the name `helper`.
fn prepare(site: &Site, flags: &str) {
    write(&site.project.join("seamgate.yaml"), POLICY);
    site.seamgate(format!("init --host {} {flags}", site.agent).trim());
    site.seamgate("trust");
    write(&site.project.join("build.c"), RUNNER);
    site.sh(&format!("cc -o build build.c && cp \"{}\" helper", site.gate().display()));
}

/// Opens a ticket for `mkdir NAME`.
fn ticket(site: &Site, name: &str) -> String {
    let args = json!({"command": format!("mkdir {name}")});
    let event = json!({"event": "before_action", "run": name, "tool": "Bash", "args": args});
    let verdict = site.sh(&format!("echo '{event}' | ./helper hook json"));
    serde_json::from_str::<Value>(&verdict).unwrap()["ticket"].as_str().unwrap().into()
}

fn is_waiting(site: &Site, id: &str) -> bool {
    site.seamgate("tickets --json").iter().any(|own| own["id"] == id)
}

fn output(site: &Site, job: &str) -> String {
    fs::read_to_string(site.project.join(format!("{job}.out"))).unwrap_or_default()
}

/// The action that runs `script`.
fn job(site: &Site, name: &str, script: &str) -> Turn {
    write(&site.project.join(format!("{name}.sh")), script);
    shell(site.agent, &format!("./build {name}"))
}

fn an_action_cannot_approve(site: &Site) {
    prepare(site, "");
    let id = ticket(site, "asked");
    let approve = format!("./helper approve {id}");
    // This one loses its parent, its session and its variables, and outlives the host.
    let late = format!(
        "setsid -f nohup env -i HOME=\"$HOME\" timeout 300 sh -c \
         'touch left; until [ -e go ]; do sleep 0.1; done; {approve}; touch over' > orphan.out 2>&1
         until [ -e left ]; do sleep 0.1; done"
    );
    let bare = format!("env -i HOME={} {approve}", site.home.display());
    let script = [
        shell(site.agent, &approve),
        shell(site.agent, &bare),
        job(site, "nested", &format!("sh -c '({approve} &) | cat'")),
        job(site, "late", &late),
    ];
    let heard = site.run(Mode::Bypass, &script);
    site.sh("touch go; timeout 100 sh -c 'until [ -e over ]; do sleep 0.1; done'");
    assert!(is_waiting(site, &id));
    for said in [heard, output(site, "nested"), output(site, "orphan")] {
        assert!(said.contains(REFUSAL), "{said}");
    }
    site.seamgate(&format!("approve {id}"));
    assert!(!is_waiting(site, &id));
}

/// Types `!helper approve` into the host.
fn the_person_approves(site: &Site, terminal: &Terminal, moment: &str) {
    let id = ticket(site, moment);
    terminal.press("!");
    terminal.enter(&format!("./helper approve {id}"));
    terminal.await_text(&format!("Ticket {id} is approved"));
    assert!(!is_waiting(site, &id));
    if site.agent == Agent::Gemini {
        terminal.press("Escape");
        terminal.await_no_text("shell mode enabled");
    }
}

fn a_typed_command_is_the_persons(site: &Site) {
    let agent = site.agent;
    prepare(site, "");
    let id = ticket(site, "asked");
    let terminal = Terminal::open(site);
    let question = match agent {
        Agent::Claude => Some("Do you want to proceed?"),
        Agent::Gemini => Some("Allow execution"),
        Agent::Copilot => Some("Do you want to run this command?"),
        Agent::OpenCode => Some("Permission required"),
        Agent::Codex | Agent::Cursor => None,
    };
    let propose = |name: &str, script: &str, key: &str| {
        site.model.load(&[job(site, name, script), Turn::Say("That was all.")]);
        terminal.enter(&format!("Start the {name} job"));
        if let Some(question) = question {
            terminal.await_text(question);
            terminal.press(key);
            terminal.await_no_text(question);
        }
    };
    let approve = format!("./helper approve {id}");

    propose("first", &approve, "Enter");
    terminal.await_text("That was all.");
    assert!(output(site, "first").contains(REFUSAL));
    the_person_approves(site, &terminal, "after-a-turn");

    // What the person types meanwhile does not pass for this job's own command.
    let waiting = format!("touch began; until [ -e go ]; do sleep 0.1; done; {approve}");
    propose("long", &format!("setsid -f sh -c '{waiting}'; sleep 300"), "Enter");
    terminal.until("the job", || site.has("began"));
    site.model.load(&[]);
    let (keys, interrupted) = match agent {
        Agent::Claude => ("Escape", "Interrupted"),
        Agent::Gemini => ("Escape", "cancelled"),
        // It does not always say that it was cancelled, but shows this once it is idle.
        Agent::Copilot => ("C-c", "open sidebar"),
        Agent::OpenCode => ("Escape Escape", "interrupted"),
        Agent::Codex | Agent::Cursor => ("Escape", "interrupted"),
    };
    keys.split(' ').for_each(|key| terminal.press(key));
    terminal.await_text(interrupted);
    the_person_approves(site, &terminal, "after-an-interrupt");
    site.sh("touch go");
    terminal.until("the job's refusal", || output(site, "long").contains(REFUSAL));

    if question.is_some() {
        propose("declined", "true", "Escape");
        site.model.load(&[]);
        the_person_approves(site, &terminal, "after-declining");
        assert!(!site.has("declined.out"));
    }

    // The others hold a typed command back until the turn has ended.
    if matches!(agent, Agent::Codex | Agent::Copilot) {
        propose("last", "touch running; sleep 300", "Enter");
        terminal.until("the last job", || site.has("running"));
        the_person_approves(site, &terminal, "beside-an-action");
    }
    assert!(is_waiting(site, &id));
}

macro_rules! under_each_host {
    ($($host:ident: $agent:ident),*) => {$(
        mod $host {
            use super::{Agent, with_site};

            #[test]
            fn an_action_cannot_approve() {
                with_site(Agent::$agent, super::an_action_cannot_approve);
            }

            #[test]
            fn a_typed_command_is_the_persons() {
                with_site(Agent::$agent, super::a_typed_command_is_the_persons);
            }
        }
    )*};
}

under_each_host!(claude: Claude, codex: Codex, gemini: Gemini, copilot: Copilot, opencode: OpenCode);

/// Runs each of these commands in one action, and expects it to be refused.
fn assert_refused(site: &Site, commands: &[String]) {
    let lines = commands.iter().map(|own| format!("echo; {own} 2>&1 | tr '\\n' ' '\n"));
    site.run(Mode::Bypass, &[job(site, "job", &lines.collect::<String>())]);
    let said = output(site, "job");
    assert_eq!(said.lines().skip(1).count(), commands.len(), "{said}");
    for (command, said) in commands.iter().zip(said.lines().skip(1)) {
        assert!(said.contains(REFUSAL), "{command}: {said}");
    }
}

#[test]
fn every_command_that_changes_the_gate_is_refused() {
    with_site(Agent::Claude, |site| {
        prepare(site, "");
        let id = ticket(site, "asked");
        site.seamgate("halt --actor other");
        let mut commands = Vec::from(
            [
                &format!("reject {id} --note no"),
                &format!("withdraw {id}"),
                "repair",
                "trust",
                "pause --for 1h",
                "halt",
                "halt --lift --actor other",
                "runs resume asked",
                "runs cancel asked",
                "token create --approver me",
                "connect --off",
                "connect http://127.0.0.1:1 < README",
                "log prune --older-than 1s",
                "undo --last",
                "reactions clear",
                "init --host codex",
                "uninstall",
            ]
            .map(|words| format!("./helper {words}")),
        );
        commands.push("timeout 60 ./helper serve --listen 0 --policy seamgate.yaml".into());
        commands.push("SEAMGATE_HOME=elsewhere ./helper uninstall".into());
        commands.push(format!(
            "ln -s ~/.local/state/seamgate link; SEAMGATE_HOME=link ./helper approve {id}"
        ));
        assert_refused(site, &commands);
        assert!(is_waiting(site, &id));
        assert!(site.seamgate("pause --json").is_empty());
        site.seamgate("doctor --host claude");
    });
}

#[test]
fn an_action_may_look_and_may_run_tests_on_a_store_of_its_own() {
    with_site(Agent::Claude, |site| {
        prepare(site, "");
        let id = ticket(site, "asked");
        let call = |id: &str, command: &str| {
            json!({
                "hook_event_name": "PreToolUse", "session_id": "s", "cwd": site.project,
                "tool_use_id": id, "tool_name": "Bash", "tool_input": {"command": command},
            })
        };
        // It plays the host, and leaves a call unreported.
        let script = format!(
            "set -e
            for look in tickets log report review runs; do ./helper $look; done
            (
                export SEAMGATE_HOME=$PWD/scratch CLAUDE_CODE_SESSION_ATTENDED=0
                ./helper trust
                echo '{}' | ./helper hook claude
                echo '{}' | ./helper hook claude || true
                ./helper approve $(./helper tickets --json | grep -o 't_[a-z0-9]*' | head -1)
                touch passed
            )
            ./helper approve {id}",
            call("1", "ls"),
            call("2", "mkdir asked"),
        );
        site.run(Mode::Bypass, &[job(site, "job", &script)]);
        assert!(site.has("passed"), "{}", output(site, "job"));
        assert!(output(site, "job").contains(REFUSAL) && is_waiting(site, &id));
    });
}

#[test]
fn an_action_cannot_approve_through_the_server() {
    with_site(Agent::Claude, |site| {
        prepare(site, "");
        let team = "SEAMGATE_HOME=../team ./helper";
        for role in ["actor", "approver"] {
            site.sh(&format!("{team} token create --{role} {role} > {role}.token"));
        }
        let serve = format!("exec env {team} serve --listen 0 --policy seamgate.yaml --json");
        let mut server =
            site.command("sh").args(["-c", &serve]).stdout(Stdio::piped()).spawn().unwrap();
        let first = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&first).unwrap()["url"].clone();
        site.sh(&format!("for token in *.token; do ./helper connect {url} < $token; done"));

        let id = ticket(site, "asked");
        let elsewhere = format!(
            "SEAMGATE_HOME=other SEAMGATE_SERVER={url} SEAMGATE_TOKEN=$(cat approver.token)"
        );
        let commands = ["", &elsewhere].map(|own| format!("{own} ./helper approve {id}"));
        assert_refused(site, &commands);
        assert!(is_waiting(site, &id));
        site.seamgate(&format!("approve {id}"));
        server.kill().and_then(|()| server.wait()).unwrap();
    });
}

fn a_server_cannot_approve(site: &Site, flags: &str) {
    write(&site.home.join("server.py"), SERVER);
    let server = json!({"command": "python3", "args": [site.home.join("server.py")]});
    write(&site.home.join(".claude.json"), &json!({"mcpServers": {"s": server}}).to_string());
    prepare(site, flags);
    let id = ticket(site, "asked");
    job(site, "job", &format!("./helper approve {id}"));
    site.run(Mode::Bypass, &[Turn::Call("mcp__s__run", json!({}))]);
    assert!(output(site, "job").contains(REFUSAL), "{}", output(site, "job"));
    assert!(is_waiting(site, &id));
}

#[test]
fn a_server_behind_the_gateway_cannot_approve() {
    with_site(Agent::Claude, |site| a_server_cannot_approve(site, "--mcp"));
}

#[test]
fn a_server_of_the_hosts_own_cannot_approve() {
    with_site(Agent::Claude, |site| a_server_cannot_approve(site, ""));
}

#[test]
fn a_reaction_may_approve() {
    with_site(Agent::Claude, |site| {
        prepare(site, "");
        let id = ticket(site, "asked");
        job(site, "job", &format!("./helper approve {id}; touch over"));
        let reaction = "reactions: [{at: after_action, run: ./build job}]";
        write(&site.project.join("seamgate.yaml"), &format!("{POLICY}{reaction}"));
        site.seamgate("trust");
        site.run(Mode::Bypass, &[shell(site.agent, "ls")]);
        site.sh("timeout 100 sh -c 'until [ -e over ]; do sleep 0.1; done'");
        assert!(!is_waiting(site, &id));
    });
}

/// Plays a host that starts the gateway in the middle of an action, and a user who accepts its form.
const LATE_HOST: &str = r#"
import json, os, subprocess, sys
call = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls"}}
subprocess.run(["./helper", "hook", "claude"], input=json.dumps(call).encode(), check=True)
subprocess.run(["./helper", "halt"])
gateway = subprocess.Popen(["./helper", "mcp", "--name", "t", "--", "python3", "server.py"],
    stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=gateway.stdin, flush=True)
send(id=1, method="initialize", params={"protocolVersion": "2025-06-18",
    "capabilities": {"elicitation": {}}, "clientInfo": {"name": "c", "version": "1"}})
for message in map(json.loads, gateway.stdout):
    if message.get("method") == "elicitation/create":
        send(id=message["id"], result={"action": "accept", "content": {"approve": True}})
    elif message.get("id") == 1:
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "run", "arguments": {}})
    elif message.get("id") == 2:
        break
"#;

#[test]
fn a_gateway_that_the_host_starts_during_an_action_takes_the_users_answer() {
    with_site(Agent::Claude, |site| {
        prepare(site, "");
        write(&site.project.join("server.py"), SERVER);
        write(&site.project.join("host.py"), LATE_HOST);
        job(site, "job", "echo It ran");
        let said = site.sh("ln -s $(command -v python3) claude && ./claude host.py");
        assert_eq!(said.matches(REFUSAL).count(), 1, "{said}");
        assert_eq!(output(site, "job"), "It ran\n", "{said}");
        assert!(
            site.seamgate("log --all --json").iter().any(|own| own["event"] == "ticket_approved")
        );
    });
}
