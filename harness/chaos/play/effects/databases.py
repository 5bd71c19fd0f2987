"""SQLite databases in memory or in temporary files, which the application sets up as it starts.

Such a database stands for a durable one. So each trial finds it as it was set up, and what the
trial commits is there after a crash, although the import has made a new one by then.
"""

import os
import sqlite3
import sys
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from traceback import walk_stack
from types import FrameType
from weakref import WeakKeyDictionary

from ....isolation import sqlite
from ....isolation.allowed import is_within
from ....isolation.guard import Scratch
from ....usercode.places import is_library
from ...app.storage import Storage
from ...log import Inconclusive, Log
from ...values import GENERATED

_DRIVERS = {"aiosqlite", "dataset", "peewee", "sqlalchemy", "sqlmodel", "wrapt"}
_FOR_THE_APPLICATION = ("langchain_community.utilities.", "langgraph.store.")
"""What other libraries keep in a database is their own matter, such as a cache."""
_ASSUMED = "A SQLite database in memory or in a temporary file was taken to outlive a crash."


class Names:
    """Gives each a name that is the same in every process. What a node makes up gets none."""

    def __init__(self, scratch: Scratch) -> None:
        self.of: WeakKeyDictionary[object, tuple[str, str | None]] = WeakKeyDictionary()
        """Each connection's name and file."""
        self._scratch = scratch
        self._temporary: dict[str, str] = {}
        self._files: set[str] = set()
        self._start: FrameType | None = None
        self._made: Counter[str] = Counter()

    def temporary(self, path: str, is_in_node: bool) -> None:
        self._temporary[path] = "" if is_in_node else self._by_place()

    def connected(self, connection: object, path: str | None, is_in_node: bool) -> None:
        if path is None:
            name = self._by_place() if not is_in_node and _is_the_applications() else ""
        elif is_within(path, self._scratch.path) and (
            path in self._files or _is_the_applications()
        ):
            self._files.add(path)
            name = self._of_file(path)
        else:
            return
        if name:
            self.of[connection] = name, path

    def _of_file(self, path: str) -> str:
        first, _, rest = os.path.relpath(path, self._scratch.path).partition(os.sep)
        name = self._temporary.get(os.path.join(self._scratch.path, first), first)
        return f"{name}/{rest}" if name and not GENERATED.search(name + rest) else ""

    def _by_place(self) -> str:
        """The user's lines that make it, and how often they have in this import or call."""
        stack = [frame for frame, _ in walk_stack(sys._getframe())]
        inward = dropwhile(lambda frame: is_library(frame.f_code.co_filename), stack)
        run = takewhile(lambda frame: not _module_of(frame).startswith("stepstorm.harness"), inward)
        own = [frame for frame in run if not is_library(frame.f_code.co_filename)]
        if not own:
            return ""
        if own[-1] is not self._start:
            self._start, self._made = own[-1], Counter()
        place = " ".join(f"{frame.f_code.co_filename}:{frame.f_lineno}" for frame in own)
        self._made[place] += 1
        return f"{place} #{self._made[place]}"


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_the_applications() -> bool:
    for frame, _ in walk_stack(sys._getframe()):
        module = _module_of(frame)
        if not is_library(frame.f_code.co_filename) or module.startswith(_FOR_THE_APPLICATION):
            return True
        if module.partition(".")[0] not in (*_DRIVERS, "stepstorm", *sys.stdlib_module_names):
            break
    return False


@dataclass(slots=True)
class Databases:
    """For one process of a trial."""

    names: Names
    storage: Storage
    log: Log
    _taken: set[str] = field(default_factory=set)
    _changing: set[str] = field(default_factory=set)

    def follows(self, connection: sqlite3.Connection, text: str) -> bool:
        """Before each statement of a node."""
        name, path = self.names.of.get(connection, ("", None))
        if not name:
            return False
        saved = self.storage.databases.get(name)
        if not text.lstrip().upper().startswith(("SELECT", "COMMIT", "ROLLBACK")):
            self._changing.add(name)
        if name not in self._taken and (saved is not None or name in self._changing):
            self._taken.add(name)
            self.storage.undo.callback(
                self._fill, name, path or connection, sqlite.dump(connection)
            )
            if saved is not None:
                self._fill(name, connection, saved)
                self.log.notes.add(_ASSUMED)
        return True

    def committed(self, connection: sqlite3.Connection) -> None:
        name, _ = self.names.of.get(connection, ("", None))
        if name in self._changing:
            self._changing.remove(name)
            self.storage.databases[name] = sqlite.dump(connection)

    def _fill(self, name: str, target: sqlite3.Connection | str, contents: bytes) -> None:
        for connection in [it for it, (its, _) in self.names.of.items() if its == name]:
            sqlite.release(connection)
        try:
            with suppress(sqlite3.ProgrammingError):  # It is closed, and so gone.
                if not isinstance(target, str):
                    sqlite.load(target, contents)
                elif os.path.exists(target):
                    with closing(sqlite3.connect(target, timeout=0)) as connection:
                        sqlite.load(connection, contents)
        except sqlite3.OperationalError as error:
            reason = (
                f"The application's temporary database could not be restored ({error}). "
                "Close its connections, or keep it in a file that you name with --allow-write."
            )
            self.log.inconclusive.append(Inconclusive("effects", reason))
