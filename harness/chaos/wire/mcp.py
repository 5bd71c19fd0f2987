"""What the messages of the Model Context Protocol are for, over HTTP and over standard streams."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from ..patching import Patch, around
from .messages import Connect, Delivery, Request, Responder, Response, document_in, documents_in
from .operations import STDIO, operations_in

EVENT_ENDS = (b"\n\n", b"\r\n\r\n")

_UPKEEP = re.compile(
    r"initialize|ping|server/discover|logging/setLevel|response|notifications/.*"
    r"|(tools|prompts|resources|resources/templates)/list"
)
_SESSION_HEADERS = {"mcp-session-id", "mcp-protocol-version"}
_SESSION_IN_QUERY = re.compile(r"\bsession_?id=([^&\s]+)", re.IGNORECASE)
_SCRIPT = re.compile(r"\w[\w.-]*\.(py|[cm]?[jt]s|sh|jar)")
_PACKAGE = re.compile(r"(?=.*(mcp|server))[A-Za-z][\w.-]*")


@dataclass(frozen=True, slots=True)
class Launch:
    """How the application would start a server."""

    command: tuple[str, ...]
    environment: tuple[tuple[str, str], ...]
    folder: str

    @property
    def url(self) -> str:
        """It names the server by its script or its package, since a program may run many."""
        program, *words = (word.rpartition("/")[2] for word in self.command)
        names = (
            *filter(_SCRIPT.fullmatch, words),
            *filter(_PACKAGE.fullmatch, (word.partition("@")[0] for word in words)),
            *(word for flag, word in pairwise(words) if flag == "-m"),
        )
        return f"stdio:///{next(iter(names), program)}"


@dataclass(frozen=True, slots=True)
class Piped(Request):
    """One line to a server's standard input. The answer has an event for each line of output."""

    session: str = field(default="", compare=False)
    launch: Launch = field(default=Launch((), (), ""), repr=False)


@dataclass(frozen=True, slots=True)
class ToolCallers:
    """A session's own task sends each call, and it may belong to another node, or to none."""

    _connect: Connect
    _calling: list[tuple[str, Any, Responder]] = field(default_factory=list)

    def patches(self) -> Iterator[Patch]:
        if sdk := sys.modules.get("mcp.client.session"):
            yield sdk.ClientSession, "call_tool", around(self._call_tool)

    def connect(self) -> Responder:
        usual = self._connect()

        def respond(request: Request) -> Delivery:
            sent = operations_in(request) if self._calling else ()
            named = [it for it in self._calling if sent and it[0] == sent[0].name]
            # Arguments that are not plain JSON have changed on the way.
            for call in [it for it in named if it[1] == sent[0].arguments] or named:
                self._calling.remove(call)
                return call[2](request)
            return usual(request)

        return respond

    async def _call_tool(
        self, real: Callable[..., Any], session: Any, name: str, *args: Any, **options: Any
    ) -> Any:
        call = name, args[0] if args else options.get("arguments"), self._connect()
        self._calling.append(call)
        try:
            return await real(session, name, *args, **options)
        finally:
            self._calling[:] = [it for it in self._calling if it is not call]


def is_message(request: Request) -> bool:
    """Over HTTP, a client must accept both kinds of answer."""
    accepted = request.headers.get("accept", "")
    is_mcp = ("json" in accepted and "event-stream" in accepted) or session_in(request.url)
    return bool(is_mcp or request.method == STDIO) and "jsonrpc" in message_in(request.body)


def session_in(url: str) -> str:
    """With the older transport, messages are posted to it, and the replies come on one stream."""
    return found[1] if (found := _SESSION_IN_QUERY.search(urlsplit(url).query)) else ""


def session_announced(stream: bytes) -> str:
    """By the first event of that stream."""
    found = re.search(rb"^event: ?endpoint\r?\ndata: ?(\S+)\s", stream, re.MULTILINE)
    return session_in(found[1].decode("latin-1")) if found else ""


def is_listening(request: Request) -> bool:
    """A session's stream for the server's own news. Nothing waits for it."""
    names = request.headers.keys()
    return (
        request.method == "GET" and bool(names & _SESSION_HEADERS) and "last-event-id" not in names
    )


def is_upkeep(request: Request) -> bool:
    """A handshake, a listing or a session's end, which a client makes by itself at each call."""
    if request.method in ("GET", "DELETE"):
        return bool(request.headers.keys() & _SESSION_HEADERS)
    return is_message(request) and all(
        it.protocol == "JSON-RPC" and _UPKEEP.fullmatch(it.name) for it in operations_in(request)
    )


def message_in(line: bytes) -> dict[str, Any]:
    """Empty if it is none."""
    found = document_in(line)
    return found if isinstance(found, dict) else {}


def messages_in(answer: Response) -> list[dict[str, Any]]:
    return [it for it in documents_in(answer) if isinstance(it, dict)]


def is_question(message: dict[str, Any]) -> bool:
    """Either side may ask. A server that does waits for the client before it replies."""
    return "method" in message and "id" in message


def is_reply(message: dict[str, Any]) -> bool:
    return "method" not in message and "id" in message


def line_of(id: object, **outcome: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": id, **outcome}).encode()


def as_events(lines: Iterable[bytes]) -> bytes:
    return b"".join(b"data: %b\n\n" % line for line in lines)


def lines_in(answer: Response) -> list[bytes]:
    """A stub gives its reply as one document."""
    if "event-stream" not in answer.headers.get("content-type", ""):
        return answer.body.splitlines()
    return [event.removeprefix(b"data: ").strip() for event in answer.events()]
