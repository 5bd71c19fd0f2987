"""The check that a loop can end."""

from collections.abc import Iterator, Sequence

from ..usercode.hints import base_type
from .analysis import Analysis, Conduct, Option, reachable
from .conditions import ALWAYS, Claims, possible
from .remarks import Remark, Subject, named


def endless_loop(subject: Subject) -> Iterator[Remark | None]:
    """A loop that no route leaves, or whose one exit tests what the loop never changes."""
    graph = subject.graph
    trapped = graph.inevitable(lambda conduct, option: False)
    closed = list(_closed_loops(subject, trapped))
    yield from (_no_exit(subject, loop, trapped) for loop in closed)
    for loop in _loops(subject, {name: graph.after(name) for name in graph.nodes}):
        if trapped.isdisjoint(loop):
            yield _frozen_exit(subject, loop)


def _loops(subject: Subject, after: dict[str, frozenset[str]]) -> Iterator[list[str]]:
    """Each set of nodes that all lead to each other, in the graph's order."""
    seen: set[str] = set()
    for name in subject.graph.nodes:
        if name not in seen and name in after.get(name, ()) and name in subject.steps.reached:
            loop = [n for n in subject.graph.nodes if n in after[name] and name in after[n]]
            seen.update(loop)
            yield loop


def _closed_loops(subject: Subject, trapped: set[str]) -> Iterator[list[str]]:
    successors = subject.graph.successors
    after = {name: reachable(name, lambda n: successors[n] & trapped) for name in trapped}
    for loop in _loops(subject, after):
        # If it leads on to another loop, that is the one to mend.
        if not any(other in after[other] for other in after[loop[0]].difference(loop)):
            yield loop


def _ending(graph: Analysis, loop: Sequence[str]) -> str | None:
    """What the author may count on to stop the loop."""
    conducts = [graph.nodes[name] for name in loop]
    behaviours = [b for conduct in conducts for b in (conduct.body, *conduct.routers)]
    if graph.shape.breakpoints or any(b.pauses for b in behaviours):
        return "a pause"
    handled = any(conduct.handler and conduct.handler.routes for conduct in conducts)
    return "an error's handler" if handled else None


def _no_exit(subject: Subject, loop: list[str], trapped: set[str]) -> Remark:
    graph = subject.graph
    # A setting that keeps an exit shut now may change while the graph runs.
    shut = any(
        b.assumes and b.routes and not (b.declared and trapped.issuperset(b.declared))
        for name in loop
        if trapped.isdisjoint(graph.nodes[name].node.edges)
        for b in graph.nodes[name].behaviours
    )
    ending = _ending(graph, loop) or ("a change of settings" if shut else None)
    last = next(name for name in reversed(loop) if loop[0] in graph.successors[name])
    return Remark(
        subject=min(loop),
        sure=ending is None,
        summary=f"nothing leads out of the loop through {named(loop)}: "
        f"only {ending or 'the recursion limit'} stops it.",
        remedy="Let a conditional edge or a Command choose END. A plain edge beside it would "
        "still be followed, so remove that.",
        place=subject.wiring("add_edge", last, loop[0], near=last),
        nodes=tuple(loop),
    )


def _frozen_exit(subject: Subject, loop: list[str]) -> Remark | None:
    graph = subject.graph

    def stays(option: Option) -> bool:
        return any(route.target in loop for route, _ in option.starts)

    conducts = [graph.nodes[name] for name in loop]
    exits = [c for c in conducts if not all(stays(o) for o in c.options if not o.failed)]
    sends = any(r.sent for conduct in conducts for b in conduct.behaviours for r in b.routes)
    # At a breakpoint, the caller may write the key.
    if len(exits) != 1 or sends or not exits[0].complete or graph.shape.breakpoints:
        return None
    [chooser] = exits
    beside = (crowd for crowd in subject.steps.crowds if any(t.name in loop for t in crowd))
    running = conducts + [graph.nodes[task.name] for crowd in beside for task in crowd]
    leaving = [_needs(o) for o in chooser.options if not (stays(o) or o.failed)]
    for option in filter(stays, chooser.options):
        lasting = frozenset(
            claim
            for claim in _needs(option)
            if claim.keys and not any(_may_change(graph, c, claim.keys) for c in running)
        )
        if lasting and not any(possible(lasting | needs) for needs in leaving):
            keys = sorted({key for claim in lasting for key in claim.keys})
            return _never_changed(subject, loop, chooser, keys)
    return None


def _needs(option: Option) -> Claims:
    return ALWAYS.union(*(needs for _, needs in option.starts))


def _may_change(graph: Analysis, conduct: Conduct, keys: frozenset[str]) -> bool:
    return any(actor.unread or actor.runs_tools for actor in conduct.actors) or any(
        write.key in keys and not (write.if_set and graph.shape.keys[write.key].single)
        for actor in conduct.actors
        for write in actor.writes
    )


def _never_changed(subject: Subject, loop: list[str], chooser: Conduct, keys: list[str]) -> Remark:
    graph, name = subject.graph, chooser.node.name
    # A list or an object may be changed in place.
    plain = all(
        base_type(graph.shape.keys[key].annotation) in (bool, int, float, str) for key in keys
    )
    bodies = [graph.nodes[other].body for other in loop]
    # A builder is given its breakpoints later, and a node that does nothing is the place for one.
    may_break = subject.has_cache is None and any(not (b.writes or b.routes) for b in bodies)
    may_raise = any(b.raises for b in (*bodies, *chooser.routers))
    deciders = (b.place for b in chooser.behaviours if b.routes)
    return Remark(
        subject=min(loop),
        sure=plain and not (may_break or may_raise or _ending(graph, loop)),
        summary=f"{name!r} leaves the loop through {named(loop)} according to {named(keys)}, which "
        "no node of the loop returns. A run that goes round once goes round for ever.",
        remedy="Return the new value from a node of the loop. An assignment to the state is lost.",
        place=subject.place_of(name, *deciders),
        nodes=tuple(loop),
        keys=tuple(keys),
    )
