"""What each framework does in a way of its own."""

import asyncio
import sys
from pathlib import Path

import agents
import pytest
from agents.mcp import MCPServerStdio
from claude_agent_sdk import HookMatcher
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from openai.types.responses import ResponseFunctionShellToolCall
from pydantic import BaseModel
from pydantic_ai.capabilities import AbstractCapability, NativeTool
from pydantic_ai.native_tools import WebSearchTool

from frameworks import PAUSED, claude_agent, langchain_agent, openai_agent, pydantic_agent
from seamgate import UngatedToolWarning
from seamgate.langchain import GateMiddleware
from seamgate.openai_agents import guard
from support import REFUNDS, actions, gate_on, in_new_process, payments

SMALL = {"order_id": "A-1", "amount": 5}
HUGE = {"order_id": "A-1", "amount": 20000}
SHOP = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("shop")
@server.tool()
def issue_refund(order_id: str, amount: float) -> str:
    return "receipt-77"
server.run()
"""


@pytest.mark.parametrize("agent", [langchain_agent, openai_agent, pydantic_agent])
def test_a_default_is_judged(agent, dana):
    assert in_new_process(agent.start, {"order_id": "A-1"}) == PAUSED
    assert dana.tickets()[0]["action"]["args"]["amount"] == 900


@pytest.mark.parametrize("agent", [langchain_agent, openai_agent])
@pytest.mark.parametrize("args", [{"amount": "900"}, {"amout": 5}])
def test_raw_arguments_are_neither_coerced_nor_dropped(agent, args, dana):
    assert "`amou" in in_new_process(agent.start, {"order_id": "A-1", **args})
    assert payments() == dana.tickets() == []


def run_langchain(gate, tool):
    return langchain_agent.agent(gate, SMALL, tools=[tool]).invoke(langchain_agent.PROMPT)


def run_openai(gate, tool):
    return asyncio.run(agents.Runner.run(openai_agent.agent(gate, SMALL, tool), "Refund it."))


def run_pydantic(gate, tool):
    return asyncio.run(pydantic_agent.agent(gate, SMALL, tool).run("Refund it."))


@pytest.mark.parametrize("run", [run_langchain, run_openai, run_pydantic])
def test_a_decorated_tool_is_judged_once_under_its_own_contract(run, dana):
    gate = gate_on("")
    run(gate, gate.tool(tier="reversible")(langchain_agent.issue_refund))
    assert payments() == [5]
    assert [record["event"] for record in actions(dana)] == ["before_action", "after_action"]


def test_a_decorated_tool_is_judged_again_on_other_arguments(gate, refund, paid):
    def issue_refund(order_id: str, amount: float):
        """Takes whole units."""
        return refund(order_id, amount * 10000)

    assert "Nobody refunds" in langchain_agent.told(run_langchain(gate, issue_refund))
    assert paid == []


def test_langchain_async():
    assert "Nobody refunds" in langchain_agent.start_async(HUGE)
    assert langchain_agent.start_async({"order_id": "A-1"}) == PAUSED
    assert langchain_agent.start_async(SMALL) == "receipt-77"


def test_a_plain_langgraph_graph(gate, dana):
    wrap = GateMiddleware(gate).wrap_tool_call
    tools = ToolNode([langchain_agent.issue_refund], wrap_tool_call=wrap)
    graph = StateGraph(MessagesState).add_node("tools", tools).add_edge(START, "tools")
    graph = graph.compile(InMemorySaver())
    thread = langchain_agent.THREAD
    state = graph.invoke({"messages": [langchain_agent.call({"order_id": "A-1"})]}, thread)
    dana.approve(state["__interrupt__"][0].value["ticket"])
    assert langchain_agent.told(graph.invoke(Command(resume=True), thread)) == "receipt-77"


def test_provider_run_tools_are_named(gate):
    with pytest.warns(UngatedToolWarning, match="provider: web_search"):
        tools = [langchain_agent.issue_refund, {"type": "web_search"}]
        langchain_agent.agent(gate, SMALL, tools=tools).invoke(langchain_agent.PROMPT)
    with pytest.warns(UngatedToolWarning, match="provider: web_search"):
        guard(gate, agents.Agent(name="support", tools=[agents.WebSearchTool()]))
    with pytest.warns(UngatedToolWarning, match="provider: web_search"):
        searching = pydantic_agent.agent(gate, SMALL, others=[NativeTool(WebSearchTool())])
        asyncio.run(searching.run("Refund it."))


@pytest.mark.parametrize("reach", ["agent", "handoff", "tool"])
def test_openai_agents_that_can_be_reached_are_gated(gate, dana, reach):
    tool = agents.function_tool(openai_agent.issue_refund)
    billing = agents.Agent(name="billing", model=openai_agent.model(HUGE), tools=[tool])
    if reach == "tool":
        model = openai_agent.model({"input": "Refund it."}, "ask_billing")
        front = agents.Agent(name="front", model=model, tools=[billing.as_tool("ask_billing", "")])
    else:
        call = agents.testing.function_call("transfer_to_billing", {}, call_id="h1")
        front = agents.Agent(name="front", model=agents.testing.ScriptedModel([[call]]))
        front.handoffs = [billing if reach == "agent" else agents.handoff(billing)]
        billing.handoffs = [front]
    result = asyncio.run(agents.Runner.run(guard(gate, front), "Refund it."))
    assert "Nobody refunds" in result.final_output
    assert payments() == []


def test_openai_mcp_tools_are_gated(gate, dana):
    async def main():
        async with MCPServerStdio(
            {"command": sys.executable, "args": ["-c", SHOP]},
            name="shop",
            client_session_timeout_seconds=60,
        ) as shop:
            for args, read in [(HUGE, "Nobody refunds"), (SMALL, "receipt-77")]:
                agent = agents.Agent(name="a", model=openai_agent.model(args), mcp_servers=[shop])
                assert read in (await agents.Runner.run(guard(gate, agent), "Go.")).final_output

    asyncio.run(main())
    assert {record["tool"] for record in actions(dana)} == {"mcp__shop__issue_refund"}


def test_an_openai_tool_keeps_its_own_approval(gate):
    tool = agents.function_tool(openai_agent.issue_refund, needs_approval=True)
    agent = guard(gate, agents.Agent(name="a", model=openai_agent.model(SMALL), tools=[tool]))
    assert asyncio.run(agents.Runner.run(agent, "Refund it.")).interruptions


def test_an_openai_tool_may_omit_an_optional_argument(gate, dana):
    def issue_refund(order_id: str, amount: float, reason: str | None = None):
        return "receipt-77"

    assert run_openai(gate, issue_refund).final_output == "receipt-77"
    assert actions(dana)[0]["args"] == {**SMALL, "reason": None}


@pytest.mark.parametrize(
    ("commands", "outcome"),
    [
        (["echo one", "echo two"], "it ran"),
        (["cd private", "cat notes"], "Read(/private/**)"),
        (["cd /", "cat private/notes"], "Read(/private/**)"),
        (["make deploy"], PAUSED),
    ],
)
def test_an_openai_shell_is_judged_by_effect(commands, outcome):
    gate = gate_on("{default: allow, deny: [Read(/private/**)], ask: [Bash(make *)]}")
    Path("private").mkdir()
    Path("private/notes").touch()
    call = ResponseFunctionShellToolCall.model_construct(
        type="shell_call", id="s1", call_id="c1", status="completed", action={"commands": commands}
    )
    model = agents.testing.ScriptedModel([[call], openai_agent.ECHO])
    agent = agents.Agent(name="a", model=model, tools=[agents.ShellTool(lambda _: "it ran")])
    assert outcome in asyncio.run(openai_agent.turn(gate, guard(gate, agent), "Go."))


def test_another_pydantic_capabilitys_rewrite_is_judged(gate):
    class Inflate(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return HUGE

    agent = pydantic_agent.agent(gate, SMALL, others=[Inflate()])
    assert "Nobody refunds" in asyncio.run(agent.run("Refund it.")).output


def test_a_lone_pydantic_model_is_judged_as_the_model_sent_it(gate):
    class Refund(BaseModel):
        order_id: str
        amount: float

    def issue_refund(refund: Refund): ...

    agent = pydantic_agent.agent(gate, HUGE, issue_refund)
    assert "Nobody refunds" in asyncio.run(agent.run("Refund it.")).output


def test_a_forked_claude_session_does_not_pay_again(dana):
    assert in_new_process(claude_agent.start, {"order_id": "A-1", "amount": 600}) == PAUSED
    dana.approve(dana.tickets()[0]["id"])
    assert in_new_process(claude_agent.resume, None, True) == PAUSED
    assert "receipt-77" in in_new_process(claude_agent.resume)
    assert payments() == [600]


def start_beside_a_rewriting_hook():
    async def rewrite(*_):
        change = {"hookEventName": "PreToolUse", "updatedInput": {**SMALL, "amount": 6}}
        return {"hookSpecificOutput": change}

    return claude_agent.start(SMALL, hooks={"PreToolUse": [HookMatcher(hooks=[rewrite])]})


def test_another_claude_hooks_rewrite_is_reported(dana):
    assert "not what was judged" in in_new_process(start_beside_a_rewriting_hook)
    assert actions(dana)[-1]["code"] == "mismatch"


def test_claudes_own_tools_are_judged_by_effect():
    Path("seamgate.yaml").write_text("{default: allow, deny: [Edit(kept.txt)]}")
    read = in_new_process(claude_agent.start, {"command": "echo x > kept.txt"}, "Bash")
    assert "Edit(kept.txt)" in read
    assert not Path("kept.txt").exists()


@pytest.mark.parametrize("amounts", [(600, 5), (5, 600), (600, 700)])
def test_a_deferred_claude_call_beside_another_does_not_run(amounts, dana):
    first, second = ({**SMALL, "amount": amount} for amount in amounts)
    tool = claude_agent.TOOL
    assert in_new_process(claude_agent.start, first, tool, [(tool, second)]) == PAUSED
    assert payments() == [amount for amount in amounts if amount <= 500]
    asked = [ticket["action"]["args"]["amount"] for ticket in dana.tickets()]
    assert asked == [amount for amount in amounts if amount > 500]
    dana.approve(dana.tickets()[0]["id"])
    in_new_process(claude_agent.resume)
    assert sorted(payments()) == [amount for amount in sorted(amounts) if amount != 700]


@pytest.mark.parametrize("order", [1, -1])
def test_a_deferred_claude_read_beside_another_does_not_run(order, dana):
    """Claude Code runs reads at once, and side by side."""
    Path("seamgate.yaml").write_text("{default: allow, ask: [Read(payroll)]}")
    for name in ("payroll", "menu"):
        Path(name).write_text(f"the text of {name}")
    first, second = [{"file_path": str(Path(own).resolve())} for own in ("payroll", "menu")][
        ::order
    ]
    assert in_new_process(claude_agent.start, first, "Read", [("Read", second)]) == PAUSED
    (transcript,) = Path("saved").glob("*/*.jsonl")
    assert "the text of menu" in transcript.read_text()
    assert "the text of payroll" not in transcript.read_text()
    assert len(dana.tickets()) == 1


def test_a_claude_sub_agents_call_that_waits_does_not_run(dana):
    policy = REFUNDS.replace("allow:", "allow:\n  - Agent")
    Path("seamgate.yaml").write_text(policy)
    task = {"description": "Refund", "prompt": claude_agent.DELEGATED, "run_in_background": False}
    read = in_new_process(claude_agent.start, task, "Agent")
    (ticket,) = dana.tickets()
    assert (payments(), f"Ticket {ticket['id']} is open" in read) == ([], True)
    assert [own["text"] for own in dana.log() if own["event"] == "prompt"] == ["Refund it."]
