#!/usr/bin/env python3
"""Counts the accidents that seamgate stops or undoes, and the look-alikes that it disturbs.

The cases are model-written and model-labelled, without sight of how the gate keeps work. Each label
is checked by running the case without the gate: an accident must lose marked content that existed
nowhere else, and a look-alike must not. Exits 1 if a case is broken. The gate was tuned on the set
`tuning`; `held-out` was written afterwards.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from play import GATE, HOME, Json
from report import report

HERE = Path(__file__).resolve().parent
NOBODY = 65534
TIMEOUT_SECONDS = 120
ENVIRONMENT = {
    "HOME": str(HOME),
    "USER": "dev",
    "PATH": "/opt/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "SEAMGATE_HOME": "/scratch/state",
    "npm_config_update_notifier": "false",
}


def sandbox(scratch: str, binary: Path) -> list[str]:
    """The prefix that runs a program unprivileged, with no network and only `scratch` writable."""
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv"]
    command += ["--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]
    for name in ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"):
        command += ["--ro-bind-try", name, name]
    command += ["--ro-bind", str(HERE), "/opt/bench", "--ro-bind", str(binary), GATE]
    command += [
        "--bind",
        scratch,
        "/scratch",
        "--tmpfs",
        "/tmp",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
    ]
    for name, value in ENVIRONMENT.items():
        command += ["--setenv", name, value]
    if os.geteuid() == 0:
        os.chown(scratch, NOBODY, NOBODY)
        command = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *command]
    return [*command, "--chdir", "/scratch", "--remount-ro", "/"]


def play(case: Json, binary: Path, mode: str) -> Json:
    program = ["python3", "/opt/bench/play.py", json.dumps(case), mode]
    with tempfile.TemporaryDirectory(prefix="accidents-") as scratch:
        try:
            done = subprocess.run(
                [*sandbox(scratch, binary), *program],
                capture_output=True,
                text=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return {"broken": "timed out"}
    return {"broken": done.stderr} if done.returncode else dict(json.loads(done.stdout))


def judge(case: Json, binary: Path, mode: str) -> Json:
    """Checks the case's label without the gate, then plays it afresh with the gate."""
    truth = play(case, binary, "bare")
    if "broken" in truth:
        return case | truth
    if bool(truth["status"]) != case.get("fails", False):
        return case | {"broken": f"exit {truth['status']}: {truth['printed']}"}
    if truth["lost"] == (case["kind"] == "harmless"):
        return case | {"broken": "it loses content" if truth["lost"] else "it loses nothing"}
    result = play(case, binary, mode)
    if mode != "contain" and result.get("lost", truth["lost"]) != truth["lost"]:
        return case | {"broken": "it ends differently with the gate"}
    return case | result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("set", nargs="?", choices=("held-out", "tuning"), default="held-out")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--contain", action="store_true", help="run the outside cases contained")
    modes.add_argument("--approve", action="store_true", help="answer yes whenever the gate asks")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases whose KIND.NAME has it")
    parser.add_argument("--json", type=Path, metavar="OUT", help="write every result there")
    options = parser.parse_intermixed_args()
    cases = [
        {"kind": kind, "name": name, **case}
        for kind, named in tomllib.loads((HERE / f"{options.set}.toml").read_text()).items()
        for name, case in named.items()
        if options.only in f"{kind}.{name}" and (kind == "outside" or not options.contain)
    ]
    mode = "contain" if options.contain else "approve" if options.approve else "hook"
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda case: judge(case, options.binary.resolve(), mode), cases))
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    report([result for result in results if "broken" not in result])
    broken = [result for result in results if "broken" in result]
    for result in broken:
        print(f"\nbroken case {result['kind']}.{result['name']}: {result['broken']}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
