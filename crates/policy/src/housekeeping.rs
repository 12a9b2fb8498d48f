//! The hosts' tools that touch nothing but the state of their own conversation: its plan and
//! to-do list, the tools on offer, questions to the user, and the agents and commands that it has
//! started, whose actions are each judged by themselves.

use crate::Action;

/// An `allow` of this one covers them all, since it is what each host keeps its notes with.
pub(crate) const FAMILY: &str = "TodoWrite";

/// Claude Code's.
const CAPITALISED: &[&str] = &[
    "BashOutput",
    "CronList",
    "KillShell",
    "ReportFindings",
    "ScheduleWakeup",
    "StructuredOutput",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "ToolSearch",
    "WaitForMcpServers",
];

/// The other hosts'. An application could have a tool of the same name.
const PLAIN: &[&str] = &[
    // Codex, which joins a tool's namespace and its name with nothing between.
    "clockcurr_time",
    "clocksleep",
    "collaborationfollowup_task",
    "collaborationinterrupt_agent",
    "collaborationlist_agents",
    "collaborationsend_message",
    "collaborationwait_agent",
    "goalscreate_goal",
    "goalsget_goal",
    "goalsupdate_goal",
    "list_agent_models",
    "message_userrequest_user_input",
    "multi_agent_v1close_agent",
    "multi_agent_v1resume_agent",
    "multi_agent_v1send_input",
    "multi_agent_v1wait_agent",
    "request_user_input",
    "request_user_input_async",
    "update_plan",
    "wait_agent",
    // Gemini
    "complete_task",
    "enter_plan_mode",
    "exit_plan_mode",
    "get_internal_docs",
    "list_background_processes",
    "read_background_output",
    "tracker_add_dependency",
    "tracker_create_task",
    "tracker_get_task",
    "tracker_list_tasks",
    "tracker_update_task",
    "tracker_visualize",
    "update_topic",
    // Copilot
    "fetch_copilot_cli_documentation",
    "list_agents",
    "list_bash",
    "list_powershell",
    "read_agent",
    "read_bash",
    "read_powershell",
    "report_intent",
    "stop_bash",
    "stop_powershell",
    "task_complete",
    "tool_search_tool",
    "tool_search_tool_regex",
    "write_agent",
    // OpenCode. `invalid` tells the model that its call was malformed.
    "invalid",
    "plan_enter",
    "plan_exit",
];

/// Whether a host has a housekeeping tool of this name.
pub(crate) fn is_named(tool: &str) -> bool {
    CAPITALISED.contains(&tool) || PLAIN.contains(&tool)
}

/// Whether `action` calls one.
pub(crate) fn is_it(action: &Action<'_>) -> bool {
    CAPITALISED.contains(&action.tool)
        || action.may_be_hosts
            // Copilot keeps its to-do list in a database of the session's own.
            && (PLAIN.contains(&action.tool) || action.tool == "sql" && action.actor == Some("copilot"))
}
