"""A run ends, tells of its failures, and fails only for a reason."""

from collections.abc import Iterator
from itertools import takewhile

from ...harness.model.clause import EVERY_SUITE, HELD, Check, Clause, expect, violation
from ...harness.model.fates import origin_of, unbundled
from ...harness.model.graph import NOWHERE, Ask, Graph, Hang, UseTools, targets
from ...harness.model.history import ErrorView, Moment
from ...harness.model.profile import Profile
from ...harness.model.scenario import HEALING_CALLS, Scenario
from ...harness.model.trace import Trace
from ...harness.model.views import VALID_FORMS, CallView
from ..shared.checks.outcomes import error_text, stopped_for_nothing

_HARMLESS_KEYS = {"tally", "echo", "votes", "loose", "brittle"}
_CLASHING_KEYS = {"note", "private", "scratch"}


def failures_surface(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A failure that no retry or handler took over reaches the caller as an error."""
    for task_run in trace.task_runs:
        scope_run, last = task_run.scope_run, task_run.last
        if (
            not last.went_wrong
            or task_run.handler
            or scope_run.kind == "tools"
            or not scope_run.end
        ):
            continue
        if stopped_for_nothing(last):
            continue  # The engine stopped it, which is no failure of its own.
        if scope_run.how == "raised":
            yield HELD
        elif scope_run.how in ("returned", "paused", "drained") and scope_run.undisturbed:
            expected = f"the failure of {last.token} is raised"
            kind = f"{last.began.role}-{scope_run.how}"
            yield violation(
                kind, expected, f"its caller saw: {scope_run.how}", last.stop, scope_run.end
            )


def no_invented_errors(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A valid graph, used correctly, raises only its own errors and its checkpointer's: none that
    the engine made up, and none left over from an earlier call."""
    if _misuses_the_engine(trace.scenario):
        return
    if trace.rejected:
        stranded = any(map(_has_a_stranded_node, trace.scenario.graph.all_graphs()))
        if trace.rejected.stage == "build" and not stranded:
            error = trace.rejected.error
            yield violation("build", "the graph compiles", error_text(error), trace.rejected)
        return
    # An engine may refuse a Command's update, at once or when it next reads the thread.
    for call in takewhile(lambda call: call.began.action != "update", trace.calls):
        strange = [
            (error, moment)
            for met, moment in _errors_met(call)
            for error in unbundled(met)
            if not (_explained(trace, call, error) or _is_a_side_effect(trace, call, met, error))
        ]
        for error, moment in strange[:1]:
            kind = "stale" if error.injected else error.type
            yield violation(
                kind, "only errors that this call's code raised", error_text(error), moment
            )
        yield HELD


def _has_a_stranded_node(graph: Graph) -> bool:
    """Nothing leads to it, which an engine may take for a mistake."""
    reached = {*graph.entry, *(join.target for join in graph.joins)}
    reached.update(name for node in graph.nodes for name in node.next if name != node.name)
    reached.update(name for route in graph.routes() for name in targets(route))
    return any(node.name not in reached for node in graph.nodes)


def _errors_met(call: CallView) -> Iterator[tuple[ErrorView, Moment]]:
    for attempt in call.attempts:
        if (failure := attempt.failure) and failure.error and not failure.fault:
            yield failure.error, failure
        if attempt.task_run.handled and attempt.began.error:
            yield attempt.began.error, attempt.began
    for event in (call.ended, call.after):
        if event and event.error:
            yield event.error, event


def _explained(trace: Trace, call: CallView, error: ErrorView) -> bool:
    if origin := trace.by_id.get(origin_of(error) or 0):
        return origin.task_run.scope_run.call is call
    if error.injected or error.timeout:
        return True
    if trace.scenario.store is None and "checkpointer" in error.message:
        return any(isinstance(step, Ask) for step in trace.scenario.graph.all_steps())
    if error.type == "GraphRecursionError":
        return _may_reach_the_limit(trace, call)
    return error.type == "InvalidUpdateError" and bool(_keys(trace.scenario) & _CLASHING_KEYS)


def _is_a_side_effect(trace: Trace, call: CallView, bundle: ErrorView, error: ErrorView) -> bool:
    """What a function threw when it was told to stop, bundled with the failure that stopped it."""
    stopped = any(a.ended and a.ended.how == "cancelled" for a in call.attempts)
    cause = any(part.injected or _explained(trace, call, part) for part in unbundled(bundle))
    return error.type == "AbortError" and stopped and cause


def _may_reach_the_limit(trace: Trace, call: CallView) -> bool:
    """Roughly; where exactly the limit falls is for the `limit` clauses to judge."""
    options = trace.scenario.options
    limit = options.recursion_limit
    steps = {attempt.task_run.task[:2] for attempt in call.attempts}
    return limit is None or options.misplace_limit or options.cache or len(steps) + 3 >= limit


def _keys(scenario: Scenario) -> set[str]:
    bodies = (body for graph in scenario.graph.all_graphs() for body in graph.bodies())
    written = (*(body.result.keys for body in bodies), *(call.keys for call in scenario.calls))
    return {key for keys in written for key in keys}


def _misuses_the_engine(scenario: Scenario) -> bool:
    """Whether the scenario does something that an engine may refuse."""
    graphs = list(scenario.graph.all_graphs())
    results = [body.result for graph in graphs for body in graph.bodies()]
    return (
        bool(_keys(scenario) - _HARMLESS_KEYS - _CLASHING_KEYS)
        or scenario.options.recursion_limit == 0
        or any(result.form not in VALID_FORMS or result.messages for result in results)
        or any(call.messages or call.action == "edit" for call in scenario.calls)
        or any(body.result.to_parent for body in scenario.graph.bodies())
        or any(NOWHERE in targets(route) for graph in graphs for route in graph.routes())
        or any(node.undeclared for graph in graphs for node in graph.nodes)
        or any(
            isinstance(step, UseTools) and any(tool.reply != "text" for tool in step.tools)
            for step in scenario.graph.all_steps()
        )
        or _has_a_doubtful_timeout(scenario)
    )


def _has_a_doubtful_timeout(scenario: Scenario) -> bool:
    """An invalid limit, or one that may fall on sync code."""
    graphs = list(scenario.graph.all_graphs())
    timeouts = [timeout for graph in graphs for timeout in graph.timeouts()]
    sync = scenario.options.sync_calls or any(b.sync for graph in graphs for b in graph.bodies())
    return any(sync or not timeout.valid for timeout in timeouts)


def runs_end(trace: Trace, profile: Profile) -> Iterator[Check]:
    """No call hangs unless a function does, and once outside faults stop, resuming ends the run."""
    if not trace.calls:
        return
    last = trace.calls[-1]
    if last.ended and last.how == "stuck":
        waiting = [a for a in last.attempts if a.fate == "unfinished"]
        scripts = [(a.router or a).script for a in waiting]
        if not any(isinstance(step, Hang) for script in scripts for step in script.steps):
            limited = "-under-concurrency-limit" if trace.scenario.options.max_concurrency else ""
            yield violation(f"hangs{limited}", "the call ends", str(last.ended.reason), last.ended)
        return
    resumes = [call for call in trace.calls if call.spec is None]
    # Each resume renews the retries, so a node that always fails and then pauses never ends.
    failing = any(a.went_wrong and a.following for call in resumes for a in call.attempts)
    gave_up = (
        len(resumes) == HEALING_CALLS or last.how == "raised" or (failing and not last.finished)
    )
    if resumes and not gave_up:
        yield expect(
            last.finished,
            "never-finishes",
            "resuming finishes the run",
            f"after {len(resumes)} resumes it makes no more progress",
            last.ended,
        )


CLAUSES = (
    Clause("run.failure-surfaces", EVERY_SUITE, "invariant", failures_surface),
    Clause(
        "run.no-invented-error", EVERY_SUITE, "invariant", no_invented_errors, ("ParentCommand",)
    ),
    Clause("run.ends", EVERY_SUITE, "invariant", runs_end),
)
