"""What the routes do for those who may use them."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from harness import action

pytestmark = pytest.mark.both_stores


def test_an_approval_is_spent_once(server, bot, dana):
    refund = action("refund", amount=600)
    ticket = server.judge(bot, refund)["ticket"]
    assert [own["id"] for own in server.every("/v1/tickets?status=open", dana)] == [ticket]
    approved = server.post(f"/v1/tickets/{ticket}/approve", dana, {"note": "Fine"}).ok()
    assert (approved["decided_by"], approved["note"]) == ("dana", "Fine")
    assert server.post(f"/v1/tickets/{ticket}/approve", dana).status == 409
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda _: server.judge(bot, refund), range(8)))
    assert sorted(own["decision"] for own in verdicts) == ["allow"] + ["ask"] * 7
    assert server.get(f"/v1/tickets/{ticket}", bot).ok()["status"] == "spent"


def test_a_rejection_needs_a_note_which_reaches_the_agent(server, bot, dana):
    reject = f"/v1/tickets/{server.judge(bot, action('refund', amount=600))['ticket']}/reject"
    for body in [None, {}, {"note": " "}, {"notes": "No"}, {"note": 1}, []]:
        assert server.post(reject, dana, body).json["error"]["code"] == "bad_request"
    server.post(reject, dana, {"note": "Offer a voucher"}).ok()
    verdict = server.judge(bot, action("refund", amount=600))
    assert verdict["code"] == "rejected" and "Offer a voucher" in verdict["reason"]
    assert server.post("/v1/tickets/t_none/approve", dana).status == 404


def test_pages_give_everything_once_and_as_the_command_line_does(site, server, bot, dana):
    runs = [f"a/b %2F?#é {number}" for number in range(7)]
    tickets = [server.judge(bot, action("refund", run, amount=600))["ticket"] for run in runs]
    assert server.every("/v1/tickets?limit=2", dana) == site.lines("tickets")
    assert [own["id"] for own in server.every("/v1/tickets?limit=3&status=all", bot)] == tickets[
        ::-1
    ]
    assert sorted(own["id"] for own in server.every("/v1/runs?limit=2", dana)) == runs
    assert server.get(f"/v1/runs/{quote(runs[0], safe='')}", bot).ok()["id"] == runs[0]
    log = site.lines("log", "--all")
    assert server.every("/v1/records?limit=2&order=asc", dana) == log
    assert server.every("/v1/records?limit=4", dana) == log[::-1]
    verified = server.get("/v1/records/verify", dana).ok()
    assert verified["ok"] and verified["head"] == site.run("log", "verify").strip()
    assert not server.get(f"/v1/records/verify?head=1:{'0' * 64}", dana).ok()["ok"]


def test_the_log_is_searched(server, bot, dana):
    allowed = server.judge(bot, action(word="Needle"))
    server.judge(bot, action("drop", "r2"))
    for query, tools in {
        "decision=deny": ["drop"],
        "rule=no-drop&code=rule&run=r2": ["drop"],
        f"execution_id={allowed['execution_id']}": ["lookup"],
        "q=needle": ["lookup"],
        "event=before_action&since=1h": ["drop", "lookup"],
        "until=2020-01-01T00:00:00+01:00": [],
    }.items():
        assert [own["tool"] for own in server.every(f"/v1/records?{query}", dana)] == tools, query
    for query in ["decison=deny", "decision=no", "since=x", "limit=0", "cursor=x", "order=up"]:
        assert server.get(f"/v1/records?{query}", dana).status == 400, query


def test_a_check_records_nothing(site, server, bot, dana):
    server.judge(bot, action())
    before = site.lines("log")
    assert server.post("/v1/checks", bot, action("drop")).ok()["decision"] == "deny"
    explained = server.post("/v1/checks?explain=true", dana, action("drop") | {"actor": "bot"}).ok()
    assert explained["matches"][0]["rule"] == "no-drop"
    assert site.lines("log") == before


def test_work_is_halted_and_cancelled(server, bot, dana):
    server.post("/v1/halts", dana, {"actor": "bot"}).ok()
    assert server.judge(bot, action())["code"] == "suspended"
    assert server.get("/v1/halts", dana).ok()["items"][0]["by"] == "dana"
    assert len(server.post("/v1/halts/lift", dana).ok()["items"]) == 1
    assert server.judge(bot, action())["decision"] == "allow"
    assert server.post("/v1/runs/r1/resume", dana).status == 409
    assert server.post("/v1/runs/r1/cancel", dana, {"note": "Enough"}).ok()["state"] == "failed"
    assert server.judge(bot, action())["decision"] == "deny"


def test_a_changed_tool_waits_for_an_approver(server, bot, dana):
    def changed(description):
        offer = {"tools": [{"tool": "mcp__a__b", "definition": {"description": description}}]}
        return server.post("/v1/tools", bot, offer).ok()["changed"]

    assert (changed("old"), changed("new")) == ([], ["mcp__a__b"])
    server.post("/v1/pins/accept", dana, {"pins": server.get("/v1/pins", dana).ok()["items"]}).ok()
    assert changed("new") == []


def test_a_large_event_is_judged_and_its_ticket_can_be_had_briefly(server, bot, dana):
    event = action("refund", amount=600, text="é " * 500_000, rows=list(range(1000)))
    ticket = f"/v1/tickets/{server.judge(bot, event)['ticket']}"
    assert server.get(ticket, dana).ok()["action"]["args"] == event["args"]
    assert len(server.get(f"{ticket}?brief=true", dana).text) < 3000
    assert len(server.get("/v1/tickets?brief=true", dana).text) < 3000


def test_the_stream_shows_every_writer_and_resumes(site, server, bot, dana):
    other = site.serve()
    stream = server.follow(dana)
    server.judge(bot, action("one"))
    other.judge(bot, action("two"))
    site.run("hook", "json", stdin=json.dumps(action("three", "local")))
    seen = [next(stream) for _ in range(3)]
    assert [own["tool"] for own in seen] == ["one", "two", "three"]
    resumed = other.follow(dana, {"Last-Event-ID": str(seen[0]["seq"])})
    assert [next(resumed), next(resumed)] == seen[1:]


def test_every_answer_has_its_record(site, server, bot):
    def judge(number):
        return server.judge(bot, action(run=f"r{number % 5}", n=number))["execution_id"]

    with ThreadPoolExecutor(16) as pool:
        answered = list(pool.map(judge, range(200)))
    server.kill()
    logged = site.lines("log", "--all", "--event", "before_action")
    assert sorted(own["execution_id"] for own in logged) == sorted(answered)
