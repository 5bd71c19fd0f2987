"""Shrink a failing scenario by its structure, in a fixed order and a bounded number of runs."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from ..model.replay import fingerprint
from ..model.scenario import Scenario
from . import labels, simplify, surgery
from .tree import size_of, validated

MAX_RUNS = 400

Pass = Callable[[Scenario], Iterator[Scenario]]

_STRUCTURE: tuple[Pass, ...] = (
    simplify.drop_surroundings,
    surgery.hoist_subgraphs,
    surgery.delete_nodes,
    simplify.blank_texts,
    simplify.reset_in_bulk,
    simplify.prune,
    surgery.inline_steps,
    surgery.straighten,
    labels.move_anchors,
)


def shrink(
    scenario: Scenario,
    fails: Callable[[Scenario], bool],
    *,
    suspects: Collection[str] = (),
    max_runs: int = MAX_RUNS,
    should_stop: Callable[[], bool] = lambda: False,
) -> "Shrinker":
    """Its `scenario` is the last that `fails` accepted. `suspects` are likely nodes."""
    shrinker = Shrinker(scenario, fails, max_runs, should_stop, {fingerprint(scenario)})
    shrinker.apply(lambda best: surgery.keep_only(best, suspects))
    while True:
        # Numbers are dear to round, so they wait until the structure has settled.
        while sum(shrinker.apply(simpler) for simpler in _STRUCTURE):
            pass
        if not shrinker.apply(simplify.round_numbers):
            break
    shrinker.rename()
    return shrinker


@dataclass(slots=True)
class Shrinker:
    scenario: Scenario
    fails: Callable[[Scenario], bool]
    max_runs: int
    should_stop: Callable[[], bool]
    tried: set[str]
    runs: int = 0

    @property
    def _spent(self) -> bool:
        return self.runs >= self.max_runs or self.should_stop()

    def apply(self, simpler: Pass) -> bool:
        """Go through the pass once. After a success, carry on from the same place in its list."""
        start, position = self.scenario, 0
        while not self._spent:
            for candidate in islice(simpler(self.scenario), position, None):
                if self._adopt(labels.mend_anchors(self.scenario, candidate)):
                    break
                position += 1
            else:
                break
        return self.scenario is not start

    def rename(self) -> None:
        for candidate in labels.rename_nodes(self.scenario):
            if candidate == self.scenario or self._adopt(candidate, only_smaller=False):
                return

    def _adopt(self, draft: Scenario, *, only_smaller: bool = True) -> bool:
        candidate = None if self._spent else validated(draft)
        if candidate is None or candidate.interrupts_without_a_store():
            return False
        if (key := fingerprint(candidate)) in self.tried:
            return False
        if only_smaller and size_of(candidate) >= size_of(self.scenario):
            return False
        self.tried.add(key)
        self.runs += 1
        if not self.fails(candidate):
            return False
        self.scenario = candidate
        return True
