use serde_json::json;

use crate::bed::*;

const POLICY: &str = r#"
tools:
  lookup: {tier: read}
  refund: {tier: irreversible, scopes: [refund:write]}
actors:
  bot: {roles: [support], scopes: [refund:write]}
  senior: {roles: [finance], scopes: ["refund:*"]}
  reader: {tools: [lookup]}
  narrow: {scopes: [refund:write], tools: ["look*"]}
allow:
  - {match: refund, when: '"finance" in actor.roles || environment == "staging"'}
"#;

#[test]
fn scope_speaks_first_then_the_allowlist_then_the_rules() {
    let bed = Bed::new(POLICY);
    for (actor, expected) in [
        ("reader", "deny scope"),
        ("narrow", "deny allowlist"),
        ("stranger", "deny allowlist"),
        ("bot", "ask tier"),
        ("senior", "allow rule"),
    ] {
        bed.expect(&with(&refund(20), json!({"actor": actor, "run": actor})), expected);
    }
    bed.expect(&with(&lookup(), json!({"actor": "narrow"})), "allow tier");
    bed.expect(&with(&lookup(), json!({"actor": null, "run": "nobody's"})), "deny allowlist");
}

#[test]
fn an_event_takes_its_actor_and_environment_from_its_run() {
    let bed = Bed::new(POLICY);
    bed.pass(&json!({"event": "run_start", "environment": "staging"}));
    bed.expect(&with(&refund(20), json!({"actor": null})), "allow rule");
    bed.expect(&with(&refund(20), json!({"environment": "prod"})), "ask tier");
}

#[test]
fn a_host_is_bound_only_if_it_is_named() {
    let bed = Bed::new(POLICY).under(<_>::default());
    bed.expect(&with(&lookup(), json!({"actor": "claude"})), "defer tier");
    bed.expect(&with(&refund(20), json!({"actor": "reader"})), "deny scope");
}
