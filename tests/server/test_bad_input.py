"""Requests that are too large, malformed or slow, and floods."""

import contextlib
import select

from harness import PATIENCE, action

MIB = 1 << 20


def head(token, *lines):
    start = ["POST /v1/events HTTP/1.1", "Host: localhost", f"Authorization: Bearer {token}"]
    return "\r\n".join([*start, *lines, "", ""]).encode()


def status(connection):
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])


def sent(server, data):
    connection = server.socket()
    connection.sendall(data)
    return connection


def test_an_unreadable_event_is_refused_with_its_cause(server, bot):
    for body, cause in [
        (b"", "empty"),
        (b"{", "not valid JSON"),
        (b"[]", "object"),
        (b"\xff\xfe", "not valid JSON"),
        (b"[" * 100_000, "recursion"),
        (b'{"event":"before_action","tool":"a","tool":"b"}', "duplicate"),
        (b'{"event":"nothing"}', "unknown variant"),
    ]:
        reply = server.post("/v1/events", bot, body)
        assert reply.status == 400 and cause in reply.json["error"]["message"], reply.text
    for event, cause in [
        (action(""), "`tool`"),
        (action(amount=2**64 + 1), "exactly"),
        ({"event": "before_action", "run": "r1", "tool": "a", "arg": {}}, "`args`"),
    ]:
        for path in ["/v1/events", "/v1/checks"]:
            verdict = server.post(path, bot, event).ok()
            assert verdict["decision"] == "deny" and cause in verdict["fault"]["message"]
    assert len(server.every("/v1/records?run=r1&code=fault", bot)) == 3
    assert server.get("/v1/nothing", bot).json["error"]["code"] == "not_found"
    assert server.get("/v1/events", bot).json["error"]["code"] == "method_not_allowed"
    assert server.get("/v1/runs/%ff", bot).status == 400


def test_what_is_not_http_is_refused(server, bot):
    for data, expected in [
        (b"\x16\x03\x01\x02\x00\x01\r\n\r\n", 400),
        (head(bot, "Content-Length: -1"), 400),
        (head(bot, "Transfer-Encoding: chunked") + b"zz\r\n", 400),
        (head(bot, "Padding: " + "x" * MIB), 431),
    ]:
        assert status(sent(server, data)) == expected


def test_an_oversized_body_is_refused_before_it_is_sent_and_after(server, bot, dana):
    assert status(sent(server, head(bot, f"Content-Length: {10**12}"))) == 413
    assert server.post("/v1/events", bot, b" " * (65 * MIB)).status == 413
    assert server.post("/v1/events", bot, (b" " * MIB for _ in range(65))).status == 413
    assert server.post("/v1/events", "wrong", b" " * (20 * MIB)).status == 401
    assert server.post("/v1/halts", dana, {"note": "x" * MIB}).status == 413
    assert server.post("/v1/session", body={"token": "x" * MIB}).status == 413
    assert server.judge(bot, action())["decision"] == "allow"


def test_slow_requests_are_ended_while_others_are_served(server, bot):
    with contextlib.closing(server.connect()) as kept:
        kept.request("GET", "/health")
        kept.getresponse().read()
        dripping = [sent(server, head(bot)[:-4]), sent(server, head(bot, "Content-Length: 9999"))]
        silent = [server.socket(), sent(server, head(bot, "Content-Length: 9") + b"{")]
        for _ in range(PATIENCE * 2):
            assert server.judge(bot, action())["decision"] == "allow"
            waiting = [own for own in dripping if not select.select([own], [], [], 0.2)[0]]
            if not waiting:
                break
            for connection in waiting:
                connection.sendall(b" ")
        assert not waiting
        assert [status(own) for own in dripping + silent] == [408] * 4
        kept.request("GET", "/health")
        assert kept.getresponse().status == 200


def test_connections_without_a_token_cannot_fill_the_server(site, bot):
    server = site.serve(before=["prlimit", "--nofile=128"])
    stream = server.follow(bot)
    with contextlib.ExitStack() as flood:
        # Each has had an answer, so it would be kept for longer than a request here waits.
        for _ in range(300):
            connection = flood.enter_context(contextlib.closing(server.connect()))
            connection.request("GET", "/v1/me", headers={"Authorization": "Bearer wrong"})
            assert connection.getresponse().status == 401
        assert server.judge(bot, action())["decision"] == "allow"
    assert next(stream)["tool"] == "lookup"


def test_a_stream_that_nobody_reads_delays_nothing_and_loses_nothing(server, bot):
    stalled, live = server.follow(bot), server.follow(bot)
    for number in range(300):
        server.judge(bot, action(number=number, **{f"k{n}": "x " * 400 for n in range(30)}))
    for stream in [live, stalled]:
        assert len({next(stream)["seq"] for _ in range(300)}) == 300


def test_metrics_count_verdicts_and_hold_nothing_that_a_client_chose(server, bot):
    server.judge(bot, action("drop", "chosen"))
    server.judge(bot, action("chosen"))
    for path in ["/chosen", "/v1/runs/chosen2", "/v1/tickets/chosen"]:
        assert server.get(path, bot).status == 404
    text = server.get("/metrics", bot).text
    assert "chosen" not in text
    for line in [
        'seamgate_verdicts_total{event="before_action",decision="deny",code="rule"} 1',
        'seamgate_http_requests_total{route="GET /v1/runs/{id}",status="404"} 1',
        'seamgate_verdict_duration_seconds_bucket{le="+Inf"} 2',
        "seamgate_store_up 1",
    ]:
        assert line in text.splitlines()
