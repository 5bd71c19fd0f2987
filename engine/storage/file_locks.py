"""Locks on names, between processes, which the system drops when their process dies.

Each name is one byte of an empty file, so any number of them cost one descriptor. Unlike `flock`,
these locks do not pass to a forked child, which might outlive a killed parent. They belong to the
whole process, so the caller must keep its own threads apart.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ..ids import digest

try:
    import fcntl
except ImportError:
    fcntl = None  # type: ignore[assignment]

# Every process that has the file open shares this byte. Only one that has it alone may delete it.
_IN_USE = 0


@dataclass(slots=True)
class _OpenFile:
    descriptor: int
    users: int = 0


# Closing any descriptor of a file would drop all of this process's locks on it.
_open: dict[str, _OpenFile] = {}
# Re-entrant, since the garbage collector may end an abandoned call at any moment.
_mutex = threading.RLock()


@contextmanager
def locked(path: str, mode: int, name: str) -> Iterator[None]:
    """Raises BlockingIOError if another process has the name."""
    if fcntl is None:
        yield from _whole_file(f"{path}-{digest(name)}")
        return
    byte = 1 + int(digest(name)[:15], 16)
    with _mutex:
        file = _open[path] = _open.get(path) or _OpenFile(_join(path, mode))
        file.users += 1
    try:
        if not _try_lock(file.descriptor, byte):
            raise BlockingIOError
        yield
    finally:
        with _mutex:
            if _open.get(path) is file:  # Or else this is a forked child.
                fcntl.lockf(file.descriptor, fcntl.LOCK_UN, 1, byte)
                file.users -= 1
                if not file.users:
                    _leave(path, _open.pop(path).descriptor)


def _join(path: str, mode: int) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode)
        try:
            with suppress(PermissionError):  # It is another account's.
                os.fchmod(descriptor, mode)  # Whatever the umask says.
            fcntl.lockf(descriptor, fcntl.LOCK_SH, 1, _IN_USE)
            with suppress(FileNotFoundError):  # Its last user may have deleted it meanwhile.
                if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


def _leave(path: str, descriptor: int) -> None:
    with suppress(OSError):
        if _try_lock(descriptor, _IN_USE):
            os.unlink(path)
    os.close(descriptor)


def _try_lock(descriptor: int, byte: int) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):  # POSIX allows either.
        return False
    return True


def _whole_file(path: str) -> Iterator[None]:
    """For Windows, which has no fork."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(path, thread_local=False).acquire(blocking=False)
    except Timeout:
        raise BlockingIOError from None
    with held:
        yield


def _forget() -> None:
    global _mutex
    _mutex = threading.RLock()
    while _open:
        os.close(_open.popitem()[1].descriptor)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
