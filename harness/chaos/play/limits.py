"""What one simulated process may spend, and what becomes of a trial that real time cuts short."""

import math
import os

from ...sim import Simulation, Stuck, world
from ..errors import BadSetting
from ..log import Inconclusive, Log

_MAX_SECONDS = 10**8
_MAX_TURNS = 300_000
_WATCHDOG_SECONDS = 60
_WATCHDOG_VARIABLE = "STEPSTORM_WATCHDOG_SECONDS"


def simulation_of(log: Log, epoch: float) -> Simulation:
    return Simulation(
        log.seed + log.process,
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


class _GivenUp(Stuck):
    """Its text is why the trial is inconclusive."""


def give_up(reason: str) -> None:
    """End the trial with no verdict, since to go on would take too much real time."""
    world.give_up(_GivenUp("blocked", reason))


def cut_short(log: Log, stuck: Stuck) -> None:
    """With more real time, or on a faster machine, the code might have gone on."""
    is_watchdog = not isinstance(stuck, _GivenUp)
    log.counts["watchdog",] += is_watchdog
    log.inconclusive.append(Inconclusive("end", _busy(log) if is_watchdog else str(stuck)))
    log.over = True


def was_cut_short(log: Log) -> bool:
    """Did the watchdog strike?"""
    return bool(log.counts["watchdog",])


def _busy(log: Log) -> str:
    who = busy[-1].where if (busy := log.attempts_that("running")) else "The application"
    return (
        f"{who} was stopped after {_watchdog_seconds():g} real seconds in which it neither "
        "returned nor waited on virtual time, and trials like that one were left out. If it needs "
        f"longer, set {_WATCHDOG_VARIABLE}. If it waits for another node or job, use a fake: "
        "sync code runs one job at a time."
    )
