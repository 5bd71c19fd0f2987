"""httpx and its fork httpx2 on the simulated wire, as network streams of their core libraries."""

import asyncio
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, Self

from ...isolation.addresses import Address
from ..patching import Patch
from .blocking import receive
from .conversation import Conversation
from .errands import is_simulated
from .messages import Dial


class _Stream:
    def __init__(self, core: Any, conversation: Conversation) -> None:
        self._core = core
        self._conversation = conversation

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _errors_of(self._core):
            return receive(self._conversation, max_bytes, timeout)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._conversation.write(bytes(buffer))

    def start_tls(self, *args: object, **options: object) -> Self:
        self._conversation.tls = True
        return self

    def close(self) -> None:
        """There is nothing to release."""

    def get_extra_info(self, info: str) -> None:
        """With no TLS object to ask, the client settles on HTTP/1.1."""


class _AsyncStream:
    def __init__(self, core: Any, conversation: Conversation) -> None:
        self._core = core
        self._conversation = conversation

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _errors_of(self._core):
            async with asyncio.timeout(timeout):
                await asyncio.sleep(self._conversation.wait())
            return self._conversation.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._conversation.write(bytes(buffer))

    async def start_tls(self, *args: object, **options: object) -> Self:
        self._conversation.tls = True
        return self

    async def aclose(self) -> None:
        """There is nothing to release."""

    def get_extra_info(self, info: str) -> None:
        """With no TLS object to ask, the client settles on HTTP/1.1."""


@contextmanager
def _errors_of(core: Any) -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise core.ReadTimeout(error) from error
    except OSError as error:
        raise core.ReadError(error) from error


def patches(dial: Dial) -> Iterator[Patch]:
    for name in filter(_installed, ("httpx", "httpx2")):
        core = importlib.import_module(name.replace("httpx", "httpcore"))
        yield core.SyncBackend, "connect_tcp", partial(_connecting, dial, core)
        yield core.AnyIOBackend, "connect_tcp", partial(_connecting_async, dial, core)
        transports = importlib.import_module(
            importlib.import_module(name).HTTPTransport.__init__.__module__
        )
        if hasattr(transports, "create_ssl_context"):
            yield transports, "create_ssl_context", _sharing_default_context


_installed = cache(find_spec)


def _connecting(dial: Dial, core: Any, real: Callable[..., Any]) -> Callable[..., Any]:
    def connect_tcp(backend: object, host: str, port: int, *args: Any, **options: Any) -> Any:
        if not is_simulated():
            return real(backend, host, port, *args, **options)
        return _Stream(core, Conversation(Address.of(host, port), dial()))

    return connect_tcp


def _connecting_async(dial: Dial, core: Any, real: Callable[..., Any]) -> Callable[..., Any]:
    async def connect_tcp(backend: object, host: str, port: int, *args: Any, **options: Any) -> Any:
        if not is_simulated():
            return await real(backend, host, port, *args, **options)
        return _AsyncStream(core, Conversation(Address.of(host, port), dial()))

    return connect_tcp


def _sharing_default_context(real: Callable[..., Any]) -> Callable[..., Any]:
    """Reading the certificates for each new client would cost more than the rest of a trial."""

    def create_ssl_context(**options: Any) -> Any:
        is_default = options.get("verify") is True and not options.get("cert")
        return _default_context(real, **options) if is_default else real(**options)

    return create_ssl_context


@cache
def _default_context(create: Callable[..., Any], **options: Any) -> Any:
    return create(**options)
