"""What must hold under every framework. Each turn of an agent is a process of its own."""

import importlib
from contextlib import suppress

import pytest

from frameworks import PAUSED
from support import in_new_process, payments

BIG = {"order_id": "A-1", "amount": 600}


@pytest.fixture(params=["langchain", "openai", "pydantic", "claude"])
def agent(request):
    return importlib.import_module(f"frameworks.{request.param}_agent")


def paused(agent, dana):
    assert in_new_process(agent.start, BIG) == PAUSED
    (ticket,) = dana.tickets()
    assert ticket["action"]["args"] == BIG
    return ticket["id"]


def test_a_refusal_reaches_the_model(agent):
    assert "Nobody refunds that much." in in_new_process(agent.start, {**BIG, "amount": 20000})
    assert payments() == []


def test_a_pause_survives_a_restart_and_resuming_twice_pays_once(agent, dana):
    ticket = paused(agent, dana)
    in_new_process(agent.resume)
    assert payments() == [], "the framework's own approval only wakes the run"
    dana.approve(ticket)
    for _ in range(2):
        assert "receipt-77" in in_new_process(agent.resume)
    assert payments() == [600]
    effects = [record for record in dana.log() if record["event"] == "after_action"]
    assert [effect["decision"] for effect in effects] == ["allow"]


def test_changed_arguments_do_not_spend_the_approval(agent, dana):
    ticket = paused(agent, dana)
    dana.approve(ticket)
    in_new_process(agent.resume, 9000)
    assert payments() == []
    assert dana.ticket(ticket)["status"] == "approved"
    assert [own["action"]["args"]["amount"] for own in dana.tickets()] == [9000]


def test_a_rejections_note_reaches_the_model(agent, dana):
    dana.reject(paused(agent, dana), "Offer a voucher.")
    assert "Offer a voucher." in in_new_process(agent.resume)
    assert payments() == []


def test_a_withheld_result_does_not_reach_the_model(agent):
    read = in_new_process(agent.start, {"order_id": "overdrawn", "amount": 5})
    assert "Do not use the result" in read
    assert "receipt-77" not in read


def test_a_failure_is_not_recorded_as_a_success(agent, dana):
    with suppress(ConnectionError):  # Some frameworks end the run on it.
        in_new_process(agent.start, {"order_id": "broken", "amount": 5})
    (effect,) = [record for record in dana.log() if record["event"] == "after_action"]
    assert "the bank is down" in str(effect["error"])
