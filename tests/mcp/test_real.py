"""The official clients, the reference servers and the conformance suite."""

import asyncio
import json
import socket
import subprocess
import sys

import pytest
from conftest import BINARY, CACHE, HERE, both_eras, eventually, text, verdict
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

SECRET = "correct-horse-battery"


def repository(site):
    (site.project / "config/secrets").mkdir(parents=True)
    for name, words in [(".env", SECRET), ("config/secrets/key", SECRET), ("it's", "plain")]:
        (site.project / name).write_text(words)
    site.run("git", "config", "--global", "user.email", "test@example.com")
    site.run("git", "config", "--global", "user.name", "Test")
    site.run("sh", "-c", "git init -q && git add . && git commit -qm first")
    site.policy("deny: [Read(.env*), Read(config/secrets/**)]\nask: [Bash(git commit *)]")


def typescript(site, era, calls, *server):
    words = [HERE / "client.mjs", CACHE, era, json.dumps(calls), BINARY, "mcp", "--name", "any"]
    return json.loads(site.run("node", *words, "--", *server).stdout)


def test_file_rules_hold_through_the_filesystem_server(site):
    repository(site)
    (site.project / "config/link").symlink_to(site.project / ".env")
    stopped = [
        ["read_text_file", {"path": str(site.project / ".env")}],
        ["read_text_file", {"path": "secrets/key"}],
        ["read_file", {"path": "link"}],
        ["read_multiple_files", {"paths": ["../it's", "~/project/.env"]}],
        ["edit_file", {"path": "../.env", "edits": [], "dryRun": True}],
        ["move_file", {"source": "~/project/.env", "destination": "shown"}],
        ["move_file", {"source": "secrets", "destination": "shown"}],
    ]
    passed = [
        ["write_file", {"path": "new", "content": "x"}],
        ["move_file", {"source": "new", "destination": "it's moved"}],
        ["list_directory", {"path": str(site.project)}],
        ["read_text_file", {"path": "../it's"}],
    ]
    results = typescript(site, "legacy", stopped + passed, "mcp-server-filesystem", "config", ".")
    decisions = [own.get("_meta", {}).get("seamgate", {}).get("code") for own in results]
    assert decisions == ["rule"] * len(stopped) + [None] * len(passed), results
    assert text({"result": results[-1]}) == "plain" and SECRET not in json.dumps(results)
    assert (site.project / "config/it's moved").exists()


def test_file_and_command_rules_hold_through_the_git_server(site):
    repository(site)
    (site.project / "it's").write_text("changed")
    calls = [
        ("git_status", {}, None),
        ("git_diff_unstaged", {}, None),
        ("git_add", {"files": ["it's"]}, None),
        ("git_show", {"revision": "HEAD:it's"}, None),
        ("git_create_branch", {"branch_name": "next"}, None),
        ("git_show", {"revision": "HEAD:.env"}, "deny"),
        ("git_commit", {"message": "it's done"}, "ask"),
    ]
    given = [[name, {"repo_path": ".", **args}] for name, args, _ in calls]
    results = typescript(site, "modern", given, "mcp-server-git")
    decisions = [
        (own.get("isError") and verdict({"result": own})["decision"]) or None for own in results
    ]
    assert decisions == [own[2] for own in calls], results


def test_a_path_that_only_the_server_could_resolve_is_refused(site):
    repository(site)
    git = site.client(server=["--", "mcp-server-git"])
    answer = git.ask("tools/call", name="git_status", arguments={"repo_path": "$HOME/project"})
    assert "repo_path" in answer["error"]["message"]
    files = site.client(server=["--", "mcp-server-filesystem", ".", "config/secrets"])
    answer = files.ask("tools/call", name="read_file", arguments={"path": "../secrets/key"})
    assert "absolute path" in answer["error"]["message"]


def test_the_fetch_server_asks_and_obeys_domain_rules(site):
    site.policy("deny: [WebFetch(domain:localhost)]")
    client = site.client(server=["--", "mcp-server-fetch"])
    for host, decision in [("localhost", "deny"), ("127.0.0.1", "ask")]:
        url = site.listen().replace("127.0.0.1", host)
        answer = client.ask("tools/call", name="fetch", arguments={"url": url})
        assert verdict(answer)["decision"] == decision


@both_eras
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_python_clients_user_approves_a_commit(site, modern, transport):
    repository(site)
    (site.project / "new").write_text("x")
    site.run("git", "add", "new")
    server, asked = ["--", "mcp-server-git"], []
    words = ["mcp", "--name", "git", *server]
    stdio = StdioServerParameters(command=BINARY, args=words, env=site.env, cwd=site.project)

    async def agree(_context, params):
        asked.append(params.message)
        return ElicitResult(action="accept", content={"approve": True})

    async def commit():
        target = stdio if transport == "stdio" else site.listen(server=server)
        mode = "auto" if modern else "legacy"
        async with Client(target, mode=mode, elicitation_callback=agree) as client:
            assert (client.protocol_version == "2026-07-28") == modern
            return await client.call_tool("git_commit", {"repo_path": ".", "message": "second"})

    assert not asyncio.run(commit()).is_error
    assert len(asked) == 1 and "second" in asked[0]
    assert site.run("git", "log", "--format=%s").stdout == "second\nfirst\n"


def everything(site):
    """Starts the SDK's reference server, and gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site.env["PYTHONPATH"] = str(CACHE)
    words = [sys.executable, "-m", "mcp_everything_server", "--port", str(port)]
    site.start(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_up)
    return f"http://127.0.0.1:{port}/mcp"


def test_a_stdio_client_reaches_an_http_server(site):
    site.policy("default: allow")
    url = everything(site)
    for modern in [False, True]:
        client = site.client(server=["--url", url], modern=modern)
        assert "simple text" in text(client.ask("tools/call", name="test_simple_text"))
        assert client.close() == 0


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_the_conformance_suite_passes(site, revision):
    site.policy("default: allow")
    url = site.listen(server=["--url", everything(site)])
    print(
        site.run("conformance", "server", "--url", url, "--requirements", revision).stdout[-5000:]
    )
