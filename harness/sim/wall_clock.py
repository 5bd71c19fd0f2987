"""Makes `datetime.now` follow the virtual clock, through freezegun."""

import threading
import time
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime, timedelta

import freezegun.api

from ..system import borrowed, replace
from .clock import EPOCH
from .stand_ins import TIME_FUNCTIONS
from .world import here

_START = datetime.fromtimestamp(EPOCH, UTC).replace(tzinfo=None)
_UNIX_ZERO = datetime(1970, 1, 1)
_LEFT_ALONE = [f"{__package__}.", "_pytest.", "hypothesis.", "rich."]
_FAKED_BY_FREEZEGUN = (
    *("time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns"),
    *("gmtime", "localtime", "strftime"),
)

_frozen = threading.Event()


def frozen_wall_clock() -> AbstractContextManager[None]:
    """Enter freezegun once for a batch of simulations; between them, every clock is real."""
    return borrowed(freeze)


def freeze(undo: ExitStack) -> None:
    if _frozen.is_set():
        return
    _frozen.set()
    undo.callback(_frozen.clear)
    if not hasattr(time, "clock"):
        # freezegun leaves `time.clock = None` behind, which misleads feature tests.
        undo.callback(vars(time).pop, "clock", None)
    before = {name: getattr(time, name) for name in _FAKED_BY_FREEZEGUN}
    undo.callback(vars(time).update, before)
    replace(undo, [(freezegun.api, "_get_module_attributes", _loaded_attributes)])
    replace(undo, [(freezegun.api, "_get_module_attributes_hash", _loaded_version)])
    freezer = freezegun.freeze_time(_START, ignore=_LEFT_ALONE)
    undo.callback(freezer.stop)
    freezer.start()
    freezegun.api.freeze_factories[-1] = _now  # type: ignore[call-overload]
    # Only the date classes are wanted from freezegun. It has also found every
    # `from time import monotonic`, so those get the stand-ins, which know when to be real.
    vars(time).update(before)
    for module, name, original in freezer.undo_changes:
        if not isinstance(original, type):
            setattr(module, name, TIME_FUNCTIONS.get(original.__name__, original))


def _loaded_attributes(module: object) -> list[tuple[str, object]]:
    """freezegun's own scan sets off lazy imports, and pydantic refuses the fake date classes."""
    return list(getattr(module, "__dict__", {}).items())


def _loaded_version(module: object) -> str:
    """Tells freezegun when to scan a module again. Its own way sorts every name of every module."""
    return f"{id(module)}:{len(getattr(module, '__dict__', ()))}"


def _now() -> datetime:
    if here.world is None:
        return datetime.now(UTC).replace(tzinfo=None)
    return _UNIX_ZERO + timedelta(microseconds=here.world.clock.unix_micros)
