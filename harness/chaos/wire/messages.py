"""What crosses the simulated wire, how an answer travels back, and what a body holds."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

from ..large import once_if_large
from ..values import grouped

_STREAMED_TYPES = ("event-stream", "ndjson", "jsonl", "json-seq")
_FORM = re.compile(r"[\w.%\[\]+-]+=[^\s&]*(&[\w.%\[\]+-]+=[^\s&]*)*")


class Site(NamedTuple):
    """An expression that was running when a request was made."""

    module: str
    file: str
    span: tuple[int, ...]
    """Its first and last line, and then its first and last column."""
    is_users: bool


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    """Absolute, with its query. The scheme's default port is left out."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Names are in lower case. The values of a repeated header are joined, as HTTP allows."""
    body: bytes = b""
    lines: tuple[tuple[str, str], ...] = field(default=(), repr=False, compare=False, kw_only=True)
    """The headers as they were sent, if it came over the wire."""
    sites: tuple[Site, ...] = field(default=(), repr=False, compare=False, kw_only=True)
    """The code that will read the answer, innermost first."""
    variables: Mapping[str, Any] = field(
        default_factory=dict, repr=False, compare=False, kw_only=True
    )
    """The texts and numbers that this code holds."""

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True, slots=True)
class Unforeseen(Request):
    """To a model, in a conversation that a fault or a generated turn has led off its usual way."""


CALL = "CALL"
"""Stands for the HTTP method in a call of a function that the user named as an effect."""
STORE = "STORE"
ACTIONS = ("SQL", STORE, "FILE", "RUN", "CONNECT")


@dataclass(frozen=True, slots=True)
class Action(Request):
    """What the application did by other means than HTTP, in the form of a request.

    The method is one of `ACTIONS`. The URL is a name, such as `INSERT orders`. The body is JSON.
    """

    can_repeat: bool = False
    """Doing it twice leaves what doing it once does, as with a PUT."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int = 200
    headers: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The wire adds those that frame the body. For a repeated header, give a list of values.

    They are kept with names in lower case, and with each value of a name on a line of its own.
    """
    body: bytes = b""
    """With no transfer encoding."""

    def __post_init__(self) -> None:
        rows: dict[str, list[str]] = {}
        for name, given in self.headers.items():
            values = given if isinstance(given, list | tuple) else [given]
            rows.setdefault(name.lower(), []).extend(map(str, values))
        headers = {name: "\n".join(values) for name, values in rows.items() if values}
        object.__setattr__(self, "headers", headers)

    @classmethod
    def of(cls, document: object, status: int = 200) -> Self:
        """A response with a JSON body."""
        return cls(status, {"content-type": "application/json"}, json.dumps(document).encode())

    def events(self) -> list[bytes]:
        """The parts that a client can act on one by one: a stream's events, or else the whole."""
        if not any(kind in self.headers.get("content-type", "") for kind in _STREAMED_TYPES):
            return [self.body]
        gap = next((gap for gap in (b"\r\n\r\n", b"\n\n") if gap in self.body), b"\n")
        *whole, rest = self.body.split(gap)
        return [event + gap for event in whole] + ([rest] if rest else [])


@dataclass(frozen=True, slots=True)
class Canned(Response):
    """Given whatever was asked before, so it cannot show that a service knew a repeat for one."""

    @classmethod
    def like(cls, response: Response) -> Self:
        return cls(response.status, response.headers, response.body)


@dataclass(frozen=True, slots=True)
class Invented(Canned):
    """Made up by stepstorm's plain stand-in, in the place of a service that nobody named."""


@dataclass(frozen=True, slots=True)
class Generated(Canned):
    """Given by the built-in model."""


@dataclass(frozen=True, slots=True)
class Live(Response):
    """Given by a real service, whose clock is the real one."""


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
    on_end: Callable[[], None] = lambda: None
    """Called when the client reads the end, and never if it leaves before."""
    on_more: Callable[[Response], None] = lambda answer: None
    """Given the answer as it now stands, if it had not ended at first."""


Responder = Callable[[Request], Delivery]
Connect = Callable[[], Responder]
"""Called as a connection opens, which is the last moment that the caller is on the stack."""


@once_if_large
def document_in(body: bytes) -> Any:
    """JSON, a form's fields, text, or a digest of binary data. None for no body."""
    try:
        return json.loads(body) if body else None
    except (ValueError, RecursionError):
        pass
    try:
        text = body.decode()
    except UnicodeDecodeError:
        # A multipart body starts with its boundary, which is random.
        boundary = body.partition(b"\r\n")[0] if body.startswith(b"--") else b"--"
        digest = hashlib.blake2b(body.replace(boundary, b"--"), digest_size=6).hexdigest()
        return f"<{len(body)} bytes, digest {digest}>"
    return fields_in(text) if _FORM.fullmatch(text) else text


def fields_in(query: str) -> dict[str, Any]:
    fields = grouped(parse_qsl(query, keep_blank_values=True))
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def documents_in(answer: Response) -> list[Any]:
    """The data of each event of an event stream, or else the one document."""
    if "event-stream" not in answer.headers.get("content-type", ""):
        return [document_in(answer.body)]
    events = (re.findall(rb"^data: ?([^\r\n]*)", event, re.MULTILINE) for event in answer.events())
    return [document_in(b"\n".join(lines)) for lines in events if lines]
