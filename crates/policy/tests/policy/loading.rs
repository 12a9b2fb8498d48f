//! A rule that cannot match is an error, with its place and a suggestion.

use crate::load;

const REFUND: &str = "tools:
  refund:
    labels: untrusted
    schema: {type: object, properties: {amount: {type: number}, to: {enum: [card, bank]}}}
actors: {bot: {roles: [support]}}
approvers: {finance: [a, b]}
";

#[test]
fn errors_give_line_column_and_a_suggestion() {
    let cases = [
        ("defualt: deny", "7:1: unknown key `defualt`; did you mean `default`?"),
        ("default: denny", "7:10: unknown value `denny`; did you mean `deny`?"),
        ("version: 2", "7:10: version 2 is unknown"),
        ("timeout: 5", "not a length of time"),
        ("timeout: 1h", "at most 20s"),
        ("deny: []\ndeny: []", "8:1"),
        ("deny:\n  - {mach: Bash}", "8:6: unknown key `mach`; did you mean `match`?"),
        (
            "deny:\n  - Bash(git push",
            "8:5: `Bash(git push` can never match: the closing `)` is missing; did you mean `Bash(git push)`?",
        ),
        ("deny:\n  - Bash(git commit -m fix: x)", "put the whole pattern in quotes"),
        ("deny: [bash(ls)]", "did you mean `Bash(ls)`?"),
        ("deny: [Raed(.env)]", "did you mean `Read(.env)`?"),
        ("deny: [git push]", "did you mean `Bash(git push)`?"),
        ("deny: ['Read([a)']", "the glob is malformed"),
        ("deny: [WebFetch(example.com)]", "did you mean `WebFetch(domain:example.com)`?"),
        ("deny: [Does(forkbomb)]", "did you mean `fork-bomb`?"),
        ("deny: [{match: Read(a), except: Read(a)}]", "leaves nothing"),
        ("deny: [{reason: why}]", "needs `match` or `when`"),
        (
            "ask:\n  - match: refund\n    when: args.amout > 5",
            "9:11: `args.amout` does not exist; did you mean `amount`?",
        ),
        ("ask: [{match: refund, when: amount > 5}]", "did you mean `args.amount`"),
        (
            "ask: [{match: refund, when: args.amount == '5'}]",
            "is a number, and is compared with text",
        ),
        ("ask: [{match: refund, when: args.to == 'crad'}]", "did you mean `card`?"),
        ("ask: [{match: refund, when: args.amount}]", "not true or false"),
        ("ask: [{match: refund, when: args.amount >}]", "of the expression"),
        ("ask: [{match: refund, when: result.ok}]", "add `at: after_action`"),
        ("ask: [{match: refund, when: vouchd(args.to)}]", "did you mean `vouched`?"),
        ("ask: [{match: refund, when: \"'suport' in actor.roles\"}]", "did you mean `support`?"),
        ("ask: [{match: refund, when: \"'untrustd' in run.labels\"}]", "did you mean `untrusted`?"),
        (
            "ask: [{match: refund, approvers: [finanse]}]",
            "7:35: `finanse` is not under `approvers`; did you mean `finance`?",
        ),
        ("ask: [{id: x, match: Bash}, {id: x, match: Read}]", "used twice"),
        ("limits: [{match: refund, sum: args.total, max: 1}]", "`args.total` does not exist"),
        ("packs: {disable: [git/forcepush]}", "did you mean `git/force-push`?"),
        ("packs: {disable: [self]}", "cannot be switched off"),
        ("include: [other.yaml]", "7:11: cannot include /other.yaml: it does not exist"),
    ];
    let wrong: Vec<_> = (cases.iter())
        .filter_map(|(text, expected)| {
            let message = load(&format!("{REFUND}{text}")).err().map(|problem| problem.to_string());
            (!message.as_ref().is_some_and(|own| own.contains(expected)))
                .then(|| format!("{text}\n  {message:?}"))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_misspelt_schema_keyword_is_an_error() {
    let problem = load("tools: {a: {schema: {type: object, requird: [x]}}}").unwrap_err();
    assert!(problem.message.contains("did you mean `required`?"), "{problem}");
}

#[test]
fn a_tool_without_a_contract_only_warns() {
    let warnings = load(&format!("{REFUND}ask: [refnud]")).unwrap().warnings;
    assert_eq!(
        warnings[0].to_string(),
        "/p.yaml:7:7: `refnud` has no contract; did you mean `refund`?"
    );
}

#[test]
fn a_path_that_looks_absolute_warns() {
    let warnings = load("deny: [Read(/etc/app/**), Read(//etc/b), Read(/docs)]").unwrap().warnings;
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].to_string().contains("is also enforced as `Read(//etc/app/**)`"));
}

#[test]
fn empty_files_and_lists_load() {
    for text in [
        "",
        "# nothing yet\n",
        "version: 1\nallow:\ndeny:\npacks:\ntools:\n  a:\n",
        "include: [/p.yaml]",
    ] {
        assert!(load(text).is_ok(), "{text:?}: {:?}", load(text).err());
    }
}

#[test]
fn an_overruled_rule_is_found() {
    let policy = crate::policy(
        "allow: [Bash(git push origin), Bash(ls), Read(a/b)]\ndeny: [Bash(git push *), Read(a/**)]",
    );
    let shadowed = policy.shadowed().unwrap();
    let ids: Vec<_> =
        shadowed.iter().map(|(rule, by)| (rule.id.as_str(), by.id.as_str())).collect();
    assert_eq!(ids, [("Bash(git push origin)", "Bash(git push *)"), ("Read(a/b)", "Read(a/**)")]);
}
