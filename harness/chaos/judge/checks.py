"""The checks, in one table, and how a trial is classed."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..app.places import UsersCode
from ..errors import Untestable
from ..log import Evidence, Log
from ..report import ADVICE_FOR, Outcome
from ..trial import Run, run_of
from . import histories, progress, state, unserializable
from .across_turns import across_turns
from .advice import advice
from .bad_answers import DEGRADED
from .duplicates import duplicate_effects
from .losses import lost_effects, missing_effects
from .stuck import has_lasting_harm, stuck_threads
from .views import View
from .violation import Violation, shown

_IF_IT_MUST_HOLD = "If it must hold whatever the model or the person does, enforce it in a node."


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    applies: Callable[[View], object]
    violations: Callable[[View], Iterable[Violation]]
    needs: tuple[Evidence, ...] = ()
    """It is inconclusive if some of this could not be observed."""
    is_symptom: bool = False
    """Other faults of an application lead to it, so it counts only in a trial that shows none."""
    explains_failure: bool = False
    """A fault-free run that fails and shows it is a finding, and not an untestable graph."""
    compares: bool = False
    """It rests on what fault-free runs agree on, so more are played before it is believed."""


def _has_effects(view: View) -> bool:
    return bool(view.effects or view.base.effects)


def _has_writes(view: View) -> bool:
    return _has_effects(view) or any(view.rules.access(sent).writes for sent in view.log.exchanges)


def _clashes(view: View) -> Iterator[Violation]:
    for clash in state.concurrent_updates(view):
        if view.log.point.has_bad_answer and not has_lasting_harm(view):
            clash = clash.as_advice(f"{clash.summary} The turn fails.", clash.remedy)
        yield clash


CHECKS = (
    Check("duplicate-effect", _has_effects, duplicate_effects, ("effects", "end")),
    Check(
        "timeout-while-progressing",
        progress.has_steady_service,
        progress.timeouts_while_progressing,
        explains_failure=True,
    ),
    Check(
        "dangling-tool-call",
        histories.has_tool_calls,
        histories.dangling_tool_calls,
        explains_failure=True,
    ),
    Check(
        "refused-history",
        histories.asks_a_model,
        histories.refused_histories,
        explains_failure=True,
    ),
    Check("reducer-mutates", lambda view: view.log.counts["update",], state.mutating_reducers),
    Check("state-mutated", lambda view: view.log.attempts, state.mutated_state),
    Check("concurrent-update", state.has_parallel_tasks, _clashes, explains_failure=True),
    Check(
        "unserializable",
        lambda view: view.log.counts["store",] or view.log.unsaved,
        unserializable.unsaved_values,
        explains_failure=True,
    ),
    Check(
        "lost-effect", _has_writes, lost_effects, ("effects", "end"), is_symptom=True, compares=True
    ),
    Check(
        "stuck",
        lambda view: True,
        stuck_threads,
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
    broken = partial(_broken_invariants, invariants, code)
    own = Check("invariant", lambda view: view.log.finished, broken, ("end",))
    return (*CHECKS, own) if invariants else CHECKS


def _broken_invariants(
    invariants: Sequence[Callable[..., Any]], code: UsersCode, view: View
) -> Iterator[Violation]:
    # It was written for the answers that the model usually gives, and for one turn's writes.
    is_excused = any(fault.leaves_the_script for fault in view.log.point.faults)
    for invariant in invariants:
        name = getattr(invariant, "__name__", type(invariant).__name__)
        statement = "its result"
        try:
            problem = "it returned False" if invariant(run_of(view, Run)) is False else None
        except AssertionError as error:
            statement = traceback.extract_tb(error.__traceback__)[-1].line or ""
            problem = str(error) or statement or "it failed"
        except Exception as error:
            if not is_excused:
                raise Untestable(
                    f"the invariant {name} raised {error!r} in the trial {view.log.point.id}. "
                    "Make it assert, or return False, for any final state."
                ) from None
            problem = f"it raised {error!r}"
        if problem:
            summary = f"{name} does not hold: {shown(problem, 300)}."
            place, parts = code.definition(invariant), view.trigger | {statement}
            found = Violation(name, "", place, summary, "", parts=parts)
            yield found.as_advice(summary, _IF_IT_MUST_HOLD) if is_excused else found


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
        names = {it.check for it in self.violations}
        if self.log.is_generated and ADVICE_FOR["stuck"] in names:
            names.add("stuck")  # Nobody asked for that turn, so advice is account enough of it.
        return [check for check in CHECKS if check.name in names]


def judge(view: View, checks: Iterable[Check], known: set[str]) -> Judgement:
    """`known` are the violations of the comparison run, which explain nothing about a fault."""
    found: dict[str, Violation] = {}
    checks = [check for check in checks if check.applies(view)]
    for check in checks:
        causes = [violation for violation in found.values() if not violation.is_advice]
        if check.name != "diverged-after-resume":
            causes = [violation for violation in causes if violation.id not in known and view.fewer]
        if check.name == "stuck":  # It knows which failures a history explains.
            causes = [it for it in causes if ADVICE_FOR.get(it.check) != "flawed-history"]
        if not (check.is_symptom and (causes or unserializable.explains(view.log))):
            for violation in check.violations(view):
                if not violation.check:
                    name = ADVICE_FOR[check.name] if violation.is_advice else check.name
                    violation = replace(violation, check=name)
                first = found.get(violation.id, violation)
                found[violation.id] = replace(first, hosts=first.hosts | violation.hosts)
    new = [violation for violation in found.values() if violation.id not in known]
    is_stuck = any(it.check in ("stuck", ADVICE_FOR["stuck"]) for it in found.values())
    across = (it for it in across_turns(view) if not (is_stuck and it.check == "leftover-state"))
    violations = (*found.values(), *advice(view, new), *across)
    exercised = frozenset(check.name for check in checks)
    return Judgement(view, _outcome(view, violations), violations, exercised)


def _outcome(view: View, violations: Sequence[Violation]) -> Outcome:
    endings = {call.how for call in view.log.calls}
    if any(not violation.is_advice for violation in violations):
        return "finding"
    if view.log.inconclusive:
        return "inconclusive"
    if not view.log.all_fired:
        return "not-fired"
    if "hung" in endings:
        return "hung"
    if "raised" in endings or not view.log.finished:
        is_left = "raised" not in endings and view.log.point.has_new_message
        return "given-up" if is_left else "failed-loudly"
    if any(violation.check in DEGRADED for violation in violations):
        return "degraded"
    is_handled = any(attempt.is_handler for attempt in view.log.attempts)
    is_other = is_handled or missing_effects(view) or (view.absorbed and view.differences)
    return "compensated" if is_other else "recovered"
