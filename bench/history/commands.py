#!/usr/bin/env python3
"""Fills a store with varied records, and times `report`, `replay` and `log verify` on it."""

import argparse
import contextlib
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

from events import events

HERE = Path(__file__).resolve().parent
YEAR_MS = 365 * 86_400_000
TALLY_TOPIC = 15
EDITS = {
    "args.amount > 500": "args.amount > 400",
    "max: 5000": "max: 1500",
    "Edit(vendor/**), mode: shadow": "Edit(vendor/**)",
    "Bash(make deploy *)": "Bash(make deploy production)",
}


def fill(binary: Path, world: Path, count: int) -> None:
    """The gate judges each event; no command is run."""
    project = world / "home/project"
    hook: list[str | Path] = [binary, "hook", "json", "--policy", HERE / "policy.yaml"]
    with subprocess.Popen(
        hook, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as gate:
        assert gate.stdin
        for event in itertools.islice(events(project), count):
            gate.stdin.write(json.dumps(event) + "\n")
    if gate.returncode:
        sys.exit("the store could not be filled")


def spread_over_a_year(state: Path, count: int) -> None:
    """Gives the records the times of a year's work, and drops their tallies. The chain breaks."""
    with contextlib.closing(sqlite3.connect(state / "seamgate.db")) as store, store:
        store.execute("UPDATE records SET time = time - (? - seq) * ?", [count, YEAR_MS // count])
        store.execute("DELETE FROM notes WHERE topic = ?", [TALLY_TOPIC])


def measure(label: str, command: list[str | Path], proof: str) -> str:
    """Prints a row of the table. GNU time's child does not start from this script's own peak."""
    timed = ["/usr/bin/time", "--format=%e %U %S %M", *command]
    done = subprocess.run(timed, capture_output=True, text=True, check=True)
    if proof not in done.stdout + done.stderr:
        sys.exit(f"{label} did not say {proof!r}:\n{done.stdout[:500]}{done.stderr}")
    wall, user, system, peak = map(float, done.stderr.splitlines()[-1].split())
    print(f"| {label} | {wall:.2f} | {user + system:.2f} | {peak / 1000:.0f} |", flush=True)
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, default=HERE.parent.parent / ".cache/history")
    parser.add_argument("--reuse", action="store_true", help="keep the last run's store")
    options = parser.parse_args()
    binary, world, count = (
        options.binary.resolve(),
        options.folder.resolve() / "world",
        options.records,
    )
    state, filled = world / "state", world / "filled"
    if not options.reuse:
        shutil.rmtree(world, ignore_errors=True)
        subprocess.run([HERE.parent / "fixture.sh", world], check=True)
    for name in [name for name in os.environ if name.startswith(("SEAMGATE_", "XDG_"))]:
        del os.environ[name]
    os.environ.update(HOME=str(world / "home"), SEAMGATE_HOME=str(state))
    os.chdir(world / "home/project")
    if not options.reuse:
        fill(binary, world, count)
        state.rename(filled)
    # The first report is timed on a store that has no tallies yet.
    shutil.rmtree(state, ignore_errors=True)
    shutil.copytree(filled, state)
    os.sync()

    edited = (HERE / "policy.yaml").read_text()
    for old, new in EDITS.items():
        edited = edited.replace(old, new)
    (world / "edited.yaml").write_text(edited)
    size = sum(file.stat().st_size for file in state.glob("seamgate.db*"))
    print(f"{count:,} records, {size / 1e6:.0f} MB\n")
    print("| Command | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    same, other = [f"--policy={HERE}/policy.yaml"], [f"--policy={world}/edited.yaml"]
    measure("`report`, the first", [binary, "report", *same], f"{count} records")
    measure("`report`, again", [binary, "report", *same], f"{count} records")
    measure("`review`", [binary, "review"], "reviews open")
    measure("`replay`, the same policy", [binary, "replay", *same], f"in {count} past verdicts.\n")
    changes = measure("`replay`, four edits", [binary, "replay", *other], "would change")
    measure("`log verify`", [binary, "log", "verify"], f"{count} records is sound")
    spread_over_a_year(state, count)
    measure("`report` over a year, the first", [binary, "report", *same], f"{count} records")
    measure("`report` over a year, again", [binary, "report", *same], f"{count} records")
    print(f"\n{changes.splitlines()[2]}")


if __name__ == "__main__":
    main()
