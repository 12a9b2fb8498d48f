"""Measures requests a second, latency and memory, beside OPA with its decision log.

Usage: python3 bench/server/load.py target/release/seamgate [--opa PATH] [--postgres URL]

Needs wrk. The servers take turns, so that a busy machine slows them alike; figures are medians.
At the end each is killed, and every answer must have its record.
"""

import argparse
import contextlib
import statistics
import tempfile
from pathlib import Path
from typing import Any

from servers import Opa, Seamgate, Server

CONNECTIONS = (1, 32)


def row(name: str, connections: int, turns: list[Any]) -> str:
    rate = statistics.median(own["answered"] / own["seconds"] for own in turns)
    p50, p99 = (statistics.median(own[key] for own in turns) for key in ("p50", "p99"))
    cpu = statistics.median(own["cpu"] * 1e6 / own["answered"] for own in turns)
    return f"| {name} | {connections} | {rate:,.0f} | {p50:,.0f} | {p99:,.0f} | {cpu:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--opa", metavar="PATH")
    parser.add_argument("--postgres", metavar="URL", help="a database that may be filled")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--runs", type=int, default=100, help="how many runs are going on at once")
    given = parser.parse_args()
    with contextlib.ExitStack() as cleanup:
        servers: dict[str, Server] = {}

        def folder() -> Path:
            return Path(cleanup.enter_context(tempfile.TemporaryDirectory()))

        def add(name: str, server: Server) -> None:
            cleanup.callback(server.kill)
            servers[name] = server

        add("seamgate, SQLite", Seamgate(given.binary, folder(), None))
        if given.postgres:
            add("seamgate, PostgreSQL", Seamgate(given.binary, folder(), given.postgres))
        if given.opa:
            add("OPA, decision log", Opa(given.opa, folder()))

        answered, loads = dict.fromkeys(servers, 0), len(CONNECTIONS) * given.turns
        print("| Server | Connections | Requests/s | p50 µs | p99 µs | Own CPU µs/request |")
        print("|---|--:|--:|--:|--:|--:|")
        for connections in CONNECTIONS:
            turns: dict[str, list[Any]] = {name: [] for name in servers}
            for turn in range(given.turns):
                label = f"{folder().name}-{turn}"
                for name, server in servers.items():
                    turns[name].append(server.load(label, connections, given.seconds, given.runs))
                    answered[name] += turns[name][-1]["answered"]
            print("\n".join(row(name, connections, own) for name, own in turns.items()), flush=True)

        print("\n| Server | Peak memory MB | Answers read | Records |\n|---|--:|--:|--:|")
        for name, server in servers.items():
            memory, logged = server.peak_megabytes(), server.logged()
            print(f"| {name} | {memory:.1f} | {answered[name]:,} | {logged:,} |")
            # wrk does not read the answers that are under way when its time is up.
            assert 0 <= logged - answered[name] <= loads * max(CONNECTIONS)


if __name__ == "__main__":
    main()
