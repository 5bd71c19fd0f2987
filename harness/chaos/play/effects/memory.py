"""What a call of a named function does to the data that it can reach in memory."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...app.places import UsersCode
from ...log import MemoryChange
from ...values import GENERATED, leaves, plain

_Snapshot = dict[tuple[object, ...], Any]

_MAX_VALUES = 20_000
_MAX_DEPTH = 12
_SCALARS = (str, bytes, int, float, type(None))
_POSITION = object()


class MemoryWatch:
    """Made before the call: the function's own variables, its object and its arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        given: tuple[Any, ...],
        arguments: dict[str, Any],
        code: UsersCode,
        call_id: str,
    ) -> None:
        """`arguments` are the `given` values as plain data, without `self`."""
        self._roots = [inspect.unwrap(function), *given]
        self._code = code
        self._call_id = call_id
        self._arguments = {str(leaf) for _, leaf in leaves(arguments) if leaf not in (None, "")}
        # Data that is passed in holds the arguments whatever the function does.
        self._stores = {
            n
            for n, root in enumerate(self._roots)
            if (data := plain(root)) not in arguments.values() or data == f"<{type(root).__name__}>"
        }
        self._constants: set[str] = set()
        self._before = self._snapshot()

    def change(self) -> MemoryChange:
        """`sets` if it left values under keys that it was given, which a repeat leaves again."""
        before, after = self._before, self._snapshot()
        if max(len(before), len(after)) >= _MAX_VALUES:
            return "unseen"
        for path, value in after.items():
            if path in before:
                if self._has_grown(before[path], value):
                    return "adds"
            elif path[:-1] in before and not self._is_given(path[-1]):
                return "adds"
        # A module that stays loaded may have the values from an earlier sweep.
        kept = {
            str(part)
            for path, it in after.items()
            if path[0] in self._stores
            for part in (path[-1], it)
        }
        is_stored = len(self._arguments) > 1 and self._arguments <= kept
        return "sets" if after != before or is_stored else "unseen"

    def _has_grown(self, old: Any, new: Any) -> bool:
        if old == new or type(new) is bool or str(new) in self._arguments:
            return False
        if isinstance(old, int | float) and isinstance(new, int | float):
            return not GENERATED.search(str(new))
        return isinstance(old, str) and isinstance(new, str) and bool(old) and new.startswith(old)

    def _is_given(self, key: object) -> bool:
        """Would a repeat use this key again?"""
        if isinstance(key, tuple):
            return _POSITION not in key and any(map(self._is_given, key))
        parts = filter(None, (*self._arguments, self._call_id))
        is_derived = isinstance(key, str) and any(part in key for part in parts)
        return is_derived or key in self._constants or str(key) in self._arguments

    def _snapshot(self) -> _Snapshot:
        seen: set[int] = set()
        rows = (row for n, root in enumerate(self._roots) for row in self._rows(root, (n,), seen))
        return dict(islice(rows, _MAX_VALUES))

    def _rows(self, value: Any, path: tuple[object, ...], seen: set[int]) -> Iterator[Any]:
        if isinstance(value, _SCALARS):
            yield path, value
        elif id(value) not in seen and len(path) < _MAX_DEPTH:
            seen.add(id(value))
            yield path, type(value)
            for key, part in self._parts(value):
                yield from self._rows(part, (*path, key or repr(key)), seen)

    def _parts(self, value: Any) -> list[tuple[object, Any]]:
        """Of built-in containers and the user's own objects. A library's may change by itself."""
        if isinstance(value, dict):
            return list(islice(dict.items(value), _MAX_VALUES))
        if isinstance(value, set):
            return [(member, None) for member in islice(value, _MAX_VALUES)]
        if isinstance(value, list | tuple | deque):
            return [((_POSITION, n), item) for n, item in enumerate(islice(value, _MAX_VALUES))]
        if inspect.ismethod(value):
            return [("function", value.__func__), ("self", value.__self__)]
        if isinstance(value, FunctionType):
            is_users = self._code.holds(value.__code__.co_filename)
            return list(self._variables(value).items()) if is_users else []
        kind = value if isinstance(value, type | ModuleType) else type(value)
        if not self._code.holds(getattr(inspect.getmodule(kind), "__file__", None)):
            return []
        names = (vars(kind), getattr(value, "__dict__", {}))
        parts = {name: part for own in names for name, part in own.items() if name[:2] != "__"}
        cached = (
            name
            for base in kind.__mro__
            for name, it in vars(base).items()
            if isinstance(it, cached_property)
        )
        for name in cached:  # To fill in one of these stores nothing.
            parts.pop(name, None)
        self._constants.update(parts)
        return list(parts.items())

    def _variables(self, function: FunctionType) -> Mapping[str, Any]:
        code = function.__code__
        self._constants.update(it for it in code.co_consts if isinstance(it, str))
        codes = [code, *(it for it in code.co_consts if isinstance(it, CodeType))]
        names = [name for it in codes for name in it.co_names if name in function.__globals__]
        self._constants.update(names)
        found = {name: function.__globals__[name] for name in names}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            found[name] = cell.cell_contents if cell != type(cell)() else None
        return found
