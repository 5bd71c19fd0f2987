"""Puts every known HTTP client on the simulated wire, and refuses other asyncio connections."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from ...isolation.addresses import Address
from ...sim.loop import VirtualLoop
from ..guard import SweepGuard
from ..patching import instead, patched
from . import aiohttp_transport, blocking, httpx_streams
from .messages import Connect

_CLIENTS = (aiohttp_transport, blocking, httpx_streams)


def wired(connect: Connect, guard: SweepGuard) -> AbstractContextManager[None]:
    """Only the simulating thread is wired. Others keep real sockets, under the guard."""

    def refusing(find: Callable[..., Address]) -> Callable[[object], Callable[..., Any]]:
        async def refuse(loop: object, *args: Any, **options: Any) -> NoReturn:
            address = find(*args, **options)
            guard.check_host(address)
            guard.cannot_wait(
                f"an asyncio connection to {address} that is not HTTP through httpx or aiohttp"
            )

        return instead(refuse)

    async def start(loop: object, protocol: object, program: Any, *rest: Any, **_: Any) -> NoReturn:
        guard.check_program([os.fsdecode(program)])
        guard.cannot_wait("an asyncio subprocess")

    return patched(
        [
            *(patch for client in _CLIENTS for patch in client.patches(connect)),
            (VirtualLoop, "getaddrinfo", refusing(_named)),
            (VirtualLoop, "create_connection", refusing(lambda _, *a, **k: _named(*a, **k))),
            (VirtualLoop, "sock_connect", refusing(lambda _, address: _named(*address[:2]))),
            (VirtualLoop, "create_unix_connection", refusing(_on_path)),
            (VirtualLoop, "subprocess_exec", instead(start)),
            (VirtualLoop, "subprocess_shell", instead(lambda *a, **k: start(*a[:2], "sh"))),
        ]
    )


def preload() -> None:
    """Import the clients now, so that no forked process has to."""

    def connect() -> NoReturn:
        raise AssertionError("these patches are never applied")

    for client in _CLIENTS:
        list(client.patches(connect))


def _on_path(protocol: object, path: Any = "a socket", **options: object) -> Address:
    return Address.of_socket(path)


def _named(host: Any = None, port: Any = None, *rest: object, **options: object) -> Address:
    return Address.of(host or "a socket", port if isinstance(port, int) else 0)
