"""Fit a scenario's virtual time into a few real seconds, with room between its events."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

from pydantic import BaseModel

from ...model import graph as g
from ...model import history as h
from ...model.policies import Retry
from ...model.scenario import Scenario
from .timeline import Timeline

M = TypeVar("M", bound=BaseModel)

_FIRST_WAIT_MS, LONGEST_WAIT_MS = 500, 128_000
_ATTEMPTS_UNDER_THE_CAP = 9
_WAIT_GRAIN_MS = 50
_WIDEST_RATIO = 5
# An engine's own work takes no virtual time, but tens of real milliseconds on a busy machine.
_ROOMY_GAP_MS, _TIGHT_GAP_MS, _ROOMY_TIMEOUT_MS = 200, 50, 500
_SHORT_RUN_MS, _LONG_RUN_MS = 4000, 20_000
_UNHURRIED_MS = 7000


def has_races(scenario: Scenario) -> bool:
    """Whether the order of threads could matter. On an event loop it is the same in every run."""
    steps = scenario.graph.all_steps()
    if any(call.cut for call in scenario.calls) or (scenario.store and not scenario.store.instant):
        return True
    forks = [len(g.children_of(step)) for step in steps]
    for graph in scenario.graph.all_graphs():
        forks.append(len(graph.entry) + bool(graph.entry_router))
        forks += [len(n.next) + bool(n.router) + bool(n.result.goto) for n in graph.nodes]
        forks += [len(g.targets(route)) for route in graph.routes()]
    return max(forks) > 1 and any(isinstance(step, g.Passing) for step in steps)


def is_unhurried(timeline: Timeline) -> bool:
    """Whether the only waits are a few between retries, which can be left to the engine."""
    scenario = timeline.scenario
    is_short = span_ms(timeline) <= _UNHURRIED_MS
    return is_short and not has_races(scenario) and not _durations(scenario)


def without_jitter(scenario: Scenario, timeline: Timeline) -> Scenario:
    """Spell out each retry's waits, close to those of the finding, so that they can be scaled."""
    first_waits = {
        task_run.retry: (task_run.attempts[1].began.at - task_run.first.stop.at) // h.MICROS_PER_MS
        for task_run in reversed(timeline.trace.task_runs)
        if len(task_run.attempts) > 1 and task_run.first.stop
    }

    def spell_out(record: BaseModel) -> dict[str, Any]:
        if not isinstance(record, Retry):
            return {}
        wait = _FIRST_WAIT_MS if record.initial_ms is None else record.initial_ms
        cap = record.cap_ms
        if record.jitter is not False and record in first_waits:
            wait = max(1, round(first_waits[record] / _WAIT_GRAIN_MS)) * _WAIT_GRAIN_MS
            cap = cap and max(cap, wait)
        if cap is None and (record.max_attempts or 0) > _ATTEMPTS_UNDER_THE_CAP:
            cap = LONGEST_WAIT_MS
        return {"initial_ms": wait, "cap_ms": cap, "jitter": False}

    return rewritten(scenario, spell_out)


def squeezed(scenario: Scenario) -> Scenario:
    """Bring durations of very different sizes closer. Their order stays, their sums may not."""
    durations = sorted(set(_durations(scenario)))
    shorter = {ms: float(ms) for ms in durations[:1]}
    for low, high in pairwise(durations):
        shorter[high] = shorter[low] * min(high / low, _WIDEST_RATIO)
    return _retimed(scenario, lambda ms: shorter[ms])


def scaled(scenario: Scenario, factor: float) -> Scenario:
    return _retimed(scenario, lambda ms: ms * factor)


def longest_ms(scenario: Scenario) -> int:
    return max(_durations(scenario), default=0)


def factor_for(timeline: Timeline, faulty_ms: int) -> float:
    """Roomy if the run stays short that way, and otherwise as short as is still safe."""
    scenario = timeline.scenario
    moments = (*_instants(timeline), *_deadlines(timeline))
    gaps = [b - a for instants in moments for a, b in pairwise(instants)]
    gap = min((*gaps, *_durations(scenario)), default=_ROOMY_GAP_MS)
    limits = [ms or 0 for t in scenario.graph.timeouts() for ms in (t.run_ms, t.idle_ms)]
    roomy = max((_ROOMY_GAP_MS / gap, *(_ROOMY_TIMEOUT_MS / ms for ms in limits if ms > 0)))
    span = max(span_ms(timeline), min(faulty_ms, longest_ms(scenario)), 1)
    tight = min(roomy * _TIGHT_GAP_MS / _ROOMY_GAP_MS, _LONG_RUN_MS / span)
    return max(tight, min(roomy, _SHORT_RUN_MS / span))


def span_ms(timeline: Timeline) -> int:
    waits = sum(call.wait_ms for call in timeline.scenario.calls)
    return waits + sum(instants[-1] - instants[0] for instants in _instants(timeline))


def _instants(timeline: Timeline) -> Iterator[list[int]]:
    """For each call, the milliseconds at which something happened."""
    for number, call in enumerate(timeline.trace.calls, 1):
        idle = (call.after, call.ended if call.how == "stuck" else None)
        events = (e for e in timeline.events(h.Moment, number) if not any(e is i for i in idle))
        yield sorted({round((event.at - call.began.at) / h.MICROS_PER_MS) for event in events})


def _deadlines(timeline: Timeline) -> Iterator[list[int]]:
    """For each timed attempt, its own moments and the deadlines that it met or only just missed."""
    for attempt in timeline.trace.attempts:
        if timeout := attempt.task_run.timeout:
            progress = [attempt.began, *attempt.signals]
            times = [round(e.at / h.MICROS_PER_MS) for e in (*progress, attempt.stop) if e]
            idle = (ms + (timeout.idle_ms or 0) for ms in times[: len(progress)])
            yield sorted({*times, *idle, times[0] + (timeout.run_ms or 0)})


def _durations(scenario: Scenario) -> list[int]:
    found: list[int] = []

    def collect(ms: int) -> int:
        found.append(ms)
        return ms

    _retimed(scenario, collect)
    return found


def _retimed(scenario: Scenario, change: Callable[[int], float]) -> Scenario:
    def one(ms: int | None) -> int | None:
        return max(1, round(change(ms))) if ms and ms > 0 else ms

    def retime(record: BaseModel) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for name, value in record:
            if name == "ms" or name.endswith("_ms"):
                changes[name] = tuple(map(one, value)) if isinstance(value, tuple) else one(value)
            elif name == "ttl_s" and value:
                changes[name] = change(round(value * 1000)) / 1000
        return changes

    return rewritten(scenario, retime)


def rewritten(record: M, changes: Callable[[BaseModel], dict[str, Any]]) -> M:
    def within(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(within, value))
        return rewritten(value, changes) if isinstance(value, BaseModel) else value

    return record.model_copy(update={name: within(v) for name, v in record} | changes(record))
