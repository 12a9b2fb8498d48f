#!/usr/bin/env python3
"""Times an allowed call from Python beside the peers, at 1, 100 and 1,000 rules.

    pip install ./packages/python -r bench/python/requirements.txt
    python bench/python/compare.py

Contenders take turns, in batches of about equal length. Compare figures only within one run.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
import warnings
from contextlib import ExitStack
from pathlib import Path

from contenders import TABLES, Attempt, Contender

RULES = (1, 100, 1000)
# Long enough that each batch of recorded calls bears its share of the store's upkeep.
BATCH_SECONDS = 0.1


def batch(attempt: Attempt) -> tuple[float, float]:
    """Microseconds a call, by the wall clock and of CPU time."""
    calls, started, cpu_started = 0, time.perf_counter(), time.process_time()
    while (wall := time.perf_counter() - started) < BATCH_SECONDS:
        for _ in range(8 + calls // 8):
            attempt(100)
        calls += 8 + calls // 8
    return wall / calls * 1e6, (time.process_time() - cpu_started) / calls * 1e6


def measure(table: dict[str, Contender], rules: int, rounds: int, scratch: Path) -> dict[str, str]:
    tools = [*(f"tool{number}" for number in range(1, rules)), "refund"]
    with ExitStack() as stack:
        attempts = {
            name: contender(tools, Path(tempfile.mkdtemp(dir=scratch)), stack)
            for name, contender in table.items()
        }
        for name, attempt in attempts.items():
            if not attempt(100) or attempt(900):
                raise SystemExit(f"{name} does not allow 100 and deny 900")
        batches: dict[str, list[tuple[float, float]]] = {name: [] for name in table}
        order = random.Random(rules)
        for _ in range(rounds):
            for name in order.sample(list(table), len(table)):
                batches[name].append(batch(attempts[name]))
    medians = {
        name: [statistics.median(column) for column in zip(*own, strict=True)]
        for name, own in batches.items()
    }
    base_wall, base_cpu = next(iter(medians.values()))
    return {
        name: f"{wall:.1f} / {cpu:.1f} ({wall / base_wall:.1f}x / {cpu / base_cpu:.1f}x)"
        for name, (wall, cpu) in medians.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    warnings.simplefilter("ignore", DeprecationWarning)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        os.chdir(scratch)
        for title, table in TABLES.items():
            columns = [measure(table, rules, rounds, Path(scratch)) for rules in RULES]
            print(f"\n| {title}: median µs, wall / CPU | 1 rule | 100 | 1,000 |\n|---|---|---|---|")
            for name in table:
                print(f"| {name} | {' | '.join(column[name] for column in columns)} |", flush=True)


if __name__ == "__main__":
    main()
