import asyncio
from pathlib import Path

from agents import Agent, Runner, RunState, SQLiteSession, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from frameworks import PAUSED, SMALL, open_gate
from seamgate.openai_agents import guard
from support import pay

set_tracing_disabled(True)

ECHO = ModelStep.respond(lambda call: [assistant_message(str(call.input[-1]["output"]))])


def issue_refund(order_id: str, amount: float = 900) -> str:
    return pay(order_id, amount)


def model(args=None, tool="issue_refund"):
    """Makes the call, if there is one, then repeats what it read."""
    calls = [] if args is None else [[function_call(tool, args, call_id="c1")]]
    return ScriptedModel([*calls, ECHO])


def agent(gate, args=None, tool=issue_refund):
    return guard(gate, Agent(name="support", model=model(args), tools=[function_tool(tool)]))


async def turn(gate, agent, given):
    async with gate.run("support-4711"):
        result = await Runner.run(agent, given)
    if result.interruptions and not Path("saved").exists():
        Path("saved").write_text(result.to_state().to_string())
    return PAUSED if result.interruptions else result.final_output


def start(args):
    gate = open_gate()
    return asyncio.run(turn(gate, agent(gate, args), "Refund it."))


def resume(amount=None):
    async def wake(gate, agent):
        saved = Path("saved").read_text()
        changed = saved.replace(r"\"amount\":600", rf"\"amount\":{amount or 600}")
        assert (changed != saved) == bool(amount)
        state = await RunState.from_string(agent, changed)
        if amount:
            # The SDK compares the call with a fingerprint in the same state, so drop that too.
            state._context._tool_invocations.clear()
        state.approve(*state.get_interruptions())
        return await turn(gate, agent, state)

    gate = open_gate()
    return asyncio.run(wake(gate, agent(gate)))


def chat(gate, prompts, show, streams=False):
    def answer(call):
        kinds = [item.get("type") for item in call.input]
        if "function_call_output" not in kinds[-2:] or call.input[-2].get("role") == "assistant":
            return [function_call("issue_refund", SMALL, call_id=f"c{len(kinds)}")]
        read = call.input[len(kinds) - kinds[::-1].index("function_call") :]
        return [assistant_message(" ".join(own.get("output") or own["content"] for own in read))]

    async def talk():
        model = ScriptedModel([ModelStep.respond(answer)] * 2 * len(prompts))
        agent = guard(gate, Agent(name="a", model=model, tools=[function_tool(issue_refund)]))
        session = SQLiteSession("chat")
        for prompt in prompts:
            if streams:
                async for event in Runner.run_streamed(
                    agent, prompt, session=session
                ).stream_events():
                    if (
                        event.type == "raw_response_event"
                        and "output_text.delta" in event.data.type
                    ):
                        show(event.data.delta)
            else:
                show((await Runner.run(agent, prompt, session=session)).final_output)

    asyncio.run(talk())
