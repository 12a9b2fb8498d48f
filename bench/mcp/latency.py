"""Times calls to an echo server: directly, through the gateway, and through bastiongateway.

Usage: python3 bench/mcp/latency.py target/release/seamgate [--bastion PATH_TO_bastiongate]

Both proxies allow the tools by name and keep their log. The routes take turns, so that a busy
machine slows them alike.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TURNS = 10
SMALL = {"name": "echo", "arguments": {"text": "hello"}}
LARGE = {"name": "echo", "arguments": {"text": "plain words here ", "times": 61_700}}
# Name, tools, method, parameters, requests in flight, rounds in a turn, seconds between rounds.
CASES = [
    ("back to back", 1, "tools/call", SMALL, 1, 300, 0.0),
    ("2 ms apart", 1, "tools/call", SMALL, 1, 100, 0.002),
    ("1 MB result", 1, "tools/call", LARGE, 1, 3, 0.0),
    ("100 in flight", 1, "tools/call", SMALL, 100, 3, 0.0),
    ("1,000 tools: call", 1000, "tools/call", SMALL, 1, 300, 0.0),
    ("1,000 tools: list", 1000, "tools/list", {}, 1, 2, 0.0),
]


class Route:
    def __init__(self, proxy: list[str], tools: int, folder: Path) -> None:
        server = [sys.executable, str(Path(__file__).with_name("echo.py")), str(tools)]
        env = os.environ | {"HOME": str(folder), "SEAMGATE_HOME": str(folder / "state")}
        pipe, self.sent = subprocess.PIPE, 0
        self.process = subprocess.Popen(
            proxy + server, stdin=pipe, stdout=pipe, cwd=folder, env=env
        )
        self.time("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}}, 1)
        self.time("tools/list", {}, 1)

    def time(self, method: str, params: object, at_once: int) -> float:
        """Microseconds for each of `at_once` requests."""
        assert self.process.stdin and self.process.stdout
        request = {"jsonrpc": "2.0", "method": method, "params": params}
        lines = [json.dumps(request | {"id": self.sent + n}) + "\n" for n in range(at_once)]
        self.sent += at_once
        started = time.perf_counter()
        self.process.stdin.write("".join(lines).encode())
        self.process.stdin.flush()
        answers = [self.process.stdout.readline() for _ in lines]
        spent = time.perf_counter() - started
        assert all(b'"result"' in own and b"isError" not in own for own in answers), answers[0]
        return spent * 1e6 / at_once

    def resident(self) -> str:
        """In all, and without the pages of the program's file, which processes share."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        whole, own = (int(status.split(key)[1].split()[0]) / 1024 for key in ["VmRSS:", "RssAnon:"])
        return f"{whole:.1f} MB, {own:.1f} private"

    def close(self) -> None:
        self.process.communicate()


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seamgate", type=os.path.abspath)
    parser.add_argument("--bastion", help="the bastiongate command")
    parser.add_argument("--calls", type=int, default=100_000, help="for the memory figures")
    given = parser.parse_args()
    names = ["echo", *(f"echo{number}" for number in range(1, 1000))]
    (folder / "ours.yaml").write_text("default: deny\nallow: [mcp__s__echo*]")
    (folder / "theirs.json").write_text(json.dumps({"default": "deny", "allow": names}))
    proxies: dict[str, list[str]] = {"direct": []}
    proxies["seamgate"] = [given.seamgate, "mcp", "--policy", "ours.yaml", "--name", "s", "--"]
    if given.bastion:
        proxies["bastion"] = [given.bastion, "run", "--policy", "theirs.json", "--log", "log", "--"]

    print("Median microseconds for a request: direct, then added by each proxy")
    for name, tools, method, params, at_once, rounds, pause in CASES:
        routes = {route: Route(proxy, tools, folder) for route, proxy in proxies.items()}
        times: dict[str, list[float]] = {route: [] for route in routes}
        for _ in range(TURNS):
            for route, running in routes.items():
                for _ in range(rounds):
                    if pause:
                        time.sleep(pause)
                    times[route].append(running.time(method, params, at_once))
        direct = statistics.median(times.pop("direct"))
        added = [
            f"{route} {statistics.median(own) - direct:+8.0f} ({routes[route].resident()})"
            for route, own in times.items()
        ]
        print(f"{name:18} {direct:7.0f}", *added, sep="   ", flush=True)
        for running in routes.values():
            running.close()

    running = Route(proxies["seamgate"], 1, folder)
    for part in range(1, 5):
        for _ in range(given.calls // 400):
            running.time("tools/call", SMALL, 100)
        print(f"Resident after {given.calls * part // 4} calls: {running.resident()}")
    running.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
