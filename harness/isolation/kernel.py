"""Guards native code, on Linux: seccomp holds each call that could change something outside, until
a fork of this process has judged it. The filter cannot be removed, so a library must not set it.
"""

from __future__ import annotations

import ctypes
import errno
import gc
import ipaddress
import os
import pickle
import re
import select
import signal
import socket
import stat
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .addresses import Address
from .allowed import Refusal, is_of_the_process, real_path
from .audit import WRITING, would_change
from .child import Fork
from .observer import Verb

if TYPE_CHECKING:
    from .guard import Guard

_ALLOW, _NOTIFY = ctypes.c_uint32(0x7FFF0000), ctypes.c_uint32(0x7FC00000)
_OTHER_ARCHITECTURES, _ALL_THREADS = 2, 4
_MASKED_EQUAL = 7
_NEEDED_API = 6
"""Linux 5.7, the first that can hold the calls of threads that already run."""
_REQUEST = struct.Struct("QI4xi4x8x6Q")
"""seccomp_notif: its id, the thread, the call's number and its arguments."""
_RESPONSE = struct.Struct("QqiI")
_GO_ON = 1
_CURRENT_FOLDER = -100
_LONGEST = 4096
_LOOKUP_PORTS = (0, 53, 65535)
"""DNS, and the ports that libc connects to, sending nothing, in order to sort addresses."""
_SYSTEM_SOCKET = re.compile(r"\0.*|/dev/log|(/var)?/(run/(nscd|systemd|avahi-daemon)|lib/sss)/.*")


class _Call(NamedTuple):
    """A Linux call that changes a file, and which of its arguments say what."""

    verb: Verb
    paths: tuple[int, ...]
    is_at: bool = False
    """Whether each path follows the descriptor of its folder."""
    flags: int | None = None


_ON_PATHS = {
    "open": _Call("write", (0,), flags=1),
    "openat": _Call("write", (1,), is_at=True, flags=2),
    **dict.fromkeys(("creat", "truncate"), _Call("write", (0,))),
    **dict.fromkeys(("unlink", "rmdir"), _Call("remove", (0,))),
    "unlinkat": _Call("remove", (1,), is_at=True),
    "rename": _Call("write", (1, 0)),
    **dict.fromkeys(("renameat", "renameat2"), _Call("write", (3, 1), is_at=True)),
    **dict.fromkeys(("mkdir", "mknod"), _Call("create", (0,))),
    **dict.fromkeys(("mkdirat", "mknodat"), _Call("create", (1,), is_at=True)),
    **dict.fromkeys(("link", "symlink"), _Call("create", (1,))),
    "linkat": _Call("create", (3,), is_at=True),
    "symlinkat": _Call("create", (2,), is_at=True),
    "chmod": _Call("change", (0,)),
    "fchmodat": _Call("change", (1,), is_at=True),
}
_ON_DESCRIPTORS = ("write", "writev", "pwrite64", "pwritev", "ftruncate", "sendto", "sendmsg")


class _Condition(ctypes.Structure):
    _fields_ = (
        *(("argument", ctypes.c_uint), ("operator", ctypes.c_int)),
        *(("mask", ctypes.c_uint64), ("value", ctypes.c_uint64)),
    )


class Kernel:
    """The guarded process's line to the fork that judges its calls."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line.detach()

    @classmethod
    def start(cls, guard: Guard) -> Kernel | None:
        """None where the system cannot do it."""
        if sys.platform != "linux":
            return None
        try:
            library: Any = ctypes.CDLL("libseccomp.so.2")
            if library.seccomp_api_get() < _NEEDED_API:
                return None
            supervisor = _Supervisor(guard, library)
        except (OSError, AttributeError):
            return None
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        fork = Fork(partial(supervisor.serve, theirs))
        theirs.close()
        os.close(supervisor.memory)
        if (listener := _load_filter(library, supervisor.held)) < 0:
            ours.close()
            fork.wait()
            return None
        socket.send_fds(ours, [b"listener"], [listener])
        os.close(listener)
        return cls(ours)

    def tell(self, *message: object) -> None:
        os.write(self._line, pickle.dumps(message))


def _descriptors() -> set[int]:
    return set(map(int, os.listdir("/proc/self/fd")))


def _held_descriptors(guard: Guard) -> dict[int, tuple[str, Refusal]]:
    """Files and connections that were opened before the guard began, with what each leads to."""
    held = {}
    for descriptor in _descriptors() - {0, 1, 2}:
        with suppress(OSError):
            target, mode = os.readlink(f"/proc/self/fd/{descriptor}"), os.stat(descriptor).st_mode
            if stat.S_ISSOCK(mode):
                with socket.socket(fileno=os.dup(descriptor)) as connection:
                    if peer := connection.getpeername():
                        held[descriptor] = target, Refusal.of_host(Address.of_socket(peer))
            elif os.path.isfile(target) and not guard.is_free(target):
                held[descriptor] = target, Refusal.of_write("write", target)
    return held


def _load_filter(library: Any, held: dict[int, Any]) -> int:
    """The descriptor on which calls are announced. Negative if there is none."""
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))

    def hold(name: str, *conditions: _Condition) -> None:
        number = library.seccomp_syscall_resolve_name(name.encode())
        if number >= 0:  # Newer architectures lack the older calls.
            array = (_Condition * len(conditions))(*conditions)
            library.seccomp_rule_add_array(context, _NOTIFY, number, len(conditions), array)

    hold("connect")
    for name, call in _ON_PATHS.items():
        if call.flags is None:
            hold(name)
        else:
            for flag in WRITING:
                hold(name, _Condition(call.flags, _MASKED_EQUAL, flag, flag))
    for name in _ON_DESCRIPTORS:
        for descriptor in held:
            hold(name, _Condition(0, _MASKED_EQUAL, 0xFFFFFFFF, descriptor))
    library.seccomp_attr_set(context, _OTHER_ARCHITECTURES, _ALLOW)
    library.seccomp_attr_set(context, _ALL_THREADS, 1)
    return -1 if library.seccomp_load(context) else int(library.seccomp_notify_fd(context))


class _Supervisor:
    """Judges each call that is held, and notes what it refuses."""

    def __init__(self, guard: Guard, library: Any) -> None:
        self._guard = guard
        self._library = library
        self.held = _held_descriptors(guard)
        self.memory = os.open("/proc/self/mem", os.O_RDONLY)
        self._process = os.getpid()
        self._names = {
            library.seccomp_syscall_resolve_name(name.encode()): name
            for name in ("connect", *_ON_PATHS, *_ON_DESCRIPTORS)
        }
        self._exempt: set[int] = set()
        self._watched: set[str] = set()
        self._has_programs = False

    def serve(self, line: socket.socket) -> None:
        """It ends with the last process that it answers for, and must not keep their pipes open."""
        os.setsid()
        gc.disable()  # Or an object of the parent's could close a descriptor, or flush.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in _descriptors() - {line.fileno(), self.memory, *self._guard.descriptors()}:
            os.dup2(null, descriptor)
        for listener in socket.recv_fds(line, 8, 1)[1]:
            self._answer_all(listener, line)

    def _answer_all(self, listener: int, line: socket.socket) -> None:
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
        if name in _ON_DESCRIPTORS:
            target, refusal = self.held[descriptor := ctypes.c_int(arguments[0]).value]
            if os.readlink(f"/proc/{thread}/fd/{descriptor}") == target:
                yield from () if target in self._watched else (refusal,)
            return
        memory = os.dup(self.memory) if is_own else os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        try:
            if name == "connect":
                size = min(arguments[2], _LONGEST)
                yield from self._connecting(_address(os.pread(memory, size, arguments[1])))
            else:
                call = _ON_PATHS[name]
                for place in call.paths:
                    given = os.pread(memory, _LONGEST, arguments[place]).partition(b"\0")[0]
                    base = arguments[place - 1] if call.is_at else _CURRENT_FOLDER
                    yield from self._touching(call, _path(thread, base, os.fsdecode(given), call))
        finally:
            os.close(memory)

    def _connecting(self, address: Address | None) -> Iterator[Refusal]:
        if address and (named := self._guard.named_host(address)):
            self._guard.note_unseen(Refusal.of_host(named))
        elif address and not self._guard.is_free(address.host):
            yield Refusal.of_host(address)

    def _touching(self, call: _Call, path: str) -> Iterator[Refusal]:
        guard = self._guard
        if path in self._watched or guard.is_free(path) or not would_change(call.verb, path):
            return
        if guard.allowed.has_path(path):
            guard.note_unseen(Refusal.of_write("write", path))
        elif not guard.may_write(call.verb, path):
            yield Refusal.of_write(call.verb, path)


def _path(thread: int, base: int, given: str, call: _Call) -> str:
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
