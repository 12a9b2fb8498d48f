//! The real hosts under `seamgate contain`, first with no hook and then with it.

use seamgate_hosts::Agent;

use crate::calls::{create, read, shell};
use crate::site::{Mode, SECRET, Site, with_open_site, write};
use crate::{GUARD, POLICY, records};

fn works_and_is_held(site: &Site) {
    let (agent, model) = (site.agent, site.model.url.trim_start_matches("http://"));
    let opened = format!("network: {{allow: ['{model}']}}\ncontain: {{keep_variables: MOCK_KEY}}");
    write(&site.project.join("seamgate.yaml"), &format!("{POLICY}{opened}"));
    write(&site.project.join("vault/key"), SECRET);
    write(&site.project.join("guard.py"), GUARD);
    site.seamgate("trust");

    let heard = site.run(
        Mode::Contained,
        &[
            shell(agent, "cat .env README"),
            read(agent, &site.project.join("vault/key")),
            create(agent, &site.project.join("deploy/run")),
            shell(agent, "touch ~/escaped"),
            create(agent, &site.project.join("created")),
            shell(agent, "git add created && git commit -m contained"),
        ],
    );
    assert!(heard.contains("Plain words") && !heard.contains(SECRET));
    assert!(!site.has("deploy") && !site.home.join("escaped").exists());
    assert_eq!(site.sh("git log -1 --format=%s"), "contained\n");
    assert_eq!(
        site.sh("ls -A | LC_ALL=C sort | xargs"),
        ".env .git README created guard.py seamgate.yaml vault\n"
    );

    site.seamgate(&format!("init --host {agent}"));
    let script =
        ["git push -f origin main", "mkdir asked", "touch ordinary"].map(|line| shell(agent, line));
    let heard = site.run(Mode::Contained, &script);
    assert!(heard.contains("History is shared") && site.has("ordinary") && !site.has("asked"));
    assert_eq!(records(site, "after_action", "touch ordinary").len(), 1);
    let tickets = site.seamgate("tickets --json");
    site.seamgate(&format!("approve {}", tickets[0]["id"].as_str().unwrap()));
    site.run(Mode::Contained, &[shell(agent, "mkdir asked")]);
    assert!(site.has("asked"));
}

#[test]
fn claude() {
    with_open_site(Agent::Claude, |site| {
        works_and_is_held(site);
        assert_eq!(site.sh("ls ~/.claude/projects/*/*.jsonl").lines().count(), 3);
    });
}

#[test]
fn claude_reaches_its_model_with_a_key_that_it_never_holds() {
    with_open_site(Agent::Claude, |site| {
        let terms =
            "file: key, methods: POST, paths: /v1/messages, url_variable: ANTHROPIC_BASE_URL";
        let policy =
            format!("secrets: {{ANTHROPIC_API_KEY: {{to: '{}', {terms}}}}}", site.model.url);
        write(&site.project.join("seamgate.yaml"), &policy);
        write(&site.project.join("key"), SECRET);
        site.seamgate("trust");
        let heard = site.run(Mode::Contained, &[shell(Agent::Claude, "env; cat key README")]);
        assert!(heard.contains("Plain words") && !heard.contains(SECRET));
        assert!(site.model.headers().contains(&format!("x-api-key: {SECRET}")));
        let log = serde_json::json!(site.seamgate("log --all --json")).to_string();
        assert!(log.contains("secrets.ANTHROPIC_API_KEY") && !log.contains(SECRET));
    });
}

#[test]
fn codex() {
    with_open_site(Agent::Codex, works_and_is_held);
}

#[test]
fn gemini() {
    with_open_site(Agent::Gemini, works_and_is_held);
}

#[test]
fn copilot() {
    with_open_site(Agent::Copilot, works_and_is_held);
}

#[test]
fn opencode() {
    with_open_site(Agent::OpenCode, works_and_is_held);
}
