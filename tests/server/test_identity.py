"""Who may do what."""

import json
import re

import pytest
from harness import REPOSITORY, action, until

OPEN = {"/health", "/v1/health"}


def routes():
    paths = json.loads((REPOSITORY / "docs/openapi.json").read_text())["paths"]
    for path, methods in paths.items():
        for method, operation in methods.items():
            yield method.upper(), path.replace("{id}", "1"), operation


def sign_in(server, proof):
    """The headers with which the console goes on."""
    reply = server.post("/v1/session", body=proof)
    key, cookie = reply.ok()["key"], reply.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    return {"Cookie": cookie.split(";")[0], "X-Seamgate-Key": key, "X-Seamgate-Console": "1"}


def code(server):
    return server.told["sign_in"].split("/#code=")[1]


def test_every_route_needs_a_token_but_health_and_signing_in(server, bot):
    for method, path, _ in routes():
        if path not in OPEN and (method, path) != ("POST", "/v1/session"):
            for token in [None, bot[:-1], bot.upper(), code(server)]:
                assert server.call(method, path, token).status == 401, (method, path)
    assert server.get("/health").ok()["status"] == "ok"
    page = server.get("/")
    assert page.status == 200 and "script-src 'self'" in page.headers["content-security-policy"]


def test_an_actor_only_proposes_and_an_approver_only_decides(site, server, bot, dana):
    for_actors = {"/v1/events", "/v1/tools", "/v1/checks", "/v1/session"}
    for method, path, operation in routes():
        changes = method != "GET" and path not in for_actors
        if changes or operation.get("description") == "For approvers.":
            assert server.call(method, path, bot, {"note": "x"}).status == 403, path
    assert server.post("/v1/events", dana, action()).status == 403


def test_a_name_cannot_approve_its_own_ticket_or_one_for_others(site, server, bot, dana):
    namesake = site.token("approver", "bot")
    ticket = server.judge(bot, action("refund", amount=600) | {"actor": "someone"})["ticket"]
    assert server.post(f"/v1/tickets/{ticket}/approve", namesake).status == 403
    approve = f"/v1/tickets/{server.judge(bot, action('wire'))['ticket']}/approve"
    assert server.post(approve, dana).status == 403
    assert server.post(approve, dana, {"by": "lee"}).status == 400
    assert server.post(approve, site.token("approver", "lee")).ok()["decided_by"] == "lee"


@pytest.mark.both_stores
def test_an_actor_sees_only_its_own(site, server, bot, dana):
    rival = site.token("actor", "rival")
    stream = server.follow(rival)
    ticket = server.judge(bot, action("refund", amount=600) | {"actor": "rival"})["ticket"]
    assert server.get("/v1/runs/r1", bot).ok()["actor"] == "bot"
    # What an approver of the same name does is not the actor's.
    server.post(f"/v1/tickets/{ticket}/approve", site.token("approver", "rival")).ok()
    for path in ["/v1/runs/r1", f"/v1/tickets/{ticket}"]:
        assert server.get(path, rival).status == 404
    for path in ["tickets?status=all", "tickets?run=r1", "runs?", "records?", "records?actor=bot"]:
        assert server.every(f"/v1/{path}&limit=5", rival) == [], path
    for event in [action("refund", amount=600), action(run="mine") | {"parent": "r1"}]:
        assert server.post("/v1/events", rival, event).status == 403
        assert server.post("/v1/checks", rival, event).status == 403
    server.judge(rival, action(run="mine"))
    # Its two refused events in the other's run are its own records.
    seen = [next(stream) for _ in range(3)]
    assert [(own["actor"], own["decision"]) for own in seen] == [
        ("rival", decision) for decision in ["deny", "deny", "allow"]
    ]


@pytest.mark.both_stores
def test_a_change_of_tokens_holds_at_once_on_every_server(site, server, bot):
    other = site.serve()
    token = site.token("approver", "lee")
    assert server.get("/v1/me", token).ok() == {"name": "lee", "role": "approver"}
    session = sign_in(server, {"token": token})
    streams = [other.follow(token), other.follow(headers=session)]
    site.run("token", "revoke", "lee")
    for own in [server, other]:
        assert own.get("/v1/me", token).status == 401
        assert own.get("/v1/me", headers=session).status == 401
    server.judge(bot, action())
    for stream in streams:
        assert "before_action" not in [own["event"] for own in stream]


def test_tokens_are_stored_hashed_and_revoked_by_id_secret_or_name(site, server):
    tokens = [site.token("actor", name) for name in ["a", "a", "b", "b", "c"]]
    assert all(re.fullmatch("sgt_[0-9a-z]{40}", token) for token in tokens)
    session = sign_in(server, {"token": tokens[4]})
    server.judge(tokens[4], action(text=f"it is {tokens[4]}"))
    kept = b"".join(own.read_bytes() for own in site.folder.rglob("*") if own.is_file())
    for secret in [*tokens, code(server), session["X-Seamgate-Key"], session["Cookie"][-40:]]:
        assert secret.encode() not in kept and secret not in site.run("token", "list", "--json")
    site.run("token", "revoke", site.lines("token", "list")[0]["id"])
    site.run("token", "revoke", "b")
    site.run("token", "revoke", tokens[4])
    assert [server.get("/v1/me", own).status for own in tokens] == [401, 200, 401, 401, 401]
    assert site.attempt("token", "revoke", "b").returncode == 1
    assert len(site.lines("log", "--event", "token_revoked")) == 4
    for name in ["", " a", "a\u200b", "a\nb", "a" * 200]:
        assert site.attempt("token", "create", "--actor", name).returncode == 1


def test_a_token_lapses(site, server):
    token = site.token("actor", "bot", "--expires", "100ms")
    until(lambda: server.get("/v1/me", token).status == 401)
    assert server.get("/v1/me", site.token("actor", "bot", "--expires", "1h")).status == 200


def test_a_link_signs_in_once_and_a_session_needs_both_halves(server, bot):
    assert server.post("/v1/session", body={"token": code(server)}).status == 401
    session = sign_in(server, {"code": code(server)})
    assert server.post("/v1/session", body={"code": code(server)}).status == 401
    me = server.get("/v1/me", headers=session | {"Cookie": f"a=\xe9; {session['Cookie']}"}).ok()
    assert me == {"name": server.told["user"], "role": "approver"}
    approve = f"/v1/tickets/{server.judge(bot, action('refund', amount=600))['ticket']}/approve"
    for missing, status in [("Cookie", 401), ("X-Seamgate-Key", 401), ("X-Seamgate-Console", 403)]:
        rest = {name: value for name, value in session.items() if name != missing}
        assert server.post(approve, headers=rest).status == status
    server.post(approve, headers=session | {"Origin": server.url}).ok()
    server.call("DELETE", "/v1/session", headers=session).ok()
    assert server.get("/v1/me", headers=session).status == 401


def test_other_sites_and_other_names_are_turned_away(site, dana):
    server = site.serve("--public-url", "https://gate.example.com")
    assert server.told["sign_in"].startswith("https://gate.example.com/#code=")
    for name, value, status in [
        ("Origin", "https://elsewhere.example", 403),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
        ("Host", f"rebound.example:{server.port}", 403),
        ("Host", "127.0.0.1.rebound.example", 403),
        ("Host", f"localhost:{server.port}", 200),
        ("Host", "gate.example.com", 200),
        ("Origin", "https://gate.example.com", 200),
    ]:
        reply = server.post("/v1/session", body={"token": dana}, headers={name: value})
        assert reply.status == status, value
        assert ("Secure" in reply.headers.get("set-cookie", "")) == ("gate." in value)
        assert server.get("/v1/me", dana, {name: value}).status == status, value
    assert "access-control-allow-origin" not in server.call("OPTIONS", "/v1/me").headers
