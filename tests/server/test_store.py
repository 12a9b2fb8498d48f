"""Stores that take no writes, and the ways to a database server."""

import errno
import subprocess
from pathlib import Path

import pytest
from harness import REPOSITORY, Site, action, until

DOWN = {"status": "down", "store": "down", "policy": "ok"}


def psql(url, statement):
    return subprocess.check_output(["psql", "-XAtq", url, "-c", statement], text=True).strip()


def assert_down_until(mend, server, bot):
    # What is left of the last block may take a few more.
    until(lambda: server.judge(bot, action(text="a " * 2000))["code"] == "fault")
    until(lambda: server.get("/health").json == DOWN)
    assert server.get("/health").status == 503
    assert "seamgate_store_up 0" in server.get("/metrics", bot).text
    mend()
    # A balancer sends no event to a server that is down, so none is needed.
    until(lambda: server.get("/health").status == 200)
    until(lambda: server.judge(bot, action())["decision"] == "allow")


def test_health_is_down_while_the_disk_is_full(site, bot):
    small = site.folder / "small"
    disk = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", "4194304", "--tmpfs"]
    move = 'echo $$ >pid; cp state/seamgate.db* "$0"; SEAMGATE_HOME=$0 exec "$@"'
    server = site.serve(before=[*disk, small, "sh", "-c", move, small])
    assert server.get("/health").status == 200
    filler = Path(f"/proc/{(site.folder / 'pid').read_text().strip()}/root{small}/filler")
    with pytest.raises(OSError) as full:
        filler.write_bytes(bytes(4 << 20))
    assert full.value.errno == errno.ENOSPC
    assert_down_until(filler.unlink, server, bot)
    assert "free space" in server.log.read_text()


@pytest.fixture
def shared(postgres, tmp_path):
    made = Site(tmp_path, postgres.database())
    yield made
    made.close()


def test_health_is_down_while_the_database_is_read_only(postgres, shared):
    bot, server = shared.token("actor", "bot"), shared.serve()
    name = psql(shared.env["SEAMGATE_STORE"], "SELECT current_database()")

    def set_read_only(value):
        psql(postgres.url, f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
        ended = f"pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{name}'"
        psql(postgres.url, f"SELECT {ended}")

    assert server.get("/health").status == 200
    assert [record["event"] for record in shared.lines("log")] == ["token_created"]
    assert shared.lines("runs") == []
    set_read_only("on")
    until(lambda: server.get("/v1/me", bot).status == 200)
    assert "read-only" in shared.attempt("doctor", "--host", "claude").stdout
    assert_down_until(lambda: set_read_only("off"), server, bot)


def test_a_pooled_connection_is_left_as_it_was(postgres, shared):
    pool = [REPOSITORY / "scripts/postgres", "pool", postgres.folder, "default_pool_size=1"]
    pooler = subprocess.check_output(pool, text=True).strip().removesuffix("postgres")
    url = shared.env["SEAMGATE_STORE"] = pooler + shared.env["SEAMGATE_STORE"].rsplit("/")[-1]
    psql(url, "CREATE TABLE orders AS SELECT 7 AS id")
    state = """SELECT pg_backend_pid(), (SELECT count(*) FROM pg_prepared_statements),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
        (SELECT string_agg(name || setting, ' ') FROM pg_settings WHERE source <> 'default')"""
    before = psql(url, state)

    assert shared.lines("tickets") == []
    assert psql(url, "SELECT id FROM orders") == "7"
    bot, server = shared.token("actor", "bot"), shared.serve()
    refund = action("refund", amount=600)
    shared.run("approve", server.judge(bot, refund)["ticket"])
    assert [server.judge(bot, refund)["decision"] for _ in range(2)] == ["allow", "ask"]
    shared.run("log", "verify")
    assert psql(url, state) == before


def test_a_database_beyond_loopback_must_prove_who_it_is(postgres, shared):
    local = shared.env["SEAMGATE_STORE"].removesuffix("?sslmode=disable")
    # This address leads to this machine too, and is not a loopback address.
    far = local.replace("127.0.0.1", "localhost") + "?hostaddr=0.0.0.0"
    refused = shared.attempt("tickets", "--store", far)
    assert refused.returncode == 1
    assert "certificate" in refused.stderr and "sslrootcert=FILE" in refused.stderr
    assert psql(local, "SELECT count(*) FROM pg_namespace WHERE nspname = 'seamgate'") == "0"
    trusting = f"{far}&sslrootcert={postgres.folder}/server.crt"
    for url in [trusting, f"{far}&sslmode=require", local]:
        shared.run("tickets", "--store", url)
