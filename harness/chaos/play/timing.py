"""A trial's time: its date, what it may spend, and what becomes of it when real time runs out."""

import math
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ...sim import Simulation, Stuck
from ...sim.clock import real_sleep, real_time
from ...sim.world import give_up, here
from ..endpoints import endpoint_of
from ..errors import BadSetting
from ..log import Inconclusive, Log
from ..values import TIME
from ..wire.clients import real_io
from ..wire.messages import Live, Request, Response
from ..wire.waiting import TooLong

Serve = Callable[[Request], Response]

_MAX_SECONDS = 10**8
_MAX_TURNS = 300_000
_WATCHDOG_SECONDS = 60
_WATCHDOG_VARIABLE = "STEPSTORM_WATCHDOG_SECONDS"
_REFUSALS = (400, 401, 403)
_MAX_WAIT_SECONDS = 30
_SEARCHED_BYTES = 2**16
# The others are ISO 8601 without separators, an HTTP date, and a JSON Web Token.
_A_TIME = re.compile(rf"{TIME.pattern}|\d{{8}}T\d{{4}}|:\d\d GMT|\.eyJ")


class _TooFarAhead(Stuck):
    """To wait for the service's clock would take too long. Its text is the whole reason."""


@dataclass(frozen=True, slots=True)
class WallClock:
    """The application lives in the present, as its services and tokens do."""

    is_shared: bool
    """Another process has a clock too: a listed service, or an earlier process of the trial."""
    began: int = field(default_factory=lambda: math.ceil(real_time()))
    unrelated: set[tuple[str, int]] = field(default_factory=set)
    """The endpoints and statuses of refusals that waiting did not change."""

    def simulation(self, log: Log) -> Simulation:
        """Where no one else can tell, all trials start at one moment, however slow the sweep."""
        return Simulation(
            log.seed + log.process,
            wall_clock=False,
            epoch=real_time() if self.is_shared else self.began,
            max_seconds=_MAX_SECONDS,
            max_turns=_MAX_TURNS,
            watchdog_seconds=_watchdog_seconds(),
        )

    def serve_in_step(self, log: Log, serve: Serve, request: Request) -> Response:
        response = serve(request)
        if isinstance(response, Live) and here.world:
            response = self._ruling_out_the_clock(log, serve, request, response)
            # Or the token that the service has just issued would not be valid yet.
            here.world.clock.catch_up(real_time())
        return response

    def _ruling_out_the_clock(
        self, log: Log, serve: Serve, request: Request, response: Response
    ) -> Response:
        """Virtual waits put the application ahead, and a service may refuse a time to come.

        A refusal commits nothing, so the request is sent again once that time has really come.
        """
        lead, status = time.time() - real_time(), response.status
        if status not in _REFUSALS or lead <= 0 or not _tells_the_time(request):
            return response
        refusal = (endpoint_of(request, log.issued), status)
        if refusal in self.unrelated or (lead > _MAX_WAIT_SECONDS and not log.point.faults):
            return response
        if lead > _MAX_WAIT_SECONDS:
            reason = (
                f"{refusal[0]} answered {status} when virtual waits had put the application's "
                f"clock over {_MAX_WAIT_SECONDS} s ahead of the service's. Let the test service "
                "accept times from the future, or answer for it with --stubs."
            )
            give_up(_TooFarAhead("blocked", reason))
        with real_io():
            real_sleep(lead)
        response = serve(request)
        if response.status == status:
            self.unrelated.add(refusal)
        return response


def _tells_the_time(request: Request) -> bool:
    body = request.body[:_SEARCHED_BYTES].decode("latin-1")
    return any(map(_A_TIME.search, (request.url, *request.headers.values(), body)))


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
    """With more real time, or on a faster machine, the code might have gone on."""
    is_watchdog = not isinstance(stuck, _TooFarAhead | TooLong)
    log.counts["watchdog",] += not isinstance(stuck, _TooFarAhead)
    log.inconclusive.append(Inconclusive("end", _busy(log) if is_watchdog else str(stuck)))
    log.over = True


def was_cut_short(log: Log) -> bool:
    """Did it use up the real time that a trial may take?"""
    return bool(log.counts["watchdog",])


def _busy(log: Log) -> str:
    who = busy[-1].where if (busy := log.attempts_that("running")) else "The application"
    return (
        f"{who} was stopped after {_watchdog_seconds():g} real seconds in which it neither "
        "returned nor waited on virtual time, and trials like that one were left out. If it needs "
        f"longer, set {_WATCHDOG_VARIABLE}. If it waits for another node or job, use a fake: "
        "sync code runs one job at a time."
    )
