"""Checks against a real OPA. The paths of `opa` and `seamgate` are in OPA and SEAMGATE."""

import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

CASES = [
    ("agents/allow", "ls", "allow default", ""),
    ("agents/allow", "terraform plan", "deny check", "refuses"),
    ("agents/deny", "rm -f other", "allow default", ""),
    ("agents/deny", "cd data && rm -f old", "deny check", "Nothing under data"),
    ("agents", "ls", "allow default", ""),
    ("agents", "terraform plan", "deny check", "refuses"),
    ("agents", "./migrate", "ask check", "every migration"),
    ("agents/no_default", "ls", "allow default", ""),
    ("agents/no_default", "pwd", "deny fault", "undefined"),
    ("misspelt/allow", "ls", "deny fault", "undefined"),
]


class RealOpa(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        (self.folder / "data").mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        rules = Path(__file__).with_name("agents.rego")
        options = ["--server", "--skip-version-check", "--log-level=error"]
        command = [os.environ["OPA"], "run", *options, f"--addr=127.0.0.1:{self.port}", rules]
        self.opa = self.enterContext(subprocess.Popen(command))
        self.addCleanup(self.opa.kill)
        while self.opa.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        self.fail("OPA did not start")

    def verdict(self, document: str, command: str) -> tuple[str, str]:
        check = {"url": f"http://127.0.0.1:{self.port}/v1/data/{document}", "timeout": "30s"}
        policy = self.folder / "policy.yaml"
        policy.write_text(json.dumps({"timeout": "20s", "default": "allow", "checks": [check]}))
        event = {"event": "before_action", "tool": "Bash", "args": {"command": command}}
        output = subprocess.check_output(
            [os.environ["SEAMGATE"], "hook", "json"],
            input=json.dumps(event).encode(),
            cwd=self.folder,
            env={"HOME": str(self.folder / "home"), "SEAMGATE_POLICY": str(policy)},
        )
        verdict = json.loads(output)
        return f"{verdict['decision']} {verdict['code']}", verdict["reason"] or ""

    def test_each_kind_of_result(self) -> None:
        for document, command, expected, words in CASES:
            with self.subTest(document=document, command=command):
                gist, reason = self.verdict(document, command)
                self.assertEqual(gist, expected, reason)
                self.assertIn(words, reason)

    def test_a_stopped_server_is_a_fault(self) -> None:
        self.opa.kill()
        self.opa.wait()
        self.assertEqual(self.verdict("agents/allow", "ls")[0], "deny fault")


if __name__ == "__main__":
    unittest.main()
