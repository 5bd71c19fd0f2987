"""Passes a request on to a real service, and its answer back, which may never end."""

import http.client
import re
import socket
import ssl
import threading
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache, partial
from http import HTTPStatus
from typing import Any, Literal
from urllib.parse import urlsplit

from ...isolation.addresses import Address
from ...isolation.guard import Allowed
from ...sim.clock import real_monotonic, real_sleep
from ..endpoints import endpoint_of
from ..errors import Untestable
from ..large import shared
from ..values import grouped
from . import mcp, waiting
from .clients import real_io
from .mcp_servers import Servers
from .messages import Live, Request, Response
from .unfinished import MAX_BYTES, NO_STATUS, Aside, More, Unfinished

Habit = float | Literal["stays open", "sends no head"]
"""Of an endpoint's latest answer: the seconds after which it ended, or how it did not."""

_INTERIM = (HTTPStatus.PROCESSING, HTTPStatus.EARLY_HINTS)
_PATIENCE_SECONDS = 120
_FIRST_WAIT_SECONDS = 2.0
_GATHER_SECONDS = 0.005
_CHUNK_BYTES = 2**16
_AHEAD_BYTES = 2**22
_NOT_FORWARDED = (
    *("accept-encoding", "connection", "expect"),
    *("proxy-authorization", "proxy-connection", "transfer-encoding"),
)
_FOLD = re.compile(r"\r?\n[ \t]*")


class Relay:
    """For one sweep. It gives an answer whole if it can, and else as the application reads it.

    The application cannot tell which. A whole one can also be paced, and cut in half.
    """

    def __init__(self) -> None:
        self.seen = waiting.Seen()
        self._servers = Servers()
        self._open: dict[str, _Answer] = {}
        self._habits: dict[tuple[Address, str], Habit] = {}
        self._latest: _Answer | None = None

    @staticmethod
    def may_send(request: Request, allowed: Allowed) -> bool:
        if isinstance(request, mcp.Piped):
            return allowed.has_program(request.launch.command[0])
        return Address.in_url(request.url) in allowed.hosts

    def send(self, request: Request) -> Response:
        """Really send it: once, directly, and without following redirects."""
        with real_io():
            if isinstance(request, mcp.Piped):
                return self._servers.send(request)
            if isinstance(request, Aside):
                return self._attend(request)
            self._latest = answer = _Answer(request)
            self._open[answer.handle] = answer
            self._await(answer)
            return self._taken(answer)

    def release(self) -> None:
        """The application's process has ended, and with it all that it held open."""
        with real_io():
            for handle in list(self._open):
                self._leave(handle)
            self._servers.release()

    def close(self) -> None:
        """No program is left running. What was learned stays."""
        self.release()
        self._servers.close()

    def _await(self, answer: "_Answer") -> None:
        request, habit = answer.request, self._habits.get(answer.kind)
        if request.method != "GET":  # Until then, nothing shows whether it took effect.
            answer.need(answer.has_head)
        if mcp.is_message(request):
            answer.need(lambda: answer.holds(mcp.is_reply) or answer.holds(mcp.is_question))
            if answer.holds(mcp.is_question):
                return
        if habit == "stays open" or (habit is None and mcp.is_listening(request)):
            answer.wait(answer.has_head, _FIRST_WAIT_SECONDS)
        elif habit is None:
            answer.wait(answer.is_full, _FIRST_WAIT_SECONDS)
        elif habit != "sends no head":
            answer.wait(answer.is_full, waiting.STILL_SECONDS + habit, MAX_BYTES)

    def _attend(self, aside: Aside) -> Response:
        if isinstance(aside, More) and (answer := self._open.get(aside.handle)):
            if answer.wait(answer.has_news, aside.seconds) and not answer.is_full():
                real_sleep(_GATHER_SECONDS)  # Each piece costs turns, and a run has only so many.
            return self._taken(answer)
        self._leave(aside.handle)
        self._servers.leave(aside.handle)
        return Live(NO_STATUS)

    def _taken(self, answer: "_Answer") -> Response:
        taken = answer.take()
        if not isinstance(taken, Unfinished):
            del self._open[answer.handle]
            if answer is self._latest:  # Or it may have ended only because of a later request.
                self._habits[answer.kind] = real_monotonic() - answer.began
        return taken

    def _leave(self, handle: str) -> None:
        if answer := self._open.pop(handle, None):
            self._habits[answer.kind] = "stays open" if answer.has_head() else "sends no head"
            answer.close()


def send(request: Request) -> Response:
    """For the harness's own requests, whose answers must end."""
    with real_io(), closing(_Answer(request)) as answer:
        answer.need(lambda: False)
        return answer.take()


class _Answer:
    """A thread reads it, since http.client cannot go on after a time-out."""

    def __init__(self, request: Request) -> None:
        parts, address = urlsplit(request.url), Address.in_url(request.url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self.request, self.handle, self.began = request, uuid.uuid4().hex, real_monotonic()
        self.kind = address, endpoint_of(request, ())
        self._changed = threading.Condition()
        self._head, self._body, self._room = Live(NO_STATUS), bytearray(), _AHEAD_BYTES
        self._error: Exception | None = None
        self._is_over = self._is_head_taken = False
        connection = _connection(address, parts.scheme)
        try:
            connection.request(request.method, target, request.body or None, _forwarded(request))
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise self._trouble(error) from None
        self._socket = connection.sock
        self._socket.settimeout(None)
        read = partial(self._read, connection)
        self._thread = threading.Thread(target=read, name="stepstorm-relay", daemon=True)
        self._thread.start()

    def has_head(self) -> bool:
        return self._head.status != NO_STATUS

    def has_news(self) -> bool:
        return bool(self._body) or self.has_head() != self._is_head_taken

    def is_full(self) -> bool:
        return len(self._body) >= self._room

    def holds(self, is_wanted: Callable[[dict[str, Any]], bool]) -> bool:
        """A whole event of an MCP server's stream."""
        if self._is_over or not self._body.endswith(mcp.EVENT_ENDS):
            return False
        so_far = Response(headers=self._head.headers, body=bytes(self._body))
        return any(map(is_wanted, mcp.messages_in(so_far)))

    def wait(self, is_enough: Callable[[], bool], seconds: float, room: int = _AHEAD_BYTES) -> bool:
        """No more than `room` bytes are read ahead."""
        with self._changed:
            self._room = room
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self._is_over or is_enough(), seconds)

    def need(self, is_enough: Callable[[], bool]) -> None:
        if not self.wait(is_enough, _PATIENCE_SECONDS, MAX_BYTES):
            raise self._trouble(TimeoutError("timed out"))

    def take(self) -> Response:
        with self._changed:
            if self._error:
                raise self._trouble(self._error)
            head, body = self._head, bytes(self._body)
            self._body.clear()
            self._is_head_taken, self._room = self.has_head(), _AHEAD_BYTES
            self._changed.notify_all()
            if self._is_over:
                return Live(head.status, head.headers, shared(body))
            return Unfinished(head.status, head.headers, body, self.handle)

    def close(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()
        with suppress(OSError):  # Unlike that of a TLS socket, it leaves the reader its state.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
        self._thread.join()

    def _read(self, connection: http.client.HTTPConnection) -> None:
        try:
            with closing(connection), connection.getresponse() as reply:
                while reply.status in _INTERIM:  # http.client itself passes over 100 alone.
                    reply.headers = None  # type: ignore[assignment]
                    reply.begin()
                lines = ((name.lower(), _FOLD.sub(" ", it)) for name, it in reply.getheaders())
                self._head, data = Live(reply.status, grouped(lines)), b""
                while self._add(data) and (data := reply.read1(_CHUNK_BYTES)):
                    pass
                if reply.length:
                    raise http.client.IncompleteRead(b"", reply.length)
        except (OSError, ValueError, http.client.HTTPException) as error:
            self._error = error
        finally:
            with self._changed:
                self._is_over = True
                self._changed.notify_all()

    def _add(self, data: bytes) -> bool:
        with self._changed:
            self._body += data
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_over or not self.is_full())
            return not self._is_over

    def _trouble(self, error: Exception) -> Untestable:
        request = self.request
        return Untestable(
            f"the service at {self.kind[0]} did not answer {request.method} {request.url} "
            f"({type(error).__name__}: {error}). Start it, or check its address."
        )


def _forwarded(request: Request) -> Any:
    """Unlike a dict, a message keeps each line of a repeated header."""
    message = http.client.HTTPMessage()
    # A length beside a transfer encoding need not be that of the body.
    stale = ("content-length",) if "transfer-encoding" in request.headers else ()
    for name, value in request.lines or request.headers.items():
        if name.lower() not in (*_NOT_FORWARDED, *stale):
            message[name] = value
    return message


def _connection(address: Address, scheme: str) -> http.client.HTTPConnection:
    if scheme == "https":
        return http.client.HTTPSConnection(*address, timeout=_PATIENCE_SECONDS, context=_trusted())
    return http.client.HTTPConnection(*address, timeout=_PATIENCE_SECONDS)


_trusted = cache(ssl.create_default_context)
