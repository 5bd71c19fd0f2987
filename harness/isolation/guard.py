"""Refuses each write, program and connection that the user has not named, before it happens."""

import errno
import gc
import io
import os
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import NoReturn
from weakref import WeakKeyDictionary, finalize

from ..system import replace
from . import audit, drivers, handles, network, postgres, scope, sqlite
from .addresses import Address
from .allowed import COMPANIONS, Allowed, Refusal, cache_folders, is_within, needs_no_flag
from .child import CAN_FORK
from .kernel import Kernel
from .observer import Observer, Verb
from .scope import unguarded

__all__ = ["Allowed", "Guard", "Refusal", "unguarded"]

_TOOLS = ("coverage", "debugpy", "_pydevd_bundle", "_pydev_bundle", "pydevd")
"""They save their own data, and need no flag."""
_NO_EFFECTS = ("loguru", "structlog", "filelock")
"""A line in a log may repeat, and so may the taking of a lock."""
_DO_WITHOUT = ("stripe",)
"""They would keep an id for telemetry, and go on if they cannot. So a refusal is not noted."""
_OPAQUE = ("dbm",)
"""Their files say nothing of what was stored in them."""
_PYTHONS_OWN = sys.stdlib_module_names - set(_OPAQUE)


class Guard:
    """Notes each refusal as well as raising it, because the guarded code may swallow errors."""

    def __init__(self, allowed: Allowed, scratch: str | None = None) -> None:
        self.allowed = allowed
        self.observer = Observer()
        self.scratch = Scratch(scratch)
        self.thread = 0
        self.kernel: Kernel | None = None
        self.is_for_good = False
        self.exit_hooks: list[scope.ExitHook] = []
        self.open_files: WeakKeyDictionary[io.IOBase, str] = WeakKeyDictionary()
        """Those that were opened for writing, with their paths."""
        self.resolved: dict[Address, Address] = {}
        """The named host behind each number."""
        self._free = [self.scratch.path, self.scratch.downloads, *cache_folders()]
        with unguarded():
            self._refusals = _Journal(self.scratch.path)
            self._unseen = _Journal(self.scratch.path)
        self._for_good = ExitStack()

    @property
    def refusals(self) -> list[Refusal]:
        """Those of native code and of forks too."""
        return self._refusals.entries()

    @property
    def unseen(self) -> list[Refusal]:
        """What is named, and was opened in a way that hides its use from the observer."""
        return self._unseen.entries()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Guards every thread. Those that start meanwhile, and exit hooks, stay guarded."""
        if scope.active and scope.active[-1] is self:
            yield
            return
        _install()
        network.install()
        with ExitStack() as undo:
            self.scratch.use(undo)
            handles.take_over(self, undo)
            self.thread = threading.get_ident()
            # Older garbage must not be blamed for what it does when it is collected,
            # and the guarded code's own must not put that off until the guard is gone.
            gc.freeze()
            undo.callback(gc.unfreeze)
            scope.active.append(self)
            undo.callback(scope.active.remove, self)
            undo.callback(gc.collect)
            yield

    def activate_for_good(self) -> None:
        """For a process that is stepstorm's own. Where the kernel can, it guards native code too.

        Call it before `gc.freeze`, which would hide the files and databases that are already open.
        """
        self._for_good.enter_context(self.active())
        self.is_for_good = True
        with unguarded():
            network.resolve_named(self)
            self.kernel = Kernel.start(self)

    def forget(self) -> None:
        """The refusals so far have been dealt with."""
        self._refusals.entries().clear()

    def close(self) -> None:
        """For a process that ends by `os._exit`."""
        self.scratch.remove()

    def is_free(self, path: str) -> bool:
        """Not what the user has named in a cache, since they want that judged."""
        return needs_no_flag(path, self._free) and not any(
            is_within(path, named) and needs_no_flag(named, self._free)
            for named in self.allowed.paths
        )

    @staticmethod
    def is_a_tool_calling() -> bool:
        return _calling_library() in _TOOLS

    def may_write(self, verb: Verb, path: str) -> bool:
        """The folders that lead to a named path, or to a cache, may be made."""
        if self.is_free(path) or self.allowed.has_path(path):
            return True
        ends = (*self.allowed.paths, *self._free)
        return verb == "create" and any(is_within(end, path) for end in ends)

    def check_write(self, verb: Verb, path: str) -> bool:
        """Returns whether the write is worth observing. The path is a real one."""
        if self.is_free(path):
            return False
        library = _calling_library()
        if not self.may_write(verb, path) and library not in _TOOLS:
            if library in _DO_WITHOUT:
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
            self.refuse(Refusal.of_write(verb, path))
        self.mark_watched(path)
        if library in _OPAQUE:
            self.note_unseen(Refusal.of_write("write", path))
        return self.allowed.has_path(path) and library not in (*_OPAQUE, *_TOOLS, *_NO_EFFECTS)

    def check_unseen_write(self, path: str) -> None:
        """For a file that stays open where the observer cannot follow what is written to it."""
        if self.check_write("write", path):
            self.note_unseen(Refusal.of_write("write", path))

    def check_program(self, names: Sequence[str]) -> None:
        """Any of the `names` may allow it. The first is the one to suggest."""
        if not any(map(self.allowed.has_program, names)):
            name = os.path.basename(names[0])
            self.refuse(Refusal("program", name, f"run {name}"))

    def check_host(self, address: Address) -> Address | None:
        """Returns the address as the user named it, if it is worth observing."""
        if named := self.named_host(address):
            return named
        if not self.is_free(address.host) and not self.is_a_tool_calling():
            self.refuse(Refusal.of_host(address))
        return None

    def named_host(self, address: Address) -> Address | None:
        return address if address in self.allowed.hosts else self.resolved.get(address)

    def mark_watched(self, path: str) -> None:
        """Python watches what is done to this file, so the kernel need not."""
        if self.kernel:
            self.kernel.tell("paths", [path, *(path + ending for ending in COMPANIONS)])

    def note(self, refusal: Refusal) -> None:
        self._refusals.add(refusal)

    def note_unseen(self, what: Refusal) -> None:
        self._unseen.add(what)

    def refuse(self, refusal: Refusal) -> NoReturn:
        self.note(refusal)
        message = f"stepstorm does not let the code under test {refusal.attempt}"
        raise OSError(errno.ECONNREFUSED if refusal.kind == "host" else errno.EACCES, message)

    def flush(self, path: str) -> None:
        for file in [file for file, its in self.open_files.items() if its == path]:
            with unguarded(), suppress(OSError, ValueError, RuntimeError):
                file.flush()

    def descriptors(self) -> list[int]:
        """What a fork must keep open in order to note refusals."""
        return [self._refusals.file.fileno(), self._unseen.file.fileno()]


class Scratch:
    """A fresh folder for the guarded code's temporary files."""

    def __init__(self, shared: str | None = None) -> None:
        """A `shared` folder is another process's, which also removes it."""
        with unguarded():
            self.path = shared or os.path.realpath(tempfile.mkdtemp(prefix="stepstorm-"))
        self.kept: set[str] = set()
        """What `clear` leaves: names that are random, and so cannot mislead a later run."""
        self.lasting: set[str] = set()
        """Of those, what the runs have in common."""
        self.remove = finalize(self, _remove, self.path, None if shared else os.getpid())
        # tiktoken keeps its downloads among the temporary files, and could not fetch them again.
        self.downloads = os.path.realpath(os.path.join(tempfile.gettempdir(), "data-gym-cache"))

    def use(self, undo: ExitStack) -> None:
        replace(undo, [(tempfile, "tempdir", self.path)])
        downloads = os.environ.get("DATA_GYM_CACHE_DIR", self.downloads)
        for name, value in {"TMPDIR": self.path, "DATA_GYM_CACHE_DIR": downloads}.items():
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            undo.callback(os.environ.pop, name, None)
            os.environ[name] = value

    @contextmanager
    def for_forks(self) -> Iterator[str]:
        """A folder that `clear` leaves, for forks that each have temporary files of their own."""
        self.kept.add(folder := tempfile.mkdtemp(dir=self.path))
        try:
            yield folder
        finally:
            self.kept.remove(folder)

    def move_into(self, folder: str) -> None:
        """For one of those forks, for good."""
        if os.path.dirname(self.path) != folder:
            self.path = tempfile.mkdtemp(dir=folder)
            self.use(ExitStack())

    def keep_all(self) -> None:
        self.lasting.update(entry.path for entry in os.scandir(self.path))
        self.kept |= self.lasting

    def clear(self) -> None:
        for entry in list(os.scandir(self.path)):
            if entry.path not in self.kept:
                with suppress(OSError):
                    (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.remove)(entry)


def _remove(path: str, owner: int | None) -> None:
    if os.getpid() == owner:
        with unguarded():
            shutil.rmtree(path, ignore_errors=True)


class _Journal:
    """A list that forks of this process can add to."""

    def __init__(self, folder: str) -> None:
        self.file = tempfile.TemporaryFile("ab+", buffering=0, dir=folder)  # noqa: SIM115
        self._entries: list[Refusal] = []
        self._read = 0
        self._lock = threading.RLock()

    def add(self, entry: Refusal) -> None:
        if not CAN_FORK:
            self._entries.append(entry)
        elif entry not in self.entries():
            self.file.write(pickle.dumps(entry))

    def entries(self) -> list[Refusal]:
        if (size := os.fstat(self.file.fileno()).st_size) > self._read:
            with self._lock:
                new = os.pread(self.file.fileno(), max(size - self._read, 0), self._read)
                data = io.BytesIO(new)
                while data.tell() < len(new):
                    self._entries.append(pickle.load(data))
                self._read += data.tell()
        return self._entries

    def __del__(self) -> None:
        self.file.close()


def _calling_library() -> str:
    return scope.caller(_PYTHONS_OWN).partition(".")[0]


@cache
def _install() -> None:
    sys.addaudithook(audit.hook)
    for part in (drivers, scope, postgres, sqlite):
        part.install()
