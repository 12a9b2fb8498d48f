"""The decorator: verdicts, contracts and tickets."""

import asyncio
import os
import pickle
import subprocess
from pathlib import Path

import pytest

from seamgate import Denied, Gate, GateError, NeedsApproval, NotExecuted, Operator
from support import gate_on


def stop(kind, call, *args, **kwargs):
    with pytest.raises(kind) as caught:
        call(*args, **kwargs)
    return caught.value


def test_an_allowed_call_runs_and_leaves_two_joined_records(refund, dana):
    assert refund("A-1", 20) == {"refund": 1}
    attempt, effect = dana.log()
    assert (attempt["event"], effect["event"]) == ("before_action", "after_action")
    assert attempt["args"] == {"order_id": "A-1", "amount": 20}
    assert attempt["execution_id"] == effect["execution_id"] is not None


def test_an_approval_lets_that_call_through_once(gate, refund, dana, paid):
    with gate.run("r"):
        ticket = stop(NeedsApproval, refund, "A-1", 600).ticket
        assert stop(NeedsApproval, refund, "A-1", 600).ticket == ticket
        dana.approve(ticket)
        assert stop(NeedsApproval, refund, "A-1", 9000).ticket != ticket
        refund(amount=600.0, order_id="A-1")
        assert stop(NeedsApproval, refund, "A-1", 600).ticket != ticket
    assert paid == [600]


def test_the_command_decides_the_packages_tickets(paid):
    tool = gate_on("").tool("pay", tier="irreversible")(lambda: paid.append(1))
    subprocess.run(["seamgate", "approve", stop(NeedsApproval, tool).ticket], check=True)
    tool()
    assert paid == [1]


def test_a_rejection_reaches_the_agent_with_its_note(refund, dana):
    dana.reject(stop(NeedsApproval, refund, "A-1", 600).ticket, "Offer a voucher.")
    denial = stop(Denied, refund, "A-1", 600)
    assert denial.verdict.code == "rejected"
    assert "Offer a voucher." in str(denial)


def test_only_an_approver_decides(gate, refund):
    ticket = stop(NeedsApproval, refund, "A-1", 600).ticket
    assert not hasattr(gate, "approve")
    for name in ("support-bot", "visitor"):
        assert stop(GateError, Operator(name).approve, ticket).kind == "forbidden"
    assert stop(GateError, gate.wait, "t_none").kind == "unknown"


def test_defaults_are_judged(gate, refund):
    assert stop(NeedsApproval, refund, "A-1").verdict.input == "amount = 900"
    assert gate.check("issue_refund", {"order_id": "A-1"}).decision == "ask"


@pytest.mark.parametrize(
    ("args", "kwargs", "code", "words"),
    [
        (("A-1", "600"), {}, "contract", "`amount`"),
        (("A-1", True), {}, "contract", "`amount`"),
        (("A-1",), {"amout": 5}, "contract", "did you mean `amount`"),
        ((), {"amount": 5}, "contract", "`order_id` is required"),
        (("A-1", 5, 6), {}, "fault", "2 positional arguments but 3 were given"),
        (("A-1", 5), {"amount": 6}, "fault", "multiple values"),
    ],
)
def test_a_call_that_does_not_fit_is_refused_and_recorded(refund, dana, args, kwargs, code, words):
    denial = stop(Denied, refund, *args, **kwargs)
    assert denial.verdict.code == code
    assert words in str(denial)
    assert [record["decision"] for record in dana.log()] == ["deny"]


def test_check_records_nothing(gate, dana):
    verdicts = [gate.check("issue_refund", {"amount": amount}) for amount in (20, 600, 20000)]
    assert [verdict.decision for verdict in verdicts] == ["allow", "ask", "deny"]
    assert [bool(verdict) for verdict in verdicts] == [True, False, False]
    assert dana.log() == dana.tickets() == []


def test_the_decorator_cannot_loosen_the_policy(gate):
    tool = gate.tool("mcp__shop__issue_refund", tier="read")(lambda order_id, amount: "paid")
    stop(NeedsApproval, tool, "A-1", 600)
    stop(NeedsApproval, gate.tool("unheard_of")(lambda: None))
    versioned = gate_on("tools: {find: {version: 2, tier: read}}")
    assert stop(Denied, versioned.tool("find", version=1)(lambda: 1)).verdict.code == "contract"


def test_a_result_is_withheld(refund, paid):
    assert stop(Denied, refund, "overdrawn", 5).verdict.rule == "overdrawn"
    assert paid == [5]


@pytest.mark.parametrize(
    ("error", "retried"),
    [
        (ValueError("declined"), "duplicate"),
        (TimeoutError(), "unknown_outcome"),
        (KeyboardInterrupt(), "unknown_outcome"),
        (NotExecuted("no connection"), "ran"),
    ],
)
def test_an_error_passes_through_and_decides_the_retry(gate, error, retried):
    errors = [error]

    @gate.tool()
    def issue_refund(order_id, amount):
        if errors:
            raise errors.pop()
        return "ran"

    with gate.run("r"):
        assert stop(type(error), issue_refund, "A-1", 5) is error
        try:
            outcome = issue_refund("A-1", 5)
        except (Denied, NeedsApproval) as stopped:
            outcome = stopped.verdict.code
    assert outcome == retried


def test_every_kind_of_parameter_is_judged_by_name(gate, dana):
    connection = object()

    class Shop:
        @gate.tool(tier="read", ignore=["db"])
        def find(self, db, a, /, *rest: int, flag=False, **more: str):
            return db, a, rest, flag, more

    assert Shop().find(connection, 1, 2, 3, x="y") == (connection, 1, (2, 3), False, {"x": "y"})
    assert dana.log()[0]["args"] == {"a": 1, "rest": [2, 3], "flag": False, "x": "y"}
    assert "`args.a` is given twice" in str(stop(Denied, Shop().find, connection, 1, a="other"))


def test_a_plain_wrapper_around_an_async_function_is_reported_when_it_ends(gate, dana):
    tool = gate.tool("later", tier="read")(lambda: asyncio.sleep(0, "done"))
    assert asyncio.run(tool()) == "done"
    assert "done" in str(dana.log()[-1])


def test_declared_paths_follow_the_working_folder():
    gate = gate_on("deny: [Read(private/**)]")
    read = gate.tool("read", tier="read", reads=["args.path"])(lambda path: "text")
    Path("private").mkdir()
    with gate.run("r"):
        assert read("notes") == "text"
        os.chdir("private")
        stop(Denied, read, "notes")


def test_mistakes_in_set_up_are_named(gate):
    def lines():
        yield

    assert stop(GateError, Gate, "missing.yaml").kind == "policy"
    assert "did you mean" in str(stop(GateError, gate_on, "alow: [find]"))
    assert "lables" in str(stop(GateError, gate.tool("find", lables=["x"]), lambda: 1))
    assert "generator" in str(stop(TypeError, gate.tool(), lines))
    assert "'db'" in str(stop(TypeError, gate.tool("find", ignore=["db"]), lambda: 1))
    stop(ValueError, gate.run, "")


def test_errors_cross_processes(refund):
    need = stop(NeedsApproval, refund, "A-1", 600)
    copy = pickle.loads(pickle.dumps(need))
    assert (copy.ticket, copy.verdict) == (need.ticket, need.verdict)
    assert pickle.loads(pickle.dumps(GateError("gone", "unknown"))).kind == "unknown"
