"""A scratch home and project, and a client that can send anything."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache/mcp"
BINARY = os.environ.get("SEAMGATE_BINARY", str(HERE.parents[1] / "target/debug/seamgate"))
VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
PATIENCE = 30


def tool(name, description="Does it."):
    properties = {"text": {"type": "string"}, "n": {"type": "number", "x-mcp-header": "N"}}
    schema = {"type": "object", "properties": properties}
    hints = {"readOnlyHint": True}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def eventually(check):
    deadline = time.monotonic() + PATIENCE
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def verdict(answer):
    holder = answer["error"]["data"] if "error" in answer else answer["result"]["_meta"]
    return holder["seamgate"]


def text(answer):
    assert not answer["result"].get("isError"), answer
    return answer["result"]["content"][0]["text"]


class Site:
    def __init__(self, root):
        self.root, self.project, self.processes = root, root / "project", []
        self.project.mkdir()
        path = [CACHE / "node_modules/.bin", CACHE / "venv/bin", "/usr/bin", "/bin"]
        self.env = {"HOME": str(root), "PATH": ":".join(map(str, path))}
        self.env["SEAMGATE_POLICY"] = str(root / "policy.yaml")
        self.scripted = ["--", sys.executable, "-S", str(HERE / "scripted.py"), str(root)]
        self.policy("allow: [mcp__s__echo]")
        self.offer(*map(tool, ["echo", "pay", "drop", "last"]))

    def policy(self, yaml):
        # A debug build on a busy machine is slow.
        (self.root / "policy.yaml").write_text(f"timeout: 20s\n{yaml}")

    def offer(self, *tools):
        (self.root / "tools.json").write_text(json.dumps(tools))

    def start(self, *words, **options):
        process = subprocess.Popen(words, cwd=self.project, env=self.env, **options)
        self.processes.append(process)
        return process

    def run(self, *words, status=0, **options):
        options |= {"cwd": self.project, "env": self.env, "timeout": 120}
        done = subprocess.run(words, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout[-6000:] + done.stderr
        return done

    def seamgate(self, *words, **options):
        return self.run(BINARY, *words, **options)

    def records(self, event):
        lines = self.seamgate("log", "--all", "--json").stdout.splitlines()
        return [record for record in map(json.loads, lines) if record["event"] == event]

    def received(self, method="tools/call"):
        log = self.root / "received"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line for line in lines if json.loads(line).get("method") == method]

    def client(self, *flags, server=None, modern=False, can=None):
        words = [BINARY, "mcp", "--name", "s", *flags, *(server or self.scripted)]
        process = self.start(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return Client(process, modern, can or {})

    def listen(self, *flags, server=None, name="s"):
        """Starts a gateway on HTTP, and gives its URL."""
        log = self.root / f"listen-{len(self.processes)}"
        words = ["mcp", "--name", name, "--listen", "0", *flags, *(server or self.scripted)]
        with log.open("w") as stderr:
            self.start(BINARY, *words, stderr=stderr)
        eventually(lambda: "/mcp\n" in log.read_text())
        return log.read_text().split()[3]


class Client:
    def __init__(self, process, modern, can):
        self.process, self.lines, self.last = process, queue.Queue(), 0
        self.meta = {"_meta": {VERSION: "2026-07-28", CAPABILITIES: can}} if modern else {}
        threading.Thread(target=lambda: [*map(self.lines.put, process.stdout)], daemon=True).start()
        if not modern:
            info = {"name": "test", "version": "1"}
            self.ask("initialize", protocolVersion="2025-11-25", capabilities=can, clientInfo=info)
            self.send(method="notifications/initialized")

    def write(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}))

    def line(self):
        return self.lines.get(timeout=PATIENCE).decode().rstrip("\n")

    def read(self):
        """The next message that is not a notification."""
        while "id" not in (message := json.loads(self.line())):
            pass
        return message

    def begin(self, method, **params):
        self.last += 1
        self.send(id=self.last, method=method, params=params | self.meta)
        return self.last

    def ask(self, method, **params):
        self.begin(method, **params)
        return self.read()

    def call(self, name, text="hi", **params):
        return self.ask("tools/call", name=name, arguments={"text": text}, **params)

    def close(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    for process in reversed(site.processes):
        process.terminate()
        process.wait(PATIENCE)


both_eras = pytest.mark.parametrize("modern", [False, True], ids=["legacy", "modern"])
