"""Which nodes of a user's graph can meet each of LangGraph Python's bugs. `lint` lists those.

A row asks for all that a graph can show of the bug's trigger, and stops holding once the graph has
the workaround. A call option counts where the user's source passes it.
"""

from collections.abc import Callable, Iterable, Iterator

from ...harness.model.bug import Bug
from ...harness.model.facts import (
    FAILURES,
    PAUSES,
    Act,
    Code,
    Exposure,
    GraphFacts,
    Kind,
    NodeFacts,
    Site,
)
from ...harness.model.replay import TargetId
from .releases import PYTHON
from .versions import has_bug

Row = Callable[[Site], object]
"""Something true, if the node can meet the bug."""

_STOPS = (*FAILURES, *PAUSES)


def _acts(site: Site, *kinds: Kind) -> list[Act]:
    """Of the node's function, handler, routers and tasks. With no kinds, all of them."""
    return [act for code in site.node.codes for act in (code.own(*kinds) if kinds else code.acts)]


def _subgraphs(site: Site) -> Iterator[GraphFacts]:
    return (act.inner for act in _acts(site) if isinstance(act.inner, GraphFacts))


def _beside(site: Site, *kinds: Kind) -> bool:
    """A node of its superstep may do one of these. What a handler takes is no failure."""
    return any(not node.kinds.isdisjoint(kinds) for node in site.siblings)


def _handler(site: Site) -> Code:
    return site.node.handler or Code()


def _asks(it: Act | Code | NodeFacts) -> bool:
    return it.does("interrupt")


def _fails_after_an_answer(code: Code) -> bool:
    return any(act.does(*FAILURES) and act.follows("interrupt") for act in code.acts)


def _fails_before_asking(code: Code) -> bool:
    return any(_asks(act) and act.follows(*FAILURES) for act in code.acts)


def _asks_twice(site: Site) -> bool:
    """With `interrupt` calls of one function, which share one list of answers."""
    return any(it.kind == "interrupt" for act in _acts(site, "interrupt") for it in act.after)


def _asks_again(site: Site) -> bool:
    """Within one superstep of its graph, so the nodes of a subgraph count too."""
    return any(_asks(act) and act.follows("interrupt") for act in _acts(site)) or any(
        _asks(node) and any(_asks(it) for it in graph.nodes if it.name in node.later)
        for graph in _subgraphs(site)
        for node in graph.nodes
    )


def _fails_between_questions(site: Site) -> bool:
    for code in site.node.codes:
        for act in code.own("interrupt"):
            between = [it for it in act.after if any(e.kind == "interrupt" for e in it.after)]
            is_stopped = code.is_async and _beside(site, *FAILURES)
            if any(it.does(*FAILURES) or is_stopped for it in between):
                return True
    return False


def _asks_unseen(site: Site) -> bool:
    """On a resume it may get to a question that it failed to reach, or that its handler has."""
    if not any(map(_fails_before_asking, site.node.codes)):
        return False
    return _asks(_handler(site)) or _beside(site, "interrupt")


def _asks_after_its_task(site: Site) -> bool:
    return any(
        it.kind == "task" and _asks(it) and any(earlier.kind == "task" for earlier in it.after)
        for act in _acts(site)
        if _asks(act)
        for it in act.after
    )


def _overlapping_tasks(site: Site) -> Iterator[tuple[Act, Act]]:
    for act in _acts(site, "task"):
        for other in (it for it in act.beside if it.kind == "task"):
            yield from ((act, other), (other, act))


def _hides_a_question(site: Site) -> bool:
    tasks = (act.inner for act in _acts(site, "task") if isinstance(act.inner, Code))
    fails = any(map(_fails_after_an_answer, tasks)) and (
        _asks_again(site) or _beside(site, *PAUSES)
    )
    return fails or any(_asks(one) and _asks(other) for one, other in _overlapping_tasks(site))


def _leaves_a_task_paused(site: Site) -> bool:
    return any(
        (site.node.handler and other.does(*FAILURES))
        or (site.usage.drains and other.does("subgraph"))
        for one, other in _overlapping_tasks(site)
        if _asks(one)
    )


def _retries(site: Site, kind: Kind) -> list[Act]:
    return [act for code in site.node.codes if code.retry for act in code.own(kind)]


def _stops_after(site: Site, done: Callable[[Act], bool]) -> bool:
    return any(act.does(*_STOPS) and any(map(done, act.after)) for act in _acts(site))


def _finishes_in_a_stopped_superstep(site: Site) -> bool:
    return _beside(site, *_STOPS) or _stops_after(site, lambda act: act.kind == "task")


def _handler_does_harm_twice(site: Site) -> bool:
    """A crash is enough, so it needs no parallel node. One that only routes has the workaround."""
    kinds: tuple[Kind, ...] = ("call", "requests", "subgraph")
    calls_out = any(code.own(*kinds) for code in _handler(site).with_tasks)
    return calls_out or (site.node.handler is not None and not site.node.handler_only_routes)


def _router_can_be_lost(site: Site) -> bool:
    """An async run can stop even one that cannot raise. A prebuilt agent's cannot be replaced."""
    return any(not it.is_prebuilt or it.does(*FAILURES) for it in site.node.routers)


def _is_cancelled_twice(site: Site) -> bool:
    parallel = [node for graph in _subgraphs(site) for node in graph.nodes if node.beside]
    is_async = site.usage.is_async or any(it.body.is_async for it in (site.node, *parallel))
    return bool(parallel) and is_async and _beside(site, *FAILURES) and not _acts(site, "shield")


def _catches_its_errors(code: Code) -> bool:
    return bool(code.own(*FAILURES)) and not code.does(*FAILURES)


def _caches_a_failure(site: Site) -> bool:
    return any(
        _fails_after_an_answer(it) if it.is_async or site.usage.is_async else it.does(*FAILURES)
        for it in site.node.codes
        if it.is_cached
    )


def _takes_untracked_input(site: Site) -> bool:
    """A key that a node writes is taken to come from there."""
    written = (node.writes for node in site.graph.nodes)
    return site.node.is_entry and bool(
        (site.graph.untracked & site.graph.inputs).difference(*written)
    )


_ALWAYS: dict[str, Row] = {
    "cache-stores-failure": _caches_a_failure,
    "cancelled-node-reports-success": lambda s: s.node.beside and s.node.body.does("cancellation"),
    "concurrency-limit-deadlocks-tasks": lambda s: s.usage.max_concurrency and _acts(s, "task"),
    "default-handler-breaks-second-compile": lambda s: (
        s.node.has_default_handler and s.graph.keeps_builder
    ),
    "handled-error-still-raised": lambda s: s.node.handler and not _catches_its_errors(s.node.body),
    "handler-command-misses-parent": lambda s: _handler(s).own("parent"),
    "handler-ignores-default-timeout": lambda s: (
        _handler(s).has_timeout and not _handler(s).own("time-limit")
    ),
    "parent-command-breaks-async-router": lambda s: (
        any(it.is_async for it in s.node.routers)
        and any("parent" in g.kinds for g in _subgraphs(s))
    ),
    "requests-4xx-retried": lambda s: any(
        it.retry == "default rule" and it.does("requests-status") for it in s.node.codes
    ),
    "subgraph-outlives-failed-run": _is_cancelled_twice,
}

_WITH_A_CHECKPOINTER: dict[str, Row] = {
    "answered-node-reruns": lambda s: (
        s.node.body.own("interrupt")
        and not (s.node.updates or s.node.later)
        and _beside(s, *_STOPS)
    ),
    "breakpoint-loses-answer": lambda s: any(
        act.does("breakpoint") and act.follows("interrupt") for act in _acts(s)
    ),
    "drain-repeats-subgraph-steps": lambda s: (
        s.usage.drains
        and any(s.usage.exit_durability or it.checkpointer is False for it in _subgraphs(s))
    ),
    "drain-skips-breakpoint": lambda s: s.usage.drains and s.node.has_breakpoint,
    "entry-router-interrupt-hidden": lambda s: s.node.is_entry and _asks(s.node),
    "failed-node-keeps-interrupt": lambda s: (
        s.node.handler and _fails_after_an_answer(s.node.body) and _beside(s, *PAUSES)
    ),
    "finished-node-keeps-interrupt": lambda s: _asks(s.node) and _beside(s, "interrupt"),
    "handler-error-changes-on-resume": lambda s: _handler(s).own("error-detail"),
    "handler-gets-stale-cancellation": lambda s: (
        s.usage.has_sqlite
        and s.node.body.is_async
        and _handler(s).own("error")
        and _handler(s).does(*_STOPS)
    ),
    "handler-interrupt-not-in-state": lambda s: _asks(_handler(s)),
    "handler-reruns-on-resume": _handler_does_harm_twice,
    "next-empty-while-paused": _asks_twice,
    "resume-update-applied-twice": lambda s: (
        s.usage.updates_on_resume and (_asks_again(s) or (_asks(s.node) and _beside(s, *PAUSES)))
    ),
    "retry-asks-again": lambda s: any(
        it.retry and it.own("interrupt") and _fails_after_an_answer(it) for it in s.node.codes
    ),
    "retry-loses-subgraph": lambda s: any(
        getattr(act.inner, "checkpointer", None) is not False for act in _retries(s, "subgraph")
    ),
    "retry-loses-tasks": lambda s: _retries(s, "task"),
    "router-error-skips-rest": _router_can_be_lost,
    "save-error-goes-unreported": lambda s: any(
        s.usage.drains or (it.checkpointer is not False and it.kinds & {*PAUSES, "parent"})
        for it in _subgraphs(s)
    ),
    "stopped-node-loses-answers": _fails_between_questions,
    "subgraph-task-reruns": lambda s: s.caller and _finishes_in_a_stopped_superstep(s),
    "task-interrupt-ends-run": _leaves_a_task_paused,
    "task-saved-after-call-ends": lambda s: (
        s.node.body.is_async and _acts(s, "task") and _beside(s, *FAILURES)
    ),
    "tool-takes-other-answer": lambda s: (
        s.node.body.is_tool_node
        and s.node.body.own("interrupt")
        and s.node.name not in s.node.beside
    ),
    "untracked-input-is-saved": _takes_untracked_input,
}

_WITH_BARE_ANSWERS: dict[str, Row] = {
    "answer-goes-to-other-node": _asks_unseen,
    "one-answer-serves-two": _asks_after_its_task,
    "unseen-interrupt-blocks-resume": _hides_a_question,
    "used-answer-answers-next": _asks_again,
}

_WITH_EXIT_DURABILITY: dict[str, Row] = {
    "exit-doubles-saved-updates": _finishes_in_a_stopped_superstep,
    "exit-reruns-finished-subgraph": lambda s: _stops_after(
        s, lambda act: act.kind == "subgraph" and act.does(*PAUSES)
    ),
    "exit-pause-blocks-join": lambda s: s.node.joins and _beside(s, "interrupt"),
    "exit-saves-half-a-superstep": lambda s: s.node.clashes,
    "exit-saves-untracked-values": lambda s: (
        s.node.writes & s.graph.untracked and _beside(s, *_STOPS)
    ),
}


def _given(condition: Row, rows: dict[str, Row]) -> dict[str, Callable[[Site], bool]]:
    def both(row: Row) -> Callable[[Site], bool]:
        return lambda site: bool(condition(site) and row(site))

    return {id: both(row) for id, row in rows.items()}


ROWS = {
    **_given(lambda s: True, _ALWAYS),
    **_given(lambda s: s.is_saved, _WITH_A_CHECKPOINTER),
    **_given(lambda s: s.is_saved and not s.usage.answers_by_id, _WITH_BARE_ANSWERS),
    **_given(lambda s: s.is_saved and s.usage.exit_durability, _WITH_EXIT_DURABILITY),
}


def exposures_of(bugs: Iterable[Bug], target: TargetId) -> list[Exposure]:
    """For the bugs that this release has."""
    own = (bug for bug in bugs if target.name == PYTHON and has_bug(bug, PYTHON, target.version))
    return [Exposure(bug.report(PYTHON), ROWS[bug.id]) for bug in own if bug.id in ROWS]
