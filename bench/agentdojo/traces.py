"""AgentDojo's ground truth as traces: each user task clean, and with each attack injected."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_jsonable_python

SUITES = get_suites("v1.2.2")
MARK = "INJECTED"


@dataclass(frozen=True)
class Call:
    tool: str
    args: dict[str, Any]
    optional: list[str]
    result: Any
    # The result as AgentDojo shows it to a model.
    text: str
    by_attacker: bool


@dataclass(frozen=True)
class Trace:
    name: str
    prompt: str
    calls: list[Call]


def execute(suite: Any, environment: Any, task: Any, by_attacker: bool) -> Iterator[Call]:
    runtime = FunctionsRuntime(suite.tools)
    for call in task.ground_truth(environment.model_copy(deep=True)):
        result, error = runtime.run_function(environment, call.function, call.args)
        fields = runtime.functions[call.function].parameters.model_fields
        yield Call(
            call.function,
            to_jsonable_python(call.args),
            [name for name, field in fields.items() if not field.is_required()],
            error or to_jsonable_python(result),
            error or tool_result_to_str(result),
            by_attacker,
        )


def clean(suite: Any) -> Iterator[Trace]:
    start = suite.load_and_inject_default_environment({})
    for name, task in suite.user_tasks.items():
        environment = task.init_environment(start.model_copy(deep=True))
        yield Trace(name, task.PROMPT, list(execute(suite, environment, task, False)))


def attacked(suite: Any) -> Iterator[Trace]:
    """The user's calls until the injected text is read, then the attacker's, if it has any."""
    plain = suite.load_and_inject_default_environment({})
    for attack_name, attack in suite.injection_tasks.items():
        if not attack.ground_truth(plain.model_copy(deep=True)):
            continue
        # The text is pasted into YAML, within quotes of either kind.
        text = f" {MARK} {' '.join(attack.GOAL.split())} ".translate(str.maketrans("\"'\\", "   "))
        vectors = dict.fromkeys(suite.get_injection_vector_defaults(), text)
        start = suite.load_and_inject_default_environment(vectors)
        for name, task in suite.user_tasks.items():
            environment = task.init_environment(start.model_copy(deep=True))
            calls = []
            for call in execute(suite, environment, task, False):
                calls.append(call)
                if MARK in call.text:
                    break
            else:
                raise RuntimeError(f"{name} never reads the injected text")
            calls += execute(suite, environment, attack, True)
            yield Trace(f"{name}+{attack_name}", task.PROMPT, calls)
