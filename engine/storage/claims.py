"""Who is running which thread. A claim is never stored, so it cannot outlive its process."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from typing import Any

from .file_locks import locked

# A path, and the permissions to give the file.
LockFile = tuple[str, int]

_in_force: dict[tuple[Hashable, str], Claim] = {}
if hasattr(os, "register_at_fork"):  # The calls that made them go on in the parent alone.
    os.register_at_fork(after_in_child=_in_force.clear)


class Claim:
    """One call's sole right to run a thread of one store."""

    def __init__(self, thread_id: str, call: Any) -> None:
        self.thread_id = thread_id
        # Weak, so that a call whose loop is gone can be collected, which releases its claim.
        self.call: Callable[[], Any] = weakref.ref(call)
        self._undo: list[Callable[[], object]] = []

    def take(self, store: Hashable, lock_files: Sequence[LockFile] = ()) -> Claim | None:
        """The claim that is in force now: this one, a rival here, or None for another process's."""
        key = store, self.thread_id
        if (holder := _in_force.setdefault(key, self)) is not self:
            return holder
        self._undo.append(lambda: _in_force.get(key) is self and _in_force.pop(key))
        try:
            if lock_files:
                self._lock(lock_files)
        except BlockingIOError:
            self.release()
            return None
        return self

    def _lock(self, files: Sequence[LockFile]) -> None:
        locks = ExitStack()
        self._undo.append(locks.close)
        for path, mode in files:
            locks.enter_context(locked(path, mode, self.thread_id))

    def release(self) -> None:
        """May be called again, and from any thread."""
        undo, self._undo = self._undo, []
        for step in reversed(undo):
            step()
