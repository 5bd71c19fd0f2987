"""Play one scenario and judge it."""

import math
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from ..model.bug import Catalogue
from ..model.clause import EVERY_SUITE, Check, Clause, Dialect, Violation
from ..model.history import History
from ..model.profile import Profile
from ..model.replay import fingerprint
from ..model.scenario import Scenario, twin_of
from ..model.trace import Trace, trace_of
from ..report.records import ADAPTER, TIME_LIMIT, HarnessError
from ..report.words import clipped, joined
from ..targets.target import AdapterFault, OutOfTime, Target, Unsupported, refuse_if_lacking

_FRAMES_KEPT = 4
_MAX_MESSAGE = 500
_MAX_EVIDENCE = 6000

Checks = dict[str, tuple[Check, ...]]
"""By clause, for those that were exercised."""


def caught(source: str, error: BaseException) -> HarnessError:
    """In a form that can leave its process. Our frames say nothing of an adapter or a deadline."""
    frames = [] if source in (ADAPTER, TIME_LIMIT) else traceback.extract_tb(error.__traceback__)
    places = [f"{PurePath(f.filename).name}:{f.lineno} in {f.name}" for f in frames[-_FRAMES_KEPT:]]
    message = clipped(str(error), _MAX_EVIDENCE if source == ADAPTER else _MAX_MESSAGE)
    said = joined((type(error).__name__, message), ": ")
    return HarnessError(source=source, error=said, frames=tuple(places))


@dataclass(frozen=True, slots=True)
class Judged:
    scenario: Scenario
    trace: Trace | None = None
    checks: Checks = field(default_factory=dict)
    errors: tuple[HarnessError, ...] = ()
    refusal: str | None = None
    unjudged: tuple[str, ...] = ()
    """The clauses that were to judge it, if an error left it without a history."""
    bugs: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """The known bug, if any, of each of the `violations` that convict."""

    @property
    def twin_history(self) -> History:
        return self.trace.twin.history if self.trace and self.trace.twin else ()

    @property
    def violations(self) -> dict[tuple[str, str], Violation]:
        """The first of each clause and kind."""
        firsts: dict[tuple[str, str], Violation] = {}
        for clause, violation in _violations(self.checks):
            firsts.setdefault((clause, violation.kind), violation)
        return firsts

    def violation(self, check: str, kind: str | None) -> Violation | None:
        found = (v for name, v in _violations(self.checks) if name == check)
        return next((violation for violation in found if kind in (None, violation.kind)), None)


@dataclass
class Runner:
    """A target and the clauses to hold it to. Use it inside `frozen_wall_clock()`."""

    target: Target
    profile: Profile
    clauses: Sequence[Clause]
    keep_symptoms: bool = False
    catalogue: Catalogue = field(default_factory=Catalogue)
    _last_twin: tuple[str, Trace] | None = None
    """The scenarios derived from one share their comparison run, and come in a row."""

    def examine(self, scenario: Scenario) -> Judged:
        try:
            trace = self._play(scenario, self._twin_trace(scenario))
        except Unsupported as refusal:
            return Judged(scenario, refusal=str(refusal))
        except _Broke as broke:
            unjudged = tuple(clause.id for clause in self.clauses)
            return Judged(scenario, errors=(broke.caught,), unjudged=unjudged)
        checks: Checks = {}
        errors = []
        for clause in self.clauses:
            try:
                if yielded := tuple(clause.judge(trace, self.profile)):
                    checks[clause.id] = yielded
            except Exception as error:
                errors.append(caught(clause.id, error))
        if not self.keep_symptoms and any(_violations(checks)):
            checks = _earliest_invariant(_until_derailed(checks, self.clauses), self.clauses)
        return self._with_bugs(Judged(scenario, trace, checks, tuple(errors)), trace)

    def _with_bugs(self, judged: Judged, trace: Trace) -> Judged:
        for (check, kind), violation in judged.violations.items():
            if any(clause.id == check and clause.convicts for clause in self.clauses):
                try:
                    judged.bugs[check, kind] = self.catalogue.match(trace, check, violation)
                except Exception as error:
                    judged = replace(judged, errors=(*judged.errors, caught("catalogue", error)))
        return judged

    def _twin_trace(self, scenario: Scenario) -> Trace | None:
        twin = twin_of(scenario)
        if twin is None:
            return None
        key = fingerprint(twin)
        if self._last_twin is None or self._last_twin[0] != key:
            self._last_twin = key, self._play(twin, None)
        return self._last_twin[1]

    def _play(self, scenario: Scenario, twin: Trace | None) -> Trace:
        try:
            refuse_if_lacking(self.target, scenario)
            if not (history := self.target.run(scenario)):
                raise AdapterFault("the adapter returned a history with no events")
        except (Unsupported, KeyboardInterrupt):
            raise
        except BaseException as error:  # A leaked cancellation is no Exception.
            source = ADAPTER if isinstance(error, AdapterFault) else "target"
            source = TIME_LIMIT if isinstance(error, OutOfTime) else source
            raise _Broke(caught(source, error)) from error
        try:
            return trace_of(scenario, history, twin)
        except Exception as error:
            raise _Broke(caught("trace", error)) from error


def _until_derailed(checks: Checks, clauses: Iterable[Clause]) -> Checks:
    """Drop the violations that come with or after a derailing one, or a derailing dialect.

    They are its symptoms, and each would be a rare finding that comes and goes with the seed.
    """
    derailing = {(clause.id, kind) for clause in clauses for kind in clause.derailing}
    causes = [(_moment(v), v) for name, v in _violations(checks) if (name, v.kind) in derailing]
    dialects = (c for found in checks.values() for c in found if isinstance(c, Dialect))
    excuses = [(d.derails_at, None) for d in dialects if d.derails_at is not None]
    end, cause = min((*causes, *excuses), key=lambda start: start[0], default=(math.inf, None))
    return _keeping(checks, lambda _, v: v is cause or v.eclipses or _moment(v) < end)


def _earliest_invariant(checks: Checks, clauses: Iterable[Clause]) -> Checks:
    """Keep only the earliest violation of the general invariants.

    A run that has gone wrong breaks one invariant after another, and each would count as a
    finding of its own. A second bug shows first in some other history. A violation that eclipses
    the rest stands alone, whatever their suites.
    """
    for name, violation in _violations(checks):
        if violation.eclipses:
            return {name: (violation,)}
    general = {clause.id for clause in clauses if clause.suite == EVERY_SUITE}
    first = min(
        (v for name, v in _violations(checks) if name in general), key=_moment, default=None
    )
    return _keeping(checks, lambda name, v: v is first or name not in general)


def _violations(checks: Checks) -> Iterator[tuple[str, Violation]]:
    return ((name, c) for name, found in checks.items() for c in found if isinstance(c, Violation))


def _keeping(checks: Checks, counts: Callable[[str, Violation], bool]) -> Checks:
    """Without the violations that do not count, and the clauses that yielded only those."""
    return {
        name: kept
        for name, found in checks.items()
        if (kept := tuple(c for c in found if not isinstance(c, Violation) or counts(name, c)))
    }


def _moment(violation: Violation) -> int:
    return max(violation.events, default=0)


@dataclass
class _Broke(Exception):
    caught: HarnessError
