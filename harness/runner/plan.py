"""What a run is made of, and how it is cut into batches."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from ..model.clause import EVERY_SUITE, Clause
from ..model.profile import Profile
from ..model.suite import Suite
from ..model.trace import Trace
from ..targets.target import Target

BATCH_SIZE = 250
"""Scenarios to a batch. Changing it changes what every seed means."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    target: Target
    target_option: str | None = None
    """The SPEC or command that the target came from."""
    process: bool = False
    """Whether the target sends real signals."""
    profile: Profile
    suites: Sequence[Suite]
    """The suites to run."""
    clauses: Sequence[Clause]
    """Every known clause; each suite picks its own."""
    seed: int = 0
    examples: int | None = None
    """Scenarios for each suite, in place of its own default."""
    texts: Sequence[str] = ("text",)
    features: Sequence[str] = ()
    features_of: Callable[[Trace], Collection[str]] = lambda trace: ()

    def budget(self, suite: Suite) -> int:
        return suite.examples if self.examples is None else self.examples

    def clauses_of(self, suite: Suite) -> list[Clause]:
        own = (suite.name, EVERY_SUITE)
        return [clause for clause in self.clauses if suite.all_clauses or clause.suite in own]

    def batches(self) -> Iterator["Batch"]:
        for position, suite in enumerate(self.suites):
            for number, start in enumerate(range(0, self.budget(suite), BATCH_SIZE)):
                yield Batch(position, number, min(BATCH_SIZE, self.budget(suite) - start))


@dataclass(frozen=True, slots=True)
class Batch:
    """Its results depend only on the run's seed, its suite's name, its number and its size."""

    suite: int
    """Position among the plan's suites."""
    number: int
    size: int
