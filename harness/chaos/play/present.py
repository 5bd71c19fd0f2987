"""The application's date and time: the present, in which its services and tokens live."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ...sim.clock import real_time
from ...sim.world import here
from ..log import Log
from ..wire.messages import Live, Request, Response

Serve = Callable[[Request], Response]

_A_SECOND_LATER = 1.457
# A minute, an hour and a day, each with some of every smaller unit.
_LATER = (61.457, 3_723.914, 90_185.371)


@dataclass(frozen=True, slots=True)
class Present:
    is_shared: bool
    """Another process has a clock too: a listed service, or an earlier life of the trial."""
    began: int = field(default_factory=lambda: math.ceil(real_time()))

    def epoch(self) -> float:
        """Where no one else can tell, all trials start at one moment, however slow the sweep."""
        return real_time() if self.is_shared else self.began

    def in_step(self, log: Log, serve: Serve) -> Serve:
        def serve_in_step(request: Request) -> Response:
            response = serve(request)
            if isinstance(response, Live) and here.world:
                # Or the token that the service has just issued would not be valid yet.
                here.world.clock.catch_up(real_time())
            return response

        return serve_in_step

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


def same_course(first: Log, other: Log) -> bool:
    """False where a later start may have passed a deadline, such as a token's expiry."""
    return other.finished and _course(first) == _course(other)


def _course(log: Log) -> Counter[object]:
    attempts = ((attempt.node, attempt.how) for attempt in log.attempts)
    answers = ((sent.endpoint, sent.answer and sent.answer.status) for sent in log.exchanges)
    return Counter([*attempts, *answers])
