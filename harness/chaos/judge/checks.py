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
from .violation import CheckContext, Violation


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    applies: Callable[[CheckContext], object]
    violations: Callable[[CheckContext], Iterable[Violation]]
    needs: tuple[Evidence, ...] = ()
    """It is inconclusive if some of this could not be observed."""
    is_symptom: bool = False
    """Other faults of an application lead to it, so it counts only in a trial that shows none."""
    explains_failure: bool = False
    """A fault-free run that fails and shows it is a finding, and not an untestable graph."""
    compares: bool = False
    """It rests on what fault-free runs agree on, so more are played before it is believed."""


def _has_effects(ctx: CheckContext) -> bool:
    return bool(ctx.view.effects or (ctx.base and ctx.base.effects))


def _has_writes(ctx: CheckContext) -> bool:
    return _has_effects(ctx) or any(ctx.rules.access(sent).writes for sent in ctx.log.exchanges)


CHECKS = (
    Check("duplicate-effect", _has_effects, duplicate_effects, ("effects", "end")),
    Check(
        "timeout-while-progressing",
        progress.has_steady_service,
        progress.timeouts_while_progressing,
        explains_failure=True,
    ),
    Check("dangling-tool-call", has_tool_calls, dangling_tool_calls, explains_failure=True),
    Check("reducer-mutates", lambda ctx: ctx.log.counts["update",], state.mutating_reducers),
    Check("state-mutated", lambda ctx: ctx.log.attempts, state.mutated_state),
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
        lambda ctx: True,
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
    own = Check("invariant", lambda ctx: ctx.log.finished, broken, ("end",))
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


def judge(ctx: CheckContext, checks: Iterable[Check], known: set[str]) -> Judgement:
    """`known` are the violations of the comparison run, which explain nothing about a fault."""
    found: dict[str, Violation] = {}
    checks = [check for check in checks if check.applies(ctx)]
    for check in checks:
        causes = [violation for violation in found.values() if not violation.is_advice]
        if check.name != "diverged-after-resume":
            causes = [violation for violation in causes if violation.id not in known and ctx.base]
        if not (check.is_symptom and causes):
            for violation in check.violations(ctx):
                name = violation.check or (
                    ADVICE_FOR[check.name] if violation.is_advice else check.name
                )
                violation = replace(violation, check=name)
                first = found.get(violation.id, violation)
                found[violation.id] = replace(first, hosts=first.hosts | violation.hosts)
    violations = (*found.values(), *advice(ctx))
    exercised = frozenset(check.name for check in checks)
    return Judgement(ctx.view, _outcome(ctx, violations), violations, exercised)


def _outcome(ctx: CheckContext, violations: Iterable[Violation]) -> Outcome:
    view, base, endings = ctx.view, ctx.base, {call.how for call in ctx.log.calls}
    if any(not violation.is_advice for violation in violations):
        return "finding"
    if ctx.log.inconclusive:
        return "inconclusive"
    if not ctx.log.all_fired:
        return "not-fired"
    if "hung" in endings:
        return "hung"
    if "raised" in endings or not ctx.log.finished:
        return "failed-loudly"
    if any(attempt.is_handler for attempt in ctx.log.attempts):
        return "compensated"
    is_other = base and (missing_effects(ctx, base) or (view.absorbed and view.changes_from(base)))
    return "compensated" if is_other else "recovered"
