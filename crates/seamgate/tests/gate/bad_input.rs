use seamgate::{Event, Gate, Options, TicketStatus};
use serde_json::json;

use crate::bed::*;

#[test]
fn a_ticket_that_cannot_be_decided_says_why() {
    let bed = Bed::refunds(BIG_REFUNDS_ASK);
    let refusal = |id: &str, by| bed.operator.approve(id, by, None).unwrap_err().to_string();
    assert_eq!(refusal("t_nosuch", "lee"), "there is no ticket t_nosuch");
    let [spent, rejected, stale] = [600, 700, 800].map(|amount| bed.open_ticket(&refund(amount)));
    assert!(refusal(&spent, "sam").contains("sam is not an approver"));
    assert!(refusal(&spent, "").contains("needs a named person"));
    bed.approve(&spent);
    assert!(refusal(&spent, "dana").contains("already approved (decided by lee)"));
    bed.pass(&refund(600));
    assert!(refusal(&spent, "dana").contains("already spent"));
    bed.operator.reject(&rejected, "dana", "No").unwrap();
    assert!(refusal(&rejected, "lee").contains("already rejected"));
    bed.advance(8 * DAY);
    assert!(refusal(&stale, "lee").contains("already expired"));
}

#[test]
fn a_checkpoint_that_is_not_kept_is_refused_and_leaves_the_last_one() {
    let bed = Bed::refunds("");
    let run = bed.gate.run("r1");
    run.checkpoint(json!("good")).unwrap();
    let huge = json!({"event": "checkpoint", "state": "x".repeat(9 << 20)});
    for (event, words) in [(huge, "larger than 8 MiB"), (seam("checkpoint"), "no `state`")] {
        let verdict = bed.expect(&event, "deny fault");
        assert_says(&verdict, words);
        assert_eq!(verdict.notice, None);
    }
    assert_eq!(run.last_checkpoint().unwrap(), Some(json!("good")));

    let state = bed.options.cwd.join("policy.yaml/not-a-folder");
    let storeless = Gate::new(Options { state, store: None, ..bed.options.clone() });
    assert!(storeless.run("r1").checkpoint(json!(1)).is_err());
}

#[test]
fn numbers_past_two_to_the_53_are_exact_or_refused() {
    const EDGE: u64 = 1 << 53;
    let bed = Bed::refunds(&format!(
        "ask: [{{match: refund, when: args.amount > {EDGE}}}]
limits: [{{match: refund, sum: args.amount, max: {}}}]",
        2 * EDGE + 2
    ));
    bed.expect(&refund(EDGE), "allow rule");
    bed.approve(&bed.open_ticket(&refund(EDGE + 1)));
    bed.expect(&refund(EDGE + 2), "ask rule");
    bed.expect(&refund(EDGE + 1), "allow approved");
    bed.expect(&refund(2), "deny limit");
    bed.expect(&refund(1), "allow rule");
    assert_says(&bed.expect(&refund(1e300), "deny fault"), "too large");
    for text in [
        r#"{"event":"before_action","tool":"refund","args":{"amount":9007199254740993.0}}"#,
        r#"{"event":"checkpoint","state":123456789012345678901234567890}"#,
    ] {
        let fault = Event::from_json(text.as_bytes()).unwrap_err();
        assert!(fault.message.contains("cannot be held exactly"), "{fault}");
    }
}

#[test]
fn a_clock_that_jumps_back_frees_no_budget_and_revives_no_ticket() {
    let bed =
        Bed::refunds(&format!("{BIG_REFUNDS_ASK}limits: [{{match: lookup, max: 1, window: 1h}}]"));
    let id = bed.open_ticket(&refund(600));
    bed.approve(&id);
    bed.perform(&lookup(), json!(1));
    bed.advance(-DAY);
    bed.expect(&lookup(), "deny limit");

    bed.advance(400 * DAY);
    assert!(bed.gate.check(&bed.event(&lookup())).passes());
    bed.pass(&lookup());
    bed.pass(&never_ran(&lookup()));
    bed.expect(&refund(600), "ask rule");
    bed.advance(-399 * DAY);
    bed.expect(&refund(600), "ask rule");
    assert_eq!(bed.ticket(&id).status, TicketStatus::Expired);
    bed.expect(&lookup(), "deny limit");
    assert_eq!(bed.operator.verify(None).unwrap().flaw, None);
}

#[test]
fn runs_that_name_each_other_as_parents_still_get_verdicts() {
    let bed = Bed::refunds("limits: [{max: 3, per: run}]");
    let under = |run, parent| with(&lookup(), json!({"run": run, "parent": parent}));
    for (run, parent) in [("a", "a"), ("b", "a"), ("a", "b")] {
        bed.pass(&under(run, parent));
    }
    bed.expect(&under("b", "a"), "deny limit");
}

#[test]
fn no_action_of_a_team_passes_without_its_store() {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.yaml");
    std::fs::write(&policy, "default: allow\non_error: allow").unwrap();
    let gate = Gate::new(Options::isolated(&policy, policy.join("no-folder")));
    let text = with(&bash("ls"), json!({"event": "before_action"})).to_string();
    assert_eq!(gist(&gate.handle(&Event::from_json(text.as_bytes()).unwrap())), "allow fault");
    let remote = Event::from_client(text.as_bytes(), Some("bot")).unwrap();
    assert_eq!(gist(&gate.handle(&remote)), "deny fault");
}
