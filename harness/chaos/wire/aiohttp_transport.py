"""aiohttp on the simulated wire, as an asyncio transport under its own protocol."""

import asyncio
import importlib
import math
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from ...isolation.addresses import Address
from ..patching import Patch
from .messages import Connect
from .real_io import when_simulated
from .server import ServerEnd

_CHUNK_BYTES = 2**16


class _Transport(asyncio.Transport):
    def __init__(self, protocol: asyncio.Protocol, server: ServerEnd) -> None:
        super().__init__()
        self._protocol = protocol
        self._server = server
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._closing = self._paused = False

    def write(self, data: Any) -> None:
        self._server.write(bytes(data))
        self._listen()

    def pause_reading(self) -> None:
        self._paused = True
        self._listen()

    def resume_reading(self) -> None:
        self._paused = False
        self._listen()

    def is_closing(self) -> bool:
        return self._closing

    def close(self) -> None:
        self._end(None)

    def abort(self) -> None:
        self._end(None)

    def _listen(self) -> None:
        if self._timer:
            self._timer.cancel()
        wait = self._server.wait()
        if wait < math.inf and not self._paused and not self._closing:
            self._timer = self._loop.call_later(wait, self._receive)

    def _receive(self) -> None:
        try:
            data = self._server.read(_CHUNK_BYTES)
        except ConnectionResetError as error:
            self._end(error)
            return
        if data:
            self._protocol.data_received(data)
            self._listen()
        else:
            self._protocol.eof_received()
            self._end(None)

    def _end(self, error: Exception | None) -> None:
        if not self._closing and not self._loop.is_closed():
            self._loop.call_soon(self._protocol.connection_lost, error)
        self._closing = True
        self._listen()


def patches(connect: Connect) -> Iterator[Patch]:
    if find_spec("aiohttp"):
        connector = importlib.import_module("aiohttp").TCPConnector
        yield connector, "_create_connection", when_simulated(_connect, connect)


async def _connect(connect: Connect, connector: Any, request: Any, *_: Any, **__: Any) -> Any:
    address = Address.of(request.url.raw_host, request.url.port)
    server = ServerEnd(address, connect(), tls=request.is_ssl())
    protocol = connector._factory()
    protocol.connection_made(_Transport(protocol, server))
    return protocol
