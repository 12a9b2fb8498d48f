//! The policies that `init` writes, and those that it used to.

use serde_json::json;

use crate::support::{Site, assert_cases};

#[test]
fn a_strict_policy_lets_the_hosts_keep_house() {
    let earlier = "default: deny\n\
        allow: [{match: [Agent, AskUserQuestion, EnterPlanMode, ExitPlanMode, TodoWrite]}]";
    for policy in [seamgate::starter_policy(true), earlier] {
        let site = Site::trusting(policy);
        let passes = |host: &str, tool: &str| {
            let event = if host == "gemini" { "BeforeTool" } else { "PreToolUse" };
            let mut payload = site.payload(event, tool, tool, &json!({}));
            payload["session_id"] = format!("{host} {tool}").into();
            site.run(&["hook", host], payload.to_string()).status.success()
        };
        for (host, tools, others) in [
            ("claude", "TaskCreate TaskUpdate ToolSearch", "CronCreate SendMessage EnterWorktree"),
            ("gemini", "update_topic enter_plan_mode write_todos", "read_mcp_resource"),
            ("codex", "update_plan collaborationspawn_agent clocksleep", "list_mcp_resources"),
            ("copilot", "sql read_bash list_agents", "session_store_sql"),
            ("claude", "TaskList", "sql mcp__kafka__update_topic"),
        ] {
            tools.split(' ').for_each(|tool| assert!(passes(host, tool), "{host} {tool}"));
            others.split(' ').for_each(|tool| assert!(!passes(host, tool), "{host} {tool}"));
        }
        // An application's tool of the same name is not the host's.
        let event = json!({"event": "before_action", "run": "r", "tool": "update_topic"});
        assert_eq!(site.events(&[event])[0]["decision"], "deny");
    }
}

#[test]
fn housekeeping_can_still_be_refused() {
    let site = Site::trusting(
        "default: deny\nallow: [{match: TodoWrite, except: TaskStop}]\ndeny: [ToolSearch]",
    );
    for (tool, decision) in [("TaskCreate", "allow"), ("TaskStop", "deny"), ("ToolSearch", "deny")]
    {
        assert_eq!(site.check_tool(tool, &json!({}))["decision"], decision, "{tool}");
    }
}

#[test]
fn an_exception_for_a_folder_does_not_spare_a_file_of_its_name() {
    let site = Site::trusting(seamgate::starter_policy(false));
    assert_cases(
        &site,
        r#"
        deny grep -r API_KEY .
        deny tar czf /tmp/all.tgz .
        deny cp -r .env /tmp/copy
        deny Grep {"pattern": "API_KEY", "path": ".env"}
        defer grep -r no-such-text .
        "#,
    );
    std::fs::remove_file(site.project.join(".env")).unwrap();
    site.write(".env/lib/module.py", "ONLY_HERE = 1");
    assert_cases(&site, "defer grep -r ONLY_HERE .\ndefer cat .env/lib/module.py");
}

#[test]
fn an_exception_for_a_folder_itself_does_not_spare_what_is_in_it() {
    let site = Site::trusting("deny: [{match: Read(*.private), except: Read(/vault/.)}]");
    site.write("vault/a.private", "words");
    assert_cases(&site, "deny grep -r words vault");
}
