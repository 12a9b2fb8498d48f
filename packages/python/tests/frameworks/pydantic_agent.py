import asyncio
import json
from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolApproved, models
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from frameworks import PAUSED, SMALL, open_gate
from seamgate.pydantic_ai import GateCapability
from support import pay

models.ALLOW_MODEL_REQUESTS = False


def issue_refund(order_id: str, amount: float = 900) -> str:
    return pay(order_id, amount)


def agent(gate, args, tool=issue_refund, others=()):
    def model(messages, _):
        """Makes the call, then repeats what it read."""
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("issue_refund", args, "c1")])
        return ModelResponse([TextPart(str(messages[-1].parts[-1].content))])

    return Agent(
        FunctionModel(model),
        tools=[tool],
        capabilities=[GateCapability(gate), *others],
        output_type=[str, DeferredToolRequests],
    )


def told(result):
    return PAUSED if isinstance(result.output, DeferredToolRequests) else result.output


def start(args):
    result = agent(open_gate(), args).run_sync("Refund it.")
    Path("saved").write_bytes(result.all_messages_json())
    return told(result)


def resume(amount=None):
    history = ModelMessagesTypeAdapter.validate_json(Path("saved").read_bytes())
    approval = ToolApproved(override_args=amount and {"order_id": "A-1", "amount": amount})
    results = DeferredToolResults(approvals={"c1": approval})
    woken = agent(open_gate(), {})
    return told(woken.run_sync(message_history=history, deferred_tool_results=results))


def chat(gate, prompts, show, streams=False):
    def answer(messages, _):
        spoke = max((at for at, own in enumerate(messages) if own.kind == "response"), default=0)
        if not getattr(messages[spoke], "tool_calls", None):
            return ModelResponse([ToolCallPart("issue_refund", SMALL, f"c{len(messages)}")])
        read = [part.content for own in messages[spoke + 1 :] for part in own.parts]
        return ModelResponse([TextPart(" ".join(read))])

    async def stream(messages, info):
        (part,) = answer(messages, info).parts
        if isinstance(part, TextPart):
            yield part.content[:3]
            yield part.content[3:]
        else:
            yield {
                0: DeltaToolCall(part.tool_name, json.dumps(SMALL), tool_call_id=part.tool_call_id)
            }

    async def talk():
        model = FunctionModel(answer, stream_function=stream)
        agent = Agent(model, tools=[issue_refund], capabilities=[GateCapability(gate)])
        history = []
        for prompt in prompts:
            if streams:
                async with agent.run_stream(prompt, message_history=history) as result:
                    async for text in result.stream_text(delta=True, debounce_by=None):
                        show(text)
            else:
                result = await agent.run(prompt, message_history=history)
                show(result.output)
            history = result.all_messages()

    asyncio.run(talk())
