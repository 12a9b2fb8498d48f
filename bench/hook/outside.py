#!/usr/bin/env python3
"""Times a whole hook with a check, a reaction, each mode and a pause, beside one with none.

usage: bench/hook/outside.py SEAMGATE [--opa OPA] [--calls N]
"""

import argparse
import json
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from process import call

GUARD = "#!/bin/sh\ngrep -q forbidden && exit 2\nexit 0\n"
REGO = 'package agents\ndeny contains "no" if contains(input.args.command, "forbidden")\n'
RULE = "deny: [Bash(make *)]\n"
WARM_UP = 5


def start_opa(program: str, folder: Path, stack: ExitStack) -> str:
    (folder / "agents.rego").write_text(REGO)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--server", "--skip-version-check", "--log-level=error", f"--addr=127.0.0.1:{port}"]
    opa = stack.enter_context(subprocess.Popen([program, "run", *options, folder / "agents.rego"]))
    stack.callback(opa.kill)
    while opa.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.05)
    return f"http://127.0.0.1:{port}/v1/data/agents/deny"


def project(gate: str, folder: Path, policy: str, is_paused: bool) -> dict[str, str]:
    """Makes a trusted project, and gives the environment of its hooks."""
    (folder / ".git").mkdir(parents=True)
    (folder / "seamgate.yaml").write_text(policy)
    (folder / "guard.sh").write_text(GUARD)
    (folder / "guard.sh").chmod(0o755)
    environment = {"HOME": f"{folder}-home", "PATH": "/usr/bin:/bin"}
    for words in [["trust"], *[["pause", "--for", "1h"]] * is_paused]:
        subprocess.run([gate, *words], cwd=folder, env=environment, check=True, capture_output=True)
    return environment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seamgate", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--opa")
    parser.add_argument("--calls", type=int, default=300)
    given = parser.parse_args()
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        # Nothing is ever accepted here, so a delivery hangs.
        hanging = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        webhook = f"http://127.0.0.1:{hanging.getsockname()[1]}"
        # By name: the policy, the command, and what the host must be told.
        cases = {
            "plain": ("", "ls", "runs"),
            "refused": (RULE, "make", "deny"),
            "paused": (RULE, "make", "runs"),
            "shadow": (f"mode: shadow\n{RULE}", "make", "runs"),
            "dry run": ("mode: dry_run", "ls", "runs"),
            "check, unmatched": ("checks: [{match: Edit, run: ./guard.sh}]", "ls", "runs"),
            "check, script": ("checks: [{run: ./guard.sh}]", "ls", "runs"),
            "reaction, hanging": (
                f"reactions: [{{at: before_action, url: '{webhook}'}}]",
                "ls",
                "runs",
            ),
        }
        if given.opa:
            url = start_opa(given.opa, top, stack)
            cases["check, OPA"] = (f"checks: [{{url: '{url}'}}]", "ls", "runs")
        folders = {name: top / str(number) for number, name in enumerate(cases)}
        environments = {
            name: project(given.seamgate, folders[name], case[0], name == "paused")
            for name, case in cases.items()
        }
        times: dict[str, list[float]] = {name: [] for name in [*cases, "the script alone"]}
        for number in range(WARM_UP + given.calls):
            for name, (_, command, expected) in cases.items():
                payload = {
                    "hook_event_name": "PreToolUse",
                    "session_id": f"s{number // 10}",
                    "tool_use_id": f"c{number}",
                    "cwd": str(folders[name]),
                    "tool_name": "Bash",
                    "tool_input": {"command": command},
                }
                argv = [given.seamgate, "hook", "claude"]
                done = call(argv, environments[name], json.dumps(payload).encode())
                if done.outcome != expected:
                    raise SystemExit(f"{name}: {done.output!r}")
                times[name].append(done.wall_ms)
            script = ["/bin/sh", "-c", str(folders["plain"] / "guard.sh")]
            times["the script alone"].append(call(script, environments["plain"], b"{}").wall_ms)
    print("| Hook | median ms | p95 ms |\n|---|---|---|")
    for name, taken in times.items():
        cuts = statistics.quantiles(taken[WARM_UP:], n=20)
        print(f"| {name} | {cuts[9]:.2f} | {cuts[18]:.2f} |")


if __name__ == "__main__":
    main()
