"""The server does as its OpenAPI file says."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from harness import REPOSITORY, action

FILE = REPOSITORY / "docs/openapi.json"


def test_the_server_gives_the_committed_file(server, bot):
    assert server.get("/openapi.json", bot).ok() == json.loads(FILE.read_text())


@pytest.mark.parametrize("role", ["actor", "approver"])
def test_schemathesis_finds_nothing(site, server, bot, dana, role):
    for number in range(3):
        server.judge(bot, action("refund", str(number), amount=600))
    for_actors = "^/v1/(events|checks|tools|me|runs|tickets|records)$"
    command = [Path(sys.executable).with_name("schemathesis"), "run", FILE, "--url", server.url]
    command += ["--header", f"Authorization: Bearer {bot if role == 'actor' else dana}"]
    command += ["--include-path-regex", for_actors] if role == "actor" else []
    # A stream has no end to wait for.
    command += ["--exclude-path", "/v1/records/stream", "--checks", "all"]
    command += ["--seed", "1", "--max-examples", "10", "--phases", "coverage,fuzzing"]
    command += ["--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=site.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
