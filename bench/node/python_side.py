"""Times a batch from Python for each line of input: a contender, and a count of rules."""

import json
import sys
import tempfile
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parent.parent / "python"))
    contenders, batch = import_module("contenders"), import_module("compare").batch
    attempts = {}
    with ExitStack() as stack:
        for line in sys.stdin:
            if line not in attempts:
                stack.close()
                name, rules = line.split()
                tools = [*(f"tool{number}" for number in range(1, int(rules))), "refund"]
                folder = Path(tempfile.mkdtemp(dir="."))
                attempts[line] = getattr(contenders, name)(tools, folder, stack)
            print(json.dumps(batch(attempts[line])), flush=True)


if __name__ == "__main__":
    main()
