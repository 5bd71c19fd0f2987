"""The check that a loop can end."""

from collections.abc import Iterator, Sequence

from ..usercode.hints import base_type
from .analysis import Analysis, NodeInfo, Outcome, reachable
from .conditions import ALWAYS, Claims, possible
from .problems import LintedGraph, Problem, named


def endless_loop(linted: LintedGraph) -> Iterator[Problem | None]:
    """A loop that no route leaves, or whose one exit tests what the loop never changes."""
    graph = linted.graph
    trapped = graph.inevitable(lambda info, outcome: False)
    closed = list(_closed_loops(linted, trapped))
    yield from (_no_exit(linted, loop, trapped) for loop in closed)
    for loop in _loops(linted, {name: graph.after(name) for name in graph.nodes}):
        if trapped.isdisjoint(loop):
            yield _frozen_exit(linted, loop)


def _loops(linted: LintedGraph, after: dict[str, frozenset[str]]) -> Iterator[list[str]]:
    """Each set of nodes that all lead to each other, in the graph's order."""
    seen: set[str] = set()
    for name in linted.graph.nodes:
        if name not in seen and name in after.get(name, ()) and name in linted.steps.reached:
            loop = [n for n in linted.graph.nodes if n in after[name] and name in after[n]]
            seen.update(loop)
            yield loop


def _closed_loops(linted: LintedGraph, trapped: set[str]) -> Iterator[list[str]]:
    successors = linted.graph.successors
    after = {name: reachable(name, lambda n: successors[n] & trapped) for name in trapped}
    for loop in _loops(linted, after):
        # If it leads on to another loop, that is the one to mend.
        if not any(other in after[other] for other in after[loop[0]].difference(loop)):
            yield loop


def _ending(graph: Analysis, loop: Sequence[str]) -> str | None:
    """What the author may count on to stop the loop."""
    infos = [graph.nodes[name] for name in loop]
    functions = [f for info in infos for f in (info.function, *info.routers)]
    if graph.structure.breakpoints or any(f.pauses for f in functions):
        return "a pause"
    handled = any(info.handler and info.handler.routes for info in infos)
    return "an error's handler" if handled else None


def _no_exit(linted: LintedGraph, loop: list[str], trapped: set[str]) -> Problem:
    graph = linted.graph
    # A setting that keeps an exit shut now may change while the graph runs.
    shut = any(
        f.assumes and f.routes and not (f.declared and trapped.issuperset(f.declared))
        for name in loop
        if trapped.isdisjoint(graph.nodes[name].node.edges)
        for f in graph.nodes[name].functions
    )
    ending = _ending(graph, loop) or ("a change of settings" if shut else None)
    last = next(name for name in reversed(loop) if loop[0] in graph.successors[name])
    return Problem(
        subject=min(loop),
        sure=ending is None,
        summary=f"nothing leads out of the loop through {named(loop)}: "
        f"only {ending or 'the recursion limit'} stops it.",
        remedy="Let a conditional edge or a Command choose END. A plain edge beside it would "
        "still be followed, so remove that.",
        place=linted.wiring("add_edge", last, loop[0], near=last),
        nodes=tuple(loop),
    )


def _frozen_exit(linted: LintedGraph, loop: list[str]) -> Problem | None:
    graph = linted.graph

    def stays(outcome: Outcome) -> bool:
        return any(route.target in loop for route, _ in outcome.starts)

    infos = [graph.nodes[name] for name in loop]
    exits = [n for n in infos if not all(stays(o) for o in n.outcomes if not o.failed)]
    sends = any(r.sent for info in infos for r in info.routes)
    # At a breakpoint, the caller may write the key.
    if len(exits) != 1 or sends or not exits[0].complete or graph.structure.breakpoints:
        return None
    [chooser] = exits
    beside = (tasks for tasks in linted.steps.parallel if any(t.name in loop for t in tasks))
    running = infos + [graph.nodes[task.name] for tasks in beside for task in tasks]
    leaving = [_needs(o) for o in chooser.outcomes if not (stays(o) or o.failed)]
    for outcome in filter(stays, chooser.outcomes):
        lasting = frozenset(
            claim
            for claim in _needs(outcome)
            if claim.keys and not any(_may_change(graph, n, claim.keys) for n in running)
        )
        if lasting and not any(possible(lasting | needs) for needs in leaving):
            keys = sorted({key for claim in lasting for key in claim.keys})
            return _never_changed(linted, loop, chooser, keys)
    return None


def _needs(outcome: Outcome) -> Claims:
    return ALWAYS.union(*(needs for _, needs in outcome.starts))


def _may_change(graph: Analysis, info: NodeInfo, keys: frozenset[str]) -> bool:
    return any(updater.unread or updater.runs_tools for updater in info.updaters) or any(
        write.key in keys and not (write.if_set and graph.structure.keys[write.key].single)
        for write in info.writes
    )


def _never_changed(
    linted: LintedGraph, loop: list[str], chooser: NodeInfo, keys: list[str]
) -> Problem:
    graph, name = linted.graph, chooser.node.name
    # A list or an object may be changed in place.
    plain = all(
        base_type(graph.structure.keys[key].annotation) in (bool, int, float, str) for key in keys
    )
    functions = [graph.nodes[other].function for other in loop]
    # A builder is given its breakpoints later, and a node that does nothing is the place for one.
    may_break = linted.has_cache is None and any(not (f.writes or f.routes) for f in functions)
    may_raise = any(f.raises for f in (*functions, *chooser.routers))
    deciders = (f.place for f in chooser.functions if f.routes)
    return Problem(
        subject=min(loop),
        sure=plain and not (may_break or may_raise or _ending(graph, loop)),
        summary=f"{name!r} leaves the loop through {named(loop)} according to {named(keys)}, which "
        "no node of the loop returns. A run that goes round once goes round for ever.",
        remedy="Return the new value from a node of the loop. An assignment to the state is lost.",
        place=linted.place_of(name, *deciders),
        nodes=tuple(loop),
        keys=tuple(keys),
    )
