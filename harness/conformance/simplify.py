"""Simpler scenarios, found from the records' fields alone, so that new fields shrink for free."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..model.graph import Tagged
from ..model.record import Record
from ..model.scenario import Call, Scenario
from .surgery import chunks
from .tree import changed, defaults_of, find, replaced, rewritten, set_fields, walk

# Without its lap count a loop never ends, which makes a shorter file but a far longer run.
_NEVER_RESET = frozenset({"laps"})
_TEXTS = frozenset({"text", "message", "reason"})


def drop_surroundings(scenario: Scenario) -> Iterator[Scenario]:
    """The largest steps outside the graph. Calls, checkpointer and resumes need one another."""
    first = scenario.calls[0]
    yield Scenario.model_construct(graph=scenario.graph)
    yield changed(scenario, twin=None)
    yield changed(scenario, calls=(first,), store=None, heal=False)
    yield changed(scenario, calls=(Call(cut=first.cut),))


def blank_texts(scenario: Scenario) -> Iterator[Scenario]:
    yield _reset_everywhere(scenario, _TEXTS)


def reset_in_bulk(scenario: Scenario) -> Iterator[Scenario]:
    """Switch one feature off in all the places that use it."""
    steps = Counter(step.do for _, step in find(scenario, Tagged))
    for kind in (kind for kind, count in steps.items() if count > 1):
        yield _without_steps(scenario, kind)
    fields = Counter(name for _, record in find(scenario, Record) for name in _resettable(record))
    for name, count in fields.items():
        if count > 1 and name != "steps":
            yield _reset_everywhere(scenario, frozenset({name}))


def _without_steps(scenario: Scenario, kind: str) -> Scenario:
    def rewrite(_: Record, name: str, value: Any) -> Any:
        return tuple(step for step in value if step.do != kind) if name == "steps" else value

    return rewritten(scenario, rewrite)


def _reset_everywhere(scenario: Scenario, names: frozenset[str]) -> Scenario:
    def rewrite(record: Record, name: str, value: Any) -> Any:
        return defaults_of(type(record)).get(name, value) if name in names else value

    return rewritten(scenario, rewrite)


def _resettable(record: Record) -> list[str]:
    defaults = defaults_of(type(record))
    return [name for name, _ in set_fields(record) if name in defaults and name not in _NEVER_RESET]


def prune(scenario: Scenario) -> Iterator[Scenario]:
    """From the top down, reset each field to its default and drop the items of each tuple."""
    for path, value in walk(scenario):
        if isinstance(value, Record):
            defaults, names = defaults_of(type(value)), _resettable(value)
            if len(names) > 1 and path:
                yield replaced(scenario, path, changed(value, **{n: defaults[n] for n in names}))
            for name in names:
                yield replaced(scenario, (*path, name), defaults[name])
            for _, part in set_fields(value):
                if type(part) is type(value):  # An error's cause in place of the error.
                    yield replaced(scenario, path, part)
        elif isinstance(value, tuple) and path[-1] != "nodes":
            for dropped in chunks(range(len(value))):
                kept = tuple(item for index, item in enumerate(value) if index not in dropped)
                yield replaced(scenario, path, kept)


def round_numbers(scenario: Scenario) -> Iterator[Scenario]:
    numbers = [
        (path, next(part for part in reversed(path) if isinstance(part, str)), value)
        for path, value in walk(scenario)
        if type(value) in (int, float)
    ]
    for path, name, value in numbers:
        # A sleep as long as a timeout is a tie, which either side may win.
        ties = {v for _, other, v in numbers if other != name and other.endswith("ms")}
        for smaller in _rounder(name, value):
            if abs(smaller) < abs(value) and not (name.endswith("ms") and smaller in ties):
                yield replaced(scenario, path, smaller)


def _rounder(name: str, value: float) -> tuple[float, ...]:
    if name.endswith("status"):
        return 404, 500
    if value < 0:
        return 0, -1
    scale = 10 ** (len(str(int(value))) - 1)
    leading = int(value) // scale * scale
    if name.endswith("ms"):
        return 100, 1000, leading
    return (1, 2, 3) if name == "seed" else (1, 2, leading // 2, leading, int(value) - 1)
