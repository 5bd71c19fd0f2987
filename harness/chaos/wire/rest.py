"""The rest of an answer that had not ended, fetched as the application waits for it."""

from collections.abc import Callable

from ...isolation.addresses import Address
from ..endpoints import endpoint_of
from ..large import shared
from . import mcp
from .messages import Live, Request, Response
from .unfinished import NO_STATUS, More, Unfinished
from .waiting import Source, Waits

_LOGGED_BYTES = 2**18
"""Of an answer that has not ended."""


class Rest(Source):
    """`arrive` is given each new piece, and `log` the answer as it then stands."""

    def __init__(
        self,
        waits: Waits,
        request: Request,
        first: Unfinished,
        arrive: Callable[[Response | None], None],
        log: Callable[[Response], None],
    ) -> None:
        endpoint = endpoint_of(request, ())
        name = f"{Address.in_url(request.url)} {endpoint}"
        super().__init__(waits, name, f"The answer to {endpoint}")
        self.handle, self.received = first.handle, len(first.body)
        self._waits, self._requests = waits, waits.requests
        self._arrive, self._log = arrive, log
        self._is_listening, self._status = mcp.is_listening(request), first.status
        self._body = bytearray(first.body)
        self._session, self._replies = mcp.session_announced(first.body), 0

    @property
    def told(self) -> int:
        return self._waits.requests - self._requests

    @property
    def holds_time(self) -> bool:
        if self._session:
            return self._replies < self._waits.asked[self._session]
        return not self._is_listening

    def poll(self, seconds: float) -> bool:
        more = self._waits.attend(More(handle=self.handle, seconds=seconds))
        self.has_ended = not isinstance(more, Unfinished)
        if more is None or more.status == NO_STATUS:
            more = None
        elif more.body or more.status != self._status or self.has_ended:
            self._take(more)
        else:
            return False
        if more or self.has_ended:
            self._arrive(more)
        return bool(more) or self.has_ended

    def _take(self, more: Response) -> None:
        is_logged = self.has_ended or self.received < _LOGGED_BYTES
        self._body += more.body
        self._status, self.received = more.status, len(self._body)
        if is_logged:
            body = bytes(self._body if self.has_ended else self._body[:_LOGGED_BYTES])
            self._session = self._session or mcp.session_announced(body[:_LOGGED_BYTES])
            self._log(Live(more.status, more.headers, shared(body)))
        if self._session and self._body.endswith(mcp.EVENT_ENDS):
            whole = Response(headers=more.headers, body=bytes(self._body))
            self._replies = sum(map(mcp.is_reply, mcp.messages_in(whole)))
