"""Fills a server with a million records through its API, and times every page.

Usage: python3 bench/server/pages.py target/release/seamgate [--postgres URL] [--records N]

Needs wrk. One call in a hundred opens a ticket, and one is denied.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from servers import Seamgate

TIMES = 5


def paths(server: Seamgate) -> list[str]:
    """They look for what is oldest, rare or not there, which is the hardest."""
    first = server.get("/v1/records?order=asc&decision=allow&limit=1")["items"][0]
    middle = server.get("/v1/records?limit=1")["items"][0]["seq"] // 2
    time_then = server.get(f"/v1/records?limit=1&cursor={middle}")["items"][0]["time"]
    ticket = server.get("/v1/tickets?limit=1")["items"][0]
    searches = [
        "limit=50",
        "limit=1000",
        f"cursor={middle}",
        f"until={time_then}",
        f"since={time_then}&order=asc",
        f"run={first['run']}",
        f"execution_id={first['execution_id']}",
        f"ticket={ticket['id']}",
        "decision=deny",
        "rule=big-refund",
        "tool=nothing",
        "actor=nobody",
        "q=nowhere",
    ]
    return [
        "/v1/tickets",
        "/v1/tickets?limit=200&brief=true",
        "/v1/tickets?status=all",
        f"/v1/tickets?status=all&run={ticket['run']}",
        f"/v1/tickets/{ticket['id']}",
        "/v1/runs",
        f"/v1/runs/{first['run']}",
        *(f"/v1/records?{search}" for search in searches),
        "/v1/stats",
        "/v1/stats?since=24h",
        "/v1/report",
        "/v1/reviews",
        "/v1/halts",
        "/v1/pins",
        "/v1/policy",
        "/health",
        "/metrics",
    ]


def row(server: Seamgate, path: str, token: str) -> str:
    """A search's page may end early, so the time until all the log is searched is given too."""
    times = []
    for _ in range(TIMES):
        started = time.perf_counter()
        text = server.text(path, token)
        times.append((time.perf_counter() - started) * 1000)
    page, whole = json.loads(text) if "/records?" in path else {"items": [None]}, times[-1]
    while not page["items"] and page["next"] is not None:
        started = time.perf_counter()
        page = json.loads(server.text(f"{path}&cursor={page['next']}", token))
        times.append((time.perf_counter() - started) * 1000)
        whole += times[-1]
    whose = "" if token == server.approver else ", as an actor"
    return f"| `{path}`{whose} | {statistics.median(times):.1f} | {max(times):.1f} | {whole:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--postgres", metavar="URL", help="a database that may be filled")
    parser.add_argument("--records", type=int, default=1_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Seamgate(given.binary, Path(folder), given.postgres)
        try:
            while (records := server.get("/v1/records?limit=1")["items"][0]["seq"]) < given.records:
                server.load(f"load{records}", 64, 5, runs=2000, large=20)
            print(f"{records:,} records\n")
            print("| Page | Median ms | Slowest ms | Until found, or the log's end, ms |")
            print("|---|--:|--:|--:|")
            for path in paths(server):
                print(row(server, path, server.approver), flush=True)
            newcomer = server.run("token", "create", "--actor", "newcomer").strip()
            for path in [
                "/v1/tickets",
                "/v1/tickets?status=all",
                "/v1/runs",
                "/v1/records?limit=50",
            ]:
                print(row(server, path, newcomer), flush=True)
            print(f"\nPeak memory: {server.peak_megabytes():.1f} MB")
        finally:
            server.kill()


if __name__ == "__main__":
    main()
