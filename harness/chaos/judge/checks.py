"""The checks, in one table, and how a trial is classed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..app.places import UsersCode
from ..log import Evidence, Log
from ..report import ADVICE_FOR, Outcome
from . import progress, state
from .advice import advice
from .duplicates import duplicate_effects
from .invariants import broken_invariants
from .losses import lost_effects, missing_effects
from .tool_calls import dangling_tool_calls, has_tool_calls
from .views import View
from .violation import Case, Violation


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    applies: Callable[[Case], object]
    violations: Callable[[Case], Iterable[Violation]]
    needs: tuple[Evidence, ...] = ()
    """It is inconclusive if some of this could not be observed."""
    is_symptom: bool = False
    """Other faults of an application lead to it, so it counts only in a trial that shows none."""
    explains_failure: bool = False
    """A fault-free run that fails and shows it is a finding, and not an untestable graph."""
    compares: bool = False
    """It rests on what fault-free runs agree on, so more are played before it is believed."""


def _has_effects(case: Case) -> bool:
    return bool(case.view.effects or (case.base and case.base.effects))


def _has_writes(case: Case) -> bool:
    return _has_effects(case) or any(
        case.lens.rules.nature(sent).writes for sent in case.log.exchanges
    )


CHECKS = (
    Check("duplicate-effect", _has_effects, duplicate_effects, ("effects", "end")),
    Check(
        "timeout-while-progressing",
        progress.has_steady_service,
        progress.timeouts_while_progressing,
        explains_failure=True,
    ),
    Check("dangling-tool-call", has_tool_calls, dangling_tool_calls, explains_failure=True),
    Check("reducer-mutates", lambda case: case.log.counts["fold",], state.mutating_reducers),
    Check("state-mutated", lambda case: case.log.attempts, state.mutated_state),
    Check(
        "concurrent-update",
        state.has_parallel_tasks,
        state.concurrent_updates,
        explains_failure=True,
    ),
    Check(
        "lost-effect", _has_writes, lost_effects, ("effects", "end"), is_symptom=True, compares=True
    ),
    Check(
        "stuck",
        lambda case: True,
        progress.stuck_runs,
        ("end",),
        is_symptom=True,
        explains_failure=True,
    ),
    Check(
        "diverged-after-resume",
        state.is_comparable,
        state.divergences,
        ("end",),
        is_symptom=True,
        compares=True,
    ),
)


def checks_with(invariants: Sequence[Callable[..., Any]], code: UsersCode) -> tuple[Check, ...]:
    broken = partial(broken_invariants, invariants, code)
    own = Check("invariant", lambda case: case.log.finished, broken, ("end",))
    return (*CHECKS, own) if invariants else CHECKS


@dataclass(frozen=True, slots=True)
class Judgement:
    """A trial that has been played and judged."""

    view: View
    outcome: Outcome
    violations: tuple[Violation, ...]
    exercised: frozenset[str]

    @property
    def log(self) -> Log:
        return self.view.log

    @property
    def findings(self) -> list[Violation]:
        return [violation for violation in self.violations if not violation.is_advice]

    @property
    def failed(self) -> list[Check]:
        return [check for check in CHECKS if any(it.check == check.name for it in self.violations)]


def judge(case: Case, checks: Iterable[Check], known: set[str]) -> Judgement:
    """`known` are the violations of the comparison run, which explain nothing about a fault."""
    found: dict[str, Violation] = {}
    checks = [check for check in checks if check.applies(case)]
    for check in checks:
        causes = [violation for violation in found.values() if not violation.is_advice]
        if check.name != "diverged-after-resume":
            causes = [violation for violation in causes if violation.id not in known and case.base]
        if not (check.is_symptom and causes):
            for violation in check.violations(case):
                name = violation.check or (
                    ADVICE_FOR[check.name] if violation.is_advice else check.name
                )
                violation = replace(violation, check=name)
                first = found.get(violation.id, violation)
                found[violation.id] = replace(first, hosts=first.hosts | violation.hosts)
    violations = (*found.values(), *advice(case))
    exercised = frozenset(check.name for check in checks)
    return Judgement(case.view, _outcome(case, violations), violations, exercised)


def _outcome(case: Case, violations: Iterable[Violation]) -> Outcome:
    view, base, endings = case.view, case.base, {call.how for call in case.log.calls}
    if any(not violation.is_advice for violation in violations):
        return "finding"
    if case.log.doubts:
        return "inconclusive"
    if not case.log.all_fired:
        return "not-fired"
    if "hung" in endings:
        return "hung"
    if "raised" in endings or not case.log.finished:
        return "failed-loudly"
    if any(attempt.is_handler for attempt in case.log.attempts):
        return "compensated"
    is_other = base and (missing_effects(case, base) or (view.absorbed and view.changes_from(base)))
    return "compensated" if is_other else "recovered"
