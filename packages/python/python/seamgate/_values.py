"""Objects that JSON lacks: their simpler forms, and the way back from a recorded result."""

import dataclasses
import datetime as dt
import typing
from collections import deque
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import UnionType
from typing import Any
from uuid import UUID

DATED = (dt.datetime, dt.date, dt.time)
TEXTUAL = (UUID, PurePath)
# Named, so that nothing is imported for them.
_TEXTUAL_MODULES = ("ipaddress", "pydantic.networks")


def is_model(kind: object) -> bool:
    """Whether `kind` is a Pydantic model's class."""
    return isinstance(kind, type) and hasattr(kind, "__pydantic_root_model__")


def simpler(value: Any) -> object:
    """`value`, one step nearer to JSON."""
    kind = type(value)
    if isinstance(value, Decimal):
        return _number(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, DATED):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return value.total_seconds()
    if isinstance(value, TEXTUAL) or kind.__module__ in _TEXTUAL_MODULES:
        return str(value)
    if is_model(kind):
        # Not `model_dump`, whose serializers and exclusions hide what the tool will see.
        return value.root if kind.__pydantic_root_model__ else dict(iter(value))
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        # A set's own order differs between processes, and an approval would no longer fit.
        return sorted(value, key=repr)
    if isinstance(value, list | deque):
        return list(value)
    raise TypeError(f"a value of type {kind.__qualname__} has no JSON form")


def _number(value: Decimal) -> int | float | str:
    """A number if one holds `value` exactly. Otherwise text, which no condition takes for one."""
    if not value.is_finite():
        raise ValueError(f"it is {value}")
    if -(2**63) <= value < 2**64 and value == value.to_integral_value():
        return int(value)
    nearest = float(value)
    return nearest if Decimal(repr(nearest)) == value else str(value)


def hints(holder: object) -> dict[str, Any]:
    """The annotations of a function or class, without those that cannot be resolved."""
    try:
        return typing.get_type_hints(holder, include_extras=True)
    except (NameError, TypeError):
        found: dict[str, Any] = {}
        names = getattr(holder, "__globals__", {})
        for name, text in getattr(holder, "__annotations__", {}).items():
            alone = type("Alone", (), {"__annotations__": {name: text}})
            try:
                found |= typing.get_type_hints(alone, names, include_extras=True)
            except (NameError, TypeError):
                continue
        return found


def revived(kind: Any, value: Any) -> Any:
    """A recorded result as the annotation `kind` has it, or as JSON where that cannot be told."""
    try:
        return value if value is None else _revive(kind, value)
    except (TypeError, ValueError, ArithmeticError, AttributeError):
        return value


def _revive(kind: Any, value: Any) -> Any:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin is typing.Annotated:
        return revived(parts[0], value)
    if origin in (typing.Union, UnionType):
        (only,) = (part for part in parts if part is not type(None))
        return revived(only, value)
    if origin is tuple and parts and parts[-1] is not ...:
        return tuple(revived(part, item) for part, item in zip(parts, value, strict=True))
    if origin in (list, tuple, set, frozenset) and isinstance(value, list):
        return origin(revived(parts[0] if parts else Any, item) for item in value)
    if origin is dict and parts:
        key_of = int if parts[0] is int else lambda key: revived(parts[0], key)
        return {key_of(key): revived(parts[1], item) for key, item in value.items()}
    if is_model(origin):
        return origin.model_validate(value, by_name=True)
    if dataclasses.is_dataclass(origin) or typing.is_typeddict(origin):
        kinds = hints(origin)
        return kind(**{name: revived(kinds.get(name), item) for name, item in value.items()})
    if origin in DATED:
        return origin.fromisoformat(value)
    if origin is dt.timedelta:
        return dt.timedelta(seconds=value)
    if origin is Decimal:
        return Decimal(str(value))
    return origin(value) if issubclass(origin, (Enum, *TEXTUAL)) else value
