"""Guards native code, on Linux: seccomp holds each call that could change something outside, until
a fork of this process has judged it. The filter cannot be removed, so a library must not set it.
"""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import signal
import socket
import stat
import sys
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from . import syscalls
from .addresses import Address
from .allowed import Refusal
from .audit import WRITING
from .child import Fork
from .supervisor import Supervisor

if TYPE_CHECKING:
    from .guard import Guard

_ALLOW, _NOTIFY = ctypes.c_uint32(0x7FFF0000), ctypes.c_uint32(0x7FC00000)
_OTHER_ARCHITECTURES, _ALL_THREADS = 2, 4
_MASKED_EQUAL = 7
_NEEDED_API = 6
"""Linux 5.7, the first that can hold the calls of threads that already run."""


class _Condition(ctypes.Structure):
    _fields_ = (
        *(("argument", ctypes.c_uint), ("operator", ctypes.c_int)),
        *(("mask", ctypes.c_uint64), ("value", ctypes.c_uint64)),
    )


class Kernel:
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
            held = _held_descriptors(guard)
            memory = os.open("/proc/self/mem", os.O_RDONLY)
        except (OSError, AttributeError):
            return None
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        supervisor = Supervisor(guard, library, memory, held)
        fork = Fork(partial(_supervise, supervisor, theirs, {memory, *guard.descriptors()}))
        theirs.close()
        os.close(memory)
        if (listener := _load_filter(library, held)) < 0:
            ours.close()
            fork.wait()
            return None
        socket.send_fds(ours, [b"listener"], [listener])
        os.close(listener)
        return cls(ours)

    def tell(self, *message: object) -> None:
        os.write(self._line, pickle.dumps(message))


def _supervise(supervisor: Supervisor, line: socket.socket, needed: set[int]) -> None:
    """It ends with the last process that it answers for, and must not keep their pipes open."""
    os.setsid()
    gc.disable()  # Or an object of the parent's could close a descriptor, or flush.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in _descriptors() - needed - {line.fileno()}:
        os.dup2(null, descriptor)
    for listener in socket.recv_fds(line, 8, 1)[1]:
        supervisor.serve(listener, line)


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
    for name, call in syscalls.ON_PATHS.items():
        if call.flags is None:
            hold(name)
        else:
            for flag in WRITING:
                hold(name, _Condition(call.flags, _MASKED_EQUAL, flag, flag))
    for name in syscalls.ON_DESCRIPTORS:
        for descriptor in held:
            hold(name, _Condition(0, _MASKED_EQUAL, 0xFFFFFFFF, descriptor))
    library.seccomp_attr_set(context, _OTHER_ARCHITECTURES, _ALLOW)
    library.seccomp_attr_set(context, _ALL_THREADS, 1)
    return -1 if library.seccomp_load(context) else int(library.seccomp_notify_fd(context))
