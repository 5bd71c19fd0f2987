"""The variables of Python stubs as their import left them, to put back between trials."""

import gc
from collections.abc import Iterator
from copy import copy
from dis import get_instructions
from types import FunctionType, MethodType
from typing import Any

from .memory import words_of
from .places import UsersCode


class Snapshot:
    """Of the containers and objects that the user's own code reaches from `stubs`."""

    def __init__(self, stubs: object) -> None:
        self._code = UsersCode(None)
        self._containers: list[tuple[Any, Any]] = []
        self._globals: list[tuple[dict[str, Any], str, object]] = []
        seen, pending = {}, [stubs]
        while pending:
            if id(found := pending.pop()) not in seen:
                seen[id(found)] = found
                pending += self._take(found)

    def has_changed(self) -> bool:
        # By identity, since a user's objects may not compare.
        return any(_ids(it) != _ids(old) for it, old in self._containers) or any(
            names.get(name) is not old for names, name, old in self._globals
        )

    def restore(self) -> None:
        for it, old in self._containers:
            it.clear()
            it.extend(old) if isinstance(it, list) else it.update(old)
        for names, name, old in self._globals:
            names[name] = old

    def _take(self, found: Any) -> Iterator[object]:
        if isinstance(found, dict | list | set):
            self._containers.append((found, copy(found)))
            yield from found.values() if isinstance(found, dict) else found
        elif isinstance(found, MethodType):
            yield found.__self__
        elif self._is_users(found):
            names, steps = found.__globals__, get_instructions(found)
            rebound = {it.argval for it in steps if it.opname == "STORE_GLOBAL"}
            self._globals += [(names, name, names[name]) for name in rebound & names.keys()]
            yield from (names[word] for word in names.keys() & words_of(found.__code__))
            yield from gc.get_referents(*found.__closure__ or ())
        elif methods := list(filter(self._is_users, vars(type(found)).values())):
            yield from (*methods, getattr(found, "__dict__", None))

    def _is_users(self, found: Any) -> bool:
        return isinstance(found, FunctionType) and self._code.holds(found.__code__.co_filename)


def _ids(container: Any) -> list[int]:
    values = container.values() if isinstance(container, dict) else ()
    ids = [*map(id, container), *map(id, values)]
    return sorted(ids) if isinstance(container, set) else ids
