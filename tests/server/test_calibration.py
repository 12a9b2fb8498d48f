"""Reports, reviews and replay, over a server's log."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import POLICY, action

FLAG = "flag: [{id: look, match: lookup}]\n"


@pytest.mark.both_stores
def test_two_servers_count_each_record_once_and_close_a_review_once(site, bot, dana):
    site.policy.write_text(POLICY + FLAG)
    servers = [site.serve(), site.serve()]

    def work(number):
        server = servers[number % 2]
        server.judge(bot, action("drop" if number % 3 else "lookup", run=f"r{number}"))
        server.get("/v1/stats", dana).ok()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(60)))
        for server in servers:
            report = server.get("/v1/report?since=1h", dana).ok()
            assert report["verdicts"] == {"allow": 20, "defer": 0, "ask": 0, "deny": 40}
            assert report["never_fired"] == ["big-refund", "for-finance"]
        [first, *rest] = servers[0].every("/v1/reviews?limit=7", dana)
        path, note = f"/v1/reviews/{first['seq']}/close", {"note": "Fine."}
        closings = pool.map(lambda server: server.post(path, dana, note).status, servers * 2)
        assert sorted(closings) == [200, 409, 409, 409]
    assert len(rest) == servers[1].get("/v1/reviews", dana).ok()["open"] == 19


def test_an_actor_sees_none_of_it(server, bot, dana):
    for path in ["/v1/stats", "/v1/report", "/v1/reviews"]:
        assert server.get(path, bot).status == 403
    assert server.post("/v1/reviews/1/close", bot, {"note": "Mine."}).status == 403
    assert server.post("/v1/reviews/x/close", dana, {"note": "Fine."}).status == 404


def test_the_commands_work_through_a_server(site, bot, dana):
    site.policy.write_text(POLICY + FLAG)
    server = site.serve()
    (site.folder / "notes.txt").write_text("a day's work")
    site.env = {**site.env, "SEAMGATE_SERVER": server.url, "SEAMGATE_TOKEN": bot}
    site.env["SEAMGATE_HOME"] = str(site.folder / "client")
    events = [action(), action("refund", amount=450), action("Bash", command="cat *.txt")]
    site.run("hook", "json", stdin="".join(json.dumps(event) + "\n" for event in events))
    server.judge(bot, action("Bash", run="blind", command="rm -rf src"))
    site.env["SEAMGATE_TOKEN"] = dana

    assert site.lines("report")[0]["verdicts"] == {"allow": 3, "defer": 0, "ask": 1, "deny": 0}
    [review] = site.lines("review")
    site.run("review", "close", str(review["seq"]), "--note", "Fine.")
    assert site.lines("log", "--event", "review_closed")[0]["actor"] == "dana"
    assert "amount" in site.run("log", "--csv")
    assert "tool: 'lookup'" in site.run("test", "--from", str(review["seq"]))
    assert site.lines("replay") == []
    edited = site.folder / "edited.yaml"
    edited.write_text(POLICY.replace("500", "400").replace("match: drop", "match: Read(notes.txt)"))
    changes = site.lines("replay", "--policy", str(edited))
    assert [change["now"]["rule"] for change in changes] == ["big-refund", "no-drop"]
    del site.env["SEAMGATE_POLICY"]
    assert "name a file with --policy" in site.attempt("replay").stderr
