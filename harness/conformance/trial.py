"""Play one scenario and judge it."""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

from ..model.clause import EVERY_SUITE, Check, Clause, Dialect, Violation
from ..model.history import History
from ..model.profile import Profile
from ..model.replay import fingerprint
from ..model.report import ADAPTER, TIME_LIMIT
from ..model.scenario import Scenario, twin_of
from ..model.trace import Trace, trace_of
from ..targets.target import (
    AdapterAbandoned,
    AdapterFault,
    OutOfTime,
    Target,
    Unsupported,
    refuse_if_lacking,
)

_FRAMES_KEPT = 4


@dataclass(frozen=True, slots=True)
class Mishap:
    """An exception from the harness's side, in a form that can leave its process."""

    source: str
    type: str
    message: str
    frames: tuple[str, ...]

    @property
    def identity(self) -> tuple[str, ...]:
        return (self.source, self.type, *self.frames[-1:])

    @property
    def ends_the_run(self) -> bool:
        return (self.source, self.type) == (ADAPTER, AdapterAbandoned.__name__)


def mishap(source: str, error: BaseException) -> Mishap:
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES_KEPT:]
    places = tuple(f"{PurePath(f.filename).name}:{f.lineno} in {f.name}" for f in frames)
    return Mishap(source, type(error).__name__, str(error), places)


@dataclass(frozen=True, slots=True)
class Trial:
    scenario: Scenario
    trace: Trace | None = None
    checks: dict[str, tuple[Check, ...]] = field(default_factory=dict)
    """By clause, for those that were exercised."""
    mishaps: tuple[Mishap, ...] = ()
    refusal: str | None = None
    unjudged: tuple[str, ...] = ()
    """The clauses that were to judge it, if a mishap left it without a history."""

    @property
    def twin_history(self) -> History:
        return self.trace.twin.history if self.trace and self.trace.twin else ()

    def violation(self, check: str, kind: str | None) -> Violation | None:
        found = (c for c in self.checks.get(check, ()) if isinstance(c, Violation))
        return next((violation for violation in found if kind in (None, violation.kind)), None)


class Runner:
    """A target and the clauses to hold it to. Use it inside `frozen_wall_clock()`."""

    def __init__(
        self, target: Target, profile: Profile, clauses: Iterable[Clause], *, echoes: bool = False
    ) -> None:
        self._target = target
        self._profile = profile
        self._clauses = tuple(clauses)
        self._echoes = echoes
        self._general = [clause.id for clause in self._clauses if clause.suite == EVERY_SUITE]
        # The scenarios derived from one case share their twin, and come one after another.
        self._last_twin: tuple[str, Trace] | None = None

    def examine(self, scenario: Scenario) -> Trial:
        try:
            trace = self._play(scenario, self._twin_trace(scenario))
        except Unsupported as refusal:
            return Trial(scenario, refusal=str(refusal))
        except _Broke as broke:
            unjudged = tuple(clause.id for clause in self._clauses)
            return Trial(scenario, mishaps=(broke.mishap,), unjudged=unjudged)
        checks: dict[str, tuple[Check, ...]] = {}
        mishaps = []
        for clause in self._clauses:
            try:
                if yielded := tuple(clause.judge(trace, self._profile)):
                    checks[clause.id] = yielded
            except Exception as error:
                mishaps.append(mishap(clause.id, error))
        if not self._echoes:
            checks = _without_echoes(_until_derailed(checks, self._clauses), self._general)
        return Trial(scenario, trace, checks, tuple(mishaps))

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
            refuse_if_lacking(self._target, scenario)
            if not (history := self._target.run(scenario)):
                raise AdapterFault("the adapter returned a history with no events")
        except (Unsupported, KeyboardInterrupt):
            raise
        except OutOfTime as limit:
            raise _Broke(Mishap(TIME_LIMIT, type(limit).__name__, str(limit), ())) from limit
        except AdapterFault as fault:
            raise _Broke(Mishap(ADAPTER, type(fault).__name__, str(fault), ())) from fault
        except BaseException as error:  # A leaked cancellation is no Exception.
            raise _Broke(mishap("target", error)) from error
        try:
            return trace_of(scenario, history, twin)
        except Exception as error:
            raise _Broke(mishap("trace", error)) from error


def _until_derailed(
    checks: dict[str, tuple[Check, ...]], clauses: Iterable[Clause]
) -> dict[str, tuple[Check, ...]]:
    """Drop the violations that come with or after a derailing one, or a derailing dialect.

    They are its symptoms, and each would be a rare finding that comes and goes with the seed.
    """
    causes = [
        check
        for clause in clauses
        for check in (checks.get(clause.id, ()) if clause.derailing else ())
        if isinstance(check, Violation) and check.kind in clause.derailing
    ]
    cause = min(causes, key=_moment, default=None)
    dialects = (c for found in checks.values() for c in found if isinstance(c, Dialect))
    excused = min((d.derails_at for d in dialects if d.derails_at is not None), default=None)
    if excused is not None and (cause is None or excused < _moment(cause)):
        cause, end = None, excused
    elif cause:
        end = _moment(cause)
    else:
        return checks

    def counts(check: Check) -> bool:
        if not isinstance(check, Violation) or check is cause or check.eclipses:
            return True
        return _moment(check) < end

    return {name: kept for name, found in checks.items() if (kept := tuple(filter(counts, found)))}


def _moment(violation: Violation) -> int:
    return max(violation.events, default=0)


def _without_echoes(
    checks: dict[str, tuple[Check, ...]], general: list[str]
) -> dict[str, tuple[Check, ...]]:
    """Keep only the earliest violation of the general invariants.

    A run that has left the rails breaks one invariant after another, and each would count as a
    finding of its own. A second bug shows first in some other history. A violation that eclipses
    the rest stands alone, whatever their suites.
    """
    for name, found in checks.items():
        for check in found:
            if isinstance(check, Violation) and check.eclipses:
                return {name: (check,)}
    broken = [c for name in general for c in checks.get(name, ()) if isinstance(c, Violation)]
    if len(broken) < 2:
        return checks
    first = min(broken, key=_moment)
    for name in checks.keys() & general:
        checks[name] = tuple(c for c in checks[name] if c is first or not isinstance(c, Violation))
    return {name: kept for name, kept in checks.items() if kept}


@dataclass
class _Broke(Exception):
    mishap: Mishap
