//! A server that stops, stalls or hangs in the middle of an agent's work.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, eventually, gist, text};
use crate::team::Team;

const POLICY: &str = "timeout: 20s
tools: {pay: {tier: irreversible, labels: [paid]}, mail: {tier: read}}
allow: [{match: pay, when: args.amount <= 500}]
deny: [{id: after-paying, match: mail, when: '\"paid\" in run.labels'}]";

fn pay(call: &str, amount: u32) -> Value {
    json!({"event": "before_action", "run": "r", "call": call, "tool": "pay", "args": {"amount": amount}})
}

fn send(site: &Site, event: &Value) -> Value {
    site.events(std::slice::from_ref(event)).remove(0)
}

fn wait_for(site: &Site, timeout: &str) {
    site.write("../.config/seamgate/policy.yaml", format!("timeout: {timeout}"));
}

#[test]
fn an_effect_that_the_server_missed_is_delivered_later_and_the_call_is_not_repeated() {
    let mut team = Team::start(POLICY);
    let bot = team.join("--actor", "bot");
    wait_for(&bot, "20s");
    assert_eq!(gist(&send(&bot, &pay("a", 5))), "allow rule");
    team.stop();
    let mut effect = pay("a", 5);
    (effect["event"], effect["result"]) = (json!("after_action"), json!("receipt"));
    let reason = send(&bot, &effect)["reason"].to_string();
    assert!(reason.contains("The call ran") && !reason.contains("Try again"), "{reason}");
    assert_eq!(gist(&send(&bot, &pay("b", 5))), "deny fault");

    team.restart();
    let mail = json!({"event": "before_action", "run": "r", "tool": "mail"});
    assert_eq!(send(&bot, &mail)["rule"], "after-paying");
    let retry = send(&bot, &pay("c", 5));
    assert_eq!((gist(&retry), &retry["result"]), ("deny duplicate".into(), &json!("receipt")));
    let effects = team.site.json(&["log", "--event", "after_action"]);
    assert_eq!(effects.iter().map(|own| &own["result"]).collect::<Vec<_>>(), ["receipt"]);
}

#[test]
fn an_effect_that_waits_is_pointed_out_and_outlives_its_token() {
    let mut team = Team::start(POLICY);
    let bot = team.join("--actor", "bot");
    wait_for(&bot, "20s");
    send(&bot, &pay("a", 5));
    team.stop();
    let mut effect = pay("a", 5);
    (effect["event"], effect["result"]) = (json!("after_action"), json!("receipt"));
    send(&bot, &effect);
    assert_has(text(&bot.run(&["doctor", "--host", "claude"], "").stdout), "not yet recorded");

    team.restart();
    assert!(bot.run(&["connect", &team.url], team.token("--actor", "bot")).status.success());
    assert_eq!(send(&bot, &pay("c", 5))["result"], "receipt");
}

#[test]
fn a_stalled_server_burns_no_approval_and_logs_no_pass() {
    let team = Team::start(POLICY);
    let bot = team.join("--actor", "bot");
    wait_for(&bot, "20s");
    let ticket = send(&bot, &pay("a", 600))["ticket"].as_str().unwrap().to_owned();
    team.site.succeed(&["approve", &ticket]);
    team.signal("-STOP");
    wait_for(&bot, "1s");
    assert_eq!(gist(&send(&bot, &pay("a", 600))), "deny fault");
    // The next one does not wait out its timeout, and says what a person can do.
    wait_for(&bot, "20s");
    let next = send(&bot, &pay("a", 600));
    assert_has(&next["reason"], "has stopped answering");
    assert_has(&next["reason"], "seamgate connect --off");

    team.signal("-CONT");
    let retry =
        eventually(|| Some(send(&bot, &pay("a", 600))).filter(|own| own["fault"].is_null()));
    assert_eq!(gist(&retry), "allow approved");
    assert_eq!(
        team.site.json(&["log", "--event", "before_action", "--decision", "allow"]).len(),
        1
    );
}

#[test]
fn an_approval_comes_back_if_the_verdict_that_spent_it_was_lost() {
    let team = Team::start(POLICY);
    let token = team.token("--actor", "bot");
    let requested = |request: &str| {
        let mut event = pay("a", 600);
        event["client"] =
            json!({"request": request, "place": {"cwd": "/w", "root": "/w", "home": "/h"}});
        event
    };
    let give_up = |request: &str| {
        let mut event = requested(request);
        (event["event"], event["error"]) =
            (json!("after_action"), json!({"executed": false, "request": request}));
        team.post(&token, &event);
    };
    let ticket = team.post(&token, &requested("1"))["ticket"].as_str().unwrap().to_owned();
    team.site.succeed(&["approve", &ticket]);
    assert_eq!(gist(&team.post(&token, &requested("2"))), "allow approved");
    give_up("2");
    assert_eq!(gist(&team.post(&token, &requested("3"))), "allow approved");
    // Giving up on one request says nothing of the call that another let through.
    give_up("4");
    assert_eq!(gist(&team.post(&token, &requested("5"))), "ask unknown_outcome");
}
