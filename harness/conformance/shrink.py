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


@dataclass(frozen=True, slots=True)
class Shrunk:
    scenario: Scenario
    runs: int


def shrink(
    scenario: Scenario,
    fails: Callable[[Scenario], bool],
    *,
    suspects: Collection[str] = (),
    max_runs: int = MAX_RUNS,
    should_stop: Callable[[], bool] = lambda: False,
) -> Shrunk:
    """The result is the last scenario that `fails` accepted. `suspects` are likely nodes."""
    shrinker = _Shrinker(scenario, fails, max_runs, should_stop)
    shrinker.apply(lambda best: surgery.keep_only(best, suspects))
    while True:
        # Numbers are dear to round, so they wait until the structure has settled.
        while sum(shrinker.apply(simpler) for simpler in _STRUCTURE):
            pass
        if not shrinker.apply(simplify.round_numbers):
            break
    shrinker.rename()
    return Shrunk(shrinker.best, shrinker.runs)


class _Shrinker:
    def __init__(
        self,
        scenario: Scenario,
        fails: Callable[[Scenario], bool],
        max_runs: int,
        should_stop: Callable[[], bool],
    ) -> None:
        self.best = scenario
        self.runs = 0
        self._size = size_of(scenario)
        self._fails = fails
        self._max_runs = max_runs
        self._should_stop = should_stop
        self._tried = {fingerprint(scenario)}

    @property
    def _spent(self) -> bool:
        return self.runs >= self._max_runs or self._should_stop()

    def apply(self, simpler: Pass) -> bool:
        """Go through the pass once. After a success, carry on from the same place in its list."""
        start, position = self.best, 0
        while not self._spent:
            for candidate in islice(simpler(self.best), position, None):
                if self._adopt(labels.mend_anchors(self.best, candidate)):
                    break
                position += 1
            else:
                break
        return self.best is not start

    def rename(self) -> None:
        for candidate in labels.rename_nodes(self.best):
            if candidate == self.best or self._adopt(candidate, only_smaller=False):
                return

    def _adopt(self, draft: Scenario, *, only_smaller: bool = True) -> bool:
        candidate = None if self._spent else validated(draft)
        if candidate is None or candidate.interrupts_without_a_store():
            return False
        if (key := fingerprint(candidate)) in self._tried:
            return False
        size = size_of(candidate)
        if only_smaller and size >= self._size:
            return False
        self._tried.add(key)
        self.runs += 1
        if not self._fails(candidate):
            return False
        self.best, self._size = candidate, size
        return True
