"""What must hold under every framework. Each turn of an agent is a process of its own."""

from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from frameworks import PAUSED, openai_agent
from seamgate import Denied
from support import in_new_process, payments

BIG = {"order_id": "A-1", "amount": 600}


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


@contextmanager
def store_away():
    store = Path("../state")
    kept = store.rename("../kept")
    store.touch()
    yield
    store.unlink()
    kept.rename(store)


@contextmanager
def server_away(server):
    server.stop()
    yield
    server.start()


@pytest.mark.parametrize("away", ["server", "store"])
def test_an_approved_run_stays_paused_while_the_gate_is_away(agent, dana, serve, away):
    server = serve() if away == "server" else None
    dana = server.dana if server else dana
    dana.approve(paused(agent, dana))
    with server_away(server) if server else store_away():
        for _ in range(2):
            if agent is openai_agent:
                with pytest.raises(Denied, match="could not evaluate"):
                    in_new_process(agent.resume)
            else:
                assert in_new_process(agent.resume) == PAUSED
    assert payments() == []
    assert "receipt-77" in in_new_process(agent.resume)
    assert payments() == [600]


def test_a_first_call_is_refused_while_the_server_is_away(agent, serve):
    serve().stop()
    with suppress(Denied):  # So is the reply, since the policy might have withheld it.
        assert "could not evaluate" in in_new_process(agent.start, BIG)
    assert payments() == []


def test_the_model_hears_that_a_call_ran_though_the_server_has_gone(agent, serve):
    serve()
    read = in_new_process(agent.start, {"order_id": "outage", "amount": 5})
    assert "The call ran, so do not repeat it." in read
    assert "Try again" not in read
    assert payments() == [5]
