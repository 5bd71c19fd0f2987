"""Writes to allowed files as effects. What a write did is read from the file, before and after."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ....isolation.allowed import shown_path
from ....isolation.guard import Guard, unguarded
from ....isolation.observer import Verb
from ...log import Attempt, Exchange
from ...values import GENERATED
from ...wire.messages import Action, document_in
from ..exchanges import ExchangeRecorder, commit, describe

_VARIABLE = re.compile(r"[^/.]*\d[^/.]*(?=[/.])|(?<=/)[^/.]*\d[^/.]*$")
"""A name with a digit in it, but not an ending such as `.mp3`."""
_TIME_OF_DAY = re.compile(r"\b\d\d?:\d\d:\d\d(\.\d+)?")
_CHANGED = "(changed)"
_MAX_BYTES = 2**20
"""Of a larger file only a digest is kept, so that it cannot be told what was added."""


@dataclass(frozen=True, slots=True)
class _Content:
    data: bytes
    digest: str
    """Without the ids and times that a run makes up."""
    is_text: bool


@dataclass(frozen=True, slots=True)
class _Write:
    exchange: Exchange
    offset: int | None = None
    """Where the file ended, if this only appends to it."""
    before: _Content | None = None
    """The file as it was, if the application knows it and so may build on it."""
    replaces: bool = False
    has_read: bool = False
    """In this very attempt."""


class Files:
    def __init__(
        self, recorder: ExchangeRecorder, guard: Guard, ever_read: set[str], held: set[str]
    ) -> None:
        """The `held` files were opened by an import, and so may be written with no event."""
        self._ever_read = ever_read
        self._recorder = recorder
        self._guard = guard
        self._begun: dict[str, _Write] = {}
        self._read: set[tuple[Attempt, str]] = set()
        self._removed: set[str] = set()
        self._sizes = {path: self._size(path) for path in held if os.path.isfile(path)}
        requests = (sent.request for sent in recorder.log.exchanges)
        self._earlier = {
            it.headers["result"]: it
            for it in requests
            if isinstance(it, Action) and "result" in it.headers
        }
        """The write that first left a file in each state. To get there again adds nothing."""

    def reading(self, path: str) -> None:
        self._read.add((self._recorder.attempt, path))

    def writing(self, path: str) -> None:
        begun = self._begun.get(path)
        if not begun or begun.exchange.attempt is not self._recorder.attempt:
            self.touch("append to", path)

    def touch(self, verb: Verb, path: str, source: str | None = None) -> None:
        if verb in ("create", "change") or os.path.isdir(path):
            return
        # A file that is moved into place, or soon removed, was no effect under that name.
        draft = self._begun.pop(path if verb == "remove" else source or "", None)
        if draft:
            self._recorder.log.exchanges.remove(draft.exchange)
        if verb == "remove":  # No effect either: it can repeat, and a later trial finds nothing.
            self._removed.add(path)
            return
        self._settle(path)
        size = self._size(path)
        name = f"{'append' if verb == 'append to' else 'write'} {self._name(path)}"
        exchange = self._recorder.begin_action(Action("FILE", name), OSError)
        if verb == "append to":
            self._begun[path] = _Write(exchange, offset=size)
        else:
            before = _content(path) if path in self._ever_read else None
            replaces = os.path.isfile(path) or path in self._removed
            has_read = (exchange.attempt, path) in self._read
            self._begun[path] = _Write(exchange, None, before, replaces, has_read)

    def settle(self, attempt: Attempt | None) -> None:
        for path, begun in list(self._begun.items()):
            if attempt in (None, begun.exchange.attempt):
                self._settle(path)
        for path in self._sizes.keys() - self._begun.keys():
            if self._sizes[path] < (size := self._size(path)):
                name = self._name(path)
                what = f"added to {name} by means that cannot be watched"
                self._recorder.cannot_judge(Action("FILE", f"append {name}"), what)
            self._sizes[path] = size

    def _size(self, path: str) -> int:
        self._guard.flush(path)
        return os.path.getsize(path) if os.path.isfile(path) else 0

    def _settle(self, path: str) -> None:
        if not (begun := self._begun.pop(path, None)):
            return
        size = self._size(path)
        if path in self._sizes:
            self._sizes[path] = size
        after, exchange = _content(path, begun.offset or 0), begun.exchange
        if after is None or (begun.offset is not None and not after.data):
            return
        result = f"{path} {after.digest} {begun.offset}"
        if first := self._earlier.get(result):
            exchange.request = replace(first, can_repeat=True)
        else:
            content, can_repeat = _change(begun, after)
            if content == _CHANGED and not after.is_text:
                # Such a file, a spreadsheet for one, differs each time that it is saved.
                can_repeat, what = True, f"read and rewrote {self._name(path)}"
                self._recorder.cannot_judge(Action("FILE", exchange.request.url), what)
            body = {"content": content, "path": shown_path(path)}
            self._earlier[result] = describe(exchange, body, can_repeat, result=result)
        commit(exchange)

    def _name(self, path: str) -> str:
        """The same in each run, so that it can be part of an id."""
        named = max((it for it in self._guard.allowed.paths if path.startswith(it)), key=len)
        rest = path[len(named) :]
        if path in self._guard.scratch.kept:
            rest = os.path.join(os.path.dirname(rest), "*")
        return shown_path(named + _VARIABLE.sub("*", rest))


def _change(write: _Write, after: _Content) -> tuple[Any, bool]:
    """What was written, and whether to write it again would be harmless."""
    document = document_in(after.data)
    if write.before is None or write.before.digest == after.digest:
        return document, write.replaces
    added = _added(document_in(write.before.data), document)
    if added is None and not write.has_read:
        return document, True
    # Otherwise it was read, changed and written back, as a counter or a balance is.
    return _CHANGED if added is None else added, False


def _added(before: Any, after: Any) -> Any:
    """None unless all of `before` is still there."""
    if before is None:
        return after
    if isinstance(before, str | list) and isinstance(after, type(before)):
        return after[len(before) :] if after[: len(before)] == before else None
    if not isinstance(before, dict) or not isinstance(after, dict) or before.keys() - after.keys():
        return None
    added = {key: _added(before.get(key), it) for key, it in after.items() if it != before.get(key)}
    return None if None in added.values() else added


def _content(path: str, offset: int = 0) -> _Content | None:
    with suppress(OSError), unguarded(), open(path, "rb") as file:
        file.seek(offset)
        data = file.read(_MAX_BYTES)
        if len(data) < _MAX_BYTES:
            stable = _TIME_OF_DAY.sub("", GENERATED.sub("", data.decode("latin-1"))).encode()
            return _Content(data, hashlib.sha256(stable).hexdigest(), b"\0" not in data)
        whole = hashlib.file_digest(file, lambda: hashlib.sha256(data)).hexdigest()
        return _Content(f"<digest {whole[:12]}>".encode(), whole, is_text=False)
    return None
