"""A made-up project in a scratch home folder, and Claude Code's hooks around actions in it."""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(BENCH / "hook"))

from payloads import payload  # noqa: E402
from process import Call, call, call_bounded  # noqa: E402
from run import print_table  # noqa: E402

__all__ = ["Call", "call", "call_bounded", "print_table"]

TEST = {"command": "npm test"}
WORDS = ["order", "user", "cart", "price", "item", "total", "fetch", "state", "view", "route"]
# What a hook says when it keeps less than it should.
TROUBLES = [b"not being kept", b"No copy", b"too large", b"not kept"]


@dataclass(frozen=True)
class Gate:
    binary: str
    project: Path
    state: Path
    environment: dict[str, str]

    @property
    def hook(self) -> list[str]:
        return [self.binary, "hook", "claude"]

    def events(self, session: str, tool: str, args: dict[str, str]) -> tuple[bytes, bytes]:
        """The payloads before and after one action."""
        before = json.loads(payload("", self.project, session))
        before |= {"tool_name": tool, "tool_input": args}
        after = before | {"hook_event_name": "PostToolUse", "tool_response": {"stdout": "ok"}}
        return json.dumps(before).encode(), json.dumps(after).encode()

    def send(self, event: bytes) -> Call:
        return checked(call(self.hook, self.environment, event))

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        argv = [self.binary, *arguments]
        return subprocess.run(argv, env=self.environment, capture_output=True, text=True)

    def after_records(self, count: int) -> list[dict[str, Any]]:
        """The latest records of finished actions, oldest first."""
        result = self.run("log", "--json", "--event", "after_action", "--limit", str(count))
        records = [json.loads(line) for line in result.stdout.splitlines()]
        if len(records) != count:
            sys.exit(f"the log has {len(records)} of {count} actions: {result.stderr}")
        return records


def checked(result: Call) -> Call:
    """Refuses to count a hook that stopped the action or did not keep."""
    if result.outcome != "runs" or any(trouble in result.output for trouble in TROUBLES):
        sys.exit(f"a hook did not do its job ({result.outcome}): {result.output.decode()}")
    return result


def changed_paths(record: dict[str, Any]) -> set[str]:
    return {change["path"] for change in record.get("changes") or []}


def new_gate(binary: str, project: Path, keep: str) -> Gate:
    """A gate with a state folder of its own, whose user policy has this `keep`."""
    own = project.parent.parent / uuid.uuid4().hex
    (own / "config/seamgate").mkdir(parents=True)
    (own / "config/seamgate/policy.yaml").write_text(f"keep: {keep}\n")
    environment = {
        "HOME": str(project.parent),
        "PATH": "/usr/bin:/bin",
        "CLAUDE_PROJECT_DIR": str(project),
        "SEAMGATE_HOME": str(own / "state"),
        "XDG_CONFIG_HOME": str(own / "config"),
    }
    return Gate(binary, project, own / "state", environment)


def line(chance: random.Random) -> str:
    first, second, third = chance.choices(WORDS, k=3)
    return f"export const {first}{chance.randrange(10**6)} = {second}.{third}();\n"


def append_line(file: Path, chance: random.Random) -> None:
    with file.open("a") as stream:
        stream.write(line(chance))


def write_tree(top: Path, count: int, chance: random.Random) -> list[Path]:
    """Source files of about 2 KB with a long tail, 10 to 20 in each folder."""
    lines = [line(chance) for _ in range(5000)]
    files: list[Path] = []
    number = 0
    while len(files) < count:
        folder = top / f"package{number // 100}/area{number // 10 % 10}/part{number % 10}"
        folder.mkdir(parents=True)
        number += 1
        for _ in range(min(chance.randint(10, 20), count - len(files))):
            length = min(4000, 3 + int(chance.lognormvariate(3.7, 1)))
            files.append(folder / f"{chance.choice(WORDS)}{len(files)}.js")
            files[-1].write_text("".join(chance.choices(lines, k=length)))
    return files


def git(project: Path, *arguments: str) -> None:
    environment = {"HOME": str(project.parent), "PATH": os.environ["PATH"]}
    settings = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0"]
    argv = ["git", *settings, *arguments]
    subprocess.run(argv, cwd=project, env=environment, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def scratch_project(count: int, chance: random.Random) -> Iterator[tuple[Path, list[Path]]]:
    """Enters a pushed project with work in progress, and gives its root and tracked sources."""
    # Not the temporary folder: a gate may take short cuts for what lies there.
    cache = BENCH.parent / ".cache"
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache, prefix="keep-") as world:
        project = Path(world).resolve() / "home/project"
        files = write_tree(project / "src", count, chance)
        (project / ".gitignore").write_text(".env\nnode_modules/\ndata/\n")
        (project / "package.json").write_text('{"scripts": {"test": "jest"}}\n')
        git(project, "init", "--quiet", "--initial-branch=main")
        git(project, "add", "--all")
        git(project, "commit", "--quiet", "--message=Start")
        # As in a clone: packed, and all on the remote.
        git(project, "repack", "--quiet", "-ad", "--window=0")
        git(project, "remote", "add", "origin", f"{world}/remote.git")
        git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
        for file in chance.sample(files, min(20, count)):
            append_line(file, chance)
        for file in chance.sample(files, min(10, count)):
            file.with_suffix(".test.js").write_text("".join(line(chance) for _ in range(40)))
        (project / ".env").write_text("DATABASE_URL=file:data/dev.db\n")
        write_tree(project / "node_modules", count // 4, chance)
        os.sync()
        os.chdir(project)
        try:
            yield project, files
        finally:
            os.chdir(BENCH)


def p95(figures: Sequence[float]) -> float:
    return sorted(figures)[math.ceil(len(figures) * 0.95) - 1]
