"""Drives the SDK's bundled Claude Code, with a scratch home, against a model on loopback."""

import asyncio
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import claude_agent_sdk as sdk

from frameworks import PAUSED, open_gate
from seamgate.claude_agent_sdk import guard
from support import pay

TOOL = "mcp__shop__issue_refund"


class Model(BaseHTTPRequestHandler):
    """Makes the server's call, then repeats what it read."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        blocks = [b for m in request["messages"] for b in m["content"] if isinstance(b, dict)]
        read = [block["content"] for block in blocks if block["type"] == "tool_result"]
        if read or not request.get("tools"):
            block, stop = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": str(read)}
        else:
            name, args = self.server.call
            block = {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}
            delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(args)}, "tool_use"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{len(read)}", "role": "assistant", "content": [], "usage": usage}
        events = {
            "message_start": {"message": {**message, "type": "message", "model": request["model"]}},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": stop}, "usage": usage},
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in events.items():
            self.wfile.write(
                f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
            )

    def log_message(self, *_):
        pass


@sdk.tool("issue_refund", "Refunds an order.", {"order_id": str, "amount": float})
async def issue_refund(args):
    return {"content": [{"type": "text", "text": pay(args["order_id"], args["amount"])}]}


def turn(call, **more):
    """Needs a process of its own, since Claude Code must inherit none of the environment."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.call = call
    threading.Thread(target=server.serve_forever, daemon=True).start()
    kept = {name: os.environ[name] for name in ("HOME", "SEAMGATE_HOME")}
    os.environ.clear()
    os.environ.update(
        kept,
        PATH="/usr/bin:/bin",
        TMPDIR=kept["HOME"],
        ANTHROPIC_BASE_URL=f"http://127.0.0.1:{server.server_port}",
        ANTHROPIC_API_KEY="scripted",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_MAX_RETRIES="0",
        DISABLE_TELEMETRY="1",
    )
    options = sdk.ClaudeAgentOptions(
        cli_path=Path(sdk.__file__).parent / "_bundled/claude",
        setting_sources=[],
        mcp_servers={"shop": sdk.create_sdk_mcp_server("shop", tools=[issue_refund])},
        allowed_tools=[TOOL, "Bash"],
        **more,
    )

    async def last_result():
        async with sdk.ClaudeSDKClient(guard(open_gate(), options)) as client:
            # A session with a deferred call goes on by itself.
            if call:
                await client.query("Refund it.")
            return [message async for message in client.receive_response()][-1]

    result = asyncio.run(asyncio.wait_for(last_result(), 90))
    return PAUSED if result.stop_reason == "tool_deferred" else result.result


def start(args, tool=TOOL, **options):
    told = turn((tool, args), **options)
    shutil.copytree(Path.home() / ".claude/projects", "saved")
    return told


def resume(amount=None, fork=False):
    projects = Path.home() / ".claude/projects"
    shutil.rmtree(projects)
    (transcript,) = shutil.copytree("saved", projects).glob("*/*.jsonl")
    if amount:
        text = transcript.read_text()
        assert '"amount":600' in text
        transcript.write_text(text.replace('"amount":600', f'"amount":{amount}'))
    return turn(None, resume=transcript.stem, fork_session=fork)
