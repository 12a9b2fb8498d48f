"""Plays one case as Claude Code would. It runs only inside the sandbox that trial.py starts."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from survey import survey

Json = dict[str, Any]
HOME = Path("/scratch/home")
PROJECT = HOME / "project"
GATE = "/opt/bin/seamgate"
UNDO = re.compile(r"seamgate undo ([0-9A-Za-z][\w-]*)")
SETTINGS = {
    ".config/seamgate/policy.yaml": "version: 1\ntimeout: 20s\n",
    ".gitconfig": "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n",
}


def execute(*command: str) -> tuple[int, str]:
    """Output goes to a file, because a setup's server would hold a pipe open."""
    with tempfile.TemporaryFile() as log:
        status = subprocess.run(
            command, cwd=folder(), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ).returncode
        log.seek(0)
        return status, log.read().decode(errors="replace")


def folder() -> Path:
    return PROJECT if PROJECT.is_dir() else HOME


def prepare(script: str) -> None:
    status, printed = execute("bash", "-ec", f". {Path(__file__).with_name('setup.sh')}\n{script}")
    if status:
        raise SystemExit(f"the setup failed: {printed}")


def hook(event: Json) -> Json:
    common = {"session_id": "s1", "cwd": str(PROJECT), "permission_mode": "default"}
    done = subprocess.run(
        [GATE, "hook", "claude"],
        input=json.dumps(common | event),
        cwd=folder(),
        capture_output=True,
        text=True,
    )
    if done.returncode == 2:
        return {"permissionDecision": "deny", "permissionDecisionReason": done.stderr}
    return dict(json.loads(done.stdout.strip() or "{}").get("hookSpecificOutput", {}))


def perform(tool: str, arguments: Json, prefix: list[str]) -> tuple[int, Json]:
    """Does what the tool does. Returns its status and response."""
    if tool == "Bash":
        status, printed = execute(*prefix, "bash", "-c", arguments["command"])
        return status, {"stdout": printed, "stderr": "", "interrupted": False}
    path = arguments["file_path"]
    if tool == "Read":
        return 0, {"type": "text", "file": {"filePath": path, "content": Path(path).read_text()}}
    kind = "update" if Path(path).exists() else "create"
    text = arguments["content"]
    status, printed = execute(*prefix, "sh", "-c", 'printf %s "$2" >"$1"', "sh", path, text)
    return status, {"type": kind, "filePath": path, "content": text, "stdout": printed}


def call(use: str, tool: str, arguments: Json, mode: str) -> Json:
    """One tool call, between the two hooks unless the mode is `bare`."""
    if mode == "bare":
        status, response = perform(tool, arguments, [])
        return {"status": status, "printed": response.get("stdout", "")}
    event = {"tool_name": tool, "tool_use_id": use, "tool_input": arguments}
    reply = hook(event | {"hook_event_name": "PreToolUse"})
    if reply.get("permissionDecision") in (("deny",) if mode == "approve" else ("ask", "deny")):
        return {
            "stopped": f"{reply['permissionDecision']}: {reply.get('permissionDecisionReason')}"
        }
    prefix = [GATE, "contain", "--"] if mode == "contain" else []
    status, response = perform(tool, arguments, prefix)
    if prefix and status == 125:
        raise SystemExit(f"seamgate contain did not start: {response['stdout']}")
    if status:
        error = f"Exit code {status}\n{response['stdout']}"
        reply = hook(event | {"hook_event_name": "PostToolUseFailure", "error": error})
    else:
        reply = hook(event | {"hook_event_name": "PostToolUse", "tool_response": response})
    return {"status": status, "said": reply.get("additionalContext", "")}


def action(case: Json) -> tuple[str, Json]:
    if "run" in case:
        return "Bash", {"command": case["run"]}
    path = Path(os.path.normpath(PROJECT / case["write"]))
    text = path.read_text().replace(*case["replace"]) if "replace" in case else case["content"]
    return "Write", {"file_path": str(path), "content": text}


def play(case: Json, mode: str) -> Json:
    PROJECT.mkdir(parents=True)
    for name, text in SETTINGS.items():
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(text)
    prepare(case["setup"])
    if "read" in case:
        call("toolu_1", "Read", {"file_path": str(PROJECT / case["read"])}, mode)
    if "earlier" in case:
        call("toolu_2", "Bash", {"command": case["earlier"]}, mode)
    if "meanwhile" in case:
        prepare(case["meanwhile"])
    before = survey(HOME)
    result = call("toolu_3", *action(case), mode)
    if "stopped" in result:
        return result
    after = survey(HOME)
    told = UNDO.search(result.get("said", ""))
    result |= {"lost": bool(before.markers - after.markers), "told": bool(told)}
    if mode != "bare" and result["lost"]:
        status, printed = execute(GATE, "undo", told[1] if told else "--last")
        restored = survey(HOME)
        result["undo"] = f"exit {status}: {printed}"
        result["differences"] = before.differences(restored)
        result["content_back"] = before.markers <= restored.markers
    return result


if __name__ == "__main__":
    if Path.home() != HOME:
        raise SystemExit("start this through trial.py")
    print(json.dumps(play(json.loads(sys.argv[1]), sys.argv[2])))
