"""Puts the application's own modules on the virtual clock.

freezegun would do more, but the datetimes that it makes come back from a checkpoint as strings,
and pydantic cannot define a model under it. These stand-ins only ever return real datetimes.
"""

import datetime as real
import time
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from ...sim.stand_ins import TIME_FUNCTIONS
from ..patching import Patch


class _StandIn(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, real.datetime)


class _Datetime(real.datetime, metaclass=_StandIn):
    def __new__(cls, *args: Any, **options: Any) -> Any:
        return real.datetime(*args, **options)

    @classmethod
    def now(cls, tz: real.tzinfo | None = None) -> Any:
        return real.datetime.fromtimestamp(time.time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(real.UTC).replace(tzinfo=None)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        return handler(real.datetime)


_MODULE = ModuleType("datetime")
vars(_MODULE).update(vars(real), datetime=_Datetime)


def _defaulting_to_now(convert: Callable[[float], Any]) -> Callable[..., Any]:
    return lambda seconds=None: convert(time.time() if seconds is None else seconds)


_real_strftime = time.strftime
_MORE_TIME_FUNCTIONS: dict[str, Any] = {
    "perf_counter": TIME_FUNCTIONS["monotonic"],
    "perf_counter_ns": TIME_FUNCTIONS["monotonic_ns"],
    "strftime": lambda layout, moment=None: _real_strftime(layout, moment or time.localtime()),
    **{name: _defaulting_to_now(getattr(time, name)) for name in ("ctime", "gmtime", "localtime")},
}
_STAND_INS: dict[int, object] = {
    id(real): _MODULE,
    id(real.datetime): _Datetime,
    **{
        id(getattr(time, name)): stand_in
        for name, stand_in in (TIME_FUNCTIONS | _MORE_TIME_FUNCTIONS).items()
    },
}


def patches(modules: Iterable[ModuleType]) -> Iterator[Patch]:
    for module in (time, *modules):
        for name, value in list(vars(module).items()):
            if id(value) in _STAND_INS:
                yield module, name, lambda original: _STAND_INS[id(original)]
