"""A target whose crashes are a real SIGKILL, and whose drains begin with a real SIGTERM.

The client stays in the runner's process, as a real one stays outside the worker. Each call runs in
a child of its own, so only a SQLite file takes the engine from one call to the next. The child is
on virtual time too, and hands the client's state back just before it ends.
"""

import asyncio
import os
import random
import signal
import sqlite3
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..isolation.child import CAN_FORK, Child, Ended
from ..model import history as h
from ..model.calls import Call, Cut
from ..model.scenario import Scenario
from ..sim.world import here
from .checkpointer import RecordingCheckpointer
from .client import Client
from .policies import given
from .recorder import Recorder
from .replies import Reply
from .session import Request
from .stategraph import StateGraphTarget
from .target import OutOfTime, Target, Unsupported

_SIGNALLED = ("crash", "drain")
_LIFE_SECONDS = 300
"""A child ends itself after this long, even where nothing else can stop it."""

Tell = Callable[[object], None]


class ChildFailed(Exception):
    """A child ended in a way that no fault asked for."""


def obstacle_to_processes(target: Target) -> str | None:
    """Why this target cannot be sent real signals, in one line with the remedy."""
    if not CAN_FORK:
        return "--process needs fork, which this system lacks. Leave it out."
    if not isinstance(target, StateGraphTarget):
        return (
            f"--process cannot reach into the adapter of {target.name}. "
            "Leave it out, or test a Python engine with the StateGraph API."
        )
    if "sqlite" not in target.capabilities:
        return (
            f"--process needs a SqliteSaver, which {target.name} lacks. "
            "For LangGraph, run: pip install langgraph-checkpoint-sqlite"
        )
    return None


def in_real_processes(target: Target) -> Target:
    assert isinstance(target, StateGraphTarget), "that is one of the obstacles"
    return ProcessTarget(target.api)


class ProcessTarget(StateGraphTarget):
    """A scenario with neither a crash nor a drain among its faults is played as usual."""

    def play(self, scenario: Scenario, recorder: Recorder) -> None:
        if not any(call.cut and call.cut.kind in _SIGNALLED for call in scenario.calls):
            super().play(scenario, recorder)
        elif scenario.options.cache:
            raise Unsupported("a cache in memory does not outlive a real process")
        else:
            with tempfile.TemporaryDirectory(prefix="stepstorm-") as folder:
                spec = scenario.store
                saver = RecordingCheckpointer(None, spec, recorder) if spec else None
                client = _ForkingClient(self.api, scenario, recorder, saver)
                client.database = Path(folder, "checkpoints.sqlite")
                client.play()


@dataclass(frozen=True, slots=True)
class _ClientState:
    """What a child knows that is no part of the engine's process."""

    fields: list[dict[str, Any]]
    seconds: float
    random_states: tuple[Any, Any]
    drain_reason: str | None


class _ForkingClient(Client):
    database: Path
    _tell: Tell

    # In the parent

    def _boot(self) -> bool:
        self.control = None
        with self._connected():
            return self.graph is not None

    def _read_state(self, config: h.Values, request: Request) -> None:
        with self._connected():
            super()._read_state(config, request)

    def _run(self, call: Call, request: Request, arguments: h.Values) -> None:
        message, exit_code = in_child(partial(self._run_in_child, call, request, arguments))
        if isinstance(message, Exception):
            raise message
        if message is not None:
            self._adopt(message)
        if exit_code == -signal.SIGALRM:
            raise OutOfTime("the child process outlived its limit in real seconds")
        killed = self.ended is None
        if message is None or exit_code != (-signal.SIGKILL if killed else 0):
            raise ChildFailed(f"the child process ended by itself, with exit code {exit_code}")
        if killed:
            self.recorder.fence.close()
            self._end(Reply(self.recorder, self.scenario.options), "crashed")

    def _adopt(self, state: _ClientState) -> None:
        for (owner, _), fields in zip(self._kept(), state.fields, strict=True):
            for name, value in fields.items():
                setattr(owner, name, value)
        assert here.world
        here.world.clock.advance_to(state.seconds)
        here.world.schedule.setstate(state.random_states[0])
        random.setstate(state.random_states[1])
        if state.drain_reason is not None:  # A later call may be given the same control.
            self.control.request_drain(state.drain_reason)

    # In a child

    def _run_in_child(self, call: Call, request: Request, arguments: h.Values, tell: Tell) -> None:
        self._tell = tell
        try:
            with self._connected():
                super()._run(call, request, arguments)
        except (Unsupported, OutOfTime) as obstacle:
            tell(obstacle)
        except Exception as error:
            tell(_portable(error))
        else:
            tell(self._state())

    def _inject(self, fault: Cut, task: asyncio.Future[None] | None) -> None:
        if fault.kind == "crash":
            try:
                self._tell(self._state())
            finally:
                os.kill(os.getpid(), signal.SIGKILL)
        elif fault.kind == "drain":
            # No sooner, or a SIGTERM that cancels the whole run would drain this call.
            reason = given(reason=fault.reason)
            signal.signal(signal.SIGTERM, lambda *_: self.control.request_drain(**reason))
            signal.raise_signal(signal.SIGTERM)
        else:
            super()._inject(fault, task)

    def _state(self) -> _ClientState | ChildFailed:
        if self.recorder.own_bug:
            return _portable(self.recorder.own_bug)
        assert here.world
        return _ClientState(
            [{name: getattr(owner, name) for name in names} for owner, names in self._kept()],
            here.world.clock.seconds,
            (here.world.schedule.getstate(), random.getstate()),
            self.control and self.control.drain_reason,
        )

    # In both

    def _kept(self) -> Iterator[tuple[object, tuple[str, ...]]]:
        """The fields that a call changes, and that the next one needs."""
        yield self, ("ended",)
        yield self.session, ("pending",)
        yield self.recorder, ("events", "faults_spent", "_numbers", "_passes")
        if self.checkpointer:
            yield self.checkpointer, ("_latencies",)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Compile the graph anew on a new connection, since SQLite forbids one to cross a fork."""
        control = self.control
        with closing(sqlite3.connect(self.database, check_same_thread=False)) as connection:
            # The process dies and the machine does not, so there is no need to wait for the disk.
            connection.execute("PRAGMA synchronous=OFF")
            if self.checkpointer:
                self.checkpointer._saver = self.api.lib.SqliteSaver(connection)
            super()._boot()
            self.control = control
            yield


def in_child(work: Callable[[Tell], None]) -> tuple[Any, int]:
    """The one message that `work` told, or None, and the child's exit code."""
    random_state, message = random.getstate(), None

    def run(line: Connection) -> None:
        random.setstate(random_state)  # Forking reseeds it.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_LIFE_SECONDS)
        work(line.send)

    with Child.fork(run) as child, suppress(Ended):
        message = child.receive()
        child.wait()
    return message, child.code


def _portable(error: BaseException) -> ChildFailed:
    """Not every exception can be pickled, and none keeps its frames."""
    return ChildFailed("".join(traceback.format_exception(error, limit=-1, chain=False)).strip())
