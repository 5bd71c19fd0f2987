"""Whether a reducer doubles a value that it is handed back. It is tried on a few small values."""

from collections import abc
from collections.abc import Callable
from contextlib import nullcontext, suppress
from copy import deepcopy
from types import SimpleNamespace
from typing import Any, Literal

from ..isolation.guard import Allowed, Guard
from ..usercode.hints import base_type
from ..usercode.structure import Key

_HARMLESS = ("_operator", "langgraph.", "stepstorm.engine.")
"""Their reducers need no guard, which takes a moment to set up."""


def _samples(key: Key) -> list[tuple[Any, Any]]:
    """Pairs of an empty value and an update."""
    fields = {"id": "a", "role": "user", "content": "a"}
    lists: list[Any] = [([], [item]) for item in ("a", fields, SimpleNamespace(**fields))]
    dicts: list[Any] = [({}, {"a": item}) for item in (1, ["a"])]
    by_type: dict[Any, list[Any]] = {
        **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping), dicts),
        tuple: [((), ("a",))],
        set: [(set(), {"a"})],
        frozenset: [(frozenset(), {"a"})],
        int: [(0, 3)],
        float: [(0.0, 3.0)],
        str: [("", "a")],
        bool: [(False, True)],
    }
    return by_type.get(base_type(key.annotation), lists)


def _answers(key: Key, question: Callable[..., object]) -> list[bool]:
    """For each sample. The question gets the reducer, the empty value, and that once updated."""
    reducer, answers = key.reducer, []
    if reducer is None:
        return []

    def reduce(value: Any, update: Any) -> Any:
        return reducer(deepcopy(value), deepcopy([update] if key.batched else update))

    is_known = str(getattr(reducer, "__module__", "")).startswith(_HARMLESS)
    with nullcontext() if is_known else Guard(Allowed()).active():
        for empty, update in _samples(key):
            with suppress(Exception):  # The sample is not of the kind that it takes.
                answers.append(bool(question(reduce, empty, reduce(empty, update))))
    return answers


def doubles(key: Key) -> Literal["sure", "maybe", "never"]:
    answers = _answers(key, lambda reduce, empty, once: reduce(once, once) != once)
    if answers and all(answers):
        return "sure"
    # One that tells items apart by their ids doubles only those that have none. LangGraph gives an
    # id to each message that is written to a `DeltaChannel`.
    return "maybe" if any(answers) and not key.batched else "never"


def keeps(key: Key) -> bool:
    """Whether what the key held survives a write."""
    return any(_answers(key, lambda reduce, empty, once: reduce(once, empty) != empty))
