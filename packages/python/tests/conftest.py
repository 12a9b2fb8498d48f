import importlib
import os
from pathlib import Path

import pytest

from seamgate import Gate, Operator
from support import REFUNDS, Server

os.environ.update(
    LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1"
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test has a home, a store and a working folder of its own."""
    for name in ("home", "project"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SEAMGATE_HOME", str(tmp_path / "state"))
    for name in ("SEAMGATE_POLICY", "SEAMGATE_SERVER", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    Path("seamgate.yaml").write_text(REFUNDS)


@pytest.fixture(params=["langchain", "openai", "pydantic", "claude"])
def agent(request):
    return importlib.import_module(f"frameworks.{request.param}_agent")


@pytest.fixture
def gate(scratch):
    return Gate("seamgate.yaml", actor="support-bot")


@pytest.fixture
def dana(scratch):
    return Operator("dana")


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a server on a policy, and has every gate use it."""
    servers = []

    def start(policy=REFUNDS):
        Path("seamgate.yaml").write_text(f"timeout: 20s\n{policy}")
        servers.append(server := Server(tmp_path / "server"))
        # A client's patience is set in its user's layer.
        layer = tmp_path / "home/.config/seamgate/policy.yaml"
        layer.parent.mkdir(parents=True)
        layer.write_text("timeout: 20s")
        monkeypatch.setenv("SEAMGATE_SERVER", server.url)
        monkeypatch.setenv("SEAMGATE_TOKEN", server.token)
        return server

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(gate, paid):
    @gate.tool()
    def issue_refund(order_id: str, amount: float = 900) -> dict:
        paid.append(amount)
        return {"refund": len(paid)}

    return issue_refund
