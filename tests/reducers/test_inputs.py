"""The input generator on its own: what it reads from hints and code, and what it makes of that."""

import operator
from collections import Counter, abc
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, Optional, TypedDict, TypeVar
from uuid import UUID

import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from pydantic import Field as Limits
from typing_extensions import TypeAliasType

from stepstorm.harness.reducers.inputs.cases import cases_of
from stepstorm.harness.reducers.inputs.code_facts import facts_of
from stepstorm.harness.reducers.inputs.expressions import build
from stepstorm.harness.reducers.inputs.shapes import shape_of
from stepstorm.harness.reducers.inputs.signatures import signatures_of
from stepstorm.harness.reducers.reducer import Field, Options, Reducer

Number = TypeVar("Number", bound=float)
Names = TypeAliasType("Names", list[str])


class Mode(Enum):
    FAST = "fast"


class Hit(TypedDict):
    score: float


@dataclass
class Node:
    parent: Optional["Node"]


def updates_for(function, hint=None):
    reducer = Reducer("it", function, (Field("key", hint, function),) if hint else ())
    signatures = signatures_of(reducer, facts := facts_of(function), Options(1, 20))[:1]
    return [build(it) for case in cases_of(signatures, facts, 1, 20) for it in case.updates]


@pytest.mark.parametrize(
    ("hint", "is_valid"),
    [
        (Number, lambda it: type(it) is float),
        (Names, lambda it: type(it) is list and all(type(name) is str for name in it)),
        (Node, lambda it: it.parent is None or type(it.parent) is Node),
        (Fraction, lambda it: type(it) is Fraction),
        (range, lambda it: type(it) is range),
        (abc.Callable[[], int], callable),
        (Counter[UUID], lambda it: all(type(key) is UUID for key in it)),
        (RemoveMessage, lambda it: it.id in ("1", "2", "__remove_all__")),
    ],
)
def test_updates_are_of_the_hinted_type(hint, is_valid):
    def last(left: int, right: hint):
        return right

    updates = updates_for(last)
    assert len(updates) > 20
    assert all(map(is_valid, updates))


def test_a_pattern_that_no_usual_text_matches_is_left_to_hypothesis():
    assert shape_of(Annotated[str, Limits(pattern="^[0-9]+$")]).cls.pattern == "^[0-9]+$"


def test_the_key_s_type_fills_the_gaps_in_the_function_s_hints():
    def merge(left: dict[str, Any], right: dict[str, Any]):
        return left | right

    def last(left: dict, right: dict):
        return right

    counts = [it for update in updates_for(merge, dict[str, int]) for it in update.values()]
    assert {type(it) for it in counts} == {int}
    assert {key for update in updates_for(last, Hit) for key in update} == {"score"}


def test_messages_get_the_lesser_fields_that_the_reducer_names():
    def usage(left: list[AIMessage], right: AIMessage):
        return right.response_metadata

    assert any(update.response_metadata for update in updates_for(usage))


def test_a_window_s_size_is_a_length_to_exceed():
    def window(left: list[int], right: list[int]):
        return (left + right)[-40:]

    assert max(map(len, updates_for(window))) > 40


def test_constants_are_found_behind_partials_methods_and_containers():
    table, by_name = {"key": [Mode.FAST]}, operator.itemgetter("name")

    class Merger:
        def merge(self, left, right, word):
            return table, by_name, word

    facts = facts_of(partial(Merger().merge, word="given"))
    assert sorted(facts.texts) == ["fast", "given", "key", "name"]
