"""The application's date and time: the present, in which its services and tokens live."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ...sim.clock import real_sleep, real_time
from ...sim.world import here
from ..endpoints import endpoint_of
from ..log import Log
from ..values import TIME
from ..wire.messages import Live, Request, Response
from ..wire.real_io import real_io
from .limits import give_up

Serve = Callable[[Request], Response]

_REFUSALS = (400, 401, 403)
_MAX_WAIT_SECONDS = 30
_SEARCHED_BYTES = 2**16
# The others are ISO 8601 without separators, an HTTP date, and a JSON Web Token.
_A_TIME = re.compile(rf"{TIME.pattern}|\d{{8}}T\d{{4}}|:\d\d GMT|\.eyJ")


@dataclass(frozen=True, slots=True)
class WallClock:
    is_shared: bool
    """Another process has a clock too: a listed service, or an earlier process of the trial."""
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
        with real_io():
            real_sleep(lead)
        response = serve(request)
        if response.status == status:
            self.unrelated.add(refusal)
        return response


def _tells_the_time(request: Request) -> bool:
    texts = (
        request.url,
        *request.headers.values(),
        request.body[:_SEARCHED_BYTES].decode("latin-1"),
    )
    return any(map(_A_TIME.search, texts))
