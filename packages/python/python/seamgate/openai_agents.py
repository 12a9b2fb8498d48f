"""The gate for the OpenAI Agents SDK.

agent = guard(gate, Agent(name="support", tools=[issue_refund]))
"""

import asyncio
import copy
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import agents
from agents import Agent, FunctionTool, RunContextWrapper, Tool
from agents.tool import (
    get_function_tool_origin,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from ._adapter import Adapter, as_text, structured
from ._calls import Proposal, ending_of
from ._errors import Stopped
from ._gate import Gate

__all__ = ["guard"]

A = TypeVar("A", bound=Agent[Any])

_LOCAL_TOOLS = (
    agents.ComputerTool,
    agents.CustomTool,
    agents.ApplyPatchTool,
    agents.LocalShellTool,
)
_MARK = "__seamgate_guarded__"


def guard(gate: Gate, agent: A) -> A:
    """Puts `agent`'s function and MCP tools behind the gate, and those of the agents it can reach.

    The agents are changed in place. An ask becomes one of the result's `interruptions`. Approving
    that only wakes the run: the tool runs if a person has approved its ticket.
    """
    _Guard(gate).agent(agent)
    return agent


class _Guard:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.adapter = Adapter(gate)

    def agent(self, agent: Any) -> None:
        if getattr(agent, _MARK, None) is self.gate:
            return
        setattr(agent, _MARK, self.gate)
        agent.tools = self.tools(agent.tools)
        listed = agent.get_all_tools

        # MCP servers list their tools anew at each turn.
        async def get_all_tools(context: RunContextWrapper[Any]) -> list[Tool]:
            self.handoffs(agent)
            return self.tools(await listed(context))

        agent.get_all_tools = get_all_tools
        self.handoffs(agent)

    def handoffs(self, agent: Any) -> None:
        for handoff in agent.handoffs:
            reference = getattr(handoff, "_agent_ref", None)
            target = handoff if isinstance(handoff, Agent) else reference and reference()
            if target is None:
                self.adapter.warn([handoff.tool_name], "lead to agents that need their own guard()")
            else:
                self.agent(target)

    def tools(self, tools: list[Tool]) -> list[Tool]:
        others = [tool for tool in tools if not isinstance(tool, FunctionTool)]
        self.adapter.warn(tool.name for tool in others if not _is_local(tool))
        self.adapter.warn((tool.name for tool in others), "are not function tools")
        return [self.tool(tool) if isinstance(tool, FunctionTool) else tool for tool in tools]

    def tool(self, tool: FunctionTool) -> FunctionTool:
        if getattr(tool.on_invoke_tool, _MARK, None) is self.gate:
            return tool
        if tool._agent_instance is not None:
            # Like a handoff, it does nothing itself: what its agent does is judged.
            self.agent(tool._agent_instance)
            return tool

        async def needs_approval(
            context: RunContextWrapper[Any], args: dict[str, Any], call: str
        ) -> bool:
            proposal = self.propose(tool, args, call)
            asked = proposal.scope.run, proposal.tool, proposal.args, call
            if await asyncio.to_thread(proposal.link.native.pauses, *asked):
                return True
            own: Any = tool.needs_approval
            answer = own(context, proposal.args, call) if callable(own) else own
            return bool(await answer if inspect.isawaitable(answer) else answer)

        async def on_invoke_tool(context: ToolContext[Any], text: str) -> Any:
            proposal = self.propose(tool, _parsed(text), context.tool_call_id)
            try:
                return await proposal.perform_async(_watched(tool, proposal, context, text))
            except Stopped as stop:
                return str(stop)

        setattr(on_invoke_tool, _MARK, self.gate)
        guarded = copy.copy(tool)
        guarded.needs_approval, guarded.on_invoke_tool = needs_approval, on_invoke_tool
        return guarded

    def propose(self, tool: FunctionTool, args: object, call: str) -> Proposal:
        origin = get_function_tool_origin(tool)
        name = tool.qualified_name
        if origin and origin.mcp_server_name:
            raw = tool._mcp_tool_binding[1] if tool._mcp_tool_binding else tool.name
            name = f"mcp__{origin.mcp_server_name}__{raw}"
        schema = tool.params_json_schema
        proposal = self.adapter.propose(name, args, call=call, run=None, schema=schema)
        proposal.revive = lambda result: result if tool.output_json_schema else as_text(result)
        return proposal


def _is_local(tool: Tool) -> bool:
    return isinstance(tool, _LOCAL_TOOLS) or getattr(tool, "executor", None) is not None


def _parsed(text: str) -> object:
    """The arguments, or else the text, which the gate refuses as no object."""
    try:
        return json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text


def _watched(
    tool: FunctionTool, proposal: Proposal, context: ToolContext[Any], text: str
) -> Callable[[], Awaitable[Any]]:
    """Invokes `tool`. The SDK turns its errors into outputs, which must not pass for success."""
    failures: list[Exception] = []

    async def on_failure(context: RunContextWrapper[Any], error: Exception) -> Any:
        failures.append(error)
        return await maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )

    proposal.ending = lambda output: (
        ending_of(failures[0]) if failures else ("returned", structured(output))
    )
    watched = set_function_tool_failure_error_function(copy.copy(tool), on_failure)
    return lambda: watched.on_invoke_tool(context, text)
