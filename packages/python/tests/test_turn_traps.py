"""What each framework does between calls in a way of its own."""

import asyncio

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents.middleware import ModelCallLimitMiddleware, ModelRetryMiddleware
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from openai.types.responses import ResponseFunctionShellToolCall

from frameworks import SMALL, langchain_agent, open_gate, openai_agent, pydantic_agent
from frameworks.langchain_agent import PROMPT, THREAD, Chatty, chatty, told
from seamgate import Denied, GateError
from seamgate.langchain import GateMiddleware
from seamgate.openai_agents import guard
from support import actions, gate_on, pay, payments

TURN = ["prompt", "before_action", "after_action", "step_end", "run_end"]
WAKE = Command(resume=True)


def events(dana):
    return [record["event"] for record in dana.log()]


def invoker(graph, is_async):
    if is_async:
        return lambda given: asyncio.run(graph.ainvoke(given, THREAD))
    return lambda given: graph.invoke(given, THREAD)


class Fickle(Chatty):
    """Never gives the same reply twice."""

    replies: int = 0

    def _generate(self, messages, *_, **__):
        result = super()._generate(messages)
        if (answer := result.generations[0].message).text:
            self.replies += 1
            answer.content += f" #{self.replies}"
        return result


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("seam", ["prompt", "step_end", "run_end"])
def test_a_langgraph_thread_waits_at_each_seam_until_it_is_approved(seam, is_async, serve):
    server = serve(f"default: allow\nask: [{{at: {seam}, when: 'true'}}]")
    invoke = invoker(chatty(open_gate(), model=Fickle), is_async)
    state = invoke(PROMPT)
    assert "#1" not in str(state)
    ticket = state["__interrupt__"][0].value["ticket"]
    assert invoke(WAKE)["__interrupt__"][0].value["ticket"] == ticket
    server.dana.approve(ticket)
    server.stop()
    assert invoke(WAKE)["__interrupt__"][0].value["ticket"] == ticket
    server.start()
    assert told(invoke(WAKE)) == "receipt-77 #1"
    assert (payments(), server.dana.ticket(ticket)["status"]) == ([5], "spent")
    assert server.dana.run("thread-1")["state"] == "succeeded"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("wake", [WAKE, None])
def test_a_langgraph_thread_keeps_its_ticket_while_the_server_is_away(wake, is_async, serve):
    server = serve("ask: [issue_refund]")
    invoke = invoker(chatty(open_gate()), is_async)
    ticket = invoke(PROMPT)["__interrupt__"][0].value["ticket"]
    server.dana.approve(ticket)
    server.stop()
    for _ in range(2):
        pause = invoke(wake)["__interrupt__"][0].value
        assert (pause["ticket"], "could not evaluate" in pause["reason"]) == (ticket, True)
    server.start()
    assert (told(invoke(wake)), payments()) == ("receipt-77", [5])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_retry_after_an_outage_does_not_pay_again(is_async, serve):
    server, read = serve(), []

    class Stubborn(Chatty):
        def _generate(self, messages, *_, **__):
            read[:] = [own.text for own in messages if own.type == "tool"]
            if len(read) == 1:
                server.stop()
                server.start()
            args = {"order_id": "outage", "amount": 5}
            call = {"name": "issue_refund", "args": args, "id": f"c{len(read)}"}
            answer = AIMessage("Done.") if len(read) == 2 else AIMessage("", tool_calls=[call])
            return ChatResult(generations=[ChatGeneration(message=answer)])

    invoker(chatty(open_gate(), model=Stubborn), is_async)(PROMPT)
    assert read[0].startswith("The call ran")
    assert (read[1], payments()) == ("receipt-77", [5])
    assert [(own["event"], own["call"], own["code"]) for own in actions(server.dana)] == [
        ("before_action", "c0", "rule"),
        ("after_action", "c0", "default"),
        ("before_action", "c1", "duplicate"),
    ]


def test_a_decorated_function_says_that_it_ran_though_the_server_has_gone(serve):
    server, gate = serve(), open_gate()
    refund = gate.tool("issue_refund")(pay)
    with pytest.raises(Denied, match=r"^The call ran"):
        refund("outage", 5)
    server.stop()
    server.start()
    assert (refund("outage", 5), payments()) == ("receipt-77", [5])


def test_what_is_refused_stays_out_of_a_langgraph_thread():
    policy = """
    default: allow
    deny:
      - {at: prompt, when: 'result.contains("wire")'}
      - {at: run_end, when: 'result.contains("#1")'}
    """
    graph = chatty(gate_on(policy), model=Fickle)
    for prompt in ("By wire.", "Refund it."):
        with pytest.raises(Denied):
            graph.invoke({"messages": [("user", prompt)]}, THREAD)
    kept = [own.text for own in graph.get_state(THREAD).values["messages"]]
    assert kept == ["Refund it.", "", "receipt-77"]
    assert told(graph.invoke(PROMPT, THREAD)).endswith("#2")


def test_a_langchain_tool_that_returns_directly_gives_the_reply(dana):
    gate = gate_on("{default: allow, deny: [{at: run_end, when: 'result == \"receipt-77\"'}]}")
    direct = tool(langchain_agent.issue_refund, return_direct=True)
    with pytest.raises(Denied):
        chatty(gate, [direct]).invoke(PROMPT, THREAD)
    assert events(dana) == TURN


def test_a_run_that_other_middleware_cuts_short_ends(gate, dana):
    chatty(gate, others=[ModelCallLimitMiddleware(run_limit=1)]).invoke(PROMPT, THREAD)
    assert events(dana) == TURN


class Shaky(Chatty):
    """Fails at its second request."""

    requests: int = 0

    def _generate(self, messages, *_, **__):
        self.requests += 1
        if self.requests == 2:
            raise ConnectionError("the model is down")
        return super()._generate(messages)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_models_error_fails_the_run_unless_middleware_may_retry(gate, dana, is_async):
    retry = ModelRetryMiddleware(initial_delay=0)
    invoker(chatty(gate, others=[retry], model=Shaky), is_async)(PROMPT)
    assert (events(dana), dana.run("thread-1")["state"]) == (TURN, "succeeded")
    with pytest.raises(ConnectionError):
        invoker(chatty(gate, model=Shaky), is_async)(PROMPT)
    assert "the model is down" in dana.log()[-1]["error"]
    assert dana.run("thread-1")["state"] == "failed"


def test_a_plain_graph_refuses_rules_that_nobody_reports_for():
    gate = gate_on("{default: allow, deny: [{at: run_end, when: 'result == \"x\"'}]}")
    wrap = GateMiddleware(gate).wrap_tool_call
    tools = ToolNode([langchain_agent.issue_refund], wrap_tool_call=wrap)
    graph = StateGraph(MessagesState).add_node("tools", tools).add_edge(START, "tools").compile()
    given = {"messages": [langchain_agent.call(SMALL)]}
    with pytest.raises(GateError, match="rules at run_end"):
        graph.invoke(given)
    with gate.run("job"):
        graph.invoke(given)
    assert payments() == [5]


INNER = """
default: allow
deny: [{at: subagent_end, when: 'result.contains("receipt")', reason: Keep it private.}]
"""


def test_an_agent_inside_a_langchain_tool_has_no_prompt_or_reply(dana):
    gate = gate_on(INNER)

    def issue_refund(order_id: str, amount: float) -> str:
        """Asks another agent."""
        return pydantic_agent.agent(gate, SMALL).run_sync("The model's words.").output

    assert "Keep it private." in told(chatty(gate, [issue_refund]).invoke(PROMPT, THREAD))
    between = [own for own in events(dana) if not own.endswith("_action")]
    assert between == ["prompt", "subagent_end", "step_end", "run_end"]


def test_an_openai_agent_as_a_tool_has_no_prompt_or_reply(dana):
    billing = openai_agent.agent(gate := gate_on(INNER), SMALL)
    model = openai_agent.model({"input": "The model's words."}, "ask_billing")
    front = agents.Agent(name="front", model=model, tools=[billing.as_tool("ask_billing", "")])
    result = asyncio.run(agents.Runner.run(guard(gate, front), "Refund it."))
    assert "Keep it private." in result.final_output
    between = [own for own in events(dana) if not own.endswith("_action")]
    assert between == ["prompt", "subagent_end", "step_end", "run_end"]


def test_an_openai_handoff_is_no_prompt_and_the_agents_hooks_are_kept(gate, dana):
    class Hooks(agents.AgentHooks):
        def __init__(self):
            self.heard = []

        async def on_start(self, context, agent):
            self.heard.append("start")

        async def on_end(self, context, agent, output):
            self.heard.append(output)

    billing = agents.Agent(name="billing", model=ScriptedModel([[assistant_message("Done.")]]))
    model = ScriptedModel([[function_call("transfer_to_billing", {}, call_id="h1")]])
    front = guard(gate, agents.Agent(name="front", model=model, handoffs=[billing]))
    billing.hooks = Hooks()
    asyncio.run(agents.Runner.run(front, "Refund it."))
    assert billing.hooks.heard == ["start", "Done."]
    assert (events(dana).count("prompt"), dana.log()[-1]["text"]) == (1, "Done.")


@pytest.mark.parametrize("kind", ["function", "shell"])
def test_an_openai_state_can_be_resumed_again_once_the_server_is_back(kind, serve):
    server = serve("ask: [issue_refund, Bash]")
    if kind == "function":
        agent = openai_agent.agent(open_gate(), SMALL)
    else:
        call = ResponseFunctionShellToolCall.model_construct(
            type="shell_call", id="s", call_id="c", status="completed", action={"commands": ["ls"]}
        )
        shell = agents.ShellTool(lambda _: openai_agent.issue_refund("A-1", 5))
        model = ScriptedModel([[call], openai_agent.ECHO])
        agent = guard(open_gate(), agents.Agent(name="a", model=model, tools=[shell]))
    state = asyncio.run(agents.Runner.run(agent, "Refund it.")).to_state()
    state.approve(*state.get_interruptions())
    server.dana.approve(server.dana.tickets()[0]["id"])
    server.stop()
    with pytest.raises(Denied, match="could not evaluate"):
        asyncio.run(agents.Runner.run(agent, state))
    server.start()
    assert "receipt-77" in asyncio.run(agents.Runner.run(agent, state)).final_output
    assert payments() == [5]
