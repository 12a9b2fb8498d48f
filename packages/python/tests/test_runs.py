"""Runs: resuming, checkpoints, and the events between calls."""

import os
from concurrent.futures.process import BrokenProcessPool

import pytest

from seamgate import Denied, Gate, GateError, NeedsApproval
from support import gate_on, in_new_process, pay, payments


def refund_all(amounts, dies=False):
    gate = Gate("seamgate.yaml", actor="support-bot")

    @gate.tool()
    def issue_refund(order_id, amount):
        receipt = pay(order_id, amount)
        return os._exit(9) if dies else receipt

    with gate.run("r"):
        return [issue_refund("A-1", amount) for amount in amounts]


def test_a_new_process_repeats_no_payment(dana):
    with pytest.raises(NeedsApproval) as caught:
        in_new_process(refund_all, [5, 5, 600])
    assert dana.run("r")["state"] == "waiting_on_human"
    dana.approve(caught.value.ticket)
    for _ in range(2):
        assert in_new_process(refund_all, [5, 5, 600]) == ["receipt-77"] * 3
    assert payments() == [5, 5, 600]
    assert dana.run("r")["state"] == "succeeded"


def test_after_a_crash_inside_a_payment_a_person_is_asked():
    with pytest.raises(BrokenProcessPool):
        in_new_process(refund_all, [5], True)
    with pytest.raises(NeedsApproval) as caught:
        refund_all([5])
    assert caught.value.verdict.code == "unknown_outcome"
    assert payments() == [5]


def test_only_durable_reads_are_remembered(gate, paid):
    read = gate.tool("read", tier="read")(lambda what: paid.append(what))
    for _ in range(2):
        with gate.run("r") as run:
            read("fresh")
            run.step("first", read, "step")
        with gate.run("other", durable=True):
            read("durable")
    assert paid == ["fresh", "step", "durable", "fresh"]


def test_a_steps_id_names_one_action(gate, refund, paid):
    with gate.run("r") as run:
        assert [run.step(id, refund, "A-1", 5)["refund"] for id in "aba"] == [1, 2, 1]
        with pytest.raises(Denied, match="already used"):
            run.step("a", refund, "A-1", 6)


def test_a_retried_tool_repeats_none_of_its_own_calls(gate, refund, paid):
    @gate.tool(tier="reversible")
    def close_case(fails):
        refund("A-1", 5)
        if len(attempts) < 2 and fails:
            raise ConnectionError

    attempts = [1]
    with gate.run("r"):
        with pytest.raises(ConnectionError):
            close_case(True)
        attempts.append(2)
        close_case(True)
        assert paid == [5]
        close_case(False)
    assert paid == [5, 5]


def test_a_checkpoint_is_kept_whole_or_refused(gate):
    run = gate.run("r")
    assert run.last_checkpoint() is None
    run.checkpoint({"done": 2**60})
    for state in (float("nan"), "x" * (9 << 20)):
        with pytest.raises(Denied):
            run.checkpoint(state)
    assert gate.run("r").last_checkpoint() == {"done": 2**60}


def test_a_runs_end_shows_what_did_not_go_ahead(gate, refund, dana):
    with gate.run("blocked") as run, pytest.raises(Denied):
        refund("A-1", 20000)
    assert [refusal["rule"] for refusal in run.verdict.refusals] == ["huge"]
    with pytest.raises(ZeroDivisionError), gate.run("crashed"):
        _ = 1 / 0
    assert [run["state"] for run in dana.runs()] == ["failed", "failed"]


def test_prompts_vouch_and_sub_agents_share_labels():
    gate = gate_on("""
allow: [{match: send, when: vouched(args.to)}]
deny: [{match: send, when: '"untrusted" in run.labels'}]
""")
    read = gate.tool("read", tier="read", labels=["untrusted"])(lambda: "text")
    send = gate.tool("send", tier="outbound")(lambda to: "sent")
    with gate.run("r") as run:
        run.prompt("Write to kim@example.com")
        assert send("kim@example.com") == "sent"
        with run.subagent("child"):
            read()
        with pytest.raises(Denied):
            send("kim@example.com")


def test_cost_suspends_a_run_until_a_person_resumes_it(dana):
    gate = gate_on("{default: allow, runs: {max_cost: 1}}")
    with gate.run("r") as run:
        run.end_step(cost=1.5)
        assert gate.check("find").code == "suspended"
        dana.resume("r")
        assert gate.check("find")
        dana.halt()
        assert gate.handle({"event": "before_action", "tool": "find"}).code == "suspended"


def test_a_final_reply_is_judged():
    gate = gate_on("deny: [{at: run_end, when: result.contains('IBAN')}]")
    with gate.run("r") as run:
        with pytest.raises(Denied):
            run.finish("Her IBAN is...")
        assert run.finish("Done.")


def test_an_approval_can_be_withdrawn_until_it_is_spent(refund, paid, dana):
    with pytest.raises(NeedsApproval) as need:
        refund("A-1", 600)
    id = need.value.ticket
    dana.approve(id)
    with pytest.raises(GateError, match="dana"):
        dana.reject(id, "Too late.")
    ticket = dana.withdraw(id, note="Wrong order.")
    assert (ticket["status"], ticket["prompt"], ticket["loss_count"]) == ("open", None, 0)
    decisions = [(own["decision"], own["by"], own["note"]) for own in ticket["decisions"]]
    assert decisions == [("approved", "dana", None), ("withdrawn", "dana", "Wrong order.")]
    with pytest.raises(NeedsApproval):
        refund("A-1", 600)
    dana.approve(id)
    refund("A-1", 600)
    with pytest.raises(GateError) as late:
        dana.withdraw(id)
    assert (late.value.kind, paid) == ("settled", [600])
