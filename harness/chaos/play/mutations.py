"""Notices nodes and reducers that change their arguments in place."""

import copy
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import BaseModel

from ..app.places import UsersCode
from ..log import Log, Mutation
from ..values import fields_of, plain

_PURE = (operator.add, operator.or_, max, min)
_ENGINES = ("langgraph.", "stepstorm.engine.")
_PROBES_PER_REDUCER = 20


class InputWatch:
    def __init__(self, state: Any, function: Any, code: UsersCode) -> None:
        self.before = plain(state)
        self._function = function
        self._code = code
        # The mapping itself is the task's own, and validation gives a model copies of most values.
        shared = None if isinstance(state, BaseModel) else fields_of(state)
        self._shared = {str(key): value for key, value in (shared or {}).items()}

    def mutated(self) -> dict[str, str]:
        now = {key: plain(value, within=(0,)) for key, value in self._shared.items()}
        return self._placed([key for key in now if now[key] != self.before.get(key, now[key])])

    def differences_from(self, first: Any) -> dict[str, str]:
        if first is self.before or not isinstance(first, dict):
            return {}
        keys = first | self.before
        return self._placed([key for key in keys if first.get(key) != self.before.get(key)])

    def _placed(self, keys: list[str]) -> dict[str, str]:
        return {key: self._code.mutation(self._function, key) for key in keys}


@contextmanager
def watched_reducer(
    log: Log, code: UsersCode, key: str, reducer: Any, current: Any, updates: Sequence[Any]
) -> Iterator[None]:
    module = getattr(reducer, "__module__", None) or ""
    log.counts["update",] += len(updates)
    if not updates or reducer in _PURE or module.startswith(_ENGINES):
        yield
        return
    name = getattr(reducer, "__name__", type(reducer).__name__)

    @contextmanager
    def watching(*arguments: Any) -> Iterator[None]:
        before = [plain(argument) for argument in arguments]
        yield
        for which, argument, old in zip(("first", "second"), arguments, before, strict=True):
            if plain(argument) != old and not log.counts["mutates", key, name]:
                log.count("mutates", key, name)
                log.mutations.append(Mutation(key, name, which, code.mutation(reducer, "")))

    if not log.point.faults and log.count("probe", key, name) <= _PROBES_PER_REDUCER:
        # Some mutate only when keys collide, which applying the same update twice brings about.
        with suppress(Exception):
            merged = reducer(*copy.deepcopy((current, updates[0])))
            merged, again = copy.deepcopy(merged), copy.deepcopy(updates[0])
            with watching(merged, again):
                reducer(merged, again)
    with watching(current, list(updates)):
        yield
