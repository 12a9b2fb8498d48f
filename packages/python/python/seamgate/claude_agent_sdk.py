"""The gate for the Claude Agent SDK.

query(prompt=prompt, options=guard(gate, ClaudeAgentOptions()))
"""

import asyncio
import dataclasses
import json
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
from claude_agent_sdk.types import HookEvent

from . import _native
from ._adapter import Adapter, as_text
from ._calls import Proposal
from ._errors import NeedsApproval, Stopped
from ._gate import Gate
from ._types import Ending

__all__ = ["guard"]

# A call that the user's own permissions refuse is never reported, so the oldest are forgotten.
MAX_OPEN_CALLS = 1000


def guard(gate: Gate, options: ClaudeAgentOptions | None = None) -> ClaudeAgentOptions:
    """A copy of `options` whose hooks put every tool call before the gate.

    An ask ends the query with `stop_reason` `tool_deferred`. Resume the session without a prompt.
    That only wakes it: the tool runs once a person has approved its ticket.
    """
    options = options or ClaudeAgentOptions()
    own = _Hooks(gate)
    callbacks: dict[HookEvent, Any] = {
        "PreToolUse": own.before,
        "PostToolUse": own.after,
        "PostToolUseFailure": own.after,
    }
    hooks = dict(options.hooks or {})
    for event, callback in callbacks.items():
        # Without `block`, a hook that raises lets the tool run.
        hooks[event] = [*hooks.get(event, ()), HookMatcher(hooks=[callback], on_failure="block")]
    return dataclasses.replace(options, hooks=hooks)


class _Hooks:
    def __init__(self, gate: Gate) -> None:
        self.adapter = Adapter(gate)
        self.open: dict[tuple[str, str], tuple[_native.Call, dict[str, Any]]] = {}

    async def before(self, payload: dict[str, Any], *_: object) -> dict[str, Any]:
        event = _native.claude_event(payload)
        try:
            call = await self.propose(event).admit_async()
        except Stopped as stop:
            return _permission("defer" if isinstance(stop, NeedsApproval) else "deny", str(stop))
        if isinstance(call, tuple):
            # A hook cannot answer in the tool's place.
            return _permission("deny", f"This call has already run, and gave: {as_text(call[0])}")
        if len(self.open) >= MAX_OPEN_CALLS:
            del self.open[next(iter(self.open))]
        self.open[_key(payload)] = call, event["args"]
        # An `allow` would skip the user's own permissions.
        return {}

    async def after(self, payload: dict[str, Any], *_: object) -> dict[str, Any]:
        event, native = _native.claude_event(payload), self.adapter.link.native
        if opened := self.open.pop(_key(payload), None):
            call, judged = opened
            # Another hook may have changed the arguments. Claude Code adds defaults of its own.
            call.ran_on({name: event["args"].get(name) for name in judged})
            verdict = await asyncio.to_thread(native.after, call, *_ending(payload, event))
        else:
            run = self.propose(event).scope.run
            verdict = await asyncio.to_thread(native.send, run, {**event, "run": "", "actor": None})
        answer: dict[str, Any] = json.loads(_native.claude_reply(payload, verdict) or "{}")
        return answer

    def propose(self, event: dict[str, Any]) -> Proposal:
        tool, args = event["tool"], event["args"]
        proposal = self.adapter.propose(tool, args, call=event["call"], run=event["run"])
        proposal.scope = proposal.scope._replace(run=proposal.scope.run.in_folder(event["cwd"]))
        return proposal


def _key(payload: dict[str, Any]) -> tuple[str, str]:
    return payload["session_id"], payload["tool_use_id"]


def _ending(payload: dict[str, Any], event: dict[str, Any]) -> tuple[Ending, object]:
    if event["error"] is None:
        return "returned", event["result"]
    return "unknown" if payload.get("is_interrupt") else "failed", as_text(event["error"])


def _permission(decision: str, reason: str) -> dict[str, Any]:
    fields = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}
