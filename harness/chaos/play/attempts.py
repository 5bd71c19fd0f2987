"""Logs each attempt of each node, and what nodes and reducers change in place."""

import asyncio
import copy
import math
import operator
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from ...redaction import SECRETS
from .. import skipped
from ..app.application import Application
from ..app.engines import Task, shown_name
from ..faults import MESSAGE, Moment
from ..log import Attempt, AttemptEnd, Log, Mutation
from ..patching import Patch, around
from ..values import fields_of, plain
from .errors import is_deliberate
from .injector import Injector

_PURE = (operator.add, operator.or_, max, min)
_ENGINES = ("langgraph.", "stepstorm.engine.")
_PROBES_PER_REDUCER = 20


class InjectedFault(ConnectionError):
    """Retry policies take it for a passing failure."""


@dataclass(frozen=True, eq=False, slots=True)
class Running:
    attempt: Attempt
    task: Task
    input: Any
    """In plain data, as it was at the start."""
    shared: dict[Any, Any]
    """The values in it that the engine holds too."""


_current: ContextVar[Running | None] = ContextVar("stepstorm_attempt", default=None)


@dataclass(frozen=True, slots=True)
class AttemptRecorder:
    log: Log
    app: Application
    injector: Injector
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
        self.injector.check_alive()
        attempt = self._begin(task)
        # The mapping itself is the task's own, and validation gives a model copies of most values.
        shared = None if isinstance(state, BaseModel) else fields_of(state)
        running = Running(attempt, task, plain(state), dict(shared or {}))
        attempt.inherited = self._inherited(running)
        self._running.append(running)
        token = _current.set(running)
        try:
            self._pass(running, "start")
            try:
                yield
            except Exception as error:
                if self._ending(error) == "returned":  # It hands off to its parent graph.
                    self._return(running)
                raise
            self._return(running)
        except (Exception, asyncio.CancelledError) as error:
            self.injector.check_alive()
            how = self._ending(error)
            if how == "raised":
                attempt.error_module = type(error).__module__
                attempt.is_deliberate = is_deliberate(error, self.app.code)
                attempt.raised_at = self.app.code.origin(error)
            # A hand-off's text is the whole history, which is slow to redact.
            self._end(running, how, SECRETS.error(error) if how == "raised" else "")
            raise
        else:
            self._end(running, "returned", "")
        finally:
            self.after_attempt(attempt)
            self._running.remove(running)
            with suppress(ValueError):  # An abandoned coroutine is closed in another context.
                _current.reset(token)

    def called(self, task: Task) -> None:
        if running := self.running():
            running.attempt.unstarted.add(task.id)

    def wrote(self, task: Task, keys: Iterable[str], values: Any) -> None:
        if running := self.running():
            running.attempt.wrote = tuple(keys)
            self.injector.written.append((running.attempt, values))

    @contextmanager
    def reducing(
        self, key: str, reducer: Any, current: Any, updates: Sequence[Any]
    ) -> Iterator[None]:
        log, module = self.log, getattr(reducer, "__module__", None) or ""
        log.counts["update",] += len(updates)
        if not updates or reducer in _PURE or module.startswith(_ENGINES):
            yield
            return
        name = getattr(reducer, "__name__", type(reducer).__name__)

        @contextmanager
        def watching(*arguments: Any) -> Iterator[None]:
            before = [plain(argument) for argument in arguments]
            yield
            for which, argument, old in zip(("first", "second"), arguments, before, strict=True):
                if plain(argument) != old and not log.counts["mutates", key, name]:
                    log.count("mutates", key, name)
                    place = self.app.code.mutation(reducer, "")
                    log.mutations.append(Mutation(key, name, which, place))

        if not log.trial.faults and log.count("probe", key, name) <= _PROBES_PER_REDUCER:
            # Some mutate only when keys collide, as they do if one update is applied twice.
            with suppress(Exception):
                merged = reducer(*copy.deepcopy((current, updates[0])))
                merged, again = copy.deepcopy(merged), copy.deepcopy(updates[0])
                with watching(merged, again):
                    reducer(merged, again)
        with watching(current, list(updates)):
            yield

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
            has_retry=bool(task.retry),
            retries_by_default=bool(task.retry) and all(map(self._is_default, task.retry)),
            is_task=task.is_call,
            module=getattr(task.function, "__module__", None) or "",
        )
        log.attempts.append(attempt)
        if parent:
            parent.unstarted.discard(task.id)
        skipped.note_sends(log, f"the node {node}", task.function, self.app.code.holds)
        self.injector.bound_attempts(attempt)
        return attempt

    def _is_default(self, policy: Any) -> bool:
        return policy.retry_on is self.app.engine.api.lib.RetryPolicy().retry_on

    def _pass(self, running: Running, moment: Moment) -> None:
        self.injector.at_node(running.attempt, moment)
        if running.attempt.struck:
            raise retried_error(running.task)

    def _return(self, running: Running) -> None:
        self.injector.check_alive()
        self._pass(running, "end")

    def _ending(self, error: BaseException) -> AttemptEnd:
        if isinstance(error, asyncio.CancelledError):
            return "cancelled"
        lib = self.app.engine.api.lib
        if isinstance(error, lib.GraphInterrupt | lib.GraphDrained):
            return "paused"
        return "returned" if isinstance(error, lib.GraphBubbleUp) else "raised"

    def _end(self, running: Running, how: AttemptEnd, error: str) -> None:
        attempt = running.attempt
        attempt.how, attempt.error = how, error
        attempt.ended, attempt.ended_seq = time.monotonic(), self.log.count("event")
        now = {str(key): plain(value, within=(0,)) for key, value in running.shared.items()}
        changed = [key for key in now if now[key] != running.input.get(key, now[key])]
        attempt.mutated = self._placed(running.task, changed)

    def _inherited(self, running: Running) -> dict[str, str]:
        task, own = running.task, running.input
        first = self._first_inputs.setdefault((task.id, running.attempt.call), own)
        if first is own or not isinstance(first, dict):
            return {}
        return self._placed(task, [key for key in first | own if first.get(key) != own.get(key)])

    def _placed(self, task: Task, keys: list[str]) -> dict[str, str]:
        return {key: self.app.code.mutation(task.function, key) for key in keys}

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
