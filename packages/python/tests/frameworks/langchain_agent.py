import asyncio
import json
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from frameworks import PAUSED, SMALL, open_gate
from seamgate.langchain import GateMiddleware
from support import pay

THREAD = {"configurable": {"thread_id": "thread-1"}}
PROMPT = {"messages": [("user", "Refund it.")]}


class Model(GenericFakeChatModel):
    """Makes the call, then repeats what it read."""

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        read = isinstance(messages[-1], ToolMessage)
        answer = AIMessage(messages[-1].content) if read else next(self.messages)
        return ChatResult(generations=[ChatGeneration(message=answer)])


def issue_refund(order_id: str, amount: float = 900) -> str:
    """Refunds an order."""
    return pay(order_id, amount)


def call(args):
    return AIMessage("", id="m1", tool_calls=[{"name": "issue_refund", "args": args, "id": "c1"}])


def agent(gate, args, saver=None, tools=(issue_refund,)):
    model = Model(messages=iter([call(args)]))
    return create_agent(model, tools, middleware=[GateMiddleware(gate)], checkpointer=saver)


def told(state):
    return PAUSED if "__interrupt__" in state else state["messages"][-1].content


def start(args):
    with SqliteSaver.from_conn_string("graph.db") as saver:
        graph = agent(open_gate(), args, saver)
        state = graph.invoke(PROMPT, THREAD)
        Path("saved").write_text(graph.get_state(THREAD).config["configurable"]["checkpoint_id"])
        return told(state)


def start_async(args):
    return told(asyncio.run(agent(open_gate(), args).ainvoke(PROMPT, THREAD)))


def resume(amount=None):
    saved = {"checkpoint_id": Path("saved").read_text(), "checkpoint_ns": ""}
    config = {"configurable": {**THREAD["configurable"], **saved}}
    with SqliteSaver.from_conn_string("graph.db") as saver:
        graph = agent(open_gate(), {}, saver)
        if amount is None:
            return told(graph.invoke(Command(resume=True), config))
        changed = {"messages": [call({"order_id": "A-1", "amount": amount})]}
        return told(graph.invoke(None, graph.update_state(config, changed, as_node="model")))


class Chatty(Model):
    def _generate(self, messages, *_, **__):
        spoke = max((at for at, own in enumerate(messages) if own.type == "ai"), default=0)
        if getattr(messages[spoke], "tool_calls", None):
            answer = AIMessage(" ".join(own.text for own in messages[spoke + 1 :]))
        else:
            refund = {"name": "issue_refund", "args": SMALL, "id": f"c{len(messages)}"}
            answer = AIMessage("", tool_calls=[refund])
        return ChatResult(generations=[ChatGeneration(message=answer)])

    def _stream(self, messages, *_, **__):
        whole = self._generate(messages).generations[0].message
        calls = [{**own, "args": json.dumps(own["args"])} for own in whole.tool_calls]
        yield ChatGenerationChunk(message=AIMessageChunk(whole.text[:3], tool_call_chunks=calls))
        yield ChatGenerationChunk(message=AIMessageChunk(whole.text[3:]))


def chatty(gate, tools=(issue_refund,), others=(), model=Chatty, **more):
    middleware, saver = [*others, GateMiddleware(gate)], InMemorySaver()
    return create_agent(
        model(messages=iter(())), tools, middleware=middleware, checkpointer=saver, **more
    )


def chat(gate, prompts, show, streams=False):
    graph = chatty(gate)

    async def stream(given):
        async for message, _ in graph.astream(given, THREAD, stream_mode="messages"):
            if isinstance(message, AIMessage):
                show(message.text)

    for prompt in prompts:
        given = {"messages": [("user", prompt)]}
        asyncio.run(stream(given)) if streams else show(told(graph.invoke(given, THREAD)))
