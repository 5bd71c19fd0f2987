"""What a run is made of, and how it is split into batches and shards."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice

from ..model.baseline import Entry
from ..model.bug import Catalogue
from ..model.clause import EVERY_SUITE, Clause
from ..model.profile import Profile
from ..model.scenario import Scenario
from ..model.suite import Suite
from ..targets.target import Target
from .report import Shard

BATCH_SIZE = 250
"""Scenarios to a batch. Changing it changes what every seed means."""

_ROUNDS_PER_BUDGET = 5
"""A timed run goes round the suites in small steps, so that a short one meets them all."""

WhyWithdrawn = Callable[[str, Scenario, Profile], str | None]
"""Given a stored finding's id and example, tells why that is no finding any more, if so."""


@dataclass(frozen=True, slots=True)
class RegressionCase:
    """A scenario that once showed a finding. It is played before the search."""

    check: str
    kind: str
    scenario: Scenario
    bug: str | None = None
    """What it was matched to then."""
    entry: Entry | None = None
    """The baseline's entry that it is the example of."""
    unmended: bool = False
    """This release is known to have the bug, so an example that passes does not prove a fix."""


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
    named: bool = False
    """Whether they were asked for by name, so that each has to be played."""
    clauses: Sequence[Clause]
    """Every known clause; each suite picks its own."""
    catalogue: Catalogue = field(default_factory=Catalogue)
    seed: int = 0
    examples: int | None = None
    """Scenarios for each suite, in place of its own default."""
    texts: Sequence[str] = ("text",)
    shard: Shard | None = None
    time_is_up: Callable[[], bool] | None = None
    """If given, the search goes round the suites until it says so."""
    regressions: Sequence[RegressionCase] = ()
    baseline: str | None = None
    """The file that the regression cases' entries came from."""
    bugs_then: Collection[str] = ()
    """The known bugs of the release that the baseline was made on."""
    why_withdrawn: WhyWithdrawn = lambda *_: None

    def budget(self, suite: Suite) -> int:
        return suite.examples if self.examples is None else self.examples

    def clauses_of(self, suite: Suite) -> list[Clause]:
        own = (suite.name, EVERY_SUITE)
        return [clause for clause in self.clauses if suite.all_clauses or clause.suite in own]

    def batches(self) -> Iterator["Batch"]:
        """This shard's part of the work."""
        whole = self._rounds(self.time_is_up) if self.time_is_up else self._budgeted()
        if self.shard is None:
            return whole
        if self.time_is_up or len(list(self._budgeted())) >= 2 * self.shard.count:
            return islice(whole, self.shard.index - 1, None, self.shard.count)
        # Too few to deal out evenly. A shared batch costs more: each shard plays all that it draws.
        return (replace(batch, share=self.shard) for batch in whole)

    def _budgeted(self) -> Iterator["Batch"]:
        for position, suite in enumerate(self.suites):
            for number, start in enumerate(range(0, self.budget(suite), BATCH_SIZE)):
                yield Batch(position, number, min(BATCH_SIZE, self.budget(suite) - start))

    def _rounds(self, time_is_up: Callable[[], bool]) -> Iterator["Batch"]:
        # Each suite gives one batch in turn to every shard, or a shard might never meet it.
        shards = self.shard.count if self.shard else 1
        for first in count(0, shards):
            for position, suite in enumerate(self.suites):
                size = min(BATCH_SIZE, -(-self.budget(suite) // _ROUNDS_PER_BUDGET))
                for number in range(first, first + shards):
                    if time_is_up():
                        return
                    yield Batch(position, number, size)


@dataclass(frozen=True, slots=True)
class Batch:
    """Its results depend only on the run's seed, its suite's name, its number and its size."""

    suite: int
    """Position among the plan's suites."""
    number: int
    size: int
    share: Shard | None = None
    """Which of its scenarios count, if other shards take the rest."""

    def counts(self, position: int) -> bool:
        return self.share is None or position % self.share.count == self.share.index - 1
