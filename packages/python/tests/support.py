import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from seamgate import Gate, Operator

REFUNDS = """
tools:
  issue_refund: {tier: irreversible}
  mcp__shop__issue_refund: {tier: irreversible}
approvers: {finance: [dana]}
allow:
  - {match: &refunds [issue_refund, mcp__shop__issue_refund], when: args.amount <= 500}
ask:
  - {id: big-refund, match: *refunds, when: args.amount > 500, approvers: [finance]}
deny:
  - {id: huge, match: *refunds, when: args.amount > 10000, reason: Nobody refunds that much.}
  - {id: overdrawn, at: after_action, match: *refunds, when: args.order_id == "overdrawn"}
"""


def gate_on(policy):
    Path("other.yaml").write_text(policy)
    return Gate("other.yaml", actor="bot")


def in_new_process(function, *args):
    """What `function` returns in a process of its own, which leaves nothing behind but files."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *args).result(timeout=120)


def pay(order_id, amount):
    """The effect, as any process can count it."""
    if order_id == "broken":
        raise ConnectionError("the bank is down")
    with Path("paid").open("a") as ledger:
        print(amount, file=ledger)
    if order_id == "outage":
        stop_server(*json.loads(Path("server").read_text()))
    return "receipt-77"


def stop_server(process, port):
    os.kill(process, signal.SIGKILL)
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.01)


def payments():
    ledger = Path("paid")
    return [float(line) for line in ledger.read_text().split()] if ledger.exists() else []


def actions(operator):
    """The log's records of calls."""
    return [record for record in operator.log() if record["event"].endswith("_action")]


class Server:
    """`seamgate serve` on loopback, on the project's policy, with a store of its own."""

    def __init__(self, home):
        self.env = {"HOME": os.environ["HOME"], "SEAMGATE_HOME": str(home)}
        self.env["SEAMGATE_POLICY"] = str(Path("seamgate.yaml").resolve())
        self.command = Path(sys.executable).with_name("seamgate")
        self.token, approver = (
            subprocess.check_output(
                [self.command, "token", "create", *who], env=self.env, text=True
            ).strip()
            for who in (["--actor", "support-bot"], ["--approver", "dana"])
        )
        self.url = "http://127.0.0.1:0"
        self.start()
        self.dana = Operator(server=self.url, token=approver)

    def start(self):
        serve = [self.command, "serve", "--json", "--listen", self.url.removeprefix("http://")]
        self.process = subprocess.Popen(serve, env=self.env, stdout=subprocess.PIPE)
        with self.process.stdout as told:
            self.url = json.loads(told.readline())["url"].rstrip("/")
        Path("server").write_text(json.dumps([self.process.pid, int(self.url.split(":")[-1])]))

    def stop(self):
        self.process.kill()
        self.process.wait()
