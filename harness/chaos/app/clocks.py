"""Puts the application, and the libraries that it uses, on one virtual clock.

freezegun would do it, but the datetimes that it makes come back from a checkpoint as strings,
and pydantic cannot define a model under it. Here the date classes stay what they are.
"""

import ctypes
import gc
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, date, datetime, tzinfo
from types import BuiltinFunctionType, ModuleType
from typing import Any

from ...sim.stand_ins import TIME_FUNCTIONS
from ..patching import Patch

_HARNESS = "stepstorm.harness."


# These have the names of the methods that they replace, under which they are pickled.
def now(cls: type[datetime], tz: tzinfo | None = None) -> datetime:
    return cls.fromtimestamp(time.time(), tz)


def utcnow(cls: type[datetime]) -> datetime:
    return cls.fromtimestamp(time.time(), UTC).replace(tzinfo=None)


def today(cls: type[date]) -> date:
    return cls.fromtimestamp(time.time())


@contextmanager
def virtual_dates() -> Iterator[None]:
    """`datetime.now` and its kin read `time.time`, whoever calls them."""
    with ExitStack() as undo:
        for kind, method in ((datetime, now), (datetime, utcnow), (date, today)):
            undo.callback(_set_method, kind, method.__name__, vars(kind)[method.__name__])
            _set_method(kind, method.__name__, classmethod(method))
        yield


def _set_method(kind: type, name: str, method: object) -> None:
    """`setattr` refuses a class that is written in C."""
    (attributes,) = gc.get_referents(vars(kind))
    replaced = attributes[name]  # The interpreter's caches point to it until they are told.
    attributes[name] = method
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
    del replaced


def _defaulting_to_now(convert: Callable[[float], Any]) -> Callable[..., Any]:
    return lambda seconds=None: convert(time.time() if seconds is None else seconds)


_real_asctime, _real_strftime = time.asctime, time.strftime
_DATE_FUNCTIONS: dict[str, Any] = {
    "time": TIME_FUNCTIONS["time"],
    "time_ns": TIME_FUNCTIONS["time_ns"],
    "asctime": lambda moment=None: _real_asctime(moment or time.localtime()),
    "strftime": lambda layout, moment=None: _real_strftime(layout, moment or time.localtime()),
    **{name: _defaulting_to_now(getattr(time, name)) for name in ("ctime", "gmtime", "localtime")},
}
_TIMERS: dict[str, Any] = {
    "perf_counter": TIME_FUNCTIONS["monotonic"],
    "perf_counter_ns": TIME_FUNCTIONS["monotonic_ns"],
    **TIME_FUNCTIONS,
}
# Libraries keep the timers that they have imported by name: `threading` really waits by them.
_FOR_LIBRARIES = {id(getattr(time, name)): new for name, new in _DATE_FUNCTIONS.items()}
_FOR_USERS = _FOR_LIBRARIES | {id(getattr(time, name)): new for name, new in _TIMERS.items()}

_scanned: set[str] = set()
_imported_by_name: list[tuple[ModuleType, str]] = []


def patches(modules: Iterable[ModuleType]) -> Iterator[Patch]:
    """For the `time` module, and for each `from time import ...`."""
    own = [(module, name) for module in (time, *modules) for name in _names_in(module, _FOR_USERS)]
    for module, name in (*own, *_in_libraries()):
        if name in vars(module):
            yield module, name, lambda original: _FOR_USERS.get(id(original), original)


def _in_libraries() -> list[tuple[ModuleType, str]]:
    """Each module is searched once, since there are thousands."""
    for key in sys.modules.keys() - _scanned:
        _scanned.add(key)
        if type(module := sys.modules.get(key)) is ModuleType and not key.startswith(_HARNESS):
            _imported_by_name.extend((module, name) for name in _names_in(module, _FOR_LIBRARIES))
    return _imported_by_name


def _names_in(module: ModuleType, stand_ins: dict[int, object]) -> list[str]:
    """By type first, since each call of `id` is an event for the guard's audit hook."""
    items = list(vars(module).items())
    return [name for name, it in items if type(it) is BuiltinFunctionType and id(it) in stand_ins]
