"""Each contender under the same policy: one rule a tool, "deny if amount > 500", ours last.

A contender takes the tools' names and a scratch folder. It gives a function that decides on an
amount for the last tool, or makes the whole call, and says whether that was allowed.
"""

import itertools
import json
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import seamgate

Attempt = Callable[[int], bool]
Contender = Callable[[list[str], Path, ExitStack], Attempt]


def _gate(tools: list[str], folder: Path) -> seamgate.Gate:
    rules = [{"match": tool, "when": "args.amount > 500"} for tool in tools]
    policy = folder / "seamgate.yaml"
    policy.write_text(json.dumps({"default": "allow", "deny": rules}))
    return seamgate.Gate(policy, actor="bot", home=folder / "state")


def _refund(payment_id: str, amount: int) -> dict[str, int]:
    return {"refunded": amount}


def _calling(refund: Callable[..., object], refusal: type[Exception]) -> Attempt:
    payments = (f"p{number}" for number in itertools.count())

    def attempt(amount: int) -> bool:
        try:
            refund(payment_id=next(payments), amount=amount)
        except refusal:
            return False
        return True

    return attempt


def seamgate_check(tools: list[str], folder: Path, _: ExitStack) -> Attempt:
    gate, tool = _gate(tools, folder), tools[-1]
    return lambda amount: gate.check(tool, {"payment_id": "p1", "amount": amount}).passes


def seamgate_check_in_a_run(tools: list[str], folder: Path, stack: ExitStack) -> Attempt:
    """The run has begun, so its state is part of the decision."""
    gate, tool = _gate(tools, folder), tools[-1]
    run = stack.enter_context(gate.run("bench"))
    run.prompt("Refund the order.")
    return lambda amount: gate.check(tool, {"payment_id": "p1", "amount": amount}).passes


def seamgate_check_with_schema(tools: list[str], folder: Path, _: ExitStack) -> Attempt:
    gate, tool = _gate(tools, folder), tools[-1]
    gate.tool(tool)(_refund)
    return lambda amount: gate.check(tool, {"payment_id": "p1", "amount": amount}).passes


def seamgate_call(tools: list[str], folder: Path, stack: ExitStack) -> Attempt:
    gate = _gate(tools, folder)
    stack.enter_context(gate.run("bench"))
    return _calling(gate.tool(tools[-1])(_refund), seamgate.Denied)


def seamgate_call_once(tools: list[str], folder: Path, stack: ExitStack) -> Attempt:
    gate = _gate(tools, folder)
    stack.enter_context(gate.run("bench"))
    return _calling(gate.tool(tools[-1], once_per="args.payment_id")(_refund), seamgate.Denied)


def _ctrlrun_policy(tools: list[str], folder: Path) -> Path:
    rules = [{"when": {"amount_gt": 500}, "decision": "deny"}, {"decision": "allow"}]
    actions = {tool: {"rules": rules} for tool in tools}
    policy = folder / "ctrlrun.yaml"
    policy.write_text(json.dumps({"schema": "ctrlrun.policy/v2", "actions": actions}))
    return policy


def ctrlrun_evaluate(tools: list[str], folder: Path, _: ExitStack) -> Attempt:
    ctrlrun = import_module("ctrlrun")
    policy = ctrlrun.Policy.from_file(_ctrlrun_policy(tools, folder))
    principal, tool, action = ctrlrun.Principal("bot"), tools[-1], ctrlrun.Action
    return lambda amount: bool(
        policy.evaluate(action(tool, {"payment_id": "p1", "amount": amount}, principal)).decision
        == "allow"
    )


def _ctrlrun_protect(effect: str | None) -> Contender:
    def contender(tools: list[str], folder: Path, stack: ExitStack) -> Attempt:
        ctrlrun = import_module("ctrlrun")
        control = ctrlrun.Control.from_file(_ctrlrun_policy(tools, folder))
        stack.enter_context(ctrlrun.context("bot"))
        refund = ctrlrun.protect(tools[-1], effect=effect, control=control)(_refund)
        return _calling(refund, ctrlrun.ActionDenied)

    return contender


def cedar(tools: list[str], *_: object) -> Attempt:
    cedarpy = import_module("cedarpy")
    rule = 'forbid(principal, action == Action::"{}", resource) when {{ context.amount > 500 }};'
    text = "\n".join(["permit(principal, action, resource);", *map(rule.format, tools)])
    policies, entities = cedarpy.PolicySet.from_str(text), cedarpy.Entities.from_json_str("[]")
    who = {"principal": 'User::"bot"', "action": f'Action::"{tools[-1]}"', "resource": 'Shop::"s"'}
    return lambda amount: bool(
        cedarpy.is_authorized({**who, "context": {"amount": amount}}, policies, entities).allowed
    )


def toolkit_engine(tools: list[str], *_: object) -> Attempt:
    module = import_module("agentmesh.governance.policy")
    condition = "action.type == '{}' and action.amount > 500"
    rules = [{"name": tool, "condition": condition.format(tool)} for tool in tools]
    engine, tool = module.PolicyEngine(), tools[-1]
    engine.load_policy(module.Policy(name="p", agents=["*"], rules=rules, default_action="allow"))
    return lambda amount: bool(
        engine.evaluate("bot", {"action": {"type": tool, "amount": amount}}).allowed
    )


def toolkit_evaluator(tools: list[str], *_: object) -> Attempt:
    """It takes one condition a rule, so tool and amount are one field."""
    rules = [
        {
            "name": tool,
            "action": "deny",
            "condition": {"field": tool, "operator": "gt", "value": 500},
        }
        for tool in tools
    ]
    document = import_module("agent_os.policies.schema").PolicyDocument
    policy, tool = document(rules=rules, defaults={"action": "allow"}), tools[-1]
    evaluator = import_module("agent_os.policies.evaluator").PolicyEvaluator([policy])
    return lambda amount: bool(evaluator.evaluate({tool: amount}).allowed)


# In each table, the others are compared with the first.
TABLES: dict[str, dict[str, Contender]] = {
    "A decision": {
        "seamgate check, in a run": seamgate_check_in_a_run,
        "seamgate check, outside one": seamgate_check,
        "seamgate check, with a schema": seamgate_check_with_schema,
        "CTRLRun evaluate": ctrlrun_evaluate,
        "cedarpy is_authorized": cedar,
        "Agent Governance Toolkit PolicyEngine": toolkit_engine,
        "Agent Governance Toolkit PolicyEvaluator": toolkit_evaluator,
    },
    "A call with both records": {
        "seamgate tool": seamgate_call,
        "CTRLRun protect": _ctrlrun_protect(None),
    },
    "A call that runs once per key": {
        "seamgate tool, once_per": seamgate_call_once,
        "CTRLRun protect, effect": _ctrlrun_protect("refund:{payment_id}"),
    },
}
