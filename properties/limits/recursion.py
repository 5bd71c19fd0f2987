"""The limit on supersteps in one call."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ...harness.model.clause import HELD, Check, Clause, Dialect, expect, violation
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import CallView
from ..shared.checks.supersteps import Superstep, has_code, starts_afresh, supersteps, triggered

_SPECIFIED_DEFAULT = 25
_CODE = "GRAPH_RECURSION_LIMIT"


@dataclass(frozen=True, slots=True)
class _Run:
    call: CallView
    steps: list[Superstep]
    """Those that ran nodes."""

    @property
    def hit_limit(self) -> bool:
        """The error is this graph's own, not one that a subgraph passed up."""
        root = self.call.root
        return bool(root.error and root.error.type == "GraphRecursionError" and not root.culprits)

    @property
    def summary(self) -> str:
        return f"it {'raised after' if self.hit_limit else 'ran'} {len(self.steps)} supersteps"


def _runs(trace: Trace, action: str) -> list[_Run]:
    runs = {call.root: _Run(call, []) for call in trace.calls if call.began.action == action}
    for step in () if trace.scenario.options.nested else supersteps(trace):
        if step.scope_run in runs and step.tasks[0].role != "router":
            runs[step.scope_run].steps.append(step)
    return [run for run in runs.values() if run.steps]


def _limit(trace: Trace) -> int | None:
    options = trace.scenario.options
    return None if options.misplace_limit else options.recursion_limit


def default(trace: Trace, profile: Profile) -> Iterator[Check]:
    """With no limit given, a run stops with GRAPH_RECURSION_LIMIT after 25 supersteps.

    A profile may have another `default_recursion_limit`. A run past 25 supersteps then counts as
    that dialect; nothing runs all the way to a limit in the thousands.
    """
    if trace.scenario.options.recursion_limit is not None:
        return
    limit = profile.default_recursion_limit
    for run in _runs(trace, "start"):
        ran = len(run.steps)
        if ran > limit or (run.hit_limit and ran < limit):
            yield violation("wrong-limit", f"a limit of {limit}", run.summary, run.call.ended)
        elif run.hit_limit or ran > _SPECIFIED_DEFAULT:
            yield HELD if limit == _SPECIFIED_DEFAULT else Dialect(f"the default limit is {limit}")


def boundary(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A limit of N lets a run take N supersteps, and raises GRAPH_RECURSION_LIMIT if it needs more.

    In the dialect `limit_needs_spare_step` a run that needs exactly N raises too, after the last.
    """
    limit = _limit(trace)
    for run in _runs(trace, "start") if limit else ():
        assert limit
        ran, last, ended = len(run.steps), run.steps[-1], run.call.ended
        expected = f"a limit of {limit} supersteps"
        if ran > limit or (run.hit_limit and ran < limit):
            yield violation("late" if ran > limit else "early", expected, run.summary, ended)
        elif run.hit_limit and last.error and not has_code(last.error, _CODE):
            yield violation("uncoded", _CODE, last.error.message, ended)
        elif ran == limit and run.call.finished:
            expected = "by the profile, a run of exactly the limit raises"
            yield expect(not profile.limit_needs_spare_step, "exact", expected, run.summary, ended)
        elif run.hit_limit and triggered(last):
            yield HELD
        elif run.hit_limit and last.settled and not last.scope_run.graph.joins:
            dialect = Dialect("a run that needs exactly the limit raises")
            broken = violation("exact", f"{limit} supersteps fit the limit", run.summary, ended)
            yield dialect if profile.limit_needs_spare_step else broken


def resume(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A run that hit a limit of N can be resumed, and then has N more supersteps.

    Both LangGraphs differ: they allow N + 2, adding the two that a new turn spends on its input.
    """
    limit = _limit(trace)
    runs = [*_runs(trace, "start"), *_runs(trace, "resume")] if limit else []
    ends = [run.call.after for run in runs if run.hit_limit and run.call.orderly]
    for run in runs:
        resumed = run.call.began.action == "resume" and any(run.call.before is e for e in ends)
        if limit and resumed and (run.hit_limit or len(run.steps) > limit):
            expected = f"{limit} more supersteps"
            yield expect(len(run.steps) == limit, "count", expected, run.summary, run.call.ended)


def placement(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The limit is a top-level option of the config. Under `configurable` it is ignored."""
    options = trace.scenario.options
    if not options.misplace_limit or options.recursion_limit is None:
        return
    for run in _runs(trace, "start"):
        ran = len(run.steps)
        if run.hit_limit and ran == options.recursion_limit != profile.default_recursion_limit:
            yield violation("obeyed", "the default limit applies", run.summary, run.call.ended)
        elif ran > options.recursion_limit:
            yield HELD


def zero(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A limit of 0 is refused before any node runs."""
    for call in trace.calls if _limit(trace) == 0 else ():
        if call.began.action == "start" and call.orderly:
            refused = call.how == "raised" and not call.attempts
            observed = f"it {call.how} after {len(call.attempts)} invocations"
            yield expect(refused, "accepted", "an error at once", observed, call.ended)


def step_number(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node can read its superstep's number, which counts up from 1 on a new thread."""
    for run in _runs(trace, "start"):
        numbers = [step.number for step in run.steps]
        begins = [step.tasks[0].first.began for step in run.steps]
        if starts_afresh(run.call):
            yield expect(numbers[0] == 1, "first", "superstep 1", f"{numbers[0]}", begins[0])
        if len(numbers) > 1:
            steady = all(later == earlier + 1 for earlier, later in pairwise(numbers))
            yield expect(steady, "gap", "consecutive numbers", f"{numbers}", *begins)


CLAUSES = (
    Clause("limit.default", "limits", "documented", default),
    Clause("limit.boundary", "limits", "documented", boundary),
    Clause("limit.resume", "limits", "observed", resume),
    Clause("limit.placement", "limits", "documented", placement),
    Clause("limit.zero", "limits", "observed", zero),
    Clause("limit.step", "limits", "documented", step_number),
)
