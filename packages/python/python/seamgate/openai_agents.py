"""The gate for the OpenAI Agents SDK.

agent = guard(gate, Agent(name="support", tools=[issue_refund]))
"""

import asyncio
import copy
import dataclasses
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from agents import (
    Agent,
    ApplyPatchTool,
    ComputerTool,
    CustomTool,
    FunctionTool,
    LocalShellTool,
    RunContextWrapper,
    ShellActionRequest,
    ShellCommandRequest,
    ShellTool,
    Tool,
)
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

_OTHER_LOCAL_TOOLS = (ApplyPatchTool, ComputerTool, CustomTool, LocalShellTool)
_MARK = "__seamgate_guarded__"


def guard(gate: Gate, agent: A) -> A:
    """Puts `agent`'s function, MCP and shell tools behind the gate, and those of agents it reaches.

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
        gated: list[Tool] = []
        local, hosted = [], []
        for tool in tools:
            if isinstance(tool, FunctionTool):
                tool = self.function(tool)
            elif isinstance(tool, ShellTool) and tool.executor:
                tool = self.shell(tool, tool.executor)
            elif isinstance(tool, _OTHER_LOCAL_TOOLS):
                local.append(tool.name)
            else:
                hosted.append(tool.name)
            gated.append(tool)
        self.adapter.warn(hosted)
        self.adapter.warn(local, "are neither functions nor shells")
        return gated

    def shell(self, tool: ShellTool, execute: Callable[[ShellCommandRequest], Any]) -> ShellTool:
        if getattr(execute, _MARK, None) is self.gate:
            return tool

        def propose(action: ShellActionRequest, call: str) -> Proposal:
            # An executor may give the commands one shell or one each, so both are judged.
            apart = [f"(\n{own}\n)" for own in action.commands[1:]]
            command = "\n".join([*apart, *action.commands])
            return self.adapter.propose("Bash", {"command": command}, call=call, run=None)

        async def needs_approval(
            context: RunContextWrapper[Any], action: ShellActionRequest, call: str
        ) -> bool:
            return await _pauses(propose(action, call), tool.needs_approval, context, action, call)

        async def executor(request: ShellCommandRequest) -> Any:
            proposal = propose(request.data.action, request.data.call_id)
            try:
                return await proposal.perform_async(lambda: _awaited(execute(request)))
            except Stopped as stop:
                return str(stop)

        setattr(executor, _MARK, self.gate)
        return dataclasses.replace(tool, executor=executor, needs_approval=needs_approval)

    def function(self, tool: FunctionTool) -> FunctionTool:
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
            return await _pauses(proposal, tool.needs_approval, context, proposal.args, call)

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


async def _pauses(proposal: Proposal, own: Any, *given: object) -> bool:
    """Whether the gate has opened a ticket, or the tool's `own` setting asks for approval."""
    asked = proposal.scope.run, proposal.tool, proposal.args, proposal.id
    if await asyncio.to_thread(proposal.link.native.pauses, *asked):
        return True
    return bool(await _awaited(own(*given)) if callable(own) else own)


async def _awaited(answer: Any) -> Any:
    return await answer if inspect.isawaitable(answer) else answer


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
