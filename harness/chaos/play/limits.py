"""What one simulated process may spend, and what becomes of a trial that real time cuts short."""

import math
import os

from ...sim import Simulation, Stuck
from ..errors import BadSetting
from ..log import Doubt, Log

_MAX_SECONDS = 10**8
_MAX_TURNS = 300_000
_WATCHDOG_SECONDS = 60
_WATCHDOG_VARIABLE = "STEPSTORM_WATCHDOG_SECONDS"
_NEED_THE_END = ("stuck", "duplicate-effect", "lost-effect", "diverged-after-resume", "invariant")


def simulation_of(log: Log, epoch: float) -> Simulation:
    return Simulation(
        log.seed + log.life,
        wall_clock=False,
        epoch=epoch,
        max_seconds=_MAX_SECONDS,
        max_turns=_MAX_TURNS,
        watchdog_seconds=_watchdog_seconds(),
    )


def _watchdog_seconds() -> float:
    given = os.environ.get(_WATCHDOG_VARIABLE) or _WATCHDOG_SECONDS
    try:
        seconds = float(given)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise BadSetting(f"{_WATCHDOG_VARIABLE} is {given!r}. Give a positive number of seconds.")
    return seconds


def cut_short(log: Log, stuck: Stuck) -> None:
    """The watchdog struck. On a faster machine the code might have gone on, so nothing is shown."""
    busy = next((attempt for attempt in reversed(log.attempts) if attempt.how == "running"), None)
    who = (busy.node + (f" ({busy.place})" if busy.place else "")) if busy else "The application"
    reason = (
        f"{who} was stopped after {_watchdog_seconds():g} real seconds in which it neither "
        "returned nor waited on virtual time, and trials like that one were left out. If it needs "
        f"longer, set {_WATCHDOG_VARIABLE}. If it waits for another node or job, use a fake: "
        "sync code runs one job at a time."
    )
    log.doubts.append(Doubt(_NEED_THE_END, reason))
    log.over = True


def was_cut_short(log: Log) -> bool:
    """In any other trial, a process that hangs is followed by another."""
    return log.calls[-1].how == "hung"
