"""Starts seamgate and OPA on loopback, and puts wrk's load on them."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


class Server:
    """`url` takes events in the form of `template`."""

    process: subprocess.Popen[bytes]
    url: str
    template = "%s"
    headers: tuple[str, ...] = ()

    def load(self, name: str, connections: int, seconds: int, runs: int, large: int = 0) -> Any:
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
        command += [word for header in self.headers for word in ("-H", header)]
        command += ["-s", str(HERE / "load.lua"), self.url, "--"]
        command += [name, str(runs), self.template, str(large)]
        before = self.cpu_seconds()
        outcome = json.loads(subprocess.check_output(command).splitlines()[-1])
        assert outcome["errors"] == 0, outcome
        return outcome | {"cpu": self.cpu_seconds() - before}

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def logged(self) -> int:
        """Kills the server, and counts the allowed calls in its log."""
        raise NotImplementedError


class Seamgate(Server):
    def __init__(self, binary: str, folder: Path, store: str | None) -> None:
        self.binary, self.folder = str(Path(binary).resolve()), folder
        self.env = {"HOME": str(folder), "SEAMGATE_HOME": str(folder / "state")}
        self.env |= {"SEAMGATE_POLICY": str(HERE / "policy.yaml")}
        self.env |= {"SEAMGATE_STORE": store} if store else {}
        self.actor = self.run("token", "create", "--actor", "support-bot").strip()
        self.approver = self.run("token", "create", "--approver", "finance").strip()
        self.process = self.start("serve", "--listen", "0", "--json")
        assert self.process.stdout
        self.origin = json.loads(self.process.stdout.readline())["url"]
        self.url, self.headers = (
            f"{self.origin}/v1/events",
            (f"Authorization: Bearer {self.actor}",),
        )
        self.earlier = self.get("/v1/records?limit=1")["items"][0]["seq"]

    def start(self, *args: str) -> subprocess.Popen[bytes]:
        command = [self.binary, *args]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE)

    def run(self, *args: str) -> str:
        return self.start(*args).communicate()[0].decode()

    def text(self, path: str, token: str | None = None) -> str:
        bearer = {"Authorization": f"Bearer {token or self.approver}"}
        with urllib.request.urlopen(urllib.request.Request(self.origin + path, None, bearer)) as r:
            return str(r.read().decode())

    def get(self, path: str) -> Any:
        return json.loads(self.text(path))

    def logged(self) -> int:
        time.sleep(0.5)
        counter = 'seamgate_http_requests_total{route="POST /v1/events",status="200"} '
        answered = int(self.text("/metrics").split(counter)[1].split()[0])
        self.kill()
        with self.start("log", "--all", "--json", "--decision", "allow") as log:
            records = sum(json.loads(line)["seq"] > self.earlier for line in log.stdout or [])
        assert records == answered, f"{answered} answers, but {records} records"
        return records


class Opa(Server):
    template = '{"input":%s}'

    def __init__(self, binary: str, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        self.log, self.url = folder / "decisions", f"http://{address}/v1/data/gate/decision"
        command = [binary, "run", "--server", "--addr", address, "--skip-version-check"]
        command += ["--log-level", "error", "--set", "decision_logs.console=true"]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, HERE / "policy.rego"], stdout=log, stderr=log
            )
        for _ in range(100):
            time.sleep(0.1)
            try:
                urllib.request.urlopen(f"http://{address}/health").close()
                return
            except OSError:
                continue
        raise SystemExit(self.log.read_text())

    def logged(self) -> int:
        self.kill()
        with self.log.open("rb") as log:
            return sum(b'"result":"allow"' in line for line in log)
