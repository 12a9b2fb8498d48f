"""The JSON Schema that a function's signature implies. What it cannot read, it leaves open."""

import collections.abc as abc
import dataclasses
import datetime as dt
import typing
from decimal import Decimal
from enum import Enum, Flag
from inspect import Parameter
from types import UnionType
from typing import Any

from ._values import DATED, TEXTUAL, hints, is_model

Schema = dict[str, Any]

# In order, since a bool is an int.
_SCALARS: list[tuple[type | tuple[type, ...], Schema]] = [
    (type(None), {"type": "null"}),
    (bool, {"type": "boolean"}),
    (int, {"type": "integer"}),
    ((float, dt.timedelta), {"type": "number"}),
    (Decimal, {"type": ["number", "string"], "pattern": r"^-?[0-9]+(\.[0-9]+)?(E[-+][0-9]+)?$"}),
    ((str, *DATED, *TEXTUAL), {"type": "string"}),
]
# The constraints of `annotated_types` and of Pydantic's `Field`.
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_LENGTHS = {"min_length": ("minLength", "minItems"), "max_length": ("maxLength", "maxItems")}


def of_parameters(parameters: abc.Iterable[Parameter], kinds: dict[str, Any]) -> Schema:
    """The schema of a call's arguments, each under its parameter's name."""
    schema: Schema = {"type": "object", "properties": {}, "required": []}
    for parameter in parameters:
        own = _of(kinds.get(parameter.name, Any), ())
        if parameter.kind is Parameter.VAR_KEYWORD:
            schema["additionalProperties"] = own
            continue
        if parameter.kind is Parameter.VAR_POSITIONAL:
            own = {"type": "array", "items": own}
        elif parameter.default is Parameter.empty:
            schema["required"].append(parameter.name)
        schema["properties"][parameter.name] = _or_null(own, parameter.default)
    return schema


def _or_null(schema: Schema, default: object) -> Schema:
    """`name: str = None` is common, and means that it may be left out."""
    return _union([schema, {"type": "null"}]) if default is None else schema


def _union(options: list[Schema]) -> Schema:
    others = [option for option in options if option != {"type": "null"}]
    if len(others) != 1 or len(options) == 1 or "type" not in others[0]:
        return {"anyOf": options} if all(options) else {}
    # A plain list of types gives the model a clearer refusal than `anyOf` does.
    named = others[0]["type"]
    return {**others[0], "type": sorted({"null", *([named] if isinstance(named, str) else named)})}


def _of(kind: Any, holders: tuple[Any, ...]) -> Schema:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin is typing.Annotated:
        return _constrained(_of(parts[0], holders), parts[1:])
    if origin in (typing.Union, UnionType):
        return _union([_of(part, holders) for part in parts])
    if origin is typing.Literal:
        return {"enum": list(parts)}
    if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
        return _of(parts[0], holders)
    if isinstance(origin, typing.NewType):
        return _of(origin.__supertype__, holders)
    if not isinstance(origin, type) or origin in holders:
        return {}
    return _of_class(origin, parts, (*holders, origin))


def _of_class(kind: Any, parts: tuple[Any, ...], holders: tuple[Any, ...]) -> Schema:
    if issubclass(kind, Enum):
        # A flag's combinations are not among its members.
        return {} if issubclass(kind, Flag) else {"enum": list(kind)}
    for scalar, schema in _SCALARS:
        if issubclass(kind, scalar):
            return dict(schema)
    if is_model(kind):
        fields = {
            name: _or_null(_constrained(_of(own.annotation, holders), own.metadata), own.default)
            for name, own in kind.model_fields.items()
        }
        return fields["root"] if kind.__pydantic_root_model__ else _instance(fields)
    if dataclasses.is_dataclass(kind):
        kinds = hints(kind)
        each = dataclasses.fields(kind)
        return _instance(
            {own.name: _or_null(_of(kinds.get(own.name), holders), own.default) for own in each}
        )
    if hasattr(kind, "__required_keys__"):
        kinds = hints(kind)
        names = sorted(kind.__required_keys__ | kind.__optional_keys__)
        properties = {name: _of(kinds.get(name), holders) for name in names}
        required = [name for name in sorted(kind.__required_keys__) if not _optional(kinds, name)]
        return {"type": "object", "properties": properties, "required": required}
    if issubclass(kind, abc.Mapping):
        inner = _of(parts[1], holders[:-1]) if len(parts) == 2 else {}
        return {"type": "object", "additionalProperties": inner}
    if kind is tuple and parts and parts[-1] is not ...:
        items = [_of(part, holders[:-1]) for part in parts]
        return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}
    if issubclass(kind, abc.Sequence | abc.Set):
        return {"type": "array", "items": _of(parts[0], holders[:-1]) if parts else {}}
    return {}


def _optional(kinds: dict[str, Any], name: str) -> bool:
    """Under postponed annotations, a TypedDict does not know its own `NotRequired` keys."""
    return getattr(typing.get_origin(kinds.get(name)), "_name", None) == "NotRequired"


def _instance(properties: dict[str, Schema]) -> Schema:
    """A subclass may have more fields."""
    return {"type": "object", "properties": properties, "additionalProperties": True}


def _constrained(schema: Schema, marks: abc.Iterable[object]) -> Schema:
    for mark in marks:
        schema = _constrained(schema, getattr(mark, "metadata", ()))
        for name, keyword in _BOUNDS.items():
            if isinstance(bound := getattr(mark, name, None), int | float | Decimal):
                schema = {**schema, keyword: bound}
        for name, keywords in _LENGTHS.items():
            if isinstance(length := getattr(mark, name, None), int):
                schema = {**schema, **dict.fromkeys(keywords, length)}
        if isinstance(pattern := getattr(mark, "pattern", None), str):
            schema = {**schema, "pattern": pattern}
    return schema


def with_defaults(schema: Any, value: Any, root: Schema) -> Any:
    """`value`, with the defaults that a framework will fill in from `schema`."""
    schema = _followed(schema, root)
    options = [own for own in schema.get("anyOf", ()) if own != {"type": "null"}]
    if len(options) == 1:
        return with_defaults(options[0], value, root)
    if isinstance(value, list) and "items" in schema:
        return [with_defaults(schema["items"], item, root) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    filled = {name: with_defaults(properties.get(name), own, root) for name, own in value.items()}
    for name, own in properties.items():
        if not isinstance(own, dict):
            continue
        if own.get("default") is not None:
            filled.setdefault(name, own["default"])
        # A strict schema lists an optional argument as required, and leaves its null default out.
        elif _is_nullable(own) and ("default" in own or name in schema.get("required", ())):
            filled.setdefault(name, None)
    return filled


def _is_nullable(schema: Schema) -> bool:
    options = schema.get("anyOf", [schema])
    return any(isinstance(own, dict) and "null" in own.get("type", ()) for own in options)


def _followed(schema: Any, root: Schema) -> Schema:
    if isinstance(schema, dict) and isinstance(path := schema.get("$ref"), str):
        schema = root
        for step in path.split("/")[1:]:
            schema = schema.get(step) if isinstance(schema, dict) else None
    return schema if isinstance(schema, dict) else {}
