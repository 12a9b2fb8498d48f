"""Reactions and checks on servers."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import POLICY, action, until


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.status = f"http://127.0.0.1:{self.server_port}", 200
        self.taken, self.refused = [], []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        (self.server.taken if status == 200 else self.server.refused).append(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(site):
    with Receiver() as made:
        threading.Thread(target=made.serve_forever).start()
        reaction = {"at": ["ticket_opened", "ticket_approved"], "url": made.url, "timeout": "1m"}
        site.policy.write_text(f"{POLICY}reactions: [{json.dumps(reaction)}]\n")
        yield made
        made.shutdown()


def settle(site):
    until(lambda: all(own["waiting"] == 0 for own in site.lines("reactions")))


@pytest.mark.both_stores
def test_two_servers_deliver_each_message_once_with_a_link(site, receiver, bot, dana):
    servers = [site.serve("--public-url", "https://gate.example") for _ in range(2)]

    def open_and_approve(number):
        event = action("refund", run=f"r{number}", amount=600)
        ticket = servers[number % 2].judge(bot, event)["ticket"]
        servers[number % 3 % 2].post(f"/v1/tickets/{ticket}/approve", dana, {}).ok()
        return ticket

    with ThreadPoolExecutor(8) as pool:
        tickets = list(pool.map(open_and_approve, range(60)))
    settle(site)
    told = sorted((own["link"], own["event"]) for own in receiver.taken)
    links = [f"https://gate.example/#/tickets/{ticket}" for ticket in sorted(tickets)]
    assert told == [(link, own) for link in links for own in ("ticket_approved", "ticket_opened")]


@pytest.mark.both_stores
def test_what_a_stopped_server_could_not_deliver_is_left_to_the_next(site, receiver, bot):
    receiver.status = 503
    first = site.serve()
    ticket = first.judge(bot, action("refund", amount=600))["ticket"]
    until(lambda: receiver.refused)
    assert first.stop() == 0
    receiver.status = 200
    site.serve()
    settle(site)
    assert [(own["ticket"], own["id"]) for own in receiver.taken] == [
        (ticket, receiver.refused[0]["id"])
    ]


@pytest.mark.both_stores
def test_a_decision_at_the_command_line_is_told_of(site, receiver, bot):
    ticket = site.serve().judge(bot, action("refund", amount=600))["ticket"]
    site.run("approve", ticket)
    settle(site)
    assert sorted(own["event"] for own in receiver.taken) == ["ticket_approved", "ticket_opened"]


def test_a_slow_check_holds_up_no_other_event(site, bot):
    wait = "touch asked; until [ -e go ]; do sleep 0.05; done; exit 2"
    site.policy.write_text(f"{POLICY}checks: [{{match: slow, run: '{wait}', timeout: 30s}}]\n")
    server = site.serve()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(server.judge, bot, action("slow"))
        until((site.folder / "asked").exists)
        assert server.judge(bot, action())["decision"] == "allow"
        (site.folder / "go").touch()
        assert slow.result()["code"] == "check"
