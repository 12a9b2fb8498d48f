"""Threads, tasks and forks."""

import asyncio
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress

import pytest

from seamgate import NeedsApproval, Stopped
from support import gate_on, pay, payments

HOLD = """import fcntl, sys
journal = open(sys.argv[1])
fcntl.flock(journal, fcntl.LOCK_EX)
input("held\\n")"""
PATIENT = "{default: allow, timeout: 20s}"


@contextmanager
def busy_store():
    """Another process holds the store for as long as the block lasts."""
    command = [sys.executable, "-c", HOLD, f"{os.environ['SEAMGATE_HOME']}/seamgate.journal"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        try:
            yield
        finally:
            holder.communicate(b"\n")


def test_racing_threads_spend_an_approval_once(gate, refund, dana, paid):
    with gate.run("r") as run:
        with pytest.raises(NeedsApproval) as caught:
            refund("A-1", 600)
        dana.approve(caught.value.ticket)
        with ThreadPoolExecutor(8) as pool:
            calls = [pool.submit(run.bind(refund), "A-1", 600) for _ in range(16)]
    assert paid == [600]
    assert sum(isinstance(call.exception(), NeedsApproval) for call in calls) == 15


def test_each_task_has_its_own_run(gate, dana):
    @gate.tool(tier="read")
    async def find(name: str):
        await asyncio.sleep(0.01)

    async def work(name):
        async with gate.run(name):
            await asyncio.gather(find(name), find(name))

    async def main():
        await asyncio.gather(*map(work, "abc"))

    asyncio.run(main())
    calls = [(own["run"], own["args"]["name"]) for own in dana.log() if "before" in own["event"]]
    assert sorted(calls) == [(name, name) for name in "aabbcc"]


def test_a_call_waits_for_its_ticket(gate, dana):
    def approve_all(count):
        while len(tickets := dana.tickets()) < count:
            time.sleep(0.01)
        for ticket in tickets:
            dana.approve(ticket["id"])

    async def send(text):
        return text

    plain = gate.tool("post", tier="outbound", wait=30)(lambda text: text)
    waiting = gate.tool(tier="outbound", wait=30)(send)

    async def main():
        sends = [waiting(str(n)) for n in range(40)]  # More than the loop has threads.
        return await asyncio.gather(
            asyncio.to_thread(plain, "x"), asyncio.to_thread(approve_all, 41), *sends
        )

    assert asyncio.run(main()) == ["x", None, *map(str, range(40))]


def test_a_wait_ends_with_the_ticket_still_open(gate, refund):
    with pytest.raises(NeedsApproval) as caught:
        refund("A-1", 600)
    assert gate.wait(caught.value.ticket, 0.01)["status"] == "open"
    assert asyncio.run(gate.wait_async(caught.value.ticket, 0.01))["status"] == "open"


def test_a_call_waits_no_longer_for_tickets_that_keep_expiring():
    gate = gate_on("ask: [{match: post, expires: 50ms}]")
    with pytest.raises(NeedsApproval):
        gate.tool("post", wait=0.3)(lambda: None)()


def test_a_busy_store_holds_neither_the_gil_nor_the_loop():
    gate = gate_on(PATIENT)

    @gate.tool()
    async def find():
        return "found"

    async def main():
        await find()
        with busy_store():
            call = asyncio.create_task(find())
            await asyncio.sleep(0.2)
            assert not call.done()
        return await call

    assert asyncio.run(main()) == "found"


@pytest.mark.parametrize(("began", "retried"), [(False, "default"), (True, "unknown_outcome")])
def test_a_cancelled_call_is_unknown_only_if_it_began(dana, began, retried):
    gate = gate_on(PATIENT)
    started = asyncio.Event()

    @gate.tool(once_per="args.id")
    async def charge(id):
        started.set()
        await asyncio.sleep(60)

    async def main():
        async with gate.run("r"):
            with nullcontext() if began else busy_store():
                call = asyncio.create_task(charge(1))
                await (started.wait() if began else asyncio.sleep(0.1))
                call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call
            while not any(own["event"] == "after_action" for own in dana.log()):
                await asyncio.sleep(0.01)
            return gate.check("charge", {"id": 1}).code

    assert asyncio.run(asyncio.wait_for(main(), 30)) == retried


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_workers_forked_amid_busy_threads_share_one_limit_and_one_log():
    gate = gate_on(
        "{default: allow, timeout: 20s, limits: [{id: few, match: pay, max: 25, per: actor.name}]}"
    )
    gated, find = gate.tool()(pay), gate.tool("find")(lambda: None)
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            find()

    def fork_worker(number):
        if child := os.fork():
            return child
        signal.alarm(60)
        try:
            for _ in range(5):
                with suppress(Stopped), gate.run(f"worker-{number}-{_}"):
                    gated("A-1", 1)
            os._exit(0)
        finally:
            os._exit(1)

    with ThreadPoolExecutor(3) as pool:
        busy = [pool.submit(keep_busy) for _ in range(3)]
        children = [fork_worker(number) for number in range(8)]
        done.set()
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 8
    assert [thread.exception() for thread in busy] == [None] * 3
    assert len(payments()) == 25
    subprocess.run(["seamgate", "log", "verify"], check=True)
    gate.close()
    store = sqlite3.connect(f"{os.environ['SEAMGATE_HOME']}/seamgate.db")
    assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
