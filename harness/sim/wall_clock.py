"""Makes `datetime.now` follow the virtual clock, through freezegun."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import freezegun.api

from ..system import ctrl_c_postponed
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

_frozen = False


@contextmanager
def frozen_wall_clock() -> Iterator[None]:
    """Enter freezegun once for a batch of simulations; between them, every clock is real."""
    if _frozen:
        yield
        return
    undo = ExitStack()
    try:
        with ctrl_c_postponed():
            _freeze(undo)
        yield
    finally:
        with ctrl_c_postponed():
            undo.close()


def _freeze(undo: ExitStack) -> None:
    _set_frozen(True)
    undo.callback(_set_frozen, False)
    if not hasattr(time, "clock"):
        # freezegun leaves `time.clock = None` behind, which misleads feature tests.
        undo.callback(vars(time).pop, "clock", None)
    before = {name: getattr(time, name) for name in _FAKED_BY_FREEZEGUN}
    undo.callback(vars(time).update, before)
    undo.enter_context(patch.object(freezegun.api, "_get_module_attributes", _loaded_attributes))
    undo.enter_context(patch.object(freezegun.api, "_get_module_attributes_hash", _loaded_version))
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


def _set_frozen(frozen: bool) -> None:
    global _frozen
    _frozen = frozen


def _now() -> datetime:
    if here.world is None:
        return datetime.now(UTC).replace(tzinfo=None)
    return _UNIX_ZERO + timedelta(microseconds=here.world.clock.unix_micros)
