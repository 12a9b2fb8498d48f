"""A scratch home with a store, servers on it, and ways to call them."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("SEAMGATE_BINARY", str(REPOSITORY / "target/debug/seamgate"))
PATIENCE = 60
POLICY = """
timeout: 20s
default: allow
ask:
  - {id: big-refund, match: refund, when: args.amount > 500}
  - {id: for-finance, match: wire, approvers: [finance]}
deny:
  - {id: no-drop, match: drop}
approvers:
  finance: [lee]
"""


def until(condition):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def action(tool="lookup", run="r1", **args):
    return {"event": "before_action", "run": run, "tool": tool, "args": args}


class Postgres:
    """A throwaway cluster on loopback."""

    def __init__(self):
        self.folder, self.databases = Path(tempfile.mkdtemp(prefix="seamgate-pg-")), 0
        self.url = self.start()

    def run(self, verb):
        command = [REPOSITORY / "scripts/postgres", verb, self.folder]
        return subprocess.check_output(command, text=True).strip()

    def start(self):
        return self.run("start")

    def kill(self):
        self.run("kill")

    def database(self):
        self.databases += 1
        name = f"test{self.databases}"
        subprocess.run(["psql", "-q", self.url, "-c", f"CREATE DATABASE {name}"], check=True)
        return f"{self.url.removesuffix('postgres')}{name}?sslmode=disable"

    def remove(self):
        self.run("stop")
        shutil.rmtree(self.folder)


class Site:
    def __init__(self, folder, store=None):
        self.folder, self.policy, self.servers = folder, folder / "policy.yaml", []
        self.policy.write_text(POLICY)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        self.env |= {"SEAMGATE_HOME": str(folder / "state"), "SEAMGATE_POLICY": str(self.policy)}
        self.env |= {"SEAMGATE_STORE": store} if store else {}

    def attempt(self, *args, stdin=""):
        return subprocess.run(
            [BINARY, *args],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            text=True,
            capture_output=True,
            timeout=PATIENCE,
        )

    def run(self, *args, stdin=""):
        done = self.attempt(*args, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def lines(self, *args):
        return [json.loads(line) for line in self.run(*args, "--json").splitlines()]

    def token(self, role, name, *more):
        return self.run("token", "create", f"--{role}", name, *more).removesuffix("\n")

    def serve(self, *args, listen="127.0.0.1:0", before=()):
        self.servers.append(Server(self, [*before, BINARY, "serve", "--listen", listen, *args]))
        return self.servers[-1]

    def close(self):
        for server in self.servers:
            server.kill()


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    def ok(self):
        assert self.status == 200, self.text
        return self.json


class Server:
    def __init__(self, site, command):
        self.log = site.folder / f"server{len(site.servers)}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--json"],
                cwd=site.folder,
                env=site.env,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self.process.stdout:
            line = self.process.stdout.readline()
        assert line, self.log.read_text()
        self.told = json.loads(line)
        self.url, self.port = self.told["url"], urlsplit(self.told["url"]).port

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def call(self, method, path, token=None, body=None, headers=None):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        body = json.dumps(body) if isinstance(body, dict | list) else body
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def get(self, path, token=None, headers=None):
        return self.call("GET", path, token, None, headers)

    def post(self, path, token=None, body=None, headers=None):
        return self.call("POST", path, token, body, headers)

    def judge(self, token, event):
        return self.post("/v1/events", token, event).ok()

    def every(self, path, token):
        """The items of all pages. `path` has a query."""
        page = self.get(path, token).ok()
        items = page["items"]
        while page["next"] is not None:
            page = self.get(f"{path}&cursor={page['next']}", token).ok()
            items += page["items"]
        return items

    def follow(self, token=None, headers=None):
        """The records of a stream that is open when this returns."""
        connection = self.connect()
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request("GET", "/v1/records/stream", None, bearer | (headers or {}))
        response = connection.getresponse()
        assert response.status == 200, response.read()
        assert response.headers["content-type"] == "text/event-stream"

        def records():
            deadline = time.monotonic() + PATIENCE
            with contextlib.closing(connection):
                for line in response:
                    assert time.monotonic() < deadline, "the stream neither spoke nor ended"
                    if line.startswith(b"id: "):
                        position = int(line[4:])
                    elif line.startswith(b"data: "):
                        record = json.loads(line[6:])
                        assert record["seq"] == position
                        yield record

        return records()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)
