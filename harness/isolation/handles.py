"""Files and SQLite databases that stay open: no audit event tells when they are written."""

from __future__ import annotations

import builtins
import gc
import io
import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import compress
from typing import TYPE_CHECKING, Any

from wrapt import wrap_function_wrapper

from . import sqlite
from .audit import path_of_descriptor
from .scope import current, unguarded

if TYPE_CHECKING:
    from .guard import Guard

_FILE_TYPES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO)


def take_over(guard: Guard, undo: ExitStack) -> None:
    """A module that was imported before the guard began may hold either."""
    if guard.allowed.paths:
        _watch_new_files()
    for found in _all_handles() if _has_open_files(guard) else ():
        if isinstance(found, sqlite3.Connection):
            sqlite.take_over(found, undo)
        else:
            _note(guard, found)
    watch_open_files(guard, undo)


def _has_open_files(guard: Guard) -> bool:
    """It spares most sweeps the search of all objects, which is slow in a large process."""
    if sys.platform == "win32":
        return True
    import fcntl

    for descriptor in set(map(int, os.listdir("/dev/fd"))) - _standard_descriptors():
        with suppress(OSError):
            is_writable = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
            path = path_of_descriptor(descriptor)
            if is_writable and os.path.isfile(path) and not guard.is_free(path):
                return True
    return False


def _all_handles() -> list[Any]:
    """With no loop in Python, since there are millions of objects."""
    kinds = {*_FILE_TYPES, sqlite3.Connection, *sqlite3.Connection.__subclasses__()}
    objects = gc.get_objects()
    return list(compress(objects, map(kinds.__contains__, map(type, objects))))


def watch_open_files(guard: Guard, undo: ExitStack) -> None:
    """Not done as a file opens: this keeps it alive, and many are closed by being dropped."""
    for file, path in list(guard.open_files.items()):
        with suppress(ValueError, OSError):  # It is closed, or detached.
            if isinstance(file, io.TextIOWrapper) and "write" not in vars(file):
                # csv.writer holds this layer's own method, so the one below must hear at once.
                with unguarded():
                    file.reconfigure(write_through=True)
                _watch(file.buffer, path, undo)
            _watch(file, path, undo)


def _watch(file: Any, path: str, undo: ExitStack) -> None:
    if not file.closed and "write" not in vars(file):
        file.write = partial(_write, file, path)
        undo.callback(vars(file).pop, "write", None)


@cache
def _watch_new_files() -> None:
    wrap_function_wrapper(io, "open", _open)
    builtins.open = io.open


def _open(real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
    file = real(*args, **options)
    if guard := current(for_host=True):
        _note(guard, file)
    return file


def _note(guard: Guard, file: Any) -> None:
    with suppress(OSError, ValueError):  # It is closed, or no file at all.
        if file.writable() and file.fileno() not in _standard_descriptors():
            path = path_of_descriptor(file.fileno())
            if not guard.is_free(path) and os.path.isfile(path):
                guard.open_files[file] = path


def _write(file: Any, path: str, data: Any) -> Any:
    if (guard := current()) and guard.check_write("write", path):
        guard.observer.writing(path)
    return type(file).write(file, data)


def _standard_descriptors() -> set[int]:
    found = {1, 2}
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            found.add(stream.fileno())
    return found
