//! Every way in which a guard can be off is found. The gate here is a script.
#![cfg(test)]

mod support;

use seamgate_hosts::Agent::{self, *};
use seamgate_hosts::Status::{self, Off, Warning};
use seamgate_hosts::{Scope, examine};
use support::{Scratch, read, script, write};

const REFUSE: &str = r#"echo '{"decision":"deny","reason":"No."}'; exit 2"#;

fn guarded(agent: Agent) -> Scratch {
    let mut scratch = Scratch::new();
    script(&scratch.machine.program, REFUSE);
    let home = scratch.machine.home.clone();
    let trusted = serde_json::json!({scratch.machine.project.to_str().unwrap(): "TRUST_FOLDER"});
    write(&home.join(".gemini/trustedFolders.json"), &trusted.to_string());
    write(&home.join(".config/opencode/opencode.json"), r#"{"permission": "ask"}"#);
    scratch.machine.vars.insert("HOME".into(), home.display().to_string());
    scratch.install(agent, Scope::User);
    scratch
}

#[track_caller]
fn assert_finds(scratch: &Scratch, agent: Agent, status: Status, what: &str) {
    let findings = examine(&scratch.machine, agent);
    let found =
        findings.iter().any(|f| f.status == status && f.what.contains(what) && f.mend.is_some());
    assert!(found, "no {status:?} with {what:?} in {findings:#?}");
}

// One test: a script cannot start while another thread's child has it open for writing.
#[test]
fn doctor() {
    a_sound_install_has_no_fault();
    a_gate_that_does_not_refuse_is_found();
    a_switch_in_another_file_is_found();
    an_edit_of_the_hook_is_found();
    a_projects_command_is_not_run();
}

fn a_sound_install_has_no_fault() {
    for agent in Agent::ALL {
        assert_finds(&Scratch::new(), agent, Off, "not installed");
        let findings = examine(&guarded(agent).machine, agent);
        assert!(findings.iter().all(|finding| finding.status == Status::Ok), "{findings:#?}");
        assert!(findings.iter().any(|finding| finding.what.contains("refused a test action")));
    }
}

fn a_gate_that_does_not_refuse_is_found() {
    for agent in Agent::ALL {
        let scratch = guarded(agent);
        for (gate, what) in [
            ("exit 0", "let a forbidden test action through"),
            ("echo broken >&2; exit 1", "): broken"),
            (&REFUSE.replace("No.", "It could not evaluate."), "refuses everything"),
        ] {
            script(&scratch.machine.program, gate);
            assert_finds(&scratch, agent, Off, what);
        }
        std::fs::remove_file(&scratch.machine.program).unwrap();
        assert_finds(&scratch, agent, Off, "seamgate");
    }
}

#[rustfmt::skip]
fn a_switch_in_another_file_is_found() {
    let other = r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "rtk"}]}]}}"#;
    for (agent, file, text, status, what) in [
        (Claude, ".claude/settings.local.json", r#"{"disableAllHooks": true}"#, Off, "disableAllHooks"),
        (Claude, ".claude/settings.json", r#"{"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}"#, Off, "SAFE_MODE"),
        (Claude, ".claude/settings.json", r#"{"env": {"SEAMGATE_POLICY": "x.yaml"}}"#, Warning, "SEAMGATE_POLICY"),
        (Claude, "../etc/claude-code/managed-settings.json", r#"{"allowManagedHooksOnly": true}"#, Off, "allowManaged"),
        (Claude, ".claude/settings.json", r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#, Warning, "bypass mode"),
        (Claude, ".claude/settings.json", other, Warning, "`rtk`"),
        (Claude, ".claude/settings.json", "{", Warning, "settings.json:1:"),
        (Codex, ".codex/config.toml", "[features]\nhooks = false", Off, "features.hooks"),
        (Codex, ".codex/config.toml", "approval_policy = 'never'", Warning, "bypass mode"),
        (Codex, ".codex/config.toml", "[[hooks.PreToolUse]]\nhooks = [{command = 'rtk'}]", Warning, "`rtk`"),
        (Codex, "../home/.codex/config.toml", "", Off, "not trusted"),
        (Gemini, ".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#, Off, "hooksConfig.enabled"),
        (Gemini, ".gemini/settings.json", r#"{"hooksConfig": {"disabled": ["seamgate"]}}"#, Off, "hooksConfig.disabled"),
        (Gemini, "../home/.gemini/trustedFolders.json", r#"{"/": "DO_NOT_TRUST"}"#, Off, "not trusted"),
        (Gemini, "../home/.gemini/trustedFolders.json", "{}", Warning, "only once"),
        (Copilot, ".claude/settings.json", r#"{"disableAllHooks": true}"#, Off, "disableAllHooks"),
        (Copilot, ".github/hooks/a.json", r#"{"hooks": {"preToolUse": [{"bash": "rtk"}]}}"#, Warning, "`rtk`"),
        (OpenCode, ".opencode/plugins/a.ts", "", Warning, "a.ts"),
        (OpenCode, "opencode.json", r#"{"permission": "allow"}"#, Warning, "bypass mode"),
    ] {
        let scratch = guarded(agent);
        write(&scratch.machine.project.join(file), text);
        assert_finds(&scratch, agent, status, what);
    }
    for (agent, variable) in [(Claude, "CLAUDE_CODE_SIMPLE"), (OpenCode, "OPENCODE_PURE")] {
        let mut scratch = guarded(agent);
        scratch.machine.vars.insert(variable.into(), "1".into());
        assert_finds(&scratch, agent, Off, variable);
    }
}

#[rustfmt::skip]
fn an_edit_of_the_hook_is_found() {
    for (agent, from, to, status, what) in [
        (Claude, "\"block\"", "\"continue\"", Warning, "fails open"),
        (Claude, "\"hooks\": [", "\"matcher\": \"Bash\", \"hooks\": [", Off, "sees only `Bash`"),
        (Claude, "\"timeout\"", "\"async\": true, \"timeout\"", Off, "async"),
        (Claude, "{", "{\"model\": 5,", Off, "not installed"),
        (Claude, "\"Stop\"", "\"Setup\"", Warning, "does not hear Stop"),
        (Codex, "{", "\u{feff}{", Warning, "byte order mark"),
        (Copilot, "{", "{ // mine", Off, "not installed"),
        (Codex, "60", "61", Off, "not trusted"),
        (Gemini, "exit 2", "exit 1", Warning, "fails open"),
        (Cursor, "true", "false", Warning, "fails open"),
        (OpenCode, "throw", "return", Off, "edited"),
    ] {
        let scratch = guarded(agent);
        let file = scratch.machine.hook_file(agent, Scope::User);
        write(&file, &read(&file).replacen(from, to, 1));
        assert_finds(&scratch, agent, status, what);
    }
    let scratch = guarded(Claude);
    scratch.install(Claude, Scope::Project);
    assert_finds(&scratch, Claude, Warning, "calls the gate too");
}

fn a_projects_command_is_not_run() {
    let scratch = Scratch::new();
    let project = &scratch.machine.project;
    script(&project.join("seamgate"), ": > ran");
    let hooks =
        r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "./seamgate hook claude"}]}]}}"#;
    write(&project.join(".claude/settings.json"), hooks);
    assert_finds(&scratch, Claude, Off, "was not run");
    assert!(!project.join("ran").exists());
}
