"""Logs the values that the checkpointer refuses, or would not give back as they were."""

import copy
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped,unused-ignore]

from ..log import ERROR, Attempt, Log, Unsaved
from ..round_trips import Flaw, changes, contains, is_builtin, is_send, kind_of, refusal
from ..values import fields_of

Written = list[tuple[Attempt, Any]]
"""What each attempt of a process returned. A checkpoint does not say who wrote its values."""

_INPUT = "__start__"
_RESULTS = ("__return__", "__end__", "__previous__", "__parent__")
_LIBRARIES_OWN = {"additional_kwargs", "response_metadata"}
"""A chat model leaves parsed objects in these fields of a message."""


class _Named(NamedTuple):
    source: Any
    name: str
    value: Any


@dataclass(frozen=True, slots=True)
class SaveWatcher:
    """For one process of a trial."""

    log: Log
    written: Written
    _tried: dict[int, Any] = field(default_factory=dict)
    """Values by their ids. They are held, or an id could pass to another."""
    _blamed: dict[int, Any] = field(default_factory=dict)

    def watching(self, original: Any) -> Any:
        """A copy that shares its storage."""
        saver, kept = original, set[int]()
        if self.log.kept_whole and hasattr(original, "serde"):
            saver = copy.copy(original)
            saver.serde = _Pickling(original.serde, kept)
        watched, save = copy.copy(saver), partial(self._save, _Codec(original), kept)

        @wraps(saver.put)
        def put(config: Any, checkpoint: Any, *more: Any, **options: Any) -> Any:
            pairs = [*checkpoint["channel_values"].items(), ("__sends__", checkpoint.get("sends"))]
            return save(pairs, None, partial(saver.put, config, checkpoint, *more, **options))

        @wraps(saver.put_writes)
        def put_writes(config: Any, writes: Any, task: str, **options: Any) -> Any:
            attempt = next((it for it in reversed(self.log.attempts) if it.task == task), None)
            done = save(writes, attempt, partial(saver.put_writes, config, writes, task, **options))
            if attempt:
                attempt.saved |= {channel for channel, _ in writes}
            return done

        watched.put, watched.put_writes = put, put_writes
        if hasattr(saver, "with_allowlist"):
            watched.with_allowlist = lambda names: self.watching(original.with_allowlist(names))
        return watched

    def _save(
        self,
        codec: "_Codec",
        kept: set[int],
        pairs: Sequence[tuple[str, Any]],
        attempt: Attempt | None,
        save: Callable[[], Any],
    ) -> Any:
        named = [(value, it) for channel, value in pairs for it in _named(channel, value, attempt)]
        kept.clear()
        kept.update(id(value) for value, it in named if it.name in self.log.kept_whole)
        kept.update(id(it) for name, it in pairs if name == ERROR and name in self.log.kept_whole)
        for _, it in named:
            for flaw in codec.flaws(self._untried(it.value)):
                if flaw.severity == "refused":
                    self._note(it, flaw, attempt)
                    self._tried.clear()
                    # Now, since once it is stored not even the trial's client can read the thread.
                    raise TypeError(f"{kind_of(flaw.value)} {flaw.outcome}")
                if it.source != "interrupt":  # Nothing reads that back into the graph.
                    self._note(it, flaw, attempt)
        try:
            return save()
        except Exception:
            for _, it in named:
                if refused := refusal(it.value, codec.dump, "cannot be serialized"):
                    self._note(it, refused, attempt)
            raise

    def _untried(self, value: Any) -> Any:
        """Each checkpoint holds the whole history again."""
        if id(value) in self._tried:
            return None
        self._tried[id(value)] = value
        if type(value) is not list or is_builtin(value):
            return value
        new = [item for item in value if id(item) not in self._tried]
        self._tried.update((id(item), item) for item in new)
        return new

    def _note(self, named: _Named, flaw: Flaw, attempt: Attempt | None) -> None:
        """An object is told of where it is first saved, and not in each place that it goes to."""
        if flaw.severity == "refused" and id(flaw.value) in self._blamed:
            return
        self._blamed[id(flaw.value)] = flaw.value
        is_libraries = flaw.severity == "notable" and _LIBRARIES_OWN & {*flaw.path}
        severity, kind = "slight" if is_libraries else flaw.severity, kind_of(flaw.value)
        found = partial(Unsaved, named.source, named.name, flaw.path, kind, severity, flaw.outcome)
        if found(None) not in self.log.unsaved:
            writers = (it for it, values in self.written if contains(values, flaw.value))
            self.log.unsaved.append(found(attempt or next(writers, None)))


def _named(channel: str, value: Any, attempt: Attempt | None) -> Iterator[_Named]:
    """The application's own values in what an engine saves under one name."""
    task = attempt.node if attempt else "graph"
    if channel == _INPUT:
        fields = fields_of(value) or {"input": value}
        yield from (_Named("input", str(key), part) for key, part in fields.items())
    elif channel in _RESULTS:
        yield _Named("result", task, value)
    elif not channel.startswith("__"):
        # A transcript hands the saver its new entries, which are saved one by one.
        is_transcript = type(value).__name__ == "_TranscriptWrite"
        yield _Named(
            "state", channel, [it.value for it in value.entries] if is_transcript else value
        )
    else:
        for item in value if isinstance(value, list | tuple) else [value]:
            if is_send(item) and item.node == _INPUT:
                yield from _named(_INPUT, item.arg, attempt)
            elif is_send(item):
                yield _Named("send", item.node, item.arg)
            elif channel == "__interrupt__":
                yield _Named("interrupt", task, getattr(item, "value", item))


class _Codec:
    """A LangGraph saver's serializer, or the reference engine's."""

    def __init__(self, saver: Any) -> None:
        self._serde = serde = getattr(saver, "serde", None)
        if serde:
            self.dump, self._load = serde.dumps_typed, serde.loads_typed
        else:
            from ...targets.reference import API

            self.dump, self._load = API.lib.storage.codec.dumps, API.lib.storage.codec.loads

    def flaws(self, value: Any) -> Iterator[Flaw]:
        if value is None or (not self._serde and is_builtin(value)):
            return
        try:
            saved = self.dump(value)
        except Exception:  # Only the save tells: the saver may have a way of its own.
            return
        try:
            loaded = self._load(saved)
        except Exception:
            outcome = "can be serialized, but cannot be deserialized"
            yield from filter(None, [refusal(value, lambda it: self._load(self.dump(it)), outcome)])
        else:
            with suppress(Exception):  # Looking at an object runs its own code.
                yield from changes(value, loaded)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Those of urllib3 know how to leave out their connections.
        if not isinstance(value, BaseException) or type(value).__module__.startswith("urllib3."):
            return super().reducer_override(value)
        # The errors of httpx and of the SDKs cannot be made again from their `args`.
        return _blank_error, (type(value), value.args), vars(value)


def _blank_error(kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    return kind.__new__(kind, *args)


@dataclass(frozen=True, slots=True)
class _Pickling:
    """A serializer that gives some values back exactly as they were."""

    usual: Any
    kept: set[int]

    def dumps_typed(self, value: Any) -> Any:
        if id(value) in self.kept:
            with suppress(Exception):
                _Pickler(file := io.BytesIO()).dump(value)
                cloudpickle.loads(file.getvalue())
                return "kept", file.getvalue()
        return self.usual.dumps_typed(value)

    def loads_typed(self, saved: tuple[str, bytes]) -> Any:
        return cloudpickle.loads(saved[1]) if saved[0] == "kept" else self.usual.loads_typed(saved)
