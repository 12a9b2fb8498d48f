//! Rules with an `at`.

use seamgate::{RunState, Stopped};
use serde_json::json;

use crate::bed::*;

const OVERDRAWN: &str = "[{id: overdrawn, at: after_action, match: refund, when: result.left < 0}]";

#[test]
fn a_deny_after_an_action_withholds_its_result_for_good() {
    let bed = Bed::refunds(&format!("deny: {OVERDRAWN}"));
    let pay = || Ok::<_, String>(json!({"left": -1}));
    let call = || bed.gate.run("r1").call("c1", "refund", refund(1)["args"].take(), |_| pay());
    for expected in ["deny rule", "deny duplicate"] {
        let Err(Stopped::Denied(verdict)) = call() else { panic!("the result got out") };
        assert_eq!((gist(&verdict).as_str(), &verdict.result), (expected, &None));
        assert_says(&verdict, "withh");
    }
}

#[test]
fn withheld_results_count_as_retries() {
    let bed = Bed::refunds(&format!("deny: {OVERDRAWN}\nruns: {{max_retries: 2}}"));
    for _ in 0..2 {
        bed.pass(&refund(1));
        bed.expect(&done(&refund(1), json!({"left": -1})), "deny rule");
    }
    bed.expect(&refund(1), "deny suspended");
}

#[test]
fn a_rule_about_the_result_has_no_say_on_a_call_that_failed() {
    let bed = Bed::refunds(&format!("deny: {OVERDRAWN}"));
    bed.pass(&refund(1));
    bed.pass(&failed(&refund(1), json!("card declined")));
    bed.pass(&refund(1));
    bed.expect(&done(&refund(1), json!({"other": "shape"})), "deny fault");
}

#[test]
fn an_ask_after_an_action_suspends_the_run() {
    let bed = Bed::refunds(&format!("ask: {OVERDRAWN}"));
    bed.perform(&refund(1), json!({"left": 0}));
    bed.pass(&refund(1));
    bed.expect(&done(&refund(1), json!({"left": -1})), "ask rule");
    assert_eq!(bed.expect(&lookup(), "deny suspended").rule.unwrap(), "overdrawn");
    bed.operator.resume("r1", "lee", None).unwrap();
    bed.pass(&lookup());
}

#[test]
fn a_flag_only_marks_the_record() {
    let bed = Bed::refunds(&format!("flag: {OVERDRAWN}"));
    bed.perform(&refund(1), json!({"left": -1}));
    assert_eq!(bed.log()[1]["watched"][0]["rule"], "overdrawn");
}

#[test]
fn a_step_rule_sees_that_steps_actions_and_sends_the_agent_back() {
    let bed = Bed::refunds(
        r#"deny:
  - id: look-first
    at: step_end
    when: step.actions.exists(a, a.tool == "refund") && !step.actions.exists(a, a.tool == "lookup")
  - {id: lost, at: step_end, match: lookup, when: result == "lost"}"#,
    );
    bed.perform(&lookup(), json!("found"));
    bed.perform(&refund(1), json!(1));
    bed.pass(&seam("step_end"));
    bed.perform(&refund(1), json!(1));
    assert_eq!(bed.expect(&seam("step_end"), "deny rule").rule.unwrap(), "look-first");
    bed.perform(&lookup(), json!("lost"));
    assert_eq!(bed.expect(&seam("step_end"), "deny rule").rule.unwrap(), "lost");
    bed.pass(&seam("step_end"));
}

#[test]
fn a_steps_ticket_shows_its_actions_and_is_for_them_alone() {
    let bed = Bed::refunds("ask: [{at: step_end, match: refund}]");
    bed.perform(&refund(1), json!(1));
    let id = bed.open_ticket(&seam("step_end"));
    assert_eq!(bed.ticket(&id).action.args["actions"][0]["args"], refund(1)["args"]);
    bed.approve(&id);
    bed.perform(&refund(9000), json!(1));
    let id = bed.open_ticket(&seam("step_end"));
    bed.operator.reject(&id, "lee", "Undo the second").unwrap();
    bed.expect(&seam("step_end"), "deny rejected");
    bed.perform(&lookup(), json!(1));
    bed.pass(&seam("step_end"));
}

#[test]
fn a_sub_agents_output_can_be_sent_back() {
    let bed = Bed::refunds(r#"deny: [{at: subagent_end, when: '!result.contains("Sources:")'}]"#);
    let child = bed.gate.run("r1").subagent("child");
    assert!(matches!(child.finish("Trust me."), Err(Stopped::Denied(_))));
    assert_ne!(bed.state("child"), RunState::Succeeded);
    child.finish("Sources: the ledger.").unwrap();
    assert_eq!(bed.state("child"), RunState::Succeeded);
    assert_ne!(bed.state("r1"), RunState::Succeeded);
}

#[test]
fn a_reason_does_not_quote_the_text_that_it_withholds() {
    let rule = |at| format!("{{id: {at}, at: {at}, when: 'result.contains(\"salary\")'}}");
    let rules = ["after_action", "subagent_end", "run_end"].map(rule).join(", ");
    let bed = Bed::refunds(&format!("deny: [{rules}]"));
    let text = "The salary is 5200.";
    bed.pass(&lookup());
    for event in
        [done(&lookup(), json!(text)), saying("subagent_end", text), saying("run_end", text)]
    {
        let reason = bed.expect(&event, "deny rule").reason.unwrap();
        assert!(!reason.contains("5200"), "{reason}");
    }
}
