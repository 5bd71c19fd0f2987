"""A scenario's checkpointer: slow or failing as planned, with every write recorded."""

import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from ..faults.checkpointers import StoreWrite, faulty_store
from ..model.calls import CutKind
from ..model.history import Stored
from ..model.scenario import Store
from .api import EngineApi
from .errors import marker
from .recorder import Recorder
from .values import tokens_in

_RECORDED_AS = {"issued": "issued", "after": "applied", "failed": "failed"}


class RecordingCheckpointer:
    def __init__(self, saver: Any, spec: Store, recorder: Recorder) -> None:
        self.fault: CutKind | None = None
        self._saver = saver
        self._recorder = recorder
        self._latencies = {
            "checkpoint": deque(spec.checkpoint_ms or (0,)),
            "writes": deque(spec.writes_ms or (0,)),
        }
        self._numbers: dict[int, int] = {}

    def connect(self) -> Any:
        """A saver for a new process, over the bytes that earlier ones left."""
        return faulty_store(
            self._saver,
            latency=self._latency,
            observer=self._observe,
            fails=self._failure,
            fence=self._recorder.fence,
        )

    def _latency(self, write: StoreWrite) -> float:
        turns = self._latencies[write.kind]
        turns.rotate(-1)
        return turns[-1] / 1000

    def _failure(self, write: StoreWrite) -> Exception | None:
        if self.fault is None:
            return None
        if self.fault == "store-error":
            self.fault = None
        return ConnectionError(f"the store is down {marker(self._numbers[write.number], 'store')}")

    def _observe(self, phase: str, write: StoreWrite) -> None:
        if phase == "issued":
            # Each process counts its writes from 1; the history needs one numbering.
            self._numbers[write.number] = len(self._recorder.events)
        if phase in _RECORDED_AS:
            self._recorder.record(
                Stored,
                phase=_RECORDED_AS[phase],
                number=self._numbers[write.number],
                kind=write.kind,
                namespace=write.namespace,
                checkpoint_id=write.checkpoint_id,
                task_id=write.task_id,
                tokens=() if phase == "issued" else tuple(sorted(set(tokens_in(write.values)))),
            )
        if phase in ("before", "after"):
            self._recorder.reached("write")


@contextmanager
def opened(
    api: EngineApi, spec: Store | None, recorder: Recorder
) -> Iterator[RecordingCheckpointer | None]:
    if spec is None:
        yield None
    elif spec.kind == "memory":
        yield RecordingCheckpointer(api.lib.InMemorySaver(), spec, recorder)
    else:
        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
            yield RecordingCheckpointer(api.lib.SqliteSaver(connection), spec, recorder)
