"""What many triggers share: the clauses that judge work done, and where in a run a thing was."""

from collections.abc import Iterator
from dataclasses import replace

from ...harness.model.bug import Sighting
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, ScopeRun
from ..shared.checks.callers import ancestors

COMPARISONS = ("state.deterministic", "options.same-outcome", "resume.fault-free-result")
"""These compare two runs, so the bug may have struck in either."""

ROUTES = (
    *("route.edges", "route.conditional", "route.send", "route.goto", "route.static-plus-goto"),
    *("route.join", "route.breakpoint", "handler.command"),
)
STATE = (
    *("run.writes-once", "state.reducer", "state.overwrite", "state.snapshot", "state.concurrent"),
    *("state.early-writes", "state.messages", "state.untracked-guard", "schema.private"),
    "state.schema-kinds/unreadable",
    *("store.matches-result/state", "input.plain", "stream.values", "stream.updates"),
)
WORK_DONE = (
    *("run.no-skipped-work", "run.no-extra-work", "run.ends/never-finishes"),
    *("store.matches-result/work-left", "drain.last-step", "drain.more-steps", "drain.breakpoint"),
    *ROUTES,
    *STATE,
    *COMPARISONS,
)
"""What a run can break once it does other work than it should. For `Sighting.is_of`."""

MISSING_WORK = (
    *(f"{clause}/skipped" for clause in ROUTES),
    *("run.no-skipped-work/never-started", "run.no-skipped-work/under-retry"),
    *("drain.more-steps/no-resume", "drain.more-steps/returned", "route.breakpoint/wrong-next"),
    *COMPARISONS,
)
"""The part of that which a node can break by never starting."""

REDONE = ("resume.saved-work", "task.reuse", "handler.rerun")
_DOWNSTREAM = (
    *("resume.saved-work", "task.reuse", "task.result", "command.parent", "fail.siblings"),
    *("handler.resume", "drain.subgraph", "run.failure-surfaces", "store.matches-result"),
    *WORK_DONE,
)


def anywhere(it: Sighting) -> Sighting | None:
    """The sighting as a wrong result of the whole run, if it is about the work that was done.

    A shrunk scenario needs all its parts. So a bug that sent its run off course is the cause,
    however far from the offending events it struck.
    """
    if not it.is_of(*_DOWNSTREAM):
        return None
    untied = replace(it.violation, kind="content", events=())
    return replace(it, check="resume.fault-free-result", violation=untied)


def calls_so_far(it: Sighting) -> tuple[CallView, ...]:
    """Those in which the cause can lie: up to the violation, and any run it is compared with."""
    twin = it.trace.twin if it.is_of(*COMPARISONS) else None
    return (*it.calls, *(twin.calls if twin else ()))


def attempts_so_far(it: Sighting) -> Iterator[Attempt]:
    """The attempts of those calls that began no later than the violation."""
    for call in calls_so_far(it):
        yield from (a for a in call.attempts if call not in it.calls or a.began.seq <= it.seq)


def came_before(it: Sighting, attempt: Attempt) -> bool:
    """What a later attempt made up for is no excuse for work that was missing by then."""
    return it.is_of(*COMPARISONS) or attempt.began.seq <= it.seq


def scope_runs_so_far(it: Sighting) -> Iterator[ScopeRun]:
    """The goes at a graph or subgraph in those calls."""
    for call in calls_so_far(it):
        runs = (each for each in trace_with(it, call).scope_runs if each.call is call)
        yield from (each for each in runs if each.kind in ("root", "subgraph"))


def concerns(it: Sighting, scope_run: ScopeRun) -> bool:
    """An offending event is of the graph that ran there, in whichever call, or of its return."""
    if it.is_of(*COMPARISONS):
        return True
    graphs = [attempt.task_run.scope_run.graph for attempt in it.attempts]
    graphs += [each.graph for each in it.trace.scope_runs if each.end in it.events]
    return any(graph is scope_run.graph for graph in graphs or [it.trace.scenario.graph])


def trace_with(it: Sighting, call: CallView) -> Trace:
    """The run that a call is part of. A comparison run has options of its own."""
    twin = it.trace.twin
    return twin if twin and call in twin.calls else it.trace


def call_of(attempt: Attempt) -> CallView:
    return attempt.task_run.scope_run.call


def resumes_of(trace: Trace, call: CallView) -> Iterator[CallView]:
    """The later calls that go on with this one's turn."""
    for later in trace.calls[trace.calls.index(call) + 1 :]:
        if later.began.action == "start":
            return
        yield later


def reruns_of(trace: Trace, attempt: Attempt) -> Iterator[Attempt]:
    """The later attempts at the same task: retries, and those of later calls."""
    task, seq = attempt.task_run.task, attempt.began.seq
    return (a for a in trace.attempts if a.task_run.task == task and a.began.seq > seq)


def lineage(attempt: Attempt) -> tuple[Attempt, ...]:
    """The attempt, then its callers. A node's router counts as the node."""
    return (attempt.task_run.attempts[attempt.number - 1], *ancestors(attempt))


def node_of(attempt: Attempt) -> Attempt:
    """Itself, or for a task or a tool the nearest caller that is neither."""
    return next(each for each in lineage(attempt) if each.began.role not in ("task", "tool"))


def called_by(attempt: Attempt) -> Iterator[ScopeRun]:
    """The subgraphs, tasks and tools that it or its router called, at any depth."""
    for part in (attempt, attempt.router):
        for child in part.children if part else ():
            yield child
            for task_run in child.task_runs:
                for inner in task_run.attempts:
                    yield from called_by(inner)


def outlived(attempt: Attempt) -> Iterator[Attempt]:
    """Its callers that had ended before it began."""
    return (a for a in ancestors(attempt) if a.stop and a.stop.seq < attempt.began.seq)


def superstep_of(attempt: Attempt) -> tuple[str, int]:
    """Of the graph that it runs in: a task or a tool is in its node's. The same across resumes."""
    return node_of(attempt).task_run.task[:2]
