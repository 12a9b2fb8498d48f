"""Arguments and results that JSON lacks, and the schemas of annotations."""

import datetime as dt
from collections import OrderedDict
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, TypedDict
from uuid import UUID

import pytest
from pydantic import BaseModel, Field

from seamgate import Denied
from support import gate_on


class Colour(Enum):
    RED = "red"


class Order(BaseModel):
    total: Decimal = Field(gt=0, alias="sum")
    hidden: int = Field(default=7, exclude=True)


@dataclass
class Node:
    day: dt.date
    next: "Node | None" = None


class Address(TypedDict):
    city: str


DAY = dt.date(2027, 1, 2)


def cycle():
    items = []
    items.append(items)
    return items


def nested(depth, width=1):
    value = 0
    for _ in range(depth):
        value = [value] * width
    return value


@pytest.mark.parametrize(
    ("value", "judged"),
    [
        (Decimal("19.99"), 19.99),
        (Decimal("600.00"), 600),
        (Decimal("500.00000000000000001"), "500.00000000000000001"),
        (Decimal("1E+999999"), "1E+999999"),
        (2**63 + 1, 2**63 + 1),
        (DAY, "2027-01-02"),
        (dt.timedelta(minutes=1), 60),
        (Colour.RED, "red"),
        (Path("a/b"), "a/b"),
        ({"b", "a"}, ["a", "b"]),
        (OrderedDict({1: (2,)}), {"1": [2]}),
        (Order(sum="5.5"), {"total": 5.5, "hidden": 7}),
        (Node(DAY), {"day": "2027-01-02", "next": None}),
        (nested(95), nested(95)),
    ],
)
def test_an_argument_is_judged_as_json_and_received_as_itself(gate, dana, value, judged):
    tool = gate.tool("send", tier="outbound", wait=0.001)(lambda value: value)
    with pytest.raises(Exception, match="Ticket"):
        tool(value)
    (ticket,) = dana.tickets()
    assert ticket["action"]["args"] == {"value": judged}
    dana.approve(ticket["id"])
    received = tool(value)
    assert (received, type(received)) == (value, type(value))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: float("nan"), "`args.value` is not JSON: it is NaN"),
        (lambda: {"a": [float("inf")]}, "`args.value.a[0]` is not JSON"),
        (lambda: Decimal("sNaN"), "`args.value` is not JSON"),
        (cycle, "`args.value[0]` is not JSON: it contains itself"),
        (lambda: nested(200), "nested deeper than 100"),
        (lambda: nested(100_000), "`args.value` is not JSON: it is nested too deeply"),
        (lambda: nested(60, width=2), "larger than 64 MiB"),
        (lambda: 2**64, "past 64 bits"),
        (lambda: "\ud800", "half a character"),
        (lambda: b"bytes", "type bytes"),
        (lambda: (n for n in "ab"), "`args.value` is not JSON"),
        (lambda: {1: "a", "1": "b"}, "the key `1` twice"),
        (lambda: {(1, 2): "a"}, "is not text"),
    ],
)
def test_an_argument_that_is_not_json_is_named_and_nothing_runs(paid, dana, make, words):
    gate = gate_on("{default: allow, on_error: allow}")
    with pytest.raises(Denied) as caught:
        gate.tool("find")(lambda value: paid.append(1))(make())
    assert words in caught.value.verdict.fault["message"]
    assert dana.log()[0]["code"] == gate.check("find", {"value": make()}).code == "fault"
    assert paid == []


def test_a_decimal_is_never_rounded_under_a_threshold(gate):
    assert not gate.check("issue_refund", {"amount": Decimal("500.00000000000000001")})


def test_a_change_after_the_verdict_does_not_reach_the_tool(gate):
    recipients = ["a@example.com"]

    @gate.tool(tier="read")
    def look_up(to):
        recipients.append("b@example.org")
        return to

    assert look_up(recipients) == ["a@example.com"]


@pytest.mark.parametrize(
    ("kind", "fits", "unfit"),
    [
        (int, 5, 5.5),
        (bool, True, 1),
        (Decimal, Decimal(10) / 3, "much"),
        (str | None, None, 5),
        (int | list[str], ["a"], [5]),
        (list[list[int]], [[1]], [["a"]]),
        (tuple[int, str], (1, "a"), (1, "a", 2)),
        (dict[str, int], {"a": 1}, {"a": "b"}),
        (Literal["a", "b"], "a", "c"),
        (Colour | None, Colour.RED, "blue"),
        (Annotated[int, Field(le=5)], 5, 6),
        (Address, {"city": "Oslo"}, {"city": "Oslo", "cty": "Rome"}),
        (Order, Order(sum=1), Order.model_construct(total=-1)),
        (Node, Node(DAY, Node(DAY)), Node(5)),
    ],
)
def test_an_annotation_is_a_contract(gate, kind, fits, unfit):
    def find(value, other=None): ...

    find.__annotations__ = {"value": kind, "other": "NotDefinedAnywhere"}
    gate.tool(tier="read")(find)
    codes = [gate.check("find", {"value": value}).code for value in (fits, unfit)]
    assert codes == ["tier", "contract"]


@pytest.mark.parametrize(
    ("kind", "result"),
    [
        (None, None),
        (Decimal, Decimal("19.99")),
        (Order, Order(sum=5)),
        (Node | None, Node(DAY, Node(DAY))),
        (tuple[UUID, Colour], (UUID(int=1), Colour.RED)),
        (dict[int, list[dt.date]], {1: [DAY]}),
    ],
)
def test_a_recorded_result_comes_back_in_its_annotated_type(gate, paid, kind, result):
    def find():
        paid.append(1)
        return result

    find.__annotations__ = {"return": kind}
    tool = gate.tool(tier="read", durable=True)(find)
    for _ in range(2):
        with gate.run("r"):
            assert tool() == result
    assert paid == [1]


@pytest.mark.parametrize("make", [object, cycle, lambda: float("nan"), lambda: "x" * (65 << 20)])
def test_any_result_reaches_the_caller(make):
    result = make()
    assert gate_on("default: allow").tool("find")(lambda: result)() is result


def test_a_result_too_large_for_the_rules_to_see_is_withheld(gate):
    with pytest.raises(Denied, match="larger than 64 MiB"):
        gate.tool("find", tier="read")(lambda: "x" * (65 << 20))()
