"""Known reducers apply many updates in one pass, to the result of applying them one by one."""

import copy
import operator
from collections import Counter
from functools import reduce

import pytest

from stepstorm.engine import REMOVE_ALL_MESSAGES, HumanMessage, RemoveMessage, add_messages
from stepstorm.engine.state import reduce_updates


def said(key, text=""):
    return HumanMessage(text, id=key)


@pytest.mark.parametrize(
    ("reducer", "parts"),
    [
        (operator.add, [[1], [], [2, 3]]),
        (operator.concat, [(1,), (2,), (3,)]),
        (operator.add, ["a", "b", "c"]),
        (operator.add, [1, 2, 3]),
        (operator.or_, [{"a": 1, "b": 1}, {"c": 2}, {"a": 3}]),
        (operator.or_, [{1}, {2}, {1, 3}]),
        (operator.or_, [frozenset({1}), {2}, {3}]),
        (operator.or_, [Counter(a=3), Counter(a=1), Counter(a=2)]),
        (operator.sub, [{1, 2}, {2}, {3}]),
        (add_messages, [[said("a"), said("b")], RemoveMessage("a"), said("a", "back")]),
        (add_messages, [[said("a")], [RemoveMessage("a"), said("b"), said("a")], said("b", "new")]),
        (add_messages, [[said("a")], [RemoveMessage("a"), RemoveMessage(REMOVE_ALL_MESSAGES)], []]),
    ],
)
def test_one_pass_equals_one_by_one(reducer, parts):
    before = copy.deepcopy(parts)
    assert repr(reduce_updates(reducer, parts[0], parts[1:])) == repr(reduce(reducer, before))
    assert parts == before


def test_what_fails_one_by_one_still_fails():
    with pytest.raises(TypeError):
        reduce_updates(operator.add, [1], [[2], (3,)])
    with pytest.raises(ValueError, match="cannot be removed"):
        reduce_updates(add_messages, [said("a")], [RemoveMessage("a"), RemoveMessage("a")])
