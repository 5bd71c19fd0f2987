"""Timeout policies, and the clock that holds one attempt to them."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from .errors import NodeTimeoutError

# Rounding in a loop's clock must not make punctual work look late.
_CLOCK_SLACK = 2e-6


@dataclass(frozen=True, slots=True, kw_only=True)
class TimeoutPolicy:
    """Limits on one attempt, in seconds. Progress resets the idle limit, never the run limit."""

    run_timeout: float | timedelta | None = None
    idle_timeout: float | timedelta | None = None
    refresh_on: Literal["auto", "heartbeat"] = "auto"


TimeoutOption = float | timedelta | TimeoutPolicy | None


def as_timeout(option: TimeoutOption) -> TimeoutPolicy | None:
    """Validate a `timeout=` argument. A bare number is a run limit; an empty policy is none."""
    if option is None:
        return None
    if not isinstance(option, TimeoutPolicy):
        return TimeoutPolicy(run_timeout=_seconds(option))
    if option.refresh_on not in ("auto", "heartbeat"):
        raise ValueError(f"refresh_on got {option.refresh_on!r}. Use 'auto' or 'heartbeat'.")
    run, idle = _seconds(option.run_timeout), _seconds(option.idle_timeout)
    if run is None and idle is None:
        return None
    return TimeoutPolicy(run_timeout=run, idle_timeout=idle, refresh_on=option.refresh_on)


def _seconds(limit: float | timedelta | None) -> float | None:
    if limit is None or (type(limit) is float and limit > 0):
        return limit
    seconds = limit.total_seconds() if isinstance(limit, timedelta) else limit
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise TypeError(f"A timeout got {limit!r}. Pass seconds, a timedelta or a TimeoutPolicy.")
    if not seconds > 0:
        raise ValueError(f"A timeout must be greater than 0, not {limit!r}. For no limit use None.")
    return float(seconds)


class Watchdog:
    """The run clock and the idle clock of one attempt.

    Signals only note the time, so they are cheap and safe from any thread. The single timer
    looks at the note when it goes off.
    """

    def __init__(self, name: str, policy: TimeoutPolicy, loop: asyncio.AbstractEventLoop) -> None:
        self.name = name
        self.run_limit = _seconds(policy.run_timeout)
        self.idle_limit = _seconds(policy.idle_timeout)
        self.refresh_on = policy.refresh_on
        self.loop = loop
        self.started = self.last_progress = loop.time()
        self._timer: asyncio.TimerHandle | None = None

    def counts(self, signal: str) -> bool:
        """Does this signal (heartbeat, write, stream, task or callback) reset the idle clock?"""
        return self.idle_limit is not None and (self.refresh_on == "auto" or signal == "heartbeat")

    def notice(self, signal: str) -> None:
        # A signal that follows a long blocking call comes too late to save the attempt.
        if self.counts(signal) and not self.is_overdue():
            self.last_progress = self.loop.time()

    def deadline(self) -> tuple[float, Literal["idle", "run"]]:
        """When the earlier of the two limits falls, and which one that is."""
        run = math.inf if self.run_limit is None else self.started + self.run_limit
        idle = math.inf if self.idle_limit is None else self.last_progress + self.idle_limit
        return (run, "run") if run <= idle else (idle, "idle")

    def is_overdue(self) -> bool:
        return self.loop.time() > self.deadline()[0] + _CLOCK_SLACK

    def error(self) -> NodeTimeoutError:
        return NodeTimeoutError(
            self.name,
            self.loop.time() - self.started,
            kind=self.deadline()[1],
            idle_timeout=self.idle_limit,
            run_timeout=self.run_limit,
        )

    def arm(self, on_expiry: Callable[[], None]) -> None:
        due = self.deadline()[0]
        if due != math.inf:
            self._timer = self.loop.call_at(due, self._ring, due, on_expiry)

    def disarm(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None  # Its context leads back here.

    def _ring(self, due: float, on_expiry: Callable[[], None]) -> None:
        if self.deadline()[0] > due:
            self.arm(on_expiry)
        else:
            on_expiry()
