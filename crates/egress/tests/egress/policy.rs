//! What layers and trust make of a connection. These only ask the gate, and connect to nothing.

use seamgate::{Decision, Event};
use serde_json::{Value, json};

use crate::bed::Bed;

const PROJECT: &str = "project/seamgate.yaml";

fn passes(bed: &Bed, args: Value) -> bool {
    let verdict = bed.gate.handle(&Event::action("Egress", args));
    assert!(verdict.fault.is_none() && verdict.decision != Decision::Ask, "{verdict:?}");
    verdict.passes()
}

/// Those of some hosts that Claude Code could reach.
fn open(bed: &Bed) -> String {
    let hosts = ["api.anthropic.com", "api.openai.com", "pypi.org", "github.com", "a.test"];
    let reaches =
        |host: &&str| passes(bed, json!({"host": host, "port": 443, "program": "claude"}));
    hosts.into_iter().filter(reaches).collect::<Vec<_>>().join(" ")
}

#[test]
fn presets_hold_until_a_layer_lists_others() {
    for (policy, expected) in [
        ("", "api.anthropic.com pypi.org"),
        ("network:\nsecrets:\n", "api.anthropic.com pypi.org"),
        ("default: allow", "api.anthropic.com pypi.org"),
        ("default: deny", "api.anthropic.com"),
        ("network: {presets: []}", ""),
        ("network: {presets: models}", "api.anthropic.com api.openai.com"),
        ("default: ask\nnetwork: {presets: [pypi], allow: a.test}", "pypi.org a.test"),
        ("deny: [WebFetch(domain:pypi.org)]", "api.anthropic.com"),
        ("actors: {bot: {}}", "api.anthropic.com pypi.org"),
        ("mode: shadow\nallow: [WebFetch(domain:a.test)]", "api.anthropic.com pypi.org a.test"),
    ] {
        assert_eq!(open(&Bed::new(policy)), expected, "{policy}");
    }
    let bed = Bed::new("deny: [WebFetch(domain:pypi.org)]");
    bed.operator.pause(seamgate::Period::seconds(600), "dana", None).unwrap();
    assert_eq!(open(&bed), "api.anthropic.com", "a pause opens nothing");
    let bed = Bed::new("");
    assert!(!passes(&bed, json!({"host": "pypi.org", "port": 22})));
    assert!(!passes(&bed, json!({"host": "pypi.org", "address": "10.0.0.1"})));
}

#[test]
fn what_a_project_opens_waits_for_trust_and_yields_to_higher_layers() {
    let bed = Bed::new("");
    for opening in ["allow: [WebFetch(domain:a.test)]", "ask: [WebFetch(domain:a.test)]"] {
        bed.write(PROJECT, opening);
        assert_eq!(open(&bed), "api.anthropic.com pypi.org");
    }
    let opening = "network: {presets: [claude, github], allow: a.test}";
    bed.write(PROJECT, opening);
    assert_eq!(open(&bed), "api.anthropic.com");
    bed.operator.trust("dana").unwrap();
    assert_eq!(open(&bed), "api.anthropic.com github.com a.test");
    for (managed, expected) in [
        ("network: {presets: [claude, pypi]}", "api.anthropic.com a.test"),
        ("default: deny", "api.anthropic.com"),
        ("deny: [{match: Egress, except: WebFetch(domain:github.com)}]", "github.com"),
        ("{}", "api.anthropic.com github.com a.test"),
    ] {
        bed.write("managed.yaml", managed);
        assert_eq!(open(&bed), expected, "{managed}");
    }
    bed.write(PROJECT, "network: {presets: [models, github]}");
    assert_eq!(open(&bed), "api.anthropic.com github.com");
}

#[test]
fn a_project_cannot_take_a_secret_unasked_or_redirect_the_users() {
    let bed = Bed::new("");
    let lends = |name, host| {
        let url = format!("https://{host}/");
        passes(
            &bed,
            json!({"host": host, "url": url, "path": "/", "method": "GET", "brokered": name}),
        )
    };
    let offered = || bed.start().inside.into_keys().filter(|own| own.starts_with("TO")).count();
    bed.write(PROJECT, "secrets: {TOKEN: {to: b.test}, TOO: {env: TOKEN, to: b.test}}");
    assert_eq!((lends("TOKEN", "b.test"), offered()), (false, 0));
    assert_eq!(bed.egress().unwrap().hidden_variables(), ["TOKEN"]);
    bed.operator.trust("dana").unwrap();
    assert!(lends("TOKEN", "b.test") && lends("TOO", "b.test") && !lends("TOKEN", "a.test"));

    bed.write("user.yaml", "timeout: 20s\nsecrets: {TOKEN: {to: a.test}}");
    assert!(lends("TOKEN", "a.test") && !lends("TOKEN", "b.test") && !lends("TOO", "b.test"));
    bed.write("managed.yaml", "deny: [WebFetch(domain:a.test)]");
    assert!(!lends("TOKEN", "a.test"));
}

#[test]
fn a_mistake_is_an_error_with_its_place() {
    let secret = |terms: &str| format!("secrets:\n  KEY: {{to: a.test,\n    {terms}}}");
    for (policy, expected) in [
        (
            "network: {presets: [nmp]}".into(),
            "2:21: no preset is called `nmp`; did you mean `npm`?",
        ),
        ("network: {alow: []}".into(), "2:11: unknown key `alow`; did you mean `allow`?"),
        (
            "network: {allow: ['https://a.test/']}".into(),
            "2:19: `https://a.test/` can never match; did you mean `a.test`?",
        ),
        ("secrets: {KEY: {to: 'http://a.test'}}".into(), "2:21: a secret goes over `http` only"),
        ("secrets: {KEY: {to: '*.a.test'}}".into(), "2:21: expected one address"),
        (secret("methods: TRACE"), "4:14: `TRACE` cannot carry a secret"),
        (secret("methods: []"), "4:14: an empty list"),
        (secret("paths: v1/a"), "4:12: `v1/a` can never match; did you mean `/v1/a`?"),
        (secret("paths: /a/../b"), "4:12: `/a/../b` can never match; did you mean `/b`?"),
        (secret("env: $KEY"), "4:10: expected the name of a variable"),
        (secret("env: A, file: b"), "4:19: a secret has either"),
        (secret("header: 'X-Key: 1'"), "4:13: expected a header's name"),
        (secret("url_variable: KEY"), "`KEY` is set twice"),
    ] {
        let fault = Bed::new(&policy).egress().err().unwrap();
        assert!(fault.message.contains(expected), "{policy}: {fault}");
    }
}
