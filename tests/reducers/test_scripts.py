"""A counterexample spells each value so that running it makes an equal one."""

import math
import operator
from collections import defaultdict
from datetime import date
from http import HTTPStatus
from pathlib import Path

import pytest

from stepstorm.fixtures.reducers import corners
from stepstorm.harness.reducers.checks.scripts import Script
from stepstorm.harness.reducers.inputs.expressions import Group, Leaf, Part, Sentinel
from stepstorm.harness.reducers.reducer import Reducer


def made_by(expr):
    script = Script(Reducer("add", operator.add, home=("operator", "add")))
    line = f"value = {script.value(expr)}"
    exec(script.text([line]), names := {})
    return names["value"]


@pytest.mark.parametrize(
    "value",
    [
        HTTPStatus.OK,
        math.inf,
        date(2024, 1, 1),
        Path("a/b"),
        {"a": {1}, "b": set(), "c": (1,), "d": frozenset({1})},
        corners.Order(1, "shipped", "post", 1),
        "a" + "x" * 50,
        "x " * 50,
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value(value):
    assert made_by(Leaf(value)) == value


def test_a_sentinel_is_itself():
    assert made_by(Leaf(Sentinel(corners.__name__, "DELETE"))) is corners.DELETE


def test_a_defaultdict_keeps_its_factory():
    made = made_by(Group(defaultdict, "pairs", (Part(Leaf(1), Leaf("a")),), factory=int))
    assert (made, made.default_factory) == ({"a": 1}, int)


def test_many_updates_are_applied_in_order():
    script = Script(Reducer("add", operator.add, home=("operator", "add")))
    line = f"value = {script.apply('[0]', '[1]', '[2]', '[3]')}"
    exec(script.text([line]), names := {})
    assert names["value"] == [0, 1, 2, 3]
