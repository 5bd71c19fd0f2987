"""What crosses the simulated wire, and how an answer travels back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    """Absolute, with its query. The scheme's default port is left out."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case."""
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Response:
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case. The wire adds those that frame the body."""
    body: bytes = b""
    """With no transfer or content encoding."""


Ending = Literal["complete", "truncated", "closed", "reset", "hang"]


@dataclass(frozen=True, slots=True)
class Delivery:
    """How the client hears back. With "closed", "reset" and "hang" it gets no byte."""

    response: Response | None
    ending: Ending = "complete"
    delay: float = 0.0
    """Virtual seconds until the head, or until the connection is closed or reset."""
    spread: float = 0.0
    """Further seconds, over which the body arrives steadily."""
    on_end: Callable[[bool], None] = lambda taken: None
    """Called once: with True when the ending reaches the client, False if it left before."""


Responder = Callable[[Request], Delivery]
