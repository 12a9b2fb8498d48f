import asyncio
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from frameworks import PAUSED, open_gate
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
