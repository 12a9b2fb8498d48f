//! Policies as people save, paste and type them.

use seamgate_policy::Decision::{self, Allow, Ask, Defer, Deny};
use serde_json::json;

use crate::{decide, load, policy};

/// `action` is a command, or `TOOL {ARGS}`.
fn decision(text: &str, action: &str) -> Decision {
    let (tool, args) = match action.split_once(" {") {
        Some((tool, args)) => (tool, serde_json::from_str(&format!("{{{args}")).unwrap()),
        None => ("Bash", json!({ "command": action })),
    };
    let policy = policy(text);
    let judgement = decide(&policy, tool, &args);
    assert_eq!(judgement.fault, None, "{text}");
    judgement.decision()
}

#[test]
fn what_is_plainly_meant_is_enforced() {
    let cases = [
        ("\u{feff}deny:\r\n\r\n  - Bash(make *)\r\n", "make all", Deny),
        ("Default: DENY", "make", Deny),
        ("On-Error: Ask\nASK:\n  - Match: Bash(make)\n    Expires: 2 Days", "make", Ask),
        ("tools: {Pay: {Tier: Irreversible, oncePer: args.id}}", r#"Pay {"id": 1}"#, Ask),
        ("tools: {pay: {tier: read}}\ndeny: [Tier(Read)]", "pay {}", Deny),
        ("packs: {disable: [Git/Force-Push]}\nscan:", "make", Defer),
        ("deny:\n\u{a0}\u{a0}-\u{a0}when:\u{a0}args.n\u{a0}>\u{a0}5", r#"pay {"n": 6}"#, Deny),
        ("deny: [{when: args.to == \"a\u{a0}b\"}]", r#"pay {"to": "a b"}"#, Defer),
        ("deny:\n  - “Bash(make *)”", "make all", Deny),
        ("deny: [‘pay’]", "pay {}", Deny),
        ("deny: [\"\u{200b}Bash(make\\tall)\"]", "make all", Deny),
        ("deny: ['Bash(echo \"a —b “c”\")']", "echo \"a —b “c”\"", Deny),
        ("deny: [Issue_Refund]", "issue_refund {}", Deny),
        ("deny: [mcp__GitHub]", "mcp__github__merge {}", Deny),
        ("allow: [Issue_Refund]", "issue_refund {}", Defer),
        ("deny: ['WebFetch(Domain: Example.COM)']", "curl example.com", Deny),
        ("deny: [WebFetch(domain:bücher.example)]", "curl xn--bcher-kva.example", Deny),
        ("deny: [WebFetch(domain:xn--bcher-kva.example)]", "curl BÜCHER.example", Deny),
        ("deny: [WebFetch(domain:bücher.example)]", "curl bucher.example", Defer),
        ("deny: [Read(Été/**)]", "cat été/a", Deny),
        (r"deny: [Read(a\*b)]", "cat 'a*b'", Deny),
    ];
    for (text, action, expected) in cases {
        assert_eq!(decision(text, action), expected, "{text:?} on {action}");
    }
}

#[test]
fn an_accent_matches_in_either_encoding() {
    let cases = [
        ("deny: [Read(@/**)]", "cat @/menu", Deny),
        ("allow: [Edit(@/**)]", "echo 1 > @/menu", Allow),
        ("deny: [Bash(deploy @ *)]", "deploy @ now", Deny),
        ("deny: [Bash(@ *)]", "@ now", Deny),
        ("deny: [@]", "@ {}", Deny),
        ("tools: {@: {tier: outbound}}", "@ {}", Ask),
        ("deny: [WebFetch(domain:@.example)]", "curl @.example", Deny),
        ("deny:\n- when: args.to in ['@']", r#"pay {"to": "@"}"#, Deny),
        ("deny: [{when: args.to.startsWith('@')}]", r#"pay {"to": "@ noir"}"#, Deny),
    ];
    for (text, action, expected) in cases {
        for (written, used) in [("caf\u{e9}", "cafe\u{301}"), ("cafe\u{301}", "caf\u{e9}")] {
            let (text, action) = (text.replace('@', written), action.replace('@', used));
            assert_eq!(decision(&text, &action), expected, "{text:?} on {action:?}");
        }
    }
}

#[test]
fn the_users_own_names_keep_their_case() {
    let text = "tools: {Tier: {schema: {properties: {Match: {enum: [Deny]}}}}}";
    assert_eq!(decision(text, r#"Tier {"Match": "Deny"}"#), Defer);
    assert_eq!(decision(text, r#"Tier {"Match": "deny"}"#), Deny);
}

#[test]
fn what_cannot_be_read_surely_is_refused_with_its_cause() {
    let cases = [
        ("deny:\n\t- Bash", "never tabs"),
        ("deny:\n  - id: a\n\tmatch: Bash", "never tabs"),
        ("```yaml\ndeny: [Bash]\n```", "Markdown fence"),
        ("deny:\n<<<<<<< HEAD\n  - Bash\n=======\n>>>>>>> main", "merge conflict"),
        ("deny: [Bash]\nDeny: [Read]", "deny"),
        ("deny:\n  - when: args.to == “x”", "curly quotes"),
        ("tools:\n  “pay”: {tier: outbound}", "curly quotes"),
        ("deny: [Bash(git push —force *)]", "did you mean `Bash(git push --force *)`?"),
        ("deny: [Bash(rm –r *)]", "did you mean `Bash(rm -r *)`?"),
        ("deny: [Bash(make “all”)]", "did you mean `Bash(make \"all\")`?"),
        ("deny: [Read(\"my notes\")]", "did you mean `Read(my notes)`?"),
        (r"deny: [Read(config\secrets\**)]", "did you mean `Read(config/secrets/**)`?"),
        ("limits: [{max: 1, window: 1M}]", "minutes or months"),
        ("tools:\n  mail:\n    labels: untrusted, private", "[untrusted, private]"),
        ("tools: {mail: {labels: [Untrusted]}}", "write `untrusted`"),
    ];
    for (text, cause) in cases {
        let problem = load(text).expect_err(text);
        assert!(problem.message.contains(cause), "{text:?}: {problem}");
    }
}

#[test]
fn settings_may_have_comments_trailing_commas_and_a_list_twice() {
    let text = "// ours\r\n{\"Permissions\": {\r\n\"deny\": [\"Bash(make *)\",], /* and */\r\n\
        \"deny\": [\"Bash(cmake —build *)\"],},}";
    assert_eq!(decision(text, "make all"), Deny);
    assert_eq!(decision(text, "cmake --build ."), Deny);
    let lines: Vec<_> = load(text).unwrap().warnings.iter().map(|own| own.line).collect();
    assert_eq!(lines, [1, 4]);
}

#[test]
fn aliases_that_multiply_are_refused() {
    let start = "tests:\n- tool: t\n  expect: ask\n  args:\n";
    let levels =
        (1..30).map(|n| format!("    k{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let deep = format!("{start}    k0: &a0 x\n{}", levels.collect::<String>());
    let wide =
        format!("{start}    a: &a {}\n    b: [{}]", "x".repeat(100_000), "*a,".repeat(10_000));
    for text in [deep, wide] {
        let problem = load(&text).unwrap_err();
        assert!(problem.message.contains("its aliases"), "{}", problem.message);
    }
}

#[test]
fn one_anchor_may_serve_many_rules() {
    let rules = (0..500).map(|n| format!("  - {{match: tool{n}, when: *big}}\n"));
    let text =
        format!("deny:\n  - {{match: a, when: &big args.n > 5}}\n{}", rules.collect::<String>());
    assert_eq!(decision(&text, r#"tool499 {"n": 6}"#), Deny);
}

#[test]
fn checks_reactions_and_the_sandbox_take_any_case_too() {
    let text = "
Checks: [{Run: guard.sh, On-Error: Ask, Timeout: 2 Seconds, Format: Claude}]
Reactions: [{At: [Ticket-Opened, BEFORE_ACTION], Decision: Deny, URL: {Env: CHAT}}]
Network: {Presets: [GitHub], Allow: [Docs.RS]}
Secrets: {TOKEN: {To: HTTPS://API.example.com, Methods: get, Read-Only: true}}
Contain:";
    assert!(load(text).is_ok(), "{:?}", load(text).err());
}
