"""Drives a shell in a terminal. The arguments are what each job is started through, if anything."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import sys
import termios
from pathlib import Path

PATIENCE_SECONDS = 60
THROUGH = " ".join(sys.argv[1:])
# Says which signals it gets, each time.
JOB = r"""
import os, signal, sys
heard = {signal.SIGINT, signal.SIGWINCH, signal.SIGCONT, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print("ready", os.isatty(0), os.isatty(os.open("/dev/tty", os.O_RDWR)))
while (number := signal.sigwait(heard)) != signal.SIGUSR2:
    print(f"<{number.name} {os.get_terminal_size().columns}>")
    if number == signal.SIGUSR1:
        os.kill(os.getpid(), signal.SIGSTOP)
sys.exit(3)
"""
TYPIST = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b' ')"


class Terminal:
    def __init__(self) -> None:
        self.shell, self.master = pty.fork()
        if self.shell == 0:
            os.execvpe("bash", ["bash", "--norc", "--noediting"], {**os.environ, "PS1": "ready$ "})
        self.said = ""
        self.position = 0

    def expect(self, pattern: str) -> None:
        while not (found := re.compile(pattern).search(self.said, self.position)):
            if not select.select([self.master], [], [], PATIENCE_SECONDS)[0]:
                sys.exit(f"no {pattern!r} in:\n{self.said}")
            self.said += os.read(self.master, 4096).decode()
        self.position = found.end()

    def type(self, keys: str, then: str) -> None:
        os.write(self.master, keys.encode())
        self.expect(then)

    def status(self) -> str:
        self.expect(r"ready\$ ")
        self.type("echo status=$?.\n", r"status=\d+\.")
        status = re.findall(r"status=(\d+)", self.said)[-1]
        self.expect(r"ready\$ ")
        return str(status)


def main() -> None:
    Path("job.py").write_text(JOB)
    terminal = Terminal()
    terminal.expect(r"ready\$ ")
    terminal.type(f"{THROUGH} python3 job.py\n", "ready True True")
    job = os.tcgetpgrp(terminal.master)
    fcntl.ioctl(terminal.master, termios.TIOCSWINSZ, struct.pack("4H", 40, 123, 0, 0))
    terminal.expect("<SIGWINCH 123>")
    terminal.type("\x03", "<SIGINT")
    terminal.type("\x1a", r"(?s)Stopped.*ready\$ ")
    terminal.type("fg\n", "<SIGCONT")
    os.killpg(job, signal.SIGINT)
    terminal.expect("<SIGINT")
    os.kill(job, signal.SIGUSR1)
    terminal.expect(r"(?s)<SIGUSR1.*Stopped.*ready\$ ")
    terminal.type("fg\n", "<SIGCONT")
    os.kill(job, signal.SIGUSR2)
    assert terminal.status() == "3", terminal.said
    heard = re.findall(r"<SIG(\w+)", terminal.said)
    assert heard == ["WINCH", "INT", "CONT", "INT", "USR1", "CONT"], heard

    # Python misses a signal that comes just before it blocks, so this one keeps waking.
    waiting = "import time; print(6 * 7); any(time.sleep(0.05) for _ in iter(int, 1))"
    terminal.type(f"{THROUGH} python3 -c '{waiting}'\n", "42")
    terminal.type("\x03", "KeyboardInterrupt")
    assert terminal.status() == "130", terminal.said

    for shell in ["bash --norc --noediting", "sh"]:
        terminal.type(f"{THROUGH} env PS1=inner\\>\\  {shell}\n", "inner> ")
        terminal.type("python3 -c 'print(6 * 7); input()'\n", "42")
        terminal.type("\x1a", "(?s)Stopped.*inner> ")
        terminal.type("fg\n\n", "inner> ")
        terminal.type("exit 5\n", "exit 5")
        assert terminal.status() == "5", terminal.said
    assert "annot" not in terminal.said, terminal.said

    # Newer kernels can refuse this to everyone.
    legacy = Path("/proc/sys/dev/tty/legacy_tiocsti")
    may_type = not THROUGH and (not legacy.exists() or legacy.read_text().strip() == "1")
    if may_type or THROUGH:
        terminal.type(f'{THROUGH} python3 -c "{TYPIST}"\n', "TIOCSTI")
        assert terminal.status() == ("0" if may_type else "1"), terminal.said


main()
