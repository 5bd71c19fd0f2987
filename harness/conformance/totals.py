"""What judged scenarios add up to. It stays small however many there are, and can be merged."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import combinations
from typing import NamedTuple

from pydantic_core import to_jsonable_python

from ..model.calls import CutKind
from ..model.clause import Dialect, Violation
from ..model.history import History
from ..model.scenario import Scenario
from ..model.suite import Suite
from ..model.trace import Trace
from ..report.records import ADAPTER, TIME_LIMIT, HarnessError
from ..targets.target import AdapterAbandoned
from .runner import Judged, caught
from .tree import Size, size_of

_MOST_TIME_LIMITS = 3
"""Each takes many real seconds, so an engine that spins in every scenario would take days."""


_KEPT_OF_A_BUG, _KEPT_UNKNOWN = 3, 20
"""How many examples may be shrunk in turn. Any of the unknown ones may be the only news."""


class Key(NamedTuple):
    """What tells findings apart. One id can hide several bugs."""

    check: str
    kind: str
    bug: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    """The smallest scenario known to show one kind of violation of one clause, by one bug."""

    check: str
    violation: Violation
    scenario: Scenario
    history: History
    size: Size
    occurrences: int = 1
    shrink_runs: int = 0
    twin: History = ()
    bug: str | None = None
    """Until the scenario is shrunk this is a guess: it may meet a trigger that it does not need."""
    spares: tuple["Example", ...] = ()
    """The next smallest, in case this one shrinks to another bug."""

    @property
    def id(self) -> str:
        return f"{self.check}/{self.violation.kind}"

    @property
    def key(self) -> Key:
        return Key(self.check, self.violation.kind, self.bug or "")


@dataclass(frozen=True, slots=True)
class ErrorExample:
    """The smallest scenario known to cause one error. A generator's error has none."""

    error: HarnessError
    scenario: Scenario | None
    size: Size
    occurrences: int = 1


Errors = dict[tuple[str, ...], ErrorExample]


@dataclass(slots=True)
class Totals:
    scenarios: Counter[str] = field(default_factory=Counter)
    """By suite, as are `refused` and `refusals`."""
    refused: Counter[str] = field(default_factory=Counter)
    refusals: dict[str, str] = field(default_factory=dict)
    exercised: Counter[str] = field(default_factory=Counter)
    """By clause, as are `dialects`."""
    dialects: dict[str, str] = field(default_factory=dict)
    unjudged: set[str] = field(default_factory=set)
    """The clauses that missed a scenario, because it could not be played to its end."""
    planned: Counter[CutKind] = field(default_factory=Counter)
    fired: Counter[CutKind] = field(default_factory=Counter)
    pairs: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By suite and two features in alphabetical order."""
    examples: dict[Key, Example] = field(default_factory=dict)
    errors: Errors = field(default_factory=dict)
    digest: str = ""
    """A sum of hashes, so that it does not depend on how the work was split."""

    @property
    def abandoned(self) -> bool:
        overdue = sum(i.occurrences for i in self.errors.values() if i.error.source == TIME_LIMIT)
        return overdue >= _MOST_TIME_LIMITS or (ADAPTER, AdapterAbandoned.__name__) in self.errors

    def add(self, suite: str, judged: Judged) -> None:
        self.scenarios[suite] += 1
        if judged.refusal is not None:
            self.refused[suite] += 1
            self.refusals.setdefault(suite, judged.refusal)
        self.unjudged.update(judged.unjudged)
        for error in judged.errors:
            self.add_error(error, judged.scenario)
        if judged.trace:
            self._add_checks(judged, judged.trace.history)
            self._add_faults(judged.trace)
            self.digest = digest_sum(self.digest, digest_of(judged.trace.history))

    def add_error(self, error: HarnessError, scenario: Scenario | None = None) -> None:
        example = ErrorExample(error, scenario, size_of(scenario) if scenario else (0, 0, 0, 0, ""))
        _keep_smallest(self.errors, error.identity, example)

    def add_example(self, new: Example) -> None:
        if old := self.examples.get(new.key):
            every = sorted((old, *old.spares, new, *new.spares), key=lambda it: it.size)
            first, *rest = every[: _KEPT_OF_A_BUG if new.bug else _KEPT_UNKNOWN]
            spares = tuple(replace(it, spares=()) if it.spares else it for it in rest)
            new = replace(first, occurrences=old.occurrences + new.occurrences, spares=spares)
        self.examples[new.key] = new

    def add_pairs(self, suite: Suite, judged: Judged) -> None:
        try:
            trace = judged.trace
            met = [name for name, has in suite.features.items() if trace and has(trace)]
            self.pairs.update((suite.name, *pair) for pair in combinations(sorted(met), 2))
        except Exception as error:
            self.add_error(caught("features", error), judged.scenario)

    def merge(self, later: "Totals") -> None:
        for name in ("scenarios", "refused", "exercised", "unjudged", "planned", "fired", "pairs"):
            getattr(self, name).update(getattr(later, name))
        self.refusals = later.refusals | self.refusals
        self.dialects = later.dialects | self.dialects
        for example in later.examples.values():
            self.add_example(example)
        for identity, error_example in later.errors.items():
            _keep_smallest(self.errors, identity, error_example)
        self.digest = digest_sum(self.digest, later.digest)

    def _add_checks(self, judged: Judged, history: History) -> None:
        self.exercised.update(judged.checks.keys())
        for clause, checks in judged.checks.items():
            for dialect in (check for check in checks if isinstance(check, Dialect)):
                self.dialects.setdefault(clause, dialect.note)
        for (check, kind), violation in judged.violations.items():
            found = Example(check, violation, judged.scenario, history, size_of(judged.scenario))
            bug = judged.bugs.get((check, kind))
            self.add_example(replace(found, twin=judged.twin_history, bug=bug))

    def _add_faults(self, trace: Trace) -> None:
        self.planned.update(call.cut.kind for call in trace.scenario.calls if call.cut)
        for call in trace.calls:
            cut = call.spec and call.spec.cut
            if cut and any(e.kind == cut.kind and e.id is None for e in call.struck):
                self.fired[cut.kind] += 1


def _keep_smallest(errors: Errors, identity: tuple[str, ...], new: ErrorExample) -> None:
    if old := errors.get(identity):
        smaller = new if new.size < old.size else old
        new = replace(smaller, occurrences=old.occurrences + new.occurrences)
    errors[identity] = new


def digest_of(history: History) -> str:
    # The order of a state's keys means nothing, and may follow the hash seed.
    text = json.dumps(history, sort_keys=True, default=_as_json)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def digest_sum(*digests: str) -> str:
    return f"{sum(int(digest or '0', 16) for digest in digests) % 2**128:032x}"


def _as_json(value: object) -> object:
    if is_dataclass(value):  # Pydantic would refuse a state that is very deep, or has odd keys.
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return to_jsonable_python(value, serialize_unknown=True)
