"""The server's side of one HTTP/1.1 connection, as bytes with arrival times. It does no I/O."""

import asyncio
import errno
import math
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from http.client import responses

import h11

from ...isolation.addresses import Address
from ..large import shared
from ..values import grouped
from . import mcp
from .messages import Delivery, Live, Request, Responder, Response
from .rest import Rest
from .unfinished import NO_STATUS, Unfinished
from .waiting import Waits

_FRAMING = ("connection", "content-length", "keep-alive", "transfer-encoding")
_TRICKLE_SECONDS = 0.25
_MAX_HEAD_BYTES = 2**20
_MANY_EVENTS = 1000
_BODILESS = (204, 304)


class ServerEnd:
    """Each carries one request, so that no pooled connection outlives a trial."""

    def __init__(self, address: Address, respond: Responder, waits: Waits, tls: bool) -> None:
        self.tls = tls
        self._waits = waits
        self._rest: Rest | None = None
        self._has_head = False
        self._address = address
        self._respond = respond
        self._delivery = Delivery(None, "hang")
        self._pieces: deque[tuple[float, bytes | memoryview]] = deque()
        self._over = False
        self._listen()

    def _listen(self) -> None:
        self._parser = h11.Connection(h11.SERVER, max_incomplete_event_size=_MAX_HEAD_BYTES)
        self._head: h11.Request | None = None
        self._body = bytearray()

    def write(self, data: bytes) -> None:
        if data:  # h11 takes no bytes for the end of the stream.
            self._parser.receive_data(data)
        while isinstance(event := self._parser.next_event(), h11.Event):
            if isinstance(event, h11.Request):
                self._head = event
            elif isinstance(event, h11.Data):
                self._body += event.data
            elif self._head and self._head.method == b"CONNECT":
                self._tunnel(self._head.target.decode())
            elif self._head:
                self._answer(self._request(self._head))
        if self._parser.they_are_waiting_for_100_continue:
            go_on = h11.InformationalResponse(status_code=100, headers=[], reason=b"Continue")
            self._pieces.append((time.monotonic(), self._parser.send(go_on)))

    def wait(self) -> float:
        """Seconds until there is something to read."""
        if self._pieces:
            return max(self._pieces[0][0] - time.monotonic(), 0.0)
        return 0.0 if self._over else math.inf

    def arrival(self) -> asyncio.Future[None] | None:
        """If the next piece is yet to come from a real service. Then `wait` cannot tell."""
        return self._waits.arrival(self._rest) if self._rest and self._is_awaited() else None

    def _is_awaited(self) -> bool:
        return bool(self._rest and not self._rest.has_ended and not self._pieces)

    def read(self, limit: int) -> bytes:
        """The next piece, once `wait` has passed. No bytes mean that the server has closed."""
        if not self._pieces:
            return b""
        due, data = self._pieces.popleft()
        if len(data) > limit:
            self._pieces.appendleft((due, memoryview(data)[limit:]))
        if not self._pieces and self._delivery.ending != "hang":
            self._over = not self._is_awaited()
            self._delivery.on_end()
        if self._delivery.ending == "reset":
            raise ConnectionResetError(errno.ECONNRESET, os.strerror(errno.ECONNRESET))
        return bytes(data[:limit])

    def poll(self, timeout: float | None) -> bool:
        """Blocks until there is something to read, or returns False when the time is up."""
        patience = math.inf if timeout is None else timeout
        if self._rest and self._is_awaited():
            self._waits.first_of([self._rest], patience)
        if (
            wait := self.wait()
        ):  # Or a long body would use up the turns that a run may take at one instant.
            time.sleep(min(wait, patience))
        return wait <= patience

    def receive(self, limit: int, timeout: float | None) -> bytes:
        if not self.poll(timeout):
            raise TimeoutError("timed out")
        return self.read(limit)

    def close(self) -> None:
        self._waits.hanging.discard(self)
        rest, self._rest = self._rest, None
        if rest and not rest.has_ended:
            self._waits.left.append(rest.handle)

    def _tunnel(self, target: str) -> None:
        """A client that is set to use a proxy is served as if it had none."""
        host, _, port = target.rpartition(":")
        self._address = Address.of(host, int(port))
        self._pieces.append((time.monotonic(), b"HTTP/1.1 200 OK\r\n\r\n"))
        self._listen()

    def _request(self, head: h11.Request) -> Request:
        target = head.target.decode("latin-1")
        lines = tuple(
            (n.decode(), value.decode("latin-1")) for n, value in head.headers.raw_items()
        )
        url = self._address.origin(self.tls) + target if target.startswith("/") else target
        return Request(
            head.method.decode(), url, _joined(lines), shared(bytes(self._body)), lines=lines
        )

    def _answer(self, request: Request) -> None:
        self._waits.note_request()
        self._delivery = delivery = self._respond(request)
        start = time.monotonic() + delivery.delay
        # An unread "100 Continue" is dropped: the client did not wait for it.
        self._pieces = deque((start + after, data) for after, data in _pieces(request, delivery))
        if delivery.ending == "hang":
            self._waits.hanging.add(self)
        response = delivery.response
        if response and response.status == 202 and (session := mcp.session_in(request.url)):
            self._waits.asked[session] += mcp.is_question(mcp.message_in(request.body))
        if isinstance(response, Unfinished) and delivery.ending == "complete":
            self._has_head = response.status != NO_STATUS
            self._rest = Rest(self._waits, request, response, self._arrive, delivery.on_more)
        elif isinstance(response, Unfinished):
            self._waits.left.append(response.handle)

    def _arrive(self, more: Response | None) -> None:
        """None if the connection has broken."""
        data = b""
        if more:
            length = _stated_length(more)
            data = (b"" if self._has_head else _head(more, length, True)) + _frame(more, more.body)
            self._has_head = True
            if not isinstance(more, Unfinished) and not length and more.status not in _BODILESS:
                data += b"0\r\n\r\n"
        self._pieces.append((time.monotonic(), data))


def _joined(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    rows = grouped((name.lower(), value) for name, value in lines)
    return {name: ("; " if name == "cookie" else ", ").join(row) for name, row in rows.items()}


def _pieces(request: Request, delivery: Delivery) -> Iterator[tuple[float, bytes]]:
    response = delivery.response
    if delivery.ending == "hang":
        return
    if response is None or delivery.ending in ("closed", "reset"):
        yield 0, b""
        return
    is_open = isinstance(response, Unfinished)
    if is_open and response.status == NO_STATUS:
        yield from [(0, b"")] * (delivery.ending == "truncated")
        return
    head = _head(response, _length(request, response), is_open)
    frame = partial(_frame, response) if is_open else bytes
    body = b"" if request.method == "HEAD" or response.status in _BODILESS else response.body
    if delivery.ending == "truncated" and is_open:  # How much has come is a matter of speed.
        yield 0, head
    elif delivery.ending == "truncated":
        # A response with no body can only be cut in its status line.
        yield 0, head + body[: len(body) // 2] if body else head[:6]
    elif delivery.spread and body:
        yield 0, head
        parts = _parts(response, delivery.spread)
        for number, part in enumerate(parts, start=1):
            yield delivery.spread * number / len(parts), frame(part)
    else:
        yield delivery.spread, head + frame(body)


def _parts(response: Response, spread: float) -> list[bytes]:
    if len(events := response.events()) > 1:
        # Each piece costs a turn of the loop, and a run may take only so many.
        count = max(_MANY_EVENTS, math.ceil(spread / _TRICKLE_SECONDS))
        each = max(len(events) // count, 1)
        return [b"".join(events[start : start + each]) for start in range(0, len(events), each)]
    body = response.body
    size = math.ceil(len(body) / math.ceil(spread / _TRICKLE_SECONDS))
    return [body[start : start + size] for start in range(0, len(body), size)]


def _length(request: Request, response: Response) -> str | None:
    """With HEAD and 304 it is that of the body that a GET would get (RFC 9110, 8.6)."""
    stated: str | None = response.headers.get("content-length")
    if response.status == 204:
        return None
    if isinstance(response, Unfinished):
        return _stated_length(response)
    if response.status == 304 or (
        request.method == "HEAD" and (stated or isinstance(response, Live))
    ):
        return stated
    return str(len(response.body))


def _stated_length(response: Response) -> str | None:
    headers = response.headers
    return None if "transfer-encoding" in headers else headers.get("content-length")


def _frame(response: Response, part: bytes) -> bytes:
    """An answer that goes on is sent in chunks, unless its length is known."""
    return b"%x\r\n%b\r\n" % (len(part), part) if part and not _stated_length(response) else part


def _head(response: Response, length: str | None, is_open: bool) -> bytes:
    headers = {name: value for name, value in response.headers.items() if name not in _FRAMING}
    headers |= ({"content-length": length} if length else {}) | {"connection": "close"}
    if is_open and not length and response.status not in _BODILESS:
        headers["transfer-encoding"] = "chunked"
    lines = [f"HTTP/1.1 {response.status} {responses.get(response.status, 'Unknown')}"]
    # A header that came several times is kept as several lines of one value.
    lines += [f"{name}: {row}" for name, value in headers.items() for row in value.split("\n")]
    return b"\r\n".join(map(_encoded, [*lines, "", ""]))


def _encoded(line: str) -> bytes:
    """http.client reads a header as Latin-1, and httpx and aiohttp record it as UTF-8."""
    try:
        return line.encode("latin-1")
    except UnicodeEncodeError:
        return line.encode(errors="surrogateescape")
