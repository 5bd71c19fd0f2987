"""What is worked out from a thing that no longer changes is kept with it, and dies with it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Owner = TypeVar("Owner")
T = TypeVar("T")

MEMO_SLOTS = ("_memo",)
"""A slot is no field, so copies, comparisons and files leave the memo out."""


class Remembers:
    __slots__ = MEMO_SLOTS


def once(compute: Callable[[Owner], T], owner: Owner) -> T:
    """`compute(owner)`, shared by all who ask, so none may change it. `owner` has MEMO_SLOTS."""
    memo: dict[object, Any]
    try:
        memo = object.__getattribute__(owner, "_memo")
    except AttributeError:
        object.__setattr__(owner, "_memo", memo := {})
    if compute not in memo:
        memo[compute] = compute(owner)
    found: T = memo[compute]
    return found


def remembered(method: Callable[[Owner], T]) -> Callable[[Owner], T]:
    return wraps(method)(lambda owner: once(method, owner))
