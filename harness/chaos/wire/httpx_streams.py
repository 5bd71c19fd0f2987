"""httpx and its fork httpx2 on the simulated wire, as network streams of their core libraries."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ...isolation.addresses import Address
from ..patching import Patch, around
from .blocking import receive
from .messages import Connect
from .real_io import when_simulated
from .server import ServerEnd


class _Stream:
    """Made with the arguments of `connect_tcp`."""

    def __init__(
        self,
        connect: Connect,
        core: Any,
        backend: object,
        host: str,
        port: int,
        *rest: Any,
        **options: Any,
    ) -> None:
        self._core = core
        self.server = ServerEnd(Address.of(host, port), connect())

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with self.own_errors():
            return receive(self.server, max_bytes, timeout)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.server.write(bytes(buffer))

    def start_tls(self, *args: object, **options: object) -> "_Stream":
        self.server.tls = True
        return self

    def close(self) -> None:
        """There is nothing to release."""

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
                await asyncio.sleep(self._stream.server.wait())
            return self._stream.server.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer)

    async def start_tls(self, *args: object, **options: object) -> "_AsyncStream":
        return _AsyncStream(self._stream.start_tls())

    async def aclose(self) -> None:
        """There is nothing to release."""


async def _connect_async(*args: Any, **options: Any) -> _AsyncStream:
    return _AsyncStream(_Stream(*args, **options))


def patches(connect: Connect) -> Iterator[Patch]:
    for name in filter(_installed, ("httpx", "httpx2")):
        core = import_module(name.replace("httpx", "httpcore"))
        yield core.SyncBackend, "connect_tcp", when_simulated(_Stream, connect, core)
        yield core.AnyIOBackend, "connect_tcp", when_simulated(_connect_async, connect, core)
        transports = import_module(import_module(name).HTTPTransport.__init__.__module__)
        if hasattr(transports, "create_ssl_context"):
            yield transports, "create_ssl_context", around(_create_ssl_context)


_installed = cache(find_spec)


def _create_ssl_context(real: Callable[..., Any], **options: Any) -> Any:
    """Reading the certificates for each new client would cost more than the rest of a trial."""
    is_default = options.get("verify") is True and not options.get("cert")
    return _default_context(real, **options) if is_default else real(**options)


@cache
def _default_context(create: Callable[..., Any], **options: Any) -> Any:
    return create(**options)
