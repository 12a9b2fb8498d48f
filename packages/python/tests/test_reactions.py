import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import gate_on

POLICY = "{default: allow, timeout: 20s, reactions: [{at: before_action, run: '%s'}]}"


def awaited(count):
    told, deadline = Path("told"), time.monotonic() + 60
    while not told.exists() or len(set(told.read_text().splitlines())) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("command", ["cat >> told", "test -e mended && cat >> told"])
def test_a_message_outlives_a_program_that_exits_at_once(command):
    Path("other.yaml").write_text(POLICY % command)
    program = "from seamgate import Gate; Gate('other.yaml').tool('look')(lambda: None)()"
    subprocess.run([sys.executable, "-c", program], check=True)
    Path("mended").touch()
    awaited(1)


def test_forks_amid_deliveries_lose_nothing():
    look = gate_on(POLICY % "cat >> told").tool("look")(lambda: None)
    for _ in range(10):
        look()
        if not (child := os.fork()):
            signal.alarm(60)
            try:
                look()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
    look()
    awaited(21)
