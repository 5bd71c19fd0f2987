"""Checks on where a run goes, and on whether it can end."""

from collections.abc import Iterator, Sequence

from ..usercode.hints import base_type
from ..usercode.structure import END, START
from .analysis import Analysis, NodeInfo, Outcome, reachable
from .conditions import FAILURE, GUESS, claims_of, possible, together
from .problems import LintedGraph, Problem, named
from .results import FunctionInfo
from .source import is_spelled_at


def mixed_routing(linted: LintedGraph) -> Iterator[Problem | None]:
    """A node with two of: plain edges, conditional edges, Command(goto=...)."""
    for name, info in linted.graph.nodes.items():
        joins = [join.target for join in linted.graph.structure.joins if name in join.sources]
        ways: dict[str, set[str | None]] = {
            "a Command's goto": {route.target for route in info.function.routes},
            "a conditional edge": {r.target for router in info.routers for r in router.routes},
            "a plain edge": {*info.node.edges, *joins},
        }
        used = {way: targets for way, targets in ways.items() if targets}
        if len(used) < 2 or any(router.prebuilt for router in info.routers):
            yield from [None] * bool(used)
            continue
        (first, chosen), *_, (last, also) = used.items()
        is_plain = last == "a plain edge"
        # An edge to END does nothing, and two ways to one node start it once.
        # One to a deferred node is the usual way to say what comes after all else.
        deferred = {other for other, its in linted.graph.nodes.items() if its.node.deferred}
        idle = {END, *deferred} if is_plain else {END}
        is_same = len(chosen) == 1 and (chosen <= also if is_plain else chosen == also)
        routes = [route for f in (info.function, *info.routers) for route in f.routes]
        yield Problem(
            subject=name,
            sure=bool(also - idle) and not is_same and name != START,
            summary=f"{named([name])} routes by {first} ({_targets(chosen)}) and by {last} "
            f"({_targets(also)}). Neither replaces the other: both are followed.",
            remedy="Keep one of them, and let it name every node that should follow.",
            place=linted.wiring("add_edge" if is_plain else "add_conditional_edges", name),
            related=(linted.place_of(name, routes[0].place),),
            parts=tuple(used),
            nodes=(name,),
        )


def _targets(targets: set[str | None]) -> str:
    known = sorted(target for target in targets if target)
    return f"to {named(known, 'or')}" if known else "computed as it runs"


def undeclared_destination(linted: LintedGraph) -> Iterator[Problem | None]:
    """A Command whose goto is not among its node's declared destinations."""
    for name, info in linted.graph.nodes.items():
        routes, allowed = info.function.routes, {*info.function.declared, END}
        if not (missing := [route for route in routes if route.target not in allowed]):
            yield from [None] * bool(routes)
            continue
        yield Problem(
            subject=name,
            sure=False,  # It runs all the same.
            summary=f"{name!r} has a goto ({_targets({route.target for route in missing})}) "
            "that it does not declare, so compile() cannot check it and drawings leave it out.",
            remedy="Annotate it with -> Command[Literal[...]], or pass destinations= to add_node.",
            place=linted.place_of(name, missing[0].place),
            nodes=(name,),
        )


def unknown_destination(linted: LintedGraph) -> Iterator[Problem | None]:
    """A route to a node that the graph lacks, or a router's answer that its path map lacks."""
    known = {*linted.graph.nodes, END, None}
    for name, info in linted.graph.nodes.items():
        for function in info.functions:
            lost = [(r.target, r.place) for r in function.routes if r.target not in known]
            wrong = {} if function.prebuilt else dict(function.unmapped or lost)
            if not wrong:
                yield from [None] * bool(function.routes)
            for target, place in wrong.items():
                lacking = "its path map" if function.unmapped else "the graph"
                # A variable may hold a name that no run leaves in it.
                plain = place is not None and is_spelled_at(place, target)
                yield Problem(
                    subject=f"{name}/{target}",
                    sure=plain and not _serves_others(linted, function, target),
                    summary=f"{named([name])} can route to {target!r}, which {lacking} lacks.",
                    remedy="Correct the name, or add it.",
                    place=linted.place_of(name, place),
                    nodes=(name,),
                )


def _serves_others(linted: LintedGraph, router: FunctionInfo, label: object) -> bool:
    """A router that several nodes share may keep some of its answers for one of them."""
    return bool(router.unmapped) and any(
        other.place == router.place and label not in dict(other.unmapped)
        for info in linted.graph.nodes.values()
        for other in info.routers
    )


def uneven_join(linted: LintedGraph) -> Iterator[Problem | None]:
    """A node that parallel branches reach in different supersteps, so that it runs for each."""
    nodes = linted.graph.nodes
    found: dict[str, list[tuple[bool, list[str], list[str]]]] = {}
    for first, second in linted.steps.repeats:
        sure = together(first.needs, second.needs) == "sure"
        sure &= FAILURE not in first.needs | second.needs and not _may_wait(nodes[first.name])
        found.setdefault(first.name, []).append((not sure, sorted(first.via), sorted(second.via)))
    for name, examples in sorted(found.items()):
        unsure, early, late = min(examples)
        sources = list(dict.fromkeys([*early, *late]))
        yield Problem(
            subject=name,
            sure=not unsure,
            summary=f"{name!r} {'may run' if unsure else 'runs'} twice: after {named(early)}, and "
            f"again when the longer branch arrives from {named(late)}.",
            remedy=f"Pass defer=True to its add_node, or if both branches always run, use one "
            f"edge for them: add_edge({sources!r}, {name!r}).",
            place=linted.wiring("add_edge", late[0], name),
            related=(linted.wiring("add_edge", early[0], name),),
            nodes=(name, *sources),
            parts=tuple(sorted({via for doubt, _, vias in examples if not doubt for via in vias})),
        )
    if linted.steps.parallel and not found:
        yield None


def _may_wait(info: NodeInfo) -> bool:
    """Whether the node can do nothing, as one does that checks whether all results are in."""
    function = info.function
    effects = [write.guard for write in function.writes]
    effects += (route.guard for route in function.routes if route.target != END)
    if effects:
        return not function.always(effects) and any(GUESS not in claims_of(g) for g in effects)
    idle = (all(route.target == END for route, _ in o.starts) for o in info.outcomes)
    return bool(info.routers) and not function.unread and any(idle)


def join_never_completes(linted: LintedGraph) -> Iterator[Problem | None]:
    """A joining edge that waits for nodes that never all run."""
    steps = linted.steps
    forks = any(f.may_fork for f in linted.graph.functions)
    is_known = steps.complete and not (steps.blind or steps.repeats or forks)
    for join in linted.graph.structure.joins:
        if join in steps.fired:
            yield None
        elif is_known and join.target != END and not steps.reached.isdisjoint(join.sources):
            yield Problem(
                subject=f"{'+'.join(join.sources)}/{join.target}",
                sure=True,
                summary=f"the edge to {join.target!r} waits for {named(join.sources)}, but no run "
                "goes through all of them, so it is never followed.",
                remedy="Give each of the alternatives an edge of its own.",
                place=linted.wiring("add_edge", join.sources[0], join.target),
                nodes=(join.target, *join.sources),
            )


def endless_loop(linted: LintedGraph) -> Iterator[Problem | None]:
    """A loop that no route leaves, or whose one exit tests what the loop never changes."""
    graph = linted.graph
    trapped = graph.inevitable(lambda info, outcome: False)
    inside = {name: reachable(name, lambda n: graph.successors[n] & trapped) for name in trapped}
    for loop in _loops(linted, inside):
        # If it leads on to another loop, that is the one to mend.
        if not any(other in inside[other] for other in inside[loop[0]].difference(loop)):
            yield _no_exit(linted, loop, trapped)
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
    if any(f.unread or f.runs_tools for info in running for f in info.updaters):
        return None
    writes = (write for info in running for write in info.writes)
    changing = {w.key for w in writes if not (w.if_set and graph.structure.keys[w.key].single)}
    leaving = [o.needs for o in chooser.outcomes if not (stays(o) or o.failed)]
    for outcome in filter(stays, chooser.outcomes):
        lasting = frozenset(c for c in outcome.needs if c.keys and c.keys.isdisjoint(changing))
        if lasting and not any(possible(lasting | needs) for needs in leaving):
            keys = sorted({key for claim in lasting for key in claim.keys})
            return _never_changed(linted, loop, chooser, keys)
    return None


def _never_changed(
    linted: LintedGraph, loop: list[str], chooser: NodeInfo, keys: list[str]
) -> Problem:
    graph, name = linted.graph, chooser.node.name
    # A list or an object may be changed in place.
    types = [base_type(graph.structure.keys[key].annotation) for key in keys]
    plain = all(kind in (bool, int, float, str) for kind in types)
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
