#!/usr/bin/env python3
"""Merges the labelled rows on stdin into tuning.jsonl and held-out.jsonl.

A command's hash picks its file, so that no case changes sides when others are added.
"""

import hashlib
import json
import sys

from score import HELD_OUT, TUNING


def main() -> None:
    added = sys.stdin.read().splitlines()
    kept = [line for path in (TUNING, HELD_OUT) for line in path.read_text().splitlines()]
    rows = {json.loads(line)["command"]: line for line in kept + added}
    files = {TUNING: "", HELD_OUT: ""}
    for command, line in rows.items():
        digest = int.from_bytes(hashlib.sha256(command.encode()).digest())
        files[HELD_OUT if digest % 3 == 0 else TUNING] += f"{line}\n"
    for path, text in files.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
