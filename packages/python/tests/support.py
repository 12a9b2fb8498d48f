import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from seamgate import Gate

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
    return "receipt-77"


def payments():
    ledger = Path("paid")
    return [float(line) for line in ledger.read_text().split()] if ledger.exists() else []
