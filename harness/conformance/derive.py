"""Reuse a generated scenario under other schedules, and with faults at moments that it reached."""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Literal

from ..model import history as h
from ..model.calls import Anchor, Cut, CutKind
from ..model.record import DAY_MS, changed
from ..model.scenario import Scenario
from ..model.suite import Drawn
from .tree import replaced, validated

_SEEDS = 10_000


def derived(drawn: Drawn, history: h.History, rng: Random, room: int) -> Iterator[Scenario]:
    """The further scenarios. A sweep that outgrows `room` becomes a fair sample."""
    base = drawn.scenario
    seeds = [seed for seed in rng.sample(range(_SEEDS), drawn.schedules + 1) if seed != base.seed]
    for seed in seeds[: drawn.schedules]:
        yield changed(base, seed=seed)
    if not (kinds := fault_kinds(drawn)):
        return
    moments = [(call, at) for call, at in moments_of(history) if base.calls[call].cut is None]
    rng.shuffle(moments)
    left = min(room - drawn.schedules, len(moments) if drawn.points is None else drawn.points)
    for call, at in moments:
        if left <= 0:
            return
        kind = kinds[0] if drawn.points is None else rng.choice(kinds)
        if scenario := with_fault(base, call, kind, at, seed=rng.randrange(_SEEDS)):
            left -= 1
            yield scenario


def fault_kinds(drawn: Drawn) -> list[CutKind]:
    kinds = () if drawn.points == 0 else drawn.faults
    return [kind for kind in kinds if drawn.scenario.store or not kind.startswith("store-")]


def with_fault(base: Scenario, call: int, kind: CutKind, at: Anchor, seed: int) -> Scenario | None:
    scenario = replaced(base, ("calls", call, "cut"), Cut(kind=kind, at=at))
    twin = base.twin and changed(base.twin, calm=True)
    return validated(changed(scenario, heal=base.store is not None, twin=twin, seed=seed))


def moments_of(history: h.History) -> Iterator[tuple[int, Anchor]]:
    """Each moment of each scripted call, once, named after the latest event before it."""
    labels = {event.id: event.label for event in history if isinstance(event, h.Began)}
    for start, event in enumerate(history):
        if isinstance(event, h.CallBegan) and event.scripted is not None:
            for anchor in _anchors(event, history[start + 1 :], labels):
                yield event.scripted, anchor


def _anchors(call: h.CallBegan, later: h.History, labels: dict[int, str]) -> Iterator[Anchor]:
    anchor, anchored_at, now = Anchor(), call.at, call.at
    passes: Counter[tuple[str, str]] = Counter()
    yield anchor
    for event in later:
        delay_ms = ((now + event.at) // 2 - anchored_at) // h.MICROS_PER_MS
        if now < anchored_at + delay_ms * h.MICROS_PER_MS < event.at and delay_ms <= DAY_MS:
            yield changed(anchor, delay_ms=delay_ms)
        now = event.at
        if isinstance(event, h.CallEnded | h.CallBegan):
            return
        if isinstance(event, h.Began | h.Ended):
            edge: Literal["start", "end"] = "start" if isinstance(event, h.Began) else "end"
            label = labels[event.id]
            passes[label, edge] += 1
            anchor, anchored_at = Anchor(label=label, edge=edge, nth=passes[label, edge]), now
            yield anchor
        elif isinstance(event, h.Stored) and event.phase == "applied":
            for _boundary in ("before", "after"):
                anchor, anchored_at = changed(anchor, saves=anchor.saves + 1), now
                yield anchor
