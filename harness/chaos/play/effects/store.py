"""Writes to an `InMemoryStore` as effects. A durable store's are seen as its SQL statements."""

import ast
import json
import linecache
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ...log import Exchange
from ...values import leaves, plain
from ...wire.messages import STORE, Action
from ..attempts import InjectedFault
from ..exchanges import ExchangeRecorder, commit
from .reads import note_read

_WORDS = re.compile(r"[A-Za-z]{1,24}([ _-][A-Za-z]{1,24})*")
_SHORTEST_KEY_PART = 4
_NOT_WATCHED = (
    "Not tested: writes to an InMemoryStore that is neither the graph's nor in a module-level "
    "variable."
)


@dataclass(slots=True)
class StoreWatch:
    """For one process. A write's headers name its item, and say if that had been `read`."""

    recorder: ExchangeRecorder
    _read: set[str] = field(default_factory=set)
    """The beginnings of those items' names."""

    @contextmanager
    def batch(self, operations: Sequence[Any], lasts: bool) -> Iterator[None]:
        writes = []
        for operation in operations if self.recorder.attempts.running() else ():
            is_write = hasattr(operation, "value")
            if lasts and is_write:
                writes.append(self._write(operation))
            elif lasts:
                self._note_read(operation)
            elif is_write:
                self.recorder.log.notes.add(_NOT_WATCHED)
        yield
        for exchange in writes:
            commit(exchange)

    def _note_read(self, operation: Any) -> None:
        if hasattr(operation, "key"):
            start = _item(operation)
        else:  # A search, or a list of all namespaces.
            start = _path(getattr(operation, "namespace_prefix", ()))
        self._read.add(start)
        note_read(
            self.recorder,
            start,
            lambda it: it.method == STORE and it.headers["item"].startswith(start),
        )

    def _write(self, operation: Any) -> Exchange:
        recorder, item, is_put = self.recorder, _item(operation), operation.value is not None
        content = {"namespace": operation.namespace, "name": operation.key}
        body = json.dumps(plain(content | {"value": operation.value} if is_put else content))
        marks = {"item": item} | ({"read": "yes"} if item.startswith(tuple(self._read)) else {})
        earlier = (sent.request for sent in recorder.log.exchanges if sent.answer)
        can_repeat = not is_put or any(it.headers.get("item") == item for it in earlier)
        name = f"{'put' if is_put else 'delete'} {'/'.join(map(self._shown, operation.namespace))}"
        exchange = recorder.begin_action(
            Action(STORE, name, marks, body.encode(), can_repeat), InjectedFault
        )
        running = recorder.attempts.running()
        texts = (str(leaf) for _, leaf in leaves(running and running.input))
        parts = (text for text in texts if len(text) >= _SHORTEST_KEY_PART and text in item)
        exchange.key_parts = frozenset(parts)
        return exchange

    def _shown(self, label: str) -> str:
        """Only the program's own words can be part of an id. The rest may name a user."""
        settings = self.recorder.settings
        given = leaves(plain([settings.input, settings.context, settings.config]))
        if not _WORDS.fullmatch(label) or any(leaf == label for _, leaf in given):
            return "*"
        files = (str(module.__file__) for module in self.recorder.attempts.app.modules())
        return label if any(_has_label(file, label) for file in files) else "*"


def _path(labels: Sequence[str]) -> str:
    """No label can hold a full stop."""
    return "".join(f"{label}." for label in labels)


def _item(operation: Any) -> str:
    return f"{_path(operation.namespace)}.{json.dumps(operation.key)}"


@lru_cache(maxsize=4096)
def _has_label(file: str, label: str) -> bool:
    """Is it written in a tuple, as a namespace is, or as a constant that is named as one?"""
    source = "".join(linecache.getlines(file))
    if label not in source:
        return False
    if re.search(rf"(?m)^\w*(NAMESPACE|NS)\w* *(:.*)?= *[\"']{label}[\"']", source):
        return True
    try:
        tuples = [it for it in ast.walk(ast.parse(source)) if isinstance(it, ast.Tuple)]
    except SyntaxError:  # The file was edited during the sweep.
        return False
    return any(getattr(part, "value", None) == label for it in tuples for part in it.elts)
