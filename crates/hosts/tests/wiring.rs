//! Installing and removing the hook leaves everything else as it was.
#![cfg(test)]

mod support;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use seamgate_hosts::Agent::{self, *};
use seamgate_hosts::{Plan, Scope};
use serde_json::{Value, json};
use support::{Scratch, read, write};

fn uninstall(scratch: &Scratch, agent: Agent, scope: Scope) {
    let mut plan = Plan::default();
    plan.uninstall(&scratch.machine, agent, scope).unwrap();
    plan.apply().unwrap();
}

fn guard(scratch: &Scratch, agent: Agent, event: &str) -> Value {
    let settings: Value =
        serde_json::from_str(&read(&scratch.install(agent, Scope::User))).unwrap();
    let element = &settings["hooks"][event][0];
    element["hooks"].get(0).unwrap_or(element).clone()
}

#[test]
fn a_second_install_changes_nothing_and_uninstall_leaves_nothing() {
    for agent in Agent::ALL {
        for scope in [Scope::User, Scope::Project] {
            let scratch = Scratch::new();
            let file = scratch.install(agent, scope);
            assert_eq!(scratch.machine.agents().first(), Some(&agent));
            let mut again = Plan::default();
            again.install(&scratch.machine, agent, scope).unwrap();
            assert_eq!(again.changes, [], "{agent}");

            uninstall(&scratch, agent, scope);
            let left = fs::read_to_string(&file).unwrap_or("{}".into());
            assert_eq!(left.split_whitespace().collect::<String>(), "{}", "{agent}");
            assert!(!scratch.machine.home.join(".codex/config.toml").exists());
        }
    }
}

#[test]
fn the_guard_fails_closed() {
    let scratch = Scratch::new();
    let program = &scratch.machine.program;
    assert_eq!(
        guard(&scratch, Claude, "PreToolUse"),
        json!({"type": "command", "command": program, "args": ["hook", "claude"], "timeout": 60, "onFailure": "block"})
    );
    assert_eq!(guard(&scratch, Claude, "Stop").get("onFailure"), None);
    assert_eq!(guard(&scratch, Codex, "PreToolUse")["onFailure"], "block");
    assert_eq!(
        guard(&scratch, Copilot, "preToolUse")["args"],
        json!(["55", program, "hook", "copilot"])
    );
    assert_eq!(guard(&scratch, Cursor, "preToolUse")["failClosed"], true);
    // Cursor reads Claude Code's settings too, and knows no `args`.
    assert!(
        guard(&scratch, Claude, "PreToolUse")["command"]
            .as_str()
            .unwrap()
            .ends_with(" hook claude")
    );

    let line = guard(&scratch, Gemini, "BeforeTool")["command"].as_str().unwrap().to_owned();
    assert!(!line.contains("$GEMINI_CWD"));
    for (gate, exit) in [("exit 0", 0), ("exit 1", 2), ("kill -9 $$", 2)] {
        support::script(program, gate);
        let run = std::process::Command::new("/bin/sh").args(["-c", &line]).output().unwrap();
        assert_eq!((run.status.code(), run.stderr.is_empty()), (Some(exit), exit == 0), "{gate}");
    }
}

#[test]
fn other_settings_survive_byte_for_byte() {
    let theirs = "{\n  \"zebra\": 1.50,\n  \"hooks\": {\n    \"Stop\": [\n      {\n        \"hooks\": [{\"type\": \"command\", \"command\": \"log && seamgate hook claude\"}]\n      }\n    ],\n    \"Setup\": []\n  },\n  \"big\": 12345678901234567890123,\n  \"é\": \"\\u00e9\"\n}\n";
    for (agent, text) in [
        (Claude, theirs.to_owned()),
        (Claude, theirs.replace('\n', "\r\n")),
        (Claude, theirs.replace("  ", "\t")),
        (Claude, format!("\u{feff}{theirs}")),
        (Claude, "{\n    \"model\": \"m\"\n}".into()),
        (Gemini, "{\n  // mine\n  \"theme\": \"dark\" /* too */\n}\n".into()),
    ] {
        let scratch = Scratch::new();
        let file = scratch.machine.hook_file(agent, Scope::User);
        write(&file, &text);
        let wired = read(&scratch.install(agent, Scope::User));
        assert!(wired.contains("SessionStart"));
        assert_eq!(
            wired.matches('\n').count() == wired.matches("\r\n").count(),
            text.contains('\r')
        );
        uninstall(&scratch, agent, Scope::User);
        assert_eq!(read(&file), text);
    }
}

#[test]
fn an_empty_file_is_no_settings() {
    for text in ["", " \n", "\u{feff}"] {
        let scratch = Scratch::new();
        write(&scratch.machine.hook_file(Claude, Scope::User), text);
        assert!(read(&scratch.install(Claude, Scope::User)).contains("PreToolUse"));
    }
}

#[test]
fn a_byte_order_mark_goes_where_the_host_would_reject_it() {
    for agent in [Codex, Gemini, Copilot] {
        let scratch = Scratch::new();
        write(&scratch.machine.hook_file(agent, Scope::User), "\u{feff}{}");
        assert!(read(&scratch.install(agent, Scope::User)).starts_with('{'));
    }
}

#[test]
fn a_broken_file_is_refused_with_its_place() {
    let deep = "[".repeat(100_000);
    for (agent, name, text, place) in [
        (Claude, ".claude/settings.json", "{\n  \"a\": 1,\n}", "settings.json:2:9: "),
        (Claude, ".claude/settings.json", "{ // no\n}", "settings.json:1:3: "),
        (Claude, ".claude/settings.json", &deep, "settings.json:1:"),
        (Claude, ".claude/settings.json", "[]", ":1:1: the settings must be an object"),
        (Claude, ".claude/settings.json", "{\"hooks\": []}", ":1:11: `hooks` must be an object"),
        (
            Claude,
            ".claude/settings.json",
            "{\"hooks\": {\"Stop\": 1}}",
            ":1:20: `hooks.Stop` must be a list",
        ),
        (
            Claude,
            ".claude/settings.json",
            "{\"hooks\": {},\n\"hooks\": {}}",
            ":2:1: `hooks` is given twice",
        ),
        (Codex, ".codex/config.toml", "a = 1\nb = \n", "config.toml:2:5: "),
        (Codex, ".codex/config.toml", "hooks = 1\n", "`hooks` must be a table"),
        (OpenCode, ".config/opencode/plugins/seamgate.js", "mine()", "seamgate did not write this"),
    ] {
        let scratch = Scratch::new();
        write(&scratch.machine.home.join(name), text);
        let mut plan = Plan::default();
        let error = plan.install(&scratch.machine, agent, Scope::User).unwrap_err().to_string();
        assert!(error.contains(place), "{error}");
        assert_eq!(plan.changes, []);
    }
}

#[test]
fn links_and_modes_stay() {
    let scratch = Scratch::new();
    let real = scratch.machine.home.join("dotfiles/claude.json");
    let link = scratch.machine.hook_file(Claude, Scope::User);
    write(&real, "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink("../dotfiles/claude.json", &link).unwrap();
    scratch.install(Claude, Scope::User);
    assert!(link.is_symlink() && read(&real).contains("PreToolUse"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn nothing_is_written_unless_everything_can_be() {
    let scratch = Scratch::new();
    let mut plan = Plan::default();
    plan.install(&scratch.machine, Claude, Scope::User).unwrap();
    plan.install(&scratch.machine, Gemini, Scope::User).unwrap();
    assert!(plan.changes[0].diff().contains("\n+    \"PreToolUse\": [\n"));
    write(&plan.changes[1].path, "{}");
    assert!(plan.apply().unwrap_err().cause.contains("changed meanwhile"));
    assert_eq!(fs::read_dir(scratch.machine.home.join(".claude")).unwrap().count(), 0);
}

#[test]
fn a_moved_binary_replaces_its_old_entries() {
    for agent in Agent::ALL {
        let mut scratch = Scratch::new();
        let old = read(&scratch.install(agent, Scope::User));
        scratch.machine.program = "/opt/seamgate".into();
        let new = read(&scratch.install(agent, Scope::User));
        assert_eq!(new.lines().count(), old.lines().count(), "{agent}");
        assert!(new.contains("/opt/seamgate") && !new.contains("GEMINI_CWD"), "{agent}");
    }
}

#[test]
fn moved_settings_folders_are_honoured() {
    for (agent, variable, file) in [
        (Claude, "CLAUDE_CONFIG_DIR", "settings.json"),
        (Codex, "CODEX_HOME", "hooks.json"),
        (Gemini, "GEMINI_CLI_HOME", ".gemini/settings.json"),
        (Copilot, "COPILOT_HOME", "hooks/seamgate.json"),
        (OpenCode, "XDG_CONFIG_HOME", "opencode/plugins/seamgate.js"),
    ] {
        let mut scratch = Scratch::new();
        let folder = scratch.machine.home.join("moved");
        scratch.machine.vars.insert(variable.into(), folder.display().to_string());
        assert_eq!(scratch.install(agent, Scope::User), folder.join(file));
    }
}

#[test]
fn codex_trusts_the_hooks_and_keeps_its_trust_in_others() {
    let mut scratch = Scratch::new();
    scratch.machine.program = "x".into();
    let config = scratch.machine.home.join(".codex/config.toml");
    let theirs = "# mine\nmodel = 'm' # too\n\n[features]\nother = true\n";
    write(&config, theirs);
    let file = scratch.install(Codex, Scope::User);
    // What Codex's own `hooks/list` reports for this entry.
    let hash = "sha256:c3c11b68ecc20233163888c23ad18d9dd93b114297c6dde8af45bd005992867a";
    let approval = |at, hash| {
        format!(
            "\n[hooks.state.\"{}:pre_tool_use:{at}\"]\ntrusted_hash = \"{hash}\"\n",
            file.display()
        )
    };
    assert!(read(&config).starts_with(theirs) && read(&config).contains(&approval("0:0", hash)));

    let mut hooks: Value = serde_json::from_str(&read(&file)).unwrap();
    let later = json!({"hooks": [{"type": "command", "command": "lint"}]});
    hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(later);
    write(&file, &hooks.to_string());
    write(&config, &(read(&config) + &approval("1:0", "theirs")));
    uninstall(&scratch, Codex, Scope::User);
    assert_eq!(read(&config), theirs.to_owned() + &approval("0:0", "theirs"));
}
