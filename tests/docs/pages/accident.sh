# For other pages. Claude Code runs the tests, which do what the arguments say.
accident() {
  local call='"session_id": "r1", "cwd": "'$PWD'", "tool_use_id": "c1", "tool_name": "Bash",
    "tool_input": {"command": "npm test"}'
  seamgate hook claude <<<"{\"hook_event_name\": \"PreToolUse\", $call}"
  eval "$*"
  seamgate hook claude <<<"{\"hook_event_name\": \"PostToolUse\", $call, \"tool_response\": {}}" |
    grep 'content was lost that existed nowhere else: data/app.db'
}
