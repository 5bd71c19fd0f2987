"""Keeps the user's code from changing anything outside its process, and notes where it tried."""

import mmap
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..isolation.guard import Allowed, Guard, Refusal
from .statements import OwnCode, Statement, is_importing

_MAILBOX_BYTES = 2**16


class Attempt(NamedTuple):
    refusal: Refusal
    statement: Statement | None = None
    by_import: bool = False
    by_native_code: bool = False
    """Or by a fork. Either way another process refused it, and could not see the statement."""


class Sentry(Guard):
    """It allows nothing but temporary files, which go to `scratch`."""

    def __init__(self, scratch: str | None = None) -> None:
        super().__init__(Allowed(), scratch)
        self.own = OwnCode(None)
        self._process = os.getpid()
        self._attempts: list[Attempt] = []
        # Shared with forks. The guard's own list would not tell that a refusal came again.
        self._mailbox = mmap.mmap(-1, _MAILBOX_BYTES)

    def watch(self, own: OwnCode) -> None:
        """From now on and in this process, which may be a fork of the one that made it."""
        self.own, self._process = own, os.getpid()

    def note(self, refusal: Refusal) -> None:
        if refusal.target.startswith(f"{os.devnull}/"):
            return  # Hypothesis is given this home so that it can save nothing.
        if os.getpid() == self._process:
            frame = sys._getframe()
            self._attempts.append(Attempt(refusal, self.own.statement(frame), is_importing(frame)))
        elif not self._mailbox[0]:
            data = pickle.dumps(refusal)
            self._mailbox[1 : 1 + len(data)] = data
            self._mailbox[0] = 1

    def take(self) -> list[Attempt]:
        """Those since the last time."""
        attempts, self._attempts = self._attempts, []
        if self._mailbox[0]:
            attempts.append(Attempt(pickle.loads(self._mailbox[1:]), by_native_code=True))
            self._mailbox[0] = 0
        return attempts


@contextmanager
def guarded(scratch: str) -> Iterator[Sentry]:
    """For the work of `isolated`."""
    sentry = Sentry(scratch)
    if hasattr(os, "fork"):
        sentry.activate_for_good()
    with sentry.active():
        yield sentry
