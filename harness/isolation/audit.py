"""Files and programs, through Python's audit events, which come before the act."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import sqlite
from .allowed import is_of_the_process, real_path
from .observer import Verb
from .scope import active, caller, current

if TYPE_CHECKING:
    from .guard import Guard

WRITING = (os.O_WRONLY, os.O_RDWR, os.O_CREAT, os.O_TRUNC)
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".env")
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`\n]|^\s*\w+=")
# These start programs only to learn what machine or checkout they are on.
_HARMLESS_CALLERS = (
    "platform",
    "ctypes.util",
    "uuid",
    "distro.distro",
    "langsmith.env._runtime_env",
    "matplotlib.font_manager",
)


def hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS:
        if guard := current():
            _HANDLERS[event](guard, *arguments)
        if event in _STARTS and active and active[0].kernel:
            active[0].kernel.tell("programs", None)


def would_change(verb: Verb, path: str) -> bool:
    """Code often makes sure of a folder that is there, or removes a file that is not."""
    return os.path.lexists(path) != (verb == "create") or verb in ("write", "append to")


def _path(given: Any, folder: int | None = None, follow: bool = True) -> str:
    path = os.fsdecode(given)
    if folder is not None and folder >= 0:
        path = os.path.join(path_of_descriptor(folder), path)
    return path if is_of_the_process(path) else real_path(path, follow)


def path_of_descriptor(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _touch(guard: Guard, verb: Verb, given: Any, folder: int | None = None) -> None:
    if not isinstance(given, int):  # A descriptor was checked when it was opened.
        path = _path(given, folder, follow=verb not in ("create", "remove"))
        if would_change(verb, path) and guard.check_write(verb, path):
            guard.observer.file(verb, path)


def _open(guard: Guard, path: Any, mode: object, flags: int) -> None:
    is_read = not flags & (os.O_WRONLY | os.O_TRUNC) and not isinstance(path, int)
    if is_read and guard.allowed.paths and guard.allowed.has_path(real := _path(path)):
        guard.observer.reading(real)
    if is_read and os.fsdecode(path).lower().endswith(_SETTINGS):
        guard.observer.reading_settings(_path(path))
    if any(flags & flag for flag in WRITING):
        _touch(guard, "append to" if flags & os.O_APPEND else "write", path)


def _rename(guard: Guard, old: Any, new: Any, old_folder: int, new_folder: int) -> None:
    source, target = _path(old, old_folder, False), _path(new, new_folder, False)
    if os.path.lexists(source):
        leaves, arrives = guard.check_write("move", source), guard.check_write("write", target)
        if arrives:
            guard.observer.file("write", target, source)
        elif leaves:
            guard.observer.file("remove", source)


def _bind(guard: Guard, socket: object, address: object) -> None:
    if isinstance(address, str) and address[:1] not in ("", "\0"):
        _touch(guard, "create", address)


def _start(guard: Guard, program: Any, arguments: Any) -> None:
    given = [arguments] if isinstance(arguments, str | bytes) else arguments
    words = [os.fsdecode(word) for word in given]
    names = [os.fsdecode(program or words[0])]
    is_shell = os.path.basename(names[0]) in ("sh", "bash") and words[1:-1] == ["-c"]
    if is_shell and (command := _plain_command(words[2])):
        names, words = [command[0], *names], command
    if caller(("subprocess", "os")) not in _HARMLESS_CALLERS:
        guard.check_program(names)
        guard.observer.program([os.path.basename(names[0]), *words[1:]])


def _plain_command(script: str) -> list[str]:
    """A shell that is given one plain command stands for that command."""
    try:
        return [] if _SHELL_SYNTAX.search(script) else shlex.split(script)
    except ValueError:
        return []


def _spawn(guard: Guard, program: Any, arguments: Any, *rest: object) -> None:
    if caller() != "subprocess":  # It has had an event of its own.
        _start(guard, program, arguments)


def _signal(guard: Guard, process: int, signal: int) -> None:
    if signal and process != os.getpid() and not _is_child(process):
        guard.check_program(["kill"])
        guard.observer.program(["kill", f"-{signal}", str(process)])


def _is_child(process: int) -> bool:
    try:
        if hasattr(os, "waitid"):
            os.waitid(os.P_PID, process, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except OSError:
        return False
    return True


def _temporary(guard: Guard, path: Any) -> None:
    guard.scratch.kept.add(os.fsdecode(path))
    guard.observer.temporary(os.fsdecode(path))


def _on(verb: Verb, path: int, folder: int | None, guard: Guard, *arguments: Any) -> None:
    _touch(guard, verb, arguments[path], None if folder is None else arguments[folder])


_STARTS: dict[str, Callable[..., None]] = {
    "subprocess.Popen": lambda guard, program, arguments, *_: _start(guard, program, arguments),
    "os.system": lambda guard, command: _start(guard, "sh", ["sh", "-c", command]),
    "os.exec": _spawn,
    "os.posix_spawn": _spawn,
    "os.spawn": lambda guard, mode, *arguments: _spawn(guard, *arguments),
    "os.startfile": lambda guard, path, *_: _start(guard, path, [path]),
    "stepstorm.start": _start,
}
_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _open,
    "os.rename": _rename,
    # With the positions of the path, and of the folder's descriptor.
    "os.remove": partial(_on, "remove", 0, 1),
    "os.rmdir": partial(_on, "remove", 0, 1),
    "os.mkdir": partial(_on, "create", 0, 2),
    "os.link": partial(_on, "create", 1, 3),
    "os.symlink": partial(_on, "create", 1, 2),
    "os.truncate": partial(_on, "write", 0, None),
    "os.chmod": partial(_on, "change", 0, 2),
    "os.chown": partial(_on, "change", 0, 3),
    "os.utime": partial(_on, "change", 0, 3),
    "os.chflags": partial(_on, "change", 0, None),
    "os.setxattr": partial(_on, "change", 0, None),
    "os.removexattr": partial(_on, "change", 0, None),
    "socket.bind": _bind,
    "sqlite3.connect": sqlite.on_unwatched_connection,
    "tempfile.mkstemp": _temporary,
    "tempfile.mkdtemp": _temporary,
    **_STARTS,
    "os.kill": _signal,
    "os.killpg": _signal,
    # Those named for stepstorm are raised by `drivers`, for what Python does without an event.
    "stepstorm.write": partial(_on, "write", 0, None),
    "stepstorm.create": partial(_on, "create", 0, None),
}
