#!/usr/bin/env python3
"""Times the sandbox's start beside bare bubblewrap and sandbox-runtime, and a build inside it."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".cache"
# Folders, and files in each.
PROJECTS = {
    "100 files": (10, 10),
    "100,000 files, 1,000 folders": (1_000, 100),
    "100,000 files, 10,000 folders": (10_000, 10),
}
POLICY = "deny: [Read(.env), Read(.env.*), Read(**/*.pem), Read(secrets/**), Edit(deploy/**)]\n"
SECRET = "correct-horse-battery"
PEER_SETTINGS = {
    "network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": ["~/.ssh", ".env"], "allowWrite": ["."], "denyWrite": ["deploy"]},
}
BARE = [
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "--unshare-all",
    "--die-with-parent",
]
BUILD_FILES = 200
MAKEFILE = """
objects := $(patsubst %.c,%.o,$(wildcard *.c))
all.a: $(objects) ; ar rcs $@ $^
%.o: %.c ; cc -O2 -c $<
"""


class Home:
    """A scratch home folder, with credentials in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
        write(folder / ".ssh/id_ed25519", SECRET)
        write(folder / ".aws/credentials", SECRET)
        write(
            folder / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n"
        )
        write(folder / "peer.json", json.dumps(PEER_SETTINGS))

    def run(self, project: Path, *command: str) -> str:
        run = subprocess.run(
            command, cwd=project, env=self.environment, capture_output=True, text=True
        )
        if run.returncode:
            sys.exit(f"{' '.join(command)}: {run.stdout}{run.stderr}")
        return run.stdout

    def project(self, name: str, folders: int, files: int) -> Path:
        project = self.folder / name
        for number in range(folders):
            folder = project / f"src/{number // 1000}/{number // 30}/{number}"
            folder.mkdir(parents=True)
            for file in range(files):
                (folder / f"file{file}.ts").touch()
        write(project / "seamgate.yaml", POLICY)
        write(project / "deploy/run", "true\n")
        self.run(project, "sh", "-c", "git init -q && git add -A && git commit -qm first")
        write(project / ".env", SECRET)
        write(project / "src/0/0/0/deep.pem", SECRET)
        return project

    def milliseconds(self, command: list[str]) -> float:
        quiet = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
        start = time.perf_counter_ns()
        _, status = os.waitpid(
            os.posix_spawn(command[0], command, self.environment, file_actions=quiet), 0
        )
        if status:
            sys.exit(f"{' '.join(command)} failed")
        return (time.perf_counter_ns() - start) / 1e6

    def medians(self, commands: list[list[str]], rounds: int) -> list[float]:
        """Takes the commands in a new order each round."""
        times: list[list[float]] = [[] for _ in commands]
        order = random.Random(8)
        for _ in range(rounds):
            for at in order.sample(range(len(commands)), len(commands)):
                times[at].append(self.milliseconds(commands[at]))
        return [statistics.median(own) for own in times]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def program(name: str) -> str:
    return str(Path(shutil.which(name) or sys.exit(f"{name} is missing")).absolute())


def time_starts(home: Home, contain: list[str], peer: str | None, rounds: int) -> None:
    print("| Project | bwrap ms | own ms | times bwrap | first ms | peer ms | times faster |")
    print("|---|---|---|---|---|---|---|")
    for name, (folders, files) in PROJECTS.items():
        project = home.project(f"project-{folders}", folders, files)
        os.chdir(project)
        os.sync()
        first = home.milliseconds([*contain, "/bin/true"])
        if SECRET in home.run(project, *contain, "cat", ".env", "src/0/0/0/deep.pem"):
            sys.exit("a secret was not hidden")
        bwrap = [program("bwrap"), *BARE, "--bind", str(project), str(project), "/bin/true"]
        bare, own = home.medians([bwrap, [*contain, "/bin/true"]], rounds)
        row = f"| {name} | {bare:.1f} | {own:.1f} | {own / bare:.1f} | {first:.0f} |"
        if peer:
            command = [program(peer), "--settings", str(home.folder / "peer.json"), "/bin/true"]
            [theirs] = home.medians([command], max(rounds // 20, 3))
            row += f" {theirs:.0f} | {theirs / own:.0f} |"
        print(row, flush=True)


def time_build(home: Home, contain: list[str], rounds: int) -> None:
    project = home.project("build", 1, 0)
    os.chdir(project)
    write(project / "Makefile", MAKEFILE)
    for number in range(BUILD_FILES):
        headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
        body = f'int f{number}(char *a) {{ return printf("%zu", strlen(a)) + atoi(a); }}\n'
        write(project / f"unit{number}.c", headers + body)
    build = [program("make"), "--silent", "--always-make", f"--jobs={os.cpu_count()}"]
    outside, inside = home.medians([build, [*contain, *build]], rounds)
    print(f"\nA build of {BUILD_FILES} C files: {outside:.0f} ms outside", end=", ")
    print(f"{inside:.0f} ms inside with the start ({inside / outside - 1:+.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--peer", help="sandbox-runtime's `srt` program")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--builds", type=int, default=9)
    options = parser.parse_args()
    contain = [program(options.binary), "contain", "--"]
    peer = options.peer and program(options.peer)
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        home = Home(Path(folder))
        time_starts(home, contain, peer, options.rounds)
        if options.builds:
            time_build(home, contain, options.builds)
        os.chdir(CACHE)


if __name__ == "__main__":
    main()
