"""A checkpointer that is slow, fails or dies, over the storage of a real one."""

import asyncio
import copy
import itertools
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeVar, cast

from ..annotations import signature_of
from .crashes import Fence
from .wrapping import as_error, check_seconds

Saver = TypeVar("Saver")
Config = Mapping[str, Any]
Writes = Sequence[Any]
Pending = tuple["StoreWrite", Callable[[], Any]]
"""A write, and the call that would save it."""
Phase = Literal["issued", "before", "failed", "after"]
WriteKind = Literal["checkpoint", "writes"]

# The sync SqliteSaver refuses the async forms of these, and a threaded one outruns virtual time.
_SERVED_BY_SYNC = (
    *("get", "get_tuple", "get_delta_channel_history", "get_transcript"),
    *("delete_thread", "delete_for_runs", "copy_thread", "prune"),
)


@dataclass(frozen=True, slots=True)
class StoreWrite:
    number: int
    kind: WriteKind
    namespace: str
    checkpoint_id: str
    """The checkpoint's own id, or the id of the one that the writes belong to."""
    task_id: str | None
    values: Any
    """A checkpoint's channel values, or a task's list of (channel, value)."""


def faulty_store(
    saver: Saver,
    *,
    latency: float | Callable[[StoreWrite], float] = 0,
    observer: Callable[[Phase, StoreWrite], None] | None = None,
    fails: Callable[[StoreWrite], BaseException | None] | None = None,
    fence: Fence | None = None,
) -> Saver:
    """A copy of `saver` that shares its storage, and whose writes pass through the faults."""
    if isinstance(saver, type) or not all(hasattr(saver, name) for name in ("put", "put_writes")):
        raise TypeError(f"{saver!r} is not a checkpoint saver: pass one such as InMemorySaver()")
    if not callable(latency):
        check_seconds("latency", latency)
    for name, hook in (("observer", observer), ("fails", fails)):
        if hook is not None and not callable(hook):
            raise TypeError(f"{name} is {hook!r}: give a function, which is called for each write")
    if fence is not None and not isinstance(fence, Fence):
        raise TypeError(f"fence is {fence!r}: give a Fence, such as Fence(at=3)")
    takes_task_path = "task_path" in signature_of(cast(Any, saver).put_writes).parameters
    observe = observer or (lambda phase, write: None)
    return _copy_with(saver, _Writer(saver, takes_task_path, latency, observe, fails, fence))


@dataclass(frozen=True, slots=True)
class _Writer:
    saver: Any
    takes_task_path: bool
    latency: float | Callable[[StoreWrite], float]
    observe: Callable[[Phase, StoreWrite], None]
    fails: Callable[[StoreWrite], BaseException | None] | None
    fence: Fence | None
    numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    # The four write methods, under the parameter names that engines look for.

    def put(self, config: Config, checkpoint: Config, *args: Any, **kwargs: Any) -> Any:
        return self._write(*self._checkpoint(config, checkpoint, *args, **kwargs))

    async def aput(self, config: Config, checkpoint: Config, *args: Any, **kwargs: Any) -> Any:
        return await self._write_async(*self._checkpoint(config, checkpoint, *args, **kwargs))

    def put_writes(self, config: Config, writes: Writes, task_id: str, task_path: str = "") -> None:
        self._write(*self._task_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self, config: Config, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        await self._write_async(*self._task_writes(config, writes, task_id, task_path))

    def _checkpoint(self, config: Config, checkpoint: Config, *args: Any, **kwargs: Any) -> Pending:
        write = self._new(config, "checkpoint", checkpoint["id"], checkpoint["channel_values"])
        return write, partial(self.saver.put, config, checkpoint, *args, **kwargs)

    def _task_writes(self, config: Config, writes: Writes, task_id: str, task_path: str) -> Pending:
        checkpoint_id = config["configurable"]["checkpoint_id"]
        write = self._new(config, "writes", checkpoint_id, list(writes), task_id)
        path = {"task_path": task_path} if self.takes_task_path else {}
        return write, partial(self.saver.put_writes, config, write.values, task_id, **path)

    def _new(
        self, config: Config, kind: WriteKind, id: str, values: Any, task_id: str | None = None
    ) -> StoreWrite:
        namespace = config["configurable"].get("checkpoint_ns", "")
        return StoreWrite(next(self.numbers), kind, namespace, id, task_id, values)

    def _write(self, write: StoreWrite, save: Callable[[], Any]) -> Any:
        if seconds := self._issue(write):
            time.sleep(seconds)
        return self._apply(write, save)

    async def _write_async(self, write: StoreWrite, save: Callable[[], Any]) -> Any:
        if seconds := self._issue(write):
            await asyncio.sleep(seconds)
        return self._apply(write, save)

    def _issue(self, write: StoreWrite) -> float:
        self._check_alive()
        self.observe("issued", write)
        self._check_alive()
        if callable(self.latency):
            return check_seconds(f"the latency of write {write.number}", self.latency(write))
        return self.latency

    def _apply(self, write: StoreWrite, save: Callable[[], Any]) -> Any:
        self._check_alive()
        self._pass("before", write)
        error: object = self.fails(write) if self.fails else None
        if error is not None and error is not False:
            self.observe("failed", write)
            raise as_error(error, "fails")
        result = save()
        self._pass("after", write)
        return result

    def _pass(self, phase: Phase, write: StoreWrite) -> None:
        self.observe(phase, write)
        if self.fence:
            self.fence.point(f"{phase} write {write.number} ({write.kind})")

    def _check_alive(self) -> None:
        if self.fence:
            self.fence.check()


def _copy_with(saver: Saver, writer: _Writer) -> Saver:
    faulty, writer = copy.copy(saver), replace(writer, saver=saver)
    methods = {name: getattr(writer, name) for name in ("put", "aput", "put_writes", "aput_writes")}
    for name in _SERVED_BY_SYNC:
        if hasattr(saver, name):
            methods[f"a{name}"] = partial(_call, getattr(saver, name))
    if list_checkpoints := getattr(saver, "list", None):
        methods["alist"] = partial(_iterate, list_checkpoints)
    if with_allowlist := getattr(saver, "with_allowlist", None):
        # LangGraph's own version would copy methods that are bound to the old serializer.
        methods["with_allowlist"] = lambda allowed: _copy_with(with_allowlist(allowed), writer)
    if writer.fence and (claim_thread := getattr(saver, "claim_thread", None)):
        methods["claim_thread"] = partial(_claim_until_crash, claim_thread, writer.fence)
    vars(faulty).update(methods)
    return faulty


def _claim_until_crash(claim_thread: Callable[[Any], Any], fence: Fence, claim: Any) -> Any:
    """The reference engine's claim on a thread ends with its process, before any clean-up."""
    holder = claim_thread(claim)
    fence.on_close(claim.release)
    return holder


async def _call(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return method(*args, **kwargs)


async def _iterate(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
    # Read to the end first: SqliteSaver holds its lock for as long as it is being iterated.
    for item in list(method(*args, **kwargs)):
        yield item
