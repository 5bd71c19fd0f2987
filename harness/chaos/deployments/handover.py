"""Stops a process for a deployment, and hands its thread to the next one.

The node at the stop raises `GraphDrained`, as a subgraph does that drains. So no policy retries it
and no handler runs, its siblings finish, and the engine saves their work under any durability.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from pydantic import BaseModel

from ...redaction import SECRETS
from ..app.engines import Task
from ..log import Attempt, Call, Log
from ..play.attempts import AttemptRecorder
from ..play.client import end_call
from ..values import GENERATED, ITEM, Path, fields_of, plain
from .harm import record_of
from .record import Types

_MAX_DEPTH = 5
_TAKES_OVER = "the new graph takes over"


def stop(log: Log, lib: Any, drain: Callable[[], None]) -> NoReturn:
    record_of(log).stopped_in = log.process
    drain()
    raise lib.GraphDrained("deployment")


class Recorder(AttemptRecorder):
    """It also logs what each attempt writes and asks."""

    @contextmanager
    def attempt(self, task: Task, state: Any) -> Iterator[None]:
        log, lib = self.log, self.app.engine.api.lib
        record = record_of(log)
        with super().attempt(task, state):
            attempt = self._attempt()
            if record.stopped_in == log.process and log.trial.faults[-1].moment == "start":
                raise lib.GraphDrained("deployment")  # Nothing starts after the stop.
            try:
                yield
            except lib.GraphInterrupt as pause:
                if not any(it.parent is attempt and it.how == "paused" for it in log.attempts):
                    values = plain([it.value for it in pause.args[0]][:1])
                    record.asked[attempt.seq] = GENERATED.sub("", json.dumps(values)[1:-1])
                raise

    def wrote(self, task: Task, keys: Iterable[str], *more: Any) -> None:
        record_of(self.log).written[self._attempt().seq] = own = set(keys)
        super().wrote(task, own, *more)

    def _attempt(self) -> Attempt:
        running = self.running()
        assert running
        return running.attempt


def take_up(graph: Any, log: Log, lib: Any, drain: Callable[[], None]) -> bool:
    """Before the client calls the graph. It is false if the thread cannot even be read."""
    record = record_of(log)
    invoke, saver = graph.ainvoke, graph.checkpointer

    async def ainvoke(given: Any, config: Any, **options: Any) -> Any:
        is_due = record.stopped_in is None and log.point.turn == log.trial.turn
        if record.answer is not None:
            given, record.answer = lib.Command(resume=record.answer), None
        try:
            if is_due and _stops_between_calls(log):
                log.fired[0], record.answer = None, given.resume if log.calls else None
                stop(log, lib, drain)
            return await invoke(given, config, **options)
        finally:
            if is_due:
                record.saved = _types_in(saver, log.thread)

    graph.ainvoke = ainvoke
    if record.stopped_in is not None and record.loaded is None:
        _note_stop(log)
        try:
            record.loaded = _types_in(saver, log.thread)
        except Exception as error:  # Such as that of a pickle, or of another key.
            end_call(log, "raised", SECRETS.error(error))
            log.over = log.is_alone = True  # No later turn could read it either.
    return not log.over


def _stops_between_calls(log: Log) -> bool:
    if not log.point.faults:
        return False
    fault = log.point.faults[-1]
    if fault.moment == "pause":
        is_asking = bool(log.calls) and log.calls[-1].detail.startswith("answered")
        return is_asking and log.counts["pause",] == fault.nth
    return not fault.nodes


def _note_stop(log: Log) -> None:
    record = record_of(log)
    last, moment = log.calls[-1], log.trial.faults[-1].moment
    call = len(log.calls) - 1 - (moment == "pause")
    waiting = [it for it in log.attempts_that("paused") if it.call == call]
    record.waiting = [it.node for it in waiting]
    log.calls[-1] = Call(last.seq, last.how, last.at, _TAKES_OVER)
    if moment == "start" and (struck := log.struck):  # These never began their work.
        held = [it for it in waiting if it.seq >= struck.seq]
        log.attempts[:] = [it for it in log.attempts if it not in held]


def _types_in(saver: Any, thread: str) -> Types:
    """Of the latest checkpoint of the graph and of each subgraph."""
    latest: dict[str, Any] = {}
    for saved in saver.list({"configurable": {"thread_id": thread}}):
        latest.setdefault(saved.config["configurable"].get("checkpoint_ns", ""), saved.checkpoint)
    return {
        path: name
        for namespace in sorted(latest, reverse=True)
        for key, value in latest[namespace]["channel_values"].items()
        if not key.startswith("__") and ":" not in key
        for path, name in _types(value, (key,))
    }


def _types(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    kind = type(value)
    name = {tuple: "list", int: "number", float: "number", type(None): "None"}.get(kind)
    fields = fields_of(value)
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        declared = getattr(kind, "model_fields", ())
        lacking = [it for it in declared if it not in (fields or ())]
        name = f"{kind.__name__} without {', '.join(lacking)}" if lacking else None
    if kind.__module__.startswith("langchain_core.messages"):
        name, fields = "message", None
    yield path, name or kind.__name__
    if len(path) < _MAX_DEPTH:
        items = value if isinstance(value, list | tuple) else ()
        for key, part in fields.items() if fields else ((ITEM, it) for it in items):
            yield from _types(part, (*path, str(key)))
