"""Puts every known HTTP client on the simulated wire, and refuses other asyncio connections.

Each client is given a stand-in for its connection alone, so it parses, times out and fails as ever.
"""

import asyncio
import http.client
import io
import math
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

import urllib3.connection

from ...isolation.addresses import Address
from ...isolation.scope import standing, unguarded
from ...sim.loop import VirtualLoop
from ...sim.world import watchdog_paused
from ..guard import SweepGuard
from ..patching import Patch, around, instead, patched
from .mcp import ToolCallers
from .messages import Connect
from .server import ServerEnd
from .subprocesses import Subprocesses
from .waiting import Waits

_CHUNK_BYTES = 2**16
_installed = cache(find_spec)


class _Wire(threading.local):
    """Of the simulating thread. For the application's own threads, their guard decides."""

    connect: Connect | None = None
    waits = Waits()


_wire = _Wire()


@contextmanager
def wired(connect: Connect, guard: SweepGuard, waits: Waits | None = None) -> Iterator[None]:
    callers, waits = ToolCallers(connect), waits or Waits()
    programs = Subprocesses(callers.connect, waits)

    def refusing(find: Callable[..., Address]) -> Callable[[object], Callable[..., Any]]:
        async def refuse(loop: object, *args: Any, **options: Any) -> NoReturn:
            address = find(*args, **options)
            guard.check_host(address)
            guard.cannot_wait(
                f"an asyncio connection to {address} that is not HTTP through httpx or aiohttp"
            )

        return instead(refuse)

    with (
        closing(programs),
        patched(
            [
                (_wire, "connect", instead(callers.connect)),
                (_wire, "waits", instead(waits)),
                *callers.patches(),
                *client_patches(),
                (VirtualLoop, "getaddrinfo", refusing(_named)),
                (VirtualLoop, "create_connection", refusing(lambda _, *a, **k: _named(*a, **k))),
                (VirtualLoop, "sock_connect", refusing(lambda _, address: _named(*address[:2]))),
                (VirtualLoop, "create_unix_connection", refusing(_on_path)),
                (VirtualLoop, "subprocess_exec", instead(programs.start)),
                (VirtualLoop, "subprocess_shell", instead(programs.start_shell)),
            ]
        ),
    ):
        yield


def _on_path(protocol: object, path: Any = "a socket", **options: object) -> Address:
    return Address.of_socket(path)


def _named(host: Any = None, port: Any = None, *rest: object, **options: object) -> Address:
    return Address.of(host or "a socket", port if isinstance(port, int) else 0)


@contextmanager
def real_io() -> Iterator[None]:
    """For the harness's own, such as a reset. It passes the guard, and the clock is held."""
    with patched([(_wire, "connect", instead(None))]), watchdog_paused(), unguarded():
        yield


def client_patches() -> Iterator[Patch]:
    """It imports the clients that are installed."""
    for library in (http.client, urllib3.connection):
        yield library.HTTPConnection, "connect", _if_wired(partial(_connect_socket, tls=False))
        yield library.HTTPSConnection, "connect", _if_wired(partial(_connect_socket, tls=True))
    # botocore waits for "100 Continue" with it.
    yield urllib3.util, "wait_for_read", around(_wait_for_read)
    for name in filter(_installed, ("httpx", "httpx2")):
        core = import_module(name.replace("httpx", "httpcore"))
        yield core.SyncBackend, "connect_tcp", _if_wired(partial(_Stream, core))
        yield core.AnyIOBackend, "connect_tcp", _if_wired(partial(_connect_async_stream, core))
    if _installed("aiohttp"):
        connector = import_module("aiohttp").TCPConnector
        yield connector, "_create_connection", _if_wired(_connect_transport)


def _if_wired(stand_in: Callable[..., Any]) -> Callable[[Any], Any]:
    return around(lambda real, *a, **k: (stand_in if _connect() else real)(*a, **k))


def _connect() -> Connect | None:
    guard = standing()
    return _wire.connect or (guard.thread_wire() if isinstance(guard, SweepGuard) else None)


def _open(host: str, port: int, tls: bool = False) -> ServerEnd:
    connect = _connect()
    assert connect
    return ServerEnd(Address.of(host, port), connect(), _wire.waits, tls)


class _Socket(io.RawIOBase):
    """As much of a socket as http.client and urllib3, and so requests, use."""

    def __init__(self, server: ServerEnd, timeout: object, is_read: bool = False) -> None:
        self.server, self._is_read = server, is_read
        self._timeout = timeout if isinstance(timeout, int | float) else socket.getdefaulttimeout()

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def sendall(self, data: bytes) -> None:
        self.server.write(bytes(data))

    def setsockopt(self, *option: object) -> None:
        """None of them changes what arrives."""

    def makefile(self, mode: str = "rb", buffering: int | None = None) -> io.IOBase:
        # A copy, because the response is still read after the connection has been closed.
        raw = _Socket(self.server, self._timeout, is_read=True)
        return raw if buffering == 0 else io.BufferedReader(raw)

    def close(self) -> None:
        if self._is_read:
            self.server.close()
        super().close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.server.receive(len(buffer), self._timeout)
        buffer[: len(data)] = data
        return len(data)


def _connect_socket(connection: Any, tls: bool) -> None:
    beyond_proxy = connection._tunnel_host and (connection._tunnel_host, connection._tunnel_port)
    host, port = beyond_proxy or (connection.host, connection.port)
    connection.sock = _Socket(_open(host, port, tls), connection.timeout)
    # Or urllib3 would warn. The certificate is checked where the request really leaves.
    connection.is_verified = True


def _wait_for_read(real: Callable[..., bool], sock: Any, timeout: float | None = None) -> bool:
    return sock.server.poll(timeout) if isinstance(sock, _Socket) else real(sock, timeout)


class _Stream:
    """A network stream of httpx's `core` library, made with the arguments of `connect_tcp`."""

    def __init__(self, core: Any, backend: Any, host: str, port: int, *_: Any, **__: Any) -> None:
        self._core = core
        self.server = _open(host, port)

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with self.own_errors():
            return self.server.receive(max_bytes, timeout)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.server.write(bytes(buffer))

    def start_tls(self, *args: object, **options: object) -> "_Stream":
        self.server.tls = True
        return self

    def close(self) -> None:
        self.server.close()

    def get_extra_info(self, info: str) -> None:
        """With no TLS object to ask, the client settles on HTTP/1.1."""

    @contextmanager
    def own_errors(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError as error:
            raise self._core.ReadTimeout(error) from error
        except OSError as error:
            raise self._core.ReadError(error) from error


class _AsyncStream:
    def __init__(self, stream: _Stream) -> None:
        self._stream = stream
        self.get_extra_info = stream.get_extra_info

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with self._stream.own_errors():
            async with asyncio.timeout(timeout):
                if arrival := self._stream.server.arrival():
                    await arrival
                await asyncio.sleep(self._stream.server.wait())
            return self._stream.server.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer)

    async def start_tls(self, *args: object, **options: object) -> "_AsyncStream":
        return _AsyncStream(self._stream.start_tls())

    async def aclose(self) -> None:
        self._stream.close()


async def _connect_async_stream(*args: Any, **options: Any) -> _AsyncStream:
    return _AsyncStream(_Stream(*args, **options))


class _Transport(asyncio.Transport):
    """Under aiohttp's own protocol."""

    def __init__(self, protocol: asyncio.Protocol, server: ServerEnd) -> None:
        super().__init__()
        self._protocol = protocol
        self._server = server
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | asyncio.Future[None] | None = None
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

    abort = close

    def _listen(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._paused or self._closing:
            return
        if arrival := self._server.arrival():
            arrival.add_done_callback(lambda it: None if it.cancelled() else self._listen())
            self._timer = arrival
        elif (wait := self._server.wait()) < math.inf:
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
        self._server.close()
        self._listen()


async def _connect_transport(connector: Any, request: Any, *_: Any, **__: Any) -> Any:
    server = _open(request.url.raw_host, request.url.port, request.is_ssl())
    protocol = connector._factory()
    protocol.connection_made(_Transport(protocol, server))
    return protocol
