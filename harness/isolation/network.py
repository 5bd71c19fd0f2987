"""Python's sockets, and the lookup of names. Their audit events come after a name is looked up."""

from __future__ import annotations

import ipaddress
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from .addresses import Address
from .allowed import Refusal
from .scope import current, standing, unguarded

if TYPE_CHECKING:
    from .guard import Guard

_ARGUMENTS_WITH_ADDRESS = {"connect": 1, "connect_ex": 1, "sendto": 2, "sendmsg": 4}
_installed: WeakSet[Any] = WeakSet()


def install() -> None:
    """Safe to repeat, and worth it: a test's own patch may have put an original back."""
    addressed = [name for name in _ARGUMENTS_WITH_ADDRESS if hasattr(socket.socket, name)]
    guards: list[tuple[Any, str, Callable[..., Any]]] = [
        *((socket.socket, name, partial(_addressing, name)) for name in addressed),
        *((socket.socket, name, _sending) for name in ("send", "sendall")),
        (ssl.SSLSocket, "send", _sending),
        *((socket, name, _lookup) for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex")),
    ]
    for owner, name, guarded in guards:
        real = getattr(owner, name)
        if not any(real is ours for ours in _installed):
            setattr(owner, name, ours := _standing_in(real, guarded))
            _installed.add(ours)


def resolve_named(guard: Guard) -> None:
    """Native code looks names up by itself, so only the numbers can be checked."""
    for named in guard.allowed.hosts:
        with suppress(OSError, UnicodeError):
            _learn(guard, named.host, socket.getaddrinfo(named.host, None) if named.port else [])


def _standing_in(real: Callable[..., Any], guarded: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(real)
    def stand_in(*args: Any, **options: Any) -> Any:
        guard = current(for_host=True)
        return guarded(guard, real, *args, **options) if guard else real(*args, **options)

    return stand_in


def _addressing(name: str, guard: Guard, real: Any, sock: socket.socket, *args: Any) -> Any:
    if len(args) < _ARGUMENTS_WITH_ADDRESS[name] or not args[-1]:
        return _sending(guard, real, sock, *args)
    named = guard.check_host(Address.of_socket(args[-1]))
    if named and name.startswith("send") and current():
        guard.observer.sending(named)
    with unguarded():
        return real(sock, *args)


def _sending(guard: Guard, real: Any, sock: socket.socket, *args: Any) -> Any:
    """The socket may have been connected before the guard began, as one in a pool is."""
    if standing() is guard and (peer := _peer(guard, sock)) and (named := guard.check_host(peer)):
        guard.observer.sending(named)
    return real(sock, *args)


def _peer(guard: Guard, sock: socket.socket) -> Address | None:
    """None for one of a pair, and for a named service's own end of a connection."""
    with suppress(OSError):
        peer, own = sock.getpeername(), sock.getsockname()
        if peer and not (own and guard.named_host(Address.of_socket(own))):
            return Address.of_socket(peer)
    return None


def _lookup(guard: Guard, real: Any, host: Any, *args: Any, **options: Any) -> Any:
    if not host:
        return real(host, *args, **options)
    port = str(args[0] if args else options.get("port"))
    asked = Address.of(host, int(port) if port.isdigit() else 0)
    is_named = any(named.host == asked.host for named in guard.allowed.hosts)
    if not is_named and not _needs_no_resolver(asked.host):
        guard.refuse(Refusal.of_host(asked))
    with unguarded():
        found = real(host, *args, **options)
    _learn(guard, asked.host, found)
    return found


def _learn(guard: Guard, host: str, found: Any) -> None:
    for named in guard.allowed.hosts:
        if named.host == host:
            guard.resolved |= {Address.of(number, named.port): named for number in _numbers(found)}


def _needs_no_resolver(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return host in ("localhost", socket.gethostname().lower())


def _numbers(found: Any) -> list[str]:
    if isinstance(found, str):
        return [found]
    return list(found[2]) if isinstance(found, tuple) else [row[4][0] for row in found]
