#!/usr/bin/env python3
"""The peer: parses every Python file beneath a folder, and counts its calls with `ast.walk`."""

import ast
import sys
import warnings
from pathlib import Path


def main() -> None:
    warnings.simplefilter("ignore")
    files = calls = 0
    for path in Path(sys.argv[1]).rglob("*.py"):
        files += 1
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError, RecursionError):
            continue
        calls += sum(isinstance(node, ast.Call) for node in ast.walk(tree))
    print(f"{files} files, {calls} calls")


if __name__ == "__main__":
    main()
