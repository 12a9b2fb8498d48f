"""Runs a page's examples in order, in a sandbox that has no network and one writable folder."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from blocks import ROOT, Example

HERE = Path(__file__).parent
SEAMGATE = Path(os.environ.get("SEAMGATE_TEST_BINARY", ROOT / "target/debug/seamgate"))
# Where the scratch folder appears. The gate takes whatever is under /tmp for disposable.
INSIDE = Path("/srv")
PAGE_SECONDS = 600

# The function in `session.sh` that tries each kind of block.
TRIED_BY = {"yaml": "policy", "json": "events", "python": "python_block", "ts": "typescript_block"}


@dataclass(frozen=True)
class Outcome:
    command: str
    printed: str
    # None if the command was never reached.
    exit: int | None


def can_run(example: Example) -> bool:
    return example.language == "sh" or example.language in TRIED_BY or example.file is not None


def command(example: Example, saved: Path) -> str:
    """The shell command that tries `example`, whose text is in the file `saved`."""
    if example.file and example.file != "seamgate.yaml":
        return f"save {saved} {example.file}"
    return example.text if example.language == "sh" else f"{TRIED_BY[example.language]} {saved}"


def run(page: str, examples: list[Example], scratch: Path) -> list[Outcome]:
    for folder in ("bin", "blocks", "out"):
        (scratch / folder).mkdir()
    for program in ("node", "git"):
        (scratch / "bin" / program).symlink_to(shutil.which(program) or program)
    commands = []
    for example in examples:
        saved = f"blocks/{example.line}"
        (scratch / saved).write_text(example.text)
        commands.append(command(example, INSIDE / saved))
    steps = "".join(f"step {n} {shlex.quote(line)}\n" for n, line in enumerate(commands))
    (scratch / "steps").write_text(f"source {shlex.quote(str(HERE))}/session.sh\n{steps}")

    environment = {
        "PATH": f"{INSIDE}/bin:{Path(sys.executable).parent}:/usr/bin:/bin",
        "HOME": f"{INSIDE}/home",
        "LANG": "C.UTF-8",
        "ROOT": str(ROOT),
        "PAGE": str(HERE / "pages" / page),
    }
    bwrap = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    bwrap += ["--new-session", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    bwrap += ["--tmpfs", "/tmp", "--tmpfs", "/run", "--ro-bind", str(ROOT), str(ROOT)]
    # `seamgate contain` mounts a /proc, which Linux allows only beside a whole one. It is covered,
    # and the examples run as nobody, who cannot uncover it.
    bwrap += ["--bind", "/proc", "/run/covered/proc", "--tmpfs", "/run/covered"]
    bwrap += ["--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"]
    bwrap += ["--bind", str(scratch), str(INSIDE)]
    bwrap += ["--ro-bind", str(SEAMGATE), f"{INSIDE}/bin/seamgate"]
    ended = subprocess.run(
        [*bwrap, "bash", f"{INSIDE}/steps"],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PAGE_SECONDS,
    )

    def outcome(n: int, line: str) -> Outcome:
        exit_file = scratch / f"out/{n}.exit"
        if not exit_file.exists():
            return Outcome(line, ended.stdout + ended.stderr, None)
        return Outcome(line, (scratch / f"out/{n}").read_text(), int(exit_file.read_text()))

    return [outcome(n, line) for n, line in enumerate(commands)]
