#!/usr/bin/env python3
"""Times `seamgate scan` beside a plain `ast.walk`, over one tree of installed packages."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# With no gate in sight the scan would skip its call graph, and look faster than it is.
GATED = "from seamgate import Gate\ngate = Gate()\n@gate.tool\ndef tool(): ...\n"


def measure(command: list[str], last_words: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, _, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        output.seek(0)
        if last_words.encode() not in output.read():
            sys.exit(f"{command[0]} did not finish")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("tree", help="a site-packages folder")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sizes = [path.stat().st_size for path in Path(options.tree).rglob("*.py")]
    print(f"{len(sizes)} Python files, {sum(sizes) / 1e6:.0f} MB")

    with tempfile.TemporaryDirectory() as folder:
        gated = Path(folder, "gated.py")
        gated.write_text(GATED)
        scan = [options.binary, "scan", options.tree, str(gated)]
        walk = [sys.executable, str(Path(__file__).with_name("walk.py")), options.tree]
        measure(scan, "Scanned")
        rounds = [(measure(scan, "Scanned"), measure(walk, "calls")) for _ in range(options.rounds)]

    ours, peer = (
        [statistics.median(figures) for figures in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    )
    print(f"{'':14}{'wall s':>8}{'CPU s':>8}{'peak MiB':>10}")
    for name, (wall, cpu, peak) in [("seamgate scan", ours), ("ast.walk", peer)]:
        print(f"{name:14}{wall:8.2f}{cpu:8.2f}{peak:10.0f}")
    print(f"{'times faster':14}{peer[0] / ours[0]:8.1f}{peer[1] / ours[1]:8.1f}")


if __name__ == "__main__":
    main()
