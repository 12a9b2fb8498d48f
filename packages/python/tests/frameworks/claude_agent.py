"""Drives the SDK's bundled Claude Code, with a scratch home, against a model on loopback."""

import asyncio
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import claude_agent_sdk as sdk

from frameworks import PAUSED, SMALL, open_gate
from seamgate.claude_agent_sdk import guard
from support import pay

TOOL = "mcp__shop__issue_refund"
# As a sub-agent's prompt, this has it ask for a big refund.
DELEGATED = "Refund 600 for me."


class Model(BaseHTTPRequestHandler):
    """Makes the server's calls, all in one message, then repeats what it read."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = request["messages"]
        spoke = max((at for at, m in enumerate(messages) if m["role"] == "assistant"), default=0)
        fresh = json.dumps([m["content"] for m in messages[spoke + 1 :]])
        if "tool_result" in fresh or not request.get("tools"):
            stop = "end_turn"
            blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": fresh})]
        else:
            stop, calls = "tool_use", self.server.calls
            if DELEGATED in json.dumps(messages[0]):
                calls = [(TOOL, {"order_id": "A-1", "amount": 600})]
            blocks = [
                (
                    {
                        "type": "tool_use",
                        "id": f"toolu_{name}_{spoke}_{at}",
                        "name": name,
                        "input": {},
                    },
                    {"type": "input_json_delta", "partial_json": json.dumps(args)},
                )
                for at, (name, args) in enumerate(calls)
            ]
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{len(messages)}", "role": "assistant", "content": [], "usage": usage}
        events = [
            (
                "message_start",
                {"message": {**message, "type": "message", "model": request["model"]}},
            )
        ]
        for index, (block, delta) in enumerate(blocks):
            events += [
                ("content_block_start", {"index": index, "content_block": block}),
                ("content_block_delta", {"index": index, "delta": delta}),
                ("content_block_stop", {"index": index}),
            ]
        events += [
            ("message_delta", {"delta": {"stop_reason": stop}, "usage": usage}),
            ("message_stop", {}),
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in events:
            self.wfile.write(
                f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
            )

    def log_message(self, *_):
        pass


@sdk.tool("issue_refund", "Refunds an order.", {"order_id": str, "amount": float})
async def issue_refund(args):
    return {"content": [{"type": "text", "text": pay(args["order_id"], args["amount"])}]}


def scripted(calls, **more):
    """Needs a process of its own, since Claude Code must inherit none of the environment."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.calls = calls
    threading.Thread(target=server.serve_forever, daemon=True).start()
    kept = {name: own for name, own in os.environ.items() if name.startswith(("HOME", "SEAMGATE"))}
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
    return sdk.ClaudeAgentOptions(
        cli_path=Path(sdk.__file__).parent / "_bundled/claude",
        setting_sources=[],
        mcp_servers={"shop": sdk.create_sdk_mcp_server("shop", tools=[issue_refund])},
        allowed_tools=[TOOL, "Bash"],
        **more,
    )


def turn(calls, **more):
    options = scripted(calls, **more)

    async def last_result():
        async with sdk.ClaudeSDKClient(guard(open_gate(), options)) as client:
            # A session with a deferred call goes on by itself.
            if calls:
                await client.query("Refund it.")
            return [message async for message in client.receive_response()][-1]

    result = asyncio.run(asyncio.wait_for(last_result(), 90))
    return PAUSED if result.stop_reason == "tool_deferred" else result.result


def start(args, tool=TOOL, beside=(), **options):
    told = turn([(tool, args), *beside], **options)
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
    return turn([], resume=transcript.stem, fork_session=fork)


def chat(gate, prompts, show, streams=False):
    options = scripted([(TOOL, SMALL)], include_partial_messages=streams)

    async def talk():
        async with sdk.ClaudeSDKClient(guard(gate, options)) as client:
            for prompt in prompts:
                await client.query(prompt)
                async for message in client.receive_response():
                    if isinstance(message, sdk.AssistantMessage):
                        show("".join(getattr(block, "text", "") for block in message.content))
                    elif isinstance(message, sdk.ResultMessage):
                        show(message.result or "")

    asyncio.run(asyncio.wait_for(talk(), 90))
