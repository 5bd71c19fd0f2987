"""Shrink a failing scenario by its structure, in a fixed order and a bounded number of runs.

The passes here work from the records' fields alone, so that new fields shrink for free.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any

from ..model.calls import Call
from ..model.graph import Tagged
from ..model.record import Record, changed, defaults_of, set_fields
from ..model.replay import fingerprint
from ..model.scenario import Scenario
from . import surgery
from .tree import find, replaced, rewritten, size_of, validated, walk

MAX_RUNS = 400

# Without its lap count a loop never ends, which makes a shorter file but a far longer run.
_NEVER_RESET = frozenset({"laps"})
_TEXTS = frozenset({"text", "message", "reason"})


def shrink(
    scenario: Scenario,
    fails: Callable[[Scenario], bool],
    *,
    fails_alike: Callable[[Scenario], bool] | None = None,
    suspects: Collection[str] = (),
    max_runs: int = MAX_RUNS,
    should_stop: Callable[[], bool] = lambda: False,
) -> tuple[Scenario, int]:
    """The last scenario that `fails` accepted, and the runs made. `suspects` are likely nodes.

    Another number is another case and not a part of this one, so there `fails_alike` is asked.
    So is the same work with fewer sleeps, where what came in turn may come at one instant.
    """
    best, original, tried = scenario, fingerprint(scenario), set[str]()

    def is_spent() -> bool:
        return len(tried) >= max_runs or should_stop()

    def adopt(draft: Scenario, *, only_smaller: bool = True, alike: bool = False) -> bool:
        nonlocal best
        candidate = None if is_spent() else validated(draft)
        if candidate is None or candidate.interrupts_without_a_store():
            return False
        if (key := fingerprint(candidate)) in tried or key == original:
            return False
        if only_smaller and size_of(candidate) >= size_of(best):
            return False
        tried.add(key)
        alike = alike or _without_steps(candidate, "sleep") == _without_steps(best, "sleep")
        if (fails_alike if alike and fails_alike else fails)(candidate):
            best = candidate
        return best is candidate

    def apply(simpler: Callable[[Scenario], Iterator[Scenario]]) -> bool:
        """Go through the pass once. After a success, carry on from the same place in its list."""
        start, position = best, 0
        while not is_spent():
            for candidate in islice(simpler(best), position, None):
                if adopt(surgery.mend_anchors(best, candidate), alike=simpler is round_numbers):
                    break
                position += 1
            else:
                break
        return best is not start

    apply(lambda it: surgery.keep_only(it, suspects))
    # Numbers are dear to round, so they wait until the structure has settled.
    while sum(map(apply, _STRUCTURE)) or apply(round_numbers):
        pass
    for renamed in surgery.rename_nodes(best):
        if renamed == best or adopt(renamed, only_smaller=False):
            break
    return best, len(tried)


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
            for dropped in surgery.chunks(range(len(value))):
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


_STRUCTURE = (
    drop_surroundings,
    surgery.hoist_subgraphs,
    surgery.delete_nodes,
    blank_texts,
    reset_in_bulk,
    prune,
    surgery.inline_steps,
    surgery.straighten,
    surgery.move_anchors,
)
