"""Servers on one PostgreSQL, while they and it are killed."""

import collections
import http.client
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import POLICY, Postgres, Site, action, until

BUDGET, TICKETS, CLIENTS = 60, 24, 8
LIMIT = f"""
limits:
  - {{id: budget, match: pay, sum: args.amount, max: {BUDGET}, window: 24h, per: actor.name,
     then: deny}}
"""


@pytest.fixture
def cluster():
    made = Postgres()
    yield made
    made.remove()


@pytest.fixture
def site(tmp_path, cluster):
    made = Site(tmp_path, cluster.database())
    made.policy.write_text(f"{POLICY.replace('20s', '3s')}{LIMIT}")
    yield made
    made.close()


def test_a_lost_database_gives_faults_until_it_is_back(cluster, server, bot, dana):
    assert server.judge(bot, action())["decision"] == "allow"
    cluster.kill()
    for _ in range(3):
        verdict = server.judge(bot, action())
        assert (verdict["decision"], verdict["code"]) == ("deny", "fault")
    until(lambda: server.get("/health").status == 503)
    assert server.get("/v1/tickets", dana).status == 503
    assert "seamgate_store_up 0" in server.get("/metrics", dana).text
    assert "127.0.0.1" not in server.get("/v1/me", "wrong").text
    cluster.start()
    until(lambda: server.get("/health").status == 200)
    until(lambda: server.judge(bot, action())["decision"] == "allow")
    until(lambda: server.get("/v1/tickets", dana).status == 200)


def test_nothing_is_spent_twice_or_lost_among_races_and_kills(cluster, site, bot, dana):
    servers = [site.serve(), site.serve()]
    refunds = [action("refund", f"refund{n}", amount=600) for n in range(TICKETS)]
    for refund in refunds:
        ticket = servers[0].judge(bot, refund)["ticket"]
        servers[1].post(f"/v1/tickets/{ticket}/approve", dana).ok()
    answered, is_over, turns, pace = [], threading.Event(), itertools.count(), [1]

    def race(client):
        while not is_over.is_set():
            # All clients want the same few approvals, and a new few after each kill.
            turn = next(turns)
            refund = refunds[(pace[0] * 4 + turn // CLIENTS % 4) % TICKETS]
            payment = action("pay", f"pay{turn}", amount=1 if turn % CLIENTS == 0 else 0)
            for kind, event in enumerate([refund, payment]):
                event = event | {"call": f"{turn}-{kind}"}
                try:
                    reply = servers[client % 2].post("/v1/events", bot, event)
                except (OSError, http.client.HTTPException):
                    is_over.wait(0.02)
                    continue
                if reply.status == 200 and reply.json["fault"] is None:
                    answered.append((event, reply.json))
                else:
                    assert reply.status == 503 or reply.json["decision"] != "allow", reply.text

    def go_on():
        so_far = len(answered)
        until(lambda: len(answered) > so_far + 150 or any(own.done() for own in clients))
        pace[0] += 1

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(race, client) for client in range(CLIENTS)]
        try:
            for victim in [0, None, 1, None]:
                go_on()
                if victim is None:
                    cluster.kill()
                    cluster.start()
                else:
                    servers[victim].kill()
                    servers[victim] = site.serve()
            go_on()
            until(lambda: any(verdict["code"] == "limit" for _, verdict in answered))
        finally:
            is_over.set()
        for client in clients:
            client.result()

    log = site.lines("log", "--all", "--event", "before_action")
    logged = {own["call"]: own for own in log}
    assert len(logged) - 1 == len(log) - TICKETS
    for event, verdict in answered:
        record = logged[event["call"]]
        assert all(record[key] == verdict[key] for key in ["decision", "execution_id", "ticket"])
    allowed = [own for own in log if own["decision"] == "allow"]
    spent = collections.Counter(own["run"] for own in allowed if own["tool"] == "refund")
    assert set(spent.values()) == {1} and len(spent) >= 12
    assert sum(own["args"]["amount"] for own in allowed if own["tool"] == "pay") == BUDGET
    site.run("log", "verify")
