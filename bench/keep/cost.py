#!/usr/bin/env python3
"""Times the hooks before and after an action beside two shadow-git snapshots.

Every figure is the wall time of whole processes. Prints Markdown tables.
"""

import argparse
import os
import random
import shutil
import statistics
import sys
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from world import (
    TEST,
    Gate,
    append_line,
    call,
    changed_paths,
    git,
    new_gate,
    p95,
    print_table,
    scratch_project,
)

GIT = shutil.which("git") or "git"
TARGET = 2
WARM_UP = 3
# Both sides read a file again while its timestamp is too recent to be trusted.
SETTLE_SECONDS = 3

Row = list[str]


@dataclass
class Shadow:
    """A git folder outside the project, used as the snapshot tools use it."""

    environment: dict[str, str]
    tree: bytes = b""

    def snapshot(self) -> float:
        calls = [
            call([GIT, *own], self.environment, b"") for own in (["add", "-A"], ["write-tree"])
        ]
        if any(one.status for one in calls):
            sys.exit(f"cost.py: a snapshot failed: {[one.output for one in calls]}")
        self.tree = calls[-1].output
        return sum(one.wall_ms for one in calls)


def new_shadow(project: Path) -> Shadow:
    folder = project.parent.parent / "shadow"
    git(project, "init", "--quiet", str(folder))
    places = {"GIT_DIR": str(folder / ".git"), "GIT_WORK_TREE": str(project)}
    return Shadow({"HOME": str(project.parent), "PATH": "/usr/bin:/bin", **places})


def around_test(
    gate: Gate, shadow: Shadow, session: str, edited: Sequence[Path], chance: random.Random
) -> tuple[float, float]:
    """Both sides look, in either order, before and after the same action."""
    hooks = snapshots = 0.0
    trees = set()
    for event, files in zip(gate.events(session, "Bash", TEST), ([], edited), strict=True):
        for file in files:
            append_line(file, chance)
        for is_gate in chance.sample([True, False], 2):
            if is_gate:
                hooks += gate.send(event).wall_ms
            else:
                snapshots += shadow.snapshot()
        trees.add(shadow.tree)
    if (len(trees) == 2) != bool(edited):
        sys.exit("cost.py: the snapshots do not show what changed")
    return hooks, snapshots


def figures(ours: Sequence[float], theirs: Sequence[float]) -> tuple[Row, float]:
    """The median and p95 of each, and the ratio of the medians."""
    cells = [f"{of(own):.1f}" for own in (ours, theirs) for of in (statistics.median, p95)]
    return cells, statistics.median(theirs) / statistics.median(ours)


def time_writes(
    gate: Gate, shadow: Shadow, files: Sequence[Path], count: int, runs: int, chance: random.Random
) -> Row:
    session = str(uuid.uuid4())
    edits = [chance.sample(files, count) for _ in range(WARM_UP + runs)]
    pairs = [around_test(gate, shadow, session, edited, chance) for edited in edits]
    for edited, record in zip(edits, gate.after_records(len(edits)), strict=True):
        expected = {str(file.relative_to(gate.project)) for file in edited}
        is_kept = all(change["kept"] for change in record.get("changes") or [])
        if changed_paths(record) != expected or not is_kept:
            sys.exit(f"cost.py: {sorted(expected)} changed, but the record is {record}")
    cells, ratio = figures(*zip(*pairs[WARM_UP:], strict=True))
    action = f"edits {count} files" if count else "changes nothing"
    return [action, *cells, f"{ratio:.2f}", "met" if ratio >= TARGET else "missed"]


def time_reads(
    gates: Sequence[Gate], tool: str, args: dict[str, str], runs: int, chance: random.Random
) -> Row:
    session = str(uuid.uuid4())
    times: list[list[float]] = [[], []]
    for _ in range(WARM_UP + runs):
        for side in chance.sample([0, 1], 2):
            events = gates[side].events(session, tool, args)
            times[side].append(sum(gates[side].send(event).wall_ms for event in events))
    cells, ratio = figures(*(own[WARM_UP:] for own in times))
    return [args.get("command", tool), *cells, f"{1 / ratio:.2f}"]


def measure(binary: str, count: int, runs: int) -> tuple[list[Row], list[Row], list[Row]]:
    """The rows of the three tables, for a project of `count` files."""
    chance = random.Random(1)
    with scratch_project(count, chance) as (project, files):
        on, off = (new_gate(binary, project, keep) for keep in ("true", "false"))
        shadow = new_shadow(project)
        time.sleep(SETTLE_SECONDS)
        before, after = on.events(str(uuid.uuid4()), "Bash", TEST)
        look, snapshot = on.send(before).wall_ms, shadow.snapshot()
        on.send(after)
        first = [f"{look:.0f}", f"{snapshot:.0f}", f"{snapshot / look:.2f}"]
        for event in (before, after):
            off.send(event)
        if any(off.state.glob("kept/*/vault.db")) or not any(on.state.glob("kept/*/vault.db")):
            sys.exit("cost.py: `keep` did not switch keeping on and off")
        os.sync()
        time.sleep(SETTLE_SECONDS)
        writes = [time_writes(on, shadow, files, edits, runs, chance) for edits in (0, 3)]
        readers = {"Bash": {"command": "ls"}, "Read": {"file_path": str(files[0])}}
        reads = [time_reads([on, off], *reader, runs, chance) for reader in readers.items()]
    return writes, [first], reads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("binary", type=lambda path: str(Path(path).resolve()), help="built for release")
    add("--files", default="2000,20000,100000", help="the projects' sizes, in tracked files")
    add("--runs", type=int, default=40, help="timed actions for each row")
    given = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, {given.runs} runs", flush=True)
    writes: list[Row] = []
    firsts: list[Row] = []
    reads: list[Row] = []
    for count in map(int, given.files.split(",")):
        measured = measure(given.binary, count, given.runs)
        for table, rows in zip((writes, firsts, reads), measured, strict=True):
            table.extend([f"{count:,}", *row] for row in rows)
    header = ["Files", "Action", "Two hooks", "p95", "Two snapshots", "p95", "Snapshots / hooks"]
    print_table("Around `npm test`: median ms", [*header, f"Target of {TARGET}"], writes)
    header = ["Files", "First look", "First snapshot", "Snapshot / look"]
    print_table("The first time: ms, of one run", header, firsts)
    header = ["Files", "Action", "Keeping on", "p95", "Keeping off", "p95", "On / off"]
    print_table("Two hooks around a read: median ms", header, reads)


if __name__ == "__main__":
    main()
