"""The features that a history really exercised, so that the swarm can report on their pairs."""

from collections.abc import Callable

from ...harness.model.trace import Trace


def _struck(*kinds: str) -> Callable[[Trace], bool]:
    return lambda trace: any(cut.kind in kinds for call in trace.calls for cut in call.struck)


def _ran(role: str) -> Callable[[Trace], bool]:
    return lambda trace: any(attempt.began.role == role for attempt in trace.by_id.values())


def _looped(trace: Trace) -> bool:
    tasks = {task_run.task for task_run in trace.task_runs if task_run.role == "node"}
    return len({(scope, label) for scope, _, label in tasks}) < len(tasks)


def _joined(trace: Trace) -> bool:
    return any(
        task_run.first.began.node == join.target
        for task_run in trace.task_runs
        for join in task_run.scope_run.graph.joins
    )


def _hit_a_breakpoint(trace: Trace) -> bool:
    return any(
        call.root.how == "returned" and not call.finished and call.began.action != "edit"
        for call in trace.calls
    )


def _ran_in_parallel(trace: Trace) -> bool:
    tasks = {task_run.task for task_run in trace.task_runs if task_run.role == "node"}
    return len({task[:2] for task in tasks}) < len(tasks)


FEATURES: dict[str, Callable[[Trace], bool]] = {
    "parallel": _ran_in_parallel,
    "loop": _looped,
    "join": _joined,
    "router": _ran("router"),
    "goto": lambda t: any(a.ended and a.ended.goto for a in t.attempts),
    "send": lambda t: any(a.began.key for a in t.attempts),
    "retry": lambda t: any(a.number > 1 for a in t.attempts),
    "timeout": lambda t: any(a.fate == "timed-out" for a in t.attempts),
    "handler": _ran("handler"),
    "failure": lambda t: any(call.root.culprits for call in t.calls),
    "interrupt": lambda t: any(a.asks for a in t.by_id.values()),
    "breakpoint": _hit_a_breakpoint,
    "subgraph": lambda t: any(scope_run.kind == "subgraph" for scope_run in t.scope_runs),
    "to-parent": lambda t: any(scope_run.how == "to-parent" for scope_run in t.scope_runs),
    "task": _ran("task"),
    "tool": _ran("tool"),
    "drain": _struck("drain"),
    "abort": _struck("abort"),
    "crash": _struck("crash"),
    "store-failure": lambda t: any(call.save_failed for call in t.calls),
    "slow-store": lambda t: t.scenario.store is not None and not t.scenario.store.instant,
    "exit-durability": lambda t: t.scenario.options.durability == "exit",
    "stream": lambda t: any(call.streamed for call in t.calls),
    "concurrency-limit": lambda t: t.scenario.options.max_concurrency is not None,
    "second-turn": lambda t: any(c.before and c.began.action == "start" for c in t.calls),
}
