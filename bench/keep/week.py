#!/usr/bin/env python3
"""Sends a week's actions through `hook claude`, watches the copies' size, and undoes the latest.

Each test run changes a SQLite database. Exits 1 if the cap was passed or an undo was wrong.
"""

import argparse
import hashlib
import os
import random
import re
import sqlite3
import statistics
import sys
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from world import (
    TEST,
    Gate,
    call_bounded,
    changed_paths,
    checked,
    line,
    new_gate,
    p95,
    print_table,
    scratch_project,
)

READ, EDIT, NEW, RUN, REWRITE = "read", "edit", "new file", "test run", "test run, rewriting"
MIX = {READ: 50, EDIT: 25, NEW: 5, RUN: 18, REWRITE: 2}
FILES = 2000
DATABASE = "data/dev.db"
ROW_BYTES = 1000
SCATTERED_ROWS = 50
REWRITTEN_SHARE = 0.6
ACTIONS_PER_SESSION = 100
UNDONE = 20
SAMPLE_SECONDS = 0.02
MB = 1 << 20

Digests = dict[str, str]
# By kind of action: the two hooks' milliseconds, and their peak MB.
Costs = dict[str, list[tuple[float, float]]]


@dataclass(frozen=True)
class Action:
    tool: str
    args: dict[str, str]
    changed: Path | None
    perform: Callable[[], object]


@dataclass(frozen=True)
class Work:
    project: Path
    files: list[Path]
    rows: int
    chance: random.Random

    def write_rows(self, numbers: Sequence[int]) -> None:
        with closing(sqlite3.connect(self.project / DATABASE)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS items (id INTEGER PRIMARY KEY, body BLOB)")
            sql = "INSERT INTO items VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body"
            database.executemany(sql, ((own, self.chance.randbytes(ROW_BYTES)) for own in numbers))

    def action(self, kind: str) -> Action:
        chance = self.chance
        file = chance.choice(self.files)
        if kind == READ:
            readers = [("Read", {"file_path": str(file)}), ("Bash", {"command": f"wc -l {file}"})]
            return Action(*chance.choice(readers), None, lambda: None)
        if kind == EDIT:
            old = file.read_text().splitlines(keepends=True)[-1]
            args = {"file_path": str(file), "old_string": old, "new_string": old + line(chance)}
            text = file.read_text().removesuffix(old) + args["new_string"]
            return Action("Edit", args, file, lambda: file.write_text(text))
        if kind == NEW:
            file = file.with_name(f"new{len(self.files)}.js")
            self.files.append(file)
            text = "".join(line(chance) for _ in range(60))
            args = {"file_path": str(file), "content": text}
            return Action("Write", args, file, lambda: file.write_text(text))
        count = int(self.rows * REWRITTEN_SHARE) if kind == REWRITE else SCATTERED_ROWS
        numbers = sorted(chance.sample(range(self.rows), count))
        return Action("Bash", TEST, self.project / DATABASE, lambda: self.write_rows(numbers))


def database_digest(file: Path) -> str:
    """Of the rows, since a sound copy need not have the same bytes."""
    digest = hashlib.sha256()
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
            for sql in ("PRAGMA integrity_check", "SELECT id, body FROM items ORDER BY id"):
                for row in database.execute(sql):
                    for own in row:
                        digest.update(own if isinstance(own, bytes) else str(own).encode())
    except sqlite3.Error as error:
        return str(error)
    return digest.hexdigest()


def digests(project: Path) -> Digests:
    found = {}
    for file in project.rglob("*"):
        name = str(file.relative_to(project))
        if name == DATABASE:
            found[name] = database_digest(file)
        elif not name.startswith(".git/") and file.is_file():
            found[name] = hashlib.sha256(file.read_bytes()).hexdigest()
    return found


def disk_use(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_blocks * 512
    return total


def watch(folder: Path, done: threading.Event) -> list[int]:
    """Samples the disk use, also while hooks run."""
    samples = []
    while not done.wait(SAMPLE_SECONDS):
        samples.append(disk_use(folder))
    return [*samples, disk_use(folder)]


def live(gate: Gate, work: Work, count: int) -> tuple[Costs, list[tuple[str, Digests]]]:
    """Gives the costs, and the last changing actions' ids with the project as each found it."""
    kinds = work.chance.choices(list(MIX), list(MIX.values()), k=count)
    last = [number for number, kind in enumerate(kinds) if kind != READ][-UNDONE:]
    costs: Costs = defaultdict(list)
    found, expected = {}, []
    for number, kind in enumerate(kinds):
        if number % ACTIONS_PER_SESSION == 0:
            session = str(uuid.uuid4())
        if number in last:
            found[number] = digests(work.project)
        action = work.action(kind)
        before, after = gate.events(session, action.tool, action.args)
        first, first_mb = call_bounded(gate.hook, gate.environment, before)
        action.perform()
        second, second_mb = call_bounded(gate.hook, gate.environment, after)
        wall_ms = checked(first).wall_ms + checked(second).wall_ms
        costs[kind].append((wall_ms, max(first_mb, second_mb)))
        expected.append(
            {str(action.changed.relative_to(work.project))} if action.changed else set()
        )
    records = gate.after_records(count)
    for paths, record in zip(expected, records, strict=True):
        if changed_paths(record) != paths:
            sys.exit(f"week.py: {sorted(paths)} changed, but the record is {record}")
    return costs, [(records[number]["execution_id"], found[number]) for number in last]


def undo(gate: Gate, latest: Sequence[tuple[str, Digests]]) -> int:
    """Undoes newest first, and counts until one is wrong."""
    for count, (execution, expected) in enumerate(reversed(latest)):
        result = gate.run("undo", execution)
        wrong = sorted({name for name, _ in digests(gate.project).items() ^ expected.items()})
        if result.returncode or wrong:
            print(f"undo {execution} exited {result.returncode}; these differ: {wrong}")
            print(result.stdout + result.stderr)
            return count
    return len(latest)


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+)([MG])B", text)
    if not match:
        raise argparse.ArgumentTypeError("write a size such as 500MB or 2GB")
    return int(match[1]) * MB * (1024 if match[2] == "G" else 1)


def report_costs(costs: Costs) -> None:
    rows = []
    for kind in filter(costs.__contains__, MIX):
        walls, peaks = zip(*costs[kind], strict=True)
        figures = (statistics.median(walls), p95(walls), max(walls), max(peaks))
        rows.append([kind, f"{len(walls):,}", *(f"{figure:.1f}" for figure in figures)])
    header = ["Action", "Count", "Median ms", "p95 ms", "Slowest ms", "Peak MB"]
    print_table("Two hooks around an action, under GNU time", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("binary", type=lambda path: str(Path(path).resolve()), help="built for release")
    add("--actions", type=int, default=5000)
    add("--megabytes", type=int, default=50, help="the database's size")
    add("--cap", type=size, default="2GB", help="the policy's keep.max_total")
    given = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    chance, done = random.Random(1), threading.Event()
    with scratch_project(FILES, chance) as (project, files), ThreadPoolExecutor(1) as pool:
        gate = new_gate(given.binary, project, f"{{max_total: {given.cap // MB}MB}}")
        # Four rows fill a page of 4 KB.
        work = Work(project, files, given.megabytes * 1024, chance)
        (project / DATABASE).parent.mkdir()
        work.write_rows(range(work.rows))
        watcher = pool.submit(watch, gate.state / "kept", done)
        try:
            costs, latest = live(gate, work, given.actions)
            report_costs(costs)
            at_end = disk_use(gate.state / "kept")
            undone = undo(gate, latest)
        finally:
            done.set()
        peak = max(watcher.result())
    sizes = [f"{own / MB:,.1f}" for own in (given.cap, peak, at_end)]
    row = [*sizes, f"{peak / given.cap:.1%}", f"{undone} of {len(latest)}"]
    header = ["Cap MB", "Peak MB", "MB before the undos", "Peak / cap", "Undone rightly"]
    print_table(f"{given.actions:,} actions, a {given.megabytes} MB database", header, [row])
    if peak > given.cap or undone < len(latest):
        sys.exit("week.py: " + ("the cap was passed" if peak > given.cap else "an undo was wrong"))


if __name__ == "__main__":
    main()
