"""`init --mcp` and `uninstall`, and when a hook leaves a call to the gateway."""

import json
import sys

from conftest import BINARY

SERVERS = {
    "s": {"command": "npx", "args": ["-y", "server"], "env": {"A": "b"}},
    "bare": {"command": "server"},
    "remote": {"type": "http", "url": "https://example.com/mcp"},
}
FILES = {
    "project/.mcp.json": json.dumps({"mcpServers": SERVERS}, indent=2),
    "project/.vscode/mcp.json": "// Mine\n" + json.dumps({"servers": SERVERS}, indent=4),
    ".claude.json": json.dumps({"projects": {"/other": {"mcpServers": SERVERS}}}, indent=2),
    ".codex/config.toml": '[mcp_servers.s]\ncommand = "npx" # Mine\nargs = ["-y", "server"]\n',
}


def write_settings(site):
    (site.root / ".claude").mkdir()
    for name, text in FILES.items():
        (site.root / name).parent.mkdir(exist_ok=True)
        (site.root / name).write_text(text)


def test_init_wraps_on_request_and_uninstall_restores(site):
    def texts():
        return {name: (site.root / name).read_text() for name in FILES}

    write_settings(site)
    assert "--mcp" in site.seamgate("init").stdout
    assert not any("--name" in own for own in texts().values())
    site.seamgate("init", "--mcp")
    assert all("--name" in own for own in texts().values())
    servers = json.loads(texts()["project/.mcp.json"])["mcpServers"]
    words = ["mcp", "--name", "s", "--actor", "claude", "--", "npx", "-y", "server"]
    assert servers["s"] == {"command": BINARY, "args": words, "env": {"A": "b"}}
    assert servers["remote"] == SERVERS["remote"]
    assert "Nothing to change" in site.seamgate("init", "--mcp").stdout
    site.seamgate("uninstall")
    assert texts() == FILES


def test_a_hook_leaves_only_a_wrapped_servers_calls(site):
    def is_judged(server, *host, **more):
        payload = {"hook_event_name": "PreToolUse", "session_id": "a", "cwd": str(site.project)}
        payload |= {"tool_name": f"mcp__{server}__echo", "tool_input": {}, **more}
        before = len(site.records("before_action"))
        site.run(*host, BINARY, "hook", "claude", input=json.dumps(payload))
        return len(site.records("before_action")) > before

    write_settings(site)
    assert is_judged("s")
    site.seamgate("init", "--mcp")
    assert not is_judged("s")
    assert is_judged("remote") and is_judged("unknown")
    assert is_judged("s", mcp_server={"name": "s", "source": "dynamic"})

    # A host that was started before its settings named the gateway.
    (site.root / "claude.py").write_text("import subprocess, sys; subprocess.run(sys.argv[1:])")
    assert is_judged("s", sys.executable, site.root / "claude.py")

    (site.root / ".claude.json").write_text(json.dumps({"mcpServers": SERVERS}))
    assert is_judged("s")
