"""Times pages, `log verify` and `log prune` on a million records, runs and tickets each.

Usage: python3 bench/server/large.py target/release/seamgate [--postgres URL] [--rows N]

The rows are copies of real ones, written straight into the tables. `--postgres` needs psql.
"""

import argparse
import hashlib
import json
import os
import sqlite3
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from servers import Seamgate

Row = tuple[int | str | bytes | None, ...]
FAR_OFF = 4_000_000_000
OPEN_TICKETS = 100


def records(model: str, count: int) -> Iterator[Row]:
    """One for each second until now."""
    digest, start = bytes(32), int(time.time()) - count
    for seq in range(1, count + 1):
        run, at = f"run{seq}".encode(), (start + seq) * 1000
        body = model.replace("MODEL", run.decode())
        numbers = struct.pack(">qqq", seq, at, len(run))
        digest = hashlib.sha256(digest + numbers + run + body.encode()).digest()
        yield seq, at, run.decode(), body, digest


def runs(model: str, count: int) -> Iterator[Row]:
    for number in range(2, count + 1):
        yield f"run{number}", number, "support-bot", model.replace("MODEL", f"run{number}")


def tickets(model: str, count: int) -> Iterator[Row]:
    """The newest are open, so the queue lies behind all that were decided."""
    for number in range(2, count + 1):
        run, until = f"run{number}", FAR_OFF if number > count - OPEN_TICKETS else None
        body = model.replace("MODEL", run)
        body = body if until else body.replace('"open"', '"spent"')
        yield number, f"t{number}", None, "digest", run, "support-bot", until, body


def fill(server: Seamgate, url: str | None, table: str, rows: Iterable[Row]) -> None:
    emptying = "DELETE FROM records" if table == "records" else "SELECT 1"
    if not url:
        with sqlite3.connect(server.folder / "state/seamgate.db") as database:
            rows = iter(rows)
            first = next(rows)
            columns = "(seq, time, run, body, hash)" if table == "records" else ""
            sql = f"INSERT INTO {table} {columns} VALUES ({','.join('?' * len(first))})"
            database.execute(emptying)
            database.execute(sql, first)
            database.executemany(sql, rows)
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return
    script = ["SET search_path = seamgate", emptying, f"COPY {table} FROM STDIN", "VACUUM ANALYZE"]
    command = ["psql", "-qo", os.devnull, url, *(f"--command={line}" for line in script)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as psql:
        assert psql.stdin
        psql.stdin.writelines("\t".join(map(copied, row)) + "\n" for row in rows)
    assert psql.returncode == 0


def copied(value: int | str | bytes | None) -> str:
    text = "\\x" + value.hex() if isinstance(value, bytes) else str(value)
    return "\\N" if value is None else text.replace("\\", "\\\\")


def time_pages(server: Seamgate, path: str, token: str) -> None:
    """Until something is found, or the list ends."""
    times, cursor = [], ""
    while True:
        started = time.perf_counter()
        page = json.loads(server.text(path + cursor, token))
        times.append((time.perf_counter() - started) * 1000)
        if page["items"] or page["next"] is None:
            break
        cursor = f"&cursor={page['next']}"
    whose = "" if token == server.approver else ", as a new actor"
    print(f"| `{path}`{whose} | {len(page['items'])} | {len(times)} | {max(times):.0f} |")


def time_command(server: Seamgate, *words: str) -> None:
    started = time.perf_counter()
    process = server.start(*words, "--json")
    assert process.stdout
    said = process.stdout.read().decode().strip()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, said
    seconds, megabytes = time.perf_counter() - started, usage.ru_maxrss / 1024
    print(f"`{' '.join(words)}`: {seconds:.1f} s, {megabytes:.0f} MB: {said}", flush=True)


def measure(server: Seamgate, url: str | None, count: int) -> None:
    event = {"event": "before_action", "run": "MODEL", "actor": "support-bot"}
    event_line = json.dumps(
        event | {"tool": "issue_refund", "args": {"order_id": "A-1", "amount": 600}}
    )
    hook = [server.binary, "hook", "json"]
    subprocess.run(hook, env=server.env, input=event_line.encode(), check=True, capture_output=True)
    newcomer = server.run("token", "create", "--actor", "newcomer").strip()
    for table, make in [("runs", runs), ("tickets", tickets), ("records", records)]:
        model = server.get(f"/v1/{table}?" + ("" if table == "runs" else "run=MODEL"))["items"][0]
        model = {key: own for key, own in model.items() if key not in ("seq", "time", "hash")}
        fill(server, url, table, make(json.dumps(model, separators=(",", ":")), count))

    print("| Page | Items | Pages until found | Slowest ms |\n|---|--:|--:|--:|")
    lists = ["/v1/tickets?status=open", "/v1/tickets?status=all", "/v1/runs?", "/v1/records?"]
    searches = ["tickets?run=run7", "tickets?status=all&run=run7", "records?run=run7"]
    searches += ["records?tool=nothing", "records?q=nowhere", "records?until=2000-01-01T00:00:00Z"]
    for path in [*lists, *(f"/v1/{search}" for search in searches)]:
        time_pages(server, path, server.approver)
    for path in lists:
        time_pages(server, path, newcomer)
    print()
    server.kill()
    time_command(server, "log", "verify")
    time_command(server, "log", "prune", "--older-than", f"{count // 2}s")
    time_command(server, "log", "verify")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--postgres", metavar="URL", help="an empty database")
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Seamgate(given.binary, Path(folder), given.postgres)
        try:
            measure(server, given.postgres, given.rows)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
