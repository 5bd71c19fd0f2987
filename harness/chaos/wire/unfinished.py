"""An answer that has not ended, and how the rest is asked for, even from another process."""

from collections.abc import Callable
from dataclasses import dataclass

from .messages import Live, Request, Response

NO_STATUS = 0
"""Of an answer whose head has not come, as with a long poll."""
MAX_BYTES = 2**28


@dataclass(frozen=True, slots=True)
class Unfinished(Live):
    """Its body is what has come so far."""

    handle: str = ""


@dataclass(frozen=True, slots=True)
class Aside(Request):
    """From the wire to the relay, about something that is open. The application did not send it."""

    method: str = "GET"
    url: str = ""
    handle: str = ""


@dataclass(frozen=True, slots=True)
class More(Aside):
    """The answer holds the next bytes, if any come in time. It is `Unfinished` until the last."""

    seconds: float = 0


@dataclass(frozen=True, slots=True)
class Leave(Aside):
    """The application has closed its end."""


Attend = Callable[[Aside], Response | None]
"""It gives None if the service has failed."""
