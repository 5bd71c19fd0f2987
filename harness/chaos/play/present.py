"""The application's date and time: the present, in which its services and tokens live."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ...sim.clock import real_sleep, real_time
from ...sim.world import here
from ..endpoints import endpoint_of
from ..log import Log
from ..values import TIME
from ..wire.errands import own_errand
from ..wire.messages import Live, Request, Response
from .limits import give_up

Serve = Callable[[Request], Response]

_A_SECOND_LATER = 1.457
# A minute, an hour and a day, each with some of every smaller unit.
_LATER = (61.457, 3_723.914, 90_185.371)
_REFUSALS = (400, 401, 403)
_MAX_WAIT_SECONDS = 30
_SEARCHED_BYTES = 2**16
# The others are ISO 8601 without separators, an HTTP date, and a JSON Web Token.
_A_TIME = re.compile(rf"{TIME.pattern}|\d{{8}}T\d{{4}}|:\d\d GMT|\.eyJ")


@dataclass(frozen=True, slots=True)
class Present:
    is_shared: bool
    """Another process has a clock too: a listed service, or an earlier life of the trial."""
    began: int = field(default_factory=lambda: math.ceil(real_time()))
    unrelated: set[tuple[str, int]] = field(default_factory=set)
    """The endpoints and statuses of refusals that waiting did not change."""

    def epoch(self) -> float:
        """Where no one else can tell, all trials start at one moment, however slow the sweep."""
        return real_time() if self.is_shared else self.began

    def in_step(self, log: Log, serve: Serve) -> Serve:
        def serve_in_step(request: Request) -> Response:
            response = serve(request)
            if isinstance(response, Live) and here.world:
                response = self._ruling_out_the_clock(log, serve, request, response)
                # Or the token that the service has just issued would not be valid yet.
                here.world.clock.catch_up(real_time())
            return response

        return serve_in_step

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
            give_up(
                f"{refusal[0]} answered {status} when virtual waits had put the application's "
                f"clock over {_MAX_WAIT_SECONDS} s ahead of the service's. Let the test service "
                "accept times from the future, or answer for it with --stubs.",
            )
        with own_errand():
            real_sleep(lead)
        response = serve(request)
        if response.status == status:
            self.unrelated.add(refusal)
        return response

    def head_starts(self, number: int) -> Iterator[float]:
        """How many seconds late to start a further fault-free run, in order of preference.

        What reads the clock must vary between those runs, so that it is masked. The runs that
        are only played to confirm a difference go furthest.
        """
        if number > 1 or (number and not self.is_shared):
            yield _LATER[(number - 1) % len(_LATER)]
        if number:
            yield _A_SECOND_LATER
        yield 0


def latest_that_agrees(
    starts: Iterator[float], play: Callable[[float], Log], agrees: Callable[[Log], bool]
) -> Log:
    """An earlier start is used only if it is the time, and not chance, that made a run differ."""
    latest = next(starts)
    if agrees(first := play(latest)):
        return first
    for start in starts:
        if agrees(log := play(start)):
            return log if agrees(play(start)) and not agrees(play(latest)) else first
    return first


def _tells_the_time(request: Request) -> bool:
    texts = (
        request.url,
        *request.headers.values(),
        request.body[:_SEARCHED_BYTES].decode("latin-1"),
    )
    return any(map(_A_TIME.search, texts))


def same_course(first: Log, other: Log) -> bool:
    """False where a later start may have passed a deadline, such as a token's expiry."""
    return other.finished and _course(first) == _course(other)


def _course(log: Log) -> Counter[object]:
    attempts = ((attempt.node, attempt.how) for attempt in log.attempts)
    answers = ((sent.endpoint, sent.status) for sent in log.exchanges)
    return Counter([*attempts, *answers])
