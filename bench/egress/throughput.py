#!/usr/bin/env python3
"""Times the sandbox's proxy and broker against a direct connection, on loopback.

    bench/egress/throughput.py target/release/seamgate

The same client runs once outside and once under `seamgate contain`. Each figure is the median of
three rounds.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

BLOCK = 1 << 20
CONTENT = memoryview(os.urandom(BLOCK))
ROUNDS = 3
POLICY = """\
network: {{allow: "127.0.0.1:{port}"}}
secrets:
  BENCH_TOKEN: {{to: "http://127.0.0.1:{port}"}}
"""


def head(connection: socket.socket) -> tuple[bytes, int]:
    """A message's head, and how many bytes came after it."""
    data = b""
    while b"\r\n\r\n" not in data:
        more = connection.recv(4096)
        if not more:
            raise ConnectionError("the connection closed")
        data += more
    text, _, rest = data.partition(b"\r\n\r\n")
    return text, len(rest)


def answer(connection: socket.socket) -> None:
    """Answers `GET /N` with N bytes."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with connection:
        try:
            while True:
                size = int(head(connection)[0].split()[1].rsplit(b"/", 1)[1])
                connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n" % size)
                for sent in range(0, size, BLOCK):
                    connection.sendall(CONTENT[: size - sent])
        except ConnectionError:
            return


def serve(listener: socket.socket) -> None:
    while True:
        answer(listener.accept()[0])


class Route:
    """One way to reach the server."""

    def __init__(self, kind: str, port: int) -> None:
        self.kind, self.port = kind, port
        proxy = urlsplit(os.environ.get("HTTP_PROXY", "")).port
        self.entry = port if kind == "direct" else proxy
        self.buffer = bytearray(BLOCK)

    def open(self) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.entry))
        if self.kind == "tunnel":
            connection.sendall(b"CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n" % self.port)
            self.expect_success(connection)
        return connection

    def expect_success(self, connection: socket.socket) -> int:
        text, extra = head(connection)
        if text.split()[1] != b"200":
            sys.exit(text.decode())
        return extra

    def get(self, connection: socket.socket, size: int) -> None:
        origin = f"http://127.0.0.1:{self.port}" if self.kind == "plain HTTP" else ""
        key = os.environ["BENCH_TOKEN"] if self.kind == "broker" else "none"
        connection.sendall(f"GET {origin}/{size} HTTP/1.1\r\nx-api-key: {key}\r\n\r\n".encode())
        size -= self.expect_success(connection)
        while size > 0:
            size -= connection.recv_into(self.buffer) or sys.exit("the body was cut short")


def seconds(work: Callable[[], None], times: int) -> float:
    rounds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        for _ in range(times):
            work()
        rounds.append((time.perf_counter() - started) / times)
    return statistics.median(rounds)


def measure(route: Route, mebibytes: int, requests: int) -> list[float]:
    def afresh() -> None:
        with route.open() as connection:
            route.get(connection, 0)

    with route.open() as kept:
        bulk = seconds(lambda: route.get(kept, mebibytes * BLOCK), 1)
        again = seconds(lambda: route.get(kept, 0), requests)
    return [mebibytes / bulk, seconds(afresh, requests) * 1000, again * 1000]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seamgate", type=Path)
    parser.add_argument("--mebibytes", type=int, default=1024)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--inside", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    sizes = (args.mebibytes, args.requests)
    if args.inside:
        kinds = ["tunnel", "plain HTTP", "broker"]
        print(json.dumps({kind: measure(Route(kind, args.inside), *sizes) for kind in kinds}))
        return

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    # In a process of its own, so that it does not share an interpreter with the direct client.
    server = multiprocessing.get_context("fork").Process(target=serve, args=[listener], daemon=True)
    server.start()
    rows = {"direct": measure(Route("direct", port), *sizes)}
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        project = home / "project"
        project.mkdir()
        (project / "policy.yaml").write_text(POLICY.format(port=port))
        client = [sys.executable, shutil.copy(__file__, project), *sys.argv[1:], f"--inside={port}"]
        contained = subprocess.run(
            [args.seamgate.resolve(), "--policy", "policy.yaml", "contain", "--", *client],
            cwd=project,
            env={"PATH": os.environ["PATH"], "HOME": scratch, "BENCH_TOKEN": os.urandom(24).hex()},
            stdout=subprocess.PIPE,
            check=True,
        )
    rows |= json.loads(contained.stdout)
    print("| Route | Download, MiB/s | New connection, ms | Further request, ms |")
    print("|---|---|---|---|")
    for kind, (speed, fresh, again) in rows.items():
        print(f"| {kind} | {speed:,.0f} | {fresh:.2f} | {again:.2f} |")


if __name__ == "__main__":
    main()
