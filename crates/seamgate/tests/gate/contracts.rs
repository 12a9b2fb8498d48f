use serde_json::json;

use crate::bed::*;

#[test]
fn a_malformed_call_is_refused_with_its_field_before_anyone_is_asked() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    for (args, words) in [
        (json!({"order": "A-1", "amount": "600"}), r#"`amount` is not of type "number""#),
        (json!({"order": "A-1", "amount": null}), r#"`amount` is not of type "number""#),
        (json!({"order": "A-1"}), "`amount` is required (number)"),
        (json!({"order": "A-1", "amout": 600}), "did you mean `amount`?"),
        (json!({"order": "A-1", "amount": 600, "to": "me"}), "`to` is not an argument"),
        (json!({"order": "B-1", "amount": 600}), "^A-[0-9]+$"),
        (json!(null), "`order` is required"),
    ] {
        let verdict = bed.expect(&action("refund", args), "deny contract");
        assert_says(&verdict, words);
        assert_eq!(verdict.fault, None);
    }
    assert!(bed.queue().is_empty());
}

#[test]
fn another_version_is_refused() {
    let bed = Bed::refunds("");
    let versioned = |version| with(&refund(20), json!({ "version": version }));
    assert_says(&bed.expect(&versioned(json!(1)), "deny contract"), "is version 2");
    bed.expect(&versioned(json!(2)), "allow rule");
    bed.expect(&versioned(json!("2")), "allow rule");
}

#[test]
fn tiers_speak_when_no_rule_does() {
    let bed = Bed::new(
        "tools: {a: {tier: read}, b: {tier: reversible}, c: {tier: irreversible}, d: {tier: outbound}}",
    );
    for (tool, expected) in [
        ("a", "allow tier"),
        ("b", "allow tier"),
        ("c", "ask tier"),
        ("d", "ask tier"),
        ("unknown", "ask default"),
    ] {
        bed.expect(&action(tool, json!({})), expected);
    }
}

#[test]
fn a_condition_that_cannot_fit_the_schema_fails_the_load() {
    for (condition, words) in [
        ("args.amout > 500", "did you mean `amount`?"),
        ("args.order > 500", "is text, and is compared with a number"),
        ("args.amount == '500'", "is a number, and is compared with text"),
    ] {
        let bed = Bed::refunds(&format!("ask: [{{match: refund, when: \"{condition}\"}}]"));
        assert_says(&bed.expect(&refund(20), "deny fault"), words);
    }
}

#[test]
fn without_a_schema_text_for_a_number_is_a_fault() {
    let bed = Bed::new("default: allow\nask: [{match: refund, when: args.amount > 500}]");
    assert_says(&bed.expect(&refund("600"), "deny fault"), "compares the text");
    assert_says(&bed.expect(&action("refund", json!({})), "deny fault"), "is missing");
    bed.expect(&refund(600.0), "ask rule");
}

#[test]
fn on_error_allow_never_covers_what_cannot_be_taken_back() {
    let bed = Bed::new(
        "on_error: allow
tools: {refund: {tier: irreversible}, note: {tier: reversible}}
deny: [{match: [refund, note], when: args.missing > 1}]",
    );
    bed.expect(&refund(1), "deny fault");
    bed.expect(&action("note", json!({})), "allow fault");
}

#[test]
fn declared_effects_meet_the_rules_for_files() {
    let bed = Bed::new("tools: {open: {tier: read, reads: [args.path]}}\ndeny: [Read(pay/**)]");
    bed.expect(&action("open", json!({"path": "pay/2026.csv"})), "deny rule");
    bed.expect(&action("open", json!({"path": "notes.txt"})), "allow tier");
}
