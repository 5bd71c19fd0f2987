"""What an engine tells a function about the attempt that it is in."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, Dialect, expect, violation
from ...harness.model.history import MICROS_PER_MS, Began, Claims
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import ScopeRun, TaskRun
from ..shared.checks.deadlines import TIE
from ..shared.checks.retry_rules import fresh_task_runs


def attempt_number(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The attempt number starts at 1 and rises by one with each retry. It needs no policy."""
    for task_run in fresh_task_runs(trace):
        for attempt in task_run.attempts:
            claimed = attempt.began.claims.attempt
            expected = f"{attempt.label} is told attempt {attempt.number}"
            yield expect(claimed == attempt.number, "wrong", expected, str(claimed), attempt.began)


def first_attempt_time(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The first attempt's time is the wall-clock time at which it began, in every retry."""
    unhindered = trace.punctual and trace.scenario.options.max_concurrency is None
    for task_run in fresh_task_runs(trace):
        first = task_run.first.began
        since = first.claims.first_attempt_at
        if since is not None:
            earliest = first.at if unhindered else task_run.scope_run.call.began.at
            right = earliest - TIE <= since <= first.at + TIE
            yield expect(
                right, "wrong", f"{first.label} began at {_ms(first.at)}", _ms(since), first
            )
        for attempt in task_run.attempts[1:]:
            claimed = attempt.began.claims.first_attempt_at
            expected = f"{first.label} is still told {_ms(first.at if since is None else since)}"
            kept = claimed is not None and since in (None, claimed)
            yield expect(kept, "moved", expected, _ms(claimed), first, attempt.began)


def ids(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Each node is told a checkpoint id, a namespace and its own task id, fixed across retries.

    They are strings even when there is no checkpointer.
    """
    owners: dict[tuple[ScopeRun, str | None], Began] = {}
    for task_run in _nodes(trace):
        first = task_run.first.began
        told = _ids(first.claims)
        owner = owners.setdefault((task_run.scope_run, first.claims.task_id), first)
        if not all(isinstance(each, str) for each in told):
            yield violation("missing", f"three ids for {first.label}", repr(told), first)
        elif owner is not first:
            expected = f"different task ids for {owner.label} and {first.label}"
            yield violation("shared", expected, f"both have {told[2]}", owner, first)
        else:
            last = next((a.began for a in task_run.attempts if _ids(a.began.claims) != told), first)
            expected = f"{first.label} keeps {told!r}"
            yield expect(last is first, "changed", expected, repr(_ids(last.claims)), first, last)


def thread_id(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node is told its thread's id, and no id if there is no checkpointer.

    Both LangGraphs pass on a configured thread id even without one.
    """
    stored = trace.scenario.store is not None
    echoed = trace.scenario.options.idle_thread_id and not profile.thread_id_needs_store
    for task_run in _nodes(trace):
        due = task_run.scope_run.call.began.thread if stored or echoed else None
        for began in (attempt.began for attempt in task_run.attempts):
            claimed = began.claims.thread_id
            if claimed == due and echoed and not stored:
                yield Dialect("a configured thread id shows although there is no checkpointer")
            else:
                expected = f"{began.label} is told thread id {due!r}"
                kind = "wrong" if due else "without-store"
                yield expect(claimed == due, kind, expected, repr(claimed), began)


def run_id(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node is told the run id that the call was given, and none if it was given none.

    A subgraph may count as a run of its own, so only the outermost graph's nodes are judged.
    """
    for task_run in () if trace.scenario.options.nested else _nodes(trace):
        if task_run.scope_run.kind != "root":
            continue
        due = task_run.scope_run.call.began.run_id
        for began in (attempt.began for attempt in task_run.attempts):
            claimed = began.claims.run_id
            kind = "missing" if claimed is None else "wrong"
            expected = f"{began.label} is told run id {due!r}"
            yield expect(claimed == due, kind, expected, repr(claimed), began)


def _nodes(trace: Trace) -> Iterator[TaskRun]:
    return (task_run for task_run in trace.task_runs if task_run.role == "node")


def _ids(claims: Claims) -> tuple[str | None, ...]:
    return claims.checkpoint_id, claims.checkpoint_ns, claims.task_id


def _ms(micros: int | None) -> str:
    return "no time" if micros is None else f"{micros / MICROS_PER_MS:g} ms"


CLAUSES = (
    Clause("info.attempt", "retry", "documented", attempt_number),
    Clause("info.first-time", "retry", "documented", first_attempt_time),
    Clause("info.ids", "retry", "documented", ids),
    Clause("info.thread-id", "retry", "documented", thread_id),
    Clause("info.run-id", "retry", "documented", run_id),
)
