"""The saver interface, and the saver that keeps its bytes in memory."""

from __future__ import annotations

import builtins
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ..commands import Send
from ..constants import RESERVED_KEYS
from ..errors import CheckpointFormatError, UnsavableValueError
from .claims import Claim
from .codec import decode, dumps, loads, parsed, refusing_damage
from .frozen import as_json, freeze
from .pieces import Pieces, split
from .shape import check_shape

FORMAT_VERSION = 1

Config = Mapping[str, Any]
Writes = Sequence[tuple[str, Any]]
# A thread id and a namespace.
Line = tuple[str, str]


class CheckpointTuple(NamedTuple):
    config: dict[str, Any]
    checkpoint: dict[str, Any]
    metadata: dict[str, Any]
    parent_config: dict[str, Any] | None = None
    pending_writes: list[tuple[str, str, Any]] | None = None


def address(thread_id: Any, ns: str, checkpoint_id: str | None = None) -> dict[str, Any]:
    where = {"thread_id": thread_id, "checkpoint_ns": ns}
    if checkpoint_id is not None:
        where["checkpoint_id"] = checkpoint_id
    return {"configurable": where}


def version_of(stored: Any) -> Any:
    return (stored[0] if isinstance(stored, list) else stored)["v"]


def check_version(version: object) -> None:
    if version != FORMAT_VERSION:
        raise CheckpointFormatError(
            f"This checkpoint has format version {version!r}, and this engine reads version "
            f"{FORMAT_VERSION}. Upgrade stepstorm, or use a new thread."
        )


class BaseSaver(ABC):
    """LangGraph's saver methods, over seven that move bytes. A shallow copy shares the storage."""

    # What the `_store` methods are given. The `_fetch` methods always return JSON.
    _serialise: Callable[[builtins.list[Any]], bytes] = staticmethod(dumps)

    @abstractmethod
    def _store_checkpoint(self, line: Line, checkpoint_id: str, data: bytes) -> None: ...

    @abstractmethod
    def _store_writes(self, line: Line, checkpoint_id: str, task_id: str, data: bytes) -> None: ...

    @abstractmethod
    def _lines(self) -> Iterable[Line]: ...

    @abstractmethod
    def _checkpoint_ids(self, line: Line, only_latest: bool) -> Sequence[str]:
        """Latest first."""

    @abstractmethod
    def _fetch_checkpoint(self, line: Line, checkpoint_id: str) -> bytes | None: ...

    @abstractmethod
    def _fetch_writes(self, line: Line, checkpoint_id: str) -> Iterable[tuple[str, bytes]]: ...

    @abstractmethod
    def delete_thread(self, thread_id: str) -> None: ...

    def claim_thread(self, claim: Claim) -> Claim | None:
        """Take the claim on this saver's storage, whichever object or process reaches it."""
        return claim.take(id(self))

    def put(
        self, config: Config, checkpoint: dict[str, Any], metadata: Config, new_versions: Config
    ) -> dict[str, Any]:
        """Save a checkpoint as a child of the one in `config`."""
        where = config["configurable"]
        line = _line(where)
        try:
            data = self._serialise([checkpoint, metadata, where.get("checkpoint_id")])
        except UnsavableValueError as error:
            sends = [("sends", send) for send in checkpoint.get("sends", ())]
            raise _blame([*checkpoint["channel_values"].items(), *sends], error) from None
        self._store_checkpoint(line, checkpoint["id"], data)
        return address(*line, checkpoint["id"])

    def put_writes(self, config: Config, writes: Writes, task_id: str, task_path: str = "") -> None:
        """Save a task's writes as one record, which replaces the task's earlier one."""
        where = config["configurable"]
        try:
            data = self._serialise([[channel, value] for channel, value in writes])
        except UnsavableValueError as error:
            raise _blame(writes, error) from None
        self._store_writes(_line(where), where["checkpoint_id"], task_id, data)

    def get_tuple(self, config: Config) -> CheckpointTuple | None:
        """The checkpoint that `config` names, or else the latest."""
        where = config["configurable"]
        line, wanted = _line(where), where.get("checkpoint_id")
        found = [wanted] if wanted else self._checkpoint_ids(line, only_latest=True)
        return self._load(line, found[0]) if found else None

    def get(self, config: Config) -> dict[str, Any] | None:
        found = self.get_tuple(config)
        return None if found is None else found.checkpoint

    def list(
        self,
        config: Config | None,
        *,
        filter: Config | None = None,
        before: Config | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """The checkpoints of one thread and namespace, or with None of each, latest first."""
        lines = sorted(self._lines()) if config is None else [_line(config["configurable"])]
        only = config["configurable"].get("checkpoint_id") if config else None
        bound = before["configurable"]["checkpoint_id"] if before else None
        places = [
            (line, key)
            for line in lines
            for key in self._checkpoint_ids(line, False)
            if only in (None, key) and (bound is None or key < bound)
        ]
        loaded = (found for place in places if (found := self._load(*place)))
        wanted = (filter or {}).items()
        return islice((f for f in loaded if all(f.metadata.get(k) == v for k, v in wanted)), limit)

    async def aput(
        self, config: Config, checkpoint: dict[str, Any], metadata: Config, new_versions: Config
    ) -> dict[str, Any]:
        return self.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Config, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        self.put_writes(config, writes, task_id, task_path)

    async def aget_tuple(self, config: Config) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def aget(self, config: Config) -> dict[str, Any] | None:
        return self.get(config)

    async def alist(
        self, config: Config | None, **selection: Any
    ) -> AsyncIterator[CheckpointTuple]:
        for found in self.list(config, **selection):
            yield found

    async def adelete_thread(self, thread_id: str) -> None:
        self.delete_thread(thread_id)

    def _load(self, line: Line, checkpoint_id: str) -> CheckpointTuple | None:
        data = self._fetch_checkpoint(line, checkpoint_id)
        if data is None:
            return None
        records = self._fetch_writes(line, checkpoint_id)
        with refusing_damage():
            stored = parsed(data)
            # First, since a newer format may differ in everything else.
            check_version(version_of(stored))
            checkpoint, metadata, parent_id = decode(stored)
            pending = [(task, key, value) for task, each in records for key, value in loads(each)]
            check_shape(checkpoint, metadata, pending)
        parent = address(*line, parent_id) if parent_id else None
        return CheckpointTuple(address(*line, checkpoint_id), checkpoint, metadata, parent, pending)


def never_waits(saver: Any) -> bool:
    """Are the saver's async write methods the built-in ones, which only call the sync ones?"""
    return (
        getattr(saver.aput, "__func__", None) is BaseSaver.aput
        and getattr(saver.aput_writes, "__func__", None) is BaseSaver.aput_writes
    )


def _line(where: Config) -> Line:
    return str(where["thread_id"]), where.get("checkpoint_ns", "")


def _blame(entries: Writes, error: UnsavableValueError) -> UnsavableValueError:
    """Find which entry has no stored form. Only a failure pays for the search."""
    for key, value in entries:
        if isinstance(value, Send) and isinstance(value.arg, dict):
            if (inner := _blame(builtins.list(value.arg.items()), error)) is not error:
                return inner
            continue
        try:
            dumps(value)
        except UnsavableValueError as cause:
            remedy = "Use plain data, a dataclass or a pydantic model"
            if key not in RESERVED_KEYS:
                remedy += ", annotate the key with UntrackedValue, or pass the object as context"
            return UnsavableValueError(f"The value of {key!r} cannot be saved: {cause} {remedy}.")
    return error


class _Shelf:
    """The records of one line."""

    def __init__(self) -> None:
        self.checkpoints: dict[str, Pieces] = {}
        self.writes: dict[str, dict[str, bytes]] = {}
        self.latest = ""


class InMemorySaver(BaseSaver):
    """Keeps serialised checkpoints for as long as the process lives."""

    _serialise = staticmethod(freeze)

    def __init__(self) -> None:
        self._threads: dict[str, dict[str, _Shelf]] = {}

    def claim_thread(self, claim: Claim) -> Claim | None:
        return claim.take(id(self._threads))

    def _shelf(self, line: Line, to_write: bool = False) -> _Shelf:
        thread_id, ns = line
        try:
            return self._threads[thread_id][ns]
        except KeyError:
            shelves = self._threads.setdefault(thread_id, {}) if to_write else {}
            return shelves.setdefault(ns, _Shelf())

    def _store_checkpoint(self, line: Line, checkpoint_id: str, data: bytes) -> None:
        shelf = self._shelf(line, to_write=True)
        shelf.checkpoints[checkpoint_id] = split(data, shelf.checkpoints.get(shelf.latest, ()))
        if checkpoint_id > shelf.latest:
            shelf.latest = checkpoint_id

    def _store_writes(self, line: Line, checkpoint_id: str, task_id: str, data: bytes) -> None:
        self._shelf(line, to_write=True).writes.setdefault(checkpoint_id, {})[task_id] = data

    def _lines(self) -> Iterable[Line]:
        return [(key, ns) for key, shelves in self._threads.copy().items() for ns in tuple(shelves)]

    def _checkpoint_ids(self, line: Line, only_latest: bool) -> Sequence[str]:
        shelf = self._shelf(line)
        if only_latest and shelf.latest:
            return [shelf.latest]
        return sorted(shelf.checkpoints, reverse=True)

    def _fetch_checkpoint(self, line: Line, checkpoint_id: str) -> bytes | None:
        pieces = self._shelf(line).checkpoints.get(checkpoint_id)
        return None if pieces is None else as_json(b"".join(pieces))

    def _fetch_writes(self, line: Line, checkpoint_id: str) -> Iterable[tuple[str, bytes]]:
        records = sorted(self._shelf(line).writes.get(checkpoint_id, {}).items())
        return [(task_id, as_json(frozen)) for task_id, frozen in records]

    def delete_thread(self, thread_id: str) -> None:
        self._threads.pop(str(thread_id), None)


MemorySaver = InMemorySaver
