"""The guard on the real network: a sweep repeats charges on purpose."""

import errno
import ipaddress
import os
import shlex
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self
from urllib.parse import urlsplit

from ...sim.world import here
from ..errors import BadSetting
from ..patching import patched

_ARGUMENTS_WITH_ADDRESS = {"connect": 1, "connect_ex": 1, "sendto": 2, "sendmsg": 4}
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    host: str
    port: int
    """0 for the path of a Unix socket, and for a name that is only looked up."""

    @classmethod
    def of(cls, host: str | bytes, port: int) -> Self:
        return cls(os.fsdecode(host).strip("[]").rstrip(".").lower(), port)

    @classmethod
    def in_url(cls, url: str) -> Self:
        parts = urlsplit(url)
        return cls.of(parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme, 0))

    def origin(self, tls: bool) -> str:
        scheme = "https" if tls else "http"
        return f"{scheme}://{str(self).removesuffix(f':{_DEFAULT_PORTS[scheme]}')}"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else self.host


def listed_addresses(text: str) -> list[Address]:
    """HOST:PORT, a URL, a bare host for the two web ports, or the path of a Unix socket."""
    text = text.strip()
    if text.startswith("/"):
        return [Address(text, 0)]
    with suppress(ValueError):
        address = Address.in_url(text if "://" in text else f"//{text}")
        if address.host and not set(address.host) & set("*, "):
            ports = [address.port] if address.port else _DEFAULT_PORTS.values()
            return [Address(address.host, port) for port in ports]
    raise BadSetting(
        f"--allow-host got {text.rpartition('@')[2]!r}. "
        "Write one HOST:PORT, such as 127.0.0.1:8000, and repeat the flag for several."
    )


class _Errand(threading.local):
    running = False


_errand = _Errand()


@contextmanager
def own_errand() -> Iterator[None]:
    """The harness's own real I/O, such as a reset. It passes the guard, and the clock is held."""
    guard, outer = here.world and here.world.guard, _errand.running
    _errand.running = True
    if guard:
        guard.held = True
    try:
        yield
    finally:
        _errand.running = outer
        if guard:
            guard.held = outer


def is_simulated() -> bool:
    return here.world is not None and not _errand.running


class HostGuard:
    """Notes each refusal as well as raising it, because the application may swallow errors."""

    def __init__(self, listed: Iterable[str]) -> None:
        self.listed = frozenset(address for text in listed for address in listed_addresses(text))
        self.refusals: list[str] = []
        self.unobserved: set[str] = set()
        """Listed addresses that were reached by other means than the simulated wire."""
        self._resolved: set[Address] = set()

    def refusal(self, address: Address) -> str:
        flag = shlex.quote(str(address))
        return (
            f"the application tried to reach {address}, which is not listed. If it is a test "
            f"service that may get repeated writes, pass --allow-host {flag}. "
            "Otherwise answer for it with --stubs or --cassette."
        )

    def refuse(self, message: str) -> NoReturn:
        self.refusals.append(message)
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"stepstorm: {message}")

    @contextmanager
    def overlooking(self) -> Iterator[None]:
        """What a user's hook sends is guarded, but is no part of the application's traffic."""
        before = set(self.unobserved)
        yield
        self.unobserved = before

    def on_duty(self) -> AbstractContextManager[None]:
        """Guards Python's sockets on every thread, and the lookup of names."""
        sending = [name for name in _ARGUMENTS_WITH_ADDRESS if hasattr(socket.socket, name)]
        return patched(
            [
                *((socket.socket, name, partial(self._guarding_socket, name)) for name in sending),
                (socket, "getaddrinfo", self._guarding_lookup),
                (socket, "gethostbyname", self._guarding_lookup),
                (socket, "gethostbyname_ex", self._guarding_lookup),
            ]
        )

    def _guarding_socket(self, name: str, real: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(sock: socket.socket, *args: Any) -> Any:
            if not _errand.running and len(args) >= _ARGUMENTS_WITH_ADDRESS[name] and args[-1]:
                to = args[-1]
                is_path = not isinstance(to, tuple)
                self._admit(Address(os.fsdecode(to), 0) if is_path else Address.of(*to[:2]))
            return real(sock, *args)

        return guarded

    def _admit(self, address: Address) -> None:
        if address not in self.listed and address not in self._resolved:
            self.refuse(self.refusal(address))
        self.unobserved.add(str(address))

    def _guarding_lookup(self, real: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(host: Any, *args: Any, **options: Any) -> Any:
            if _errand.running or not host:
                return real(host, *args, **options)
            port = str(args[0] if args else options.get("port"))
            asked = Address.of(host, int(port) if port.isdigit() else 0)
            ports = [listed.port for listed in self.listed if listed.host == asked.host]
            if not ports and not _needs_no_resolver(asked.host):
                self.refuse(self.refusal(asked))
            found = real(host, *args, **options)
            self._resolved |= {Address.of(ip, port) for ip in _numbers(found) for port in ports}
            return found

        return guarded


def _needs_no_resolver(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return host in ("localhost", socket.gethostname().lower())


def _numbers(found: Any) -> list[str]:
    if isinstance(found, str):
        return [found]
    return list(found[2]) if isinstance(found, tuple) else [row[4][0] for row in found]
