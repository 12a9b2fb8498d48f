"""A Python function behind the gate."""

import asyncio
import copy
import functools
import inspect
from collections.abc import Callable, Collection
from decimal import Decimal
from inspect import Parameter
from typing import Any

from . import _native, _schema
from ._calls import Link, Proposal, Scope
from ._errors import Denied
from ._values import hints, revived

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_PLAIN = frozenset({str, int, float, bool, type(None)})
_IMMUTABLE = _PLAIN | {Decimal}
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_PASSING: dict[object, str] = {
    Parameter.VAR_POSITIONAL: "*",
    Parameter.KEYWORD_ONLY: "{0}=",
    Parameter.VAR_KEYWORD: "**",
}


class _Unfit(Exception):
    """The arguments cannot be judged, or the function could not take them."""

    def __init__(self, flaw: str, named: dict[str, Any] | None = None) -> None:
        self.flaw = flaw
        self.named = named


class GatedFunction:
    """A function, with the contract that its signature and `entry` imply."""

    def __init__(
        self,
        link: Link,
        function: Callable[..., Any],
        name: str,
        entry: dict[str, Any],
        ignore: Collection[str],
        durable: bool,
        wait: float,
    ) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{name} is a generator, and would act after its call had ended")
        self.link, self.function, self.name = link, function, name
        self.durable, self.wait = durable, wait
        self.is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
            type(function).__call__
        )
        self.signature = inspect.signature(function)
        self.gather, self.spread = _binders(name, self.signature)
        parameters = self.signature.parameters
        if stray := set(ignore) - set(parameters):
            raise TypeError(f"{name} has no parameter {min(stray)!r} to ignore")
        ignored = {*ignore, *({"self", "cls"} & set(list(parameters)[:1]))}
        self.ignored = ignored
        self.judged = [own for own in parameters.values() if own.name not in ignored]
        self.defaults = {
            own.name: own.default for own in self.judged if own.default is not Parameter.empty
        }
        kinds = hints(inspect.unwrap(function))
        self.revive = functools.partial(revived, kinds.get("return"))
        self.stated = entry
        schema = _schema.of_parameters(self.judged, kinds)
        self.tool = _native.Tool(name, {"schema": schema, **entry})

    def wrapper(self) -> Callable[..., Any]:
        """What takes the function's place."""

        def gated(*args: Any, **kwargs: Any) -> Any:
            return self.call(self.link.scope.get(), None, (args, kwargs))

        async def gated_async(*args: Any, **kwargs: Any) -> Any:
            return await self.call(self.link.scope.get(), None, (args, kwargs))

        wrapper = functools.wraps(self.function)(gated_async if self.is_async else gated)
        vars(wrapper)["__seamgate__"] = self
        return wrapper

    def call(self, scope: Scope, id: str | None, given: Arguments) -> Any:
        """Makes the call; for an async function, gives the coroutine that does."""
        if scope.admitted and self._is_judged(scope.admitted.pop(self.name, None), given):
            return self.function(*given[0], **given[1])
        if self.durable:
            scope = scope._replace(durable=True)
        try:
            bound, named = self._bind(given)
        except _Unfit as unfit:
            refuse = functools.partial(self._refuse, scope, unfit)
        else:
            proposal = Proposal(
                self.link, scope, self.tool, named, id, self.wait, revive=self.revive
            )
            execute = functools.partial(self.spread, self.function, bound)
            return proposal.perform_async(execute) if self.is_async else proposal.perform(execute)
        return asyncio.to_thread(refuse) if self.is_async else refuse()

    def _is_judged(self, admitted: object, given: Arguments) -> bool:
        """Whether this is the call that an adapter let through, but for the framework's parsing."""
        if not isinstance(admitted, dict):
            return False
        plain = (item for item in self._by_name(given).items() if type(item[1]) in _PLAIN)
        return all(admitted.get(name, value) == value for name, value in plain)

    def _by_name(self, given: Arguments) -> dict[str, Any]:
        """The arguments as they were given, whether or not they fit."""
        names = (name for name, own in self.signature.parameters.items() if own.kind in _POSITIONAL)
        every = {**self.defaults, **dict(zip(names, given[0], strict=False)), **given[1]}
        return {name: own for name, own in every.items() if name not in self.ignored}

    def _bind(self, given: Arguments) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments as the function will get them, and the same objects by name."""
        try:
            bound = self.gather(*given[0], **given[1])
        except TypeError as error:
            raise _Unfit(str(error), self._by_name(given)) from None
        named = {}
        for parameter in self.judged:
            name = parameter.name
            value = bound[name]
            if type(value) not in _IMMUTABLE:
                value = bound[name] = _private(name, value)
            if parameter.kind is not Parameter.VAR_KEYWORD:
                named[name] = value
            elif twice := named.keys() & value.keys():
                raise _Unfit(f"`args.{min(twice)}` is given twice")
            else:
                named.update(value)
        return bound, named

    def _refuse(self, scope: Scope, unfit: _Unfit) -> None:
        native = self.link.native
        # The contract's refusal says more, such as which name was meant.
        if unfit.named is not None:
            asked = scope.run, self.tool, unfit.named
            if native.check(*asked).code == "contract":
                answer = native.before(*asked, None, False, False)
                if isinstance(answer, _native.Verdict):
                    raise Denied(answer)
                if isinstance(answer, _native.Call):
                    native.after(answer, "not_run", unfit.flaw)
        raise Denied(native.refuse(scope.run, self.tool, unfit.flaw))


def _binders(
    name: str, signature: inspect.Signature
) -> tuple[Callable[..., dict[str, Any]], Callable[..., Any]]:
    """One function that gathers a call's arguments by name, and one that makes the call from those.

    Python binds arguments many times faster than `inspect` does, so both are compiled, as
    `dataclasses` compiles `__init__`. Their text holds only the parameters' names.
    """
    every = signature.parameters.values()
    bare = inspect.Signature([Parameter(own.name, own.kind) for own in every])
    names = ", ".join(f"{own.name!r}: {own.name}" for own in every)
    gather = eval(f"lambda {str(bare)[1:-1]}: {{{names}}}")
    optional = [own for own in every if own.default is not Parameter.empty]
    gather.__defaults__ = tuple(own.default for own in optional if own.kind in _POSITIONAL)
    gather.__kwdefaults__ = {own.name: own.default for own in optional}
    gather.__qualname__ = name
    passed = (f"{_PASSING.get(own.kind, '')}bound[{{0!r}}]".format(own.name) for own in every)
    return gather, eval(f"lambda function, bound: function({', '.join(passed)})")


def _private(name: str, value: object) -> object:
    """A copy that nobody else can change between the verdict and the call."""
    try:
        return copy.deepcopy(value)
    except RecursionError:
        raise _Unfit(f"`args.{name}` is not JSON: it is nested too deeply") from None
    except Exception as error:
        raise _Unfit(f"`args.{name}` is not JSON: {error}") from None
