"""The process that `kernel` forks: judges each call that is held, and notes what it refuses."""

from __future__ import annotations

import ctypes
import errno
import ipaddress
import os
import pickle
import re
import select
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import syscalls
from .addresses import Address
from .allowed import Refusal, is_of_the_process, real_path
from .audit import would_change

if TYPE_CHECKING:
    from .guard import Guard

_REQUEST = struct.Struct("QI4xi4x8x6Q")
"""seccomp_notif: its id, the thread, the call's number and its arguments."""
_RESPONSE = struct.Struct("QqiI")
_GO_ON = 1
_CURRENT_FOLDER = -100
_LONGEST = 4096
_LOOKUP_PORTS = (0, 53, 65535)
"""DNS, and the ports that libc connects to, sending nothing, in order to sort addresses."""
_SYSTEM_SOCKET = re.compile(r"\0.*|/dev/log|(/var)?/(run/(nscd|systemd|avahi-daemon)|lib/sss)/.*")


class Supervisor:
    def __init__(
        self, guard: Guard, library: Any, memory: int, held: dict[int, tuple[str, Refusal]]
    ) -> None:
        self._guard = guard
        self._library = library
        self._memory = memory
        self._held = held
        self._process = os.getpid()
        self._names = {
            library.seccomp_syscall_resolve_name(name.encode()): name
            for name in ("connect", *syscalls.ON_PATHS, *syscalls.ON_DESCRIPTORS)
        }
        self._exempt: set[int] = set()
        self._watched: set[str] = set()
        self._has_programs = False

    def serve(self, listener: int, line: socket.socket) -> None:
        line.setblocking(False)
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        waiting.register(line, select.POLLIN)
        while True:
            events = dict(waiting.poll())
            self._listen(line)
            if events.get(line.fileno(), 0) & select.POLLHUP:
                waiting.unregister(line)
            if events.get(listener, 0) & select.POLLIN:
                self._answer(listener)
            elif listener in events:
                return

    def _listen(self, line: socket.socket) -> None:
        with suppress(OSError):
            while message := line.recv(16 * _LONGEST):
                match pickle.loads(message):
                    case "exempt", thread:
                        self._exempt.add(thread)
                    case "guard", thread:
                        self._exempt.discard(thread)
                    case "paths", paths:
                        self._watched.update(paths)
                    case _:
                        self._has_programs = True

    def _answer(self, listener: int) -> None:
        request = ctypes.create_string_buffer(_LONGEST)
        if self._library.seccomp_notify_receive(listener, request):
            return  # The caller was interrupted.
        id, thread, number, *arguments = _REQUEST.unpack_from(request.raw)
        refusal = None
        with suppress(OSError, ValueError, struct.error):  # The kernel will reject it too.
            refusal = next(self._refusals(thread, self._names[number], arguments), None)
        if refusal:
            self._guard.note(refusal)
        verdict = (-errno.EACCES, 0) if refusal else (0, _GO_ON)
        response = ctypes.create_string_buffer(_RESPONSE.pack(id, 0, *verdict), _LONGEST)
        self._library.seccomp_notify_respond(listener, response)

    def _refusals(self, thread: int, name: str, arguments: Sequence[int]) -> Iterator[Refusal]:
        is_own = os.path.exists(f"/proc/{self._process}/task/{thread}")
        # A program that was let start may do as it likes. One that native code started may not.
        if thread in self._exempt or (self._has_programs and not is_own):
            return
        if name in syscalls.ON_DESCRIPTORS:
            target, refusal = self._held[descriptor := ctypes.c_int(arguments[0]).value]
            if os.readlink(f"/proc/{thread}/fd/{descriptor}") == target:
                yield from () if target in self._watched else (refusal,)
            return
        memory = os.dup(self._memory) if is_own else os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        try:
            if name == "connect":
                size = min(arguments[2], _LONGEST)
                yield from self._connecting(_address(os.pread(memory, size, arguments[1])))
            else:
                call = syscalls.ON_PATHS[name]
                for folder, place in call.paths:
                    given = os.pread(memory, _LONGEST, arguments[place]).partition(b"\0")[0]
                    base = _CURRENT_FOLDER if folder is None else arguments[folder]
                    yield from self._touching(call, _path(thread, base, os.fsdecode(given), call))
        finally:
            os.close(memory)

    def _connecting(self, address: Address | None) -> Iterator[Refusal]:
        if address and (named := self._guard.named_host(address)):
            self._guard.note_unseen(Refusal.of_host(named))
        elif address and not self._guard.is_free(address.host):
            yield Refusal.of_host(address)

    def _touching(self, call: syscalls.Call, path: str) -> Iterator[Refusal]:
        guard = self._guard
        if path in self._watched or guard.is_free(path) or not would_change(call.verb, path):
            return
        if guard.allowed.has_path(path):
            guard.note_unseen(Refusal.of_write("write", path))
        elif not guard.may_write(call.verb, path):
            yield Refusal.of_write(call.verb, path)


def _path(thread: int, base: int, given: str, call: syscalls.Call) -> str:
    if is_of_the_process(given):
        return given
    if not os.path.isabs(given):
        descriptor = ctypes.c_int(base).value
        link = "cwd" if descriptor == _CURRENT_FOLDER else f"fd/{descriptor}"
        given = os.path.join(os.readlink(f"/proc/{thread}/{link}"), given)
    given = re.sub(r"^/proc/self/", f"/proc/{thread}/", given)
    return real_path(given, follow=call.verb not in ("create", "remove") and len(call.paths) == 1)


def _address(raw: bytes) -> Address | None:
    """None for what is no connection to a service."""
    (family,), (port,) = struct.unpack_from("H", raw), struct.unpack_from("!H", raw, 2)
    if family == socket.AF_UNIX:
        path = os.fsdecode(raw[2:].partition(b"\0")[0]) or "\0"
        return None if _SYSTEM_SOCKET.fullmatch(path) else Address(path, 0)
    if family not in (socket.AF_INET, socket.AF_INET6) or port in _LOOKUP_PORTS:
        return None
    number = ipaddress.ip_address(raw[4:8] if family == socket.AF_INET else raw[8:24])
    return Address(str(getattr(number, "ipv4_mapped", None) or number), port)
