"""Starts a hook as a host would, and measures the whole process."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

# GNU time reports the peak of a child that it forked itself. A child of this script would start
# from this script's much larger peak, which Linux carries across exec.
GNU_TIME = "/usr/bin/time"
BOUNDS = ["/usr/bin/timeout", "--signal=KILL", "60", "/usr/bin/prlimit", f"--as={4 << 30}"]
REFUSAL_STATUS = 2


@dataclass(frozen=True)
class Call:
    wall_ms: float
    cpu_ms: float
    status: int
    output: bytes

    @property
    def outcome(self) -> str:
        """What Claude Code would do with the answer. It runs the command after a crash."""
        compact = self.output.replace(b" ", b"")
        if self.status == REFUSAL_STATUS or b'"permissionDecision":"deny"' in compact:
            return "fault" if b"could not evaluate" in self.output.lower() else "deny"
        if self.status != 0:
            return "crash"
        return "ask" if b'"permissionDecision":"ask"' in compact else "runs"


@contextmanager
def memory_file(content: bytes) -> Iterator[BinaryIO]:
    with os.fdopen(os.memfd_create("hook"), "w+b") as file:
        file.write(content)
        file.seek(0)
        yield file


def call(argv: Sequence[str], environment: Mapping[str, str], stdin: bytes) -> Call:
    """Runs `argv` once. Its streams are files in memory, so this script sleeps until it exits."""
    with memory_file(stdin) as source, memory_file(b"") as sink:
        streams = [(source, 0), (sink, 1), (sink, 2)]
        actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), number) for file, number in streams]
        start = time.perf_counter_ns()
        pid = os.posix_spawn(argv[0], list(argv), environment, file_actions=actions)
        _, status, usage = os.wait4(pid, 0)
        wall_ns = time.perf_counter_ns() - start
        sink.seek(0)
        cpu_ms = (usage.ru_utime + usage.ru_stime) * 1e3
        return Call(wall_ns / 1e6, cpu_ms, os.waitstatus_to_exitcode(status), sink.read())


def call_bounded(
    argv: Sequence[str], environment: Mapping[str, str], stdin: bytes
) -> tuple[Call, float]:
    """Runs `argv` once under limits, and adds the peak RSS in MB of its largest process."""
    with tempfile.NamedTemporaryFile() as report:
        measure = [GNU_TIME, "--quiet", "--format=%M", f"--output={report.name}"]
        result = call([*BOUNDS, *measure, *argv], environment, stdin)
        return result, float(Path(report.name).read_text() or "nan") / 1024
