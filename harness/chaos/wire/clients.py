"""Puts every known HTTP client on the simulated wire, and refuses other asyncio connections."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from ...sim.loop import VirtualLoop
from ..patching import patched
from . import aiohttp_transport, blocking, httpx_streams
from .hosts import Address, HostGuard
from .messages import Dial

_CLIENTS = (aiohttp_transport, blocking, httpx_streams)


def wired(dial: Dial, guard: HostGuard) -> AbstractContextManager[None]:
    """Only the simulating thread is wired. Others keep real sockets, under the guard."""

    def refusing(find: Callable[..., Address]) -> Callable[[object], Callable[..., Any]]:
        async def refuse(loop: object, *args: Any, **options: Any) -> NoReturn:
            address = find(*args, **options)
            if address not in guard.listed:
                guard.refuse(guard.refusal(address))
            guard.refuse(
                f"the application opened an asyncio connection to {address} that is not HTTP "
                "through httpx or aiohttp, and virtual time cannot wait for it. "
                "Use a blocking client, or a fake, for this test."
            )

        return lambda real: refuse

    return patched(
        [
            *(patch for client in _CLIENTS for patch in client.patches(dial)),
            (VirtualLoop, "getaddrinfo", refusing(_named)),
            (VirtualLoop, "create_connection", refusing(lambda _, *a, **k: _named(*a, **k))),
            (VirtualLoop, "sock_connect", refusing(lambda _, address: _named(*address[:2]))),
        ]
    )


def preload() -> None:
    """Import the clients now, so that no forked process has to."""

    def dial() -> NoReturn:
        raise AssertionError("these patches are never applied")

    for client in _CLIENTS:
        list(client.patches(dial))


def _named(host: Any = None, port: Any = None, *rest: object, **options: object) -> Address:
    return Address.of(host or "a socket", port if isinstance(port, int) else 0)
