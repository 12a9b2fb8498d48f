"""The gate for Pydantic AI.

Agent(model, capabilities=[GateCapability(gate)], output_type=[str, DeferredToolRequests])
"""

from dataclasses import dataclass
from typing import Any

from pydantic_ai import ApprovalRequired, RunContext, ToolFailed, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from ._adapter import Adapter
from ._errors import NeedsApproval, Stopped
from ._gate import Gate
from ._schema import Schema, with_defaults
from ._types import Ending

__all__ = ["GateCapability"]


class GateCapability(AbstractCapability[Any]):
    """Judges each tool call on its final, validated arguments.

    An ask defers the call, with `ticket` and `reason` in its metadata. Approving the deferred call
    only wakes the run: it goes on once a person has decided the ticket.
    """

    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self._adapter = Adapter(gate)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        # Only here are the arguments past every other capability's hooks.
        return _GatedToolset(toolset, self._adapter)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        native = request_context.model_request_parameters.native_tools
        self._adapter.warn(tool.kind for tool in native)
        return request_context


@dataclass
class _GatedToolset(WrapperToolset[Any]):
    adapter: Adapter

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        args = _as_offered(tool_args, tool.tool_def.parameters_json_schema)
        proposal = self.adapter.propose(name, args, call=ctx.tool_call_id, run=ctx.conversation_id)
        proposal.ending = _ending
        try:
            return await proposal.perform_async(
                lambda: self.wrapped.call_tool(name, tool_args, ctx, tool)
            )
        except NeedsApproval as need:
            raise ApprovalRequired({"ticket": need.ticket, "reason": str(need)}) from None
        except Stopped as stop:
            raise ToolFailed(str(stop)) from None


def _as_offered(args: dict[str, Any], schema: Schema) -> object:
    """The arguments under the names that the model knows: a lone model's fields stand for it."""
    if len(args) == 1:
        ((name, only),) = args.items()
        is_offered = name in schema.get("properties", ()) or schema.get("additionalProperties")
        if not is_offered and (isinstance(only, dict) or hasattr(only, "__dict__")):
            return only
    return with_defaults(schema, args, schema)


def _ending(result: object) -> tuple[Ending, object]:
    return "returned", result.return_value if isinstance(result, ToolReturn) else result
