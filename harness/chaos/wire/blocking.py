"""Blocking clients on the simulated wire: http.client, urllib3 and so requests."""

import http.client
import io
import math
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any

import urllib3.connection

from ...isolation.addresses import Address
from ..patching import Patch, around
from .messages import Connect
from .real_io import when_simulated
from .server import ServerEnd


def _has_data_within(server: ServerEnd, timeout: float | None) -> bool:
    wait = server.wait()
    patience = math.inf if timeout is None else timeout
    if wait:  # Or a long body would use up the turns that a run may take at one instant.
        time.sleep(min(wait, patience))
    return wait <= patience


def receive(server: ServerEnd, limit: int, timeout: float | None) -> bytes:
    if not _has_data_within(server, timeout):
        raise TimeoutError("timed out")
    return server.read(limit)


class _Socket(io.RawIOBase):
    """As much of a socket as http.client and urllib3 use."""

    def __init__(self, server: ServerEnd, timeout: object) -> None:
        self._server = server
        self._timeout = timeout if isinstance(timeout, int | float) else socket.getdefaulttimeout()

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def sendall(self, data: bytes) -> None:
        self._server.write(bytes(data))

    def setsockopt(self, *option: object) -> None:
        """None of them changes what arrives."""

    def makefile(self, mode: str = "rb", buffering: int | None = None) -> io.IOBase:
        # A copy, because the response is still read after the connection has been closed.
        raw = _Socket(self._server, self._timeout)
        return raw if buffering == 0 else io.BufferedReader(raw)

    def wait_for_read(self, timeout: float | None = None) -> bool:
        return _has_data_within(self._server, timeout)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = receive(self._server, len(buffer), self._timeout)
        buffer[: len(data)] = data
        return len(data)


def patches(connect: Connect) -> Iterator[Patch]:
    for library in (http.client, urllib3.connection):
        yield library.HTTPConnection, "connect", when_simulated(_connect, connect, False)
        yield library.HTTPSConnection, "connect", when_simulated(_connect, connect, True)
    # botocore waits for "100 Continue" with it.
    yield urllib3.util, "wait_for_read", around(_wait_for_read)


def _wait_for_read(real: Callable[..., bool], sock: Any, timeout: float | None = None) -> bool:
    return sock.wait_for_read(timeout) if isinstance(sock, _Socket) else real(sock, timeout)


def _connect(connect: Connect, tls: bool, connection: Any) -> None:
    beyond_proxy = connection._tunnel_host and (connection._tunnel_host, connection._tunnel_port)
    address = Address.of(*(beyond_proxy or (connection.host, connection.port)))
    connection.sock = _Socket(ServerEnd(address, connect(), tls=tls), connection.timeout)
    # Or urllib3 would warn. The certificate is checked where the request really leaves.
    connection.is_verified = True
