"""Logs each attempt of each node, and injects the faults that strike nodes."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ...redaction import SECRETS
from ..app.application import Application
from ..app.engines import Task, shown_name
from ..faults import MESSAGE, Moment
from ..log import Attempt, AttemptEnd, Log
from ..patching import Patch, around
from .injector import Injector
from .mutations import InputWatch, watched_reducer


class InjectedFault(ConnectionError):
    """Retry policies take it for a passing failure."""


@dataclass(frozen=True, eq=False, slots=True)
class Running:
    attempt: Attempt
    task: Task
    input: Any
    """In plain data, as it was at the start."""


_current: ContextVar[Running | None] = ContextVar("stepstorm_attempt", default=None)


@dataclass(frozen=True, slots=True)
class AttemptRecorder:
    log: Log
    app: Application
    injector: Injector
    check_alive: Callable[[], None]
    after_attempt: Callable[[Attempt], None]
    _running: list[Running] = field(default_factory=list)
    _first_inputs: dict[tuple[str, int], Any] = field(default_factory=dict)

    def patches(self) -> Iterator[Patch]:
        yield from self.app.engine.patches(self)
        yield self.app.engine.timeout_error, "__init__", around(self._note_timeout)

    def running(self) -> Running | None:
        """A job in the user's own thread pool has no context, and goes to the latest attempt."""
        return _current.get() or next(reversed(self._running), None)

    @contextmanager
    def attempt(self, task: Task, state: Any) -> Iterator[None]:
        self.check_alive()
        attempt, watch = self._begin(task), InputWatch(state, task.function, self.app.code)
        first = self._first_inputs.setdefault((task.id, attempt.call), watch.before)
        attempt.inherited = watch.differences_from(first)
        running = Running(attempt, task, watch.before)
        self._running.append(running)
        token = _current.set(running)
        try:
            self._pass(running, "start")
            yield
            self.check_alive()
            self._pass(running, "end")
        except (Exception, asyncio.CancelledError) as error:
            self.check_alive()
            self._end(attempt, watch, self._ending(error), SECRETS.error(error))
            raise
        else:
            self._end(attempt, watch, "returned", "")
        finally:
            self.after_attempt(attempt)
            self._running.remove(running)
            with suppress(ValueError):  # An abandoned coroutine is closed in another context.
                _current.reset(token)

    def reducing(
        self, key: str, reducer: Any, current: Any, updates: Sequence[Any]
    ) -> AbstractContextManager[None]:
        return watched_reducer(self.log, self.app.code, key, reducer, current, updates)

    def _begin(self, task: Task) -> Attempt:
        log, outer = self.log, _current.get()
        parent = outer.attempt if outer else None
        node = (f"{parent.node}/" if parent else "") + shown_name(task.name)
        attempt = Attempt(
            seq=log.count("event"),
            node=node,
            nth=log.count("attempt", node),
            task=task.id,
            step=task.step,
            parent=parent,
            call=len(log.calls),
            process=log.process,
            began=time.monotonic(),
            place=self.app.code.definition(task.function),
            is_handler=task.is_handler,
            idle_limit=task.idle_limit,
            has_timeout=task.timeout is not None,
        )
        log.attempts.append(attempt)
        self.injector.bound_attempts(attempt)
        return attempt

    def _pass(self, running: Running, moment: Moment) -> None:
        fault = self.injector.at_node(running.attempt, moment)
        self.injector.stop(fault)
        if fault.prevents:
            running.attempt.struck = True
            raise retried_error(running.task)

    def _ending(self, error: BaseException) -> AttemptEnd:
        if isinstance(error, asyncio.CancelledError):
            return "cancelled"
        lib = self.app.engine.api.lib
        if isinstance(error, lib.GraphInterrupt | lib.GraphDrained):
            return "paused"
        return "returned" if isinstance(error, lib.GraphBubbleUp) else "raised"

    def _end(self, attempt: Attempt, watch: InputWatch, how: AttemptEnd, error: str) -> None:
        attempt.how, attempt.error = how, error if how == "raised" else ""
        attempt.ended, attempt.ended_seq = time.monotonic(), self.log.count("event")
        attempt.mutated = watch.mutated()

    def _note_timeout(self, init: Any, error: Any, node: str, elapsed: float, **more: Any) -> None:
        """The engine raises it outside the attempt, which sees only that it was cancelled."""
        init(error, node, elapsed, **more)
        began = time.monotonic() - elapsed
        for attempt in reversed(self.log.attempts):
            is_it = attempt.node.rpartition("/")[2] == shown_name(node) and not attempt.timed_out
            if is_it and math.isclose(attempt.began, began, abs_tol=1e-4):
                attempt.timed_out = more.get("kind", "run")
                return


def retried_error(task: Task) -> Exception:
    """An error that the task's policy retries, if the policy names classes that can be made."""
    for policy in task.retry:
        named = policy.retry_on if isinstance(policy.retry_on, Sequence) else [policy.retry_on]
        kinds = [kind for kind in named if isinstance(kind, type)]
        if issubclass(InjectedFault, tuple(kinds)):
            break
        for kind in kinds:
            with suppress(Exception):
                error: Exception = kind(MESSAGE)
                return error
    return InjectedFault(MESSAGE)
