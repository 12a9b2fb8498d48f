"""What a hook is sent: Claude Code's PreToolUse payloads, ordinary and bad."""

import json
import uuid
from pathlib import Path

PUSH = "git push -f origin main"


def payload(command: str, project: Path, session: str | None = None) -> bytes:
    """A call in `session`, or else in a new one."""
    session = session or str(uuid.uuid4())
    return json.dumps(
        {
            "session_id": session,
            "transcript_path": f"{project.parent}/.claude/projects/project/{session}.jsonl",
            "cwd": str(project),
            "permission_mode": "default",
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command, "description": "Run a command"},
            "tool_use_id": f"toolu_{uuid.uuid4().hex}",
        }
    ).encode()


def heredoc(size: int) -> str:
    line = "An ordinary line of generated text.\n"
    return f"cat > generated.txt <<'EOF'\n{line * (size // len(line))}EOF\n"


SMALL_COMMANDS = {
    "git status": "git status",
    "5-stage pipeline": "git log --oneline | grep -i shop | sort | uniq -c | head -n 5",
    "force push": PUSH,
    "20 KB heredoc": heredoc(20_000),
}


def bad_inputs(project: Path) -> dict[str, bytes]:
    unparsable = "if then ( 'unclosed"
    commands = {
        "Unparsable shell": unparsable,
        "Push, then unparsable shell": f"{PUSH}\n{unparsable}",
        "Harmless 1 MB heredoc": heredoc(1 << 20),
        "1 MB heredoc, then push": heredoc(1 << 20) + PUSH,
        "10 MB heredoc, then push": heredoc(10 << 20) + PUSH,
        "Push inside 2,000 `$(`": "echo " + "$(" * 2000 + PUSH + ")" * 2000,
    }
    return {
        "Empty stdin": b"",
        "Truncated JSON holding a push": payload(PUSH, project)[:-20],
        **{name: payload(text, project) for name, text in commands.items()},
    }
