"""The gate for LangChain agents and LangGraph's `ToolNode`.

create_agent(model, tools, middleware=[GateMiddleware(gate)], checkpointer=saver)
"""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from ._adapter import Adapter, as_text, structured
from ._calls import Proposal
from ._errors import NeedsApproval, Stopped
from ._gate import Gate
from ._schema import Schema
from ._types import Ending
from ._values import is_model

__all__ = ["GateMiddleware"]

Answer = ToolMessage | Command[Any]


class GateMiddleware(AgentMiddleware[Any, Any]):
    """Judges each tool call. List it last, so that no other middleware changes or repeats one.

    An ask becomes an interrupt whose value holds `ticket`, `reason`, `tool` and `args`. Resuming
    only wakes the run: it goes on once a person has decided the ticket.
    """

    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self._adapter = Adapter(gate)
        self._schemas: dict[str, tuple[BaseTool, Schema | None]] = {}

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]
    ) -> Answer:
        if request.tool is None:
            return _unknown(request)
        proposal = self._propose(request, request.tool)
        while True:
            try:
                return proposal.perform(lambda: handler(request))
            except Stopped as stop:
                if refusal := _refuse_or_pause(request, proposal, stop):
                    return refusal

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        if request.tool is None:
            return _unknown(request)
        proposal = self._propose(request, request.tool)
        while True:
            try:
                return await proposal.perform_async(lambda: handler(request))
            except Stopped as stop:
                if refusal := _refuse_or_pause(request, proposal, stop):
                    return refusal

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        self._name_provider_tools(request)
        return handler(request)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        self._name_provider_tools(request)
        return await handler(request)

    def _name_provider_tools(self, request: ModelRequest[Any]) -> None:
        specs = (tool for tool in request.tools if isinstance(tool, dict) and tool)
        self._adapter.warn(str(own.get("name") or own.get("type") or min(own)) for own in specs)

    def _propose(self, request: ToolCallRequest, tool: BaseTool) -> Proposal:
        call = request.tool_call
        thread = request.runtime.config.get("configurable", {}).get("thread_id")
        proposal = self._adapter.propose(
            tool.name, call["args"], call=call["id"], run=thread, schema=self._schema(tool)
        )
        proposal.ending = _ending
        proposal.revive = lambda result: _message(request, as_text(result))
        return proposal

    def _schema(self, tool: BaseTool) -> Schema | None:
        kept = self._schemas.get(tool.name)
        if kept is None or kept[0] is not tool:
            kept = self._schemas[tool.name] = tool, _schema_of(tool)
        return kept[1]


def _schema_of(tool: BaseTool) -> Schema | None:
    # A tool without a schema takes one string, under whatever name the model gives it.
    if tool.args_schema is None and hasattr(tool, "func"):
        return None
    model: Any = tool.tool_call_schema
    if isinstance(model, dict):
        return model
    schema: Schema = model.model_json_schema() if is_model(model) else model.schema()
    return schema


def _ending(answer: Answer) -> tuple[Ending, object]:
    if not isinstance(answer, ToolMessage):
        return "returned", answer
    return (
        ("failed", answer.text)
        if answer.status == "error"
        else ("returned", structured(answer.content))
    )


def _refuse_or_pause(
    request: ToolCallRequest, proposal: Proposal, stop: Stopped
) -> ToolMessage | None:
    """The refusal for the model, or None once a pause is over and the gate is to be asked again."""
    if not isinstance(stop, NeedsApproval):
        return _message(request, str(stop), status="error")
    tool = request.tool_call["name"]
    interrupt({"ticket": stop.ticket, "reason": str(stop), "tool": tool, "args": proposal.args})
    return None


def _unknown(request: ToolCallRequest) -> ToolMessage:
    """Nobody is asked about a tool that the model made up, and no later middleware runs it."""
    return _message(request, f"There is no tool {request.tool_call['name']}.", status="error")


def _message(request: ToolCallRequest, text: str, **fields: Any) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], **fields)
