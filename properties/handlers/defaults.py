"""Graph defaults: whom they reach, and what overrides them."""

from collections.abc import Callable, Iterator

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.fates import origin_of
from ...harness.model.graph import Node
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, TaskRun
from ..shared.checks.enforcement import handler_enforced, retry_enforced, timeout_enforced
from ..shared.checks.outcomes import ended_freely, error_text, failed_for_good, judgeable_task_runs


def apply(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The default retry policy, timeout and handler reach every node that sets none of its own.

    They may be set before the nodes are added, after them, or in several calls.
    """
    return _governed(trace, profile, lambda own: own is None)


def precedence(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node's own retry policy, timeout or handler replaces the default one whole."""
    return _governed(trace, profile, lambda own: own is not None)


def _governed(trace: Trace, profile: Profile, judged: Callable[[object], bool]) -> Iterator[Check]:
    """Check each kind of policy that has a default, on nodes whose own setting is `judged`."""
    for task_run in judgeable_task_runs(trace, "node"):
        node, defaults = task_run.first.script, task_run.scope_run.graph.defaults
        if not isinstance(node, Node):
            continue
        set_by_send = task_run.timeout is not (node.timeout or defaults.timeout)
        for attempt in task_run.attempts:
            if defaults.retry and judged(node.retry):
                yield from retry_enforced(attempt, profile, "retry")
            if defaults.timeout and judged(node.timeout) and not set_by_send:
                yield from timeout_enforced(trace, attempt, "timeout")
        if defaults.handler and judged(node.handler):
            yield from _right_handler(task_run, node, profile)


def _right_handler(task_run: TaskRun, node: Node, profile: Profile) -> Iterator[Check]:
    if not task_run.handler:
        yield from handler_enforced(task_run, profile, "handler")
        return
    expected, observed = f"{task_run.label} gets its own handler", "its default one ran"
    for began in (attempt.began for attempt in task_run.handler.attempts):
        yield expect(not (node.handler and began.default), "handler", expected, observed, began)


def handler_retry(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The default retry policy covers handlers, a node's own and the default one alike."""
    for task_run in judgeable_task_runs(trace, "handler"):
        for attempt in task_run.attempts if task_run.retry else ():
            yield from retry_enforced(attempt, profile, "ignored")


def handler_timeout(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The default timeout covers handlers: one that is stuck is stopped like any node."""
    for task_run in judgeable_task_runs(trace, "handler"):
        for attempt in task_run.attempts if task_run.timeout else ():
            yield from timeout_enforced(trace, attempt, "ignored")


def handler_handler(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The default handler never catches a handler's failure, its own included."""
    for scope_run in trace.scope_runs:
        if not (scope_run.graph.defaults.handler and ended_freely(scope_run)):
            continue
        handlers = [task_run for task_run in scope_run.task_runs if task_run.role == "handler"]
        failures = {a.began.id for task_run in handlers for a in task_run.attempts if a.failure}
        for task_run in handlers:
            catcher = next((a for a in task_run.attempts if _catches_a_handler(a, failures)), None)
            if catcher or failed_for_good(task_run, profile):
                began = catcher.began if catcher else None
                observed = (
                    f"{task_run.label} was given {error_text(began.error if began else None)}"
                )
                yield expect(not catcher, "caught", "no handler for a handler", observed, began)


def _catches_a_handler(attempt: Attempt, failures: set[int]) -> bool:
    began = attempt.began
    names_no_node = attempt.task_run.scope_run.graph.node(began.node) is None
    return names_no_node or bool(began.error and origin_of(began.error) in failures)


def recompile(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Compiling leaves a builder as it was, so one with defaults compiles a second time too."""
    scenario, rejected = trace.scenario, trace.rejected
    if not scenario.options.compile_twice or (rejected and rejected.stage == "build"):
        return
    defaults = (graph.defaults for graph in scenario.graph.all_graphs())
    if rejected or any(d.retry or d.timeout or d.handler or d.cache for d in defaults):
        observed = error_text(rejected.error if rejected else None)
        yield expect(not rejected, "refused", "a second compile succeeds", observed, rejected)


CLAUSES = (
    Clause("defaults.apply", "handlers", "documented", apply),
    Clause("defaults.precedence", "handlers", "documented", precedence),
    Clause("defaults.handler-retry", "handlers", "documented", handler_retry),
    Clause("defaults.handler-timeout", "handlers", "documented", handler_timeout),
    Clause("defaults.handler-handler", "handlers", "documented", handler_handler),
    Clause("defaults.recompile", "handlers", "invariant", recompile),
)
